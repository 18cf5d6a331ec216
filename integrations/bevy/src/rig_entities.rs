//! The entities that stand for a bound rig's joints and morphs.

use std::collections::HashMap;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use kinerig::Rig;

use crate::scene_skeleton::{SceneSkeleton, Spawned};
use crate::value::to_bevy;

/// A joint that the plugin writes.
pub(crate) struct DrivenJoint {
    pub joint: usize,
    pub compensation: Option<Entity>,
}

#[derive(Default)]
pub(crate) struct RigEntities {
    /// One for each of the rig's joints; `None` once it has left the character.
    pub joints: Vec<Option<Entity>>,
    pub driven: Vec<DrivenJoint>,
    /// Each entity with morph weights, `None` once it has left, and how many it has.
    pub meshes: Vec<(Option<Entity>, usize)>,
    added: HashMap<String, Entity>,
}

impl RigEntities {
    /// Spawns what `rig` needs below `character`. Added joints that `old` has too keep their entities, and with them
    /// whatever the game has attached.
    pub fn build(world: &mut World, character: Entity, scene: &SceneSkeleton, rig: &Rig, mut old: Self) -> Self {
        old.remove_compensation(world);
        let joints = rig.skeleton().joints();
        let mut entities = scene.entities.clone();
        let mut added = HashMap::new();
        for joint in &joints[rig.host_joints()..] {
            let kept = old.added.remove(&joint.name).filter(|&entity| world.get_entity(entity).is_ok());
            let entity = kept.unwrap_or_else(|| world.spawn((Spawned::Joint, Name::new(joint.name.clone()))).id());
            let parent = joint.parent.map_or(character, |parent| entities[parent]);
            world.entity_mut(entity).insert((to_bevy(&joint.rest), ChildOf(parent)));
            added.insert(joint.name.clone(), entity);
            entities.push(entity);
        }
        old.remove(world);

        let mut driven = Vec::new();
        for (index, joint) in joints.iter().enumerate() {
            let compensation = joint.compensated.then(|| insert_compensation(world, entities[index]));
            if joint.compensated || rig.plays_poses() || rig.helpers().binary_search(&index).is_ok() {
                driven.push(DrivenJoint { joint: index, compensation });
            }
        }
        let meshes = scene.meshes.iter().map(|&(entity, count)| (Some(entity), count)).collect();
        Self { joints: entities.into_iter().map(Some).collect(), driven, meshes, added }
    }

    /// Leaves the scene as it was without a rig.
    pub fn remove(mut self, world: &mut World) {
        self.remove_compensation(world);
        self.added.into_values().for_each(|entity| despawn_keeping_children(world, entity));
    }

    fn remove_compensation(&mut self, world: &mut World) {
        self.driven
            .drain(..)
            .filter_map(|driven| driven.compensation)
            .for_each(|node| despawn_keeping_children(world, node));
    }

    /// Forgets the entities that have moved or gone since the bind. Returns whether `scene` needs a new bind: it does
    /// if it has new morphs, or new joints that may replace lost ones. Adding a prop or removing a limb does not.
    pub fn sync_with_scene(&mut self, character: Entity, scene: &SceneSkeleton, rig: &Rig) -> bool {
        let parents = scene.joints.iter().map(|joint| joint.parent.map_or(character, |i| scene.entities[i]));
        let parents: EntityHashMap<Entity> = scene.entities.iter().copied().zip(parents).collect();
        for (index, joint) in rig.skeleton().joints().iter().enumerate() {
            let parent = joint.parent.map_or(Some(character), |parent| self.joints[parent]);
            let is_added = index >= rig.host_joints();
            self.joints[index]
                .take_if(|entity| parent.is_none() || (!is_added && parents.get(entity) != parent.as_ref()));
        }
        for (entity, count) in &mut self.meshes {
            entity.take_if(|entity| !scene.meshes.contains(&(*entity, *count)));
        }
        let kept_joints = self.joints[..rig.host_joints()].iter().flatten().count();
        let kept_meshes = self.meshes.iter().filter(|(entity, _)| entity.is_some()).count();
        kept_meshes < scene.meshes.len() || kept_joints < rig.host_joints().min(scene.joints.len())
    }
}

/// An entity's parent, and its index among that parent's children.
fn parent_and_index(world: &World, entity: Entity) -> Option<(Entity, usize)> {
    let parent = world.get::<ChildOf>(entity)?.parent();
    Some((parent, world.get::<Children>(parent)?.iter().position(|child| child == entity)?))
}

/// Siblings keep their order here and in [`despawn_keeping_children`], because it is the skeleton's order at the next
/// bind.
fn insert_compensation(world: &mut World, joint: Entity) -> Entity {
    let node = world.spawn(Spawned::Compensation).id();
    if let Some((parent, index)) = parent_and_index(world, joint) {
        world.entity_mut(parent).insert_child(index, node);
    }
    world.entity_mut(joint).insert(ChildOf(node));
    node
}

/// Despawns an entity, if it is still there, and hands its children to its parent.
fn despawn_keeping_children(world: &mut World, entity: Entity) {
    let children = world.get::<Children>(entity).map_or_else(Vec::new, |children| children.to_vec());
    if let Some((parent, first)) = parent_and_index(world, entity) {
        for (index, child) in (first..).zip(children) {
            world.entity_mut(parent).insert_child(index, child);
        }
    }
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.detach_all_children();
        entity.despawn();
    }
}
