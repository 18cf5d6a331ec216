//! Evaluates the driven keys of the `curve` operator.

use kinerig_runtime::executor::{Float, kernel};
use kinerig_solve::curve::{Curve, ShortCurve};

kernel! {
    pub fn evaluate[curve: Curve](x: Float) -> Float { curve.value(x) }
    /// Evaluates a curve that has the compact form of a [`ShortCurve`].
    pub fn evaluate_short[curve: ShortCurve](x: Float) -> Float { curve.value(x) }
}
