//! Weighted means of vectors and rotations, for operators with several `<from>` elements.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    /// 1 if the weights have a sum to divide by, else 0.
    pub fn has_weight(sum: Float) -> Float { L::from_mask(sum.abs().above(1e-9)) }
    pub fn normalize_weight(weight: Float, sum: Float) -> Float {
        L::select(sum.abs().above(1e-9), weight / sum, L::splat(0.0))
    }
    pub fn scale_vec3(v: Vec3, weight: Float) -> Vec3 { v * weight }
    pub fn add_scaled(sum: Vec3, v: Vec3, weight: Float) -> Vec3 { sum + v * weight }
    /// Of two rotations, the one with the greater weight, and that weight.
    pub fn pick_heavier(a: Quat, a_weight: Float, b: Quat, b_weight: Float) -> (Quat, Float) {
        (Q::select(a_weight.lt(b_weight), b, a), a_weight.max(b_weight))
    }
    /// Adds a weighted quaternion to a sum, in the hemisphere of `reference`.
    pub fn add_aligned(sum: Quat, reference: Quat, q: Quat, weight: Float) -> Quat {
        sum.plus(q.scaled(weight.negated_if(q.dot(reference).below(0.0))))
    }
}
