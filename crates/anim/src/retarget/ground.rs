//! Where the target's root goes, so that its stride fits its legs and its feet meet the ground.

use glam::{Quat, Vec3};

use super::contact_points::ContactPoints;
use super::links::Plan;
use super::motion::{ModelPose, Motion};
use super::standing_body::StandingBody;

/// The model position of the target's root in each frame. The hips travel as the source's do, in proportion to the
/// stride, and the lowest point is as far off the ground, in proportion to leg length.
pub(super) fn root_path(from: &StandingBody, to: &StandingBody, plan: &Plan, motion: &Motion) -> Vec<Vec3> {
    let scale = to.leg_length() / from.leg_length();
    let source = ContactPoints::new(from);
    let target = ContactPoints::new(to);
    let heights: Vec<f32> = motion.frames.iter().map(|frame| source.lowest_height(frame)).collect();
    let floor = floor_heights(from, &source, &heights, motion);
    let placements = motion.frames.iter().map(|frame| {
        let pose = ModelPose::new(to.skeleton, &plan.pose_with_rotations(frame, to.skeleton));
        (Footing::new(to, &pose), pose.positions[to.parts.root], target.lowest_height(&pose))
    });
    let placements: Vec<(Footing, Vec3, f32)> = placements.collect();
    let footings: Vec<[Footing; 2]> =
        motion.frames.iter().zip(&placements).map(|(frame, own)| [Footing::new(from, frame), own.0]).collect();
    let stride_scale = stride_scale(&footings, plan.axes_rotation, to, scale);
    let root_position = |(index, &(footing, root, lowest)): (usize, &(Footing, Vec3, f32))| {
        let travel = plan.axes_rotation * footings[index][0].hips * stride_scale - footing.hips;
        let rise = (heights[index] - floor[index]) * scale - lowest;
        root + travel.reject_from_normalized(to.up()) + to.up() * rise
    };
    placements.iter().enumerate().map(root_position).collect()
}

/// Where a pose has the point between its hip joints, and its toes or else its ankles.
#[derive(Clone, Copy)]
struct Footing {
    hips: Vec3,
    toes: [Vec3; 2],
}

impl Footing {
    fn new(body: &StandingBody, pose: &ModelPose) -> Self {
        Self { hips: body.parts.hip_centre(pose), toes: body.parts.legs.map(|leg| pose.positions[leg.tip()]) }
    }
}

/// The factor on the source's travel at which the target's feet slide least while the source's are planted. It is near
/// `leg_scale`, but high ankles or long feet lengthen a stride. `footings` has the source's and the target's.
fn stride_scale(footings: &[[Footing; 2]], axes_rotation: Quat, to: &StandingBody, leg_scale: f32) -> f32 {
    /// A foot is planted while it moves less than this share of what the hips do.
    const PLANTED: f32 = 0.25;
    /// In leg lengths. Over less travel than this on planted feet, the legs' ratio counts more than the strides'.
    const SHORT_TRAVEL: f32 = 0.05;
    let level = |step: Vec3| step.reject_from_normalized(to.up());
    let mut source_travel = 0.0;
    let mut target_travel = 0.0;
    for (pair, side) in footings.windows(2).flat_map(|pair| [(pair, 0), (pair, 1)]) {
        let hips = [0, 1].map(|body| pair[1][body].hips - pair[0][body].hips);
        let toes = [0, 1].map(|body| pair[1][body].toes[side] - pair[0][body].toes[side]);
        if toes[0].length() < PLANTED * hips[0].length() {
            let source_step = level(axes_rotation * (hips[0] - toes[0]));
            source_travel += source_step.length();
            target_travel += level(hips[1] - toes[1]).dot(source_step.normalize_or_zero());
        }
    }
    let prior = SHORT_TRAVEL * to.leg_length();
    let measured = (target_travel + prior) / (source_travel + prior / leg_scale);
    measured.max(0.7 * leg_scale).min(1.5 * leg_scale)
}

/// For each frame, the height of the source's floor.
fn floor_heights(body: &StandingBody, contact_points: &ContactPoints, heights: &[f32], motion: &Motion) -> Vec<f32> {
    /// Leg lengths. A captured floor drifts less than this; more is a step or a jump.
    const DRIFT: f32 = 0.08;
    /// Seconds either side in which a foot is taken to touch down.
    const CONTACT_WINDOW: f32 = 0.5;
    const MAX_SAMPLES: usize = 64;
    let length = body.leg_length();
    let mut sorted = heights.to_vec();
    sorted.sort_by(f32::total_cmp);
    let low = sorted[sorted.len() / 20];

    // An authored clip shares the rest pose's floor, even if it floats or swims throughout.
    if contact_points.rests_on_floor {
        let upright = motion.frames.iter().all(|frame| body.parts.long_axis(frame).dot(body.up()) > 0.8);
        let gap = low / length;
        if gap.abs() < 0.02 || gap > 2.0 * DRIFT || (gap < -2.0 * DRIFT && !upright) {
            return vec![0.0; heights.len()];
        }
    }
    let window = |frame: usize| {
        let time = motion.times[frame];
        let start = motion.times.partition_point(|&t| t < time - CONTACT_WINDOW);
        let end = motion.times.partition_point(|&t| t <= time + CONTACT_WINDOW);
        (start..end).step_by((end - start).div_ceil(MAX_SAMPLES))
    };
    // Not quite the lowest level, which may be a glitch or a calibration pose.
    let contact_near = |frame| {
        let mut near: Vec<f32> = window(frame).map(|frame| heights[frame]).collect();
        let rank = near.len() / 8;
        near.select_nth_unstable_by(rank, f32::total_cmp).1.min(low + DRIFT * length)
    };
    let contacts: Vec<f32> = (0..heights.len()).map(contact_near).collect();
    let smoothed = |frame| window(frame).map(|frame| contacts[frame]).sum::<f32>() / window(frame).len() as f32;
    (0..heights.len()).map(|frame| smoothed(frame).min(heights[frame])).collect()
}
