//! Inverse kinematics, gaze and footing, for one character or a lane of them.

pub mod bounds;
pub mod chain;
pub mod contact;
pub mod foothold;
pub mod gaze;
pub mod hips;
pub mod leg_reach;
pub mod lock;
mod newton;
pub mod swivel;
pub mod two_bone;

use kinerig_math::{Real, V3};

/// A smoothstep of `x`: 0 up to `from`, and 1 from `to` on.
#[inline(always)]
pub fn ramp<R: Real>(x: R, from: R, to: R) -> R {
    let t = ((x - from) / (to - from).max(R::splat(1e-12))).clamp(R::splat(0.0), R::splat(1.0));
    t * t * (R::splat(3.0) - t - t)
}

/// The vector, shortened to `max_length` if it is longer.
#[inline(always)]
pub fn clamp_length<R: Real>(v: V3<R>, max_length: R) -> V3<R> {
    let length = v.length();
    let max_length = max_length.max(R::splat(0.0));
    V3::select(length.le(max_length), v, v * (max_length / length))
}

/// The vector without its height.
#[inline(always)]
pub fn horizontal_part<R: Real>(v: V3<R>) -> V3<R> {
    V3::new(v.x, R::splat(0.0), v.z)
}

/// The vector that goes straight up by `height`.
#[inline(always)]
pub fn upward<R: Real>(height: R) -> V3<R> {
    V3::new(R::splat(0.0), height, R::splat(0.0))
}
