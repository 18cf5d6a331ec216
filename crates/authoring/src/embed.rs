//! Storing a rig in its model, with every file that it names.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use kinerig_anim::{Diagnostic, Result, Take};
use kinerig_compiler::document::Document;
use kinerig_compiler::{BindOptions, EMBEDDED_PREFIX};
use kinerig_formats::{Files, LoadOptions, Model, RIG_FILES_FOLDER, read_bytes, read_text, write_glb};
use kinerig_tools::describe_motion;

/// Sets [`Model::rig`] to the expanded rig, and [`Model::rig_files`] to its motion databases, takes and files of clips.
/// A written GLB then needs no other file.
///
/// `binding` gives the rig's includes, and `files` its other files.
pub fn embed_rig(model: &mut Model, document: &Document, binding: &BindOptions<'_>, files: &Files) -> Result<()> {
    let mut expanded = document.expanded(binding)?;
    let mut stored = BTreeMap::new();
    let mut names = HashMap::<String, String>::new();
    let mut outcome = Ok(());
    expanded.visit_paths(&binding.registry, &mut |src| {
        let path = src.path();
        if path.starts_with(EMBEDDED_PREFIX) || outcome.is_err() {
            return;
        }
        if !names.contains_key(&path) {
            // A BVH's clip is named after its file, so a file keeps its name, in a folder of its own if need be.
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            let plain = format!("{RIG_FILES_FOLDER}{name}");
            let name =
                if stored.contains_key(&plain) { format!("{RIG_FILES_FOLDER}{}/{name}", stored.len()) } else { plain };
            let bytes = match document.cooked() {
                Some(cooked) => {
                    cooked.file(&path).map(|bytes| bytes.to_vec()).map_err(|_| only_compressed(&path).into())
                }
                None => content(&path, files),
            };
            outcome = bytes.map(|bytes| drop(stored.insert(name.clone(), bytes)));
            names.insert(path.clone(), name);
        }
        src.value.clone_from(&names[&path]);
    });
    outcome?;
    model.rig = Some(expanded.to_string());
    model.rig_files = stored;
    Ok(())
}

fn only_compressed(path: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("cannot embed `{path}`: the cooked rig holds only its compressed clips"));
    error.with_help("embed the rig's XML, or ship the cooked file beside the model")
}

/// A file as it is stored. A rig may name any file, so one of no kind that a rig uses is refused.
fn content(path: &str, files: &Files) -> Result<Vec<u8>> {
    if let Some(bytes) = files.embedded(path) {
        return Ok(bytes.to_vec());
    }
    let file = Path::new(path);
    let bytes = read_bytes(file, &files.limits)?;
    if describe_motion(file, &bytes, &files.limits).is_ok() {
        return Ok(bytes);
    }
    let mut limits = files.limits.clone();
    limits.rig_bytes = limits.file_bytes;
    let text = read_text(file, files.encoding.as_deref(), &limits).ok();
    if let Some(take) = text.as_ref().filter(|text| Take::parse(path, text).is_ok()) {
        return Ok(take.clone().into_bytes());
    }
    let mut options = LoadOptions::default();
    options.limits = files.limits.clone();
    options.encoding = files.encoding.clone();
    options.allowed_folders = files.allowed_folders.clone();
    let refuse =
        |_| Diagnostic::error("it is no motion database, take or file of clips, so it is not embedded").in_file(path);
    let model = Model::load(file, &options).map_err(refuse)?;
    match text {
        _ if model.gltf.is_some() && !model.other_files.is_empty() => write_glb(&model, None),
        Some(bvh) if model.gltf.is_none() && model.fbx.is_none() => Ok(bvh.into_bytes()),
        _ => Ok(bytes),
    }
}
