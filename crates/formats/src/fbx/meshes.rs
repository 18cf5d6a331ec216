//! Meshes, skins and blend shapes. A vertex is an FBX control point, in the file's order.

use glam::{Affine3A, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Influence, Limits, Mesh, MorphTarget, Result, Skin};

use super::convert::{JointOfNode, affine, vec3};

/// One mesh for each node that holds one, in the node's space.
pub(super) fn read(
    scene: &ufbx::Scene,
    joint_of: &JointOfNode,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Mesh>> {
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
        mesh.positions = source.vertices.iter().map(|&vertex| to_node.transform_point3(vec3(vertex))).collect();
        mesh.normals = normals(source, &to_node);
        mesh.colors = colors(source, node);
        mesh.triangles = triangles(source, to_node.matrix3.determinant() < 0.0);
        mesh.skin = source.skin_deformers.first().map(|deformer| skin(deformer, source.num_vertices, joint, joint_of));
        mesh.morph_targets = channels(source).filter_map(|channel| morph_target(channel, source, &to_node)).collect();
        if !is_finite(&mesh) {
            return Err(Diagnostic::error(format!("mesh `{}` has a number that is not finite", mesh.name)).into());
        }
        warnings.extend(
            unsupported_features(source).map(|feature| Diagnostic::warning(format!("mesh `{}` {feature}", mesh.name))),
        );
        meshes.push(mesh);
    }
    Ok(meshes)
}

fn channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> {
    mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels)
}

fn decoded_bytes(mesh: &ufbx::Mesh) -> usize {
    let influences = mesh.skin_deformers.first().map_or(0, |skin| skin.max_weights_per_vertex);
    let vertex_bytes = size_of::<Vec3>() * (3 + channels(mesh).count()) + size_of::<Influence>() * influences;
    mesh.num_vertices.saturating_mul(vertex_bytes).saturating_add(mesh.num_triangles * size_of::<[u32; 3]>())
}

fn is_finite(mesh: &Mesh) -> bool {
    let offsets = mesh.morph_targets.iter().flat_map(|target| &target.offsets);
    mesh.positions.iter().chain(&mesh.colors).chain(offsets).all(|vector| vector.is_finite())
        && mesh.skin.iter().all(|skin| {
            skin.inverse_bind.iter().all(Affine3A::is_finite) && skin.influences.iter().all(|i| i.weight.is_finite())
        })
}

fn unsupported_features(mesh: &ufbx::Mesh) -> impl Iterator<Item = &'static str> {
    use ufbx::SkinningMethod::{BlendedDqLinear, DualQuaternion};
    let mut methods = mesh.skin_deformers.iter().map(|skin| skin.skinning_method);
    [
        (mesh.skin_deformers.len() > 1, "has several skins; only the first is used"),
        (
            methods.any(|method| matches!(method, DualQuaternion | BlendedDqLinear)),
            "has a dual-quaternion skin, used as linear",
        ),
        (
            channels(mesh).any(|channel| channel.keyframes.len() > 1),
            "has in-between blend shapes; only the full ones are used",
        ),
        (!mesh.cache_deformers.is_empty(), "has a point cache, which is not used"),
    ]
    .into_iter()
    .filter_map(|(applies, feature)| applies.then_some(feature))
}

fn triangles(mesh: &ufbx::Mesh, mirrored: bool) -> Vec<[u32; 3]> {
    let mut triangles = Vec::with_capacity(mesh.num_triangles);
    let mut corners = Vec::new();
    for &face in &mesh.faces {
        let count = ufbx::triangulate_face_vec(&mut corners, mesh, face) as usize;
        for triangle in &corners.as_chunks::<3>().0[..count] {
            let [a, b, c] = triangle.map(|corner| mesh.vertex_indices[corner as usize]);
            triangles.push(if mirrored { [a, c, b] } else { [a, b, c] });
        }
    }
    triangles
}

/// FBX has a normal for each corner; a vertex gets the mean of its corners'.
fn normals(mesh: &ufbx::Mesh, to_node: &Affine3A) -> Vec<Vec3> {
    if !mesh.vertex_normal.exists {
        return Vec::new();
    }
    let mut sums = vec![Vec3::ZERO; mesh.num_vertices];
    for (&vertex, &normal) in mesh.vertex_indices.iter().zip(&mesh.vertex_normal.indices) {
        if let (Some(sum), Some(&normal)) =
            (sums.get_mut(vertex as usize), mesh.vertex_normal.values.get(normal as usize))
        {
            *sum += vec3(normal);
        }
    }
    let to_node = to_node.matrix3.inverse().transpose();
    sums.into_iter().map(|sum| (to_node * sum).normalize_or(Vec3::Y)).collect()
}

/// The diffuse colour of the last face at each vertex.
fn colors(mesh: &ufbx::Mesh, node: &ufbx::Node) -> Vec<Vec3> {
    if node.materials.is_empty() {
        return Vec::new();
    }
    let mut colors = vec![Vec3::splat(0.8); mesh.num_vertices];
    for (index, face) in mesh.faces.iter().enumerate() {
        let material = node.materials.get(mesh.face_material.get(index).map_or(0, |&material| material as usize));
        let Some(diffuse) = material.map(|material| &material.fbx.diffuse_color).filter(|map| map.has_value) else {
            continue;
        };
        let ufbx::Vec4 { x, y, z, .. } = diffuse.value_vec4;
        for &vertex in mesh.vertex_indices.iter().skip(face.index_begin as usize).take(face.num_indices as usize) {
            colors[vertex as usize] = vec3(ufbx::Vec3 { x, y, z });
        }
    }
    colors
}

fn skin(deformer: &ufbx::SkinDeformer, vertices: usize, mesh_joint: usize, joint_of: &JointOfNode) -> Skin {
    let mesh_bone = (mesh_joint, Affine3A::IDENTITY);
    let bone = |cluster: &ufbx::SkinCluster| {
        let joint = cluster.bone_node.as_ref().and_then(|node| joint_of.get(node));
        joint.map_or(mesh_bone, |joint| (joint, affine(&cluster.mesh_node_to_bone)))
    };
    let mut bones: Vec<(usize, Affine3A)> = deformer.clusters.iter().map(|cluster| bone(cluster)).collect();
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
    skin
}

fn morph_target(channel: &ufbx::BlendChannel, mesh: &ufbx::Mesh, to_node: &Affine3A) -> Option<MorphTarget> {
    let full = channel.keyframes.last()?;
    let per_weight = if full.target_weight > 0.0 { (1.0 / full.target_weight) as f32 } else { 1.0 };
    let mut offsets = vec![Vec3::ZERO; mesh.num_vertices];
    for (index, (&vertex, &offset)) in full.shape.offset_vertices.iter().zip(&full.shape.position_offsets).enumerate() {
        let mask = full.shape.offset_weights.get(index).map_or(1.0, |&weight| weight as f32);
        if let Some(total) = offsets.get_mut(vertex as usize) {
            *total += to_node.transform_vector3(vec3(offset)) * (mask * per_weight);
        }
    }
    let mut target = MorphTarget::default();
    target.morph = channel.element.typed_id as usize;
    target.offsets = offsets;
    Some(target)
}
