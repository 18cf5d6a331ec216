//! Whether a foot is planted, and the offset that then holds it still in the world.
//!
//! The lock has a weight, and is not a switch: it cancels that fraction of the foot's motion, and the offset springs
//! back for the rest of the time step. So no single frame decides anything, and the frame rate hardly matters.

use kinerig_math::{Real, V3};

use super::{clamp_length, horizontal_part, ramp};
use crate::spring::{CriticallyDampedSpring, stiffness};

/// The inputs of one frame for one leg. Lengths are in world space.
#[derive(Clone, Copy)]
pub struct LegFrame<R> {
    pub dt: R,
    /// 0 in the first frame, else 1.
    pub has_started: R,
    /// The leg's length.
    pub size: R,
    /// How far the ground has moved in this frame.
    pub carried: V3<R>,
}

#[derive(Clone, Copy)]
pub struct Contact<R> {
    /// Where the pose puts the toe.
    pub toe: V3<R>,
    /// How far it has moved over the ground in this frame.
    pub step: V3<R>,
    /// Its lowest recent height above the floor.
    pub lowest: R,
    /// From 0 in the air to 1 when planted.
    pub share: R,
}

impl<R: Real> Contact<R> {
    /// A toe is planted while it is slower than `speed` and within `band` of its lowest `height`.
    #[inline(always)]
    pub fn next(self, (toe, height): (V3<R>, R), (speed, band): (R, R), frame: LegFrame<R>) -> Self {
        let one = R::splat(1.0);
        let has_started = frame.has_started.above(0.0);
        let time_advances = frame.dt.above(0.0);
        let step = V3::select(
            has_started & time_advances,
            horizontal_part(toe - self.toe - frame.carried),
            V3::splat(V3::ZERO),
        );
        let lowest = R::select(has_started, (self.lowest + frame.size * frame.dt * 0.02).min(height), height);
        let lowest = lowest.clamp(-frame.size, frame.size * 0.2);
        // It takes more to lift a foot than to plant it.
        let speed = speed + speed * self.share * 0.7;
        let is_slow = one - ramp(step.length() * frame.dt.reciprocal_or(0.0), speed, speed * 1.6);
        let share = is_slow * (one - ramp(height - lowest, band, band * 2.0));
        Self { toe, step, lowest, share: R::select(has_started & !time_advances, self.share, share) }
    }
}

#[derive(Clone, Copy)]
pub struct Lock<R> {
    /// From where the pose puts the foot to where it is shown.
    pub spring: CriticallyDampedSpring<R>,
    /// 1 while a planted foot is on its way back, having been left too far.
    pub is_loose: R,
}

impl<R: Real> Lock<R> {
    /// Holds `share` of `step`, up to an offset of `slack`.
    #[inline(always)]
    pub fn next(self, step: V3<R>, share: R, (slack, half_life): (R, R), dt: R) -> Self {
        let zero = V3::splat(V3::ZERO);
        let is_loose = self.is_loose.above(0.0);
        let hold = R::select(is_loose, R::splat(0.0), share);
        let velocity = V3::select(hold.above(0.99), zero, self.spring.velocity);
        let held = CriticallyDampedSpring { offset: self.spring.offset - step * hold, velocity };
        let spring = held.next(zero, stiffness(half_life), dt - dt * hold);
        let offset = clamp_length(V3::select(hold.above(0.9999), held.offset, spring.offset), slack);
        let bound = slack * R::select(is_loose, R::splat(0.05), R::splat(0.999));
        let is_loose =
            R::select(dt.above(0.0), R::from_mask(bound.lt(offset.length()) & share.above(0.5)), self.is_loose);
        Self {
            spring: CriticallyDampedSpring { offset, velocity: clamp_length(spring.velocity, slack * 100.0) },
            is_loose,
        }
    }
}
