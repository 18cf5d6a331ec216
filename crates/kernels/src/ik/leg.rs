//! One leg of `foot-ik`: foot contact, prediction of the landing, and placement on the ground.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::contact::{Contact, LegFrame, ToeSample, ground_displacement};
use kinerig_solve::ik::foothold::{Foothold, Stride};
use kinerig_solve::ik::leg_reach::LegPose;
use kinerig_solve::ik::{horizontal_part, upward};

use super::common::Spring;
use super::terrain::PlaneSlots;

/// A knee must be bent the other way by more than this sine before it counts as folding that way. A blend that
/// overshoots bends it by less.
const REVERSED_SINE: f32 = 0.6;

record! {
    pub struct LegFrameSlots for LegFrame { dt: Float, has_started: Float, size: Float, carried: Vec3 }
    pub struct ContactSlots for Contact { toe: Vec3, step: Vec3, lowest: Float, share: Float, gait: Float }
    pub struct ToeSampleSlots for ToeSample { position: Vec3, height: Float, label: Float, body_step: Vec3 }
    pub struct LegPoseSlots for LegPose { hip: Vec3, ankle: Vec3, toe: Vec3, size: Float }
    pub struct StrideSlots for Stride { ahead: Vec3, sole: Vec3, length: Float, gone: Float, peak: Float }
    pub struct FootholdSlots for Foothold { plane: PlaneSlots, shift: Vec3 }
}

kernel! {
    pub fn leg_length(hip: Vec3, knee: Vec3, ankle: Vec3) -> Float { (knee - hip).length() + (ankle - knee).length() }
    pub fn height_above_floor(floor: PlaneSlots, at: Vec3) -> Float { (at - floor.point).dot(floor.normal()) }
    /// How far turning ground has carried a point. `velocity` is the ground's at `root`.
    pub fn carried_by_ground(velocity: Vec3, angular_velocity: Vec3, root: Vec3, at: Vec3, dt: Float) -> Vec3 {
        ground_displacement(velocity, angular_velocity, at - root, dt)
    }
    /// Updates how planted a foot is, given limits on its toe's speed and height.
    pub fn update_foot_contact(
        last: ContactSlots, toe: ToeSampleSlots, bounds: (Float, Float), frame: LegFrameSlots
    ) -> ContactSlots {
        last.next(toe, bounds, frame)
    }
    /// Updates the prediction of where a foot will land.
    pub fn update_stride(
        last: StrideSlots, step: Vec3, foot: Vec3, planted: Float, frame: LegFrameSlots
    ) -> StrideSlots {
        last.next(step, foot, planted, frame)
    }
    /// The six points under which the ground is sampled: four for [`landing_support`], and two for obstacles.
    pub fn ground_probe_points(
        stride: StrideSlots, toe: Vec3, shift: Vec3, size: Float
    ) -> (Vec3, Vec3, Vec3, Vec3, Vec3, Vec3) {
        stride.probes(toe, shift, size).into()
    }
    /// The plane that a foot will land on, and the offset that fits the foot to a stair.
    pub fn landing_support(
        stride: StrideSlots, planes: (PlaneSlots, PlaneSlots, PlaneSlots, PlaneSlots), shift: Vec3, size: Float
    ) -> (PlaneSlots, Vec3) {
        stride.support(planes.into(), shift, size)
    }
    /// Moves the plane under a foot towards its landing, over any obstacles. `last` and the first result are that and
    /// the spring on which the foot trails it. The others are where the foot is, and how much of the way down to the
    /// landing the hips should have gone already.
    pub fn update_foothold(
        last: (FootholdSlots, Spring), toe: (Vec3, Float, Float), goal: FootholdSlots, obstacles: (PlaneSlots, PlaneSlots),
        frame: LegFrameSlots
    ) -> ((FootholdSlots, Spring), FootholdSlots, Float) {
        let (last, lag) = last;
        let next = last.next(toe, goal, obstacles.into(), frame);
        let lag = next.trail(last, lag, frame);
        ((next, lag), next.trailed(lag.offset), next.descent(goal.plane, toe.1))
    }
    /// The ankle's position in the world, and the sole's normal. `foot` goes from the ankle to the toe, which is
    /// `height` above the floor.
    pub fn place_foot(
        foothold: FootholdSlots, floor: PlaneSlots, foot: Vec3, height: Float, align: Float
    ) -> (Vec3, Vec3) {
        let up = floor.normal();
        let at = foothold.plane.point + foothold.shift;
        let normal = up.mix(foothold.plane.normal(), align).normalized_or(up);
        let toe = horizontal_part(at) + upward(foothold.plane.height_at(at) + height / normal.y);
        (toe - Q::arc(up, normal, up.perpendicular()).rotate(foot), normal)
    }
    /// The direction from toe to heel, in the thigh's axes and at right angles to the thigh.
    pub fn heel_direction(thigh: Matrix, upper: Vec3, ankle: Vec3, toe: Vec3) -> Vec3 {
        let back = thigh.inverse_vector(ankle - toe).reject_from_normalized(upper.normalized_or(upper));
        back.normalized_or(back)
    }
    /// The way that a leg was last seen to fold, by more than the sine `straight`; zero until then. All vectors are in
    /// the thigh's axes.
    pub fn update_seen_fold[straight: f32](last: Vec3, upper: Vec3, lower: Vec3) -> Vec3 {
        let side = lower.normalized_or(lower).reject_from_normalized(upper.normalized_or(upper));
        let least = L::select(side.dot(last).below(0.0), L::splat(REVERSED_SINE), L::splat(*straight));
        V3::select(least.lt(side.length()), side, last)
    }
    pub fn seen_fold_or(seen: Vec3, usual: Vec3) -> Vec3 { seen.normalized_or(usual) }
    /// The distance that a leg spans, given its ankle's `targets` with and without the lock, and the bend that this adds.
    pub fn update_leg_span(
        last: Float, leg: LegPoseSlots, targets: (Vec3, Vec3), softness: Float, dt: Float
    ) -> (Float, Float) {
        leg.span((leg.within_fold(targets.0), leg.within_fold(targets.1)), last, softness, dt)
    }
    /// Where the ankle is at that distance, and how the foot is turned, for a `target` and a `tilt` of the foot.
    pub fn reach_foot(leg: LegPoseSlots, target: Vec3, tilt: Quat, span: Float) -> (Vec3, Quat) {
        leg.reach(leg.within_fold(target), tilt, span)
    }
}
