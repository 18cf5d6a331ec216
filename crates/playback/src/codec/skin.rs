//! Error as it shows on the skin, and how much each channel of a clip moves the skin.

use kinerig_anim::{CollectVec, Transform};
use kinerig_math::{Affine, Q, Real, V3};

use super::placement::CHANNELS;
use crate::skeleton_info::{ModelTransform, SkeletonInfo};

/// How far from its joint the skin is taken to be, in metres.
pub(super) const SKIN_DISTANCE: f32 = 0.05;
/// The shares of the bound that one channel may take by being held constant, and that all of a chain may.
const CONSTANT_SHARE: f32 = 0.03;
const CHAIN_CONSTANT_SHARE: f32 = 0.25;

/// The length of a joint's longest axis.
pub(super) fn size(joint: &ModelTransform) -> f32 {
    [joint.matrix.x, joint.matrix.y, joint.matrix.z].map(V3::length).into_iter().fold(1e-12, f32::max)
}

/// The size at which a joint's skin is [`SKIN_DISTANCE`] from it. That is its size at rest, unless it is hidden at rest
/// by a scale near zero, and `grows` far beyond that.
pub(super) fn reference_size(at_rest: f32, grows: f32) -> f32 {
    const MAX_GROWTH: f32 = 8.0;
    at_rest.max(grows / MAX_GROWTH)
}

/// The most that a joint's skin moves from one model matrix to another, in metres. The skin moves by at most
/// `skin_factor` times the Frobenius norm of the change in the joint's axes.
#[inline(always)]
pub(super) fn skin_error<R: Real>(exact: Affine<R>, other: Affine<R>, unit: f32, skin_factor: f32) -> R {
    let moved = (other.origin - exact.origin).length();
    // Far from the origin a float is coarser than any bound.
    let float_precision = exact.origin.length() * (2.0 * f32::EPSILON);
    let x = other.x - exact.x;
    let y = other.y - exact.y;
    let z = other.z - exact.z;
    (moved - float_precision).max(R::splat(0.0)) * unit + (x.dot(x) + y.dot(y) + z.dot(z)).sqrt() * skin_factor
}

/// The square of the angle between two rotations that are near each other.
#[inline(always)]
pub(super) fn squared_angle<R: Real>(a: Q<R>, b: Q<R>) -> R {
    let difference = a.plus(b.scaled(R::splat(-1.0).times_sign_of(a.dot(b))));
    difference.dot(difference) * 4.0
}

/// At how many even places the error is measured between two frames, in which the joints make these `turns` in radians.
/// An error turns with the joints above it, so the further a chain turns, the more peaks it may have.
pub(super) fn probe_count(skeleton_info: &SkeletonInfo, turns: &[f32]) -> usize {
    const PROBES_PER_RADIAN: f32 = 3.0;
    const MAX_PAIRS: usize = 12;
    let skeleton = &skeleton_info.skeleton;
    let mut sums = turns.to_vec();
    for &joint in skeleton.order() {
        sums[joint] += skeleton.joints()[joint].parent.map_or(0.0, |parent| sums[parent]);
    }
    let pairs = (0.5 * PROBES_PER_RADIAN * sums.into_iter().fold(0.0, f32::max)) as usize;
    1 + 2 * pairs.min(MAX_PAIRS)
}

/// How far two transforms differ in a channel. For rotations that are near each other it is the angle.
fn distance(a: &Transform, b: &Transform, channel: usize) -> f32 {
    match channel {
        0 => squared_angle(Q::from(a.rotation()), b.rotation().into()).sqrt(),
        1 => V3::from(a.translation() - b.translation()).length(),
        _ => V3::from(a.scale() - b.scale()).length(),
    }
}

/// The extremes of one joint over a clip.
#[derive(Clone)]
struct JointRange {
    first: Transform,
    /// For each channel, the farthest that it gets from `first`.
    deviations: [f32; 3],
    translation: f32,
    scale: f32,
}

/// The extremes of a clip's poses.
#[derive(Default)]
pub(super) struct PoseRanges(Vec<JointRange>);

/// A track that has to be stored for each segment.
pub(super) struct AnimatedTrack {
    pub joint: usize,
    pub channel: usize,
    /// The most metres that the skin moves for a unit change of the channel.
    pub lever: f32,
}

/// A clip's tracks, sorted by how they are stored. Each list is in the order of the [`CHANNELS`].
pub(super) struct Tracks {
    pub animated: Vec<AnimatedTrack>,
    /// Each with its joint and its channel.
    pub constant: Vec<(usize, usize)>,
    /// The values of the channels that are constant or at rest.
    pub still_pose: Vec<Transform>,
    /// For each joint: that of [`skin_error`], and how far from the joint its skin gets, in metres.
    pub skin_factors: Vec<f32>,
    pub skin_distances: Vec<f32>,
}

