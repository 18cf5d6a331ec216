//! Kernels for: Blender's constraints that carry a joint with others.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    /// Adds the dual quaternion that turns by `q` and then moves by `shift`, on the side of the sum so far.
    pub fn plus_dual(real: Quat, dual: Quat, q: Quat, shift: Vec3, share: Float) -> (Quat, Quat) {
        let q = q.scaled(share.negated_if(q.dot(real).below(0.0)));
        (real.plus(q), dual.plus(Q::new(shift, L::splat(0.0)) * q))
    }
    pub fn shift_of(real: Quat, dual: Quat) -> Vec3 {
        (dual * real.conjugate()).vector() * real.dot(real).reciprocal_or(0.0)
    }
    pub fn absence(presence: Float) -> Float { L::splat(1.0) - presence }
}
