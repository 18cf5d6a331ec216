//! Weight arithmetic for the `lip-sync` operator.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    /// `a − b`, but not below 0.
    pub fn saturating_subtract(a: Float, b: Float) -> Float { (a - b).max(L::splat(0.0)) }
}
