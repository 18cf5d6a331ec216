//! A GLB from a model that came from no glTF file.

use std::collections::{BTreeMap, HashSet};

use glam::{Affine3A, Vec3};
use kinerig_anim::{Diagnostic, Influence, Mesh, Skeleton, Skin};
use serde_json::{Value, json};

use super::builder::{GlbBuilder, INDEX_BUFFER, VERTEX_BUFFER};
use crate::gltf::accessor::{Component, SCALAR, VEC3, VEC4};
use crate::gltf::json::{GltfResult, integer, push, remove, slice};
use crate::model::Model;

pub(super) fn builder<'a>(model: &Model, skeleton: &'a Skeleton) -> GltfResult<GlbBuilder<'a>> {
    let asset = json!({"version": "2.0", "generator": concat!("Kinerig ", env!("CARGO_PKG_VERSION"))});
    let json = json!({"asset": asset, "scene": 0, "scenes": [{}], "buffers": [{}]});
    let mut builder = GlbBuilder::new(json, skeleton, model.unit);
    builder.add_joints();

    // A glTF node holds one mesh, whose primitives share its skin.
    let mut groups = BTreeMap::<(usize, Option<usize>), Vec<&Mesh>>::new();
    for mesh in model.meshes.iter().filter(|mesh| !mesh.positions.is_empty()) {
        check(mesh, skeleton).map_err(|cause| Diagnostic::error(format!("mesh `{}` {cause}", mesh.name)))?;
        groups
            .entry((mesh.joint, mesh.skin.as_ref().map(|skin| find_or_add_skin(&mut builder, skin))))
            .or_default()
            .push(mesh);
    }
    if groups.is_empty() {
        add_meshless_skins(&mut builder);
    }
    let bones: HashSet<usize> = builder.skins.iter().flat_map(|skin| skin.joints.iter().copied()).collect();
    for ((joint, skin), meshes) in groups {
        let is_free = builder.json["nodes"][joint].get("mesh").is_none() && !bones.contains(&joint);
        let node = if is_free { joint } else { builder.add_node(&meshes[0].name, skin.is_none().then_some(joint)) };
        add_mesh(&mut builder, node, &meshes);
        if let Some(skin) = skin {
            builder.json["nodes"][node]["skin"] = skin.into();
        }
    }
    add_skins(&mut builder);
    Ok(builder)
}

/// A [`Mesh`]'s fields are public, so this checks that they agree with each other and with the skeleton.
pub(super) fn check(mesh: &Mesh, skeleton: &Skeleton) -> Result<(), &'static str> {
    let vertices = mesh.positions.len();
    let joints = skeleton.joints().len();
    let skin_fits = |skin: &Skin| {
        skin.influences_per_vertex > 0
            && skin.influences.len() == vertices * skin.influences_per_vertex
            && skin.inverse_bind.len() == skin.joints.len()
            && skin.joints.iter().all(|&joint| joint < joints)
            && skin.influences.iter().all(|influence| (influence.bone as usize) < skin.joints.len().min(0xffff))
    };
    let morphs = skeleton.morphs().len();
    if mesh.joint >= joints {
        Err("is held by a joint that the skeleton lacks")
    } else if [&mesh.normals, &mesh.colors].iter().any(|list| !list.is_empty() && list.len() != vertices) {
        Err("does not have a normal or a colour for each vertex")
    } else if mesh.triangles.as_flattened().iter().any(|&corner| corner as usize >= vertices) {
        Err("has a triangle whose corner is not among its vertices")
    } else if !mesh.morph_targets.iter().all(|target| target.morph < morphs && target.offsets.len() == vertices) {
        Err("has a morph target that does not fit it or the skeleton")
    } else if !mesh.skin.as_ref().is_none_or(skin_fits) {
        Err("has a skin that does not fit it or the skeleton")
    } else {
        Ok(())
    }
}

/// The index of the skin that has these bones, which is added if there is none.
fn find_or_add_skin(builder: &mut GlbBuilder, skin: &Skin) -> usize {
    let mut bones = Skin::default();
    bones.joints = skin.joints.clone();
    bones.inverse_bind = skin.inverse_bind.clone();
    builder.skins.iter().position(|other| *other == bones).unwrap_or_else(|| {
        builder.skins.push(bones);
        builder.skins.len() - 1
    })
}

/// A skin for each tree of a skeleton without meshes, so that importers make bones of it.
fn add_meshless_skins(builder: &mut GlbBuilder) {
    let skeleton = builder.skeleton;
    let rest = skeleton.model_matrices(&skeleton.rest_pose());
    let invert = |&joint: &usize| Some(rest[joint].inverse()).filter(Affine3A::is_finite).unwrap_or_default();
    for tree in skeleton.order().chunk_by(|_, &next| skeleton.joints()[next].parent.is_some()) {
        let mut skin = Skin::default();
        skin.joints = tree.to_vec();
        skin.inverse_bind = tree.iter().map(invert).collect();
        builder.skins.push(skin);
    }
}

