//! How high the hips go over uneven ground.

use kinerig_math::{Real, V3};

use super::contact::LegFrame;
use super::two_bone::soften_reach;
use super::{clamp_length, horizontal_part, ramp, upward};
use crate::spring::{CriticallyDampedSpring, lag_fraction, stiffness};

/// The half-life, in seconds, with which the hips come back up after sinking to keep a foot within reach. It spans a
/// few steps, so that they stay low in a gait that needs it, and do not dip at each step.
const RECOVERY_HALF_LIFE: f32 = 2.0;
/// The same once the ground under the feet is level.
const LEVEL_RECOVERY_HALF_LIFE: f32 = 0.25;
/// The legs a second at which a foot may pull the hips down from their spring, and at which it lets them go again. One
/// that drops faster, as over a stair's edge, waits for them.
const MAX_PULL: f32 = 0.45;
const MAX_RELEASE: f32 = 0.14;

/// How far the legs would have the hips rise.
#[derive(Clone, Copy)]
pub struct Lift<R> {
    /// How far the ground has risen under the lowest foot, and under the highest.
    pub lowest: R,
    pub highest: R,
    /// As `lowest`, but a foot that is about to step down counts as part of the way there.
    pub coming: R,
    /// The greatest lift that leaves every foot within reach.
    pub most: R,
}

impl<R: Real> Lift<R> {
    /// With one more leg, whose ground has `risen`, and whose `ankle` must be within `reach` of its `hip`. The hips
    /// anticipate its `descent`.
    #[inline(always)]
    pub fn with_leg(self, (risen, descent): (R, R), hip: V3<R>, ankle: V3<R>, reach: R) -> Self {
        // For a foot that is left far to the side, the hips do not go all the way down.
        let aside = horizontal_part(ankle - hip).length().min(reach * 0.85);
        let most = ankle.y + ((reach - aside) * (reach + aside)).sqrt() - hip.y;
        Self {
            lowest: self.lowest.min(risen),
            highest: self.highest.max(risen),
            coming: self.coming.min(risen - descent),
            most: self.most.min(most),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Hips<R> {
    /// Where they are in the world, at the height of the floor that would suit them.
    pub goal: V3<R>,
    /// The spring on which the hips follow that height.
    pub spring: CriticallyDampedSpring<R>,
    /// How far that height is below the lowest foot's ground.
    pub sunk: R,
}

impl<R: Real> Hips<R> {
    /// `under` is the point of the pose's floor under them. They go along an even `slope` with no lag.
    #[inline(always)]
    pub fn next(self, (under, slope): (V3<R>, V3<R>), lift: Lift<R>, half_life: R, frame: LegFrame<R>) -> Self {
        let LegFrame { dt, size, .. } = frame;
        let unevenness = ramp(lift.highest - lift.lowest + slope.length() * size, R::splat(0.0), size * 0.02);
        let recovery = R::splat(LEVEL_RECOVERY_HALF_LIFE).mix(R::splat(RECOVERY_HALF_LIFE), unevenness);
        let sunk = (self.sunk - self.sunk * lag_fraction(dt, recovery)).max(lift.lowest - lift.most).min(size);
        let goal = under + upward(lift.coming - sunk);
        let moved = goal - self.goal - frame.carried;
        let rise = (moved.y - slope.dot(moved)).clamp(-size, size) * frame.has_started;
        let CriticallyDampedSpring { offset, velocity } = self.spring.next(upward(rise), stiffness(half_life), dt);
        Self {
            goal,
            spring: CriticallyDampedSpring {
                offset: clamp_length(offset, size),
                velocity: clamp_length(velocity, size * 50.0),
            },
            sunk,
        }
    }

    /// How far the hips rise. They approach the greatest lift softly, but where no foot is moved they stay as they are
    /// posed. `last` and the second result are how far that holds them below their spring.
    #[inline(always)]
    pub fn lift(self, lift: Lift<R>, last: R, frame: LegFrame<R>) -> (R, R) {
        let lag = self.spring.offset.y + (lift.coming - lift.lowest);
        let zone = (lift.highest - lift.lowest + lag.abs() + self.sunk * 0.5).min(frame.size * 0.06);
        let sprung = lift.lowest - self.sunk + lag;
        let held = sprung - soften_reach(sprung, lift.most - zone, lift.most);
        let unit = frame.size * frame.dt;
        let gradual = held.clamp(last - unit * MAX_RELEASE, last + unit * MAX_PULL);
        let held = R::select(frame.has_started.above(0.0), gradual, held);
        (sprung - held, held.clamp(-frame.size, frame.size))
    }
}
