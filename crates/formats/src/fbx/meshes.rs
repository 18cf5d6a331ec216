//! Meshes, skins and blend shapes. A vertex is an FBX control point, in the file's order.

use glam::{Affine3A, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Influence, Limits, MapEach, Mesh, MorphTarget, Result, Skin};

use super::convert::{JointOfNode, affine, vec3};
use super::surfaces::{self, VertexColors, vertex_normals};
use crate::appearance::{Surface, mesh_hash};

/// One mesh for each node that holds one, in the node's space, with its surface.
pub(super) fn read(
    scene: &ufbx::Scene,
    joint_of: &JointOfNode,
    mut colors: VertexColors,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Vec<Mesh>, Vec<Surface>)> {
    let mut meshes = Vec::new();
    let mut bytes = 0usize;
    for node in &scene.nodes {
        let (Some(source), Some(joint)) = (&node.mesh, joint_of.get(node)) else { continue };
        bytes = bytes.saturating_add(decoded_bytes(source));
        if bytes > limits.file_bytes {
            return Err(exceeded("the data of the meshes", "file_bytes", limits.file_bytes).into());
        }
        let to_node = affine(&node.geometry_to_node);
        let mut mesh = Mesh::default();
        mesh.name = node.element.name.to_string();
        mesh.joint = joint;
        mesh.positions = source.vertices.iter().map(|&vertex| to_node.transform_point3(vec3(vertex))).collect_vec();
        let mut surface = surfaces::read(source, node, &to_node);
        mesh.normals = vertex_normals(&surface, source.num_vertices);
        mesh.colors = colors.of(&surface, source.num_vertices);
        let vertices_of = |(corners, _): &([u32; 3], _)| corners.map_each(|corner| surface.corners[corner as usize]);
        mesh.triangles = surface.triangles.iter().map(vertices_of).collect_vec();
        surface.mesh_hash = mesh_hash(&mesh);
        mesh.skin = source.skin_deformers.first().map(|deformer| skin(deformer, source.num_vertices, joint, joint_of));
        mesh.morph_targets =
            channels(source).filter_map(|channel| morph_target(channel, source, &to_node)).collect_vec();
        if !is_finite(&mesh) {
            return Err(Diagnostic::error(format!("mesh `{}` has a number that is not finite", mesh.name)).into());
        }
        warnings.extend(
            unsupported_features(source).map(|feature| Diagnostic::warning(format!("mesh `{}` {feature}", mesh.name))),
        );
        meshes.push((mesh, surface));
    }
    Ok(meshes.into_iter().unzip())
}

fn channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> {
    mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels)
}

fn decoded_bytes(mesh: &ufbx::Mesh) -> usize {
    let influences = mesh.skin_deformers.first().map_or(0, |skin| skin.max_weights_per_vertex);
    let shapes: usize = channels(mesh).map(|channel| channel.keyframes.len()).sum();
    let vertex_bytes = size_of::<Vec3>() * (3 + shapes) + size_of::<Influence>() * influences;
    let corner_bytes = 40 + 8 * mesh.uv_sets.len() + 16 * mesh.color_sets.len();
    mesh.num_vertices.saturating_mul(vertex_bytes).saturating_add(mesh.num_indices.saturating_mul(corner_bytes))
}

fn is_finite(mesh: &Mesh) -> bool {
    let offsets = mesh
        .morph_targets
        .iter()
        .flat_map(|target| target.in_betweens.iter().flat_map(|(_, offsets)| offsets).chain(&target.offsets));
    mesh.positions.iter().chain(&mesh.colors).chain(offsets).all(|vector| vector.is_finite())
        && mesh.skin.iter().all(|skin| {
            skin.inverse_bind.iter().all(Affine3A::is_finite) && skin.influences.iter().all(|i| i.weight.is_finite())
        })
}

fn unsupported_features(mesh: &ufbx::Mesh) -> impl Iterator<Item = &'static str> {
    [
        (mesh.skin_deformers.len() > 1, "has several skins; only the first is used"),
        (!mesh.cache_deformers.is_empty(), "has a point cache, which is not used"),
    ]
    .into_iter()
    .filter_map(|(applies, feature)| applies.then_some(feature))
}

