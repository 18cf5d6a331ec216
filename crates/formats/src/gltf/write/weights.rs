//! Skin weights that were edited since the file was read.

use kinerig_anim::{Diagnostic, Influence, Mesh, Skin};
use serde_json::Value;

use super::draft::Draft;
use super::from_model::add_influences;
use crate::gltf::json::{Parsed, remove, whole};
use crate::gltf_source::{Origin, Primitive};

/// `meshes` start with those that the file gave, in their order.
pub(super) fn rewrite(draft: &mut Draft, origin: &Origin, meshes: &[Mesh]) -> Parsed<()> {
    let mut grown = Vec::new();
    for (mesh, read) in meshes.iter().zip(&origin.primitives) {
        let (Some(skin), Some(old)) = (&mesh.skin, &read.skin) else { continue };
        let node = &origin.json["nodes"][read.node];
        let (Some(owner), Some(index), true) = (whole(&node["mesh"]), whole(&node["skin"]), skin != old) else {
            continue;
        };
        if super::from_model::check(mesh, draft.skeleton).is_err() || mesh.positions.len() != read.vertices.kept.len() {
            return Err(Diagnostic::error(format!(
                "mesh `{}` has a skin that does not fit the file's mesh",
                mesh.name
            )));
        }
        let file_skin = &mut draft.skins[index];
        let before = file_skin.joints.len();
        let bones: Vec<u32> = (0..skin.joints.len()).map(|bone| file_bone(file_skin, skin, bone) as u32).collect();
        grown.extend((file_skin.joints.len() > before).then_some(index));
        let skin = spread(skin, &bones, read);
        let mut attributes = draft.json["meshes"][owner]["primitives"][read.index]["attributes"].take();
        remove_influences(&mut attributes);
        add_influences(draft, &skin, &mut attributes);
        draft.json["meshes"][owner]["primitives"][read.index]["attributes"] = attributes;
    }
    grown.dedup();
    grown.into_iter().for_each(|skin| draft.store_skin(skin));
    Ok(())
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

/// For all of the primitive's vertices, also those that it shares with others and does not use.
fn spread(skin: &Skin, bones: &[u32], read: &Primitive) -> Skin {
    let count = skin.influences_per_vertex;
    let mut influences = vec![Influence::default(); read.vertices.count * count];
    for (&vertex, own) in read.vertices.kept.iter().zip(skin.influences.chunks(count)) {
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
