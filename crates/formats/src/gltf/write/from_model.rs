//! A GLB from a model that came from no glTF file.

use std::collections::{BTreeMap, HashSet};

use glam::{Affine3A, Vec3, Vec4};
use kinerig_anim::{CollectVec, Diagnostic, Influence, MapEach, Mesh, Skeleton, Skin, portable};
use serde_json::{Value, json};

use super::builder::{GlbBuilder, INDEX_BUFFER, VERTEX_BUFFER};
use super::materials::MaterialWriter;
use super::split::{self, Part};
use crate::appearance::{Appearance, flip_v, mesh_hash};
use crate::gltf::accessor::{Component, SCALAR, VEC2, VEC3, VEC4};
use crate::gltf::json::{integer, push, remove, slice};
use crate::model::Model;

/// `meshes` stand for the model's, and fit `skeleton`.
pub(super) fn builder<'a>(
    model: &Model,
    skeleton: &'a Skeleton,
    meshes: &[Mesh],
    warnings: &mut Vec<Diagnostic>,
) -> GlbBuilder<'a> {
    let asset = json!({"version": "2.0", "generator": concat!("Kinerig ", env!("CARGO_PKG_VERSION"))});
    let json = json!({"asset": asset, "scene": 0, "scenes": [{}], "buffers": [{}]});
    let mut builder = GlbBuilder::new(json, skeleton, model.unit);
    builder.add_joints();
    let none = Appearance::default();
    let appearance = model.appearance.as_deref().unwrap_or(&none);
    let mut materials = MaterialWriter::new(appearance, warnings);

    // A glTF node holds one mesh, whose primitives share its skin.
    let mut groups = BTreeMap::<(usize, Option<usize>), Vec<Part>>::new();
    for (index, mesh) in meshes.iter().enumerate().filter(|(_, mesh)| !mesh.positions.is_empty()) {
        let surface = appearance.surfaces.get(index).filter(|surface| surface.mesh_hash == mesh_hash(mesh));
        let skin = mesh.skin.as_ref().map(|skin| find_or_add_skin(&mut builder, skin));
        groups.entry((mesh.joint, skin)).or_default().extend(split::parts(mesh, surface));
    }
    if groups.is_empty() {
        add_meshless_skins(&mut builder);
    }
    let bones: HashSet<usize> = builder.skins.iter().flat_map(|skin| skin.joints.iter().copied()).collect();
    for ((joint, skin), parts) in groups {
        let is_free = builder.json["nodes"][joint].get("mesh").is_none() && !bones.contains(&joint);
        let node = if is_free { joint } else { builder.add_node(&parts[0].mesh.name, skin.is_none().then_some(joint)) };
        add_mesh(&mut builder, &mut materials, node, &parts);
        if let Some(skin) = skin {
            builder.json["nodes"][node]["skin"] = skin.into();
        }
    }
    add_skins(&mut builder);
    builder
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
    let invert = |&joint: &usize| Some(portable::inverse(rest[joint])).filter(Affine3A::is_finite).unwrap_or_default();
    for tree in skeleton.order().chunk_by(|_, &next| skeleton.joints()[next].parent.is_some()) {
        let mut skin = Skin::default();
        skin.joints = tree.to_vec();
        skin.inverse_bind = tree.iter().map(invert).collect_vec();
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

fn add_mesh(builder: &mut GlbBuilder, materials: &mut MaterialWriter, node: usize, parts: &[Part]) {
    let mut morphs: Vec<usize> =
        parts.iter().flat_map(|part| &part.mesh.morph_targets).map(|target| target.morph).collect_vec();
    tiny_sort::stable::sort(&mut morphs);
    morphs.dedup();
    let primitives: Value = parts.iter().map(|part| primitive(builder, materials, part, &morphs)).collect();
    let mut mesh = json!({"name": parts[0].mesh.name, "primitives": primitives});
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
    vectors.iter().flat_map(|&vector| change(vector).to_array()).collect_vec()
}

fn primitive(builder: &mut GlbBuilder, materials: &mut MaterialWriter, part: &Part, morphs: &[usize]) -> Value {
    const POINTS: u32 = 0;
    let mesh = &*part.mesh;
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
    for (set, colors) in part.color_sets.iter().enumerate() {
        let floats: Vec<f32> =
            colors.iter().flat_map(|color| color.clamp(Vec4::ZERO, Vec4::ONE).to_array()).collect_vec();
        attributes[format!("COLOR_{set}")] = builder.floats(&floats, VEC4, Some(VERTEX_BUFFER)).into();
    }
    for (set, (_, uvs)) in part.uv_sets.iter().enumerate() {
        let floats: Vec<f32> = uvs.iter().flat_map(|&uv| flip_v(uv).to_array()).collect_vec();
        attributes[format!("TEXCOORD_{set}")] = builder.floats(&floats, VEC2, Some(VERTEX_BUFFER)).into();
    }
    if let Some(skin) = &mesh.skin {
        add_influences(builder, skin, attributes);
    }
    if let Some(material) = part.material {
        let uv_sets: Vec<&str> = part.uv_sets.iter().map(|(name, _)| *name).collect_vec();
        primitive["material"] = materials.textured(builder, material, &uv_sets).into();
    } else if let Some(&color) = mesh.colors.first().or(part.color_sets.first().and(Some(&Vec3::ONE))) {
        primitive["material"] = materials.plain(builder, if is_uniform { color } else { Vec3::ONE }).into();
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
        let indices = builder.view(&moved.iter().flat_map(|index| index.to_le_bytes()).collect_vec(), None);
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
        skin.influences.chunks(skin.influences_per_vertex).map(normalize_influences).collect_vec();
    for set in 0..vertices.iter().map(Vec::len).max().unwrap_or(1).div_ceil(4) {
        let four =
            |vertex: &Vec<Influence>| [0, 1, 2, 3].map_each(|i| vertex.get(4 * set + i).copied().unwrap_or_default());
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
    tiny_sort::stable::sort_by(&mut merged, |a, b| b.weight.total_cmp(&a.weight));
    let sum: f64 = merged.iter().map(|influence| f64::from(influence.weight)).sum();
    merged.iter_mut().for_each(|influence| influence.weight = (f64::from(influence.weight) / sum) as f32);
    merged
}