impl PoseRanges {
    pub fn add(&mut self, pose: &[Transform]) {
        if self.0.is_empty() {
            let range = |&first: &Transform| JointRange { first, deviations: [0.0; 3], translation: 0.0, scale: 0.0 };
            self.0 = pose.iter().map(range).collect_vec();
        }
        for (range, local) in self.0.iter_mut().zip(pose) {
            for (channel, deviation) in range.deviations.iter_mut().enumerate() {
                *deviation = deviation.max(distance(local, &range.first, channel));
            }
            range.translation = range.translation.max(V3::from(local.translation()).length());
            range.scale = range.scale.max(local.scale().abs().max_element());
        }
    }

    /// For each joint: the lever of each channel, how far from the joint its own skin gets, and its reference size.
    fn levers(&self, skeleton_info: &SkeletonInfo) -> (Vec<[f32; 3]>, Vec<f32>, Vec<f32>) {
        let joints = skeleton_info.skeleton.joints();
        let order = skeleton_info.skeleton.order();
        let mut levers = vec![[0.0; 3]; joints.len()];
        let mut skin_distances = vec![0.0; joints.len()];
        let mut sizes = vec![0.0; joints.len()];
        // The model scale that each joint gets to, without its own and with it. A joint that the clip shrinks counts
        // with its size at rest, which a blend may give it.
        let mut scales = vec![[1f32; 2]; joints.len()];
        for &joint in order {
            let [above_parent, of_parent] = joints[joint].parent.map_or([1.0; 2], |parent| scales[parent]);
            let above = if joints[joint].compensated { above_parent } else { of_parent };
            let rest = size(&skeleton_info.rest[joint]);
            scales[joint] = [above, rest.max(above * self.0[joint].scale)];
            sizes[joint] = reference_size(rest, scales[joint][1]);
            skin_distances[joint] = SKIN_DISTANCE * scales[joint][1] / sizes[joint];
            levers[joint] = [skin_distances[joint], of_parent * skeleton_info.axes.unit, 0.0];
        }
        for &joint in order.iter().rev() {
            let [reach, per_unit, _] = levers[joint];
            levers[joint][2] = reach * scales[joint][0] / scales[joint][1];
            if let Some(parent) = joints[joint].parent {
                levers[parent][0] = levers[parent][0].max(reach + per_unit * self.0[joint].translation);
            }
        }
        (levers, skin_distances, sizes)
    }

    /// Exporters leave noise in channels that do not move, so a small share of the bound goes to holding those still.
    pub fn tracks(&self, skeleton_info: &SkeletonInfo, bound: f32) -> Tracks {
        let joints = skeleton_info.skeleton.joints();
        let (levers, skin_distances, sizes) = self.levers(skeleton_info);
        let mut still_pose = skeleton_info.rest_pose();
        let mut animated = Vec::new();
        let mut constant = Vec::new();
        let mut skin_factors = vec![0.0; joints.len()];
        let mut budgets = vec![0.0; joints.len()];
        let mut is_rigid = vec![true; joints.len()];
        for &joint in skeleton_info.skeleton.order() {
            let parent = joints[joint].parent;
            let JointRange { first, deviations, .. } = &self.0[joint];
            let scale = first.scale().abs();
            let is_uniform = scale.max_element() <= scale.min_element() * 1.001;
            is_rigid[joint] = is_uniform && parent.is_none_or(|parent| is_rigid[parent]);
            budgets[joint] = parent.map_or(CHAIN_CONSTANT_SHARE * bound, |parent| budgets[parent]);
            for (channel, lever) in levers[joint].into_iter().enumerate() {
                let allowed = budgets[joint].min(CONSTANT_SHARE * bound);
                let if_constant = deviations[channel] * lever;
                let if_at_rest = if_constant + distance(first, &still_pose[joint], channel) * lever;
                if if_at_rest <= allowed {
                    budgets[joint] -= if_at_rest;
                } else if if_constant <= allowed {
                    budgets[joint] -= if_constant;
                    let floats = CHANNELS[channel].clone();
                    still_pose[joint].0[floats.clone()].copy_from_slice(&first.0[floats]);
                    constant.push((joint, channel));
                } else {
                    is_rigid[joint] &= channel != 2;
                    animated.push(AnimatedTrack { joint, channel, lever });
                }
            }
            // A small turn changes the axes by √2 times its angle.
            let norm = if is_rigid[joint] { std::f32::consts::FRAC_1_SQRT_2 } else { 1.0 };
            skin_factors[joint] = norm * SKIN_DISTANCE / sizes[joint];
        }
        let mut tracks =
            Tracks { animated: Vec::new(), constant: Vec::new(), still_pose, skin_factors, skin_distances };
        for channel in 0..CHANNELS.len() {
            tracks.animated.extend(animated.extract_if(.., |track| track.channel == channel));
            tracks.constant.extend(constant.iter().filter(|track| track.1 == channel));
        }
        tracks
    }
}
