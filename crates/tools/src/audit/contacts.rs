//! When each foot is planted in the motion that the rig was given.

use std::ops::Range;

use glam::Vec3;
use kinerig_anim::{CollectVec, median};

use super::tracks::{HIPS, Tracks};

/// For a body of standard size: a planted toe is within this many metres of the lowest that it comes about then…
const LOW: f32 = 0.02;
/// …and within this many of its height at rest, since a capture's floor may drift.
const FLOOR_DRIFT: f32 = 0.08;
/// It moves at under this many metres a second, or this share of the body's speed.
const SLOW: f32 = 0.2;
const SLOW_SHARE: f32 = 0.15;
/// One that rises or falls by under this many metres a second lies on the floor, and may slide by this share. Long feet
/// do so in a retargeted clip.
const LEVEL: f32 = 0.05;
const SLIDING_SHARE: f32 = 0.35;
const MIN_SECONDS: f32 = 0.08;

/// The frames in which one toe stays planted.
pub(super) struct Contact {
    /// Its index among the tracked joints.
    pub toe: usize,
    pub frames: Range<usize>,
}

/// A toe's height above the pose's own floor, in the given motion.
pub(super) fn given_height(tracks: &Tracks<'_>, frame: usize, toe: usize) -> f32 {
    tracks.samples[frame].given(toe).y - tracks.samples[frame].floor
}

pub(super) fn rest_height(tracks: &Tracks<'_>, toe: usize) -> f32 {
    let subject = tracks.run.subject;
    let height = subject.extents.rest[tracks.joints[toe]].translation.y * subject.model.unit;
    // A skeleton that does not stand on its origin says nothing about the floor.
    if (0.0..0.15 * subject.extents.size).contains(&height) { height } else { 0.0 }
}

pub(super) fn contacts(tracks: &Tracks<'_>) -> Vec<Contact> {
    let scale = tracks.run.subject.thresholds.scale;
    let dt = tracks.run.dt();
    let frames = 0..tracks.samples.len();
    let toes = HIPS + 1..tracks.joints.len();
    let velocity = |frame: usize, point: usize| {
        let rise = tracks.samples[frame].floor - tracks.samples[frame.saturating_sub(1)].floor;
        (tracks.step(frame, point, 0) - rise * Vec3::Y) / dt
    };
    let is_low = |frame: usize, toe: usize| {
        let lowest = tracks.around(frame, 0.7).map(|near| given_height(tracks, near, toe)).fold(f32::MAX, f32::min);
        given_height(tracks, frame, toe) < (lowest + LOW * scale).min(rest_height(tracks, toe) + FLOOR_DRIFT * scale)
    };
    let low: Vec<Vec<usize>> =
        frames.clone().map(|frame| toes.clone().filter(|&toe| is_low(frame, toe)).collect_vec()).collect_vec();

    // In a clip that walks on the spot, planted feet move as if on a belt. Its velocity is that of most low feet.
    let slowest = |frame: usize| {
        let velocities = low[frame].iter().map(|&toe| velocity(frame, toe));
        velocities.min_by(|a, b| a.y.abs().total_cmp(&b.y.abs()))
    };
    let standing: Vec<Option<Vec3>> = frames.clone().map(slowest).collect_vec();
    let belt = |frame: usize| {
        let near = standing[tracks.around(frame, 0.4)].iter().flatten();
        let along = |axis: usize| median(near.clone().map(|own| own[axis])).unwrap_or(0.0);
        Vec3::new(along(0), 0.0, along(2))
    };
    let belts: Vec<Vec3> = frames.clone().map(belt).collect_vec();

    let mut contacts = Vec::new();
    for toe in toes {
        let is_planted = |&frame: &usize| {
            let body_speed = (velocity(frame, HIPS) - belts[frame]).with_y(0.0).length();
            let own = velocity(frame, toe);
            let share = if own.y.abs() < LEVEL * scale { SLIDING_SHARE } else { SLOW_SHARE };
            low[frame].contains(&toe)
                && !tracks.samples[frame].is_exempt
                && own.distance(belts[frame]) < (SLOW * scale).max(share * body_speed)
        };
        let planted: Vec<usize> = frames.clone().skip(1).filter(is_planted).collect_vec();
        // A jerk of the toe does not split a stance in two.
        let is_same_stance = |a: &usize, b: &usize| {
            (b - a - 1) as f32 * dt < MIN_SECONDS
                && (a + 1..*b).all(|frame| low[frame].contains(&toe) && !tracks.samples[frame].is_exempt)
        };
        let spans = planted.chunk_by(is_same_stance).filter(|span| span.len() as f32 * dt >= MIN_SECONDS);
        contacts.extend(spans.map(|span| Contact { toe, frames: span[0]..span[span.len() - 1] + 1 }));
    }
    contacts
}
