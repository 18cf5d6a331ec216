//! The critically damped spring, in closed form, so that the frame rate does not change its path.

use std::f32::consts::LN_2;

use kinerig_math::{Real, V3};

/// The product of stiffness and time at which a spring released at rest has come half of the way.
const HALF_WAY: f32 = 1.678_347;

/// The rate, per second, of the spring that closes half of a gap from rest in `half_life`.
#[inline(always)]
pub fn stiffness<R: Real>(half_life: R) -> R {
    R::splat(HALF_WAY) / half_life.max(R::splat(1e-9))
}

/// A spring's offset from its goal and its velocity, `dt` later.
#[inline(always)]
pub fn advance<R: Real>((offset, velocity): (R, R), stiffness: R, dt: R) -> (R, R) {
    let falloff = (-stiffness * dt).exp();
    let drift = velocity + offset * stiffness;
    (offset * falloff + drift * (dt * falloff), velocity * falloff - drift * (stiffness * (dt * falloff)))
}

/// A spring that follows a moving goal.
#[derive(Clone, Copy)]
pub struct CriticallyDampedSpring<R> {
    /// The offset from the goal.
    pub offset: V3<R>,
    pub velocity: V3<R>,
}

impl<R: Real> CriticallyDampedSpring<R> {
    /// The spring `dt` later, during which the goal has `moved` at a steady speed.
    #[inline(always)]
    pub fn next(self, moved: V3<R>, stiffness: R, dt: R) -> Self {
        // In a very short step most of the goal's move counts as a jump, since its speed would be so great that
        // rounding lost the other terms.
        let speed = moved * (R::splat(1.0) / dt.max(R::splat(1e-4)));
        let lag = speed * (R::splat(2.0) / stiffness);
        let offset = self.offset - (moved - speed * dt) + lag;
        let velocity = self.velocity - speed;
        let falloff = (-stiffness * dt).exp();
        let drift = velocity + offset * stiffness;
        let is_still = !dt.above(0.0) & stiffness.below(1e8);
        Self {
            offset: V3::select(is_still, self.offset - moved, (offset + drift * dt) * falloff - lag),
            velocity: V3::select(is_still, self.velocity, (velocity - drift * (stiffness * dt)) * falloff + speed),
        }
    }
}

/// The fraction of a gap that a first-order lag closes in `dt`.
#[inline(always)]
pub fn lag_fraction<R: Real>(dt: R, half_life: R) -> R {
    // 1 − e⁻ˣ by its series where the subtraction would cancel.
    let x = dt * LN_2 / half_life;
    let series = x * (x * (x * (1.0 / 6.0) - 0.5) + 1.0);
    let fraction = R::select(x.below(0.02), series, R::splat(1.0) - (-x).exp());
    R::select(half_life.above(0.0), fraction, R::splat(1.0))
}
