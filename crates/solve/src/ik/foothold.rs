//! The ground that a foot stands on, or is carried over.
//!
//! A foot in the air heads for the ground where it will land, and closes the gap by distance, not by time. It is thus
//! exact on any even slope, and has arrived when it lands on a stair.

use kinerig_math::{Real, V3};

use super::contact::LegFrame;
use super::{clamp_length, horizontal_part, ramp, upward};
use crate::spring::CriticallyDampedSpring;

/// How far a foot goes on beyond its toe joint and its ankle, in lengths of the sole between them.
const TIP: f32 = 0.5;
const HEEL: f32 = 0.35;
/// How far the hips go down a stair for each unit that the swinging foot goes on.
const DESCENT_SLOPE: f32 = 0.18;
/// The stiffness, per second, of the spring on which a foot follows its foothold. That changes course at each edge and
/// with each new guess of the landing, and the foot trails it by 30 ms.
const STIFFNESS: f32 = 65.0;

#[derive(Clone, Copy)]
pub struct Plane<R> {
    pub point: V3<R>,
    /// The rise for each unit along x and along z.
    pub slope: V3<R>,
}

impl<R: Real> Plane<R> {
    /// `steepest` is the most rise for each unit.
    #[inline(always)]
    pub fn new(point: V3<R>, normal: V3<R>, steepest: R) -> Self {
        let run = normal.y.abs().max(normal.length() * 1e-3);
        Self { point, slope: clamp_length(horizontal_part(-normal) * run.reciprocal_or(0.0), steepest) }
    }

    #[inline(always)]
    pub fn height_at(self, at: V3<R>) -> R {
        self.point.y + self.slope.dot(at - self.point)
    }

    #[inline(always)]
    pub fn normal(self) -> V3<R> {
        V3::new(-self.slope.x, R::splat(1.0), -self.slope.z).normalized_or(V3::splat(V3::new(0.0, 1.0, 0.0)))
    }
}

/// Predicts where a foot will land, from the length of its last stride.
#[derive(Clone, Copy)]
pub struct Stride<R> {
    /// From the toe to the predicted landing point.
    pub ahead: V3<R>,
    /// From the ankle to the toe, level, as it was when the foot last lay flat.
    pub sole: V3<R>,
    /// The length of the last stride, how much of this one is gone, and its top speed.
    pub length: R,
    pub gone: R,
    pub peak: R,
}

impl<R: Real> Stride<R> {
    /// `step` is how far the toe has been moved, and `foot` goes from the ankle to the toe.
    #[inline(always)]
    pub fn next(self, step: V3<R>, foot: V3<R>, planted: R, frame: LegFrame<R>) -> Self {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let time_advances = frame.dt.above(0.0);
        let distance = step.length();
        let free = one - planted;
        let speed = distance * frame.dt.reciprocal_or(0.0);
        let gone = (self.gone + distance * free).min(frame.size * 10.0);
        let peak = self.peak.max(speed);

        // A foot that slows down is about to land, whatever the last stride says.
        let ratio = speed * peak.reciprocal_or(0.0);
        let cube = ratio * ratio * ratio;
        let limit = (gone * cube / (one - cube).max(R::splat(1e-3))).min(speed * 0.5);
        let predicted = R::select(self.length.above(0.0), self.length - gone, speed * 0.15);
        let left = (predicted.min(limit).max(speed * 0.03) * free).min(frame.size * 4.0);

        let flat = horizontal_part(foot);
        let size = foot.length();
        let lies_flat = (size * 0.7).lt(flat.length()) & planted.below(0.95);
        let sole =
            V3::select(lies_flat | !frame.has_started.above(0.0), flat.normalized_or(flat) * (size * 0.9), self.sole);
        let has_landed = planted.above(0.95);
        Self {
            ahead: V3::select(time_advances, step * (left * distance.reciprocal_or(0.0)), self.ahead),
            sole: clamp_length(sole, size),
            length: R::select(has_landed & (frame.size * 0.15).lt(gone), gone, self.length),
            gone: R::select(has_landed, zero, gone),
            peak: R::select(has_landed, zero, peak.min(frame.size * 50.0)),
        }
    }

    /// Where to look for ground: under the tip, toe, ankle and heel as they will land, a little before the foot as it is
    /// now, and under its trailing end.
    #[inline(always)]
    pub fn probes(self, toe: V3<R>, shift: V3<R>, size: R) -> [V3<R>; 6] {
        let landing = toe + self.ahead;
        let now = toe + shift;
        let tip = self.sole * R::splat(TIP);
        let heel = self.sole * R::splat(-1.0 - HEEL);
        let is_backwards = self.ahead.dot(self.sole).below(0.0);
        let front = V3::select(is_backwards, heel, tip);
        let back = V3::select(is_backwards, tip, heel);
        let before = now + front + clamp_length(self.ahead, size * 0.25);
        [landing + tip, landing, landing - self.sole, landing + heel, before, now + back]
    }

