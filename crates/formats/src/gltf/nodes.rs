//! Nodes as joints, with their morph weights and skins.

use std::ops::Range;

use glam::{Affine3A, Mat4};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Joint, Morph, Skin, Transform};

use super::accessor::{MAT4, Reader};
use super::compensation;
use super::json::{GltfResult, JsonCursor};
use super::transform::{self, is_sheared, normalize_rotation};

/// A joint for each node, and each node's transform as the file has it.
pub(super) fn joints(reader: &mut Reader) -> GltfResult<(Vec<Joint>, Vec<Transform>)> {
    let nodes = reader.root.get("nodes");
    let limit = reader.options.limits.joints;
    if nodes.len() > limit {
        return Err(exceeded("the number of `nodes`", "joints", limit));
    }
    let mut joints = Vec::new();
    let mut locals = Vec::new();
    for (index, node) in nodes.items()?.enumerate() {
        let local = transform::local(&node)?;
        if transform::matrix(&node)?.is_some_and(|matrix| is_sheared(&matrix.matrix3.into(), &local)) {
            reader.warnings.push(node.get("matrix").warning("has shear, which glTF forbids and a joint cannot hold"));
        }
        let name = node.name()?.map_or_else(|| format!("node_{index}"), str::to_owned);
        let mut joint = Joint::new(name, None, local.with_rotation(normalize_rotation(local.rotation())));
        joint.compensated = compensation::is_folded(node.value);
        joints.push(joint);
        locals.push(local);
    }
    for (index, node) in nodes.items()?.enumerate() {
        for child in node.get("children").items()? {
            if let Some(other) = joints[child.index_in(&nodes)?].parent.replace(index) {
                return Err(child.error(format!("is already a child of `nodes[{other}]`")));
            }
        }
    }
    Ok((joints, locals))
}

/// A morph for each target of each node's mesh, and the morphs that belong to each node.
pub(super) fn morphs(reader: &mut Reader, joints: &[Joint]) -> GltfResult<(Vec<Morph>, Vec<Range<usize>>)> {
    let mut morphs = Vec::new();
    let mut node_morphs = Vec::new();
    for (node, joint) in reader.root.get("nodes").items()?.zip(joints) {
        let first = morphs.len();
        if let Some(index) = node.get("mesh").if_present() {
            let mesh = reader.lookup("meshes", &index)?;
            reader.count_memory(&mesh, mesh.get("primitives").len(), size_of::<kinerig_anim::Mesh>())?;
            let primitives: Vec<JsonCursor> = mesh.get("primitives").items()?.collect_vec();
            let count = primitives.iter().map(|primitive| primitive.get("targets").len()).max().unwrap_or(0);
            let mut name_lists = std::iter::once(&mesh).chain(&primitives).map(|at| &at.value["extras"]["targetNames"]);
            let names = name_lists.find(|names| names.is_array());
            let weights = node.get("weights").if_present().unwrap_or_else(|| mesh.get("weights"));
            for target in 0..count {
                let name = names.and_then(|names| names[target].as_str()).filter(|name| !name.is_empty());
                let name = name.map_or_else(|| format!("{}_{target}", joint.name), str::to_owned);
                reader.count_memory(&mesh, 1, size_of::<Morph>() + name.len())?;
                morphs.push(Morph::new(name, weights.item(target).float_or(0.0)?));
            }
        }
        node_morphs.push(first..morphs.len());
    }
    Ok((morphs, node_morphs))
}

/// The bones of each skin, without influences.
pub(super) fn skins(reader: &mut Reader) -> GltfResult<Vec<Skin>> {
    reader.root.get("skins").items()?.map(|skin| self::skin(reader, &skin)).collect()
}

fn skin(reader: &mut Reader, skin: &JsonCursor) -> GltfResult<Skin> {
    let nodes = reader.root.get("nodes");
    let joints: Vec<usize> =
        skin.get("joints").items()?.map(|joint| joint.index_in(&nodes)).collect::<GltfResult<_>>()?;
    if joints.is_empty() {
        return Err(skin.error("has no joints"));
    }
    let mut inverse_bind = vec![Affine3A::IDENTITY; joints.len()];
    if let Some(index) = skin.get("inverseBindMatrices").if_present() {
        let floats = reader.floats(&index, MAT4, None)?;
        if floats.len() / 16 < joints.len() {
            return Err(index.error(format!("holds {} matrices for {} joints", floats.len() / 16, joints.len())));
        }
        for (matrix, floats) in inverse_bind.iter_mut().zip(floats.chunks(16)) {
            *matrix = Affine3A::from_mat4(Mat4::from_cols_slice(floats));
        }
    }
    let mut skin = Skin::default();
    skin.joints = joints;
    skin.inverse_bind = inverse_bind;
    Ok(skin)
}
