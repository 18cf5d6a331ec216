//! A chain of joints as the IK solvers see it: bones of fixed length, in the space of its root's parent.

use kinerig_kernels::algebra;
use kinerig_math::V3;
use kinerig_runtime::executor::{Quat, Vec3};

use crate::bind::{Context, JointId, View};
use crate::operators::posed::Posed;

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
        self.turning().iter().map(|&joint| self.cx.rotation(joint, view)).collect()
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
        self.joints.windows(2).map(bone).collect()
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
        let [upper, lower] = halves.map(|half| half.unwrap_or_else(|| cx.zero()));
        (upper, lower, parent)
    }

    /// The index of the inner joint that is nearest to half of the way along.
    pub fn middle(&self) -> usize {
        let lengths: Vec<f32> = self.bones(View::Rest).into_iter().map(|bone| self.cx.at_rest(bone).length()).collect();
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
        let [upper, lower] = [upper, lower].map(|half| self.cx.at_rest(half).normalized_or(V3::ZERO));
        Some(lower.reject_from_normalized(upper))
            .filter(|side| side.length() > min_sine)
            .map(|side| side.normalized_or(side))
    }

    /// The bend direction for a straight chain, from anatomy: a limb that hangs down at rest folds backwards, and any
    /// other forwards.
    pub fn default_fold(&self) -> V3<f32> {
        let cx = self.cx;
        let root = self.joints[0];
        let [from, to] = [root, self.tip()].map(|joint| cx.at_rest(cx.model_position(joint, View::Rest)));
        let forward = V3::axis(2) * if (to - from).normalized_or(V3::ZERO).y < -0.85 { -1.0 } else { 1.0 };
        cx.at_rest(cx.model_rotation(root, View::Rest)).conjugate().rotate(forward)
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
