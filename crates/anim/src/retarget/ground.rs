//! Where the target's root goes, so that its stride fits its legs and its feet meet the ground.

use glam::{Quat, Vec3};

use super::contact_points::{ContactPoints, Heights};
use super::links::Plan;
use super::motion::{ModelPose, Motion, shortest_arc};
use super::standing_body::StandingBody;
use crate::body::Limb;
use crate::collect::{CollectVec, MapEach};
use crate::portable;

/// Gives the target's root its path. The hips travel as the source's do, in proportion to the stride, and the lowest
/// point is as far off the ground, in proportion to leg length.
pub(super) fn place(from: &StandingBody, to: &StandingBody, plan: &mut Plan, motion: &Motion) {
    /// In leg lengths. Feet that differ less than this from the source's leave the legs exactly as it has them.
    const LONGER_FOOT: f32 = 0.14;
    let scale = to.leg_length() / from.leg_length();
    let source = ContactPoints::new(from);
    let target = ContactPoints::new(to);
    let heights: Vec<Heights> = motion.frames.iter().map(|frame| source.heights(frame)).collect_vec();
    let floor = floor_heights(from, &source, &heights.iter().map(Heights::lowest).collect_vec(), motion);
    let has_long_feet = target.foot_length > source.foot_length + LONGER_FOOT;
    let mut footings = Vec::new();
    let mut path = Vec::new();
    let mut turns = Vec::new();
    for (index, frame) in motion.frames.iter().enumerate() {
        let pose = ModelPose::new(to.skeleton, &plan.pose_with_rotations(frame, &[], to.skeleton));
        let above_floor = |height: f32| (height - floor[index]) * scale;
        let wanted =
            Heights { soles: heights[index].soles.map_each(above_floor), others: above_floor(heights[index].others) };
        let posed = target.heights(&pose);
        let (rise, lifts) =
            if has_long_feet { rise_and_lifts(wanted, posed) } else { (wanted.lowest() - posed.lowest(), [0.0; 2]) };
        let footing = Footing::new(to, &pose);
        path.push(pose.positions[to.parts.root] - footing.hips.reject_from_normalized(to.up()) + to.up() * rise);
        footings.push([Footing::new(from, frame), footing]);
        let lifted = to.parts.legs.into_iter().zip(lifts).filter(|(_, lift)| *lift > 0.0);
        turns.push(lifted.flat_map(|(leg, lift)| lift_foot(to, &pose, leg, lift)).collect_vec());
    }
    let stride_scale = stride_scale(&footings, plan.axes_rotation, to, scale);
    for (position, [source, _]) in path.iter_mut().zip(&footings) {
        *position += (portable::rotate(plan.axes_rotation, source.hips) * stride_scale).reject_from_normalized(to.up());
    }
    plan.paths.push((to.parts.root, path));
    plan.extra_turns = turns;
}

/// How far to raise a pose, and then each of its feet. The tip of a long foot that swings or pushes off would raise the
/// whole body off the planted foot; that leg bends instead.
fn rise_and_lifts(wanted: Heights, posed: Heights) -> (f32, [f32; 2]) {
    let lowest = wanted.lowest();
    let clearances = wanted.soles.map_each(|sole| sole - lowest);
    let rigid_rise = lowest - posed.lowest();
    // The higher the source has a foot, the less its height matters.
    let most = |side: usize| wanted.soles[side] - posed.soles[side] + clearances[side];
    let rise = rigid_rise.min(most(0).min(most(1)).max(lowest - posed.others));
    let lift = |side: usize| lowest + (0.5 * clearances[side]).min(rigid_rise - rise) - posed.soles[side] - rise;
    (rise, if rise < rigid_rise { [lift(0), lift(1)] } else { [0.0; 2] })
}

/// The turns in model space of a thigh and a shin that raise the ankle by `lift`, as far as the knee can fold.
fn lift_foot(body: &StandingBody, pose: &ModelPose, leg: Limb, lift: f32) -> [(usize, Quat); 2] {
    let [hip, knee, ankle] = [leg.upper, leg.lower, leg.end].map_each(|joint| pose.positions[joint]);
    let [thigh, shin] = [knee - hip, ankle - knee];
    // A knee folds to about 145°, unless the source's goes further.
    let folded = (0.3 * (thigh.length() + shin.length())).min(ankle.distance(hip));
    let aside = (ankle - hip).reject_from_normalized(body.up()).length_squared();
    let room = (hip - ankle).dot(body.up()) - (folded * folded - aside).max(0.0).sqrt();
    let lift = lift.min(room.max(0.0));
    let reach = ankle + body.up() * lift - hip;
    let line = reach.normalize_or(-body.up());
    // A straight knee goes the way that the thigh faces.
    let ahead = portable::rotate(pose.rotations[leg.upper] * body.reference.rotations[leg.upper].conjugate(), Vec3::Z);
    let bend = thigh.reject_from_normalized((ankle - hip).normalize_or(line)) + ahead * lift;
    let bend = bend.reject_from_normalized(line).normalize_or_zero();
    let along = (thigh.length_squared() - shin.length_squared() + reach.length_squared()) / (2.0 * reach.length());
    let new_thigh = line * along + bend * (thigh.length_squared() - along * along).max(0.0).sqrt();
    let arc = |from: Vec3, to: Vec3| shortest_arc(from.normalize_or_zero(), to.normalize_or_zero());
    let upper = arc(thigh, new_thigh);
    [(leg.upper, upper), (leg.lower, arc(portable::rotate(upper, shin), reach - new_thigh) * upper)]
}

/// Where a pose has the point between its hip joints, and its toes or else its ankles.
#[derive(Clone, Copy)]
struct Footing {
    hips: Vec3,
    toes: [Vec3; 2],
}

impl Footing {
    fn new(body: &StandingBody, pose: &ModelPose) -> Self {
        Self { hips: body.parts.hip_centre(pose), toes: body.parts.legs.map_each(|leg| pose.positions[leg.tip()]) }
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
        let hips = [0, 1].map_each(|body| pair[1][body].hips - pair[0][body].hips);
        let toes = [0, 1].map_each(|body| pair[1][body].toes[side] - pair[0][body].toes[side]);
        if toes[0].length() < PLANTED * hips[0].length() {
            let source_step = level(portable::rotate(axes_rotation, hips[0] - toes[0]));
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
    tiny_sort::stable::sort_by(&mut sorted, f32::total_cmp);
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
        let mut near: Vec<f32> = window(frame).map(|frame| heights[frame]).collect_vec();
        let rank = near.len() / 8;
        near.select_nth_unstable_by(rank, f32::total_cmp).1.min(low + DRIFT * length)
    };
    let contacts: Vec<f32> = (0..heights.len()).map(contact_near).collect_vec();
    let smoothed = |frame| window(frame).map(|frame| contacts[frame]).sum::<f32>() / window(frame).len() as f32;
    (0..heights.len()).map(|frame| smoothed(frame).min(heights[frame])).collect_vec()
}
