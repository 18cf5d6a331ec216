//! Animation stacks, baked to linear keys.

use std::collections::HashMap;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, Interpolation, Limits, Result, Track, TrackTarget};
use ufbx::{ElementType, PropFlags, PropType};

use super::convert::{JointOfNode, allocator, quat, to_diagnostic, vec3};

/// One clip for each stack that animates something, starting at time 0.
pub(super) fn read(scene: &ufbx::Scene, joint_of: &JointOfNode, limits: &Limits) -> Result<Vec<Clip>> {
    /// Keys a second on curved stretches, at least.
    const MIN_RATE: f64 = 60.0;
    // A multiple of the file's rate puts a key on every frame that the animator saw.
    let file_rate = scene.settings.frames_per_second;
    let resample_rate =
        if (1.0..=1000.0).contains(&file_rate) { file_rate * (MIN_RATE / file_rate).ceil() } else { MIN_RATE };
    let owners = property_owners(scene);
    let mut clips = Vec::new();
    let mut bytes = 0;
    for stack in &scene.anim_stacks {
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(limits),
            result_allocator: allocator(limits),
            trim_start_time: true,
            resample_rate,
            max_keyframe_segments: 1024,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &stack.anim, options).map_err(|error| to_diagnostic(&error, limits))?;
        let mut tracks = Vec::new();
        for node in &baked.nodes {
            if let Some(joint) = joint_of.get(&scene.nodes[node.typed_id as usize]) {
                node_tracks(node, joint, &mut tracks)?;
            }
        }
        for element in &baked.elements {
            for property in &element.props {
                property_tracks(&scene.elements[element.element_id as usize], property, &owners, &mut tracks)?;
            }
        }
        bytes += tracks.iter().map(|track| size_of_val(track.times()) + size_of_val(track.values())).sum::<usize>();
        if bytes > limits.file_bytes {
            return Err(exceeded("the data of the baked clips", "file_bytes", limits.file_bytes).into());
        }
        if !tracks.is_empty() {
            clips.push(Clip::new(&*stack.element.name, tracks));
        }
    }
    Ok(clips)
}

/// A track of the keys (seconds and value), if there are any.
fn track<const N: usize>(target: TrackTarget, keys: impl Iterator<Item = (f64, [f32; N])>) -> Result<Option<Track>> {
    let (times, values): (Vec<f32>, Vec<[f32; N]>) = keys.map(|(time, value)| (time as f32, value)).unzip();
    (!times.is_empty()).then(|| Track::new(target, Interpolation::Linear, times, values.into_flattened())).transpose()
}

fn node_tracks(node: &ufbx::BakedNode, joint: usize, tracks: &mut Vec<Track>) -> Result<()> {
    let vector = |key: &ufbx::BakedVec3| (key.time, vec3(key.value).to_array());
    let rotations = node.rotation_keys.iter().map(|key| (key.time, quat(key.value).to_array()));
    tracks.extend(track(TrackTarget::Translation(joint), node.translation_keys.iter().map(vector))?);
    tracks.extend(track(TrackTarget::Rotation(joint), rotations)?);
    tracks.extend(track(TrackTarget::Scale(joint), node.scale_keys.iter().map(vector))?);
    Ok(())
}

/// How many elements have a user property of each name.
fn property_owners(scene: &ufbx::Scene) -> HashMap<&str, usize> {
    let mut owners = HashMap::new();
    for property in scene.elements.iter().flat_map(|element| &element.props.props) {
        if property.flags.has_any(PropFlags::USER_DEFINED) {
            *owners.entry(&*property.name).or_default() += 1;
        }
    }
    owners
}

fn property_tracks(
    element: &ufbx::Element,
    baked: &ufbx::BakedProp,
    owners: &HashMap<&str, usize>,
    tracks: &mut Vec<Track>,
) -> Result<()> {
    let component =
        |axis: usize, factor: f32| baked.keys.iter().map(move |key| (key.time, [vec3(key.value)[axis] * factor]));
    if element.type_ == ElementType::BlendChannel && baked.name == "DeformPercent" {
        tracks.extend(track(TrackTarget::Morph(element.typed_id as usize), component(0, 0.01))?);
        return Ok(());
    }
    let property = ufbx::find_prop(&element.props, &baked.name);
    let Some(property) = property.filter(|property| property.flags.has_any(PropFlags::USER_DEFINED)) else {
        return Ok(());
    };
    let name = match owners.get(&*baked.name) {
        Some(2..) => format!("{}.{}", element.name, baked.name),
        _ => baked.name.to_string(),
    };
    let is_vector = matches!(property.type_, PropType::Vector | PropType::Color | PropType::ColorWithAlpha);
    for (axis, suffix) in if is_vector { &[".x", ".y", ".z"][..] } else { &[""] }.iter().enumerate() {
        tracks.extend(track(TrackTarget::Curve(format!("{name}{suffix}")), component(axis, 1.0))?);
    }
    Ok(())
}
