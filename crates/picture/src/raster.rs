//! A z-buffer that finds the nearest triangle at four samples in each pixel.

use glam::{Vec2, Vec3, Vec4};
use kinerig_anim::MapEach;

/// Sample positions within a pixel: a rotated grid, which gives four steps on edges near either axis.
pub(crate) const SAMPLE_X: Vec4 = Vec4::new(0.375, 0.875, 0.125, 0.625);
pub(crate) const SAMPLE_Y: Vec4 = Vec4::new(0.125, 0.375, 0.625, 0.875);

/// The triangle of a sample that none covers.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Samples {
    /// Positive where covered, and larger for nearer surfaces.
    pub inverse_depth: Vec4,
    pub triangles: [u32; 4],
}

/// Draws both sides of triangles whose `points` hold pixel x, pixel y and a positive inverse depth.
/// Returns rows of pixels.
pub(crate) fn rasterise(width: usize, height: usize, points: &[Vec3], triangles: &[[u32; 3]]) -> Vec<Samples> {
    let mut pixels = vec![Samples { inverse_depth: Vec4::ZERO, triangles: [NONE; 4] }; width * height];
    for (index, triangle) in triangles.iter().enumerate() {
        let [a, b, c] = triangle.map_each(|vertex| points[vertex as usize]);
        let area = (b - a).truncate().perp_dot((c - a).truncate());
        if !area.is_normal() {
            continue;
        }
        // Casts saturate, which clips to the picture.
        let min = a.min(b).min(c);
        let max = a.max(b).max(c) + 1.0;
        let columns = min.x as usize..(max.x as usize).min(width);
        for y in min.y as usize..(max.y as usize).min(height) {
            let ys = SAMPLE_Y + y as f32;
            let [ay, by, cy] = [a, b, c].map_each(|corner| corner.y - ys);
            for x in columns.clone() {
                let xs = SAMPLE_X + x as f32;
                let [ax, bx, cx] = [a, b, c].map_each(|corner| corner.x - xs);
                // Neighbours compute a shared edge from the same products, so no sample falls between them.
                let u = (bx * cy - by * cx) / area;
                let v = (cx * ay - cy * ax) / area;
                let w = (ax * by - ay * bx) / area;
                let inverse_depth = u * a.z + v * b.z + w * c.z;
                let pixel = &mut pixels[y * width + x];
                let wins = u.min(v).min(w).cmpge(Vec4::ZERO) & inverse_depth.cmpgt(pixel.inverse_depth);
                if wins.any() {
                    pixel.inverse_depth = Vec4::select(wins, inverse_depth, pixel.inverse_depth);
                    (0..4).filter(|&s| wins.test(s)).for_each(|s| pixel.triangles[s] = index as u32);
                }
            }
        }
    }
    pixels
}

/// The weights of a triangle's corners at a pixel position, corrected for perspective.
pub(crate) fn corner_weights(corners: [Vec3; 3], at: Vec2) -> Vec3 {
    let [a, b, c] = corners.map_each(|corner| corner.truncate() - at);
    let weights =
        Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) * Vec3::from(corners.map_each(|corner| corner.z));
    weights / weights.element_sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fan_covers_its_area_without_gaps() {
        let rim =
            (0..97).map(|i| (Vec2::from_angle(i as f32 * std::f32::consts::TAU / 97.0) * 28.0 + 32.0).extend(1.0));
        let points: Vec<Vec3> = rim.chain([Vec3::new(30.375, 31.125, 1.0)]).collect();
        let triangles: Vec<[u32; 3]> = (0..97).map(|i| [97, i, (i + 1) % 97]).collect();
        let pixels = rasterise(64, 64, &points, &triangles);
        let covered = pixels.iter().flat_map(|pixel| pixel.triangles).filter(|&triangle| triangle != NONE).count();
        assert!((covered as f32 / 4.0 - std::f32::consts::PI * 28.0 * 28.0).abs() < 6.0, "{covered}");
        assert!((16..48).all(|y| pixels[y * 64 + 16..][..32].iter().all(|pixel| !pixel.triangles.contains(&NONE))));
    }

    #[test]
    fn the_nearer_triangle_wins_in_either_order() {
        let corners = [Vec2::splat(-9.0), Vec2::new(40.0, -9.0), Vec2::new(-9.0, 40.0)];
        let points = [corners.map(|p| p.extend(1.0)), corners.map(|p| p.extend(2.0))].concat();
        assert_eq!(rasterise(1, 1, &points, &[[0, 1, 2], [3, 5, 4]])[0].triangles, [1; 4]);
        assert_eq!(rasterise(1, 1, &points, &[[3, 5, 4], [0, 1, 2]])[0].triangles, [0; 4]);
    }
}