fn skin(deformer: &ufbx::SkinDeformer, vertices: usize, mesh_joint: usize, joint_of: &JointOfNode) -> Skin {
    let mesh_bone = (mesh_joint, Affine3A::IDENTITY);
    let bone = |cluster: &ufbx::SkinCluster| {
        let joint = cluster.bone_node.as_ref().and_then(|node| joint_of.get(node));
        joint.map_or(mesh_bone, |joint| (joint, affine(&cluster.mesh_node_to_bone)))
    };
    let mut bones: Vec<(usize, Affine3A)> = deformer.clusters.iter().map(|cluster| bone(cluster)).collect_vec();
    let influences_per_vertex = deformer.max_weights_per_vertex.max(1);
    let mut influences = vec![Influence::default(); vertices * influences_per_vertex];
    for (index, own) in influences.chunks_mut(influences_per_vertex).enumerate() {
        let weights = deformer.vertices.get(index).map_or(&[][..], |vertex| {
            &deformer.weights.as_ref()[vertex.weight_begin as usize..][..vertex.num_weights as usize]
        });
        let total: f64 = weights.iter().map(|weight| weight.weight).sum();
        if total > 0.0 {
            for (influence, weight) in own.iter_mut().zip(weights) {
                *influence = Influence { bone: weight.cluster_index, weight: (weight.weight / total) as f32 };
            }
        } else {
            // A vertex without weights stays with the mesh's own node.
            bones.resize(deformer.clusters.len() + 1, mesh_bone);
            own[0] = Influence { bone: deformer.clusters.len() as u32, weight: 1.0 };
        }
    }
    let mut skin = Skin::default();
    (skin.joints, skin.inverse_bind) = bones.into_iter().unzip();
    skin.influences_per_vertex = influences_per_vertex;
    skin.influences = influences;
    let share =
        |vertex: usize| deformer.vertices.get(vertex).map_or(0.0, |own| (own.dq_weight.max(0.0) as f32).min(1.0));
    if (0..vertices).any(|vertex| share(vertex) > 0.0) {
        skin.dual_quaternion = (0..vertices).map(share).collect_vec();
    }
    skin
}

fn morph_target(channel: &ufbx::BlendChannel, mesh: &ufbx::Mesh, to_node: &Affine3A) -> Option<MorphTarget> {
    let is_usable = |weight: f32| weight.is_normal();
    let shape = |key: &ufbx::BlendKeyframe| (key.target_weight as f32, offsets(&key.shape, mesh, to_node));
    let mut shapes: Vec<(f32, Vec<Vec3>)> = channel.keyframes.iter().map(shape).collect_vec();
    if !shapes.iter().any(|(weight, _)| is_usable(*weight)) {
        shapes.last_mut()?.0 = 1.0;
    }
    shapes.retain(|(weight, _)| is_usable(*weight));
    tiny_sort::stable::sort_by(&mut shapes, |a, b| a.0.total_cmp(&b.0));
    shapes.dedup_by_key(|(weight, _)| *weight);

    let mut target = MorphTarget::default();
    target.morph = channel.element.typed_id as usize;
    target.offsets = at_full_weight(&shapes);
    if shapes.len() > 1 {
        shapes.retain(|(weight, _)| *weight != 1.0);
        target.in_betweens = shapes;
    }
    Some(target)
}

fn offsets(shape: &ufbx::BlendShape, mesh: &ufbx::Mesh, to_node: &Affine3A) -> Vec<Vec3> {
    let mut offsets = vec![Vec3::ZERO; mesh.num_vertices];
    for (index, (&vertex, &offset)) in shape.offset_vertices.iter().zip(&shape.position_offsets).enumerate() {
        let mask = shape.offset_weights.get(index).map_or(1.0, |&weight| weight as f32);
        if let Some(total) = offsets.get_mut(vertex as usize) {
            *total += to_node.transform_vector3(vec3(offset)) * mask;
        }
    }
    offsets
}

/// The offsets at weight 1, on the line through the two nearest of the shapes and the mesh itself.
fn at_full_weight(shapes: &[(f32, Vec<Vec3>)]) -> Vec<Vec3> {
    let neutral = (0.0, vec![Vec3::ZERO; shapes[0].1.len()]);
    let mut all: Vec<&(f32, Vec<Vec3>)> = shapes.iter().collect_vec();
    all.insert(shapes.partition_point(|shape| shape.0 < 0.0), &neutral);
    let next = all.partition_point(|shape| shape.0 < 1.0).clamp(1, all.len() - 1);
    let (from, to) = (all[next - 1], all[next]);
    let t = (1.0 - from.0) / (to.0 - from.0);
    from.1.iter().zip(&to.1).map(|(a, b)| *a * (1.0 - t) + *b * t).collect_vec()
}
