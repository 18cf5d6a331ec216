//! The rate of analysis, and how loud a voice is.

use kinerig_math::Real;

/// Audio frames a second.
pub const RATE: f32 = 100.0;

/// The level in decibels of a mean square.
pub fn decibels(power: f32) -> f32 {
    Real::ln(power + 1e-12) * (10.0 / std::f32::consts::LN_10)
}

/// The loudness one audio frame later: 0 at −50 dB of full scale, and 1 at −10 dB. It rises fast and falls slowly.
pub fn next_loudness(last: f32, power: f32) -> f32 {
    let goal = ((decibels(power) + 50.0) / 40.0).clamp(0.0, 1.0);
    if goal > last { last.mix(goal, 0.6) } else { (last.mix(goal, 0.15) - 0.002).max(goal) }
}
