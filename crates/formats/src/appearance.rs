//! How meshes look, in terms that both glTF and FBX can take.

use std::hash::{DefaultHasher, Hasher};

use glam::{Affine2, Vec2, Vec3, Vec4};
use kinerig_anim::{CollectVec, MapEach, Mesh};

/// The materials of a model, and the surface of each of its meshes.
#[derive(Clone, Debug, Default)]
pub struct Appearance {
    pub(crate) surfaces: Vec<Surface>,
    pub(crate) materials: Vec<Material>,
    pub(crate) images: Vec<ImageFile>,
}

/// A mesh's polygons, and what each of their corners has. UVs have v up, and colours are linear.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub polygons: Vec<Polygon>,
    /// The vertex of each corner, one polygon after another.
    pub corners: Vec<u32>,
    /// Each triangle's corners and material.
    pub triangles: Vec<([u32; 3], Option<usize>)>,
    /// Empty if there are none.
    pub normals: Vec<Vec3>,
    pub uv_sets: Vec<(String, Vec<Vec2>)>,
    pub color_sets: Vec<(String, Vec<Vec4>)>,
    /// Whether a GLB must have the mesh's vertices as they are, even if it then cannot have this surface.
    pub keeps_vertices: bool,
    /// The [`mesh_hash`] of the mesh that it describes.
    pub mesh_hash: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Polygon {
    pub corners: u32,
    pub material: Option<usize>,
}

/// Tells whether a mesh has been edited in a way that outdates its surface.
pub(crate) fn mesh_hash(mesh: &Mesh) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_usize(mesh.positions.len());
    hasher.write(bytemuck::cast_slice(&mesh.triangles));
    mesh.normals.iter().chain(&mesh.colors).for_each(|vector| hasher.write(bytemuck::bytes_of(&vector.to_array())));
    hasher.finish()
}

impl Surface {
    /// A mesh's triangles and normals, with one material.
    pub fn of_triangles(mesh: &Mesh, material: Option<usize>) -> Self {
        let corners = mesh.triangles.as_flattened().to_vec();
        let firsts = (0..corners.len() as u32).step_by(3);
        let mut surface = Self {
            polygons: vec![Polygon { corners: 3, material }; mesh.triangles.len()],
            triangles: firsts.map(|first| ([first, first + 1, first + 2], material)).collect_vec(),
            corners,
            mesh_hash: mesh_hash(mesh),
            ..Self::default()
        };
        surface.normals = surface.at_corners(&mesh.normals);
        surface
    }

    /// The values of the vertices, for each corner.
    pub fn at_corners<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.corners.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect_vec()
    }

    /// Adds another mesh's surface, whose vertices follow the first `vertices`. Sets are paired by their order.
    pub fn append(&mut self, other: &Self, vertices: usize) {
        let first = self.corners.len();
        let total = first + other.corners.len();
        self.polygons.extend(&other.polygons);
        self.corners.extend(other.corners.iter().map(|vertex| vertex + vertices as u32));
        let shifted =
            |&(corners, material): &([u32; 3], _)| (corners.map_each(|corner| corner + first as u32), material);
        self.triangles.extend(other.triangles.iter().map(shifted));
        self.normals.extend(&other.normals);
        append_sets(&mut self.uv_sets, &other.uv_sets, [first, total], Vec2::ZERO);
        append_sets(&mut self.color_sets, &other.color_sets, [first, total], Vec4::ONE);
    }
}

fn append_sets<T: Copy>(
    sets: &mut Vec<(String, Vec<T>)>,
    more: &[(String, Vec<T>)],
    [first, total]: [usize; 2],
    fill: T,
) {
    sets.extend(more.iter().skip(sets.len()).map(|(name, _)| (name.clone(), vec![fill; first])));
    sets.iter_mut().zip(more).for_each(|((_, values), (_, more))| values.extend(more));
    sets.iter_mut().for_each(|(_, values)| values.resize(total, fill));
}

/// A metal-roughness material.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Material {
    pub name: String,
    /// Linear RGB and opacity.
    pub color: Vec4,
    pub emission: Vec3,
    pub metallic: f32,
    pub roughness: f32,
    /// The colour and factor of an FBX's highlights, and the factor of its diffuse colour. Only an FBX takes them back.
    pub phong: (Vec3, f32, f32),
    pub textures: Vec<(Slot, Texture)>,
}

impl Material {
    pub fn plain(name: &str, color: Vec3) -> Self {
        Self {
            name: name.to_owned(),
            color: color.extend(1.0),
            emission: Vec3::ZERO,
            metallic: 0.0,
            roughness: 0.7,
            phong: (Vec3::ONE, 0.25, 1.0),
            textures: Vec::new(),
        }
    }

    pub fn texture(&self, slot: Slot) -> Option<&Texture> {
        self.textures.iter().find(|(own, _)| *own == slot).map(|(_, texture)| texture)
    }
}

/// What a texture gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Color,
    Opacity,
    Normal,
    Emission,
    Metallic,
    Roughness,
    Occlusion,
    // glTF has no place for the rest.
    Specular,
    Shininess,
    Reflection,
    Bump,
    Displacement,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Texture {
    pub image: usize,
    /// The one of the image's channels that counts, if it holds several maps.
    pub channel: Option<usize>,
    /// Empty for the first.
    pub uv_set: String,
    /// Whether u and v stop at the image's edge.
    pub clamps: [bool; 2],
    pub transform: UvTransform,
}

/// Scales, turns by radians, then shifts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct UvTransform {
    pub scale: Vec2,
    pub angle: f32,
    pub offset: Vec2,
}

impl UvTransform {
    pub const IDENTITY: Self = Self { scale: Vec2::ONE, angle: 0.0, offset: Vec2::ZERO };

    pub fn matrix(self) -> Affine2 {
        let (sin, cos) = libm::sincosf(self.angle);
        Affine2::from_cols(Vec2::new(cos, sin) * self.scale.x, Vec2::new(-sin, cos) * self.scale.y, self.offset)
    }

    /// The same for UVs whose v runs the other way.
    pub fn flipped(self) -> Self {
        Self { angle: -self.angle, offset: flip_v(self.matrix().transform_point2(Vec2::Y)), ..self }
    }
}

/// Between FBX's v, which runs up, and glTF's, which runs down.
pub(crate) fn flip_v(uv: Vec2) -> Vec2 {
    Vec2::new(uv.x, 1.0 - uv.y)
}

#[derive(Clone, Debug)]
pub(crate) struct ImageFile {
    /// A file's name, without a folder.
    pub name: String,
    /// The file's bytes, or why there are none.
    pub bytes: Result<Vec<u8>, String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_transform_takes_a_flipped_uv_to_the_same_texel() {
        let transform = UvTransform { scale: Vec2::new(2.0, 3.0), angle: 0.4, offset: Vec2::new(0.1, 0.7) };
        let uv = Vec2::new(0.3, 0.9);
        let found = transform.flipped().matrix().transform_point2(flip_v(uv));
        assert!(found.abs_diff_eq(flip_v(transform.matrix().transform_point2(uv)), 1e-6));
    }
}
