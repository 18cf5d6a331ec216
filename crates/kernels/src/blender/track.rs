//! Aiming and stretching for Blender's Damped Track and Stretch To constraints.

use std::f32::consts::FRAC_2_PI;

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

use super::copy::power;

kernel! {
    /// The shortest rotation from one direction to another.
    pub fn shortest_arc(from: Vec3, to: Vec3) -> Quat {
        let from = from.normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)));
        Q::arc(from, to.normalized_or(from), from.perpendicular())
    }
    /// How much a stretched bone thickens, within optional limits. `smooth` blends from a hard limit to one that is
    /// only approached.
    pub fn bulge_factor[min: Option<f32>, max: Option<f32>, smooth: f32](
        stretch: Float, amount: Float
    ) -> Float {
        let bulge = power(stretch, -amount);
        let is_thick = bulge.above(1.0);
        let excess = (bulge - 1.0).abs();
        let allowed = L::select(is_thick, L::splat(max.unwrap_or(1.0) - 1.0), L::splat(1.0 - min.unwrap_or(1.0)));
        let allowed = allowed.max(L::splat(0.0));
        let kept = excess.min(allowed).mix(allowed * L::atan2(excess, allowed) * FRAC_2_PI, L::splat(*smooth));
        let limited = kept.negated_if(!is_thick) + 1.0;
        L::select(is_thick, if max.is_some() { limited } else { bulge }, if min.is_some() { limited } else { bulge })
    }
    /// The factor on a bone's length that makes it span `direction`.
    pub fn stretch_factor(direction: Vec3, size: Vec3, length: Float) -> Float {
        direction.length() * (size.y * length).reciprocal_or(0.0)
    }
    /// The scale of a stretched bone: `stretch` along y, and `bulge` shared among the axes x and z that widen.
    pub fn stretch_scale[widens: [bool; 2]](stretch: Float, bulge: Float) -> Vec3 {
        let width = if *widens == [true; 2] { bulge.sqrt() } else { bulge };
        let one = L::splat(1.0);
        V3::new(if widens[0] { width } else { one }, stretch, if widens[1] { width } else { one })
    }
}
