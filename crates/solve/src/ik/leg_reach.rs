//! How a leg reaches a foot that is moved away from its hip: the knee straightens a little, then the heel lifts, and at
//! last the whole foot does.

use kinerig_math::{Q, Real, V3};

use super::two_bone::soften_reach;
use super::{clamp_length, horizontal_part, upward};

/// In legs: the reach that lifting the heel may add to a planted foot, and that lifting the whole foot may.
const HEEL_REACH: f32 = 0.04;
const FOOT_REACH: f32 = 0.015;

/// Where a leg's joints are.
#[derive(Clone, Copy)]
pub struct LegPose<R> {
    pub hip: V3<R>,
    pub ankle: V3<R>,
    pub toe: V3<R>,
    /// The leg's length.
    pub size: R,
}

impl<R: Real> LegPose<R> {
    /// The leg's length less its soft zone, but never less than the distance from hip to ankle that it is posed with.
    #[inline(always)]
    pub fn usable_length(self, softness: R) -> R {
        (self.ankle - self.hip).length().max(self.size - self.size * softness)
    }

    /// The most that turning the foot about its toe can bring the ankle nearer to the hip.
    #[inline(always)]
    fn heel_range(self) -> R {
        let nearest = ((self.hip - self.toe).length() - (self.ankle - self.toe).length()).abs();
        ((self.ankle - self.hip).length() - nearest).max(R::splat(0.0))
    }

    /// How far from the hip the knee takes the ankle, for a foot at `distance`. From `start` on it gives up half of its
    /// remaining slack at most, since a knee that goes straight snaps.
    #[inline(always)]
    fn knee_reach(self, distance: R, start: R) -> R {
        soften_reach(distance, start, start.mix(self.size, R::splat(0.5)))
    }

    /// By how many legs the foot, if moved by `offset`, is further away than it can be and still look planted.
    #[inline(always)]
    pub fn overreach(self, offset: V3<R>) -> R {
        let moved = Self { ankle: self.ankle + offset, toe: self.toe + offset, ..self };
        let spare = (moved.heel_range() * 0.6).min(self.size * HEEL_REACH) + self.size * FOOT_REACH;
        let distance = (moved.ankle - self.hip).length();
        (distance - self.knee_reach(distance, (self.ankle - self.hip).length()) - spare) * self.size.reciprocal_or(0.0)
    }

    /// Where the ankle can be when it should be at `target` with the foot turned by `tilt`, and the foot's turn then.
    /// The ground alone would have it at `grounded`, which the knee follows exactly as far as its usable length.
    #[inline(always)]
    pub fn reach(self, (target, grounded): (V3<R>, V3<R>), tilt: Q<R>, softness: R) -> (V3<R>, Q<R>) {
        let foot = tilt.rotate(self.toe - self.ankle);
        let moved = Self { ankle: target, toe: target + foot, ..self };
        let distance = (target - self.hip).length();
        let exact =
            (grounded - self.hip).length().clamp((self.ankle - self.hip).length(), self.usable_length(softness));
        let reach = self.knee_reach(distance, exact);

        let range = moved.heel_range();
        let heel_lift = moved.heel_lift(soften_reach(distance - reach, range * 0.5, range * 0.85));
        let leg = moved.toe - heel_lift.rotate(foot) - self.hip;
        let aside = horizontal_part(leg).length().min(reach * 0.85);
        let rise = (-leg.y - ((reach - aside) * (reach + aside)).sqrt()).max(R::splat(0.0));
        (self.hip + clamp_length(leg + upward(rise), reach), heel_lift * tilt)
    }

    /// The least turn of the foot about its toe that brings the ankle nearer to the hip by `gain`.
    #[inline(always)]
    fn heel_lift(self, gain: R) -> Q<R> {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let foot = self.ankle - self.toe;
        let to_hip = self.hip - self.toe;
        let from = foot.normalized_or(foot);
        let to = to_hip.normalized_or(to_hip);
        let distance = (self.ankle - self.hip).length();
        // The law of cosines, in the squared sine of half of the angle at the toe.
        let before = ((from - to).dot(from - to) * 0.25).min(one);
        let closed = gain * (distance + distance - gain) * (foot.length() * to_hip.length() * 4.0).reciprocal_or(0.0);
        let after = (before - closed).clamp(zero, one);
        let sine = (before * (one - after)).sqrt() - (after * (one - before)).sqrt();
        let cosine = ((one - before) * (one - after)).sqrt() + (before * after).sqrt();
        Q::new(from.cross(to).normalized_or(V3::splat(V3::ZERO)) * sine, cosine).normalized()
    }
}
