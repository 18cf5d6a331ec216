//! A chain of joints as the IK solvers see it: bones of fixed length, in the space of its root's parent.

use kinerig_anim::{BodyKind, CollectVec, MapEach};
use kinerig_kernels::algebra;
use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Quat, Vec3};
use kinerig_solve::ik::two_bone::OVERSTRETCHED_SINE;

use crate::bind::{Context, JointId, View};
use crate::operators::posed::Posed;

/// The sine of a bend that is too slight to say which way a limb folds.
const STRAIGHT_SINE: f32 = 0.02;
/// The sine of the most that a straight leg is bowed.
const BOWED_SINE: f32 = 0.1;

enum LimbKind {
    Arm,
    Leg,
    Unknown,
}

/// The way that a limb folds where its pose is too straight to say.
pub(super) struct Fold {
    /// Where the lower bone swings, in the root's axes.
    pub direction: V3<f32>,
    /// The sine of the bend up to which the pose counts as straight. It is small where the direction is a guess.
    pub straight_sine: f32,
}

/// At least two joints, each the parent of the next.
#[derive(Clone)]
pub(super) struct JointChain<'a> {
    cx: &'a Context<'a>,
    pub joints: Vec<JointId>,
}

impl<'a> JointChain<'a> {
    pub fn new(cx: &'a Context<'a>, joints: Vec<JointId>) -> Self {
        Self { cx, joints }
    }

    pub fn tip(&self) -> JointId {
        self.joints[self.joints.len() - 1]
    }

    /// The joints that the solver turns: all but the tip.
    pub fn turning(&self) -> &[JointId] {
        &self.joints[..self.joints.len() - 1]
    }

    /// The local rotations of all joints but the tip.
    pub fn rotations(&self, view: View) -> Vec<Quat> {
        self.turning().iter().map(|&joint| self.cx.rotation(joint, view)).collect_vec()
    }

    /// The vector from each joint to the next, in the joint's own axes, with the scales along the chain applied.
    pub fn bones(&self, view: View) -> Vec<Vec3> {
        let cx = self.cx;
        let mut inherited = None;
        let mut scale = None;
        let bone = |pair: &[JointId]| {
            if !cx.is_compensated(pair[0]) {
                inherited = scale;
            }
            let own = cx.scale(pair[0], view);
            let own = *scale.insert(inherited.map_or(own, |inherited| algebra::times(cx, inherited, own)));
            algebra::times(cx, own, cx.translation(pair[1], view))
        };
        self.joints.windows(2).map(bone).collect_vec()
    }

    /// The vector from the root to a model-space point, in the chain's space.
    pub fn root_to_point(&self, posed: &Posed<'_>, point: Vec3) -> Vec3 {
        let cx = self.cx;
        let root = self.joints[0];
        let local = algebra::inverse_point(cx, posed.matrix(cx.parent(root)), point);
        let offset = algebra::subtract(cx, local, cx.translation(root, View::Current));
        if cx.is_compensated(root) {
            algebra::times(cx, cx.scale(cx.parent(root), View::Current), offset)
        } else {
            offset
        }
    }

    /// The tip's local rotation that gives it the model rotation `goal`, under the others' `rotations`.
    pub fn tip_rotation(&self, posed: &Posed<'_>, rotations: &[Quat], goal: Quat) -> Quat {
        let cx = self.cx;
        let above = posed.rotation(cx.parent(self.joints[0]));
        algebra::relative(cx, rotations.iter().fold(above, |above, &local| algebra::multiply(cx, above, local)), goal)
    }

    /// The chain as two bones, in the root's axes: the vector from the root to the joint at `middle`, the vector from
    /// there to the tip, and the rotation of that joint's parent.
    pub fn halves(&self, middle: usize, view: View) -> (Vec3, Vec3, Quat) {
        let cx = self.cx;
        let bones = self.bones(view);
        let rotations = self.rotations(view);
        let mut halves = [Some(bones[0]), None];
        let mut rotation = cx.zero();
        let mut parent = cx.zero();
        for (index, (&bone, &local)) in bones.iter().zip(&rotations).enumerate().skip(1) {
            parent = if index == middle { rotation } else { parent };
            rotation = algebra::multiply(cx, rotation, local);
            let half = &mut halves[usize::from(index >= middle)];
            let bone = algebra::rotate(cx, rotation, bone);
            *half = Some(half.map_or(bone, |half| algebra::add(cx, half, bone)));
        }
        let [upper, lower] = halves.map_each(|half| half.unwrap_or_else(|| cx.zero()));
        (upper, lower, parent)
    }

