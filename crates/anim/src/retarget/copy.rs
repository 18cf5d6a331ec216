//! Tracks that carry over key for key.

use std::collections::HashMap;

use glam::Affine3A;

use super::lookup::{joint_of, name_list};
use super::matching::{Matches, normalize_name};
use super::motion::ModelPose;
use super::options::RetargetModel;
use crate::clip::{Clip, Interpolation, Track, TrackTarget};
use crate::collect::{CollectVec, MapEach};
use crate::diagnostic::{Diagnostic, Result};
use crate::portable;
use crate::skeleton::Skeleton;

/// Tracks, and pairs of a source and a target joint.
type Copied = (Vec<Track>, Vec<(usize, usize)>);

/// The joint tracks, if the target has every animated joint with the same parent, offset and frame.
/// Rest poses may differ, as they do when an exporter stores a frame of the clip as the rest pose.
pub(super) fn copy_if_same_skeleton(
    clip: &Clip,
    source: &RetargetModel,
    target: &RetargetModel,
    matches: &Matches,
) -> Option<Copied> {
    let from = source.skeleton.joints();
    let to = target.skeleton.joints();
    let scale = source.unit / target.unit;
    let mut partner = vec![None; from.len()];
    for joint in 0..to.len() {
        matches.mapped[joint].or(matches.named[joint]).into_iter().for_each(|driver| partner[driver] = Some(joint));
    }
    let mut animated = vec![[false; 3]; from.len()];
    for track in &clip.tracks {
        if let Some(joint) = joint_of(track) {
            partner[joint]?;
            animated[joint][channels(joint).iter().position(|channel| channel == track.target())?] = true;
        }
    }
    let pairs: Vec<(usize, usize)> = (0..from.len()).filter_map(|joint| Some((joint, partner[joint]?))).collect_vec();
    if !have_same_bones(source, target, &partner, &animated) || has_other_frames(source, target, &pairs) {
        return None;
    }

    let mut tracks = Vec::new();
    for track in &clip.tracks {
        let Some(joint) = joint_of(track) else { continue };
        let channel = channels(joint).iter().position(|channel| channel == track.target())?;
        let values = track.values().iter().map(|value| if channel == 0 { value * scale } else { *value }).collect_vec();
        let moved = channels(partner[joint]?)[channel].clone();
        tracks.push(Track::new(moved, track.interpolation(), track.times().to_vec(), values).ok()?);
    }
    for &(driver, joint) in pairs.iter().filter(|(driver, _)| !animated[*driver][1]) {
        let held = from[driver].rest.rotation();
        if partner_of_parent(source, &partner, driver) == to[joint].parent
            && portable::angle_between(held, to[joint].rest.rotation()) > 2e-3
        {
            tracks.push(
                Track::new(TrackTarget::Rotation(joint), Interpolation::Step, vec![0.0], held.to_array().into())
                    .ok()?,
            );
        }
    }
    Some((tracks, pairs))
}

fn channels(joint: usize) -> [TrackTarget; 3] {
    [TrackTarget::Translation(joint), TrackTarget::Rotation(joint), TrackTarget::Scale(joint)]
}

fn partner_of_parent(source: &RetargetModel, partner: &[Option<usize>], joint: usize) -> Option<usize> {
    source.skeleton.joints()[joint].parent.and_then(|parent| partner[parent])
}

