//! Clips as animations.

use std::collections::HashMap;

use glam::Quat;
use kinerig_anim::{Clip, CollectVec, Interpolation, Track, TrackTarget, portable};
use serde_json::{Value, json};

use super::builder::GlbBuilder;
use crate::gltf::accessor::{AccessorType, SCALAR};
use crate::gltf::clips::{INTERPOLATIONS, accessor_type, node_property, scale_tracks, values_per_key};
use crate::gltf::json::{integer, push, remove, slice};
use crate::gltf::transform::normalize_rotation;
use crate::written_clips::{Keys, linear_times};

impl Keys {
    /// Adds the sampler to an animation and returns its index.
    pub(super) fn store(self, builder: &mut GlbBuilder, animation: usize, ty: AccessorType) -> usize {
        let name = INTERPOLATIONS.iter().find(|known| known.1 == self.interpolation).map(|known| known.0);
        let input = builder.key_times(self.times);
        let output = builder.floats(&self.values, ty, None);
        let sampler = json!({"input": input, "output": output, "interpolation": name});
        push(&mut builder.json["animations"][animation], "samplers", sampler)
    }
}

pub(super) fn add_channel(builder: &mut GlbBuilder, animation: usize, sampler: usize, node: usize, path: &str) {
    let channel = json!({"sampler": sampler, "target": {"node": node, "path": path}});
    push(&mut builder.json["animations"][animation], "channels", channel);
}

/// Adds a clip as an animation, in place of any of the file's own that has its name. glTF has no place for its curves,
/// nor for morphs that no mesh uses.
pub(super) fn add(builder: &mut GlbBuilder, clip: &Clip) {
    let mut channels = Vec::new();
    let mut morph_tracks = HashMap::new();
    for track in &clip.tracks {
        let (joint, path) = match *track.target() {
            TrackTarget::Translation(joint) => (joint, "translation"),
            TrackTarget::Rotation(joint) => (joint, "rotation"),
            TrackTarget::Scale(joint) => (joint, "scale"),
            TrackTarget::Morph(morph) => {
                morph_tracks.insert(morph, track);
                continue;
            }
            // glTF has no channel for a named curve.
            _ => continue,
        };
        channels.push((joint, path, accessor_type(track.target()), joint_keys(track, builder.scale)));
    }
    for (node, morphs) in &builder.node_morphs {
        let weight = |&morph: &usize| (morph_tracks.get(&morph).copied(), builder.skeleton.morphs()[morph].rest);
        let keys = weight_keys(&morphs.iter().map(weight).collect_vec());
        channels.extend(keys.map(|keys| (*node, "weights", SCALAR, keys)));
    }
    if channels.is_empty() {
        return;
    }
    let animation = match builder.scale_clips.iter().position(|own| own.name == clip.name) {
        Some(own) => {
            builder.scale_clips[own] = scale_tracks(clip);
            remove_node_channels(&mut builder.json["animations"][own]);
            own
        }
        None => {
            builder.scale_clips.push(scale_tracks(clip));
            push(&mut builder.json, "animations", json!({"name": clip.name}))
        }
    };
    for (node, path, ty, keys) in channels {
        builder.drop_matrix(node);
        let sampler = keys.store(builder, animation, ty);
        add_channel(builder, animation, sampler, node, path);
    }
}

/// Leaves an animation only the channels that no clip holds, such as a material's, and their samplers.
fn remove_node_channels(animation: &mut Value) {
    let is_node_property =
        |name: &str| ["translation", "rotation", "scale", "weights"].iter().any(|own| name.starts_with(own));
    let channels = remove(animation, "channels").unwrap_or_default();
    let samplers = remove(animation, "samplers").unwrap_or_default();
    for channel in
        slice(&channels).iter().filter(|own| !node_property(own).is_some_and(|(_, name)| is_node_property(name)))
    {
        let mut channel = channel.clone();
        channel["sampler"] =
            push(animation, "samplers", samplers[integer(&channel["sampler"]).unwrap_or(0)].clone()).into();
        push(animation, "channels", channel);
    }
}

fn joint_keys(track: &Track, scale: f32) -> Keys {
    let interpolation = track.interpolation();
    let mut values = track.values().to_vec();
    match track.target() {
        TrackTarget::Translation(_) => values.iter_mut().for_each(|length| *length *= scale),
        // A spline runs through its keys as they are signed, so those keep their signs.
        TrackTarget::Rotation(_) if interpolation == Interpolation::Cubic => {
            values
                .chunks_mut(12)
                .for_each(|key| normalize_rotation(Quat::from_slice(&key[4..])).write_to_slice(&mut key[4..]));
        }
        // Not every player takes the shortest arc, so each key is put on the side of the one before.
        TrackTarget::Rotation(_) => {
            let mut previous = Quat::from_slice(&values);
            for key in values.chunks_mut(4) {
                let rotation = normalize_rotation(Quat::from_slice(key));
                previous = if portable::dot(rotation, previous) < 0.0 { -rotation } else { rotation };
                previous.write_to_slice(key);
            }
        }
        _ => {}
    }
    Keys { interpolation, times: track.times().to_vec(), values }
}

/// One sampler for all of a node's morphs, each given as its track and its weight at rest. `None` if none has a track.
fn weight_keys(weights: &[(Option<&Track>, f32)]) -> Option<Keys> {
    let tracks = weights.iter().filter_map(|weight| weight.0);
    let first = tracks.clone().next()?;
    let interpolation = first.interpolation();
    let per_key = values_per_key(first.interpolation());
    if tracks.clone().all(|track| track.times() == first.times() && track.interpolation() == interpolation) {
        let entry = |entry: usize| {
            let is_tangent = entry % per_key != per_key / 2;
            let still = move |rest: f32| if is_tangent { 0.0 } else { rest };
            weights.iter().map(move |&(track, rest)| track.map_or(still(rest), |track| track.values()[entry]))
        };
        let values = (0..first.values().len()).flat_map(entry).collect_vec();
        return Some(Keys { interpolation, times: first.times().to_vec(), values });
    }
    let mut times: Vec<f32> = tracks.flat_map(linear_times).collect_vec();
    tiny_sort::stable::sort_by(&mut times, f32::total_cmp);
    times.dedup();
    let key = |&time: &f32| weights.iter().map(move |&(track, rest)| track.map_or(rest, |track| track.sample(time).x));
    let values = times.iter().flat_map(key).collect_vec();
    Some(Keys { interpolation: Interpolation::Linear, times, values })
}
