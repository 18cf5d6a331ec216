//! Kernels for: Driven keys.

use kinerig_runtime::executor::{Float, kernel};
use kinerig_solve::curve::{Curve, ShortCurve};

kernel! {
    pub fn evaluate[curve: Curve](x: Float) -> Float { curve.value(x) }
    pub fn evaluate_short[curve: ShortCurve](x: Float) -> Float { curve.value(x) }
}
