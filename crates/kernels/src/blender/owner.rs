//! The clamp on the influence of a Blender constraint.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    pub fn saturate(x: Float) -> Float { x.clamp(L::splat(0.0), L::splat(1.0)) }
}
