//! How deep a point lies inside a skinned body.

use glam::{Affine3A, Vec2, Vec3};
use kinerig_anim::{CollectVec, MapEach, Mesh};

/// Triangles in one pose, in the model's unit.
pub struct Volume {
    /// For each axis, the triangles that a line along it may meet, with that axis as z.
    along: [Vec<[Vec3; 3]>; 3],
}

/// The same point with its coordinates cycled, so that `axis` comes last.
fn cycled(point: Vec3, axis: usize) -> Vec3 {
    Vec3::new(point[(axis + 1) % 3], point[(axis + 2) % 3], point[axis])
}

impl Volume {
    /// It can then be asked about `points`, and about nothing outside the box around them.
    pub fn new(meshes: &[Mesh], matrices: &[Affine3A], points: &[Vec3]) -> Self {
        let low = points.iter().fold(Vec3::INFINITY, |low, point| low.min(*point));
        let high = points.iter().fold(Vec3::NEG_INFINITY, |high, point| high.max(*point));
        let mut along: [Vec<[Vec3; 3]>; 3] = Default::default();
        for mesh in meshes {
            let positions = mesh.deform(matrices, &[]).0;
            for triangle in &mesh.triangles {
                let [a, b, c] = triangle.map_each(|corner| positions[corner as usize]);
                let overlaps = (a.min(b).min(c).cmple(high) & a.max(b).max(c).cmpge(low)).bitmask();
                for axis in (0..3).filter(|axis| overlaps | 1 << axis == 0b111) {
                    along[axis].push([a, b, c].map_each(|corner| cycled(corner, axis)));
                }
            }
        }
        Self { along }
    }

    /// The distance to the outside along the nearest of the six axes, or 0 for a point outside. Shells may overlap, and
    /// one ray may escape through a hole.
    pub fn depth(&self, point: Vec3) -> f32 {
        let mut depth = f32::MAX;
        let mut escaped = 0;
        for (axis, triangles) in self.along.iter().enumerate() {
            let point = cycled(point, axis);
            let crossings: Vec<(f32, f32)> =
                triangles.iter().filter_map(|triangle| crossing(triangle, point)).collect_vec();
            for direction in [1.0, -1.0] {
                match distance_out(crossings.iter().map(|(along, facing)| (along * direction, facing * direction))) {
                    Some(distance) => depth = depth.min(distance),
                    None => escaped += 1,
                }
            }
            if escaped > 1 {
                return 0.0;
            }
        }
        depth
    }
}

/// Where the line through a point along z meets a triangle, and 1 if the triangle faces that way, else -1.
#[inline]
fn crossing(triangle: &[Vec3; 3], point: Vec3) -> Option<(f32, f32)> {
    let [a, b, c] = triangle;
    if a.x.min(b.x).min(c.x) > point.x || a.x.max(b.x).max(c.x) < point.x {
        return None;
    }
    let [p, q, r]: [Vec2; 3] = [*a, *b, *c].map_each(|corner| (corner - point).truncate());
    let weights = Vec3::new(q.perp_dot(r), r.perp_dot(p), p.perp_dot(q));
    let area = weights.element_sum();
    let is_inside = weights.min_element() > 0.0 || weights.max_element() < 0.0;
    is_inside.then(|| (weights.dot(Vec3::new(a.z, b.z, c.z)) / area - point.z, area.signum()))
}

/// How far a ray goes before it has left every shell that it starts in. `None` if it starts in none.
fn distance_out(crossings: impl Iterator<Item = (f32, f32)>) -> Option<f32> {
    let mut ahead: Vec<(f32, f32)> = crossings.filter(|(distance, _)| *distance > 0.0).collect_vec();
    tiny_sort::stable::sort_by(&mut ahead, |a, b| a.0.total_cmp(&b.0));
    // A mirrored mesh faces inwards.
    let mut shells: f32 = ahead.iter().map(|(_, facing)| facing).sum();
    let is_inside = shells != 0.0;
    let out = ahead.into_iter().find(|(_, facing)| {
        shells -= facing;
        shells == 0.0
    });
    out.filter(|_| is_inside).map(|(distance, _)| distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A cube of side 2 around `centre`.
    fn cube(centre: Vec3) -> Mesh {
        let mut mesh = Mesh::default();
        let corner = |bits: u32| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }));
        mesh.positions = (0..8).map(|bits| centre + corner(bits)).collect();
        let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
        mesh.triangles = faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
        mesh
    }

    fn depth(meshes: &[Mesh], point: Vec3) -> f32 {
        Volume::new(meshes, &[Affine3A::IDENTITY], &[point]).depth(point)
    }

    #[test]
    fn depth_is_to_the_outside_of_all_shells_and_survives_a_hole() {
        let point = Vec3::new(0.8, 0.1, 0.3);
        assert!((depth(&[cube(Vec3::ZERO)], point) - 0.2).abs() < 1e-6);
        assert_eq!(depth(&[cube(Vec3::ZERO)], point + Vec3::X), 0.0);
        assert!((depth(&[cube(Vec3::ZERO), cube(Vec3::X)], point) - 0.7).abs() < 1e-6);
        let mut open = cube(Vec3::ZERO);
        open.triangles.drain(..2);
        assert!((depth(&[open], point) - 0.2).abs() < 1e-6);
    }
}
