//! Finds the path of a clip's root.

use std::f32::consts::{FRAC_PI_2, TAU};

use kinerig_anim::CollectVec;
use kinerig_math::{Real, V3};

use super::path::{Path, RootPlacement};
use super::root_motion::RootMotionDelta;
use super::skeleton_info::{ModelTransform, SkeletonInfo};

/// The standard deviation, in seconds, of the window that takes the pelvis's swing out of the facing.
const FACING_SMOOTHING: f32 = 0.3;
/// A captured cycle that turns by less than this is taken to go straight.
const MAX_STRAIGHT_TURN: f32 = 6.0 * TAU / 360.0;
/// A straight cycle that faces within this angle of its direction of travel, or of a right angle to that, is snapped to
/// it.
const SNAP_ANGLE: f32 = 15.0 * TAU / 360.0;

/// The most that smoothing may turn the facing with which a clip starts or ends. It allows for the pelvis's swing.
const MAX_END_SHIFT: f32 = 10.0 * TAU / 360.0;
/// A joint whose up points lower than this is upside down, and hips whose sideways axis rises by more than this lie on
/// their side. Neither shows which way the body faces.
const MIN_UPRIGHTNESS: f32 = -0.5;
const MAX_SIDEWAYS_RISE: f32 = 0.7;

/// The joint that holds a clip's root motion, and that motion; `None` if the clip plays in place.
///
/// `frames` are the joints at `times`. A moving joint above the hips is taken as it is. Failing that, the root is the
/// point on the ground below the hips, and faces where they do on average.
pub fn root_path(
    skeleton_info: &SkeletonInfo,
    times: &[f32],
    frames: &[Vec<ModelTransform>],
    options: RootOptions,
    is_loop: bool,
) -> Option<(usize, Path)> {
    let hips = skeleton_info.hips()?;
    let ancestors: Vec<usize> = skeleton_info.skeleton.ancestry(hips).skip(1).collect_vec();
    let of_carrier = |joint: usize| joint_placements(skeleton_info, frames, joint);
    let is_moving = |&joint: &usize| extent(&of_carrier(joint)) > 1e-3;
    // What moves the lowest joint above the hips moves the body; the highest that moves holds all of that.
    let carrier = ancestors.iter().rev().copied().find(is_moving);
    let (joint, mut placements) = match (options.joint, carrier) {
        (Some(joint), _) if ancestors.contains(&joint) => (joint, of_carrier(joint)),
        (None, Some(joint)) => (joint, of_carrier(ancestors[0])),
        (named, _) => {
            let joint = named.unwrap_or(hips);
            let mut placements = ground_projections(skeleton_info, frames, joint);
            let rest = skeleton_info.axes.measure(skeleton_info.rest[joint].matrix.origin);
            let first = placements[0];
            let last = placements[placements.len() - 1];
            let starts_far_from_rest = V3::new(first[0] - rest.x, 0.0, first[2] - rest.z).length() > 0.5;
            let travels = V3::new(last[0] - first[0], 0.0, last[2] - first[2]).length() > 0.2;
            if named.is_none()
                && !ancestors.is_empty()
                && !(starts_far_from_rest || travels || (last[3] - first[3]).abs() > 0.5)
            {
                return None;
            }
            smooth_facing(times, &mut placements, is_loop);
            (joint, placements)
        }
    };
    if !options.has_height {
        placements.iter_mut().for_each(|placement| placement[1] = 0.0);
    }
    Some((joint, Path { times: times.to_vec(), placements }))
}

/// The largest change from the first placement, in any component.
fn extent(placements: &[RootPlacement]) -> f32 {
    placements.iter().flat_map(|placement| (0..4).map(|i| (placement[i] - placements[0][i]).abs())).fold(0.0, f32::max)
}

/// The placements with a yaw that never jumps. Each comes with whether its yaw could be measured; those that could get
/// whole turns added, and the others are interpolated between them.
pub fn unwrap_yaw(placements: impl Iterator<Item = (RootPlacement, bool)>) -> Vec<RootPlacement> {
    let (mut placements, is_known): (Vec<RootPlacement>, Vec<bool>) = placements.unzip();
    let has_known = is_known.contains(&true);
    let mut last: Option<(usize, f32)> = None;
    for index in (0..placements.len()).filter(|&index| is_known[index] || !has_known) {
        let mut yaw = placements[index][3];
        let (start, from) = last.unwrap_or((0, yaw));
        yaw -= TAU * Real::round_ties_even((yaw - from) / TAU);
        for (step, between) in placements[start..index].iter_mut().enumerate() {
            between[3] = from + (yaw - from) * step as f32 / (index - start) as f32;
        }
        placements[index][3] = yaw;
        last = Some((index, yaw));
    }
    if let Some((start, yaw)) = last {
        placements[start..].iter_mut().for_each(|placement| placement[3] = yaw);
    }
    placements
}

/// How far up an axis of the rest pose points, within ±1, after a joint has turned from rest.
fn rise(skeleton_info: &SkeletonInfo, transforms: &[ModelTransform], joint: usize, axis: V3<f32>) -> f32 {
    let turn = transforms[joint].rotation * skeleton_info.rest[joint].rotation.conjugate();
    turn.rotate(axis).dot(skeleton_info.axes.up)
}

