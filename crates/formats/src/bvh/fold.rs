//! Folding away the fixed joints that hold offsets in a file that we wrote.

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, Joint, Result, Track, TrackTarget};

use super::hierarchy::OFFSET_SUFFIX;

/// Gives each such joint's offset to its child, and removes it. One that has been animated since stays.
pub(super) fn fold_offsets(joints: Vec<Joint>, tracks: Vec<Track>) -> Result<(Vec<Joint>, Vec<Track>)> {
    let mut children = vec![0; joints.len()];
    joints.iter().filter_map(|joint| joint.parent).for_each(|parent| children[parent] += 1);
    // An only child comes straight after its parent.
    let holds_offset = |index: usize| {
        children[index] == 1 && joints[index].name.strip_suffix(OFFSET_SUFFIX) == Some(&joints[index + 1].name)
    };
    let mut is_folded: Vec<bool> = (0..joints.len()).map(holds_offset).collect_vec();
    for track in &tracks {
        match *track.target() {
            TrackTarget::Rotation(joint) => {
                is_folded[joint] &= track.values().chunks(4).all(|key| key == Quat::IDENTITY.as_ref())
            }
            TrackTarget::Translation(joint) | TrackTarget::Scale(joint) => is_folded[joint] = false,
            _ => {}
        }
    }
    if !is_folded.contains(&true) {
        return Ok((joints, tracks));
    }

    let mut kept = Vec::<Joint>::new();
    // For each joint, its index among those that are kept, or its parent's if it goes; and the offset that it gains.
    let mut places = Vec::<(Option<usize>, Vec3)>::new();
    for (index, joint) in joints.iter().enumerate() {
        let parent = joint.parent.and_then(|parent| places[parent].0);
        let holder = joint.parent.filter(|&parent| is_folded[parent]);
        let gain = holder.map_or(Vec3::ZERO, |holder| joints[holder].rest.translation() + places[holder].1);
        places.push((if is_folded[index] { parent } else { Some(kept.len()) }, gain));
        if !is_folded[index] {
            kept.push(Joint::new(&joint.name, parent, joint.rest.with_translation(joint.rest.translation() + gain)));
        }
    }
    let mut moved = Vec::new();
    for track in &tracks {
        let mut values = track.values().to_vec();
        let place = |joint: usize| places[joint].0.filter(|_| !is_folded[joint]);
        let target = match *track.target() {
            TrackTarget::Translation(joint) => {
                values.chunks_mut(3).for_each(|key| (Vec3::from_slice(key) + places[joint].1).write_to_slice(key));
                place(joint).map(TrackTarget::Translation)
            }
            TrackTarget::Rotation(joint) => place(joint).map(TrackTarget::Rotation),
            TrackTarget::Scale(joint) => place(joint).map(TrackTarget::Scale),
            _ => None,
        };
        moved.extend(
            target
                .map(|target| Track::new(target, track.interpolation(), track.times().to_vec(), values))
                .transpose()?,
        );
    }
    Ok((kept, moved))
}
