//! A draft from the user's own file, with its buffers and images moved into the binary chunk.

use kinerig_anim::{Diagnostic, Skeleton};
use serde_json::{Value, json};

use super::draft::Draft;
use crate::gltf::json::{Parsed, push, remove, slice, slice_mut, whole};
use crate::gltf::resources::media_type;
use crate::gltf::transform::unit;
use crate::gltf::{compensation, meshopt};
use crate::gltf_source::Origin;

pub(super) fn draft<'a>(origin: &Origin, skeleton: &'a Skeleton) -> Parsed<Draft<'a>> {
    let morph_count = origin.node_morphs.last().map_or(0, |morphs| morphs.end);
    if skeleton.joints().len() < origin.locals.len() || skeleton.morphs().len() < morph_count {
        return Err(Diagnostic::error("the skeleton lacks joints or morphs of the glTF file that the model came from"));
    }
    let mut draft = Draft::new(origin.json.clone(), skeleton, 1.0);
    draft.locals.clone_from(&origin.locals);
    draft.skins.clone_from(&origin.skins);
    draft.scale_clips.clone_from(&origin.scale_clips);
    let node_morphs = origin.node_morphs.iter().enumerate().filter(|(_, morphs)| !morphs.is_empty());
    draft.node_morphs = node_morphs.map(|(node, morphs)| (node, morphs.clone().collect())).collect();
    embed_buffers(&mut draft, &origin.resources.buffers);
    embed_images(&mut draft, &origin.resources.images);

    for (node, (local, joint)) in origin.locals.iter().zip(skeleton.joints()).enumerate() {
        compensation::unmark(&mut draft.json["nodes"][node]);
        if joint.rest != local.with_rotation(unit(local.rotation())) {
            draft.set_local(node, joint.rest.with_rotation(unit(joint.rest.rotation())));
        }
    }
    draft.add_joints();
    Ok(draft)
}

/// Buffers with data merge into buffer 0. Those that only stand in for compressed data follow it, still empty.
fn embed_buffers(draft: &mut Draft, data: &[Option<Vec<u8>>]) {
    let mut merged = None;
    let mut empty = Vec::new();
    let mut moves = Vec::new();
    for (mut buffer, data) in slice(&draft.json["buffers"]).to_vec().into_iter().zip(data) {
        remove(&mut buffer, "uri");
        if let Some(data) = data {
            moves.push((0, draft.append(data)));
            if !meshopt::EXTENSIONS.iter().any(|name| buffer["extensions"][name].is_object()) {
                merged.get_or_insert(buffer);
            }
        } else {
            empty.push(buffer);
            moves.push((empty.len(), 0));
        }
    }
    draft.json["buffers"] = std::iter::once(merged.unwrap_or_else(|| json!({}))).chain(empty).collect();

    let mut required = Vec::new();
    for view in slice_mut(&mut draft.json, "bufferViews") {
        let has_no_fallback = relocate(view, &moves).is_some_and(|buffer| buffer > 0);
        for name in meshopt::EXTENSIONS {
            if let Some(extension) = view.get_mut("extensions").and_then(|extensions| extensions.get_mut(name)) {
                relocate(extension, &moves);
                required.extend(has_no_fallback.then_some(name));
            }
        }
    }
    for name in required {
        if !slice(&draft.json["extensionsRequired"]).contains(&name.into()) {
            push(&mut draft.json, "extensionsRequired", name);
        }
    }
}

/// Applies its buffer's new index and offset to a view, and returns that index.
fn relocate(view: &mut Value, moves: &[(usize, usize)]) -> Option<usize> {
    let &(buffer, offset) = moves.get(whole(&view["buffer"])?)?;
    view["buffer"] = buffer.into();
    if offset > 0 {
        view["byteOffset"] = (whole(&view["byteOffset"]).unwrap_or(0) + offset).into();
    }
    Some(buffer)
}

/// A missing image keeps its URI.
fn embed_images(draft: &mut Draft, data: &[Option<Vec<u8>>]) {
    for (index, bytes) in data.iter().enumerate() {
        let Some(bytes) = bytes else { continue };
        let view = draft.view(bytes, None);
        let image = &mut draft.json["images"][index];
        remove(image, "uri");
        image["bufferView"] = view.into();
        image["mimeType"] = json!(media_type(bytes));
    }
}
