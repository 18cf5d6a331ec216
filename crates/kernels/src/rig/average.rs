//! Kernels for: Weighted means over `<from>` elements, which do not depend on their order.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    pub fn is_present(sum: Float) -> Float { L::from_mask(sum.abs().above(1e-9)) }
    pub fn share(weight: Float, sum: Float) -> Float { L::select(sum.abs().above(1e-9), weight / sum, L::splat(0.0)) }
    pub fn scaled(v: Vec3, share: Float) -> Vec3 { v * share }
    pub fn add_scaled(sum: Vec3, v: Vec3, share: Float) -> Vec3 { sum + v * share }
    pub fn heavier(a: Quat, a_share: Float, b: Quat, b_share: Float) -> (Quat, Float) {
        (Q::select(a_share.lt(b_share), b, a), a_share.max(b_share))
    }
    pub fn add_aligned(sum: Quat, reference: Quat, q: Quat, share: Float) -> Quat {
        sum.plus(q.scaled(share.negated_if(q.dot(reference).below(0.0))))
    }
}
