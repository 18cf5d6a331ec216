//! A rig's text and files, in the root's `extras`.

use kinerig_anim::Diagnostic;
use serde_json::{Map, Value};

use super::builder::GlbBuilder;
use crate::gltf::json::{EXTRAS_KEY, GltfResult, integer, remove};
use crate::model::Model;

pub(super) fn store(builder: &mut GlbBuilder, model: &Model) -> GltfResult<()> {
    let mut take = |key: &str| remove(builder.json.pointer_mut(&format!("/extras/{EXTRAS_KEY}"))?, key);
    take("rig");
    let stored_files = take("files").unwrap_or_default();
    let Some(rig) = &model.rig else { return Ok(()) };
    let extras = &builder.json["extras"];
    if [extras, &extras[EXTRAS_KEY]].iter().any(|value| !value.is_null() && !value.is_object()) {
        return Err(Diagnostic::error("the rig cannot be stored, since the model's `extras` is not an object"));
    }
    builder.json["extras"][EXTRAS_KEY]["rig"] = rig.as_str().into();
    let mut files = Map::new();
    for (name, bytes) in &model.rig_files {
        let stored = integer(&stored_files[name]).filter(|&view| view_bytes(builder, view) == Some(bytes));
        files.insert(name.clone(), stored.unwrap_or_else(|| builder.view(bytes, None)).into());
    }
    if !files.is_empty() {
        builder.json["extras"][EXTRAS_KEY]["files"] = Value::Object(files);
    }
    Ok(())
}

fn view_bytes<'a>(builder: &'a GlbBuilder, view: usize) -> Option<&'a [u8]> {
    let view = &builder.json["bufferViews"][view];
    builder.binary.get(integer(&view["byteOffset"]).unwrap_or(0)..)?.get(..integer(&view["byteLength"])?)
}
