//! Where a gaze goes, and how it gets there. Angles are vectors of yaw, pitch and zero, about a body that faces +z.

use std::f32::consts::PI;

use kinerig_math::{Q, Real, V3};

use super::{clamp_length, ramp};
use crate::spring::CriticallyDampedSpring;

/// The widest yaw limit. A wider one would leave no room behind the body in which to change sides.
const MAX_YAW_LIMIT: f32 = PI * 17.0 / 18.0;

#[inline(always)]
pub fn angles_of<R: Real>(v: V3<R>) -> V3<R> {
    V3::new(R::atan2(v.x, v.z), R::atan2(v.y, (v.x * v.x + v.z * v.z).sqrt()), R::splat(0.0))
}

/// The rotation that adds `turn` to a gaze at the angles `posed`, with no roll.
#[inline(always)]
pub fn rotation<R: Real>(posed: V3<R>, turn: V3<R>) -> Q<R> {
    let (sine, cosine) = posed.x.sin_cos();
    Q::about(V3::splat(V3::new(0.0, 1.0, 0.0)), turn.x) * Q::about(V3::new(-cosine, R::splat(0.0), sine), turn.y)
}

/// Which shoulder the gaze looks over while its target is behind the body.
#[derive(Clone, Copy)]
pub struct Shoulder<R> {
    /// From −1 to 1.
    pub side: R,
    /// 1 while the target is so far behind that `side` depends on where it came from.
    pub is_behind: R,
}

impl<R: Real> Shoulder<R> {
    /// The gaze crosses over as the target goes on from right behind, and only crosses back once it has come as far
    /// the other way. So it neither flips, nor sways with the body.
    #[inline(always)]
    pub fn next(self, yaw: R, limit: R) -> Self {
        let one = R::splat(1.0);
        let gap = R::splat(PI) - limit.clamp(R::splat(0.0), R::splat(MAX_YAW_LIMIT));
        let nearest = one.times_sign_of(yaw);
        let from = gap * 0.1;
        let to = gap * 0.6;
        let from_behind = R::splat(PI) - yaw.abs();
        let was = R::select(self.is_behind.above(0.0), self.side, nearest) * nearest;
        let side = was.max(ramp(from_behind, from, to) * 2.0 - 1.0) * nearest;
        Self { side, is_behind: R::from_mask(from_behind.lt(to)) }
    }

    /// The angles of a direction, within `limits`: the most yaw, pitch up and pitch down.
    #[inline(always)]
    pub fn limited(self, direction: V3<R>, limits: V3<R>) -> V3<R> {
        let zero = R::splat(0.0);
        let angles = angles_of(direction);
        let max_yaw = limits.x.clamp(zero, R::splat(MAX_YAW_LIMIT));
        let side = R::select(self.is_behind.above(0.0), self.side, R::splat(1.0).times_sign_of(angles.x));
        let yaw = R::select(angles.x.abs().le(max_yaw), angles.x, side * max_yaw);
        // Straight up or down any yaw would do, and a target that passes there would flip it.
        let yaw = yaw * ramp(R::splat(0.5 * PI) - angles.y.abs(), zero, R::splat(0.17));
        V3::new(yaw, angles.y.clamp(-limits.z.max(zero), limits.y.max(zero)), zero)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Easing {
    /// At a steady speed.
    Linear,
    /// Fastest at once, by a first-order lag.
    Out,
    /// On a critically damped spring.
    Inertial,
}

impl Easing {
    /// The gaze's offset from a goal that has `moved`. It takes `time` to arrive, or to be within a hundredth.
    #[inline(always)]
    pub fn next<R: Real>(
        self,
        last: CriticallyDampedSpring<R>,
        moved: V3<R>,
        (time, top_speed): (R, R),
        dt: R,
    ) -> CriticallyDampedSpring<R> {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let uneased = last.offset - moved;
        let is_slow = time.above(1e-6);
        let time = time.max(R::splat(1e-6));
        let CriticallyDampedSpring { offset, velocity } = match self {
            Self::Inertial => last.next(moved, R::splat(6.638) / time, dt),
            Self::Out => {
                let x = dt * 4.605 / time;
                let falloff = (-x).exp();
                let mean = R::select(x.below(0.01), one - x * 0.5, (one - falloff) / x);
                CriticallyDampedSpring { offset: last.offset * falloff - moved * mean, ..last }
            }
            Self::Linear => {
                let distance = uneased.length();
                let speed = last.velocity.x;
                let speed = R::select(dt.above(0.0), speed.max(distance / (time + dt)), speed);
                let left = distance - speed * dt;
                CriticallyDampedSpring {
                    offset: clamp_length(uneased, left),
                    velocity: V3::new(R::select(left.above(0.0), speed, zero), zero, zero),
                }
            }
        };
        let step = V3::select(is_slow, offset, V3::splat(V3::ZERO)) - uneased;
        CriticallyDampedSpring {
            offset: uneased + clamp_length(step, top_speed * dt),
            velocity: clamp_length(velocity, top_speed),
        }
    }
}
