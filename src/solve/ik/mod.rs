//! Inverse kinematics, gaze and footing, for one character or a lane of them.

pub(crate) mod bounds;
pub(crate) mod chain;
pub(crate) mod contact;
pub(crate) mod foothold;
pub(crate) mod gaze;
pub(crate) mod hips;
mod newton;
pub(crate) mod swivel;
pub(crate) mod two_bone;

use crate::math::{Real, V3};

/// 0 up to `from` and 1 from `to` on, with no kink between.
#[inline(always)]
pub(crate) fn ramp<R: Real>(x: R, from: R, to: R) -> R {
    let t = ((x - from) / (to - from).greater(R::splat(1e-12))).between(R::splat(0.0), R::splat(1.0));
    t * t * (R::splat(3.0) - t - t)
}

/// The vector, shortened to `most` if it is longer.
#[inline(always)]
pub(crate) fn at_most<R: Real>(v: V3<R>, most: R) -> V3<R> {
    let (length, most) = (v.length(), most.greater(R::splat(0.0)));
    V3::select(length.at_most(most), v, v * (most / length))
}

/// The vector without its height.
#[inline(always)]
pub(crate) fn level<R: Real>(v: V3<R>) -> V3<R> {
    V3::new(v.x, R::splat(0.0), v.z)
}

/// The vector that goes straight up by `height`.
#[inline(always)]
pub(crate) fn upward<R: Real>(height: R) -> V3<R> {
    V3::new(R::splat(0.0), height, R::splat(0.0))
}
