//! Mirroring a pose from left to right.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Affine, Q, V3};

use super::skeleton_info::{ModelTransform, SkeletonInfo};

/// Mirrors the poses of one skeleton. Each reflection is stored as the rotation whose matrix is its negative.
pub struct Mirror<'a> {
    skeleton_info: &'a SkeletonInfo,
    /// For each joint, from its twin's axes to its own.
    pub frames: Vec<Q<f32>>,
    /// Whether a joint lies below the hips, and so keeps its own bone's length.
    is_limb: Vec<bool>,
}

impl<'a> Mirror<'a> {
    /// Finds the reflections from the rest pose, if that is symmetric. Motion capture often has another zero pose, and
    /// then they are found from the mean of `poses`, in which the two sides are taken to do much the same.
    pub fn new(
        skeleton_info: &'a SkeletonInfo,
        hips: Option<usize>,
        poses: impl Iterator<Item = Vec<Transform>>,
    ) -> Self {
        let model = Q::new(skeleton_info.axes.left, 0.0);
        let twins = &skeleton_info.twins;
        let reflection_in = |rotations: &[Q<f32>], joint: usize| {
            (rotations[joint].conjugate() * model * rotations[twins[joint]]).normalized()
        };
        let rest: Vec<Q<f32>> = skeleton_info.rest.iter().map(|joint| joint.rotation).collect_vec();
        let mut mirror = Self::with_frames(
            skeleton_info,
            hips,
            (0..rest.len()).map(|joint| reflection_in(&rest, joint)).collect_vec(),
        );
        if let Some(hips) = hips.filter(|_| !is_symmetric(skeleton_info)) {
            let mean = mean_rotations(skeleton_info, hips, poses);
            for joint in (0..rest.len()).filter(|&joint| mirror.is_limb[joint] || joint == hips) {
                mirror.frames[joint] = fit_to_bone(skeleton_info, joint, reflection_in(&mean, joint));
            }
        }
        mirror
    }

    pub fn with_frames(skeleton_info: &'a SkeletonInfo, hips: Option<usize>, frames: Vec<Q<f32>>) -> Self {
        let joints = skeleton_info.skeleton.joints();
        let mut is_limb = vec![false; frames.len()];
        for &joint in skeleton_info.skeleton.order() {
            is_limb[joint] = joints[joint].parent.is_some_and(|parent| is_limb[parent] || Some(parent) == hips);
        }
        Self { skeleton_info, frames, is_limb }
    }

    pub fn reflect(&self, pose: &[Transform]) -> Vec<Transform> {
        let joints = self.skeleton_info.skeleton.joints();
        let model = Q::new(self.skeleton_info.axes.left, 0.0);
        let reflect = |(joint, &twin): (usize, &usize)| {
            let above = joints[joint].parent.map_or(model, |parent| self.frames[parent]);
            let own = self.frames[joint];
            let [from, to] = [twin, joint].map(|j| joints[j].rest.translation() * f32::from(self.is_limb[joint]));
            // Where a negative scale makes one side from the other, the reflection is in the joints' axes already.
            let rest = &self.skeleton_info.rest;
            let sign = |joint: usize| rest[joint].handedness() * rest[self.skeleton_info.twins[joint]].handedness();
            let moved = above.rotate((pose[twin].translation() - from).into());
            let translation = V3::from(to) - moved * joints[joint].parent.map_or(1.0, sign);
            let [own_turn, twin_turn] = [joint, twin].map(|j| joints[j].rest.half_turn());
            let rotation = Q::from(pose[twin].rotation());
            let rotation = above * twin_turn.map_or(rotation, |turn| rotation * turn) * own.conjugate();
            let rotation = own_turn.map_or(rotation, |turn| rotation * turn.conjugate()).normalized();
            let axes = Affine::rigid(V3::ZERO, own.conjugate());
            let scale = pose[twin].scale() * joints[twin].rest.scale().signum();
            let scale = glam::Vec3::from([axes.x, axes.y, axes.z].map(|axis| scale[axis.longest_axis()]));
            Transform::new(translation.into(), rotation.into(), scale * joints[joint].rest.scale().signum())
        };
        self.skeleton_info.twins.iter().enumerate().map(reflect).collect_vec()
    }
}

/// Whether twins rest across from each other, within a tenth of their distance from the middle.
fn is_symmetric(skeleton_info: &SkeletonInfo) -> bool {
    let at = |joint: usize| skeleton_info.axes.measure(skeleton_info.rest[joint].matrix.origin);
    let middle = skeleton_info.hips().map_or(V3::ZERO, at);
    let mut asymmetry = 0.0;
    let mut size = 0.0;
    for (joint, &twin) in skeleton_info.twins.iter().enumerate().filter(|(joint, twin)| joint != *twin) {
        let own = at(joint) - middle;
        let other = at(twin) - middle;
        asymmetry += (own - V3::new(-other.x, other.y, other.z)).length();
        size += own.length();
    }
    asymmetry <= 0.1 * size
}

/// Each joint's mean model rotation, with the body turned to face forward.
fn mean_rotations(
    skeleton_info: &SkeletonInfo,
    hips: usize,
    poses: impl Iterator<Item = Vec<Transform>>,
) -> Vec<Q<f32>> {
    let mut sums = vec![Q::IDENTITY.scaled(0.0); skeleton_info.rest.len()];
    for transforms in poses.map(|pose| skeleton_info.model_pose(&pose)) {
        let back = skeleton_info.axes.turn(-skeleton_info.facing(&transforms, hips));
        for (sum, ModelTransform { rotation, .. }) in sums.iter_mut().zip(transforms) {
            let q = back * rotation;
            *sum = sum.plus(q.scaled(1f32.copysign(sum.dot(q))));
        }
    }
    sums.into_iter().map(Q::normalized).collect_vec()
}

/// The reflection near `estimate` that takes the twin's bone onto the joint's. Most skeletons pair axes with axes.
fn fit_to_bone(skeleton_info: &SkeletonInfo, joint: usize, estimate: Q<f32>) -> Q<f32> {
    let joints = skeleton_info.skeleton.joints();
    let x = estimate.rotate(V3::axis(0)).nearest_axis();
    let axis_aligned = Q::frame(x, estimate.rotate(V3::axis(1)).reject_from_normalized(x).nearest_axis());
    let twins = &skeleton_info.twins;
    let offset = |child: usize| V3::from(joints[child].rest.translation());
    let children = || (0..joints.len()).filter(|&child| joints[child].parent == Some(joint));
    // What tells most of a joint in the middle is the line from one of its limbs to the other.
    let pair = children().find(|&child| twins[joint] == joint && twins[child] != child);
    let across = pair.map(|child| offset(child) - offset(twins[child])).map(|line| [line, -line]);
    let farthest = children().max_by(|&a, &b| offset(a).length().total_cmp(&offset(b).length()));
    let Some(bones) = across.or(farthest.map(|child| [offset(child), offset(twins[child])])) else {
        return axis_aligned;
    };
    let [own, twin] = bones.map(|bone| bone.normalized_or(V3::ZERO));
    if own == V3::ZERO || twin == V3::ZERO {
        return axis_aligned;
    }
    let near = if -axis_aligned.rotate(twin).dot(own) > 0.9 { axis_aligned } else { estimate };
    Q::arc(-near.rotate(twin), own, own.perpendicular()) * near
}
