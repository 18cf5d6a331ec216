//! What a face does from frame to frame, for one character. All state is floats that start at zero, and flags are 0 or
//! 1.

pub mod blink;
pub mod circumplex;
pub mod gaze;
pub mod gesture;
pub mod player;

use kinerig_math::mix64;

/// Declares records of floats.
macro_rules! floats {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub struct $name { $($(#[$field_meta])* pub $field: $ty),* }
    )*};
}
use floats;

/// A number within 0…1 that follows from a seed, the number of an occasion, and what it is for.
fn draw(seed: f32, occasion: f32, purpose: u64) -> f32 {
    let key = mix64(u64::from(seed.to_bits()) << 8 | purpose).wrapping_add(u64::from(occasion.to_bits()));
    (mix64(key) >> 40) as f32 / 16_777_216.0
}

/// The number of the next occasion. It starts again before a float runs out of whole numbers.
fn next(occasion: f32) -> f32 {
    if occasion < 8e6 { occasion + 1.0 } else { 1.0 }
}

/// 0 up to 0, and smoothly 1 from 1.
fn eased(x: f32) -> f32 {
    let x = if x > 0.0 { x.min(1.0) } else { 0.0 };
    x * x * (3.0 - 2.0 * x)
}
