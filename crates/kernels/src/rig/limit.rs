//! The clamps of `constraint-limit`.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    pub fn clamp_float(x: Float, low: Float, high: Float) -> Float { x.clamp(low, high) }
    pub fn clamp_vector(v: Vec3, low: Vec3, high: Vec3) -> Vec3 { v.clamp(low, high) }
    /// Limits the angle of a bend, and keeps its axis.
    pub fn clamp_to_cone(bend: Quat, max_angle: Float) -> Quat {
        let max_angle = max_angle.max(L::splat(0.0));
        let axis = bend.with_positive_w().vector().normalized_or(bend.vector());
        Q::select(max_angle.lt(bend.angle()), Q::about(axis, max_angle), bend)
    }
}
