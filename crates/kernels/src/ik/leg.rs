//! Kernels for: One leg of `foot-ik`: where its foot goes, and the joints that take it there.

use kinerig_math::Q;
use kinerig_runtime::executor::{Bool, Float, Matrix, Vec3, kernel, record};
use kinerig_solve::ik::contact::{Contact, Lock, Pace};
use kinerig_solve::ik::foothold::{Foothold, Stride};
use kinerig_solve::ik::two_bone::softened;
use kinerig_solve::ik::{level, upward};

use super::common::Spring;
use super::joint_chain::LimbSlots;
use super::terrain::PlaneSlots;

record! {
    pub struct PaceSlots for Pace { dt: Float, has_started: Float, size: Float, carried: Vec3 }
    pub struct ContactSlots for Contact { toe: Vec3, step: Vec3, lowest: Float, share: Float }
    pub struct LockSlots for Lock { spring: Spring, is_loose: Float }
    pub struct StrideSlots for Stride { ahead: Vec3, sole: Vec3, length: Float, gone: Float, peak: Float }
    pub struct FootholdSlots for Foothold { plane: PlaneSlots, shift: Vec3 }
}

kernel! {
    pub fn span(hip: Vec3, knee: Vec3, ankle: Vec3) -> Float { (knee - hip).length() + (ankle - knee).length() }
    pub fn height_over(floor: PlaneSlots, at: Vec3) -> Float { (at - floor.point).dot(floor.normal()) }
    pub fn pace_bound(speed: Float, body_speed: Float) -> Float { speed.max(body_speed * 0.45) }
    pub fn touched(last: ContactSlots, toe: (Vec3, Float), bounds: (Float, Float), pace: PaceSlots) -> ContactSlots {
        last.next(toe, bounds, pace)
    }
    pub fn locked(last: LockSlots, step: Vec3, share: (Float, Bool), release: (Float, Float), dt: Float) -> LockSlots {
        last.next(step, share.0 * L::from_mask(share.1), release, dt)
    }
    pub fn strode(last: StrideSlots, step: Vec3, foot: Vec3, planted: Float, pace: PaceSlots) -> StrideSlots {
        last.next(step, foot, planted, pace)
    }
    pub fn probes(stride: StrideSlots, toe: Vec3, shift: Vec3, size: Float) -> (Vec3, Vec3, Vec3, Vec3, Vec3, Vec3) {
        stride.probes(toe, shift, size).into()
    }
    pub fn support(stride: StrideSlots, planes: (PlaneSlots, PlaneSlots, PlaneSlots, PlaneSlots), size: Float) -> (PlaneSlots, Vec3) {
        stride.support(planes.into(), size)
    }
    pub fn carried(last: FootholdSlots, toe: (Vec3, Float), goal: FootholdSlots, obstacles: (PlaneSlots, PlaneSlots), pace: PaceSlots) -> FootholdSlots {
        last.next(toe, goal, obstacles.into(), pace)
    }
    /// The ankle in the world, and the sole's normal. `foot` goes from the ankle to the toe, which is `height` up.
    pub fn placed(hold: FootholdSlots, floor: PlaneSlots, foot: Vec3, height: Float, align: Float) -> (Vec3, Vec3) {
        let up = floor.normal();
let at = hold.plane.point + hold.shift;
        let normal = up.mix(hold.plane.normal(), align).normalized_or(up);
        let toe = level(at) + upward(hold.plane.height_at(at) + height / normal.y);
        (toe - Q::arc(up, normal, up.perpendicular()).rotate(foot), normal)
    }
    /// In the thigh's axes: backwards, by the way that the foot points.
    pub fn heelwards(thigh: Matrix, upper: Vec3, ankle: Vec3, toe: Vec3) -> Vec3 {
        let back = thigh.inverse_vector(ankle - toe).across(upper.normalized_or(upper));
        back.normalized_or(back)
    }
    /// A leg is soft only beyond where the pose has it.
    pub fn soft_reach(limb: LimbSlots, target: Vec3, softness: Float) -> Float {
        let length = limb.upper.length() + limb.lower.length();
        softened(target.length(), (limb.upper + limb.lower).length().max(length - length * softness), length)
    }
}
