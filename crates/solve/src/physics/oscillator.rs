//! The damped oscillator, in closed form, so that the frame rate does not change its path.

use kinerig_math::{Real, V3};

/// What a time step multiplies an offset and a velocity by.
#[derive(Clone, Copy)]
pub struct Decay<R> {
    /// The factors on the offset and the velocity that give the next offset, and the same for the next velocity.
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
        let fade = rate * ratio;
        let ringing = rate * (R::splat(1.0) - ratio * ratio).sqrt();
        let (sine, cosine) = (ringing * dt).sin_cos();
        let left = (-fade * dt).exp();
        let reach = sine / ringing * left;
        let cosine = cosine * left;
        Self { offset: (cosine + fade * reach, reach), velocity: (-rate * rate * reach, cosine - fade * reach) }
    }

    #[inline(always)]
    pub fn applied(self, offset: V3<R>, velocity: V3<R>) -> (V3<R>, V3<R>) {
        (offset * self.offset.0 + velocity * self.offset.1, offset * self.velocity.0 + velocity * self.velocity.1)
    }
}
