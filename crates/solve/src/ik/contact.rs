//! Whether a foot is planted, from the contact that the pose carries and from how the foot moves over the ground.

use kinerig_math::{Real, V3};

use super::{horizontal_part, ramp};
use crate::spring::lag_fraction;

/// The share of its gait's speed below which a toe is planted: if the pose has it in the air, if the pose does not say,
/// and if the pose has it planted.
const GAIT_SHARES: [f32; 3] = [0.2, 0.33, 0.5];
/// A toe counts less and less as planted up to this many times its limit of speed, so that it comes to rest smoothly.
const SPEED_RANGE: f32 = 2.2;
/// By what share a planted toe may get faster while it stays right down, up to as many legs a second.
const HYSTERESIS: f32 = 0.5;
/// The half-life, in seconds, of the memory that a leg moves against the body.
const GAIT_HALF_LIFE: f32 = 0.2;

/// The inputs of one frame for one leg. Lengths are in world space.
#[derive(Clone, Copy)]
pub struct LegFrame<R> {
    pub dt: R,
    /// 0 in the first frame, else 1.
    pub has_started: R,
    /// The leg's length.
    pub size: R,
    /// How far the ground there has moved in this frame.
    pub carried: V3<R>,
}

impl<R: Real> LegFrame<R> {
    /// How far a point has moved over the ground in this frame.
    #[inline(always)]
    pub fn step(self, from: V3<R>, to: V3<R>) -> V3<R> {
        let has_moved = self.has_started.above(0.0) & self.dt.above(0.0);
        V3::select(has_moved, horizontal_part(to - from - self.carried), V3::splat(V3::ZERO))
    }
}

/// How far the ground that is now `arm` from the root has come in `dt`. `velocity` is the ground's at the root.
#[inline(always)]
pub fn ground_displacement<R: Real>(velocity: V3<R>, angular_velocity: V3<R>, arm: V3<R>, dt: R) -> V3<R> {
    // The chord of the arc that ends there, by its series in the angle.
    let turn = angular_velocity * dt;
    let tangent = (velocity + angular_velocity.cross(arm)) * dt;
    let inward = turn.cross(tangent);
    let squared = turn.dot(turn).min(R::splat(4.0));
    let half = R::splat(0.5) - squared * (1.0 / 24.0);
    let sixth = R::splat(1.0 / 6.0) - squared * (1.0 / 120.0);
    tangent - inward * half + turn.cross(inward) * sixth
}

/// What is known of a toe in one frame.
#[derive(Clone, Copy)]
pub struct ToeSample<R> {
    /// Where the pose puts it, and how far above the floor that is.
    pub position: V3<R>,
    pub height: R,
    /// The pose's contact: 1 for planted, −1 for in the air, 0 for unknown.
    pub label: R,
    /// How far the body has moved over the ground in this frame.
    pub body_step: V3<R>,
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
    /// The body's speed over the ground, as far as the leg's own motion accounts for it.
    pub gait: R,
}

impl<R: Real> Contact<R> {
    /// A toe is planted while it is slower than `speed` and within `band` of its lowest height. In a gait one that
    /// is well within that may be faster, and the more so the surer the pose is of its contact.
    #[inline(always)]
    pub fn next(self, toe: ToeSample<R>, (speed, band): (R, R), frame: LegFrame<R>) -> Self {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let has_started = frame.has_started.above(0.0);
        let per_second = frame.dt.reciprocal_or(0.0);
        let step = frame.step(self.toe, toe.position);
        let toe_speed = step.length() * per_second;
        // The floor of a capture drifts, so the lowest height creeps up, and quickly under a toe that rests above it.
        let rests_above = (one - self.share) * (one - ramp(toe_speed, speed, speed * SPEED_RANGE));
        let creep = frame.size * frame.dt * (rests_above * 0.5 + 0.02);
        let lowest = R::select(has_started, self.lowest + creep, frame.size * 0.12).min(toe.height);
        let lowest = lowest.clamp(-frame.size, frame.size * 0.3);

        // A body that walks in place has no gait over the ground, and neither has one that is carried as it stands.
        let remembered = self.gait - self.gait * lag_fraction(frame.dt, R::splat(GAIT_HALF_LIFE));
        let swing = ((step - toe.body_step).length() * per_second * 3.0).max(remembered);
        let gait = R::select(frame.dt.above(0.0), swing.min(toe.body_step.length() * per_second), self.gait);
        let planted = toe.label.max(zero);
        let lifted = (-toe.label).max(zero);
        let [if_lifted, if_unknown, if_planted] = GAIT_SHARES;
        let gait_share = planted * (if_planted - if_unknown) + lifted * (if_lifted - if_unknown) + if_unknown;
        // The height half way through the frame, or as it is a moment before or after if that is lower.
        let rise = (toe.position.y - self.toe.y - frame.carried.y) * frame.has_started;
        let height = toe.height - lowest - rise * 0.5 - rise.abs() * per_second * (1.0 / 120.0);
        let is_down = one - ramp(height, band * 0.6, band * 1.2);
        let stays = self.share * (one - ramp(toe.height - lowest, band * 0.2, band * 0.5));
        let in_gait = gait * gait_share * is_down;
        let speed = speed.max(in_gait + in_gait.min(frame.size) * stays * HYSTERESIS);
        let is_slow = one - ramp(toe_speed, speed, speed * SPEED_RANGE);
        let is_low = one - ramp(height, band, band * 2.0);
        let share = R::select(has_started & !frame.dt.above(0.0), self.share, is_slow * is_low.max(planted));
        Self { toe: toe.position, step, lowest, share, gait: gait.min(frame.size * 50.0) }
    }
}
