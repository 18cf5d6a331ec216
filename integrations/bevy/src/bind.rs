//! Keeps each character bound to the newest version of its rig that fits it.

use std::sync::Arc;

use bevy::asset::LoadState;
use bevy::ecs::system::SystemParam;
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use kinerig::{Diagnostic, Error, Skeleton};

use crate::asset::RigAsset;
use crate::clips::RigClips;
use crate::crowds::{Crowds, RigSource};
use crate::options::Options;
use crate::results::{RigEvents, RigOutputs, RigStates, RigStatus};
use crate::rig_entities::RigEntities;
use crate::rigged::{LoadedRevision, Rigged};
use crate::scene_skeleton::SceneSkeleton;

/// The characters that [`refresh`] has to look at.
#[derive(Resource, Default)]
pub(crate) struct PendingBinds(Vec<Entity>);

pub(crate) fn has_work(pending: Res<PendingBinds>) -> bool {
    !pending.0.is_empty()
}

type HierarchyChanged = Or<(Changed<Children>, Changed<Name>, Added<MorphWeights>, Changed<RigClips>)>;

#[derive(SystemParam)]
pub(crate) struct SceneChanges<'w, 's> {
    changed: Query<'w, 's, Entity, HierarchyChanged>,
    emptied: RemovedComponents<'w, 's, Children>,
    unrigged: RemovedComponents<'w, 's, Rigged>,
    parents: Query<'w, 's, &'static ChildOf>,
}

/// Finds the characters whose rig file or scene has changed.
pub(crate) fn find_changes(
    mut characters: Query<(Entity, Ref<Rigged>, &mut LoadedRevision)>,
    mut changes: SceneChanges,
    rigs: Res<Assets<RigAsset>>,
    server: Res<AssetServer>,
    mut pending: ResMut<PendingBinds>,
) {
    for (entity, rigged, mut loaded) in &mut characters {
        let revision = rigs.get(&rigged.0).map(|rig| rig.revision);
        let failure = if let LoadState::Failed(failure) = server.load_state(&rigged.0) { Some(failure) } else { None };
        let is_same_failure = failure.as_ref().map(Arc::as_ptr) == loaded.failure.as_ref().map(Arc::as_ptr);
        if rigged.is_added() || revision != loaded.revision || !is_same_failure {
            *loaded = LoadedRevision { revision, failure };
            pending.0.push(entity);
        }
    }
    for entity in changes.changed.iter().chain(changes.emptied.read()) {
        let mut upwards = std::iter::once(entity).chain(changes.parents.iter_ancestors(entity));
        pending.0.extend(upwards.find(|&entity| characters.contains(entity)));
    }
    pending.0.extend(changes.unrigged.read());
}

/// Binds, rebinds or unbinds each pending character. The entities hold the game's own pose at this point.
pub(crate) fn refresh(world: &mut World) {
    let mut entities = std::mem::take(&mut world.resource_mut::<PendingBinds>().0);
    entities.sort_unstable();
    entities.dedup();
    // Taken out rather than scoped, so that observers of the entities spawned here find the resource.
    let mut crowds = std::mem::take(&mut *world.resource_mut::<Crowds>());
    let mut binder = Binder { world, crowds: &mut crowds, failed_binds: Vec::new(), logged: Vec::new() };
    entities.into_iter().for_each(|entity| binder.refresh(entity));
    crowds.finish_rebinding();
    *world.resource_mut::<Crowds>() = crowds;
}

struct Binder<'a> {
    world: &'a mut World,
    crowds: &'a mut Crowds,
    /// With `logged`, ensures that an error costs one bind and one message, however many characters it affects.
    failed_binds: Vec<(RigSource, Skeleton, Error)>,
    logged: Vec<Error>,
}

impl Binder<'_> {
    fn refresh(&mut self, entity: Entity) {
        let Some(Rigged(handle)) = self.world.get(entity).cloned() else { return self.unbind(entity) };
        let bound = self.bind(entity, &handle);
        let failure = self.world.get::<LoadedRevision>(entity).and_then(|loaded| loaded.failure.as_ref());
        let failure = failure.map(|failure| Diagnostic::error(format!("cannot load the rig: {failure}")).into());
        self.report(entity, failure.or(bound.err()));
    }

    fn unbind(&mut self, entity: Entity) {
        if let Some((entities, _)) = self.crowds.remove_member(entity) {
            entities.remove(self.world);
        }
        if let Ok(mut entity) = self.world.get_entity_mut(entity) {
            entity.remove::<(LoadedRevision, RigStatus, RigOutputs, RigEvents, RigStates)>();
        }
    }

    /// Succeeds too if there is nothing to do yet. On failure the character keeps the rig that it has.
    fn bind(&mut self, entity: Entity, handle: &Handle<RigAsset>) -> Result<(), Error> {
        let scene = SceneSkeleton::scan(self.world, entity);
        let clips = self.world.get::<RigClips>(entity).cloned().unwrap_or_default();
        let is_loading = scene.is_loading || clips.is_loading(self.world);
        if is_loading {
            self.world.resource_mut::<PendingBinds>().0.push(entity);
        }
        let current_source = self.crowds.slot_mut(entity).and_then(|(group, index)| {
            let needs_rebind = group.members[index].entities.sync_with_scene(entity, &scene, group.crowd.rig());
            (!needs_rebind).then(|| group.source.clone())
        });
        let Some(asset) = self.world.resource::<Assets<RigAsset>>().get(handle) else { return Ok(()) };
        asset.error().cloned().map_or(Ok(()), Err)?;
        let source = RigSource { revision: asset.revision, clips };
        if is_loading || scene.is_empty() || current_source.as_ref() == Some(&source) {
            return Ok(());
        }
        let skeleton = scene.skeleton()?;
        let group = match self.crowds.find(&source, &skeleton) {
            Some(group) => group,
            None => {
                if let Some((.., error)) = self.failed_binds.iter().find(|old| old.0 == source && old.1 == skeleton) {
                    return Err(error.clone());
                }
                let options = self.world.resource::<Options>();
                let clips = source.clips.sampled(&asset.clip_names, self.world, &scene, &options.limits);
                let bound = clips.and_then(|clips| asset.bind(&skeleton, &clips, options));
                let rig = bound
                    .inspect_err(|error| self.failed_binds.push((source.clone(), skeleton.clone(), error.clone())))?;
                rig.warnings().iter().for_each(|warning| warn!("{warning}"));
                self.crowds.add_group(source, skeleton, &rig)
            }
        };
        self.move_to_group(entity, &scene, group);
        Ok(())
    }

    fn move_to_group(&mut self, entity: Entity, scene: &SceneSkeleton, group: usize) {
        let rig = self.crowds.groups[group].crowd.rig().clone();
        let (old_entities, previous) = self.crowds.remove_member(entity).unzip();
        let entities = RigEntities::build(self.world, entity, scene, &rig, old_entities.unwrap_or_default());
        self.world.entity_mut(entity).insert(RigStatus::running(&rig, &entities.joints));
        self.crowds.add_member(group, entity, entities, previous);
    }

    fn report(&mut self, entity: Entity, error: Option<Error>) {
        let Some(mut status) = self.world.get_mut::<RigStatus>(entity).filter(|status| status.error != error) else {
            return;
        };
        if let Some(error) = error.as_ref().filter(|error| !self.logged.contains(error)) {
            let outcome = if status.rig().is_some() { "keeps its old rig" } else { "has no rig" };
            error!("{entity} {outcome}:\n{error}");
            self.logged.push(error.clone());
        }
        status.error = error;
    }
}
