//! How a leg reaches a foot that is moved away from its hip: the knee straightens a little, then the heel lifts, and at
//! last the whole foot does.

use kinerig_math::{Q, Real, V3};

use super::two_bone::soften_reach;
use super::{clamp_length, horizontal_part, ramp, upward};

/// In legs: the reach that lifting the heel may add to a planted foot, and that lifting the whole foot may.
const HEEL_REACH: f32 = 0.04;
const FOOT_REACH: f32 = 0.015;
/// By how many seconds the knee lags behind the lock, and how many legs a foot may dip meanwhile.
const KNEE_LAG: f32 = 0.03;
const MAX_DIP: f32 = 0.0009;
/// The knee starts to leave the reach to the heel earlier by this share of the lock's offset. A foot that is far behind
/// catches up fast, and would otherwise set the knee off with a jerk.
const HANDOVER_SHARE: f32 = 0.06;
/// In legs: a heel that can add less reach than this takes a smaller share of what is missing.
const FULL_HEEL_RANGE: f32 = 0.02;
/// In legs: how far under its hip the ground may lift an ankle.
const FOLDED_DEPTH: f32 = 0.3;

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

    /// The `target` of the ankle, but not lifted into the hip, as by a run up steep stairs, where the leg would flip.
    #[inline(always)]
    pub fn within_fold(self, target: V3<R>) -> V3<R> {
        let highest = self.hip.y - self.size * FOLDED_DEPTH + horizontal_part(target - self.hip).length() * 0.6;
        V3 { y: target.y.min(highest.max(self.ankle.y)), ..target }
    }

    /// The most that turning the foot about its toe can bring the ankle nearer to the hip.
    #[inline(always)]
    fn heel_range(self) -> R {
        let nearest = ((self.hip - self.toe).length() - (self.ankle - self.toe).length()).abs();
        ((self.ankle - self.hip).length() - nearest).max(R::splat(0.0))
    }

    /// A knee that spans `start` gives up half of its remaining slack at most, since one that goes straight snaps.
    #[inline(always)]
    fn longest_span(self, start: R) -> R {
        start.mix(self.size, R::splat(0.5))
    }

    /// How far from the hip the knee takes the ankle, for a foot at `distance`. It follows exactly as far as `start`.
    #[inline(always)]
    fn knee_reach(self, distance: R, start: R) -> R {
        soften_reach(distance, start, self.longest_span(start))
    }

    /// By how many legs the foot, if moved by `offset`, is further away than it can be and still look planted.
    #[inline(always)]
    pub fn overreach(self, offset: V3<R>) -> R {
        let moved = Self { ankle: self.ankle + offset, toe: self.toe + offset, ..self };
        let spare = (moved.heel_range() * 0.5).min(self.size * HEEL_REACH) + self.size * FOOT_REACH;
        let distance = (moved.ankle - self.hip).length();
        (distance - self.knee_reach(distance, (self.ankle - self.hip).length()) - spare) * self.size.reciprocal_or(0.0)
    }

    /// How far a foot that is `overreach` legs out of reach is let go, within 0…1. One with a toe first rolls off the
    /// ground, as it was about to; one with none would only hover.
    #[inline(always)]
    pub fn letting_go(self, overreach: R) -> R {
        let roll = ((self.toe - self.ankle).length() * self.size.reciprocal_or(0.0)).min(R::splat(0.12));
        ramp(overreach, roll * 0.5 - 0.005, roll + 0.01)
    }

    /// How far from the hip the knee takes an ankle that should be at `target`. The ground alone would have it at
    /// `grounded`, which the knee follows exactly as far as its usable length.
    ///
    /// Near straight, a millimetre at the foot is a centimetre at the knee, so the bend that the lock adds lags a little.
    /// `last` and the second result are that bend, as a change in the square root of the leg's slack.
    #[inline(always)]
    pub fn span(self, (target, grounded): (V3<R>, V3<R>), last: R, softness: R, dt: R) -> (R, R) {
        let zero = R::splat(0.0);
        let distance = (target - self.hip).length();
        let unlocked = (grounded - self.hip).length();
        let exact = unlocked.clamp((self.ankle - self.hip).length(), self.usable_length(softness));
        let handover = exact - (target - grounded).length() * HANDOVER_SHARE;
        let span = soften_reach(distance, handover, self.longest_span(exact));
        let bend = (self.size - span).max(zero).sqrt();
        let wanted = bend - (self.size - self.knee_reach(unlocked, exact)).max(zero).sqrt();
        // This fraction trails a steady change by the same time at any frame rate.
        let added = last + (wanted - last) * (dt / (dt + KNEE_LAG));
        let shown = (bend + (added - wanted)).max(zero);
        let span = span + (bend - shown) * (bend + shown);
        (soften_reach(span, distance, distance + self.size * MAX_DIP), added)
    }

    /// Where the ankle is, at `span` from the hip, when it should be at `target` with the foot turned by `tilt`, and the
    /// foot's turn then.
    #[inline(always)]
    pub fn reach(self, target: V3<R>, tilt: Q<R>, span: R) -> (V3<R>, Q<R>) {
        let zero = R::splat(0.0);
        let foot = tilt.rotate(self.toe - self.ankle);
        let moved = Self { ankle: target, toe: target + foot, ..self };
        let shortfall = (target - self.hip).length() - span;
        let range = moved.heel_range();
        // Near the end of that range the foot is in line with the leg, and turns fast for little gain.
        let share = (range * (self.size * FULL_HEEL_RANGE).reciprocal_or(0.0)).min(R::splat(1.0));
        let heel_lift = moved.heel_lift(soften_reach(shortfall.max(zero) * share, range * 0.3, range * 0.65));
        // What is left goes straight up or down, so that the toe does not slide.
        let leg = moved.toe - heel_lift.rotate(foot) - self.hip;
        let aside = horizontal_part(leg).length().min(span * 0.85);
        let rise = (-leg.y - ((span - aside) * (span + aside)).sqrt()).max(shortfall.min(zero));
        (self.hip + clamp_length(leg + upward(rise), span), heel_lift * tilt)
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
