//! Kernels for: The constraint that keeps a joint within bounds.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    pub fn clamp_float(x: Float, low: Float, high: Float) -> Float { x.clamp(low, high) }
    pub fn clamp_vector(v: Vec3, low: Vec3, high: Vec3) -> Vec3 { v.between(low, high) }
    pub fn within_cone(bend: Quat, most: Float) -> Quat {
        let most = most.max(L::splat(0.0));
        let axis = bend.with_positive_w().vector().normalized_or(bend.vector());
        Q::select(most.lt(bend.angle()), Q::about(axis, most), bend)
    }
}
