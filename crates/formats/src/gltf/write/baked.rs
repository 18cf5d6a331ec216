//! A bake as a clip.

use kinerig_anim::{Bake, Clip, Diagnostic, Interpolation, Track, TrackTarget, Transform};

use crate::gltf::json::GltfResult;
use crate::gltf::transform::CHANNELS;

/// A track for each channel that moves or differs from `locals`, the transforms of the file's nodes.
pub(super) fn clip(bake: &Bake, locals: &[Transform]) -> GltfResult<Clip> {
    let Some(first_local) = locals.first() else {
        return Err(Diagnostic::error("the model has no joints, so a GLB cannot hold an animation of it"));
    };
    let times: Vec<f32> = (0..bake.frames.len()).map(|frame| (frame as f64 / bake.fps) as f32).collect();
    let mut tracks = Vec::new();
    for (joint, local) in locals.iter().enumerate() {
        let targets = [TrackTarget::Translation(joint), TrackTarget::Rotation(joint), TrackTarget::Scale(joint)];
        for (target, (_, range)) in targets.into_iter().zip(CHANNELS) {
            let values = bake.frames.iter().flat_map(|frame| &frame.local_pose[joint].0[range.clone()]);
            tracks.extend(track(target, &times, values.copied().collect(), Some(&local.0[range]))?);
        }
    }
    for (index, morph) in bake.skeleton.morphs().iter().enumerate() {
        let values = bake.frames.iter().map(|frame| frame.morphs[index]).collect();
        tracks.extend(track(TrackTarget::Morph(index), &times, values, Some(&[morph.rest]))?);
    }
    // An animation needs a channel, which also gives it its length.
    if tracks.iter().all(|track| matches!(track.target(), TrackTarget::Morph(_))) {
        tracks.extend(track(TrackTarget::Translation(0), &times, first_local.0[..3].repeat(times.len()), None)?);
    }
    Ok(Clip::new(&bake.name, tracks))
}

/// No track for a channel that stays at `rest`, and only a first and a last key for one that stays elsewhere.
fn track(target: TrackTarget, times: &[f32], mut values: Vec<f32>, rest: Option<&[f32]>) -> GltfResult<Option<Track>> {
    let width = target.width();
    let stays_at = |value: &[f32]| values.chunks(width).all(|key| is_same(key, value));
    if rest.is_some_and(stays_at) {
        return Ok(None);
    }
    let mut times = times.to_vec();
    if times.len() > 2 && stays_at(&values[..width]) {
        times.drain(1..times.len() - 1);
        values = values[..width].repeat(2);
    }
    let refuse = |_| Diagnostic::error("the bake holds a number that is not finite, which a GLB cannot");
    Track::new(target, Interpolation::Linear, times, values).map(Some).map_err(refuse)
}

/// Whether two values differ by no more than the rounding of their largest component. q and -q are one rotation.
fn is_same(a: &[f32], b: &[f32]) -> bool {
    let tolerance = f32::EPSILON * b.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
    let matches = |sign: f32| a.iter().zip(b).all(|(a, b)| (a - sign * b).abs() <= tolerance);
    matches(1.0) || (a.len() == 4 && matches(-1.0))
}
