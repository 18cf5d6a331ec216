//! Scale arithmetic for Blender's Copy Scale constraint.

use kinerig_math::{Lane, V3};
use kinerig_runtime::executor::{Float, Vec3, kernel};

/// `base` raised to `exponent`. A base of zero or less counts as a tiny positive number.
#[inline(always)]
pub(super) fn power<L: Lane>(base: L, exponent: L) -> L {
    (base.max(L::splat(1e-30)).ln() * exponent).exp()
}

kernel! {
    pub fn component_power(v: Vec3, exponent: Float) -> Vec3 {
        V3::new(power(v.x, exponent), power(v.y, exponent), power(v.z, exponent))
    }
    pub fn component_product(v: Vec3) -> Float { v.x * v.y * v.z }
}
