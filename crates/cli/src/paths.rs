//! Classifying and comparing paths, and rewriting those of a rig that is saved to another folder.

use std::path::{Path, PathBuf};

use kinerig_compiler::Registry;
use kinerig_compiler::document::Document;
use kinerig_formats::{Model, folder_of, relative, resolved};

/// Whether a path's extension is that of a model or clip.
pub fn is_model_path(path: &Path) -> bool {
    Model::has_own_extension(path)
}

/// One spelling for all paths to a file, which need not exist yet. It is in lower case on Windows.
pub fn path_key(path: &Path) -> PathBuf {
    let real = resolved(path);
    if cfg!(windows) { real.to_string_lossy().to_lowercase().into() } else { real }
}

/// Whether two paths lead to one file, through symbolic or hard links too.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let a = path_key(a);
    let b = path_key(b);
    #[cfg(unix)]
    if let (Ok(a), Ok(b)) = (a.metadata(), b.metadata()) {
        use std::os::unix::fs::MetadataExt;
        return (a.dev(), a.ino()) == (b.dev(), b.ino());
    }
    a == b
}

/// Respells the relative paths of a rig for a file in another folder.
pub fn rebase_paths(document: &mut Document, registry: &Registry, old_folder: &Path, new_folder: &Path) {
    document.visit_paths(registry, &mut |text| {
        let src = text.value.trim().replace('\\', "/");
        let is_absolute = src.starts_with('/') || src.get(1..3) == Some(":/");
        let stays = src.starts_with("kinerig:") || src.starts_with('{') || is_absolute;
        if !(stays || relative(new_folder, old_folder).as_os_str().is_empty()) {
            let file = old_folder.join(src);
            let moved = relative(new_folder, folder_of(&file)).join(file.file_name().unwrap_or_default());
            text.value = moved.to_string_lossy().replace('\\', "/");
        }
    });
}
