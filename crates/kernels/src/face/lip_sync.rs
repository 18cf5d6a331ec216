//! Kernels for: Playing takes.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    pub fn less(rest: Float, part: Float) -> Float { (rest - part).max(L::splat(0.0)) }
}
