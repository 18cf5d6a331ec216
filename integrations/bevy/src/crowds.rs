//! Characters, grouped by rig and skeleton.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use kinerig::{Character, Crowd, Rig, Skeleton};

use crate::clips::RigClips;
use crate::rig_entities::RigEntities;

/// Every running character. Those with the same rig and an equal skeleton share one bind and one SIMD [`Crowd`].
#[derive(Resource, Default)]
pub struct Crowds {
    pub(crate) groups: Vec<Group>,
    /// Each character's group, and its index in that group.
    slots: EntityHashMap<(usize, usize)>,
    /// Whether the entities hold the rigs' results, not the game's own pose.
    pub(crate) is_posed: bool,
}

/// What a rig is bound from, beside a skeleton.
#[derive(Clone, PartialEq)]
pub(crate) struct RigSource {
    /// The revision of the [`RigAsset`](crate::RigAsset).
    pub revision: u64,
    pub clips: RigClips,
}

pub(crate) struct Group {
    pub source: RigSource,
    /// Without the joints that the rig adds.
    skeleton: Skeleton,
    pub crowd: Crowd,
    /// In the crowd's order, as are the buffers below.
    pub members: Vec<Member>,
    pub time_steps: Vec<f32>,
    /// The pose and morph weights that went into the last frame.
    pub host_poses: Vec<kinerig::Transform>,
    pub host_morphs: Vec<f32>,
}

pub(crate) struct Member {
    pub entity: Entity,
    pub entities: RigEntities,
    /// Whether it has yet to run with this rig.
    pub is_new: bool,
}

impl Crowds {
    /// Each crowd.
    pub fn iter(&self) -> impl Iterator<Item = &Crowd> {
        self.groups.iter().map(|group| &group.crowd)
    }

    /// The runtime's side of a [`Rigged`](crate::Rigged) entity: its clock, poses and snapshots.
    pub fn character(&self, entity: Entity) -> Option<&Character> {
        self.slots.get(&entity).map(|&(group, index)| &self.groups[group].crowd[index])
    }

    /// The same, to put it to sleep, run it less often, shift its origin or roll it back.
    pub fn character_mut(&mut self, entity: Entity) -> Option<&mut Character> {
        self.slot_mut(entity).map(|(group, index)| &mut group.crowd[index])
    }

    /// Calls [`Character::record`] for an entity whose rig is bound. [`Crowds::character`] gives the recording.
    pub fn record(&mut self, entity: Entity, bytes: usize) -> kinerig::Result<()> {
        let (group, index) = self.slot_mut(entity).ok_or(kinerig::Diagnostic::error("the entity has no bound rig"))?;
        group.crowd[index].record(bytes)
    }

    pub(crate) fn slot_mut(&mut self, entity: Entity) -> Option<(&mut Group, usize)> {
        self.slots.get(&entity).map(|&(group, index)| (&mut self.groups[group], index))
    }

    pub(crate) fn find(&self, source: &RigSource, skeleton: &Skeleton) -> Option<usize> {
        self.groups.iter().position(|group| group.source == *source && group.skeleton == *skeleton)
    }

    pub(crate) fn add_group(&mut self, source: RigSource, skeleton: Skeleton, rig: &Rig) -> usize {
        let (members, time_steps, host_poses, host_morphs) = Default::default();
        let crowd = Crowd::new(rig, 0);
        self.groups.push(Group { source, skeleton, crowd, members, time_steps, host_poses, host_morphs });
        self.groups.len() - 1
    }

    /// `previous` is the character as it was with another rig. Call [`Crowds::finish_rebinding`] before the next frame.
    pub(crate) fn add_member(
        &mut self,
        group: usize,
        entity: Entity,
        entities: RigEntities,
        previous: Option<Character>,
    ) {
        let Group { crowd, members, .. } = &mut self.groups[group];
        let index = members.len();
        members.push(Member { entity, entities, is_new: true });
        crowd.resize(index + 1);
        if let Some(previous) = previous {
            crowd[index] = previous;
        }
        self.slots.insert(entity, (group, index));
    }

    pub(crate) fn remove_member(&mut self, entity: Entity) -> Option<(RigEntities, Character)> {
        let (group, index) = self.slots.remove(&entity)?;
        let Group { crowd, members, .. } = &mut self.groups[group];
        let member = members.swap_remove(index);
        let character = crowd[index].clone();
        crowd.swap(index, members.len());
        crowd.resize(members.len());
        if let Some(moved) = members.get(index) {
            self.slots.insert(moved.entity, (group, index));
        }
        Some((member.entities, character))
    }

    /// Drops empty groups, and moves characters that came from another rig over to their group's.
    pub(crate) fn finish_rebinding(&mut self) {
        self.is_posed = false;
        self.groups.retain(|group| !group.members.is_empty());
        for (index, group) in self.groups.iter_mut().enumerate() {
            if group.members.iter().any(|member| member.is_new) {
                let rig = group.crowd.rig().clone();
                group.crowd.reload(&rig);
            }
            group.update_slots(index, &mut self.slots);
        }
    }
}

impl Group {
    fn update_slots(&self, group: usize, slots: &mut EntityHashMap<(usize, usize)>) {
        for (index, member) in self.members.iter().enumerate() {
            if let Some(slot) = slots.get_mut(&member.entity) {
                *slot = (group, index);
            }
        }
    }
}
