//! Writing a model, and a bake on top of it, as a GLB.

mod animation;
mod baked;
mod builder;
mod embed;
mod from_model;
mod joints;
mod weights;

use kinerig_anim::{Bake, Diagnostic, Result};
use serde_json::Value;

use super::container;
use super::json::{EXTRAS_KEY, GltfResult, remove};
use crate::model::Model;
use crate::names::UniqueNames;

/// The bytes of a GLB that holds the model, the joints that `bake` added to it, and `bake` as its last animation.
///
/// A model read from glTF gives that file again, in its own unit, with everything that it had and its other files
/// embedded. Added joints, rest transforms, skin weights, clips under new names and [`Model::rig`] are taken from
/// `model`; other edits to its meshes and to the file's own clips are not. Any other model is written from its fields,
/// in metres.
pub fn write_glb(model: &Model, bake: Option<&Bake>) -> Result<Vec<u8>> {
    Ok(write(model, bake)?)
}

fn write(model: &Model, bake: Option<&Bake>) -> GltfResult<Vec<u8>> {
    if let Some(bake) = bake {
        crate::bake_layout::check(model, bake).map_err(Diagnostic::error)?;
    }
    let skeleton = bake.map_or(&model.skeleton, |bake| &bake.skeleton);
    let mut builder = match &model.gltf {
        Some(source) => embed::builder(source, skeleton)?,
        None => from_model::builder(model, skeleton)?,
    };
    let first_added = model.gltf.as_ref().map_or(model.skeleton.joints().len(), |source| source.locals.len());
    joints::add_to_skins(&mut builder, first_added);

    if let Some(source) = &model.gltf {
        weights::rewrite(&mut builder, source, &model.meshes)?;
    }

    let mut names = UniqueNames::new('_');
    let own_clips = model.gltf.as_ref().map_or(&[][..], |source| &source.scale_clips);
    own_clips.iter().for_each(|clip| drop(names.make_unique(&clip.name)));
    for clip in model.clips.iter().filter(|clip| own_clips.iter().all(|own| own.name != clip.name)) {
        animation::add(&mut builder, clip, &names.make_unique(&clip.name))?;
    }
    if let Some(bake) = bake {
        let name = names.make_unique(if bake.name.is_empty() { "bake" } else { &bake.name });
        let clip = baked::clip(bake, &builder.locals)?;
        animation::add(&mut builder, &clip, &name)?;
    }
    joints::compensate(&mut builder);
    store_rig(&mut builder.json, model.rig.as_deref())?;
    let (json, binary) = builder.finish()?;
    container::join(&json, &binary)
}

fn store_rig(json: &mut Value, rig: Option<&str>) -> GltfResult<()> {
    let Some(rig) = rig else {
        json.pointer_mut(&format!("/extras/{EXTRAS_KEY}")).and_then(|ours| remove(ours, "rig"));
        return Ok(());
    };
    if [&json["extras"], &json["extras"][EXTRAS_KEY]].iter().any(|value| !value.is_null() && !value.is_object()) {
        return Err(Diagnostic::error("the rig cannot be stored, since the model's `extras` is not an object"));
    }
    json["extras"][EXTRAS_KEY]["rig"] = rig.into();
    Ok(())
}
