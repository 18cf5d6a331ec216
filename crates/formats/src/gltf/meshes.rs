//! Mesh primitives, with their skin weights and morph targets.

use std::collections::HashMap;
use std::ops::Range;

use glam::{Affine3A, Vec3};
use kinerig_anim::{CollectVec, Influence, Mesh, MorphTarget, Skeleton, Skin};

use super::accessor::{Reader, VEC3, VEC4};
use super::colors::VertexColorReader;
use super::draco;
use super::json::{GltfResult, JsonCursor, integer};
use crate::gltf_source::{Primitive, Vertices};

/// A mesh for each primitive of each node in the default scene.
pub(super) fn read(
    reader: &mut Reader,
    skeleton: &Skeleton,
    skins: &[Skin],
    node_morphs: &[Range<usize>],
) -> GltfResult<(Vec<Mesh>, Vec<Primitive>)> {
    let shown = shown_nodes(reader, skeleton)?;
    let mut meshes = Vec::new();
    let mut color_reader = VertexColorReader::default();
    for (joint, node) in reader.root.get("nodes").items()?.enumerate().filter(|(_, node)| node.get("mesh").exists()) {
        if !shown[joint] {
            reader.warnings.push(node.warning("is not in the default scene, so its mesh is not shown"));
            continue;
        }
        let source = reader.lookup("meshes", &node.get("mesh"))?;
        let skin = node.get("skin").if_present().map(|index| index.index_in(&reader.root.get("skins"))).transpose()?;
        let name = source.name()?.unwrap_or(&skeleton.joints()[joint].name);
        let position_of = |primitive: &JsonCursor| integer(&primitive.value["attributes"]["POSITION"]);
        let mut users = HashMap::<_, usize>::new();
        source.get("primitives").items()?.for_each(|primitive| *users.entry(position_of(&primitive)).or_default() += 1);

        for (index, primitive) in source.get("primitives").items()?.enumerate() {
            if !primitive.get("attributes").get("POSITION").exists() {
                reader.warnings.push(primitive.warning("has no `POSITION`, so it is not shown"));
                continue;
            }
            reader.count_memory(&primitive, 1, name.len())?;
            let (mut mesh, vertices) = geometry(reader, &primitive, users[&position_of(&primitive)] > 1)?;
            mesh.name = name.to_owned();
            mesh.joint = joint;
            mesh.colors = color_reader.colors(reader, &primitive, &vertices)?;
            mesh.morph_targets = morph_targets(reader, &primitive, &vertices, node_morphs[joint].start)?;
            if let Some(skin) = skin {
                mesh.skin = skin_with_weights(reader, &primitive, &vertices, &skins[skin])?;
            }
            let provenance = Primitive { node: joint, index, vertices, skin: mesh.skin.clone() };
            meshes.push((mesh, provenance));
        }
    }
    Ok(meshes.into_iter().unzip())
}

/// Whether each node is in the default scene. With no scene, all are.
fn shown_nodes(reader: &Reader, skeleton: &Skeleton) -> GltfResult<Vec<bool>> {
    let scenes = reader.root.get("scenes");
    let nodes = reader.root.get("nodes");
    let mut shown = vec![scenes.len() == 0; nodes.len()];
    if scenes.len() > 0 {
        let scene = reader.root.get("scene").if_present().map_or(Ok(0), |index| index.index_in(&scenes))?;
        for top in scenes.item(scene).get("nodes").items()? {
            shown[top.index_in(&nodes)?] = true;
        }
    }
    for &joint in skeleton.order() {
        shown[joint] |= skeleton.joints()[joint].parent.is_some_and(|parent| shown[parent]);
    }
    Ok(shown)
}

/// Primitives that share one list of vertices each keep only those that they use, or an avatar with many materials
/// and hundreds of morphs would take gigabytes.
fn geometry(reader: &mut Reader, primitive: &JsonCursor, shares_vertices: bool) -> GltfResult<(Mesh, Vertices)> {
    let attributes = primitive.get("attributes");
    draco::decode(reader, primitive)?;
    let positions = reader.floats(&attributes.get("POSITION"), VEC3, None)?;
    let count = positions.len() / 3;
    let mut indices = indices(reader, primitive, count)?;
    let mut kept = if shares_vertices { indices.clone() } else { (0..count as u32).collect_vec() };
    if shares_vertices {
        kept.sort_unstable();
        kept.dedup();
        indices.iter_mut().for_each(|index| *index = kept.partition_point(|vertex| vertex < index) as u32);
    }
    reader.count_memory(primitive, kept.len(), 3 * size_of::<Vec3>())?;
    let vertices = Vertices { count, kept };

    let mut mesh = Mesh::default();
    mesh.positions = vertices.vectors(&positions);
    mesh.triangles = triangles(reader, primitive, &indices)?;
    if let Some(index) = attributes.get("NORMAL").if_present() {
        mesh.normals = vertices.vectors(&reader.unchecked_floats(&index, VEC3, Some(count))?);
        mesh.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
    }
    Ok((mesh, vertices))
}

