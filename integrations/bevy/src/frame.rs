//! The systems that run every frame. Once their buffers have grown, they do not allocate.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::{Allow, QueryData};
use bevy::ecs::system::SystemParam;
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use kinerig::Character;

use crate::controls::{RigInputs, RigLod, RigSeed, RigStageWeights, RigTeleport};
use crate::crowds::{Crowds, Group, Member};
use crate::ground::RigGround;
use crate::results::{RigEvents, RigOutputs, RigStates, RigStatus, RootMotion};
use crate::rig_entities::{DrivenJoint, RigEntities};
use crate::value::{to_bevy, to_rig};

#[derive(QueryData)]
#[query_data(mutable)]
pub(crate) struct Controls {
    inputs: &'static mut RigInputs,
    stage_weights: &'static mut RigStageWeights,
    lod: &'static RigLod,
    seed: Ref<'static, RigSeed>,
    teleports: Has<RigTeleport>,
    status: &'static mut RigStatus,
    outputs: &'static mut RigOutputs,
    events: &'static mut RigEvents,
    states: &'static mut RigStates,
    root_motion: &'static mut RootMotion,
}

/// Disabled entities count, so that one that is disabled while posed still gets its own pose back.
#[derive(SystemParam)]
pub(crate) struct Scenes<'w, 's> {
    transforms: Query<'w, 's, &'static mut Transform, Allow<Disabled>>,
    morphs: Query<'w, 's, &'static mut MorphWeights, Allow<Disabled>>,
    parents: Query<'w, 's, &'static ChildOf, Allow<Disabled>>,
}

/// Puts back the pose that went into the last frame.
pub(crate) fn restore(mut crowds: ResMut<Crowds>, mut scenes: Scenes) {
    if !std::mem::take(&mut crowds.is_posed) {
        return;
    }
    for group in &crowds.groups {
        let joints = group.crowd.rig().host_joints();
        let morphs = group.crowd.rig().skeleton().morphs().len();
        for (index, Member { entities, .. }) in group.members.iter().enumerate() {
            let pose = &group.host_poses[index * joints..][..joints];
            for driven in entities.driven.iter().take_while(|driven| driven.joint < joints) {
                scenes.set(entities.joints[driven.joint], to_bevy(&pose[driven.joint]));
                scenes.set(driven.compensation, Transform::IDENTITY);
            }
            scenes.write_morphs(entities, &group.host_morphs[index * morphs..][..morphs]);
        }
    }
}

pub(crate) fn evaluate(
    mut crowds: ResMut<Crowds>,
    mut characters: Query<Controls>,
    mut scenes: Scenes,
    time: Res<Time>,
    ground: Option<Res<RigGround>>,
    mut commands: Commands,
) {
    // Every read comes before any write, so a character that rides another does not depend on the order of crowds.
    for group in &mut crowds.groups {
        group.time_steps.clear();
        for (member, character) in group.members.iter_mut().zip(group.crowd.iter_mut()) {
            let controls = characters.get_mut(member.entity).ok();
            // A disabled character's time stands still.
            group.time_steps.push(if controls.is_some() { time.delta_secs() } else { 0.0 });
            if let Some(controls) = controls {
                apply_controls(character, member, controls, scenes.world_transform(member.entity), &mut commands);
            }
        }
        scenes.read(group);
    }
    for Group { crowd, members, time_steps, host_poses, .. } in &mut crowds.groups {
        let ground = ground.as_ref().map(|ground| ground.for_members(members));
        crowd
            .evaluate_on(ground.as_ref().map(|ground| ground as _), .., time_steps, host_poses)
            .expect("there is a pose and a step for each member");
        for (member, character) in members.iter().zip(crowd.iter()) {
            let Ok(mut results) = characters.get_mut(member.entity) else { continue };
            scenes.write_pose(&member.entities, character);
            scenes.write_morphs(&member.entities, character.morphs());
            results.outputs.read(character);
            results.events.read(character);
            results.states.read(character);
            results.root_motion.step = to_bevy(&character.root_motion());
            if results.root_motion.apply && results.root_motion.step != Transform::IDENTITY {
                scenes.move_root(member.entity, character);
            }
        }
    }
    crowds.is_posed = true;
}

