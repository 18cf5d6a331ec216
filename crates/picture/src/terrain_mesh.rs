//! Uneven ground, as triangles around the model.

use glam::{Vec2, Vec3};

use crate::camera::Camera;
use kinerig_formats::Terrain;

/// The terrain's triangles within `reach` of a point of x and z. Those that the camera would see from below are
/// left out, so that it looks through a hill that it is in.
pub(crate) fn triangles(terrain: &Terrain, camera: &Camera, centre: Vec2, reach: f32) -> Vec<[Vec3; 3]> {
    let min = centre - reach;
    let max = centre + reach;
    let sides = [(Vec3::X, max.x), (Vec3::NEG_X, -min.x), (Vec3::Z, max.y), (Vec3::NEG_Z, -min.y)];
    let in_front = (camera.axes.z_axis, camera.axes.z_axis.dot(camera.eye) - 0.1 * camera.distance);
    let mut triangles = Vec::new();
    for face in terrain.faces(min, max) {
        let face = sides.into_iter().chain([in_front]).fold(face, clipped);
        let fan = face.windows(2).skip(1).map(|pair| [face[0], pair[0], pair[1]]);
        triangles.extend(fan.filter(|&[a, b, c]| {
            let normal = (b - a).cross(c - a).normalize_or_zero();
            normal.y.abs() < 0.05 || normal.dot(camera.eye - a) * normal.y > 0.0
        }));
    }
    triangles
}

/// The part of a convex face whose points have at most `bound` along `axis`.
fn clipped(face: Vec<Vec3>, (axis, bound): (Vec3, f32)) -> Vec<Vec3> {
    let mut kept = Vec::new();
    for (&from, &to) in face.iter().zip(face.iter().cycle().skip(1)) {
        let a = from.dot(axis) - bound;
        let b = to.dot(axis) - bound;
        kept.extend((a <= 0.0).then_some(from));
        kept.extend(((a <= 0.0) != (b <= 0.0)).then(|| from.lerp(to, a / (a - b))));
    }
    kept
}
