//! Deformers that keep volume, and so stand in for a sculptor.

use glam::{Affine3A, DAffine3, Mat3, Vec3};
use kinerig_anim::{CollectVec, DualQuaternion, MapEach};
use kinerig_fitting::skinning::{Samples, Weights};

use super::welded_mesh::to_f32;

fn linear(rest: &[Vec3], weights: &[Weights], bones: &[Affine3A]) -> Vec<Vec3> {
    let skin_vertex =
        |(&point, weights): (&Vec3, &Weights)| weights.iter().map(|(b, w)| bones[b].transform_point3(point) * w).sum();
    rest.iter().zip(weights).map(skin_vertex).collect_vec()
}

/// `shares` has for each vertex how far it goes from linear skinning to dual quaternions.
pub(super) fn dual_quaternion(rest: &[Vec3], weights: &[Weights], shares: &[f32], matrices: &[DAffine3]) -> Vec<Vec3> {
    let bones: Vec<DualQuaternion> = matrices.iter().map(DualQuaternion::new).collect_vec();
    let plain = linear(rest, weights, &matrices.iter().copied().map(to_f32).collect_vec());
    let skin_vertex = |vertex: usize| {
        let matrix = DualQuaternion::blend(weights[vertex].iter().map(|(bone, weight)| (&bones[bone], weight)));
        matrix.transform_point3(rest[vertex]).lerp(plain[vertex], 1.0 - shares[vertex])
    };
    (0..rest.len()).map(skin_vertex).collect_vec()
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
        Self { details: details.collect_vec(), ..mush }
    }

    fn frames(&self, mut points: Vec<Vec3>) -> Vec<Option<(Vec3, Mat3)>> {
        for _ in 0..Self::ROUNDS {
            let smoothed = |(vertex, &point): (usize, &Vec3)| {
                let around = self.surface.neighbours(vertex);
                let pull: Vec3 = around.iter().map(|&other| points[other as usize] - point).sum();
                point + pull * (0.5 / around.len().max(1) as f32)
            };
            points = points.iter().enumerate().map(smoothed).collect_vec();
        }
        let mut normals = vec![Vec3::ZERO; points.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map_each(|vertex| points[vertex as usize]);
            triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
        }
        let frame = |(vertex, normal): (usize, Vec3)| {
            let normal = normal.try_normalize()?;
            let other = *self.surface.neighbours(vertex).first()?;
            let tangent = normal.cross(points[other as usize] - points[vertex]).try_normalize()?;
            Some((points[vertex], Mat3::from_cols(tangent, normal.cross(tangent), normal)))
        };
        normals.into_iter().enumerate().map(frame).collect_vec()
    }

    pub fn deform(&self, weights: &[Weights], matrices: &[DAffine3]) -> Vec<Vec3> {
        let skinned = linear(&self.surface.rest, weights, &matrices.iter().copied().map(to_f32).collect_vec());
        let frames = self.frames(skinned.clone()).into_iter().zip(&self.details).zip(skinned);
        frames
            .map(|((frame, detail), plain)| frame.zip(*detail).map_or(plain, |((at, axes), by)| at + axes * by))
            .collect_vec()
    }
}
