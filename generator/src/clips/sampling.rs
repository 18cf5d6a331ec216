//! Samples a function of time into a clip.

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{Result, Transform};

use crate::bones::{Bones, transform};
use crate::math::Frame;

const FPS: f64 = 25.0;

/// A clip of the channels that `locals_at` moves from rest.
pub fn sample(name: &str, seconds: f64, bones: &Bones, locals_at: impl Fn(f64) -> Vec<Frame>) -> Result<Clip> {
    let times: Vec<f64> = (0..=(seconds * FPS).round() as usize).map(|frame| frame as f64 / FPS).collect();
    let poses: Vec<Vec<Transform>> = times.iter().map(|&t| locals_at(t).into_iter().map(transform).collect()).collect();
    let mut tracks = Vec::new();
    for bone in 0..bones.0.len() {
        for (target, channel) in [(TrackTarget::Translation(bone), 0..3), (TrackTarget::Rotation(bone), 3..7)] {
            let values: Vec<&[f32]> = poses.iter().map(|pose| &pose[bone].0[channel.clone()]).collect();
            if values.iter().all(|value| **value == transform(bones.local(bone)).0[channel.clone()]) {
                continue;
            }
            let is_held = |k: usize| k > 0 && values[k - 1] == values[k] && values.get(k + 1) == Some(&values[k]);
            let is_still = values.iter().all(|value| *value == values[0]);
            let keys = || (0..values.len()).filter(|&k| !is_held(k) && (k == 0 || !is_still));
            let times = keys().map(|k| times[k] as f32);
            let values = keys().flat_map(|k| values[k]).copied();
            tracks.push(Track::new(target, Interpolation::Linear, times.collect(), values.collect())?);
        }
    }
    Ok(Clip::new(name, tracks))
}
