//! Softness, stretch, pole and swivel for `two-bone-ik`.

use kinerig_math::Q;
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::swivel::{SINGULARITY_COSINE, Swivel};
use kinerig_solve::ik::two_bone::{soften_reach, towards_pole};

use super::joint_chain::{BendSlots, LimbSlots};

record! {
    pub struct SwivelSlots for Swivel { swing: Quat, lag: Float }
}

kernel! {
    /// The distance that a limb spans for a target at `distance`. It falls behind near full length.
    pub fn soft_reach(limb: LimbSlots, distance: Float, softness: Float) -> Float {
        let length = limb.upper.length() + limb.lower.length();
        soften_reach(distance, length - length * softness, length)
    }
    /// The factor on the bones' lengths, and the gap that is left as a fraction of the limb's length.
    pub fn stretch_limb(limb: LimbSlots, distance: Float, reach: Float, stretch: Float) -> (Float, Float) {
        let one = L::splat(1.0);
        let length = limb.upper.length() + limb.lower.length();
        let reach = reach.min(length);
        let factor = (distance * reach.reciprocal_or(0.0)).min(stretch + 1.0).max(one);
        (factor, (distance - reach * factor).max(L::splat(0.0)) * length.reciprocal_or(0.0))
    }
    /// The root's swing once it is turned to the pole, the limb's axis, and whether the pole is nearly on that axis.
    pub fn swing_with_pole(bend: BendSlots, swing: Quat, pole: Vec3) -> (Quat, Vec3, Bool) {
        let axis = swing.rotate(bend.axis);
        let is_near_singular = (pole.length() * SINGULARITY_COSINE).le(pole.dot(axis).abs());
        (towards_pole(axis, swing.rotate(bend.hinge), pole) * swing, axis, is_near_singular)
    }
    /// Like [`swing_with_pole`], with no pole. It is singular where the swing is nearly a half turn.
    pub fn swing_without_pole(bend: BendSlots, swing: Quat) -> (Quat, Vec3, Bool) {
        (swing, swing.rotate(bend.axis), (swing.w * swing.w * 2.0 - 1.0).below(-SINGULARITY_COSINE))
    }
    /// Keeps the limb from spinning about its axis where its swing is nearly singular.
    pub fn stabilize_swivel(last: SwivelSlots, goal: (Quat, Vec3, Bool), dt: Float) -> SwivelSlots {
        let (swing, axis, is_near_singular) = goal;
        last.next(swing, axis, is_near_singular, dt)
    }
    /// Turns a swing further about the limb's axis.
    pub fn apply_swivel(swing: Quat, axis: Vec3, angle: Float) -> Quat { Q::about(axis, angle) * swing }
}