/// glTF needs a skin's joints to be distinct and to have a common root, so nodes are added where they are not.
fn add_skins(builder: &mut GlbBuilder) {
    let joints = builder.skeleton.joints();
    let mut top = vec![0; joints.len()];
    for &joint in builder.skeleton.order() {
        top[joint] = joints[joint].parent.map_or(joint, |parent| top[parent]);
    }
    let spans_trees = |skin: &&Skin| skin.joints.iter().any(|&joint| top[joint] != top[skin.joints[0]]);
    let spanned: HashSet<usize> =
        builder.skins.iter().filter(spans_trees).flat_map(|skin| skin.joints.iter().map(|&joint| top[joint])).collect();
    if !spanned.is_empty() {
        let tops = remove(&mut builder.json["scenes"][0], "nodes").unwrap_or_default();
        let root = builder.add_node("skeleton", None);
        for node in slice(&tops).iter().filter_map(integer) {
            builder.attach(node, spanned.contains(&node).then_some(root));
        }
    }
    for skin in 0..builder.skins.len() {
        let mut seen = HashSet::new();
        for (bone, joint) in builder.skins[skin].joints.clone().into_iter().enumerate() {
            if !seen.insert(joint) {
                builder.skins[skin].joints[bone] = builder.add_node(&joints[joint].name, Some(joint));
            }
        }
        push(&mut builder.json, "skins", json!({}));
        builder.store_skin(skin);
    }
}

fn add_mesh(builder: &mut GlbBuilder, node: usize, meshes: &[&Mesh]) {
    let mut morphs: Vec<usize> =
        meshes.iter().flat_map(|mesh| &mesh.morph_targets).map(|target| target.morph).collect();
    morphs.sort_unstable();
    morphs.dedup();
    let primitives: Value = meshes.iter().map(|mesh| primitive(builder, mesh, &morphs)).collect();
    let mut mesh = json!({"name": meshes[0].name, "primitives": primitives});
    if !morphs.is_empty() {
        let used = morphs.iter().map(|&morph| &builder.skeleton.morphs()[morph]);
        mesh["weights"] = used.clone().map(|morph| morph.rest).collect();
        mesh["extras"]["targetNames"] = used.map(|morph| morph.name.as_str()).collect();
        builder.node_morphs.push((node, morphs));
    }
    let mesh = push(&mut builder.json, "meshes", mesh);
    builder.json["nodes"][node]["mesh"] = mesh.into();
}

fn flatten(vectors: &[Vec3], change: impl Fn(Vec3) -> Vec3) -> Vec<f32> {
    vectors.iter().flat_map(|&vector| change(vector).to_array()).collect()
}

fn primitive(builder: &mut GlbBuilder, mesh: &Mesh, morphs: &[usize]) -> Value {
    const POINTS: u32 = 0;
    let positions = flatten(&mesh.positions, |position| position * builder.scale);
    let accessor = builder.floats(&positions, VEC3, Some(VERTEX_BUFFER));
    builder.set_min_max(accessor, &positions, VEC3);
    let mut primitive = json!({"attributes": {"POSITION": accessor}});
    let attributes = &mut primitive["attributes"];
    if !mesh.normals.is_empty() {
        let normals = flatten(&mesh.normals, |normal| normal.normalize_or(Vec3::Y));
        attributes["NORMAL"] = builder.floats(&normals, VEC3, Some(VERTEX_BUFFER)).into();
    }
    let in_range = |color: Vec3| color.clamp(Vec3::ZERO, Vec3::ONE);
    let is_uniform = mesh.colors.iter().all(|color| *color == mesh.colors[0]);
    if !is_uniform {
        attributes["COLOR_0"] = builder.floats(&flatten(&mesh.colors, in_range), VEC3, Some(VERTEX_BUFFER)).into();
    }
    if let Some(skin) = &mesh.skin {
        add_influences(builder, skin, attributes);
    }
    if let Some(&color) = mesh.colors.first() {
        primitive["material"] = material(builder, if is_uniform { in_range(color) } else { Vec3::ONE }).into();
    }
    if mesh.triangles.is_empty() {
        primitive["mode"] = POINTS.into();
    } else {
        primitive["indices"] = builder.integers(mesh.triangles.as_flattened(), SCALAR, INDEX_BUFFER).into();
    }
    // The morphs that leave this mesh alone share an accessor.
    let mut zero_offsets = None;
    for &morph in morphs {
        let offsets = offsets(mesh, morph, builder.scale);
        let accessor = if offsets.iter().all(|offset| *offset == Vec3::ZERO) {
            *zero_offsets.get_or_insert_with(|| offset_accessor(builder, &offsets))
        } else {
            offset_accessor(builder, &offsets)
        };
        push(&mut primitive, "targets", json!({"POSITION": accessor}));
    }
    primitive
}