    /// The plane that the foot will stand on, from the ground under its tip, toe, ankle and heel, and how far it must go
    /// on so that the toe is on that, and neither end inside a stair. `shift` is how far it is moved already.
    #[inline(always)]
    pub fn support(self, [tip, toe, ankle, heel]: [Plane<R>; 4], shift: V3<R>, size: R) -> (Plane<R>, V3<R>) {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let stair = size * 0.04;
        // The sole lies across a bend in the ground, but stands level on the upper of two stairs.
        let above = ankle.point.y - toe.height_at(ankle.point);
        let bridged = above * (one - ramp(above.abs(), stair * 0.5, stair));
        let slope = toe.slope - self.sole * (bridged * self.sole.dot(self.sole).reciprocal_or(0.0));
        let plane = Plane { point: V3 { y: toe.point.y + (above - bridged).max(zero), ..toe.point }, slope };
        let climbs = stair.lt(tip.point.y - plane.height_at(tip.point));
        let heel_above = heel.point.y - plane.height_at(heel.point);
        let trails = stair.lt(heel_above);
        // A foot that is making for the upper stair keeps to it, since a late change of mind would jerk the hips down.
        let stays = trails & shift.dot(self.sole).lt(self.sole.dot(self.sole) * -0.3);
        let point = plane.point + upward(R::select(stays, heel_above, zero));
        let onward = R::select(stair.lt(above), -one, R::from_mask(trails) * HEEL);
        let onward = R::select(climbs, R::splat(TIP), R::select(stays, R::splat(-1.0 - HEEL), onward));
        (
            Plane { point: V3::select(climbs, tip.point, point), slope: V3::select(climbs, tip.slope, slope) },
            self.sole * onward,
        )
    }
}

#[derive(Clone, Copy)]
pub struct Foothold<R> {
    /// The plane that is used as the floor under the toe.
    pub plane: Plane<R>,
    /// How far the foot is moved to fit a stair.
    pub shift: V3<R>,
}

impl<R: Real> Foothold<R> {
    /// Moves to `toe`, which is `left` from landing on `goal` and `clearance` above its lowest. `obstacles` are the ground
    /// before the foot and under it.
    #[inline(always)]
    pub fn next(
        self,
        (toe, left, clearance): (V3<R>, R, R),
        goal: Self,
        obstacles: [Plane<R>; 2],
        frame: LegFrame<R>,
    ) -> Self {
        let was = self.plane.point + frame.carried;
        let size = frame.size;
        let distance = R::select(frame.dt.above(0.0), horizontal_part(toe - was).length(), R::splat(0.0));
        let kept = left * (left + distance).reciprocal_or(0.0);
        let height = goal.plane.height_at(toe);
        let gap = (was.y - goal.plane.height_at(was)).clamp(size * -3.0, size * 3.0);
        // It rises early, to clear the edges on the way.
        let closed = gap * R::select(gap.below(0.0), kept * kept, kept);

        let before = (obstacles[0].height_at(toe) - height).min(left * 2.0);
        let under = (obstacles[1].height_at(toe) - height).min(left * 2.0);
        let near = size * 0.1 / (size * 0.1 + distance);
        let cleared = closed.max(before + (closed - before) * near).max(under);
        let limit = distance * 1.25 + size * frame.dt * (R::splat(2.0) - kept * 1.8);
        let gap = (gap + (cleared - gap).clamp(-limit, limit)) * frame.has_started;

        let has_started = frame.has_started.above(0.0);
        let open = R::splat(1.0) - kept;
        let slope = self.plane.slope + clamp_length((goal.plane.slope - self.plane.slope) * open, limit * 2.0 / size);
        // A toe that has stopped may still be moved until it is down.
        let settling = (clearance - size * 0.01).clamp(R::splat(0.0), size * 0.04) * frame.dt * 50.0;
        let shift = self.shift + clamp_length((goal.shift - self.shift) * open, distance * 0.7 + settling);
        Self {
            plane: Plane {
                point: V3 { y: height + gap, ..toe },
                slope: V3::select(has_started, clamp_length(slope, R::splat(20.0)), goal.plane.slope),
            },
            shift: clamp_length(V3::select(has_started, shift, goal.shift), size),
        }
    }

    /// Advances the spring on which the foot trails this, which was `last` before. It has no lag along an even slope.
    #[inline(always)]
    pub fn trail(self, last: Self, lag: CriticallyDampedSpring<R>, frame: LegFrame<R>) -> CriticallyDampedSpring<R> {
        let at = self.plane.point - frame.carried;
        let moved = (self.shift - last.shift + upward(at.y - last.plane.height_at(at))) * frame.has_started;
        let next = lag.next(clamp_length(moved, frame.size), R::splat(STIFFNESS), frame.dt);
        CriticallyDampedSpring {
            offset: clamp_length(next.offset, frame.size),
            velocity: clamp_length(next.velocity, frame.size * 50.0),
        }
    }

    /// Where the foot is, at this `offset` of that spring.
    #[inline(always)]
    pub fn trailed(self, offset: V3<R>) -> Self {
        let point = self.plane.point + upward(offset.y);
        Self { plane: Plane { point, ..self.plane }, shift: self.shift + horizontal_part(offset) }
    }

    /// How far this is above an even ramp down to the `landing`, which is `left` ahead. A foot stays high until it has
    /// cleared a stair's edge and then drops, so the hips go down that ramp instead.
    #[inline(always)]
    pub fn descent(self, landing: Plane<R>, left: R) -> R {
        (self.plane.point.y - landing.height_at(self.plane.point) - left * DESCENT_SLOPE).max(R::splat(0.0))
    }
}
