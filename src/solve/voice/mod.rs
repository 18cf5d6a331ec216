//! What a voice sounds like, a hundred times a second: its spectrum, pitch, loudness and emotion.
//!
//! It uses only our own elementary functions and sums in a fixed order, so every machine hears the same.

pub(crate) mod ear;
pub(crate) mod emotion;
mod listener;
mod resample;

pub use listener::Listener;

use crate::math::Real;

/// Moments a second.
#[cfg(feature = "tools")]
pub(crate) const RATE: f32 = 100.0;

/// Of a mean square.
pub(crate) fn decibels(power: f32) -> f32 {
    (power + 1e-12).logarithm() * (10.0 / std::f32::consts::LN_10)
}

/// The loudness one moment later: 0 at −50 dB of full scale, and 1 at −10 dB. It rises fast and falls slowly.
pub(crate) fn next_loudness(last: f32, power: f32) -> f32 {
    let goal = ((decibels(power) + 50.0) / 40.0).clamp(0.0, 1.0);
    if goal > last { last.mix(goal, 0.6) } else { (last.mix(goal, 0.15) - 0.002).max(goal) }
}

/// The dot product, summed in eight lanes.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (mut sums, (a, a_rest), (b, b_rest)) = ([0.0; 8], a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
