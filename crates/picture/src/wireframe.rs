//! Colliders as outlines.

use std::f32::consts::TAU;

use glam::Vec3;
use kinerig_anim::{Collider, MapEach};

/// The segments of a whole circle.
const SIDES: usize = 32;

/// Part of a circle, from `u` towards `v` and on.
fn arc(lines: &mut Vec<[Vec3; 2]>, centre: Vec3, [u, v]: [Vec3; 2], sides: usize) {
    let at = |side: usize| (side as f32 * TAU / SIDES as f32).sin_cos();
    lines.extend((0..sides).map(|side| [at(side), at(side + 1)].map_each(|(sin, cos)| centre + u * cos + v * sin)));
}

/// A plane is drawn as a grid that extends `reach` to each side.
pub(crate) fn outline(collider: &Collider, reach: f32, lines: &mut Vec<[Vec3; 2]>) {
    match *collider {
        Collider::Capsule { ends, radii } => {
            let axis = (ends[1] - ends[0]).normalize_or(Vec3::Y);
            let (u, v) = axis.any_orthonormal_pair();
            for (end, out) in [(0, -axis), (1, axis)] {
                for (plane, sides) in [([u, v], SIDES), ([u, out], SIDES / 2), ([v, out], SIDES / 2)] {
                    arc(lines, ends[end], plane.map_each(|axis| axis * radii[end]), sides);
                }
            }
            lines.extend([u, v, -u, -v].map_each(|side| [0, 1].map_each(|end| ends[end] + side * radii[end])));
        }
        Collider::Plane { point, normal } => {
            let (u, v) = normal.normalize_or(Vec3::Y).any_orthonormal_pair();
            for (along, across) in [(u * reach, v * reach), (v * reach, u * reach)] {
                lines.extend(
                    [-1.0, 0.0, 1.0].map_each(|share| [-along, along].map_each(|end| point + end + across * share)),
                );
            }
        }
        Collider::Box { centre, half_axes } => {
            for edge in 0..3 {
                let [along, u, v] = [0, 1, 2].map_each(|step| half_axes[(edge + step) % 3]);
                lines.extend(
                    [u + v, u - v, v - u, -u - v].map_each(|side| [centre + side - along, centre + side + along]),
                );
            }
        }
        // `Collider` is non-exhaustive, and a kind without an outline is not drawn.
        _ => {}
    }
}
