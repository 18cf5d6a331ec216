//! Finds the path of a clip's root.

use std::f32::consts::{FRAC_PI_2, TAU};

use kinerig_math::{Real, V3};

use super::path::{Path, RootPlacement};
use super::root_motion::RootMotionDelta;
use super::skeleton_info::{Placed, SkeletonInfo};

/// The standard deviation, in seconds, of the window that takes the pelvis's swing out of the facing.
const SMOOTHING: f32 = 0.3;
/// A captured cycle that turns by less than this goes straight.
const DRIFT: f32 = 6.0 * TAU / 360.0;
/// One that faces within this of its travel, or of a right angle to that, does so exactly.
const ASKEW: f32 = 15.0 * TAU / 360.0;

/// The joint that holds a clip's root motion, and that motion; `None` if the clip plays in place.
///
/// `frames` are the joints at `times`. A moving joint above the hips is taken as it is. Failing that, the root is the
/// point on the ground below the hips, and faces where they do on average.
pub(super) fn root_path(
    skeleton_info: &SkeletonInfo,
    times: &[f32],
    frames: &[Vec<Placed>],
    options: RootOptions,
    is_loop: bool,
) -> Option<(usize, Path)> {
    let hips = skeleton_info.hips()?;
    let parent = |&joint: &usize| skeleton_info.skeleton.joints()[joint].parent;
    let above: Vec<usize> = std::iter::successors(parent(&hips), parent).collect();
    let of_carrier = |joint: usize| carried(skeleton_info, frames, joint);
    let is_moving = |&joint: &usize| extent(&of_carrier(joint)) > 1e-3;
    // What moves the lowest joint above the hips moves the body; the highest that moves holds all of that.
    let carrier = above.iter().rev().copied().find(is_moving);
    let (joint, mut places) = match (options.joint, carrier) {
        (Some(joint), _) if above.contains(&joint) => (joint, of_carrier(joint)),
        (None, Some(joint)) => (joint, of_carrier(above[0])),
        (named, _) => {
            let joint = named.unwrap_or(hips);
            let mut places = below(skeleton_info, frames, joint);
            let rest = skeleton_info.axes.measure(skeleton_info.rest[joint].matrix.origin);
            let first = places[0];
            let last = places[places.len() - 1];
            let strays = V3::new(first[0] - rest.x, 0.0, first[2] - rest.z).length() > 0.5;
            let travels = V3::new(last[0] - first[0], 0.0, last[2] - first[2]).length() > 0.2;
            if named.is_none() && !above.is_empty() && !(strays || travels || (last[3] - first[3]).abs() > 0.5) {
                return None;
            }
            smooth_facing(times, &mut places, is_loop);
            (joint, places)
        }
    };
    if !options.has_height {
        places.iter_mut().for_each(|place| place[1] = 0.0);
    }
    Some((joint, Path { times: times.to_vec(), places }))
}

/// The largest change in any number of a place.
fn extent(places: &[RootPlacement]) -> f32 {
    places.iter().flat_map(|place| (0..4).map(|i| (place[i] - places[0][i]).abs())).fold(0.0, f32::max)
}

pub fn unwrapped(places: impl Iterator<Item = RootPlacement>) -> Vec<RootPlacement> {
    let mut places: Vec<RootPlacement> = places.collect();
    for index in 1..places.len() {
        places[index][3] -= TAU * Real::round_ties_even((places[index][3] - places[index - 1][3]) / TAU);
    }
    places
}

/// The moves that take a joint from rest to where it is.
pub fn carried(skeleton_info: &SkeletonInfo, frames: &[Vec<Placed>], joint: usize) -> Vec<RootPlacement> {
    let axes = &skeleton_info.axes;
    let rest = &skeleton_info.rest[joint];
    unwrapped(frames.iter().map(|placed| {
        let yaw = axes.yaw(placed[joint].rotation * rest.rotation.conjugate());
        let V3 { x, y, z } = axes.measure(placed[joint].matrix.origin - axes.turn(yaw).rotate(rest.matrix.origin));
        [x, y, z, yaw]
    }))
}

/// The points below a joint, with its gain in height and the body's facing.
fn below(skeleton_info: &SkeletonInfo, frames: &[Vec<Placed>], joint: usize) -> Vec<RootPlacement> {
    let at = |placed: &[Placed]| skeleton_info.axes.measure(placed[joint].matrix.origin);
    let start = at(&frames[0]).y;
    unwrapped(frames.iter().map(|placed| {
        let V3 { x, y, z } = at(placed);
        [x, y - start, z, skeleton_info.facing(placed, joint)]
    }))
}

fn smooth_facing(times: &[f32], places: &mut [RootPlacement], is_loop: bool) {
    let raw = Path { times: times.to_vec(), places: places.to_vec() };
    let length = times[times.len() - 1];
    let last = places.len() - 1;
    let turn = places[last][3] - places[0][3];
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
    if is_loop && turn.abs() < DRIFT {
        let mut facing = mean(&mut (0..64).map(|step| (yaw_at(length * (step as f32 + 0.5) / 64.0), 1.0)));
        let chord = V3::new(places[last][0] - places[0][0], 0.0, places[last][2] - places[0][2]);
        let travel = RootMotionDelta::along(chord, facing, 0.0);
        let bearing = Real::atan2(travel.x, travel.z);
        let skew = bearing - FRAC_PI_2 * Real::round_ties_even(bearing / FRAC_PI_2);
        facing += if skew.abs() < ASKEW && travel.distance() > 0.2 { skew } else { 0.0 };
        return places.iter_mut().for_each(|place| place[3] = facing);
    }
    for (place, &time) in places.iter_mut().zip(times) {
        let spreads = (-24..=24).map(|step| step as f32 / 8.0);
        place[3] = mean(&mut spreads.map(|s| (yaw_at(time + s * SMOOTHING), Real::exp(-0.5 * s * s))));
    }
}

/// How a clip's root motion is found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RootOptions {
    /// The joint that holds it, if it is not to be guessed.
    pub joint: Option<usize>,
    pub has_height: bool,
}
