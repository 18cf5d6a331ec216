//! Dual quaternion blending for Blender's Armature constraint.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    /// Adds the weighted dual quaternion that rotates by `q` and then translates, in the hemisphere of the sum so far.
    pub fn add_dual_quat(real: Quat, dual: Quat, q: Quat, translation: Vec3, weight: Float) -> (Quat, Quat) {
        let q = q.scaled(weight.negated_if(q.dot(real).below(0.0)));
        (real.plus(q), dual.plus(Q::new(translation, L::splat(0.0)) * q))
    }
    /// The translation of a sum from [`add_dual_quat`].
    pub fn dual_quat_translation(real: Quat, dual: Quat) -> Vec3 {
        (dual * real.conjugate()).vector() * real.dot(real).reciprocal_or(0.0)
    }
    pub fn one_minus(x: Float) -> Float { L::splat(1.0) - x }
}
