//! Choosing one `<group>` of an IK operator, and fading between groups.

use kinerig_runtime::executor::{Bool, Float, kernel};
use kinerig_solve::ik::ramp;

kernel! {
    /// Whether this group is chosen, and whether a later one still may be.
    pub fn select_group(is_open: Bool, when: Bool) -> (Bool, Bool) { (is_open & when, is_open & !when) }
    /// Moves a group's level towards 1 if it is chosen, else towards 0. The whole range takes `fade` seconds.
    pub fn update_fade(level: Float, is_chosen: Bool, has_started: Bool, fade: Float, dt: Float) -> Float {
        let max_step = L::select(has_started & fade.above(0.0), dt / fade, L::splat(1.0));
        level + (L::from_mask(is_chosen) - level).clamp(-max_step, max_step)
    }
    /// Eases a group's level at both ends, which gives its weight.
    pub fn ease_fade(level: Float) -> Float { ramp(level, L::splat(0.0), L::splat(1.0)) }
}
