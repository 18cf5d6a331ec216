//! Kernels for: The eyes, and the lids that follow them.

use kinerig_runtime::executor::{Float, Vec3, kernel};
use kinerig_solve::ik::at_most;

kernel! {
    /// One eye turns in by what its own view of the target differs from that of both.
    pub fn converged(gaze: Vec3, own: Vec3, shared: Vec3, attention: Float) -> Vec3 {
        let is_ahead = shared.x.abs().below(1.5);
        gaze + at_most(own - shared, L::splat(0.2)) * (attention * L::from_mask(is_ahead))
    }
}
