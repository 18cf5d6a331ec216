//! Vergence for the `eyes` operator.

use kinerig_runtime::executor::{Float, Vec3, kernel};
use kinerig_solve::ik::clamp_length;

kernel! {
    /// Turns one eye inwards, by the difference between the target's angles from that eye and from between the eyes.
    pub fn add_vergence(gaze: Vec3, own: Vec3, shared: Vec3, attention: Float) -> Vec3 {
        let is_ahead = shared.x.abs().below(1.5);
        gaze + clamp_length(own - shared, L::splat(0.2)) * (attention * L::from_mask(is_ahead))
    }
}
