//! glTF, GLB and VRM files.
//!
//! This is a thin layer over the file's JSON. Writing patches that JSON, so what we do not understand survives.

mod accessor;
pub(crate) mod appearance;
mod clips;
mod colors;
mod compensation;
mod container;
mod draco;
mod expressions;
mod human_bones;
mod json;
mod meshes;
mod meshopt;
mod nodes;
mod resources;
mod textures;
mod transform;
pub mod vrm;
pub(crate) mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Report, Result, Skeleton};

use crate::gltf_source::{GltfSource, Resources};
use crate::model::Model;
use crate::options::LoadOptions;
use crate::paths::folder_of;
use accessor::Reader;
use json::{EXTRAS_KEY, GltfResult, JsonCursor};

/// Reads a glTF or GLB, whose other files are in `folder`.
pub(crate) fn read(name: &str, bytes: &[u8], folder: Option<&Path>, options: &LoadOptions) -> Result<Model> {
    let mut warnings = Vec::new();
    let mut model = parse(bytes, folder, options, &mut warnings).map_err(|error| error.in_file(name))?;
    let mut report = Report::default();
    warnings.into_iter().for_each(|warning| report.push(warning.in_file(name)));
    model.warnings = report.finish()?;
    Ok(model)
}

/// The other files that a glTF or GLB would be loaded with, and the text of its embedded rig. Nothing is decoded.
pub(crate) fn references(bytes: &[u8], path: &Path, options: &LoadOptions) -> Option<(Vec<PathBuf>, Option<String>)> {
    let (json, _) = container::split(bytes).ok()?;
    let items = ["buffers", "images"].into_iter().filter_map(|list| json[list].as_array()).flatten();
    let uris = items.filter_map(|item| item["uri"].as_str()).filter(|uri| !uri.starts_with("data:"));
    let files = uris.filter_map(|uri| resources::locate(uri, folder_of(path), options).ok()).collect_vec();
    Some((files, json["extras"][EXTRAS_KEY]["rig"].as_str().map(str::to_owned)))
}

fn parse(
    bytes: &[u8],
    folder: Option<&Path>,
    options: &LoadOptions,
    warnings: &mut Vec<Diagnostic>,
) -> GltfResult<Model> {
    let (mut json, binary) = container::split(bytes)?;
    check_structure(&JsonCursor::root(&json), warnings)?;
    // Past this many nodes, no folding brings the file within its limit.
    if JsonCursor::root(&json).get("nodes").len() / 2 <= options.limits.joints {
        compensation::fold(&mut json);
    }
    let root = JsonCursor::root(&json);
    let resources = Resources::load(&root, binary, folder, options, warnings)?;
    let mut reader = Reader::new(&root, &resources, bytes.len(), options, warnings);

    let (mut joints, locals) = nodes::joints(&mut reader)?;
    human_bones::read(&root, &mut joints, reader.warnings);
    let (morphs, node_morphs) = nodes::morphs(&mut reader, &joints)?;
    let skeleton = Skeleton::new(joints, morphs).map_err(|error| root.get("nodes").invalid(&error))?;
    let skins = nodes::skins(&mut reader)?;
    let (meshes, primitives) = meshes::read(&mut reader, &skeleton, &skins, &node_morphs)?;
    let clips = clips::read(&mut reader, &node_morphs)?;

    let mut model = Model::new(skeleton, meshes, clips);
    model.unit = options.unit.unwrap_or(1.0);
    model.rig = root.get("extras").get(EXTRAS_KEY).get("rig").text()?.map(str::to_owned);
    let files = root.get("extras").get(EXTRAS_KEY).get("files");
    for name in files.value.as_object().into_iter().flat_map(serde_json::Map::keys) {
        let bytes = reader.view(&files.get(name))?;
        reader.count_memory(&files, bytes.len(), 1)?;
        model.rig_files.insert(name.clone(), bytes.to_vec());
    }
    model.other_files = resources.files.clone();
    let scale_clips = model.clips.iter().map(clips::scale_tracks).collect_vec();
    let limits = options.limits.clone();
    let source = GltfSource { json, resources, locals, node_morphs, skins, primitives, scale_clips, limits };
    model.gltf = Some(Arc::new(source));
    Ok(model)
}

/// Checks the version, the required extensions, and that the lists which writing patches hold objects.
fn check_structure(root: &JsonCursor, warnings: &mut Vec<Diagnostic>) -> GltfResult<()> {
    let version = root.get("asset").get("version");
    match version.text()? {
        None => return Err(version.error("is missing, so this is no glTF file")),
        Some(text) if text.split('.').next() != Some("2") => {
            return Err(version.error(format!("is {text}, and only glTF 2 is read")));
        }
        Some(_) => {}
    }
    for list in ["accessors", "animations", "buffers", "bufferViews", "images", "meshes", "nodes", "scenes", "skins"] {
        if let Some(item) = root.get(list).items()?.find(|item| !item.value.is_object()) {
            return Err(item.error("must be an object"));
        }
    }
    for extension in root.get("extensionsRequired").items()? {
        let name = extension.text()?.unwrap_or_default();
        let read = ["KHR_mesh_quantization", draco::EXTENSION, clips::POINTER].contains(&name)
            || meshopt::EXTENSIONS.contains(&name);
        let leaves_shape_alone = ["_materials_", "_texture_", "_lights_", "VRM"].iter().any(|part| name.contains(part));
        if !read && !leaves_shape_alone {
            warnings.push(extension.warning(format!("is `{name}`, which is kept in a written GLB but not applied")));
        }
    }
    Ok(())
}
