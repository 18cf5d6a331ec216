//! Which joints and morphs of a bake its JSON and CSV forms list.

use std::collections::HashMap;
use std::io;

use kinerig_anim::{Bake, BakedFrame, CollectVec, Diagnostic, Skeleton, TrackTarget, Transform};

use crate::model::Model;
use crate::names::UniqueNames;

/// Hands each frame of a bake in turn to the function that it is given. Every call gives the same frames.
pub type FrameSource<'a> = &'a dyn Fn(&mut dyn FnMut(&BakedFrame) -> io::Result<()>) -> io::Result<()>;

/// A [`Bake`]'s fields are public, so this checks that they agree with each other and with the model.
fn check(model: &Model, bake: &Bake) -> Result<(), String> {
    if bake.frames.is_empty() || !(bake.fps.is_finite() && bake.fps > 0.0) {
        return Err("the bake needs a frame and a positive frame rate".to_owned());
    }
    let [own, models] = [&bake.skeleton, &model.skeleton];
    if own.joints().len() < models.joints().len() || own.morphs().len() < models.morphs().len() {
        return Err("the bake lacks joints or morphs that the model has".to_owned());
    }
    let sizes = (own.joints().len(), own.morphs().len(), bake.value_names.len());
    let first_types = || bake.frames[0].values.iter().map(|value| value.ty());
    let mismatch = bake.frames.iter().position(|frame| {
        (frame.local_pose.len(), frame.morphs.len(), frame.values.len()) != sizes
            || !frame.values.iter().map(|value| value.ty()).eq(first_types())
    });
    mismatch.map_or(Ok(()), |frame| Err(format!("frame {frame} of the bake does not fit its skeleton and value names")))
}

/// The skeleton of a file that holds a model and its bakes.
pub(crate) fn shared_skeleton<'a>(model: &'a Model, bakes: &'a [Bake]) -> Result<&'a Skeleton, Diagnostic> {
    bakes.iter().try_for_each(|bake| check(model, bake)).map_err(Diagnostic::error)?;
    let skeleton = bakes.first().map_or(&model.skeleton, |bake| &bake.skeleton);
    if bakes.iter().any(|bake| bake.skeleton != *skeleton) {
        return Err(Diagnostic::error("the bakes of one file must have one skeleton"));
    }
    Ok(skeleton)
}

/// A name for each number among a bake's values, with the index of its value and its component.
pub(crate) fn value_names(bake: &Bake) -> Vec<(String, usize, usize)> {
    let mut names = Vec::new();
    for (index, (name, value)) in bake.value_names.iter().zip(&bake.frames[0].values).enumerate() {
        let suffixes =
            if value.ty().width() == 1 { &[""][..] } else { &[".x", ".y", ".z", ".w"][..value.ty().width()] };
        names.extend(
            suffixes.iter().enumerate().map(|(component, suffix)| (format!("{name}{suffix}"), index, component)),
        );
    }
    names
}

pub(crate) struct Layout {
    /// The joints that can move and their ancestors, parents first.
    pub joints: Vec<usize>,
    /// The morphs, each under a unique name. One whose name and weights repeat an earlier one's is left out.
    pub morphs: Vec<(String, usize)>,
    unit: f32,
}

impl Layout {
    /// `bake` needs only its first frame. All are taken from `frames`.
    pub fn new(model: &Model, bake: &Bake, frames: FrameSource) -> io::Result<Self> {
        check(model, bake).map_err(|cause| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
        let (joints, morphs) = (bake.skeleton.joints(), bake.skeleton.morphs());
        let mut first_named = HashMap::new();
        let namesakes =
            morphs.iter().enumerate().map(|(index, morph)| *first_named.entry(&morph.name).or_insert(index));
        let namesakes: Vec<usize> = namesakes.collect_vec();
        let mut moves = vec![false; joints.len()];
        let mut is_distinct: Vec<bool> =
            namesakes.iter().enumerate().map(|(index, &first)| index == first).collect_vec();
        frames(&mut |frame| {
            (0..joints.len()).for_each(|joint| moves[joint] |= frame.local_pose[joint] != joints[joint].rest);
            (0..morphs.len())
                .for_each(|morph| is_distinct[morph] |= frame.morphs[morph] != frame.morphs[namesakes[morph]]);
            Ok(())
        })?;
        let mut names = UniqueNames::new('#');
        let listed = (0..morphs.len()).filter(|&morph| is_distinct[morph]);
        let morphs = listed.map(|morph| (names.make_unique(&morphs[morph].name), morph)).collect_vec();
        Ok(Self { joints: listed_joints(model, bake, &moves), morphs, unit: model.unit })
    }

    pub fn in_metres(&self, local: Transform) -> Transform {
        local.with_translation(local.translation() * self.unit)
    }
}

/// Root motion, and a clip from another file, move joints that the model's own clips do not; `moves` tells of those.
fn listed_joints(model: &Model, bake: &Bake, moves: &[bool]) -> Vec<usize> {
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
    let mut listed: Vec<bool> = (0..joints.len()).map(|j| j >= model.skeleton.joints().len() || moves[j]).collect_vec();
    for &joint in skins.flat_map(|skin| &skin.joints).chain(animated).chain(&bake.helpers) {
        if let Some(listed) = listed.get_mut(joint) {
            *listed = true;
        }
    }
    let links = order.iter().filter_map(|&joint| Some((joint, joints[joint].parent?)));
    links.clone().for_each(|(joint, parent)| listed[joint] |= listed[parent]);
    links.rev().for_each(|(joint, parent)| listed[parent] |= listed[joint]);
    order.iter().copied().filter(|&joint| listed[joint]).collect_vec()
}
