//! Kernels for: Operators that remember earlier frames.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel};
use kinerig_solve::spring;

kernel! {
    pub fn advances(dt: Float) -> Bool { dt.above(0.0) }
    pub fn select_vector(condition: Bool, yes: Vec3, no: Vec3) -> Vec3 { V3::select(condition, yes, no) }
    pub fn select_rotation(condition: Bool, yes: Quat, no: Quat) -> Quat { Q::select(condition, yes, no) }
    /// How much of the way to its input a smoothed value goes.
    pub fn progress(dt: Float, half_life: Float) -> Float { spring::share(dt, half_life) }
}
