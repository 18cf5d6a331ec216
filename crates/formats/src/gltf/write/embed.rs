//! A GLB from the file that the model was read from, with its buffers and images moved into the binary chunk.

use kinerig_anim::{CollectVec, Diagnostic, Skeleton};
use serde_json::{Value, json};

use super::builder::GlbBuilder;
use crate::gltf::json::{GltfResult, integer, push, remove, slice, slice_mut};
use crate::gltf::transform::normalize_rotation;
use crate::gltf::{compensation, meshopt};
use crate::gltf_source::GltfSource;
use crate::image::media_type;

pub(super) fn builder<'a>(source: &GltfSource, skeleton: &'a Skeleton) -> GltfResult<GlbBuilder<'a>> {
    let morph_count = source.node_morphs.last().map_or(0, |morphs| morphs.end);
    if skeleton.joints().len() < source.locals.len() || skeleton.morphs().len() < morph_count {
        return Err(Diagnostic::error("the skeleton lacks joints or morphs of the glTF file that the model came from"));
    }
    let mut builder = GlbBuilder::new(source.json.clone(), skeleton, 1.0);
    builder.locals.clone_from(&source.locals);
    builder.skins.clone_from(&source.skins);
    builder.scale_clips.clone_from(&source.scale_clips);
    let node_morphs = source.node_morphs.iter().enumerate().filter(|(_, morphs)| !morphs.is_empty());
    builder.node_morphs = node_morphs.map(|(node, morphs)| (node, morphs.clone().collect_vec())).collect_vec();
    embed_buffers(&mut builder, &source.resources.buffers);
    embed_images(&mut builder, &source.resources.images);
    slice_mut(&mut builder.json, "meshes").iter_mut().for_each(name_morphs_on_mesh);

    for (node, (local, joint)) in source.locals.iter().zip(skeleton.joints()).enumerate() {
        compensation::unmark(&mut builder.json["nodes"][node]);
        if joint.rest != local.with_rotation(normalize_rotation(local.rotation())) {
            builder.set_local(node, joint.rest.with_rotation(normalize_rotation(joint.rest.rotation())));
        }
    }
    builder.add_joints();
    move_under_added_joints(&mut builder, source.locals.len());
    Ok(builder)
}

/// VRM 0 names morphs on each primitive. Godot, three.js and Blender look for the names only on the mesh.
fn name_morphs_on_mesh(mesh: &mut Value) {
    let mut lists = slice(&mesh["primitives"]).iter().map(|primitive| &primitive["extras"]["targetNames"]);
    let Some(names) = lists.find(|names| names.is_array()).cloned() else { return };
    let extras = &mesh["extras"];
    if extras.is_null() || extras.is_object() && extras["targetNames"].is_null() {
        mesh["extras"]["targetNames"] = names;
    }
}

/// Moves those of the file's `own` nodes whose parent is now an added joint, such as a root for root motion.
fn move_under_added_joints(builder: &mut GlbBuilder, own: usize) {
    let joints = builder.skeleton.joints();
    let new_parent = |node: usize| joints[..own].get(node)?.parent.filter(|&parent| parent >= own);
    for (list, key) in [("nodes", "children"), ("scenes", "nodes")] {
        for holder in slice_mut(&mut builder.json, list) {
            let Some(Value::Array(members)) = holder.get_mut(key) else { continue };
            let count = members.len();
            members.retain(|member| integer(member).and_then(new_parent).is_none());
            if members.is_empty() && count > 0 {
                remove(holder, key);
            }
        }
    }
    (0..own)
        .filter_map(|node| Some((node, new_parent(node)?)))
        .for_each(|(node, parent)| builder.attach(node, Some(parent)));
}

/// Buffers with data merge into buffer 0. Those that only stand in for compressed data follow it, still empty.
fn embed_buffers(builder: &mut GlbBuilder, data: &[Option<Vec<u8>>]) {
    let mut merged = None;
    let mut empty = Vec::new();
    let mut moves = Vec::new();
    for (mut buffer, data) in slice(&builder.json["buffers"]).to_vec().into_iter().zip(data) {
        remove(&mut buffer, "uri");
        if let Some(data) = data {
            moves.push((0, builder.append(data)));
            if !meshopt::EXTENSIONS.iter().any(|name| buffer["extensions"][name].is_object()) {
                merged.get_or_insert(buffer);
            }
        } else {
            empty.push(buffer);
            moves.push((empty.len(), 0));
        }
    }
    builder.json["buffers"] = std::iter::once(merged.unwrap_or_else(|| json!({}))).chain(empty).collect();

    let mut required = Vec::new();
    for view in slice_mut(&mut builder.json, "bufferViews") {
        let has_no_fallback = relocate(view, &moves).is_some_and(|buffer| buffer > 0);
        for name in meshopt::EXTENSIONS {
            if let Some(extension) = view.get_mut("extensions").and_then(|extensions| extensions.get_mut(name)) {
                relocate(extension, &moves);
                required.extend(has_no_fallback.then_some(name));
            }
        }
    }
    for name in required {
        if !slice(&builder.json["extensionsRequired"]).contains(&name.into()) {
            push(&mut builder.json, "extensionsRequired", name);
        }
    }
}

/// Applies its buffer's new index and offset to a view, and returns that index.
fn relocate(view: &mut Value, moves: &[(usize, usize)]) -> Option<usize> {
    let &(buffer, offset) = moves.get(integer(&view["buffer"])?)?;
    view["buffer"] = buffer.into();
    if offset > 0 {
        view["byteOffset"] = (integer(&view["byteOffset"]).unwrap_or(0) + offset).into();
    }
    Some(buffer)
}

/// A missing image keeps its URI.
fn embed_images(builder: &mut GlbBuilder, data: &[Option<Vec<u8>>]) {
    for (index, bytes) in data.iter().enumerate() {
        let Some(bytes) = bytes else { continue };
        let view = builder.view(bytes, None);
        let image = &mut builder.json["images"][index];
        remove(image, "uri");
        image["bufferView"] = view.into();
        image["mimeType"] = json!(media_type(bytes));
    }
}
