//! Skin weights that were edited since the file was read.

use std::collections::HashMap;

use kinerig_anim::{CollectVec, Diagnostic, Influence, Mesh, Skin};
use serde_json::Value;

use super::builder::GlbBuilder;
use super::from_model::add_influences;
use crate::gltf::draco;
use crate::gltf::json::{GltfResult, integer, push, remove, slice};
use crate::gltf_source::{GltfSource, Primitive};

/// `meshes` start with those that the file gave, in their order.
pub(super) fn rewrite(builder: &mut GlbBuilder, source: &GltfSource, meshes: &[Mesh]) -> GltfResult<()> {
    let mut grown_skins = Vec::new();
    let mut users = HashMap::<usize, usize>::new();
    slice(&source.json["nodes"])
        .iter()
        .filter_map(|node| integer(&node["mesh"]))
        .for_each(|mesh| *users.entry(mesh).or_default() += 1);
    for (mesh, primitive) in meshes.iter().zip(&source.primitives) {
        let Some(original) = &primitive.skin else { continue };
        let Some(skin) = mesh.skin.as_ref().filter(|skin| *skin != original) else { continue };
        let Some(index) = integer(&source.json["nodes"][primitive.node]["skin"]) else { continue };
        let Some(mesh_index) = unshared_mesh(&mut builder.json, primitive.node, &mut users) else { continue };
        if crate::model::check_mesh(mesh, builder.skeleton).is_err()
            || mesh.positions.len() != primitive.vertices.kept.len()
        {
            return Err(Diagnostic::error(format!(
                "mesh `{}` has a skin that does not fit the file's mesh",
                mesh.name
            )));
        }
        let file_skin = &mut builder.skins[index];
        let before = file_skin.joints.len();
        let bones: Vec<u32> = (0..skin.joints.len()).map(|bone| file_bone(file_skin, skin, bone) as u32).collect_vec();
        grown_skins.extend((file_skin.joints.len() > before).then_some(index));
        let skin = expand_to_all_vertices(skin, &bones, primitive);
        let mut attributes = builder.json["meshes"][mesh_index]["primitives"][primitive.index]["attributes"].take();
        remove_influences(&mut attributes);
        add_influences(builder, &skin, &mut attributes);
        let written = &mut builder.json["meshes"][mesh_index]["primitives"][primitive.index];
        written["attributes"] = attributes;
        // The new weights are not among the compressed data.
        written
            .pointer_mut(&format!("/extensions/{}/attributes", draco::EXTENSION))
            .into_iter()
            .for_each(remove_influences);
    }
    grown_skins.dedup();
    grown_skins.into_iter().for_each(|skin| builder.store_skin(skin));
    Ok(())
}

/// The index of a node's mesh, which is copied first if other nodes use it, since their weights may differ.
fn unshared_mesh(json: &mut Value, node: usize, users: &mut HashMap<usize, usize>) -> Option<usize> {
    let mesh = integer(&json["nodes"][node]["mesh"])?;
    let Some(count) = users.get_mut(&mesh).filter(|count| **count > 1) else { return Some(mesh) };
    *count -= 1;
    let copy = json["meshes"][mesh].clone();
    let copy = push(json, "meshes", copy);
    json["nodes"][node]["mesh"] = copy.into();
    Some(copy)
}

/// The file's bone for one of an edited skin's, which is added if need be.
fn file_bone(file: &mut Skin, skin: &Skin, bone: usize) -> usize {
    let joint = skin.joints[bone];
    file.joints.iter().position(|&own| own == joint).unwrap_or_else(|| {
        file.joints.push(joint);
        file.inverse_bind.push(skin.inverse_bind[bone]);
        file.joints.len() - 1
    })
}

/// The skin's influences for every vertex of the primitive's accessors, also those that only other primitives use.
fn expand_to_all_vertices(skin: &Skin, bones: &[u32], primitive: &Primitive) -> Skin {
    let count = skin.influences_per_vertex;
    let mut influences = vec![Influence::default(); primitive.vertices.count * count];
    for (&vertex, own) in primitive.vertices.kept.iter().zip(skin.influences.chunks(count)) {
        for (slot, influence) in influences[vertex as usize * count..].iter_mut().zip(own) {
            *slot = Influence { bone: bones[influence.bone as usize], ..*influence };
        }
    }
    let mut skin = Skin::default();
    skin.influences = influences;
    skin.influences_per_vertex = count;
    skin
}

fn remove_influences(attributes: &mut Value) {
    for set in 0.. {
        remove(attributes, &format!("WEIGHTS_{set}"));
        if remove(attributes, &format!("JOINTS_{set}")).is_none() {
            return;
        }
    }
}
