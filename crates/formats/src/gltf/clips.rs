//! Animations as clips.

use std::collections::HashSet;
use std::ops::Range;

use kinerig_anim::{Clip, CollectVec, Interpolation, Track, TrackTarget};
use serde_json::Value;

use super::accessor::{AccessorType, Reader, SCALAR, VEC3, VEC4};
use super::json::{GltfResult, JsonCursor, integer};
use crate::names::UniqueNames;

pub(super) const POINTER: &str = "KHR_animation_pointer";

pub(super) const INTERPOLATIONS: [(&str, Interpolation); 3] =
    [("LINEAR", Interpolation::Linear), ("STEP", Interpolation::Step), ("CUBICSPLINE", Interpolation::Cubic)];

/// Values that one key holds.
pub(super) fn values_per_key(interpolation: Interpolation) -> usize {
    if interpolation == Interpolation::Cubic { 3 } else { 1 }
}

/// The accessor type of a sampler's output for this target.
pub(super) fn accessor_type(target: &TrackTarget) -> AccessorType {
    [VEC3, VEC4].into_iter().find(|ty| ty.width == target.width()).unwrap_or(SCALAR)
}

fn pointer(channel: &Value) -> Option<&str> {
    channel["target"]["extensions"][POINTER]["pointer"].as_str()
}

/// The node and the property that a channel animates, whether it names them or points at them.
pub(super) fn node_property(channel: &Value) -> Option<(usize, &str)> {
    match pointer(channel) {
        Some(pointer) => {
            let (node, property) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
            Some((node.parse().ok()?, property))
        }
        None => Some((integer(&channel["target"]["node"])?, channel["target"]["path"].as_str()?)),
    }
}

/// Makes a channel that has a [`node_property`] animate the translation of `node`.
pub(super) fn retarget_translation(channel: &mut Value, node: usize) {
    if pointer(channel).is_some() {
        channel["target"]["extensions"][POINTER]["pointer"] = format!("/nodes/{node}/translation").into();
    } else {
        channel["target"]["node"] = node.into();
    }
}

/// The part of a clip that scale compensation has to undo.
pub(super) fn scale_tracks(clip: &Clip) -> Clip {
    let tracks = clip.tracks.iter().filter(|track| matches!(track.target(), TrackTarget::Scale(_)));
    Clip::new(&clip.name, tracks.cloned().collect_vec())
}

/// A clip for each animation, each with a name of its own.
pub(super) fn read(reader: &mut Reader, node_morphs: &[Range<usize>]) -> GltfResult<Vec<Clip>> {
    let mut clips = Vec::new();
    let mut names = UniqueNames::new('_');
    for (index, animation) in reader.root.get("animations").items()?.enumerate() {
        let samplers = animation.get("samplers");
        let mut tracks = Vec::new();
        let mut animated = HashSet::new();
        for channel in animation.get("channels").items()? {
            let sampler = samplers.item(channel.get("sampler").index_in(&samplers)?);
            let targets = targets(reader, &channel, &sampler, node_morphs)?;
            if targets.is_empty() {
                let cause = "is not played: it animates no joint, morph weight or single number";
                reader.warnings.push(channel.warning(cause));
                continue;
            }
            tracks.extend(self::tracks(reader, &sampler, &targets)?);
            if targets.into_iter().any(|target| !animated.insert(target)) {
                reader.warnings.push(channel.warning("overrides an earlier channel with the same target"));
            }
        }
        let name = animation.name()?.map_or_else(|| format!("animation_{index}"), str::to_owned);
        clips.push(Clip::new(names.make_unique(&name), tracks));
    }
    Ok(clips)
}

/// What a channel animates: one target, or each of a node's morphs, or nothing that a clip can hold.
fn targets(
    reader: &Reader,
    channel: &JsonCursor,
    sampler: &JsonCursor,
    node_morphs: &[Range<usize>],
) -> GltfResult<Vec<TrackTarget>> {
    if let Some(node) = channel.get("target").get("node").if_present() {
        node.index_in(&reader.root.get("nodes"))?;
    }
    if let Some((node, property)) = node_property(channel.value) {
        let Some(mut morphs) = node_morphs.get(node).cloned() else {
            return Err(channel.error(format!("points at `nodes[{node}]`, which does not exist")));
        };
        match property {
            "translation" => return Ok(vec![TrackTarget::Translation(node)]),
            "rotation" => return Ok(vec![TrackTarget::Rotation(node)]),
            "scale" => return Ok(vec![TrackTarget::Scale(node)]),
            "weights" => return Ok(morphs.map(TrackTarget::Morph).collect_vec()),
            _ => {}
        }
        if let Some(target) = property.strip_prefix("weights/").and_then(|target| target.parse().ok()) {
            return Ok(morphs.nth(target).map(TrackTarget::Morph).into_iter().collect_vec());
        }
    }
    let Some(pointer) = pointer(channel.value) else { return Ok(Vec::new()) };
    let input = sampler.get("input");
    let output = reader.lookup("accessors", &sampler.get("output"))?;
    let keys = reader.lookup("accessors", &input)?.get("count").integer()?;
    let values = keys.saturating_mul(values_per_key(interpolation(sampler)?));
    let is_one_number = output.value["type"] == SCALAR.name && output.get("count").integer()? == values;
    Ok(is_one_number.then(|| TrackTarget::Curve(pointer.to_owned())).into_iter().collect_vec())
}

fn interpolation(sampler: &JsonCursor) -> GltfResult<Interpolation> {
    let at = sampler.get("interpolation");
    let name = at.text()?.unwrap_or("LINEAR");
    let known = INTERPOLATIONS.iter().find(|known| known.0 == name);
    known.map(|known| known.1).ok_or_else(|| at.error("must be `LINEAR`, `STEP` or `CUBICSPLINE`"))
}

/// A track for each of the targets, whose values are interleaved in the sampler's output.
fn tracks(reader: &mut Reader, sampler: &JsonCursor, targets: &[TrackTarget]) -> GltfResult<Vec<Track>> {
    let interpolation = interpolation(sampler)?;
    let ty = accessor_type(&targets[0]);
    let times = reader.floats(&sampler.get("input"), SCALAR, None)?;
    let values = times.len() * values_per_key(interpolation);
    let output = reader.floats(&sampler.get("output"), ty, Some(values.saturating_mul(targets.len())))?;
    reader.count_memory(
        sampler,
        targets.len(),
        size_of::<Track>() + (times.len() + values * ty.width) * size_of::<f32>(),
    )?;
    let track = |(index, target): (usize, &TrackTarget)| {
        let values = output.chunks(ty.width).skip(index).step_by(targets.len()).flatten().copied().collect_vec();
        Track::new(target.clone(), interpolation, times.to_vec(), values).map_err(|error| sampler.invalid(&error))
    };
    targets.iter().enumerate().map(track).collect()
}
