//! Small kernels and the spring state that the IK operators share.

use kinerig_runtime::executor::{Float, Vec3, kernel, record};
use kinerig_solve::spring::CriticallyDampedSpring;

record! {
    pub struct Spring for CriticallyDampedSpring { offset: Vec3, velocity: Vec3 }
}

kernel! {
    pub fn saturate(x: Float) -> Float { x.clamp(L::splat(0.0), L::splat(1.0)) }
    pub fn scale_vec3(v: Vec3, factor: Float) -> Vec3 { v * factor }
}
