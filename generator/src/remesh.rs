//! Turns a fine, uneven surface into even triangles of a wanted size, after Botsch and Kobbelt,
//! "A Remeshing Approach to Multiresolution Modeling" (2004).

use crate::math::DVec3;
use crate::solid::Solid;
use crate::surface::{Surface, with_corner_replaced};

/// Coarsens by degrees from edges of `finest` metres, so that thin parts keep their shape on the way.
pub fn remesh(surface: &mut Surface, solid: &Solid, finest: f64, edge_length: impl Fn(DVec3) -> f64) {
    let mut longest = finest;
    for _ in 0..18 {
        longest *= 1.35;
        for edge in surface.edges() {
            let [a, b] = edge.map(|point| surface.points[point]);
            let wanted = edge_length(a.midpoint(b)).min(longest);
            if a.distance(b) < 0.8 * wanted {
                collapse(surface, edge, 1.4 * wanted);
            }
        }
        surface.edges().into_iter().for_each(|edge| flip(surface, edge));
        (0..surface.points.len()).for_each(|point| relax(surface, point, solid));
    }
}

/// Merges an edge's ends, unless that changes the topology, folds a triangle or makes an edge above `longest`.
fn collapse(surface: &mut Surface, [a, b]: [usize; 2], longest: f64) {
    let sides = surface.edge_triangles([a, b]);
    let [around_a, around_b] = [a, b].map(|point| surface.neighbours(point));
    if sides.is_empty() || around_a.iter().filter(|point| around_b.contains(point)).count() != sides.len() {
        return;
    }
    let merged = match (surface.on_seam(a), surface.on_seam(b)) {
        (true, true) if sides.len() == 2 => return,
        (true, false) => surface.points[a],
        (false, true) => surface.points[b],
        _ => surface.points[a].midpoint(surface.points[b]),
    };
    let folds = |&triangle: &usize| {
        let corners = surface.triangles[triangle];
        let [p, q, r] = corners.map(|corner| if corner == a || corner == b { merged } else { surface.points[corner] });
        (q - p).cross(r - p).dot(surface.area_normal(corners)) <= 0.0
    };
    if around_a.iter().chain(&around_b).any(|&point| surface.points[point].distance(merged) > longest)
        || surface.fans[a].iter().chain(&surface.fans[b]).filter(|triangle| !sides.contains(triangle)).any(folds)
    {
        return;
    }
    sides.into_iter().for_each(|triangle| surface.remove_triangle(triangle));
    surface.fans[b].clone().into_iter().for_each(|triangle| surface.replace_corner(triangle, b, a));
    surface.points[a] = merged;
}

/// Swaps an edge for the other diagonal of its two triangles, if that brings their points nearer to six triangles each.
fn flip(surface: &mut Surface, [a, b]: [usize; 2]) {
    let [first, second] = surface.edge_triangles([a, b])[..] else { return };
    let [c, d] = [first, second].map(|triangle| surface.triangles[triangle].iter().sum::<usize>() - a - b);
    let excess = |point: usize| surface.fans[point].len() as i32 - if surface.on_seam(point) { 3 } else { 6 };
    let improves = excess(a) + excess(b) - excess(c) - excess(d) > 2;
    if !improves || !surface.edge_triangles([c, d]).is_empty() || (surface.on_seam(c) && surface.on_seam(d)) {
        return;
    }
    let flipped =
        [with_corner_replaced(surface.triangles[first], b, d), with_corner_replaced(surface.triangles[second], a, c)];
    let [p, q] = flipped.map(|corners| surface.area_normal(corners).normalize_or_zero());
    if p.dot(q) > 0.6 {
        surface.replace_corner(first, b, d);
        surface.replace_corner(second, a, c);
    }
}

/// Moves a point towards the middle of its neighbours, and back to the solid's surface.
fn relax(surface: &mut Surface, point: usize, solid: &Solid) {
    let mut around = surface.neighbours(point);
    around.retain(|&other| !surface.on_seam(point) || surface.on_seam(other));
    if !around.is_empty() {
        let middle = around.iter().map(|&other| surface.points[other]).sum::<DVec3>() / around.len() as f64;
        let normal: DVec3 = surface.fans[point].iter().map(|&face| surface.area_normal(surface.triangles[face])).sum();
        let slide = (middle - surface.points[point]).reject_from_normalized(normal.normalize_or_zero());
        surface.project_point(point, surface.points[point] + 0.7 * slide, solid);
    }
}
