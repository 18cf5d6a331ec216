//! Kernels for: Hair, cloth and whatever else hangs from a character.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    pub fn bounded[most: f32](x: Float) -> Float { x.clamp(L::splat(0.0), L::splat(*most)) }
    pub fn reduced(rate: Float, least: Float, lod: Float) -> Float {
        let share = L::select(lod.above(2.5), L::splat(0.125), L::select(lod.above(1.5), L::splat(0.25), L::splat(1.0) - lod * 0.5));
        (rate * share).max(least.min(rate))
    }
}
