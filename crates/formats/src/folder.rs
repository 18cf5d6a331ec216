//! The files that a folder stands for. Hidden ones, such as macOS's `._name`, are left out.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::Model;

/// The model and clip files in a folder and in its subfolders, sorted by name at each level.
pub fn clip_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    list(WalkDir::new(folder), &Model::has_own_extension)
}

/// The OBJ files directly in a folder, sorted by name. A subfolder would be another sequence.
pub fn obj_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_obj = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("obj"));
    list(WalkDir::new(folder).max_depth(1), &is_obj)
}

fn list(walk: WalkDir, is_wanted: &dyn Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let entries = walk.min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Ok(_) => {}
            // A link to a folder that is being listed, or a broken link to something that is not wanted.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) if error.path().is_some_and(|path| error.depth() > 0 && !path.exists() && !is_wanted(path)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(files)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn clips_come_from_subfolders_and_hidden_files_never_count() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["b.bvh", "._b.bvh", "runs/a.FBX", ".git/c.glb", "notes.txt", "1.obj", "._1.obj", "runs/2.obj"] {
            std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            std::fs::write(path(name), "").unwrap();
        }
        symlink(folder.path(), path("runs/loop")).unwrap();
        symlink("gone", path("broken")).unwrap();
        assert_eq!(clip_files(folder.path()).unwrap(), [path("b.bvh"), path("runs/a.FBX")]);
        assert_eq!(obj_files(folder.path()).unwrap(), [path("1.obj")]);
        symlink("gone", path("broken.bvh")).unwrap();
        assert!(clip_files(folder.path()).unwrap_err().to_string().contains("broken.bvh"));
    }
}
