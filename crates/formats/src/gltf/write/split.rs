//! Meshes as glTF needs them: one material each, and one normal, UV and colour for each vertex.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hasher};

use glam::{Vec2, Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, Mesh, Skin};

use crate::appearance::Surface;

/// What becomes one primitive.
pub(super) struct Part<'a> {
    pub mesh: Cow<'a, Mesh>,
    pub material: Option<usize>,
    pub uv_sets: Vec<(&'a str, Vec<Vec2>)>,
    pub color_sets: Vec<Vec<Vec4>>,
}

/// A part for each material. If there is only one, it starts with all the mesh's vertices in their order, and the copies
/// that seams need follow. Without a surface, the mesh is the part.
pub(super) fn parts<'a>(mesh: &'a Mesh, surface: Option<&'a Surface>) -> Vec<Part<'a>> {
    let whole =
        || vec![Part { mesh: Cow::Borrowed(mesh), material: None, uv_sets: Vec::new(), color_sets: Vec::new() }];
    let Some(surface) = surface.filter(|surface| !surface.triangles.is_empty()) else { return whole() };
    let mut by_material = BTreeMap::<Option<usize>, Vec<[u32; 3]>>::new();
    surface.triangles.iter().for_each(|&(corners, material)| by_material.entry(material).or_default().push(corners));
    let kept = if by_material.len() == 1 { mesh.positions.len() } else { 0 };
    let parts: Vec<Part> =
        by_material.iter().map(|(&material, own)| part(mesh, surface, material, own, kept)).collect_vec();
    let is_split = parts.len() > 1 || parts[0].mesh.positions.len() > kept;
    if is_split && surface.keeps_vertices { whole() } else { parts }
}

/// The first `kept` vertices stay where they are.
fn part<'a>(
    mesh: &Mesh,
    surface: &'a Surface,
    material: Option<usize>,
    triangles: &[[u32; 3]],
    kept: usize,
) -> Part<'a> {
    // Each new vertex's old one, and a corner that it stands for.
    let mut sources: Vec<(usize, Option<usize>)> = (0..kept).map(|vertex| (vertex, None)).collect_vec();
    let mut known = HashMap::new();
    let mut vertex_of = |corner: u32| {
        let corner = corner as usize;
        let vertex = surface.corners[corner] as usize;
        *known.entry((vertex, corner_hash(surface, corner))).or_insert_with(|| {
            match sources[..kept].get_mut(vertex).filter(|source| source.1.is_none()) {
                Some(unused) => unused.1 = Some(corner),
                None => {
                    sources.push((vertex, Some(corner)));
                    return sources.len() as u32 - 1;
                }
            }
            vertex as u32
        })
    };
    let mut part = Mesh::default();
    part.triangles = triangles.iter().map(|triangle| triangle.map_each(&mut vertex_of)).collect_vec();
    let of_vertices = |values: &[Vec3]| sources.iter().map(|&(vertex, _)| values[vertex]).collect_vec();
    part.name.clone_from(&mesh.name);
    part.positions = of_vertices(&mesh.positions);
    if !surface.normals.is_empty() {
        part.normals = of_corners(&sources, &surface.normals, Vec3::Y);
    }
    for target in &mesh.morph_targets {
        let mut own = kinerig_anim::MorphTarget::default();
        own.morph = target.morph;
        own.offsets = of_vertices(&target.offsets);
        part.morph_targets.push(own);
    }
    part.skin = mesh.skin.as_ref().map(|skin| {
        let mut own = Skin::default();
        own.influences_per_vertex = skin.influences_per_vertex;
        own.influences = sources.iter().flat_map(|&(vertex, _)| skin.vertex(vertex)).copied().collect_vec();
        own
    });
    Part {
        mesh: Cow::Owned(part),
        material,
        uv_sets: surface
            .uv_sets
            .iter()
            .map(|(name, uvs)| (&**name, of_corners(&sources, uvs, Vec2::ZERO)))
            .collect_vec(),
        color_sets: surface.color_sets.iter().map(|(_, colors)| of_corners(&sources, colors, Vec4::ONE)).collect_vec(),
    }
}

fn of_corners<T: Copy>(sources: &[(usize, Option<usize>)], values: &[T], unused: T) -> Vec<T> {
    sources.iter().map(|&(_, corner)| corner.map_or(unused, |corner| values[corner])).collect_vec()
}

/// Equal for corners that can share a vertex. An exporter's rounding of normals makes no seam.
fn corner_hash(surface: &Surface, corner: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut add = |floats: &[f32]| floats.iter().for_each(|x| hasher.write_u32((x + 0.0).to_bits()));
    surface.normals.get(corner).into_iter().for_each(|normal| add(&(*normal * 1024.0).round().to_array()));
    surface.uv_sets.iter().for_each(|(_, uvs)| add(&uvs[corner].to_array()));
    surface.color_sets.iter().for_each(|(_, colors)| add(&colors[corner].to_array()));
    hasher.finish()
}
