//! How a body stands. Body space has +X to the body's left, +Y up and +Z ahead.

use glam::{Mat3, Quat, Vec3, Vec4};

use super::motion::{ModelPose, Motion};
use crate::body::{Humanoid, Limb, Tree};
use crate::collect::CollectVec;
use crate::portable;
use crate::skeleton::Skeleton;

/// The rotation that takes +Y to `y`, and +X as near to `x` as that allows.
pub(super) fn basis(y: Vec3, x: Vec3) -> Quat {
    let y = y.normalize_or(Vec3::Y);
    let x = x.reject_from_normalized(y).try_normalize().unwrap_or_else(|| y.any_orthonormal_vector());
    portable::normalize(Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))))
}

/// Measures of a body in a pose.
impl Humanoid {
    fn middle(pose: &ModelPose, pair: [Limb; 2], joint: impl Fn(Limb) -> usize) -> Vec3 {
        pose.positions[joint(pair[0])].midpoint(pose.positions[joint(pair[1])])
    }

    /// The point between the hip joints, which unlike the root is in the same place in every rig.
    pub(super) fn hip_centre(&self, pose: &ModelPose) -> Vec3 {
        Self::middle(pose, self.legs, |leg| leg.upper)
    }

    pub(super) fn trunk_direction(&self, pose: &ModelPose) -> Vec3 {
        (Self::middle(pose, self.arms, |arm| arm.upper) - self.hip_centre(pose)).normalize_or_zero()
    }

    /// From the ankles to the shoulders.
    pub(super) fn long_axis(&self, pose: &ModelPose) -> Vec3 {
        (Self::middle(pose, self.arms, |arm| arm.upper) - Self::middle(pose, self.legs, |leg| leg.end))
            .normalize_or_zero()
    }

    pub(super) fn left_direction(&self, pose: &ModelPose) -> Vec3 {
        pose.direction(self.legs[1].upper, self.legs[0].upper)
    }

    pub(super) fn leg_length(&self, pose: &ModelPose) -> f32 {
        let length = |a: usize, b: usize| pose.positions[a].distance(pose.positions[b]);
        self.legs.iter().map(|leg| length(leg.upper, leg.lower) + length(leg.lower, leg.end)).sum::<f32>() / 2.0
    }

    /// Whether the pose is a T, an A or the like, rather than bones laid along the axes.
    pub(super) fn is_standing_pose(&self, pose: &ModelPose) -> bool {
        let up = self.trunk_direction(pose);
        let left = self.left_direction(pose);
        let legs_hang = self.legs.iter().all(|leg| pose.direction(leg.end, leg.upper).dot(up) > 0.8);
        let arms_apart = self.arms.iter().zip([left, -left]).all(|(arm, outwards)| {
            let direction = pose.direction(arm.upper, arm.lower);
            direction.dot(outwards) > -0.3 && direction.dot(up) < 0.7
        });
        legs_hang && arms_apart && pose.direction(self.arms[1].upper, self.arms[0].upper).dot(left) > 0.8
    }

    /// How far a pose is from standing straight: 0 if it does, and about 1 for a crouch.
    fn slouch(&self, pose: &ModelPose, up: Vec3) -> f32 {
        let bones = self.legs.iter().flat_map(|leg| [(leg.lower, leg.upper), (leg.end, leg.lower)]);
        let legs: f32 = bones.map(|(low, high)| 1.0 - pose.direction(low, high).dot(up)).sum();
        let arms: f32 = self.arms.iter().map(|arm| 1.0 - pose.direction(arm.lower, arm.upper).dot(up).max(0.0)).sum();
        2.0 * (1.0 - self.trunk_direction(pose).dot(up)) + legs / 2.0 + arms / 20.0
    }
}

/// A standing pose estimated from a clip, in body space.
pub(super) struct Stance {
    pub pose: ModelPose,
    /// Whether the body is ever upright, so that gravity tells how the feet and head are level.
    pub upright: bool,
}

