//! A clip as model-space poses.

use glam::{Quat, Vec3};

use crate::clip::Clip;
use crate::collect::CollectVec;
use crate::diagnostic::Result;
use crate::limits::{Limits, exceeded};
use crate::portable;
use crate::skeleton::Skeleton;
use crate::transform::Transform;

/// A pose in model space.
#[derive(Clone)]
pub(super) struct ModelPose {
    pub rotations: Vec<Quat>,
    pub positions: Vec<Vec3>,
}

impl ModelPose {
    pub fn new(skeleton: &Skeleton, local_pose: &[Transform]) -> Self {
        let positions =
            skeleton.model_matrices(local_pose).iter().map(|matrix| matrix.translation.into()).collect_vec();
        Self {
            rotations: skeleton.model_rotations(local_pose).into_iter().map(portable::normalize).collect_vec(),
            positions,
        }
    }

    pub fn rest(skeleton: &Skeleton) -> Self {
        Self::new(skeleton, &skeleton.rest_pose())
    }

    pub fn sample(clip: &Clip, skeleton: &Skeleton, time: f32) -> Self {
        let mut local_pose = skeleton.rest_pose();
        clip.sample(time, &mut local_pose, &mut []);
        Self::new(skeleton, &local_pose)
    }

    /// The whole pose turned about the origin.
    pub fn rotated(&self, by: Quat) -> Self {
        Self {
            rotations: self.rotations.iter().map(|&rotation| by * rotation).collect_vec(),
            positions: self.positions.iter().map(|&position| portable::rotate(by, position)).collect_vec(),
        }
    }

    /// The unit vector from one joint to another, or zero.
    pub fn direction(&self, from: usize, to: usize) -> Vec3 {
        (self.positions[to] - self.positions[from]).normalize_or_zero()
    }
}

/// A clip at each of its keys; at least one frame.
pub(super) struct Motion {
    pub times: Vec<f32>,
    pub frames: Vec<ModelPose>,
}

impl Motion {
    /// `other_joints` counts against the limit as well, since each frame becomes a pose of that many joints.
    pub fn sample(clip: &Clip, skeleton: &Skeleton, other_joints: usize, limits: &Limits) -> Result<Self> {
        let times = key_times(clip);
        if times.len().saturating_mul(skeleton.joints().len() + other_joints) > limits.baked_transforms {
            let what = format!("retargeting clip `{}`", clip.name);
            return Err(exceeded(&what, "baked_transforms", limits.baked_transforms).into());
        }
        Ok(Self { frames: times.iter().map(|&time| ModelPose::sample(clip, skeleton, time)).collect_vec(), times })
    }
}

/// The times of all keys, and more between distant ones, where other bone frames would interpolate another path.
fn key_times(clip: &Clip) -> Vec<f32> {
    const SAME_TIME: f32 = 1e-4;
    const LONGEST_GAP: f32 = 1.0 / 29.0;
    const FILL_RATE: f32 = 60.0;
    const MAX_STEPS_PER_GAP: f32 = 256.0;
    let mut lists: Vec<&[f32]> = clip.tracks.iter().map(|track| track.times()).collect_vec();
    lists.dedup();
    let mut keys = lists.concat();
    tiny_sort::stable::sort_by(&mut keys, f32::total_cmp);
    keys.dedup_by(|later, earlier| *later - *earlier < SAME_TIME);
    let mut times = vec![keys.first().copied().unwrap_or(0.0)];
    for pair in keys.windows(2) {
        let gap = pair[1] - pair[0];
        let steps = if gap > LONGEST_GAP { (gap * FILL_RATE).ceil().min(MAX_STEPS_PER_GAP) } else { 1.0 };
        times.extend((1..steps as usize).map(|step| (pair[0] + gap * step as f32 / steps).min(pair[1])));
        times.push(pair[1]);
    }
    times
}

/// The shortest rotation from one direction to another; the identity if either is zero.
pub(super) fn shortest_arc(from: Vec3, to: Vec3) -> Quat {
    if from == Vec3::ZERO || to == Vec3::ZERO { Quat::IDENTITY } else { portable::from_rotation_arc(from, to) }
}
