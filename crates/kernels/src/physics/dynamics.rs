//! Conditions the ports of `dynamics` for its solver.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    /// Clamps to 0…`max`.
    pub fn clamp_up_to[max: f32](x: Float) -> Float { x.clamp(L::splat(0.0), L::splat(*max)) }
    /// The substep rate at a level of detail. Each level up to 3 halves it, down to `min_rate`.
    pub fn substep_rate(rate: Float, min_rate: Float, lod: Float) -> Float {
        let factor = L::select(lod.above(1.5), L::splat(0.25), L::splat(1.0) - lod * 0.5);
        let factor = L::select(lod.above(2.5), L::splat(0.125), factor);
        (rate * factor).max(min_rate.min(rate))
    }
}