/// Averages the most upright frames with their heading taken out, so that the swings of a gait cancel.
/// Standing still counts most, and a foot while it is planted.
pub(super) fn from_motion(body: &Humanoid, skeleton: &Skeleton, motion: &Motion, up: Vec3) -> Stance {
    const UPRIGHT: f32 = 0.6;
    const SLOUCH_SPREAD: f32 = 0.15;
    let slouches: Vec<f32> = motion.frames.iter().map(|frame| body.slouch(frame, up)).collect_vec();
    let best = (0..slouches.len()).min_by(|&a, &b| slouches[a].total_cmp(&slouches[b])).unwrap_or(0);
    let upright = slouches[best] < UPRIGHT;
    let costs: Vec<f32> = (0..slouches.len())
        .map(|frame| slouches[frame] / SLOUCH_SPREAD + hip_motion_cost(body, motion, frame))
        .collect_vec();

    let tree = Tree::new(skeleton);
    let mut weights = vec![weights_from_costs(&costs)];
    let mut weights_of_joint = vec![0; skeleton.joints().len()];
    for leg in body.legs {
        let costs: Vec<f32> =
            (0..costs.len()).map(|frame| costs[frame] + foot_motion_cost(body, leg, motion, frame, up)).collect_vec();
        [leg.end]
            .into_iter()
            .chain(tree.descendants(leg.end))
            .for_each(|joint| weights_of_joint[joint] = weights.len());
        weights.push(weights_from_costs(&costs));
    }

    let to_body = |frame: &ModelPose| {
        basis(if upright { up } else { body.trunk_direction(frame) }, body.left_direction(frame)).conjugate()
    };
    let sample = motion.frames[best].rotated(to_body(&motion.frames[best]));
    let mut sums = vec![Vec4::ZERO; sample.rotations.len()];
    for (index, frame) in motion.frames.iter().enumerate() {
        let turn = to_body(frame);
        for (joint, sum) in sums.iter_mut().enumerate() {
            let rotation = turn * frame.rotations[joint];
            *sum += Vec4::from(rotation)
                * weights[weights_of_joint[joint]][index].copysign(portable::dot(rotation, sample.rotations[joint]));
        }
    }
    let mut pose = ModelPose {
        rotations: sums.into_iter().map(|sum| portable::normalize(Quat::from_vec4(sum))).collect_vec(),
        ..sample.clone()
    };
    for &joint in skeleton.order() {
        let Some(parent) = tree.parent(joint) else { continue };
        let change = pose.rotations[parent] * sample.rotations[parent].conjugate();
        pose.positions[joint] =
            pose.positions[parent] + portable::rotate(change, sample.positions[joint] - sample.positions[parent]);
    }
    Stance { pose, upright }
}

/// 1 for the lowest cost, falling by `e` with each unit above it.
fn weights_from_costs(costs: &[f32]) -> Vec<f32> {
    let min_cost = costs.iter().copied().fold(f32::INFINITY, f32::min);
    costs.iter().map(|cost| libm::expf(min_cost - cost)).collect_vec()
}

/// The poses before and after a frame, and the seconds between them.
fn neighbours(motion: &Motion, frame: usize) -> (&ModelPose, &ModelPose, f32) {
    let before = frame.saturating_sub(1);
    let after = (frame + 1).min(motion.frames.len() - 1);
    (&motion.frames[before], &motion.frames[after], (motion.times[after] - motion.times[before]).max(1e-3))
}

/// A cost for moving hips. It is the same throughout a gait, so as not to favour one phase.
fn hip_motion_cost(body: &Humanoid, motion: &Motion, frame: usize) -> f32 {
    /// Leg lengths a second, below any walk.
    const MOVING: f32 = 0.3;
    let (before, after, seconds) = neighbours(motion, frame);
    let speed = body.hip_centre(after).distance(body.hip_centre(before)) / seconds / body.leg_length(after);
    3.0 * (speed / MOVING).min(1.0)
}

/// A cost for a foot that is not resting flat: it turns, rises or falls, or is above the other. Its speed over the
/// ground is left out, since that tells nothing in a clip that walks on the spot.
fn foot_motion_cost(body: &Humanoid, leg: Limb, motion: &Motion, frame: usize, up: Vec3) -> f32 {
    /// Radians a second, leg lengths a second and leg lengths that each add 1.
    const TURNING: f32 = 0.5;
    const RISING: f32 = 0.1;
    const RAISED: f32 = 0.02;
    let (before, after, seconds) = neighbours(motion, frame);
    let now = &motion.frames[frame];
    let length = body.leg_length(now).max(f32::MIN_POSITIVE);
    let height = |pose: &ModelPose, leg: Limb| pose.positions[leg.end].dot(up) / length;
    let turned = 2.0 * (after.rotations[leg.end] * before.rotations[leg.end].conjugate()).xyz().length();
    let raised = height(now, leg) - height(now, body.legs[0]).min(height(now, body.legs[1]));
    (turned / TURNING + (height(after, leg) - height(before, leg)).abs() / RISING) / seconds + raised / RAISED
}
