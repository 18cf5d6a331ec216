//! The triangles, dots and lines that show one panel at one time.

use glam::{Affine3A, Vec3};
use kinerig_anim::{MapEach, Mesh};

/// Linear RGB of a mesh without colours.
const DEFAULT_COLOR: Vec3 = Vec3::new(0.5, 0.52, 0.56);

/// Coloured triangles in model space. The three vertex lists have one length, which every index is below.
#[derive(Default)]
pub(crate) struct Geometry {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Linear RGB.
    pub colors: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    /// Where the helper joints are.
    pub helper_positions: Vec<Vec3>,
    /// The outlines of colliders, and the bones between helper joints.
    pub wireframes: [Vec<[Vec3; 2]>; 2],
}

impl Geometry {
    pub fn add_mesh(&mut self, mesh: &Mesh, matrices: &[Affine3A], morphs: &[f32]) {
        let (positions, mut normals) = mesh.deform(matrices, morphs);
        if normals.len() != positions.len() {
            normals = vec![Vec3::ZERO; positions.len()];
            for triangle in &mesh.triangles {
                let [a, b, c] = triangle.map_each(|vertex| positions[vertex as usize]);
                triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
            }
            normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        }
        let first = self.positions.len() as u32;
        self.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map_each(|vertex| first + vertex)));
        self.colors.extend(mesh.colors.iter().copied().chain(std::iter::repeat(DEFAULT_COLOR)).take(positions.len()));
        self.positions.extend(positions);
        self.normals.extend(normals);
    }
}
