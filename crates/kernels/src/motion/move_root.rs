//! Root motion for the `move-root` operator.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel};

kernel! {
    /// The translation and rotation that a steady velocity and turn rate make in `dt`.
    pub fn integrate_arc(velocity: Vec3, turn: Float, dt: Float) -> (Vec3, Quat) {
        // The chord of an arc points half way through the turn, and is shorter than the arc by sinc of that angle.
        let half = turn * dt * 0.5;
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        let (sine, cosine) = half.sin_cos();
        let shortening = L::select(half.abs().above(1e-6), sine / half, L::splat(1.0));
        let chord = Q::about(up, half).rotate(velocity.times(V3::new(shortening, L::splat(1.0), shortening)));
        (chord * dt, Q::new(up * sine, cosine))
    }
}