/// Whether the highest animated joints sit in the same space, and all paired joints below have the same offsets.
fn have_same_bones(
    source: &RetargetModel,
    target: &RetargetModel,
    partner: &[Option<usize>],
    animated: &[[bool; 3]],
) -> bool {
    let from = source.skeleton.joints();
    let to = target.skeleton.joints();
    let scale = source.unit / target.unit;
    let [from_matrices, to_matrices] =
        [source, target].map_each(|side| side.skeleton.model_matrices(&side.skeleton.rest_pose()));
    let bones = from.iter().filter(|joint| joint.parent.is_some());
    let tolerance = 1e-3 * scale * bones.map(|joint| joint.rest.translation().length()).fold(0.0, f32::max);
    let mut moves = vec![false; from.len()];
    source.skeleton.order().iter().all(|&driver| {
        let moves_above = from[driver].parent.is_some_and(|parent| moves[parent]);
        moves[driver] = moves_above || animated[driver].contains(&true);
        let Some(joint) = partner[driver].filter(|_| moves[driver]) else { return true };
        let ours = &from[driver];
        let theirs = &to[joint];
        let same_offset = (ours.rest.translation() * scale).distance(theirs.rest.translation()) <= tolerance;
        let same_scale = animated[driver][2] || ours.rest.scale().abs_diff_eq(theirs.rest.scale(), 1e-3);
        if moves_above {
            return same_offset && same_scale && partner_of_parent(source, partner, driver) == theirs.parent;
        }
        let our_space = ours.parent.map_or(Affine3A::IDENTITY, |parent| from_matrices[parent]);
        let their_space = theirs.parent.map_or(Affine3A::IDENTITY, |parent| to_matrices[parent]);
        (same_offset || animated[driver][0])
            && same_scale
            && our_space.matrix3.abs_diff_eq(their_space.matrix3, 1e-3 * our_space.matrix3.x_axis.length())
            && (our_space.translation * scale).distance(their_space.translation) <= tolerance
    })
}

/// Whether the joints rest in the same places but turned, so that the same keys would mean other poses.
fn has_other_frames(source: &RetargetModel, target: &RetargetModel, pairs: &[(usize, usize)]) -> bool {
    let from = ModelPose::rest(source.skeleton);
    let to = ModelPose::rest(target.skeleton);
    let tolerance = 1e-3 * to.positions.iter().map(|position| position.length()).fold(0.0, f32::max);
    let scale = source.unit / target.unit;
    pairs.iter().all(|&(a, b)| (from.positions[a] * scale).distance(to.positions[b]) <= tolerance)
        && pairs.iter().any(|&(a, b)| portable::angle_between(from.rotations[a], to.rotations[b]) > 1e-2)
}

/// Curves as they are, and morph tracks on each of the target's morphs of the same name.
pub(super) fn morphs_and_curves(
    clip: &Clip,
    source: &Skeleton,
    target: &Skeleton,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Track>> {
    let mut tracks: Vec<Track> =
        clip.tracks.iter().filter(|track| matches!(track.target(), TrackTarget::Curve(_))).cloned().collect_vec();
    let morph_tracks: Vec<(usize, &Track)> = (clip.tracks.iter())
        .filter_map(|track| if let TrackTarget::Morph(morph) = *track.target() { Some((morph, track)) } else { None })
        .collect_vec();
    if source.morphs() == target.morphs() {
        tracks.extend(morph_tracks.into_iter().map(|(_, track)| track.clone()));
        return Ok(tracks);
    }
    let mut by_name: HashMap<String, (&Track, bool)> = morph_tracks
        .iter()
        .map(|&(morph, track)| (normalize_name(&source.morphs()[morph].name), (track, false)))
        .collect();
    for (index, morph) in target.morphs().iter().enumerate() {
        if let Some((track, used)) = by_name.get_mut(&normalize_name(&morph.name)) {
            *used = true;
            let times = track.times().to_vec();
            let values = track.values().to_vec();
            tracks.push(Track::new(TrackTarget::Morph(index), track.interpolation(), times, values)?);
        }
    }
    let names = morph_tracks.iter().map(|&(morph, _)| source.morphs()[morph].name.as_str());
    let lost: Vec<&str> = names.filter(|name| !by_name[&normalize_name(name)].1).collect_vec();
    if !lost.is_empty() {
        warnings.push(Diagnostic::warning(format!("the model has no morph for the clip's {}", name_list(&lost))));
    }
    Ok(tracks)
}
