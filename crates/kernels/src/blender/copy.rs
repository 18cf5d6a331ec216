//! Kernels for: Blender's four Copy constraints.

use kinerig_math::{Lane, V3};
use kinerig_runtime::executor::{Float, Vec3, kernel};

#[inline(always)]
pub(super) fn power<L: Lane>(base: L, exponent: L) -> L {
    (base.max(L::splat(1e-30)).ln() * exponent).exp()
}

kernel! {
    pub fn raised(v: Vec3, by: Float) -> Vec3 { V3::new(power(v.x, by), power(v.y, by), power(v.z, by)) }
    pub fn product(v: Vec3) -> Float { v.x * v.y * v.z }
}
