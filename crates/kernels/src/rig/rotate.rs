//! Angle arithmetic for `source-rotate`.

use std::f32::consts::TAU;

use kinerig_runtime::executor::{Float, Quat, kernel};

kernel! {
    pub fn rotation_angle(q: Quat) -> Float { q.angle() }
    /// Adds whole turns to an angle, until it is within half a turn of `centre`.
    pub fn wrap_angle(angle: Float, centre: Float) -> Float {
        angle + ((centre - angle) * (1.0 / TAU)).round_ties_even() * TAU
    }
}
