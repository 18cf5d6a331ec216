//! The two-bone solve that `two-bone-ik` and `foot-ik` share.

use kinerig_math::{Q, Real, V3};
use kinerig_runtime::executor::{Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::two_bone::{Bend, Limb};

record! {
    pub struct LimbSlots for Limb { upper: Vec3, lower: Vec3, fold: Vec3 }
    pub struct BendSlots for Bend { turn: Quat, axis: Vec3, hinge: Vec3 }
}

/// A bend in the axes of the root's parent, and the swing of the root that then points the tip at the target.
#[inline(always)]
fn swung<R: Real>(bend: Bend<R>, root: Q<R>, target: V3<R>) -> (Bend<R>, Q<R>) {
    let axis = root.rotate(bend.axis);
    let hinge = root.rotate(bend.hinge);
    (Bend { axis, hinge, ..bend }, Q::arc(axis, target.normalized_or(axis), hinge))
}

kernel! {
    /// Bends a limb to span `reach`. It also gives the swing of the root that then points the tip at the target.
    pub fn solve_limb[straight: f32](limb: LimbSlots, reach: Float, root: Quat, target: Vec3) -> (BendSlots, Quat) {
        swung(limb.bend_to(reach, *straight), root, target)
    }
    /// Like [`solve_limb`], for a limb that is then turned to a pole.
    pub fn solve_limb_for_pole[straight: f32](
        limb: LimbSlots, reach: Float, root: Quat, target: Vec3
    ) -> (BendSlots, Quat) {
        swung(limb.bend_for_pole(reach, *straight), root, target)
    }
}
