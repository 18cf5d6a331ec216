//! Keeps each character bound to the newest version of its rig that fits it.

use std::sync::Arc;

use bevy::asset::LoadState;
use bevy::ecs::system::SystemParam;
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use kinerig::{Diagnostic, Error, Skeleton};

use crate::asset::RigAsset;
use crate::body::Body;
use crate::crowds::Crowds;
use crate::figure::Figure;
use crate::options::Options;
use crate::results::{RigEvents, RigOutputs, RigStatus};
use crate::rigged::{Rigged, Watch};

/// The characters that [`refresh`] has to look at.
#[derive(Resource, Default)]
pub(crate) struct Pending(Vec<Entity>);

pub(crate) fn has_work(pending: Res<Pending>) -> bool {
    !pending.0.is_empty()
}

type Reshaped = Or<(Changed<Children>, Changed<Name>, Added<MorphWeights>)>;

#[derive(SystemParam)]
pub(crate) struct SceneChanges<'w, 's> {
    reshaped: Query<'w, 's, Entity, Reshaped>,
    emptied: RemovedComponents<'w, 's, Children>,
    unrigged: RemovedComponents<'w, 's, Rigged>,
    parents: Query<'w, 's, &'static ChildOf>,
}

/// Finds the characters whose rig file or scene has changed.
pub(crate) fn watch(
    mut characters: Query<(Entity, Ref<Rigged>, &mut Watch)>,
    mut changes: SceneChanges,
    rigs: Res<Assets<RigAsset>>,
    server: Res<AssetServer>,
    mut pending: ResMut<Pending>,
) {
    for (entity, rigged, mut watch) in &mut characters {
        let revision = rigs.get(&rigged.0).map(|rig| rig.revision);
        let failure = if let LoadState::Failed(failure) = server.load_state(&rigged.0) { Some(failure) } else { None };
        let is_same_failure = failure.as_ref().map(Arc::as_ptr) == watch.failure.as_ref().map(Arc::as_ptr);
        if rigged.is_added() || revision != watch.revision || !is_same_failure {
            *watch = Watch { revision, failure };
            pending.0.push(entity);
        }
    }
    for entity in changes.reshaped.iter().chain(changes.emptied.read()) {
        let mut upwards = std::iter::once(entity).chain(changes.parents.iter_ancestors(entity));
        pending.0.extend(upwards.find(|&entity| characters.contains(entity)));
    }
    pending.0.extend(changes.unrigged.read());
}

/// Binds, rebinds or lets go of each pending character. The entities hold the game's own pose at this point.
pub(crate) fn refresh(world: &mut World) {
    let mut entities = std::mem::take(&mut world.resource_mut::<Pending>().0);
    entities.sort_unstable();
    entities.dedup();
    // Taken out rather than scoped, so that observers of the entities spawned here find the resource.
    let mut crowds = std::mem::take(&mut *world.resource_mut::<Crowds>());
    let mut binder = Binder { world, crowds: &mut crowds, refused: Vec::new(), logged: Vec::new() };
    entities.into_iter().for_each(|entity| binder.refresh(entity));
    crowds.settle();
    *world.resource_mut::<Crowds>() = crowds;
}

struct Binder<'a> {
    world: &'a mut World,
    crowds: &'a mut Crowds,
    /// With `logged`, makes a mistake cost one bind and one message, however many characters it concerns.
    refused: Vec<(u64, Skeleton, Error)>,
    logged: Vec<Error>,
}

impl Binder<'_> {
    fn refresh(&mut self, entity: Entity) {
        let Some(Rigged(handle)) = self.world.get(entity).cloned() else { return self.release(entity) };
        let bound = self.bind(entity, &handle);
        let failure = self.world.get::<Watch>(entity).and_then(|watch| watch.failure.as_ref());
        let failure = failure.map(|failure| Diagnostic::error(format!("cannot load the rig: {failure}")).into());
        self.report(entity, failure.or(bound.err()));
    }

    fn release(&mut self, entity: Entity) {
        if let Some((body, _)) = self.crowds.leave(entity) {
            body.remove(self.world);
        }
        if let Ok(mut entity) = self.world.get_entity_mut(entity) {
            entity.remove::<(Watch, RigStatus, RigOutputs, RigEvents)>();
        }
    }

    /// Succeeds too if there is nothing to do yet. On failure the character keeps the rig that it has.
    fn bind(&mut self, entity: Entity, handle: &Handle<RigAsset>) -> Result<(), Error> {
        let figure = Figure::scan(self.world, entity);
        if figure.is_loading {
            self.world.resource_mut::<Pending>().0.push(entity);
        }
        let fitting_revision = self.crowds.seat_mut(entity).and_then(|(group, index)| {
            let is_outgrown = group.members[index].body.follow(entity, &figure, group.crowd.rig());
            (!is_outgrown).then_some(group.revision)
        });
        let Some(asset) = self.world.resource::<Assets<RigAsset>>().get(handle) else { return Ok(()) };
        asset.error().cloned().map_or(Ok(()), Err)?;
        let revision = asset.revision;
        if figure.is_loading || figure.is_empty() || fitting_revision == Some(revision) {
            return Ok(());
        }
        let skeleton = figure.skeleton()?;
        let group = match self.crowds.find(revision, &skeleton) {
            Some(group) => group,
            None => {
                if let Some((.., error)) = self.refused.iter().find(|old| old.0 == revision && old.1 == skeleton) {
                    return Err(error.clone());
                }
                let bound = asset.bind(&skeleton, self.world.resource::<Options>());
                let rig = bound.inspect_err(|error| self.refused.push((revision, skeleton.clone(), error.clone())))?;
                rig.warnings().iter().for_each(|warning| warn!("{warning}"));
                self.crowds.add_group(revision, skeleton, &rig)
            }
        };
        self.enter(entity, &figure, group);
        Ok(())
    }

    fn enter(&mut self, entity: Entity, figure: &Figure, group: usize) {
        let rig = self.crowds.groups[group].crowd.rig().clone();
        let (old_body, past) = self.crowds.leave(entity).unzip();
        let body = Body::build(self.world, entity, figure, &rig, old_body.unwrap_or_default());
        self.world.entity_mut(entity).insert(RigStatus::running(&rig, &body.joints));
        self.crowds.join(group, entity, body, past);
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
