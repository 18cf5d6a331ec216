//! Finds when each foot of a clip is planted, whether the clip travels or plays in place.

use kinerig_anim::{CollectVec, Transform, median};
use kinerig_math::V3;

use super::contacts::ContactLeg;
use super::skeleton_info::SkeletonInfo;

/// Labels a second.
const RATE: f32 = 60.0;
/// A longer clip has its labels further apart.
const MAX_LABELS: usize = 1 << 17;
/// A foot's floor is the lowest that it gets within this many labels either side, which spans a slow stride.
const FLOOR_WINDOW: usize = 45;
/// In legs: how high that floor may be, and how far above it a planted toe may be.
const MAX_FLOOR: f32 = 0.2;
const MAX_HEIGHT: f32 = 0.03;
/// A planted toe moves over the ground at less than this many legs a second, plus this share of the hip's speed, and
/// at no more than the last.
const STILL_SPEED: f32 = 0.3;
const BODY_SHARE: f32 = 0.35;
const MAX_SPEED: f32 = 1.5;
/// A low toe that is still within this many labels before and after has only slipped, and may be this much faster.
const SLIP_WINDOW: usize = 4;
const SLIP_FACTOR: f32 = 1.5;

/// How planted each leg of a clip is, within 0…1, at even times from its start to its end.
#[derive(Default)]
pub(super) struct ContactLabels {
    pub legs: Vec<Vec<f32>>,
    pub times: Vec<f32>,
}

/// One leg at one time, in metres, with velocities along the ground.
struct LegSample {
    /// The toe's height above its floor, in legs.
    height: f32,
    toe_velocity: V3<f32>,
    hip_velocity: V3<f32>,
}

impl ContactLabels {
    /// `pose_at` gives the clip's pose with its travel, for a time from 0 to `length`.
    pub fn new(
        skeleton_info: &SkeletonInfo,
        legs: &[ContactLeg],
        length: f32,
        pose_at: impl Fn(f32) -> Vec<Transform>,
    ) -> Self {
        if legs.is_empty() {
            return Self::default();
        }
        let spans = ((length * RATE).round() as usize).clamp(1, MAX_LABELS);
        let interval = (length / spans as f32).max(1e-6);
        let mut paths = vec![Vec::new(); legs.len()];
        for index in 0..=spans {
            let transforms = skeleton_info.model_pose(&pose_at(length * index as f32 / spans as f32));
            let position = |joint: usize| skeleton_info.axes.measure(transforms[joint].matrix.origin);
            for (path, leg) in paths.iter_mut().zip(legs) {
                path.push([leg.hip, leg.toe].map(position));
            }
        }
        let sizes: Vec<f32> = legs.iter().map(|leg| leg_length(skeleton_info, leg)).collect_vec();
        let samples = paths.iter().zip(&sizes).map(|(path, &size)| leg_samples(path, size, interval)).collect_vec();
        let ground = ground_velocity(&samples);
        let legs = samples.iter().zip(sizes).map(|(samples, size)| leg_labels(samples, size, ground)).collect_vec();
        Self { legs, times: (0..=spans).map(|index| index as f32 * interval).collect_vec() }
    }
}

/// How planted a leg of this `size` is in each of its samples, over ground that has the velocity `ground`.
fn leg_labels(samples: &[LegSample], size: f32, ground: V3<f32>) -> Vec<f32> {
    let is_low = |sample: &LegSample| within(sample.height, MAX_HEIGHT);
    let is_slow = |sample: &LegSample, factor: f32| {
        let limit = STILL_SPEED * size + BODY_SHARE * (sample.hip_velocity - ground).length();
        within((sample.toe_velocity - ground).length(), limit.min(MAX_SPEED * size) * factor)
    };
    let planted: Vec<f32> = samples.iter().map(|sample| is_slow(sample, 1.0) * is_low(sample)).collect_vec();
    let most = |labels: &[f32]| labels.iter().copied().fold(0.0, f32::max);
    let label = |index: usize| {
        let before = most(&planted[index.saturating_sub(SLIP_WINDOW)..=index]);
        let after = most(&planted[index..planted.len().min(index + SLIP_WINDOW + 1)]);
        before.min(after).min(is_slow(&samples[index], SLIP_FACTOR) * is_low(&samples[index]))
    };
    (0..samples.len()).map(label).collect_vec()
}

/// 1 up to `limit`, and 0 from twice that on.
fn within(value: f32, limit: f32) -> f32 {
    let share = 2.0 - value / limit;
    if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 }
}

/// In metres, along the bones from the hip to the ankle.
fn leg_length(skeleton_info: &SkeletonInfo, leg: &ContactLeg) -> f32 {
    let joints = skeleton_info.skeleton.joints();
    let at = |joint: usize| skeleton_info.axes.measure(skeleton_info.rest[joint].matrix.origin);
    let below_hip = skeleton_info.skeleton.ancestry(leg.ankle).take_while(|&joint| joint != leg.hip);
    below_hip.filter_map(|joint| Some((at(joint) - at(joints[joint].parent?)).length())).sum()
}

/// `path` has the hip and the toe at two times or more.
fn leg_samples(path: &[[V3<f32>; 2]], size: f32, interval: f32) -> Vec<LegSample> {
    let around = |index: usize, reach: usize| &path[index.saturating_sub(reach)..path.len().min(index + reach + 1)];
    let sample = |index: usize| {
        let floor = around(index, FLOOR_WINDOW).iter().map(|[_, toe]| toe.y).fold(MAX_FLOOR * size, f32::min);
        let near = around(index, 1);
        let [hip_velocity, toe_velocity] = [0, 1].map(|joint| {
            let step = near[near.len() - 1][joint] - near[0][joint];
            V3 { y: 0.0, ..step } * (1.0 / ((near.len() - 1) as f32 * interval))
        });
        LegSample { height: (path[index][1].y - floor) / size, toe_velocity, hip_velocity }
    };
    (0..path.len()).map(sample).collect_vec()
}

/// How the ground moves under the clip: backwards if that walks in place, and not at all if it travels. It is the
/// median velocity of the lowest toe, while that is down.
fn ground_velocity(legs: &[Vec<LegSample>]) -> V3<f32> {
    let lowest = |index: usize| legs.iter().map(|leg| &leg[index]).min_by(|a, b| a.height.total_cmp(&b.height));
    let down: Vec<&LegSample> =
        (0..legs[0].len()).filter_map(lowest).filter(|toe| toe.height < MAX_HEIGHT).collect_vec();
    let along = |axis: usize| median(down.iter().map(|toe| toe.toe_velocity.to_array()[axis])).unwrap_or(0.0);
    V3::new(along(0), 0.0, along(2))
}