fn material(builder: &mut GlbBuilder, color: Vec3) -> usize {
    let factor = color.extend(1.0).to_array();
    let material =
        json!({"pbrMetallicRoughness": {"baseColorFactor": factor, "metallicFactor": 0, "roughnessFactor": 0.7}});
    let known = slice(&builder.json["materials"]).iter().position(|other| *other == material);
    known.unwrap_or_else(|| push(&mut builder.json, "materials", material))
}

fn offsets(mesh: &Mesh, morph: usize, scale: f32) -> Vec<Vec3> {
    let mut offsets = vec![Vec3::ZERO; mesh.positions.len()];
    for target in mesh.morph_targets.iter().filter(|target| target.morph == morph) {
        offsets.iter_mut().zip(&target.offsets).for_each(|(sum, offset)| *sum += *offset * scale);
    }
    offsets
}

/// The accessor of a morph's offsets on one mesh: sparse if most vertices stay, as they do in a face.
fn offset_accessor(builder: &mut GlbBuilder, offsets: &[Vec3]) -> usize {
    let floats = flatten(offsets, |offset| offset);
    let (mut moved, mut deltas): (Vec<u32>, Vec<Vec3>) =
        (0..).zip(offsets.iter().copied()).filter(|(_, offset)| *offset != Vec3::ZERO).unzip();
    // Bevy refuses an accessor that is neither dense nor sparse, so a morph that moves nothing lists one vertex.
    if moved.is_empty() && !offsets.is_empty() {
        moved = vec![0];
        deltas = vec![Vec3::ZERO];
    }
    let is_dense = 2 * moved.len() > offsets.len();
    let view = is_dense.then(|| builder.float_view(&floats, Some(VERTEX_BUFFER)));
    let accessor = builder.accessor(view, Component::F32, VEC3, floats.len());
    if !is_dense && !moved.is_empty() {
        let indices = builder.view(&moved.iter().flat_map(|index| index.to_le_bytes()).collect::<Vec<u8>>(), None);
        let values = builder.float_view(&flatten(&deltas, |offset| offset), None);
        builder.json["accessors"][accessor]["sparse"] = json!({
            "count": moved.len(),
            "indices": {"bufferView": indices, "componentType": Component::U32 as u32},
            "values": {"bufferView": values},
        });
    }
    builder.set_min_max(accessor, &floats, VEC3);
    accessor
}

pub(super) fn add_influences(builder: &mut GlbBuilder, skin: &Skin, attributes: &mut Value) {
    let vertices: Vec<Vec<Influence>> =
        skin.influences.chunks(skin.influences_per_vertex).map(normalize_influences).collect();
    for set in 0..vertices.iter().map(Vec::len).max().unwrap_or(1).div_ceil(4) {
        let four = |vertex: &Vec<Influence>| [0, 1, 2, 3].map(|i| vertex.get(4 * set + i).copied().unwrap_or_default());
        let (bones, weights): (Vec<u32>, Vec<f32>) = vertices.iter().flat_map(four).map(|i| (i.bone, i.weight)).unzip();
        attributes[format!("JOINTS_{set}")] = builder.integers(&bones, VEC4, VERTEX_BUFFER).into();
        attributes[format!("WEIGHTS_{set}")] = builder.floats(&weights, VEC4, Some(VERTEX_BUFFER)).into();
    }
}

/// A vertex's influences as glTF needs them: positive, one for each bone, and summing to 1. The heaviest come first,
/// for players that read only four.
fn normalize_influences(influences: &[Influence]) -> Vec<Influence> {
    let mut merged: Vec<Influence> = Vec::new();
    for influence in influences.iter().filter(|influence| influence.weight > 0.0) {
        match merged.iter_mut().find(|other| other.bone == influence.bone) {
            Some(other) => other.weight += influence.weight,
            None => merged.push(*influence),
        }
    }
    if merged.is_empty() {
        merged.push(Influence { weight: 1.0, ..influences[0] });
    }
    merged.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let sum: f64 = merged.iter().map(|influence| f64::from(influence.weight)).sum();
    merged.iter_mut().for_each(|influence| influence.weight = (f64::from(influence.weight) / sum) as f32);
    merged
}
