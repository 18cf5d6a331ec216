//! Kernels around the ragdoll solver of `knock-down`.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel};
use kinerig_solve::ik::ramp;

kernel! {
    /// Freezes a joint that has no body while the ragdoll is active. Gives the rotation to store, and the one to
    /// output.
    pub fn freeze_joint(local: Quat, frozen: Quat, ragdoll_weight: Float, weight: Float) -> (Quat, Quat) {
        let is_frozen = ragdoll_weight.above(0.0);
        let zero = L::splat(0.0);
        if L::all(!is_frozen) {
            return (local, local);
        }
        let blended = frozen.slerp(local, L::splat(1.0) - ramp(ragdoll_weight, zero, L::splat(1.0)) * weight);
        (Q::select(is_frozen, frozen, local), Q::select(is_frozen, blended, local))
    }
    pub fn scale_constant[v: V3<f32>](size: Float) -> Vec3 { V3::splat(*v) * size }
    pub fn max_with[min: f32](x: Float) -> Float { x.max(L::splat(*min)) }
    /// How far down to look for the ground. It is negative, which casts no ray, while the ragdoll is idle.
    pub fn ground_ray_length(is_down: Float, is_hit: Bool) -> Float {
        L::select(is_down.above(0.0) | is_hit, L::splat(100.0), L::splat(-1.0))
    }
    /// The local translation that moves a joint from `posed` to `at`, both in model space.
    pub fn local_translation_at(parent: Matrix, at: Vec3, posed: Vec3, local: Vec3) -> Vec3 {
        local + parent.inverse_vector(at - posed)
    }
    pub fn is_positive(x: Float) -> Bool { x.above(0.0) }
}
