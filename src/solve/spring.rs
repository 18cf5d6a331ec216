//! The critically damped spring, in closed form, so that the frame rate does not change its path.

use std::f32::consts::LN_2;

use crate::math::Real;

/// The product of stiffness and time at which a spring let go at rest has come half of the way.
const HALF_WAY: f32 = 1.678_347;

/// The rate, per second, of the spring that closes half of a gap from rest in `half_life`.
#[inline(always)]
pub(crate) fn stiffness<R: Real>(half_life: R) -> R {
    R::splat(HALF_WAY) / half_life.greater(R::splat(1e-9))
}

/// A spring's offset from its goal and its velocity, `dt` later.
#[inline(always)]
pub(crate) fn advance<R: Real>((offset, velocity): (R, R), stiffness: R, dt: R) -> (R, R) {
    let (fading, drift) = ((-stiffness * dt).exponential(), velocity + offset * stiffness);
    (offset * fading + drift * (dt * fading), velocity * fading - drift * (stiffness * (dt * fading)))
}

/// The share of a gap that a first-order lag closes in `dt`.
#[inline(always)]
pub(crate) fn share<R: Real>(dt: R, half_life: R) -> R {
    // 1 − e⁻ˣ by its series where the subtraction would cancel.
    let x = dt * LN_2 / half_life;
    let series = x * (x * (x * (1.0 / 6.0) - 0.5) + 1.0);
    let share = R::select(x.below(0.02), series, R::splat(1.0) - (-x).exponential());
    R::select(half_life.above(0.0), share, R::splat(1.0))
}
