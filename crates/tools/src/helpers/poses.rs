//! The poses that examples are made in.

use glam::Vec3;
use kinerig_anim::{Clip, CollectVec, Skeleton, Transform, portable};
use kinerig_math::Random;

pub(super) type Pose = Vec<Transform>;

/// Each component within ±1.
fn random_vector(random: &mut Random) -> Vec3 {
    Vec3::new(random.uniform(), random.uniform(), random.uniform()) * 2.0 - 1.0
}

/// A joint's rotation from rest as a rotation vector, which is what drives helpers.
pub(super) fn rotation_from_rest(skeleton: &Skeleton, pose: &[Transform], joint: usize) -> Vec3 {
    let rotation = kinerig_math::Q::from(skeleton.joints()[joint].rest.rotation().inverse() * pose[joint].rotation());
    rotation.normalized().expmap().into()
}

pub(super) fn sample(skeleton: &Skeleton, clip: &Clip, time: f32) -> Pose {
    let mut pose = skeleton.rest_pose();
    clip.sample(time, &mut pose, &mut []);
    pose
}

/// `count` poses, as many from each clip, evenly spaced.
pub(super) fn of_clips(skeleton: &Skeleton, clips: &[&Clip], count: usize) -> Vec<Pose> {
    let pose = |index: usize| {
        let place = (index as f32 + 0.5) / count as f32 * clips.len() as f32;
        let clip = clips[(place as usize).min(clips.len() - 1)];
        sample(skeleton, clip, place.fract() * clip.duration())
    };
    (0..if clips.is_empty() { 0 } else { count }).map(pose).collect_vec()
}

/// A pose in which each joint on its own takes one of the rotations that it has in `seen`, somewhat further and aside.
/// That keeps a helper from leaning on joints that only happen to move together.
pub(super) fn shuffled(skeleton: &Skeleton, seen: &[Pose], random: &mut Random) -> Pose {
    // Short of the half turn, where rotation vectors jump.
    const MAX_ANGLE: f32 = 2.8;
    let local = |joint: usize| {
        let rest = skeleton.joints()[joint].rest;
        let pose = &seen[((random.uniform() * seen.len() as f32) as usize).min(seen.len() - 1)];
        let own = rotation_from_rest(skeleton, pose, joint);
        let further = own * (0.6 + random.uniform()) + random_vector(random) * (0.1 + 0.15 * own.length());
        pose[joint].with_rotation(rest.rotation() * portable::from_scaled_axis(further.clamp_length_max(MAX_ANGLE)))
    };
    (0..skeleton.joints().len()).map(local).collect_vec()
}
