//! The way that each bone of a finger points. The last bone often has no joint at its tip.

use std::collections::HashMap;

use glam::Vec3;

use super::standing_body::{ReferenceKind, StandingBody};
use crate::collect::CollectVec;
use crate::portable;

/// For each last joint of a finger that has skin, the direction from it to the middle of that skin, in body space.
pub(super) fn skin_directions(body: &StandingBody) -> HashMap<usize, Vec3> {
    let tips: Vec<usize> =
        body.parts.fingers.iter().flatten().filter_map(|finger| finger.last().copied()).collect_vec();
    let mut directions = HashMap::new();
    if body.reference_kind == ReferenceKind::Rest && tips.iter().any(|&tip| body.tree.children(tip).is_empty()) {
        for (joint, position) in body.subject.skin(|joint| tips.contains(&joint)) {
            *directions.entry(joint).or_default() +=
                portable::rotate(body.axes.conjugate(), position) - body.reference.positions[joint];
        }
    }
    directions
}

/// The direction of each bone of a finger in the reference pose. `skin` is from [`skin_directions`].
pub(super) fn directions(body: &StandingBody, finger: &[usize], skin: &HashMap<usize, Vec3>) -> Vec<Vec3> {
    /// The cosine of 8°.
    const PARALLEL: f32 = 0.99;
    let pose = &body.reference;
    let mut directions: Vec<Vec3> = finger.windows(2).map(|bone| pose.direction(bone[0], bone[1])).collect_vec();
    let Some(&last) = finger.last() else { return directions };
    let before = directions.last().copied().unwrap_or(Vec3::ZERO);
    let goes_on = |direction: &Vec3| direction.dot(before) > -0.1;
    let to_tip = body.tree.only_child(last).and_then(|tip| pose.direction(last, tip).try_normalize());

    // Most rigs have the same axis of each joint along its bone.
    let in_own_axes =
        |(&joint, &direction): (&usize, &Vec3)| portable::rotate(pose.rotations[joint].conjugate(), direction);
    let axes: Vec<Vec3> = finger.iter().zip(&directions).map(in_own_axes).collect_vec();
    let shared_axis = axes.last().filter(|axis| axes.iter().all(|other| other.dot(**axis) > PARALLEL));
    let is_bone_frame = |axis: &&Vec3| axes.len() > 1 || axis.abs().max_element() > PARALLEL;
    let along_axis = shared_axis.filter(is_bone_frame).map(|&axis| portable::rotate(pose.rotations[last], axis));

    let to_skin = skin.get(&last).and_then(|direction| direction.try_normalize());
    directions.push([to_tip, along_axis, to_skin].into_iter().flatten().find(goes_on).unwrap_or(before));
    directions
}
