//! Kernels for: A joint's rotation as a quaternion, as bend and roll, or as a rotation vector.

use std::f32::consts::TAU;

use kinerig_runtime::executor::{Float, Quat, kernel};

kernel! {
    pub fn angle(q: Quat) -> Float { q.angle() }
    /// The same angle, within half a turn of `centre`.
    pub fn near(angle: Float, centre: Float) -> Float { angle + ((centre - angle) * (1.0 / TAU)).round_ties_even() * TAU }
}
