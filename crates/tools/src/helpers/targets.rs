//! Deformers that keep volume, and so stand in for a sculptor.

use glam::{Affine3A, DAffine3, Mat3, Quat, Vec3, Vec4};
use kinerig_fitting::skinning::{Samples, Weights};

use super::welded_mesh::to_f32;

fn linear(rest: &[Vec3], weights: &[Weights], bones: &[Affine3A]) -> Vec<Vec3> {
    let skin_vertex =
        |(&point, weights): (&Vec3, &Weights)| weights.iter().map(|(b, w)| bones[b].transform_point3(point) * w).sum();
    rest.iter().zip(weights).map(skin_vertex).collect()
}

/// Kavan and others, 2008. Scale is blended linearly first, and each rotation takes the side of the heaviest bone's.
pub(super) fn dual_quaternion(rest: &[Vec3], weights: &[Weights], matrices: &[DAffine3]) -> Vec<Vec3> {
    let parts = |matrix: &DAffine3| {
        let rotation =
            Some(matrix.to_scale_rotation_translation().1.normalize()).filter(|rotation| rotation.is_finite());
        let rotation = rotation.unwrap_or_default();
        let dual = Quat::from_vec4(matrix.translation.as_vec3().extend(0.0)) * rotation.as_quat();
        (
            Vec4::from(rotation.as_quat()),
            Vec4::from(dual),
            (glam::DMat3::from_quat(rotation.inverse()) * matrix.matrix3).as_mat3(),
        )
    };
    let bones: Vec<(Vec4, Vec4, Mat3)> = matrices.iter().map(parts).collect();
    let skin_vertex = |(&point, weights): (&Vec3, &Weights)| {
        let mut real = Vec4::ZERO;
        let mut dual = Vec4::ZERO;
        let mut stretched = Vec3::ZERO;
        let side = weights.iter().next().map_or(Vec4::W, |(heaviest, _)| bones[heaviest].0);
        for ((rotation, dual_part, stretch), weight) in weights.iter().map(|(bone, weight)| (&bones[bone], weight)) {
            let signed = weight.copysign(rotation.dot(side));
            real += *rotation * signed;
            dual += *dual_part * signed;
            stretched += *stretch * point * weight;
        }
        let rotation = Quat::from_vec4(real.normalize());
        let dual = Quat::from_vec4(dual / real.length());
        rotation * stretched + (dual * rotation.conjugate()).xyz()
    };
    rest.iter().zip(weights).map(skin_vertex).collect()
}

/// Mancewicz and others, 2014: smooths the skinned mesh, and puts back the detail that smoothing takes at rest.
pub(super) struct DeltaMush<'a> {
    surface: &'a Samples,
    triangles: Vec<[u32; 3]>,
    /// In each vertex's smoothed frame; `None` where it has none.
    details: Vec<Option<Vec3>>,
}

impl<'a> DeltaMush<'a> {
    const ROUNDS: usize = 12;

    pub fn new(surface: &'a Samples, triangles: Vec<[u32; 3]>) -> Self {
        let mush = Self { surface, triangles, details: Vec::new() };
        let frames = mush.frames(surface.rest.clone()).into_iter().zip(&surface.rest);
        let details = frames.map(|(frame, &point)| frame.map(|(origin, axes)| axes.transpose() * (point - origin)));
        Self { details: details.collect(), ..mush }
    }

    fn frames(&self, mut points: Vec<Vec3>) -> Vec<Option<(Vec3, Mat3)>> {
        for _ in 0..Self::ROUNDS {
            let smoothed = |(vertex, &point): (usize, &Vec3)| {
                let around = self.surface.neighbours(vertex);
                let pull: Vec3 = around.iter().map(|&other| points[other as usize] - point).sum();
                point + pull * (0.5 / around.len().max(1) as f32)
            };
            points = points.iter().enumerate().map(smoothed).collect();
        }
        let mut normals = vec![Vec3::ZERO; points.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
            triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
        }
        let frame = |(vertex, normal): (usize, Vec3)| {
            let normal = normal.try_normalize()?;
            let other = *self.surface.neighbours(vertex).first()?;
            let tangent = normal.cross(points[other as usize] - points[vertex]).try_normalize()?;
            Some((points[vertex], Mat3::from_cols(tangent, normal.cross(tangent), normal)))
        };
        normals.into_iter().enumerate().map(frame).collect()
    }

    pub fn deform(&self, weights: &[Weights], matrices: &[DAffine3]) -> Vec<Vec3> {
        let skinned = linear(&self.surface.rest, weights, &matrices.iter().copied().map(to_f32).collect::<Vec<_>>());
        let frames = self.frames(skinned.clone()).into_iter().zip(&self.details).zip(skinned);
        frames
            .map(|((frame, detail), plain)| frame.zip(*detail).map_or(plain, |((at, axes), by)| at + axes * by))
            .collect()
    }
}

#[test]
fn dual_quaternions_turn_a_vertex_half_way_without_shrinking() {
    let pivot = DAffine3::from_translation(glam::DVec3::X);
    let bones = [DAffine3::IDENTITY, pivot * DAffine3::from_rotation_z(2.0) * pivot.inverse()];
    let found = dual_quaternion(&[Vec3::X * 3.0], &[Weights::heaviest([(0, 1.0), (1, 1.0)], 2)], &bones);
    assert!(found[0].abs_diff_eq(Vec3::new(1.0 + 2.0 * 1f32.cos(), 2.0 * 1f32.sin(), 0.0), 1e-5));
}
