//! A triangle mesh of a solid's left half, open along x = 0, that can be edited an edge at a time.

use std::collections::HashMap;

use kinerig::glam::IVec3;

use crate::math::DVec3;
use crate::solid::Solid;

#[derive(Default)]
pub struct Surface {
    pub points: Vec<DVec3>,
    /// Anticlockwise from outside. A removed triangle stays here, but is in no fan.
    pub triangles: Vec<[usize; 3]>,
    /// The triangles around each point.
    pub fans: Vec<Vec<usize>>,
}

impl Surface {
    /// Marching tetrahedra, which always gives a manifold, on a grid of `cell` metres.
    pub fn of(solid: &Solid, [min, max]: [DVec3; 2], cell: f64) -> Self {
        const BLOCK: i32 = 4;
        let place = |node: IVec3| min + node.as_dvec3() * cell;
        let mut surface = Self::default();
        let mut distances = HashMap::new();
        let mut crossings = HashMap::new();
        let blocks = grid(((max - min) / (cell * f64::from(BLOCK))).ceil().as_ivec3()).map(|block| block * BLOCK);
        // Well over half a block's diagonal, since the distances are only approximate.
        let reach = 2.5 * cell * f64::from(BLOCK);
        let near = blocks.filter(|&block| solid.distance(place(block + BLOCK / 2)).abs() < reach);
        for first in near.flat_map(|block| grid(IVec3::splat(BLOCK)).map(move |offset| block + offset)) {
            let mut corners = [(first, 0.0); 8];
            for (corner, node) in corners.iter_mut().zip(grid(IVec3::splat(2)).map(|offset| first + offset)) {
                *corner = (node, *distances.entry(node).or_insert_with(|| solid.distance(place(node))));
            }
            if corners.iter().all(|corner| (corner.1 < 0.0) == (corners[0].1 < 0.0)) {
                continue;
            }
            for [b, c] in [[1, 3], [1, 5], [2, 3], [2, 6], [4, 5], [4, 6]] {
                let (inside, outside): (Vec<_>, Vec<_>) =
                    [0, b, c, 7].map(|k| corners[k]).iter().partition(|c| c.1 < 0.0);
                let mut crossing = |(from, depth): (IVec3, f64), (to, height): (IVec3, f64)| {
                    // Keeping off the grid's nodes avoids triangles with no area.
                    let point = place(from).lerp(place(to), (depth / (depth - height)).clamp(0.1, 0.9));
                    *crossings.entry((from, to)).or_insert_with(|| surface.add_point(point))
                };
                let ring = match (&inside[..], &outside[..]) {
                    (&[a], &[b, c, d]) => vec![crossing(a, b), crossing(a, c), crossing(a, d)],
                    (&[a, b, c], &[d]) => vec![crossing(a, d), crossing(b, d), crossing(c, d)],
                    (&[a, b], &[c, d]) => vec![crossing(a, c), crossing(a, d), crossing(b, d), crossing(b, c)],
                    _ => continue,
                };
                surface.add_polygon(ring, (outside[0].0 - inside[0].0).as_dvec3());
            }
        }
        surface
    }

    fn add_polygon(&mut self, mut ring: Vec<usize>, outward: DVec3) {
        if self.area_normal([ring[0], ring[1], ring[2]]).dot(outward) < 0.0 {
            ring.reverse();
        }
        ring[1..].windows(2).for_each(|pair| self.add_triangle([ring[0], pair[0], pair[1]]));
    }

    pub fn add_point(&mut self, point: DVec3) -> usize {
        self.points.push(point);
        self.fans.push(Vec::new());
        self.points.len() - 1
    }

    pub fn add_triangle(&mut self, corners: [usize; 3]) {
        corners.iter().for_each(|&corner| self.fans[corner].push(self.triangles.len()));
        self.triangles.push(corners);
    }

    pub fn remove_triangle(&mut self, triangle: usize) {
        self.triangles[triangle].iter().for_each(|&corner| self.fans[corner].retain(|&other| other != triangle));
    }

    /// Puts the point `new` in place of a triangle's corner `old`.
    pub fn replace_corner(&mut self, triangle: usize, old: usize, new: usize) {
        self.triangles[triangle] = with_corner_replaced(self.triangles[triangle], old, new);
        self.fans[old].retain(|&other| other != triangle);
        self.fans[new].push(triangle);
    }

    /// The triangles that have not been removed.
    pub fn faces(&self) -> impl Iterator<Item = usize> {
        (0..self.triangles.len()).filter(|triangle| self.fans[self.triangles[*triangle][0]].contains(triangle))
    }

    pub fn edges(&self) -> Vec<[usize; 2]> {
        let from = |a: usize| self.neighbours(a).into_iter().filter(move |&b| a < b).map(move |b| [a, b]);
        (0..self.points.len()).flat_map(from).collect()
    }

    pub fn neighbours(&self, point: usize) -> Vec<usize> {
        let mut around: Vec<usize> = self.fans[point].iter().flat_map(|&triangle| self.triangles[triangle]).collect();
        around.retain(|&other| other != point);
        around.sort_unstable();
        around.dedup();
        around
    }

    /// The triangles on an edge: two, or one along the opening.
    pub fn edge_triangles(&self, [a, b]: [usize; 2]) -> Vec<usize> {
        self.fans[a].iter().copied().filter(|&triangle| self.triangles[triangle].contains(&b)).collect()
    }

    /// Whether the point is on the opening, where the right half joins.
    pub fn on_seam(&self, point: usize) -> bool {
        self.points[point].x == 0.0
    }

    /// As long as twice the triangle's area.
    pub fn area_normal(&self, corners: [usize; 3]) -> DVec3 {
        let [a, b, c] = corners.map(|corner| self.points[corner]);
        (b - a).cross(c - a)
    }

    /// Moves a point to the solid's surface near `goal`, keeping it on the seam or off it.
    pub fn project_point(&mut self, point: usize, goal: DVec3, solid: &Solid) {
        let settled = solid.project(goal);
        self.points[point] = settled.with_x(if self.on_seam(point) { 0.0 } else { settled.x.max(1e-4) });
    }
}

pub fn with_corner_replaced(corners: [usize; 3], old: usize, new: usize) -> [usize; 3] {
    corners.map(|corner| if corner == old { new } else { corner })
}

fn grid(size: IVec3) -> impl Iterator<Item = IVec3> {
    (0..size.element_product()).map(move |i| IVec3::new(i % size.x, i / size.x % size.y, i / (size.x * size.y)))
}
