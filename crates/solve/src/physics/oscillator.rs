//! The damped oscillator, in closed form, so that the frame rate does not change its path.

use kinerig_math::{Real, V3};

/// The transition matrix of a damped oscillator over one time step.
#[derive(Clone, Copy)]
pub struct Decay<R> {
    /// The matrix's rows: the factors on the current offset and velocity that give the next offset, and those that give
    /// the next velocity.
    pub offset: (R, R),
    pub velocity: (R, R),
}

impl<R: Real> Decay<R> {
    /// `rate` is the undamped angular frequency. The damping `ratio` is held within 0…1.
    #[inline(always)]
    pub fn new(rate: R, ratio: R, dt: R) -> Self {
        let rate = rate.clamp(R::splat(1e-3), R::splat(1e4));
        let dt = dt.min(R::splat(60.0));
        let ratio = ratio.clamp(R::splat(0.0), R::splat(0.99999));
        let decay_rate = rate * ratio;
        let damped_frequency = rate * (R::splat(1.0) - ratio * ratio).sqrt();
        let (sine, cosine) = (damped_frequency * dt).sin_cos();
        let envelope = (-decay_rate * dt).exp();
        let velocity_to_offset = sine / damped_frequency * envelope;
        let cosine = cosine * envelope;
        Self {
            offset: (cosine + decay_rate * velocity_to_offset, velocity_to_offset),
            velocity: (-rate * rate * velocity_to_offset, cosine - decay_rate * velocity_to_offset),
        }
    }

    #[inline(always)]
    pub fn apply(self, offset: V3<R>, velocity: V3<R>) -> (V3<R>, V3<R>) {
        (offset * self.offset.0 + velocity * self.offset.1, offset * self.velocity.0 + velocity * self.velocity.1)
    }
}
