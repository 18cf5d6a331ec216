//! Bevy's own clips, as clips that a rig's `<clip>` can play.

use bevy::animation::animation_curves::WeightsCurveSample;
use bevy::animation::{AnimationTargetId, animated_field};
use bevy::prelude::*;
use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{Diagnostic, Error, Limits};

use crate::scene_skeleton::SceneSkeleton;

/// Samples a second. Bevy does not tell where a curve's keys are, and those of 24, 30 and 60 a second all lie on these.
const RATE: f32 = 120.0;

/// The model's clips by name, for a rig that is not cooked. Its `<clip clip="walk"/>` plays the one named `walk`.
///
/// The rig starts once they have loaded. A cooked rig has its own clips, and needs none of these.
#[derive(Component, Clone, Debug, Default, PartialEq)]
pub struct RigClips(pub Vec<(String, Handle<AnimationClip>)>);

impl RigClips {
    pub(crate) fn is_loading(&self, world: &World) -> bool {
        let server = world.resource::<AssetServer>();
        let is_awaited = |handle| server.get_load_state(handle).is_some_and(|state| !state.is_failed());
        self.0.iter().any(|(_, handle)| find(world, handle).is_none() && is_awaited(handle))
    }

    /// Those that have loaded and are `wanted`, for the scene's skeleton.
    pub(crate) fn sampled(
        &self,
        wanted: &[String],
        world: &World,
        scene: &SceneSkeleton,
        limits: &Limits,
    ) -> Result<Vec<Clip>, Error> {
        let named = self.0.iter().filter(|(name, _)| wanted.contains(name));
        named.filter_map(|(name, handle)| Some(sample(name, find(world, handle)?, world, scene, limits))).collect()
    }
}

fn find<'w>(world: &'w World, handle: &Handle<AnimationClip>) -> Option<&'w AnimationClip> {
    world.get_resource::<Assets<AnimationClip>>()?.get(handle)
}

fn sample(
    name: &str,
    clip: &AnimationClip,
    world: &World,
    scene: &SceneSkeleton,
    limits: &Limits,
) -> Result<Clip, Error> {
    let spans = (clip.duration() * RATE - 0.01).ceil().max(0.0) as usize;
    if spans.saturating_mul(scene.joints.len().max(1)) > limits.baked_transforms {
        return Err(Diagnostic::error(format!("clip `{name}` exceeds the limit `baked_transforms`")).into());
    }
    let times: Vec<f32> = (0..spans).map(|key| key as f32 / RATE).chain([clip.duration()]).collect();
    let mut channels: Vec<(TrackTarget, Vec<f32>)> = Vec::new();
    for (joint, &entity) in scene.entities.iter().enumerate() {
        let Some(&id) = world.get::<AnimationTargetId>(entity) else { continue };
        let translation = |&time: &f32| clip.sample_clamped(animated_field!(Transform::translation), id, time);
        let rotation = |&time: &f32| clip.sample_clamped(animated_field!(Transform::rotation), id, time);
        let scale = |&time: &f32| clip.sample_clamped(animated_field!(Transform::scale), id, time);
        channels.extend([
            (TrackTarget::Translation(joint), times.iter().map_while(translation).flat_map(<[f32; 3]>::from).collect()),
            (TrackTarget::Rotation(joint), times.iter().map_while(rotation).flat_map(<[f32; 4]>::from).collect()),
            (TrackTarget::Scale(joint), times.iter().map_while(scale).flat_map(<[f32; 3]>::from).collect()),
        ]);
    }
    let mut first_morph = 0;
    for &(entity, count) in &scene.meshes {
        let curves = world.get::<AnimationTargetId>(entity).and_then(|&id| clip.curves_for_target(id));
        for curve in curves.into_iter().flatten() {
            let weights = |&time: &f32| curve.0.sample_clamped(time).downcast::<WeightsCurveSample>().ok();
            let keys: Vec<_> = times.iter().map_while(weights).collect();
            let values = |morph: usize| keys.iter().filter_map(|key| key.0.get(morph).copied()).collect();
            channels.extend((0..count).map(|morph| (TrackTarget::Morph(first_morph + morph), values(morph))));
        }
        first_morph += count;
    }
    let keyed = channels.into_iter().filter(|(_, values)| !values.is_empty());
    let tracks = keyed.map(|(target, values)| Track::new(target, Interpolation::Linear, times.clone(), values));
    let clip = Clip::new(name, tracks.collect::<Result<_, _>>()?);
    if clip.tracks.is_empty() {
        let error = Diagnostic::error(format!("clip `{name}` moves none of the character's entities"));
        return Err(error.with_help("they need the `AnimationTargetId` that the clip has for them").into());
    }
    Ok(clip)
}
