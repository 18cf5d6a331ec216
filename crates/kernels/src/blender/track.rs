//! Kernels for: Blender's constraints that point a joint at a target.

use std::f32::consts::FRAC_2_PI;

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

use super::copy::power;

kernel! {
    pub fn swing(from: Vec3, to: Vec3) -> Quat {
        let from = from.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
        Q::arc(from, to.normalized_or(from), from.perpendicular())
    }
    /// `smooth` blends from a hard limit to one that is only approached.
    pub fn bulge[least: Option<f32>, most: Option<f32>, smooth: f32](stretch: Float, amount: Float) -> Float {
        let bulge = power(stretch, -amount);
        let is_thick = bulge.above(1.0);
let excess = (bulge - 1.0).abs();
        let room = L::select(is_thick, L::splat(most.unwrap_or(1.0) - 1.0), L::splat(1.0 - least.unwrap_or(1.0)));
        let room = room.max(L::splat(0.0));
        let kept = excess.min(room).mix(room * L::atan2(excess, room) * FRAC_2_PI, L::splat(*smooth));
        let limited = kept.negated_if(!is_thick) + 1.0;
        L::select(is_thick, if most.is_some() { limited } else { bulge }, if least.is_some() { limited } else { bulge })
    }
    pub fn stretch_of(direction: Vec3, size: Vec3, length: Float) -> Float {
        direction.length() * (size.y * length).reciprocal_or(0.0)
    }
    pub fn stretched[widens: [bool; 2]](stretch: Float, bulge: Float) -> Vec3 {
        let width = if *widens == [true; 2] { bulge.sqrt() } else { bulge };
let one = L::splat(1.0);
        V3::new(if widens[0] { width } else { one }, stretch, if widens[1] { width } else { one })
    }
}
