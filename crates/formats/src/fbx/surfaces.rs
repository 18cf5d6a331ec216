//! A mesh's polygons, and the normals, UVs and colours of their corners.

use std::collections::HashMap;

use glam::{Affine3A, DVec2, DVec4, Vec2, Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, portable};

use super::convert::vec3;
use crate::appearance::{Appearance, Polygon, Slot, Surface, flip_v};
use crate::image::{Image, srgb_to_linear};

/// `to_node` takes the mesh to its node's space.
pub(super) fn read(mesh: &ufbx::Mesh, node: &ufbx::Node, to_node: &Affine3A) -> Surface {
    let is_mirrored = portable::determinant(to_node.matrix3) < 0.0;
    let mut surface = Surface::default();
    // The file's corner for each of ours.
    let mut sources = Vec::<usize>::with_capacity(mesh.num_indices);
    let mut triangles = Vec::new();
    for (index, &face) in mesh.faces.iter().enumerate().filter(|(_, face)| face.num_indices >= 3) {
        let slot = mesh.face_material.get(index).map_or(0, |&slot| slot as usize);
        let material = node.materials.get(slot).map(|material| material.element.typed_id as usize);
        let first = sources.len() as u32;
        // Reversing a polygon is its own inverse.
        let place = |corner: u32| if is_mirrored { (face.num_indices - corner) % face.num_indices } else { corner };
        sources.extend((0..face.num_indices).map(|corner| (face.index_begin + place(corner)) as usize));
        surface.polygons.push(Polygon { corners: face.num_indices, material });
        let count = ufbx::triangulate_face_vec(&mut triangles, mesh, face) as usize;
        for triangle in &triangles.as_chunks::<3>().0[..count] {
            let [a, b, c] = triangle.map_each(|corner| first + place(corner - face.index_begin));
            surface.triangles.push((if is_mirrored { [a, c, b] } else { [a, b, c] }, material));
        }
    }
    surface.corners = sources.iter().map(|&corner| mesh.vertex_indices[corner]).collect_vec();
    if mesh.vertex_normal.exists {
        let to_node = portable::inverse(*to_node).matrix3.transpose();
        let normals = gather(&mesh.vertex_normal.values, &mesh.vertex_normal.indices, &sources);
        surface.normals =
            normals.map(|normal| (to_node * normal.map_or(Vec3::Y, vec3)).normalize_or(Vec3::Y)).collect_vec();
    }
    for set in mesh.uv_sets.iter().filter(|set| set.vertex_uv.exists) {
        let uvs = gather(&set.vertex_uv.values, &set.vertex_uv.indices, &sources);
        let uvs = uvs.map(|uv| uv.map(|uv| DVec2::new(uv.x, uv.y).as_vec2()).filter(|uv| uv.is_finite()));
        surface.uv_sets.push((set.name.to_string(), uvs.map(Option::unwrap_or_default).collect_vec()));
    }
    for set in mesh.color_sets.iter().filter(|set| set.vertex_color.exists) {
        let colors = gather(&set.vertex_color.values, &set.vertex_color.indices, &sources);
        let colors = colors.map(|c| c.map(|c| DVec4::new(c.x, c.y, c.z, c.w).as_vec4()));
        let linear = colors.map(|color| color.map(|color| color.truncate().map(srgb_to_linear).extend(color.w)));
        let finite = linear.map(|color| color.filter(|color| color.is_finite()).unwrap_or(Vec4::ONE));
        surface.color_sets.push((set.name.to_string(), finite.collect_vec()));
    }
    surface
}

fn gather<'a, T: Copy>(values: &'a [T], indices: &'a [u32], corners: &'a [usize]) -> impl Iterator<Item = Option<T>> {
    corners.iter().map(|&corner| values.get(*indices.get(corner)? as usize).copied())
}

/// A vertex gets the mean of its corners' normals.
pub(super) fn vertex_normals(surface: &Surface, vertices: usize) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; if surface.normals.is_empty() { 0 } else { vertices }];
    surface.corners.iter().zip(&surface.normals).for_each(|(&vertex, normal)| sums[vertex as usize] += *normal);
    sums.into_iter().map(|sum| sum.normalize_or(Vec3::Y)).collect_vec()
}

/// Colours vertices for pictures, decoding each image once.
pub(super) struct VertexColors<'a> {
    appearance: &'a Appearance,
    /// `None` if textures are left out.
    images: Option<HashMap<usize, Option<Image>>>,
}

impl<'a> VertexColors<'a> {
    pub fn new(appearance: &'a Appearance, with_textures: bool) -> Self {
        Self { appearance, images: with_textures.then(HashMap::new) }
    }

    /// The colour of each vertex's last corner; none for a mesh with neither materials nor colours.
    pub fn of(&mut self, surface: &Surface, vertices: usize) -> Vec<Vec3> {
        let tints = surface.color_sets.first().map(|(_, colors)| colors);
        if tints.is_none() && surface.polygons.iter().all(|polygon| polygon.material.is_none()) {
            return Vec::new();
        }
        let mut colors = vec![Vec3::splat(0.8); vertices];
        for &(corners, material) in &surface.triangles {
            for corner in corners.map_each(|corner| corner as usize) {
                let own = material.map(|material| self.of_material(material, surface, corner));
                let tint = tints.map(|tints| tints[corner].truncate());
                colors[surface.corners[corner] as usize] =
                    own.into_iter().chain(tint).reduce(|a, b| a * b).unwrap_or(Vec3::splat(0.8));
            }
        }
        colors
    }

    fn of_material(&mut self, material: usize, surface: &Surface, corner: usize) -> Vec3 {
        let material = &self.appearance.materials[material];
        let Some(texture) = material.texture(Slot::Color) else { return material.color.truncate() };
        let sets = &surface.uv_sets;
        let uvs = sets.iter().find(|(name, _)| *name == texture.uv_set).or(sets.first());
        let decode = || Image::decode(self.appearance.images[texture.image].bytes.as_ref().ok()?);
        let image = self.images.as_mut().and_then(|images| images.entry(texture.image).or_insert_with(decode).as_ref());
        let Some((image, (_, uvs))) = image.zip(uvs) else { return Vec3::splat(0.8) };
        let uv = flip_v(texture.transform.matrix().transform_point2(uvs[corner]));
        let uv = Vec2::select(texture.clamps.into(), uv, uv.rem_euclid(Vec2::ONE));
        image.sample(uv.x, uv.y)
    }
}
