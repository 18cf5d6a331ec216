//! What a face does from frame to frame, for one character. All state is floats that start at zero, and flags are 0 or
//! 1.

pub mod blink;
pub mod circumplex;
pub mod gaze;
pub mod gesture;
pub mod player;

use kinerig_math::mix64;

/// State that is stored field by field. A field's name is its key in snapshots and recordings, so renaming one takes a
/// migration.
pub trait NamedFields: bytemuck::Pod {
    /// Each field's name and its count of floats, in their order in memory.
    const FIELDS: &[(&str, usize)];
}

/// Declares records of floats.
macro_rules! floats {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub struct $name { $($(#[$field_meta])* pub $field: $ty),* }

        impl $crate::face::NamedFields for $name {
            const FIELDS: &[(&str, usize)] = &[$((stringify!($field), size_of::<$ty>() / 4)),*];
        }
    )*};
}
use floats;

/// A number within 0…1 that follows from a seed, the number of an event such as a blink, and what the number is for.
fn random_unit(seed: f32, event: f32, purpose: u64) -> f32 {
    let key = mix64(u64::from(seed.to_bits()) << 8 | purpose).wrapping_add(u64::from(event.to_bits()));
    (mix64(key) >> 40) as f32 / 16_777_216.0
}

/// The number of the next event. It starts again before a float runs out of whole numbers.
fn next_event(event: f32) -> f32 {
    if event < 8e6 { event + 1.0 } else { 1.0 }
}

/// 0 up to 0, and smoothly 1 from 1.
fn smoothstep(x: f32) -> f32 {
    let x = if x > 0.0 { x.min(1.0) } else { 0.0 };
    x * x * (3.0 - 2.0 * x)
}
