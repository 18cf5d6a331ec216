//! Kernels for: Named sets of joints and limits, of which conditions such as a clip's events choose one.

use kinerig_runtime::executor::{Bool, Float, kernel};
use kinerig_solve::ik::ramp;

kernel! {
    /// Whether this one is chosen, and whether a later one may be.
    pub fn choose(is_open: Bool, when: Bool) -> (Bool, Bool) { (is_open & when, is_open & !when) }
    pub fn faded(level: Float, is_chosen: Bool, has_started: Bool, fade: Float, dt: Float) -> Float {
        let most = L::select(has_started & fade.above(0.0), dt / fade, L::splat(1.0));
        level + (L::from_mask(is_chosen) - level).clamp(-most, most)
    }
    pub fn eased(level: Float) -> Float { ramp(level, L::splat(0.0), L::splat(1.0)) }
}
