//! Writing a model, and bakes on top of it, as a GLB.

mod animation;
mod builder;
mod embed;
mod from_model;
mod in_betweens;
mod joints;
mod materials;
mod rig;
mod split;
mod weights;

use kinerig_anim::{Bake, CollectVec, Diagnostic, Result};

use super::container;
use super::json::GltfResult;
use crate::model::Model;
use crate::{bake_layout, written_clips};
use in_betweens::Correctives;

/// The bytes of a GLB that holds the model, the joints that `bake` added to it, and `bake` as its last animation.
///
/// A model read from glTF gives that file again, in its own unit, with everything that it had and its other files
/// embedded. Added joints, rest transforms, skin weights, clips under new names and [`Model::rig`] are taken from
/// `model`; other edits to its meshes and to the file's own clips are not. Any other model is written from its fields,
/// in metres, with the UVs, materials and textures of an FBX that it came from.
pub fn write_glb(model: &Model, bake: Option<&Bake>) -> Result<Vec<u8>> {
    Ok(write(model, bake.map_or(&[], std::slice::from_ref), &mut Vec::new())?)
}

pub(crate) fn write(model: &Model, bakes: &[Bake], warnings: &mut Vec<Diagnostic>) -> GltfResult<Vec<u8>> {
    let skeleton = bake_layout::shared_skeleton(model, bakes)?;
    let mut correctives = None;
    let mut builder = match &model.gltf {
        Some(source) => embed::builder(source, skeleton)?,
        None => {
            model.check_meshes(skeleton)?;
            correctives = Correctives::new(skeleton, &model.meshes)?;
            let (skeleton, meshes) =
                correctives.as_ref().map_or((skeleton, &model.meshes), |own| (&own.skeleton, &own.meshes));
            from_model::builder(model, skeleton, meshes, warnings)
        }
    };
    let first_added = model.gltf.as_ref().map_or(model.skeleton.joints().len(), |source| source.locals.len());
    joints::add_to_skins(&mut builder, first_added);
    if let Some(source) = &model.gltf {
        weights::rewrite(&mut builder, source, &model.meshes)?;
    }

    let own: Vec<&str> = model.gltf.iter().flat_map(|source| &source.scale_clips).map(|clip| &*clip.name).collect_vec();
    for mut clip in written_clips::gather(model, bakes, &own, &builder.locals, false)? {
        correctives.iter().try_for_each(|correctives| correctives.animate(&mut clip))?;
        animation::add(&mut builder, &clip);
    }
    joints::compensate(&mut builder);
    rig::store(&mut builder, model)?;
    warnings.extend(dual_quaternion_warning(model));
    let (json, binary) = builder.finish()?;
    container::join(&json, &binary)
}

fn dual_quaternion_warning(model: &Model) -> Option<Diagnostic> {
    let mesh =
        model.meshes.iter().find(|mesh| mesh.skin.as_ref().is_some_and(|skin| !skin.dual_quaternion.is_empty()))?;
    let message = format!("glTF has no dual-quaternion skinning, so the skin of `{}` becomes linear", mesh.name);
    let help =
        "`kinerig helpers --target dual-quaternion` adds bones that keep its shape; an FBX output keeps the skin";
    Some(Diagnostic::warning(message).with_help(help))
}
