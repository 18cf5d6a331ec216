//! Kernels for: The joint that a constraint drives, and its target.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    pub fn saturated(x: Float) -> Float { x.clamp(L::splat(0.0), L::splat(1.0)) }
}
