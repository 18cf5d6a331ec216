//! What a voice sounds like, a hundred times a second: its spectrum, pitch, loudness and emotion.
//!
//! It uses only Kinerig's own elementary functions and sums in a fixed order, so every machine gives the same bits.

mod dot;
pub mod emotion;
pub mod features;
mod listener;
mod loudness;
mod resample;

pub use listener::Listener;
pub use loudness::{RATE, decibels, next_loudness};
