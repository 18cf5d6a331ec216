//! Classifying and comparing paths, and rewriting those of a rig that is saved to another folder.

use std::path::Path;

use kinerig_compiler::Registry;
use kinerig_compiler::document::Document;
use kinerig_formats::{Model, folder_of, relative, resolved};

/// Whether a path's extension is that of a model or clip.
pub fn is_model_path(path: &Path) -> bool {
    Model::has_own_extension(path)
}

/// Whether two paths lead to one file, through symbolic or hard links too.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let a = resolved(a);
    let b = resolved(b);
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
        let stays = src.starts_with("kinerig:") || src.starts_with('{') || Path::new(&src).has_root();
        if !(stays || relative(new_folder, old_folder).as_os_str().is_empty()) {
            let file = old_folder.join(src);
            let moved = relative(new_folder, folder_of(&file)).join(file.file_name().unwrap_or_default());
            text.value = moved.to_string_lossy().replace('\\', "/");
        }
    });
}