fn indices(reader: &mut Reader, primitive: &JsonCursor, vertex_count: usize) -> GltfResult<Vec<u32>> {
    let Some(at) = primitive.get("indices").if_present() else { return Ok((0..vertex_count as u32).collect_vec()) };
    let indices = reader.indices(&at)?;
    match indices.iter().find(|&&index| index as usize >= vertex_count) {
        Some(index) => Err(at.error(format!("refers to vertex {index}, but there are {vertex_count} vertices"))),
        None => Ok(indices),
    }
}

fn triangles(reader: &mut Reader, primitive: &JsonCursor, indices: &[u32]) -> GltfResult<Vec<[u32; 3]>> {
    const TRIANGLES: usize = 4;
    const STRIP: usize = 5;
    const FAN: usize = 6;
    let mode = primitive.get("mode").integer_or(TRIANGLES)?;
    reader.count_memory(primitive, indices.len(), if mode == TRIANGLES { 4 } else { 12 })?;
    let corners = indices.windows(3);
    Ok(match mode {
        TRIANGLES => {
            let (triangles, rest) = indices.as_chunks();
            if !rest.is_empty() {
                reader.warnings.push(primitive.warning("ends with part of a triangle, which is not shown"));
            }
            triangles.to_vec()
        }
        STRIP => corners.enumerate().map(|(i, c)| [c[0], c[1 + i % 2], c[2 - i % 2]]).collect_vec(),
        FAN => corners.map(|c| [c[1], c[2], indices[0]]).collect_vec(),
        ..TRIANGLES => {
            reader.warnings.push(primitive.warning("holds points or lines, which are not shown"));
            Vec::new()
        }
        _ => return Err(primitive.get("mode").error("is no known primitive mode")),
    })
}

fn morph_targets(
    reader: &mut Reader,
    primitive: &JsonCursor,
    vertices: &Vertices,
    first: usize,
) -> GltfResult<Vec<MorphTarget>> {
    let targets = primitive.get("targets");
    reader.count_memory(&targets, targets.len(), size_of::<MorphTarget>() + vertices.kept.len() * size_of::<Vec3>())?;
    let read = |(target, morph): (JsonCursor, usize)| {
        let mut morph_target = MorphTarget::default();
        morph_target.morph = morph;
        morph_target.offsets = match target.get("POSITION").if_present() {
            Some(index) => vertices.vectors(&reader.floats(&index, VEC3, Some(vertices.count))?),
            None => vec![Vec3::ZERO; vertices.kept.len()],
        };
        Ok(morph_target)
    };
    targets.items()?.zip(first..).map(read).collect()
}

/// The skin of one primitive: these bones with its influences.
fn skin_with_weights(
    reader: &mut Reader,
    primitive: &JsonCursor,
    vertices: &Vertices,
    bones: &Skin,
) -> GltfResult<Option<Skin>> {
    let attributes = primitive.get("attributes");
    let sets = (0..).take_while(|set| attributes.get(&format!("JOINTS_{set}")).exists()).count();
    if sets == 0 {
        reader.warnings.push(primitive.warning("has a skin but no `JOINTS_0`, so it follows its node"));
        return Ok(None);
    }
    let per_vertex = 4 * sets;
    reader.count_memory(primitive, bones.joints.len(), size_of::<usize>() + size_of::<Affine3A>())?;
    reader.count_memory(primitive, vertices.kept.len(), per_vertex * size_of::<Influence>())?;
    let mut influences = vec![Influence::default(); vertices.kept.len() * per_vertex];
    for set in 0..sets {
        let joints_at = attributes.get(&format!("JOINTS_{set}"));
        let joints = reader.floats(&joints_at, VEC4, Some(vertices.count))?;
        let weights = reader.floats(&attributes.get(&format!("WEIGHTS_{set}")), VEC4, Some(vertices.count))?;
        let slots = influences.chunks_mut(per_vertex).flat_map(|vertex| &mut vertex[4 * set..][..4]);
        let pairs = vertices.of(&joints, 4).flatten().zip(vertices.of(&weights, 4).flatten());
        for (slot, (&bone, &weight)) in slots.zip(pairs) {
            if bone.fract() == 0.0 && (0.0..bones.joints.len() as f32).contains(&bone) {
                *slot = Influence { bone: bone as u32, weight };
            } else if weight != 0.0 {
                return Err(joints_at.error(format!("refers to joint {bone} of a skin of {}", bones.joints.len())));
            }
        }
    }
    let unweighted = influences.chunks_mut(per_vertex).map(normalize).filter(|weighted| !weighted).count();
    if unweighted > 0 {
        let cause = format!("has {unweighted} vertices without weights, which follow their first joint");
        reader.warnings.push(primitive.warning(cause));
    }
    let mut skin = bones.clone();
    skin.influences_per_vertex = per_vertex;
    skin.influences = influences;
    Ok(Some(skin))
}

/// Makes a vertex's weights sum to 1, and says whether it had any.
fn normalize(influences: &mut [Influence]) -> bool {
    let sum: f32 = influences.iter().map(|influence| influence.weight).sum();
    let weighted = sum.is_normal() && sum > 0.0;
    for (slot, influence) in influences.iter_mut().enumerate() {
        influence.weight = if weighted { influence.weight / sum } else { f32::from(slot == 0) };
    }
    weighted
}
