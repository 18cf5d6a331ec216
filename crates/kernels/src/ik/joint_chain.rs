//! The two-bone solve that `two-bone-ik` and `foot-ik` share.

use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::two_bone::{Bend, Crossing, Limb};

record! {
    pub struct LimbSlots for Limb { upper: Vec3, lower: Vec3, fold: Vec3 }
    pub struct BendSlots for Bend { turn: Quat, axis: Vec3, hinge: Vec3 }
}

kernel! {
    /// Bends a limb to span `reach`. It gives the bend in the axes of the root's parent, and the swing of the root that
    /// then points the tip at the target.
    pub fn solve_limb[straight: f32, crossing: Crossing](
        limb: LimbSlots, reach: Float, root: Quat, target: Vec3
    ) -> (BendSlots, Quat) {
        let bend = limb.bend_to(reach, *straight, *crossing);
        let axis = root.rotate(bend.axis);
        let hinge = root.rotate(bend.hinge);
        (Bend { axis, hinge, ..bend }, Q::arc(axis, target.normalized_or(axis), hinge))
    }
}
