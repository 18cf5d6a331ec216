//! The clips of a written file, and what both writers do to their tracks.

use std::collections::{HashMap, HashSet};

use glam::{Vec3, Vec4Swizzles};
use kinerig_anim::{Bake, Clip, CollectVec, Diagnostic, Interpolation, Track, TrackTarget, Transform, inverse_scale};

use crate::baked_clip;
use crate::model::Model;
use crate::names::UniqueNames;

/// The model's clips, apart from those whose names the file `has` already, and then the bakes. Each has a name of its
/// own, one track for each target, no key before time 0, and no spline of one key. `locals` are the file's nodes.
pub(crate) fn gather(
    model: &Model,
    bakes: &[Bake],
    has: &[&str],
    locals: &[Transform],
    with_curves: bool,
) -> Result<Vec<Clip>, Diagnostic> {
    let replaced: HashSet<&str> = bakes.iter().filter(|bake| bake.replaces_clip).map(|bake| &*bake.name).collect();
    let mut names = UniqueNames::new('_');
    has.iter().filter(|name| !replaced.contains(*name)).for_each(|name| drop(names.make_unique(name)));
    let skipped: HashSet<&str> = has.iter().copied().chain(replaced).collect();
    let mut clips = Vec::new();
    for clip in model.clips.iter().filter(|clip| !skipped.contains(&*clip.name)) {
        clips.push(conformed(clip, names.make_unique(&clip.name), locals.len())?);
    }
    for bake in bakes {
        let mut clip = baked_clip::clip(bake, locals)?;
        if with_curves {
            clip.tracks.extend(baked_clip::curves(bake)?);
        }
        let name = names.make_unique(if bake.name.is_empty() { "bake" } else { &bake.name });
        clips.push(conformed(&clip, name, locals.len())?);
    }
    Ok(clips)
}

fn conformed(clip: &Clip, name: String, joints: usize) -> Result<Clip, Diagnostic> {
    let start = clip.tracks.iter().fold(0.0, |start: f32, track| start.min(track.times()[0]));
    let last: HashMap<&TrackTarget, usize> = clip.tracks.iter().map(Track::target).zip(0..).collect();
    let mut tracks = Vec::new();
    for (_, track) in clip.tracks.iter().enumerate().filter(|(index, track)| last[track.target()] == *index) {
        let target = track.target().clone();
        if let TrackTarget::Translation(joint) | TrackTarget::Rotation(joint) | TrackTarget::Scale(joint) = target
            && joint >= joints
        {
            return Err(Diagnostic::error(format!("clip `{name}` animates joint {joint}, which the skeleton lacks")));
        }
        let times = track.times().iter().map(|time| time - start).collect_vec();
        let rebuilt = if track.times().len() == 1 {
            let value = track.sample(0.0).to_array()[..target.width()].to_vec();
            Track::new(target, Interpolation::Linear, times, value)
        } else {
            Track::new(target, track.interpolation(), times, track.values().to_vec())
        };
        tracks.push(rebuilt.map_err(|_| Diagnostic::error(format!("clip `{name}` is too long for a file")))?);
    }
    Ok(Clip::new(name, tracks))
}

/// The content of a track, without its target.
pub(crate) struct Keys {
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    pub values: Vec<f32>,
}

/// Times at which straight lines between samples follow a track.
pub(crate) fn linear_times(track: &Track) -> Vec<f32> {
    const SPLINE_PIECES: u8 = 16;
    let mut times = track.times().to_vec();
    for pair in track.times().windows(2) {
        let between = |piece: u8| pair[0] + (pair[1] - pair[0]) * f32::from(piece) / f32::from(SPLINE_PIECES);
        match track.interpolation() {
            Interpolation::Step => times.push(pair[1].next_down().max(pair[0])),
            Interpolation::Linear => {}
            // Anything else is a curve.
            _ => times.extend((1..SPLINE_PIECES).map(between)),
        }
    }
    times
}

/// The inverse of a scale track. The inverse of a straight line is a curve, so keys are added where it needs them.
pub(crate) fn inverse_keys(track: &Track) -> Keys {
    const HALVINGS: u32 = 6;
    let inverse_at = |time: f32| inverse_scale(track.sample(time).xyz());
    let steps = track.interpolation() == Interpolation::Step;
    let mut times = vec![track.times()[0]];
    for pair in track.times().windows(2) {
        subdivide(&inverse_at, pair[0], pair[1], if steps { 0 } else { HALVINGS }, &mut times);
    }
    let values = times.iter().flat_map(|&time| inverse_at(time).to_array()).collect_vec();
    Keys { interpolation: if steps { Interpolation::Step } else { Interpolation::Linear }, times, values }
}

/// Appends key times after `start` and up to `end`, so that straight lines between them follow `curve`.
fn subdivide(curve: &impl Fn(f32) -> Vec3, start: f32, end: f32, halvings: u32, times: &mut Vec<f32>) {
    const RELATIVE_ERROR: f32 = 5e-5;
    let deviates = |t: f32| {
        let ratio = curve(start).lerp(curve(end), t) / curve(start + (end - start) * t);
        !ratio.abs_diff_eq(Vec3::ONE, RELATIVE_ERROR)
    };
    if halvings > 0 && [0.25, 0.5, 0.75].into_iter().any(deviates) {
        let middle = start.midpoint(end);
        subdivide(curve, start, middle, halvings - 1, times);
        subdivide(curve, middle, end, halvings - 1, times);
    } else {
        times.push(end);
    }
}