fn apply_controls(
    character: &mut Character,
    member: &mut Member,
    mut from: ControlsItem,
    root: Transform,
    commands: &mut Commands,
) {
    let is_new = std::mem::take(&mut member.is_new);
    character.set_lod(from.lod.0);
    if is_new || from.seed.is_changed() {
        character.set_seed(from.seed.0);
    }
    if is_new || from.inputs.is_changed() {
        from.inputs.bypass_change_detection().apply(character, is_new, &mut from.status);
    }
    if is_new || from.stage_weights.is_changed() {
        from.stage_weights.bypass_change_detection().apply(character, is_new, &mut from.status);
    }
    if from.teleports {
        character.teleport(to_rig(&root));
        commands.entity(member.entity).try_remove::<RigTeleport>();
    } else {
        character.set_root(to_rig(&root));
    }
}

impl Scenes<'_, '_> {
    /// From this frame's `Transform`s, since `GlobalTransform` is still the last frame's.
    fn world_transform(&self, entity: Entity) -> Transform {
        let upwards = std::iter::successors(Some(entity), |&entity| self.parents.get(entity).ok().map(ChildOf::parent));
        let locals = upwards.map_while(|entity| self.transforms.get(entity).ok().copied());
        locals.reduce(|below, above| above * below).unwrap_or_default()
    }

    /// Joints and meshes that have left their character read as at rest.
    fn read(&self, group: &mut Group) {
        let rig = group.crowd.rig().clone();
        group.host_poses.clear();
        group.host_morphs.clear();
        for (Member { entities, .. }, character) in group.members.iter().zip(group.crowd.iter_mut()) {
            let joints = entities.joints.iter().zip(&rig.skeleton().joints()[..rig.host_joints()]);
            group.host_poses.extend(joints.map(|(entity, joint)| {
                entity.and_then(|entity| self.transforms.get(entity).ok()).map_or(joint.rest, to_rig)
            }));
            let first = group.host_morphs.len();
            let mut morphs = rig.skeleton().morphs().iter();
            for &(entity, count) in &entities.meshes {
                let weights = entity.and_then(|entity| self.morphs.get(entity).ok()).map_or(&[][..], |m| m.weights());
                let own = morphs.by_ref().take(count).enumerate();
                group.host_morphs.extend(own.map(|(index, morph)| weights.get(index).copied().unwrap_or(morph.rest)));
            }
            character.set_morphs(&group.host_morphs[first..]).expect("the skeleton's morphs are those of these meshes");
        }
    }

    fn set(&mut self, entity: Option<Entity>, to: Transform) {
        if let Some(mut transform) = entity.and_then(|entity| self.transforms.get_mut(entity).ok()) {
            *transform = to;
        }
    }

    fn write_pose(&mut self, entities: &RigEntities, character: &Character) {
        let joints = character.rig().skeleton().joints();
        let pose = character.local_pose();
        for &DrivenJoint { joint, compensation } in
            entities.driven.iter().filter(|driven| entities.joints[driven.joint].is_some())
        {
            let mut local = to_bevy(&pose[joint]);
            if let Some(parent) = compensation.and(joints[joint].parent) {
                // As in the runtime, an axis that is scaled to nothing stays collapsed.
                let undo = to_bevy(&pose[parent]).scale.map(|s| if s.abs() > 1e-12 { 1.0 / s } else { 1.0 });
                self.set(compensation, Transform::from_translation(local.translation).with_scale(undo));
                local.translation = Vec3::ZERO;
            }
            self.set(entities.joints[joint], local);
        }
    }

    fn write_morphs(&mut self, entities: &RigEntities, mut weights: &[f32]) {
        for &(entity, count) in &entities.meshes {
            let own = weights.split_off(..count).unwrap_or_default();
            let mesh = entity.and_then(|entity| self.morphs.get_mut(entity).ok());
            if let Some(mut mesh) = mesh.filter(|mesh| mesh.weights() != own) {
                mesh.weights_mut().iter_mut().zip(own).for_each(|(weight, new)| *weight = *new);
            }
        }
    }

    fn move_root(&mut self, entity: Entity, character: &Character) {
        let Ok(mut local) = self.transforms.get_mut(entity) else { return };
        if self.parents.contains(entity) {
            *local = *local * to_bevy(&character.root_motion());
            local.rotation = local.rotation.normalize();
        } else {
            // The runtime's own product has the same bits on every platform.
            *local = to_bevy(&character.root());
        }
    }
}
