//! Godot's animations, as `clips.gd` lists their keys, for a rig's `<clip>` to play.

use godot::prelude::*;
use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{Diagnostic, Error};

use crate::model::{Model, Place};

pub fn read_clips(clips: &VarDictionary, model: &Model) -> Result<Vec<Clip>, Error> {
    let mut read = Vec::new();
    for (name, tracks) in clips.iter_shared() {
        let tracks: VarArray = tracks.to();
        let tracks: Result<Vec<_>, _> =
            tracks.iter_shared().filter_map(|track| read_track(&track.to(), model)).collect();
        let clip = Clip::new(name.to_string(), tracks?);
        if clip.tracks.is_empty() {
            return Err(Diagnostic::error(format!("the animation `{name}` moves nothing of this model")).into());
        }
        read.push(clip);
    }
    Ok(read)
}

fn read_track(track: &VarDictionary, model: &Model) -> Option<Result<Track, Error>> {
    let channel = track.at("channel").to_string();
    let item = track.at("item").to::<u32>() as usize;
    let times = track.at("times").to::<PackedFloat32Array>().to_vec();
    let mut values = track.at("values").to::<PackedFloat32Array>().to_vec();
    let target = if channel == "morph" {
        TrackTarget::Morph(item)
    } else {
        let joint = *model.joint_of_item.get(item)?;
        // A compensator has its joint's translation, and the joint the other channels.
        if let Place::Bone { compensator: Some(compensator), .. } = model.places[joint]
            && (track.at("bone").to::<i64>() == compensator) != (channel == "position")
        {
            return None;
        }
        match channel.as_str() {
            "position" => {
                values.iter_mut().for_each(|value| *value *= model.length_factor());
                TrackTarget::Translation(joint)
            }
            "rotation" => TrackTarget::Rotation(joint),
            _ => TrackTarget::Scale(joint),
        }
    };
    let interpolation = if track.at("steps").booleanize() { Interpolation::Step } else { Interpolation::Linear };
    Some(Track::new(target, interpolation, times, values))
}
