//! Where the target's root goes, so that its stride fits its legs and its feet meet the ground.

use glam::Vec3;

use super::contact_points::ContactPoints;
use super::links::Plan;
use super::motion::{ModelPose, Motion};
use super::standing_body::StandingBody;

/// The model position of the target's root in each frame. The hips travel as the source's do, and the lowest point is
/// as far off the ground, both in proportion to leg length.
pub(super) fn root_path(from: &StandingBody, to: &StandingBody, plan: &Plan, motion: &Motion) -> Vec<Vec3> {
    let scale = to.leg_length() / from.leg_length();
    let source = ContactPoints::new(from);
    let target = ContactPoints::new(to);
    let heights: Vec<f32> = motion.frames.iter().map(|frame| source.lowest_height(frame)).collect();
    let floor = floor_heights(from, &source, &heights, motion);
    let root_position = |(index, frame): (usize, &ModelPose)| {
        let pose = ModelPose::new(to.skeleton, &plan.pose_with_rotations(frame, to.skeleton));
        let travel = plan.axes_rotation * from.parts.hip_centre(frame) * scale - to.parts.hip_centre(&pose);
        let rise = (heights[index] - floor[index]) * scale - target.lowest_height(&pose);
        pose.positions[to.parts.root] + travel.reject_from_normalized(to.up()) + to.up() * rise
    };
    motion.frames.iter().enumerate().map(root_position).collect()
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