/// Whether a pose shows which way the body faces. In a cartwheel or a somersault it does not for a while.
pub fn shows_facing(skeleton_info: &SkeletonInfo, transforms: &[ModelTransform], hips: usize) -> bool {
    let body = skeleton_info.body();
    let at = |joint: usize| transforms[joint].matrix.origin;
    let height = |line: V3<f32>| line.normalized_or(V3::ZERO).dot(skeleton_info.axes.up);
    let [left, right, ..] = body.legs[..] else {
        return rise(skeleton_info, transforms, hips, skeleton_info.axes.up) > MIN_UPRIGHTNESS;
    };
    let uprightness = match body.stands_at_rest {
        true => rise(skeleton_info, transforms, hips, body.up.into()),
        false => height(at(body.chest().unwrap_or(hips)) - at(left.upper).mix(at(right.upper), 0.5)),
    };
    uprightness > MIN_UPRIGHTNESS && height(at(left.upper) - at(right.upper)).abs() < MAX_SIDEWAYS_RISE
}

/// For each frame, the translation and yaw that take a joint from rest to where it is.
pub fn joint_placements(
    skeleton_info: &SkeletonInfo,
    frames: &[Vec<ModelTransform>],
    joint: usize,
) -> Vec<RootPlacement> {
    let axes = &skeleton_info.axes;
    let rest = &skeleton_info.rest[joint];
    unwrap_yaw(frames.iter().map(|transforms| {
        let yaw = axes.yaw(transforms[joint].rotation * rest.rotation.conjugate());
        let V3 { x, y, z } = axes.measure(transforms[joint].matrix.origin - axes.turn(yaw).rotate(rest.matrix.origin));
        ([x, y, z, yaw], rise(skeleton_info, transforms, joint, axes.up) > MIN_UPRIGHTNESS)
    }))
}

/// For each frame, the point on the ground below a joint, with the joint's gain in height and the body's facing.
fn ground_projections(
    skeleton_info: &SkeletonInfo,
    frames: &[Vec<ModelTransform>],
    joint: usize,
) -> Vec<RootPlacement> {
    let at = |transforms: &[ModelTransform]| skeleton_info.axes.measure(transforms[joint].matrix.origin);
    let start = at(&frames[0]).y;
    unwrap_yaw(frames.iter().map(|transforms| {
        let V3 { x, y, z } = at(transforms);
        ([x, y - start, z, skeleton_info.facing(transforms, joint)], shows_facing(skeleton_info, transforms, joint))
    }))
}

fn smooth_facing(times: &[f32], placements: &mut [RootPlacement], is_loop: bool) {
    let raw = Path { times: times.to_vec(), placements: placements.to_vec() };
    let length = times[times.len() - 1];
    let last = placements.len() - 1;
    let turn = placements[last][3] - placements[0][3];
    if length <= 0.0 {
        return;
    }
    let yaw_at = |time: f32| {
        let cycles = if is_loop { Real::floor(time / length) } else { 0.0 };
        raw.at(f64::from(time - cycles * length))[3] as f32 + cycles * turn
    };
    let mean = |samples: &mut dyn Iterator<Item = (f32, f32)>| {
        let (sum, total) = samples.fold((0.0, 0.0), |(sum, total), (y, weight)| (sum + y * weight, total + weight));
        sum / total
    };
    if is_loop && turn.abs() < MAX_STRAIGHT_TURN {
        let mut facing = mean(&mut (0..64).map(|step| (yaw_at(length * (step as f32 + 0.5) / 64.0), 1.0)));
        let chord = V3::new(placements[last][0] - placements[0][0], 0.0, placements[last][2] - placements[0][2]);
        let travel = RootMotionDelta::along(chord, facing, 0.0);
        let bearing = Real::atan2(travel.x, travel.z);
        let skew = bearing - FRAC_PI_2 * Real::round_ties_even(bearing / FRAC_PI_2);
        facing += if skew.abs() < SNAP_ANGLE && travel.distance() > 0.2 { skew } else { 0.0 };
        return placements.iter_mut().for_each(|placement| placement[3] = facing);
    }
    for (placement, &time) in placements.iter_mut().zip(times) {
        let spreads = (-24..=24).map(|step| step as f32 / 8.0);
        placement[3] = mean(&mut spreads.map(|s| (yaw_at(time + s * FACING_SMOOTHING), Real::exp(-0.5 * s * s))));
    }
    // All travel is relative to the first facing, so a turn that starts at once must not leak into that.
    for end in [0, last].into_iter().filter(|_| !is_loop) {
        let shift = placements[end][3] - raw.placements[end][3];
        let excess = shift - shift.clamp(-MAX_END_SHIFT, MAX_END_SHIFT);
        for (placement, &time) in placements.iter_mut().zip(times) {
            let share = (1.0 - (time - times[end]).abs() / length.min(2.0 * FACING_SMOOTHING)).max(0.0);
            placement[3] -= excess * share * share;
        }
    }
}

/// How a clip's root motion is found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RootOptions {
    /// The joint that holds it, if it is not to be guessed.
    pub joint: Option<usize>,
    pub has_height: bool,
}
