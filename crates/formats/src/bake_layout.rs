//! Which joints and morphs of a bake its JSON and CSV forms list.

use std::collections::HashMap;
use std::io;

use kinerig_anim::{Bake, TrackTarget, Transform};

use crate::model::Model;
use crate::names::UniqueNames;

/// A [`Bake`]'s fields are public, so this checks that they agree with each other and with the model.
pub(crate) fn check(model: &Model, bake: &Bake) -> Result<(), String> {
    let joints = bake.skeleton.joints().len();
    let morphs = bake.skeleton.morphs().len();
    if bake.frames.is_empty() || !(bake.fps.is_finite() && bake.fps > 0.0) {
        return Err("the bake needs a frame and a positive frame rate".to_owned());
    }
    if joints < model.skeleton.joints().len() || morphs < model.skeleton.morphs().len() {
        return Err("the bake lacks joints or morphs that the model has".to_owned());
    }
    let first_types = || bake.frames[0].values.iter().map(|value| value.ty());
    let mismatch = bake.frames.iter().position(|frame| {
        (frame.local_pose.len(), frame.morphs.len(), frame.values.len()) != (joints, morphs, bake.value_names.len())
            || !frame.values.iter().map(|value| value.ty()).eq(first_types())
    });
    mismatch.map_or(Ok(()), |frame| Err(format!("frame {frame} of the bake does not fit its skeleton and value names")))
}

pub(crate) struct Layout {
    /// The joints that can move and their ancestors, parents first.
    pub joints: Vec<usize>,
    /// The morphs, each under a unique name. One whose name and weights repeat an earlier one's is left out.
    pub morphs: Vec<(String, usize)>,
    unit: f32,
}

impl Layout {
    pub fn new(model: &Model, bake: &Bake) -> io::Result<Self> {
        check(model, bake).map_err(|cause| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
        Ok(Self { joints: listed_joints(model, bake), morphs: listed_morphs(bake), unit: model.unit })
    }

    pub fn in_metres(&self, local: Transform) -> Transform {
        local.with_translation(local.translation() * self.unit)
    }
}

fn listed_joints(model: &Model, bake: &Bake) -> Vec<usize> {
    let joints = bake.skeleton.joints();
    let order = bake.skeleton.order();
    let skins = model.meshes.iter().filter_map(|mesh| mesh.skin.as_ref());
    if skins.clone().next().is_none() {
        return order.to_vec();
    }
    let animated = model.clips.iter().flat_map(|clip| &clip.tracks).filter_map(|track| match track.target() {
        TrackTarget::Translation(joint) | TrackTarget::Rotation(joint) | TrackTarget::Scale(joint) => Some(joint),
        _ => None,
    });
    // Root motion, and a clip from another file, move joints that the model's own clips do not.
    let moves = |joint: usize| bake.frames.iter().any(|frame| frame.local_pose[joint] != joints[joint].rest);
    let mut listed: Vec<bool> = (0..joints.len()).map(|j| j >= model.skeleton.joints().len() || moves(j)).collect();
    for &joint in skins.flat_map(|skin| &skin.joints).chain(animated).chain(&bake.helpers) {
        if let Some(listed) = listed.get_mut(joint) {
            *listed = true;
        }
    }
    let links = order.iter().filter_map(|&joint| Some((joint, joints[joint].parent?)));
    links.clone().for_each(|(joint, parent)| listed[joint] |= listed[parent]);
    links.rev().for_each(|(joint, parent)| listed[parent] |= listed[joint]);
    order.iter().copied().filter(|&joint| listed[joint]).collect()
}

fn listed_morphs(bake: &Bake) -> Vec<(String, usize)> {
    let mut names = UniqueNames::new('#');
    let mut first_named = HashMap::new();
    let list = |(index, morph): (usize, &kinerig_anim::Morph)| {
        let first = *first_named.entry(morph.name.clone()).or_insert(index);
        let repeats = first != index && bake.frames.iter().all(|frame| frame.morphs[first] == frame.morphs[index]);
        (!repeats).then(|| (names.make_unique(&morph.name), index))
    };
    bake.skeleton.morphs().iter().enumerate().filter_map(list).collect()
}