    /// The index of the inner joint that is nearest to half of the way along.
    pub fn middle(&self) -> usize {
        let lengths: Vec<f32> =
            self.bones(View::Rest).into_iter().map(|bone| self.cx.at_rest(bone).length()).collect_vec();
        let half = 0.5 * lengths.iter().sum::<f32>();
        let mut distance = 0.0;
        let off_centre = lengths[..lengths.len() - 1].iter().map(|length| {
            distance += length;
            (distance - half).abs()
        });
        off_centre.zip(1..).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, index)| index)
    }

    /// The direction in which the rest pose is bent at `middle`, in the root's axes, if the sine of that bend is above
    /// `min_sine`.
    pub fn rest_fold(&self, middle: usize, min_sine: f32) -> Option<V3<f32>> {
        let (upper, lower, _) = self.halves(middle, View::Rest);
        let [upper, lower] = [upper, lower].map_each(|half| self.cx.at_rest(half).normalized_or(V3::ZERO));
        Some(lower.reject_from_normalized(upper))
            .filter(|side| side.length() > min_sine)
            .map(|side| side.normalized_or(side))
    }

    /// The way that anatomy folds the chain at `middle`, in the root's axes: a leg backwards, and an arm forwards. What
    /// is neither counts as a leg if it hangs down at rest, and is otherwise only guessed to fold forwards.
    fn anatomical_fold(&self, middle: usize) -> (V3<f32>, LimbKind) {
        /// The cosine of the angle within which a limb lies along one of the body's axes.
        const ALONG: f32 = 0.85;
        let cx = self.cx;
        let root = self.joints[0];
        let Affine { y: up, z: forward, .. } = cx.body_axes();
        let [from, to] = [root, self.tip()].map_each(|joint| cx.at_rest(cx.model_position(joint, View::Rest)));
        let direction = (to - from).normalized_or(V3::ZERO);
        let is_arm = cx.body().arms.iter().any(|arm| cx.body_joint(arm.lower) == self.joints[middle]);
        let is_knee = cx.body().legs.iter().any(|leg| cx.body_joint(leg.lower) == self.joints[middle]);
        let is_leg = (is_knee && cx.body().kind == BodyKind::Humanoid) || direction.dot(up) < -ALONG;
        let (in_model, kind) = match (is_arm, is_leg) {
            (true, _) => (if direction.dot(forward) > ALONG { up } else { forward }, LimbKind::Arm),
            (false, true) => (-forward, LimbKind::Leg),
            (false, false) => (forward, LimbKind::Unknown),
        };
        // The chain's bones have the root's own scale applied, and so its sign too.
        let handedness = cx.handedness(root) * cx.at_rest(cx.scale(root, View::Rest)).x.signum();
        (cx.at_rest(cx.model_rotation(root, View::Rest)).conjugate().rotate(in_model) * handedness, kind)
    }

    /// The way that the chain folds at `middle`: as the rest pose is bent, unless that bend is slight and anatomy knows
    /// better.
    pub fn fold(&self, middle: usize) -> Fold {
        /// The cosine of the angle within which a slight bend at rest agrees with anatomy.
        const AGREEMENT: f32 = 0.7;
        let (anatomical, kind) = self.anatomical_fold(middle);
        let agrees = |direction: &V3<f32>| direction.dot(anatomical) > AGREEMENT;
        let clear = self.rest_fold(middle, OVERSTRETCHED_SINE);
        let known = clear.or_else(|| match kind {
            LimbKind::Arm => Some(self.rest_fold(middle, STRAIGHT_SINE).filter(agrees).unwrap_or(anatomical)),
            // Legs are often a few degrees bowed or knock-kneed.
            LimbKind::Leg => Some(self.rest_fold(middle, BOWED_SINE).filter(agrees).unwrap_or(anatomical)),
            LimbKind::Unknown => self.rest_fold(middle, STRAIGHT_SINE),
        });
        match known {
            Some(direction) => Fold { direction, straight_sine: OVERSTRETCHED_SINE },
            None => Fold { direction: anatomical, straight_sine: STRAIGHT_SINE },
        }
    }

    /// The local rotations of all but the tip, once the root is turned by `swing` and the joint at `middle`, whose
    /// parent has the rotation `parent` in the root's axes, by `turn`.
    pub fn solved(&self, swing: Quat, (middle, parent): (usize, Quat), turn: Quat) -> Vec<Quat> {
        let cx = self.cx;
        let mut rotations = self.rotations(View::Current);
        let turn = algebra::relative(cx, parent, algebra::multiply(cx, turn, parent));
        rotations[0] = algebra::multiply(cx, swing, rotations[0]);
        rotations.get_mut(middle).into_iter().for_each(|local| *local = algebra::multiply(cx, turn, *local));
        rotations
    }
}
