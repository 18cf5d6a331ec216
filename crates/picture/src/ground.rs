//! The backdrop: a grid that fades into the sky, and the shadow on it.

use glam::{Vec2, Vec3, Vec3Swizzles};
use kinerig_anim::CollectVec;

use super::terrain_mesh;
use crate::bounds::Bounds;
use crate::camera::Camera;
use crate::geometry::Geometry;
use crate::raster::rasterise;
use kinerig_formats::Terrain;

// sRGB, from 0 to 1.
pub(crate) const SKY: Vec3 = Vec3::new(0.945, 0.953, 0.965);
const SHADOW_COLOR: Vec3 = Vec3::new(0.3, 0.34, 0.43);

/// Cells along a side of the shadow.
const CELLS: usize = 96;

pub(crate) struct Ground<'a> {
    floor: f32,
    /// Drawn instead of the level floor.
    terrain: Option<&'a Terrain>,
    /// The model's size in metres.
    size: f32,
    /// Metres between lines.
    spacing: f32,
    /// The shadow's first corner, and the side of a cell.
    corner: Vec2,
    cell: f32,
    /// Darkness from 0 to 1, in rows along z.
    shadow: Vec<f32>,
}

impl<'a> Ground<'a> {
    pub fn new(geometry: &Geometry, floor: f32, terrain: Option<&'a Terrain>, size: f32) -> Self {
        let cell = 1.6 * size / CELLS as f32;
        // Whole cells keep the shadow of a planted foot still while the rest moves.
        let corner = ((Bounds::of(geometry.positions.iter().copied()).centre().xz() / cell).round() - 48.0) * cell;
        let under = |p: Vec3| {
            terrain.map_or(floor, |it| it.under(p + 0.1 * size * Vec3::Y).map_or(p.y - 1e3 * size, |hit| hit.0))
        };
        let from_below = |p: &Vec3| ((p.xz() - corner) / cell).extend(1.0 / (1.0 + (p.y - under(*p)).max(0.0) / size));
        let points: Vec<Vec3> = geometry.positions.iter().map(from_below).collect_vec();
        let lowest = rasterise(CELLS, CELLS, &points, &geometry.triangles);
        let layer = |falloff: i32, radius: usize| {
            let darkness = lowest.iter().map(|cell| cell.inverse_depth.map(|n| n.powi(falloff)).element_sum() / 4.0);
            (0..4).fold(darkness.collect(), |layer: Vec<f32>, _| blur_and_transpose(&layer, radius))
        };
        // A wide faint shadow of the whole body, and a tight dark one where it nearly touches.
        // Saturating lets thin bones cast one too.
        let darkness = |(wide, tight): (&f32, f32)| 0.36 * wide / (wide + 0.25) + 0.5 * tight / (tight + 0.4);
        let shadow = layer(1, 4).iter().zip(layer(24, 1)).map(darkness).collect();
        Self { floor, terrain, size, spacing: round_spacing(size / 4.0), corner, cell, shadow }
    }

    /// The centre and the radius of the visible ground, in x and z.
    fn extent(&self, camera: &Camera) -> (Vec2, f32) {
        let fraction = if self.terrain.is_some() { 0.4 } else { 0.7 };
        ((camera.eye - camera.axes.z_axis * camera.distance).xz(), fraction * camera.distance)
    }

    /// The terrain's triangles, which hide what is under them. A level floor has none.
    pub fn triangles(&self, camera: &Camera) -> Vec<[Vec3; 3]> {
        let (centre, reach) = self.extent(camera);
        self.terrain.map_or_else(Vec::new, |terrain| terrain_mesh::triangles(terrain, camera, centre, reach))
    }

    /// The sRGB colour at a pixel, which shows one of [`Ground::triangles`] or none.
    pub fn color(&self, camera: &Camera, pixel: Vec2, triangle: Option<[Vec3; 3]>) -> Vec3 {
        let (point, normal) = match triangle {
            Some([a, b, c]) => (a, (b - a).cross(c - a).normalize_or(Vec3::Y)),
            None if self.terrain.is_some() => return SKY,
            None => (self.floor * Vec3::Y, Vec3::Y),
        };
        let ray = camera.ray(pixel);
        let depth = (point - camera.eye).dot(normal) / ray.dot(normal);
        let at = (camera.eye + ray * depth).xz();
        let (focus, reach) = self.extent(camera);
        let fade = 1.0 - at.distance_squared(focus) / reach.powi(2);
        if !(depth > 0.0 && fade > 0.0) {
            return SKY;
        }
        // How far the ground point moves for one pixel, along x and z.
        let moved = |axis: Vec3| (axis - ray * (axis.dot(normal) / ray.dot(normal))).xz() * (depth / camera.focal);
        let across = moved(camera.axes.x_axis);
        let down = moved(camera.axes.y_axis);
        let footprint = (across * across + down * down).map(f32::sqrt).max(Vec2::splat(1e-6 * self.size));
        let to_line = ((at / self.spacing).round() * self.spacing - at).abs();
        // Lines fade out before they crowd into a moiré.
        let clarity = (self.spacing / (4.0 * footprint) - 0.5).clamp(Vec2::ZERO, Vec2::ONE);
        let line = ((1.1 - to_line / footprint).clamp(Vec2::ZERO, Vec2::ONE) * clarity).max_element();
        // Steep faces are darker, so that stairs show, and have no lines.
        let up = normal.y.abs();
        let tone = if triangle.is_some() { 0.2 } else { 0.07 };
        SKY.lerp(SHADOW_COLOR, (tone + 0.3 * (1.0 - up) + 0.2 * line * up) * fade * fade)
            .lerp(SHADOW_COLOR, self.darkness(at) * up)
    }

    fn darkness(&self, at: Vec2) -> f32 {
        let cell = (at - self.corner) / self.cell - 0.5;
        if !(cell.min_element() >= 0.0 && cell.max_element() < (CELLS - 1) as f32) {
            return 0.0;
        }
        let first = cell.y as usize * CELLS + cell.x as usize;
        let t = cell.fract();
        let row = |first: usize| self.shadow[first] * (1.0 - t.x) + self.shadow[first + 1] * t.x;
        row(first) * (1.0 - t.y) + row(first + CELLS) * t.y
    }
}

fn blur_and_transpose(cells: &[f32], radius: usize) -> Vec<f32> {
    let blurred = |index: usize| {
        let row = &cells[index % CELLS * CELLS..][..CELLS];
        let column = index / CELLS;
        row[column.saturating_sub(radius)..(column + radius + 1).min(CELLS)].iter().sum::<f32>()
    };
    (0..cells.len()).map(|index| blurred(index) / (2 * radius + 1) as f32).collect()
}

/// The nearest of 1, 2 and 5 times a power of ten.
fn round_spacing(length: f32) -> f32 {
    let decade = 10f32.powf(length.log10().floor());
    let steps = [(1.4, 1.0), (3.2, 2.0), (7.1, 5.0)];
    decade * steps.iter().find(|(below, _)| length / decade < *below).map_or(10.0, |(_, step)| *step)
}
