//! Kernels for: IK for an arm or a leg.

use kinerig_math::Q;
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::swivel::{NEAR, Swivel};
use kinerig_solve::ik::two_bone::{softened, towards_pole};

use super::joint_chain::{BendSlots, LimbSlots};

record! {
    pub struct SwivelSlots for Swivel { swing: Quat, lag: Float }
}

kernel! {
    pub fn soft_reach(limb: LimbSlots, distance: Float, softness: Float) -> Float {
        let length = limb.upper.length() + limb.lower.length();
        softened(distance, length - length * softness, length)
    }
    /// The factor on the bones, and the gap that is left.
    pub fn stretched(limb: LimbSlots, distance: Float, reach: Float, stretch: Float) -> (Float, Float) {
        let one = L::splat(1.0);
let length = limb.upper.length() + limb.lower.length();
        let reach = reach.min(length);
        let factor = (distance * reach.reciprocal_or(0.0)).min(stretch + 1.0).max(one);
        (factor, (distance - reach * factor).max(L::splat(0.0)) * length.reciprocal_or(0.0))
    }
    /// The swing, its axis, and whether it is near where it is singular.
    pub fn with_pole(bend: BendSlots, swing: Quat, pole: Vec3) -> (Quat, Vec3, Bool) {
        let axis = swing.rotate(bend.axis);
        let is_near = (pole.length() * NEAR).le(pole.dot(axis).abs());
        (towards_pole(axis, swing.rotate(bend.hinge), pole) * swing, axis, is_near)
    }
    pub fn without_pole(bend: BendSlots, swing: Quat) -> (Quat, Vec3, Bool) {
        (swing, swing.rotate(bend.axis), (swing.w * swing.w * 2.0 - 1.0).below(-NEAR))
    }
    pub fn steadied(last: SwivelSlots, goal: (Quat, Vec3, Bool), dt: Float) -> SwivelSlots {
        last.next(goal.0, goal.1, goal.2, dt)
    }
    pub fn swivelled(swing: Quat, axis: Vec3, angle: Float) -> Quat { Q::about(axis, angle) * swing }
}
