//! A bake as a clip.

use kinerig_anim::{Bake, Clip, CollectVec, Diagnostic, Interpolation, Track, TrackTarget, Transform};

use crate::bake_layout::value_names;

/// A track for each channel that moves or differs from `locals`, the transforms of the file's nodes.
pub(crate) fn clip(bake: &Bake, locals: &[Transform]) -> Result<Clip, Diagnostic> {
    let Some(first_local) = locals.first() else {
        return Err(Diagnostic::error("the model has no joints, so a file cannot hold an animation of it"));
    };
    let timing = Timing::new(bake);
    let mut tracks = Vec::new();
    for (joint, local) in locals.iter().enumerate() {
        let targets = [TrackTarget::Translation(joint), TrackTarget::Rotation(joint), TrackTarget::Scale(joint)];
        for (target, range) in targets.into_iter().zip([0..3, 3..7, 7..10]) {
            let values = bake.frames.iter().flat_map(|frame| &frame.local_pose[joint].0[range.clone()]);
            tracks.extend(timing.track(target, values.copied().collect_vec(), Some(&local.0[range]))?);
        }
    }
    for (index, morph) in bake.skeleton.morphs().iter().enumerate() {
        let values = bake.frames.iter().map(|frame| frame.morphs[index]).collect_vec();
        tracks.extend(timing.track(TrackTarget::Morph(index), values, Some(&[morph.rest]))?);
    }
    // An animation needs a channel, which also gives it its length.
    if tracks.iter().all(|track| matches!(track.target(), TrackTarget::Morph(_))) {
        tracks.extend(timing.track(TrackTarget::Translation(0), first_local.0[..3].repeat(bake.frames.len()), None)?);
    }
    Ok(Clip::new(&bake.name, tracks))
}

/// The curves of the clip that was played, and then a curve for each number among the rig's outputs.
pub(crate) fn curves(bake: &Bake) -> Result<Vec<Track>, Diagnostic> {
    let timing = Timing::new(bake);
    let mut tracks = Vec::new();
    for source in bake.source_tracks.iter().filter(|track| matches!(track.target(), TrackTarget::Curve(_))) {
        let values = timing.times.iter().map(|&time| source.sample(time).x).collect_vec();
        tracks.extend(timing.track(source.target().clone(), values, None)?);
    }
    for (name, value, component) in value_names(bake) {
        let values = bake.frames.iter().map(|frame| frame.values[value].floats()[component]).collect_vec();
        tracks.extend(timing.track(TrackTarget::Curve(name), values, None)?);
    }
    Ok(tracks)
}

struct Timing<'a> {
    /// Of each frame's key.
    times: Vec<f32>,
    stepped: Vec<&'a Track>,
    /// The [`Timing::steps`] of all the stepped tracks.
    all_steps: Vec<Option<f32>>,
}

impl<'a> Timing<'a> {
    fn new(bake: &'a Bake) -> Self {
        let mut times: Vec<f32> = (0..bake.frames.len()).map(|frame| (frame as f64 / bake.fps) as f32).collect_vec();
        if let [.., before, last] = &mut times[..] {
            *last = bake.early_end.filter(|end| (*before..*last).contains(end)).unwrap_or(*last);
        }
        let stepped =
            bake.source_tracks.iter().filter(|track| track.interpolation() == Interpolation::Step).collect_vec();
        let mut timing = Self { times, stepped, all_steps: Vec::new() };
        timing.all_steps = timing.steps(&timing.stepped);
        timing
    }

    /// For each frame, the time of a step that one of the tracks has taken since the frame before.
    fn steps(&self, tracks: &[&Track]) -> Vec<Option<f32>> {
        let mut steps = vec![None; self.times.len()];
        for track in tracks {
            let values: Vec<&[f32]> = track.values().chunks(track.target().width()).collect_vec();
            for (&time, _) in track.times()[1..].iter().zip(values.windows(2)).filter(|(_, pair)| pair[0] != pair[1]) {
                let frame = self.times.partition_point(|&own| own < time).min(self.times.len() - 1);
                steps[frame].get_or_insert(time.min(self.times[frame]));
            }
        }
        steps
    }

    /// No track for a channel that stays at `rest`, and only a first and a last key for one that stays elsewhere.
    fn track(&self, target: TrackTarget, values: Vec<f32>, rest: Option<&[f32]>) -> Result<Option<Track>, Diagnostic> {
        let keys: Vec<&[f32]> = values.chunks(target.width()).collect_vec();
        let stays_at = |value: &[f32]| keys.iter().all(|key| is_same(key, value));
        if rest.is_some_and(stays_at) {
            return Ok(None);
        }
        let last = keys.len() - 1;
        let track = if last > 1 && stays_at(keys[0]) {
            Track::new(target, Interpolation::Linear, vec![0.0, self.times[last]], keys[0].repeat(2))
        } else if let Some(steps) = self.as_steps(&target, &keys) {
            let values = steps.iter().flat_map(|&(frame, _)| keys[frame]).copied().collect_vec();
            Track::new(target, Interpolation::Step, steps.iter().map(|&(_, time)| time).collect_vec(), values)
        } else {
            Track::new(target, Interpolation::Linear, self.times.clone(), values)
        };
        track
            .map(Some)
            .map_err(|_| Diagnostic::error("the bake holds a number that is not finite, which a file cannot"))
    }

    /// The frame and the time of each key, if a channel changes only where the clip steps. That keeps the clip's own
    /// steps, and those of helpers that follow it.
    fn as_steps(&self, target: &TrackTarget, keys: &[&[f32]]) -> Option<Vec<(usize, f32)>> {
        let own = self.stepped.iter().rfind(|track| track.target() == target).map(|track| self.steps(&[track]));
        let mut steps = vec![(0, 0.0)];
        for frame in (1..keys.len()).filter(|&frame| !is_same(keys[frame], keys[frame - 1])) {
            // A channel that changes in frame after frame may be smooth, beside tracks that step on each.
            if own.is_none() && frame > 1 && steps[steps.len() - 1].0 == frame - 1 {
                return None;
            }
            steps.push((frame, own.as_ref().unwrap_or(&self.all_steps)[frame]?));
        }
        let (end, &(frame, time)) = (self.times[keys.len() - 1], steps.last()?);
        steps.extend((time < end).then_some((frame, end)));
        (frame > 0).then_some(steps)
    }
}

/// Whether two values differ by no more than the rounding of their largest component. q and -q are one rotation.
fn is_same(a: &[f32], b: &[f32]) -> bool {
    let tolerance = f32::EPSILON * b.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
    let matches = |sign: f32| a.iter().zip(b).all(|(a, b)| (a - sign * b).abs() <= tolerance);
    matches(1.0) || (a.len() == 4 && matches(-1.0))
}
