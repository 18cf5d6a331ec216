//! Classifying and comparing paths, and rewriting those of a rig that is saved to another folder.

use std::path::Path;

use kinerig_compiler::Registry;
use kinerig_compiler::document::Element;
use kinerig_formats::{Model, folder_of, relative, resolved};
use kinerig_runtime::AttributeKind;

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
pub fn rebase_paths(element: &mut Element, registry: &Registry, old_folder: &Path, new_folder: &Path) {
    let attributes = registry.describe(element.name()).into_iter().flat_map(|descriptor| descriptor.attributes());
    for name in attributes.filter(|attribute| attribute.kind == AttributeKind::Path).map(|attribute| attribute.name) {
        let Some(src) = element.attribute(name).map(|src| src.trim().replace('\\', "/")) else { continue };
        let stays = src.starts_with("kinerig:") || src.starts_with('{') || Path::new(&src).has_root();
        if !(stays || relative(new_folder, old_folder).as_os_str().is_empty()) {
            let file = old_folder.join(src);
            let moved = relative(new_folder, folder_of(&file)).join(file.file_name().unwrap_or_default());
            element.set_attribute(name, moved.to_string_lossy().replace('\\', "/"));
        }
    }
    element.children_mut().for_each(|child| rebase_paths(child, registry, old_folder, new_folder));
}
