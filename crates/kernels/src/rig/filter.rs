//! Selection and smoothing for `delay` and `smooth`.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel};
use kinerig_solve::spring;

kernel! {
    pub fn is_time_advancing(dt: Float) -> Bool { dt.above(0.0) }
    pub fn select_vector(condition: Bool, yes: Vec3, no: Vec3) -> Vec3 { V3::select(condition, yes, no) }
    pub fn select_rotation(condition: Bool, yes: Quat, no: Quat) -> Quat { Q::select(condition, yes, no) }
    /// The fraction of the way to its input that a smoothed value goes in `dt`.
    pub fn smoothing_factor(dt: Float, half_life: Float) -> Float { spring::lag_fraction(dt, half_life) }
}
