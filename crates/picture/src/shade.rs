//! One view of one panel's geometry: lighting, anti-aliasing and helper dots.

use glam::{Vec2, Vec3};
use kinerig_anim::{CollectVec, MapEach};

use crate::camera::Camera;
use crate::canvas::{Canvas, to_bytes};
use crate::geometry::Geometry;
use crate::ground::{Ground, SKY};
use crate::raster::{SAMPLE_X, SAMPLE_Y, Samples, corner_weights, rasterise};

// sRGB, from 0 to 1.
const HELPER_COLOR: Vec3 = Vec3::new(1.0, 0.1, 0.55);
const COLLIDER_COLOR: Vec3 = Vec3::new(0.0, 0.75, 0.3);

/// Draws `geometry`, over plain sky if there is no `ground`.
pub(crate) fn render(
    geometry: &Geometry,
    ground: Option<&Ground>,
    camera: &Camera,
    width: usize,
    height: usize,
) -> Canvas {
    let terrain_triangles = ground.map_or_else(Vec::new, |ground| ground.triangles(camera));
    let points: Vec<Vec3> =
        geometry.positions.iter().chain(terrain_triangles.as_flattened()).map(|&p| camera.project(p)).collect_vec();
    let terrain_indices =
        (geometry.positions.len() as u32..points.len() as u32).step_by(3).map(|first| [first, first + 1, first + 2]);
    let samples =
        rasterise(width, height, &points, &geometry.triangles.iter().copied().chain(terrain_indices).collect_vec());
    let scene = Scene { geometry, ground, terrain_triangles, camera, points };
    let mut canvas = Canvas { width, height, pixels: Vec::with_capacity(samples.len()) };
    for (y, row) in samples.chunks(width).enumerate() {
        let resolve = |(x, samples)| to_bytes(scene.resolve(samples, Vec2::new(x as f32, y as f32)));
        canvas.pixels.extend(row.iter().enumerate().map(resolve));
    }
    let radius = (height as f32 / 320.0).max(2.0);
    for (wireframes, color) in geometry.wireframes.iter().zip([COLLIDER_COLOR, HELPER_COLOR]) {
        for line in
            wireframes.iter().map(|line| line.map_each(|end| camera.project(end))).filter(|[a, b]| a.z.min(b.z) > 0.0)
        {
            let middle = line[0].midpoint(line[1]);
            let nearest =
                samples.get(middle.y as usize * width + middle.x as usize).map_or(0.0, |pixel| pixel.inverse_depth.x);
            // What is behind a surface is drawn thinner.
            canvas.stroke(
                &[line.map_each(Vec3::truncate)],
                radius * if nearest > middle.z { 0.05 } else { 0.35 },
                color,
            );
        }
    }
    for mark in geometry.helper_positions.iter().map(|&mark| camera.project(mark).truncate()) {
        canvas.stroke(&[[mark, mark]], radius + 0.7, Vec3::ONE);
        canvas.stroke(&[[mark, mark]], radius, HELPER_COLOR);
    }
    canvas
}

struct Scene<'a> {
    geometry: &'a Geometry,
    ground: Option<&'a Ground<'a>>,
    /// The ground's triangles, which are numbered after the model's.
    terrain_triangles: Vec<[Vec3; 3]>,
    camera: &'a Camera,
    /// The model's vertices, projected.
    points: Vec<Vec3>,
}

impl Scene<'_> {
    /// The average of a pixel's samples, shading each triangle in it once.
    fn resolve(&self, samples: &Samples, corner: Vec2) -> Vec3 {
        let triangles = samples.triangles;
        if triangles == [triangles[0]; 4] {
            return self.color(triangles[0], corner + 0.5);
        }
        let mut colors = [Vec3::ZERO; 4];
        for sample in 0..4 {
            colors[sample] = match (0..sample).find(|&earlier| triangles[earlier] == triangles[sample]) {
                Some(earlier) => colors[earlier],
                None => self.color(triangles[sample], corner + Vec2::new(SAMPLE_X[sample], SAMPLE_Y[sample])),
            };
        }
        colors.into_iter().sum::<Vec3>() / 4.0
    }

    /// The sRGB colour of a triangle, or of the backdrop, at a pixel position.
    fn color(&self, triangle: u32, at: Vec2) -> Vec3 {
        if let Some(index) = (triangle as usize).checked_sub(self.geometry.triangles.len()) {
            return self
                .ground
                .map_or(SKY, |ground| ground.color(self.camera, at, self.terrain_triangles.get(index).copied()));
        }
        let vertices = self.geometry.triangles[triangle as usize];
        let corners = |values: &[Vec3]| vertices.map_each(|vertex| values[vertex as usize]);
        let weights = corner_weights(corners(&self.points), at);
        let mix = |[a, b, c]: [Vec3; 3]| a * weights.x + b * weights.y + c * weights.z;

        // Winding says nothing reliable about open or mirrored meshes, so the side that is seen is lit.
        let [a, b, c] = corners(&self.geometry.positions);
        let face = (b - a).cross(c - a);
        let face = face.normalize_or_zero() * face.dot(self.camera.eye - a).signum();
        let normal = mix(corners(&self.geometry.normals)).normalize_or(face);
        let normal = if normal.dot(face) < -0.5 { -normal } else { normal };
        light(self.camera.axes.transpose() * normal, mix(corners(&self.geometry.colors)))
    }
}

/// Studio lights fixed to the camera: a warm key from the upper left, a cool fill from the right, and the sky.
fn light(normal: Vec3, albedo: Vec3) -> Vec3 {
    const KEY: Vec3 = Vec3::new(-0.5, 0.62, 0.605);
    const KEY_HALFWAY: Vec3 = Vec3::new(-0.279, 0.346, 0.896);
    const FILL: Vec3 = Vec3::new(0.9, 0.1, 0.424);
    let key = Vec3::new(0.92, 0.87, 0.8) * ((normal.dot(KEY) + 0.15) / 1.15).max(0.0);
    let fill = Vec3::new(0.14, 0.17, 0.23) * normal.dot(FILL).max(0.0);
    let sky = Vec3::new(0.2, 0.21, 0.24) * (1.0 + 0.35 * normal.y);
    // Darkening at grazing angles parts a limb from the body behind it, and a pale model from the backdrop.
    let rim = 1.0 - 0.55 * (1.0 - normal.z.clamp(0.0, 1.0)).powi(3);
    let gloss = 0.07 * normal.dot(KEY_HALFWAY).max(0.0).powi(32);
    // The square root is close enough to the sRGB curve for made-up lights.
    ((albedo * (key + fill + sky) + gloss) * rim).max(Vec3::ZERO).min(Vec3::ONE).map(f32::sqrt)
}
