//! Weights of samples on a line or in a plane.

use kinerig_math::Real;

type Point = [f32; 2];

/// Samples joined into triangles, or into a chain if they lie on a line. Each axis is scaled by the samples' extent
/// along it, since the two may measure different things.
pub struct BlendSpace {
    low: Point,
    scale: Point,
    points: Vec<Point>,
    triangles: Vec<[usize; 3]>,
    /// The edges on which points outside all triangles land.
    boundary: Vec<[usize; 2]>,
}

impl BlendSpace {
    /// There must be a sample, and no two may be at one place.
    pub fn new(samples: &[Point]) -> Self {
        let bound = |pick: fn(f32, f32) -> f32| [0, 1].map(|i| samples.iter().map(|p| p[i]).fold(samples[0][i], pick));
        let low = bound(f32::min);
        let high = bound(f32::max);
        let scale = [0, 1].map(|i| Some(1.0 / (high[i] - low[i])).filter(|scale| scale.is_finite()).unwrap_or(0.0));
        let mut space = Self { low, scale, points: Vec::new(), triangles: Vec::new(), boundary: Vec::new() };
        space.points = samples.iter().map(|&sample| space.normalized(sample)).collect();
        let points: Vec<_> =
            space.points.iter().map(|&[x, y]| delaunator::Point { x: x.into(), y: y.into() }).collect();
        let mesh = delaunator::triangulate(&points);
        space.triangles =
            mesh.triangles.as_chunks().0.iter().copied().filter(|&t| space.area(t).abs() > 1e-6).collect();
        let mut boundary = mesh.hull;
        if space.triangles.is_empty() {
            boundary = (0..samples.len()).collect();
            tiny_sort::stable::sort_by(&mut boundary, |&a, &b| {
                space.points[a].partial_cmp(&space.points[b]).unwrap_or(a.cmp(&b))
            });
        }
        boundary.push(boundary[if space.triangles.is_empty() { boundary.len() - 1 } else { 0 }]);
        space.boundary = boundary.windows(2).map(|edge| [edge[0], edge[1]]).collect();
        space
    }

    /// A point in the space's own axes, within its bounds.
    pub fn normalized(&self, point: Point) -> Point {
        [0, 1].map(|i| Real::clamp((point[i] - self.low[i]) * self.scale[i], 0.0, 1.0))
    }

    /// Twice the signed area.
    fn area(&self, corners: [usize; 3]) -> f32 {
        let [a, b, c] = corners.map(|corner| self.points[corner]);
        cross(a, b, c)
    }

    /// Up to three samples, with weights that sum to 1, for a [`BlendSpace::normalized`] point. Outside the samples it
    /// is those of the nearest point inside.
    pub fn weights(&self, point: Point) -> [(usize, f32); 3] {
        for &corners in &self.triangles {
            let [a, b, c] = corners.map(|corner| self.points[corner]);
            let area = self.area(corners);
            let barycentric = [cross(point, b, c), cross(a, point, c), cross(a, b, point)].map(|part| part / area);
            if barycentric.iter().all(|&weight| weight >= -1e-6) {
                return [0, 1, 2].map(|i| (corners[i], barycentric[i].max(0.0)));
            }
        }
        let mut best = (f32::INFINITY, [0, 0], 0.0);
        for &edge in &self.boundary {
            let [a, b] = edge.map(|end| self.points[end]);
            let along = [b[0] - a[0], b[1] - a[1]];
            let from = [point[0] - a[0], point[1] - a[1]];
            let t = Real::clamp(
                (along[0] * from[0] + along[1] * from[1]) / (along[0] * along[0] + along[1] * along[1]),
                0.0,
                1.0,
            );
            let [x, y] = [0, 1].map(|i| from[i] - along[i] * t);
            if x * x + y * y < best.0 {
                best = (x * x + y * y, edge, t);
            }
        }
        let (_, [from, to], t) = best;
        [(from, 1.0 - t), (to, t), (to, 0.0)]
    }
}

fn cross(a: Point, b: Point, c: Point) -> f32 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}
