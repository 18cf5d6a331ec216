//! Reads a skeleton from the entities below a character.

use bevy::animation::AnimationTargetId;
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use kinerig::{Error, Joint, Morph, Skeleton};

use crate::rigged::Rigged;
use crate::value::to_rig;

/// A joint's rest pose, relative to its parent.
///
/// The plugin copies it from the `Transform` when it first finds the joint, before that frame's animation. Insert it
/// yourself on joints that have already moved when their character becomes [`Rigged`].
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct RestPose(pub Transform);

/// Keeps an entity and all below it out of the skeleton. Put it on props: they could repeat a joint's name, change the
/// default `aim` of the joint that holds them, or keep a character from sharing a crowd.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct NotAJoint;

/// Marks an entity that the plugin has put into a scene.
#[derive(Component)]
#[require(Transform)]
#[cfg_attr(feature = "visibility", require(Visibility))]
pub(crate) enum Spawned {
    /// A joint that the rig adds.
    Joint,
    /// The node that holds `T · S_parent⁻¹` above a compensated joint. One `Transform` cannot hold that and `R · S`.
    Compensation,
}

/// An entity's [`MorphWeights`] when the plugin first found it.
#[derive(Component, Clone)]
struct RestMorphs {
    weights: Vec<f32>,
    /// Kept because a mesh can give up its data to the renderer. `None` until the mesh has loaded.
    names: Option<Vec<String>>,
}

/// A character's joints, parents first, and its morphs.
#[derive(Default)]
pub(crate) struct SceneSkeleton {
    pub entities: Vec<Entity>,
    pub joints: Vec<Joint>,
    /// Each entity that has weights, and how many.
    pub meshes: Vec<(Entity, usize)>,
    morphs: Vec<Morph>,
    /// Whether a mesh that holds the names of morphs is still loading.
    pub is_loading: bool,
}

impl SceneSkeleton {
    /// Also records the rest pose of whatever is new.
    pub fn scan(world: &mut World, character: Entity) -> Self {
        let nodes = descendants(world, character);
        let mut is_joint: Vec<bool> = nodes.iter().map(|&(entity, _)| is_named_joint(world.entity(entity))).collect();
        for (index, &(_, parent)) in nodes.iter().enumerate().rev() {
            if let Some(parent) = parent {
                is_joint[parent] |= is_joint[index];
            }
        }
        let mut scene = Self::default();
        scene.add_morphs(world, character);
        let mut joint_of = vec![None; nodes.len()];
        for (index, &(entity, parent)) in nodes.iter().enumerate() {
            if is_joint[index] {
                joint_of[index] = Some(scene.joints.len());
                scene.add_joint(world.entity_mut(entity), parent.and_then(|parent| joint_of[parent]));
            }
            scene.add_morphs(world, entity);
        }
        scene
    }

    pub fn is_empty(&self) -> bool {
        self.joints.is_empty() && self.morphs.is_empty()
    }

    pub fn skeleton(&self) -> Result<Skeleton, Error> {
        Skeleton::new(self.joints.clone(), self.morphs.clone())
    }

    fn add_joint(&mut self, mut entity: EntityWorldMut<'_>, parent: Option<usize>) {
        let now = entity.get::<Transform>().copied().unwrap_or_default();
        let rest = entity.insert_if_new(RestPose(now)).get::<RestPose>().map_or(now, |rest| rest.0);
        self.joints.push(Joint::new(joint_name(entity.get()), parent, to_rig(&rest)));
        self.entities.push(entity.id());
    }

    fn add_morphs(&mut self, world: &mut World, entity: Entity) {
        let Some(now) = world.get::<MorphWeights>(entity) else { return };
        let known = world.get::<RestMorphs>(entity).filter(|rest| rest.weights.len() == now.weights().len());
        let mut rest = known.cloned().unwrap_or_else(|| RestMorphs { weights: now.weights().to_vec(), names: None });
        rest.names = rest.names.or_else(|| morph_names(world, now));
        self.is_loading |= rest.names.is_none();
        for (index, &weight) in rest.weights.iter().enumerate() {
            let name = rest.names.as_ref().and_then(|names| names.get(index)).cloned();
            self.morphs.push(Morph::new(name.unwrap_or_else(|| format!("morph_{index}")), weight));
        }
        self.meshes.push((entity, rest.weights.len()));
        world.entity_mut(entity).insert(rest);
    }
}

/// The scene's own entities, depth first, each with the index of its parent.
fn descendants(world: &World, character: Entity) -> Vec<(Entity, Option<usize>)> {
    let children = |entity: Entity, parent: Option<usize>| {
        let children = world.get::<Children>(entity).map_or(&[][..], |children| &children[..]);
        children.iter().rev().map(move |&child| (child, parent))
    };
    let mut nodes = Vec::new();
    let mut pending = Vec::from_iter(children(character, None));
    while let Some((id, parent)) = pending.pop() {
        let Ok(entity) = world.get_entity(id) else { continue };
        let is_foreign = entity.contains::<NotAJoint>() || entity.contains::<Rigged>();
        match entity.get::<Spawned>() {
            Some(Spawned::Compensation) => pending.extend(children(id, parent)),
            None if entity.contains::<Transform>() && !is_foreign => {
                pending.extend(children(id, Some(nodes.len())));
                nodes.push((id, parent));
            }
            _ => {}
        }
    }
    nodes
}

/// The glTF loader gives each primitive a named entity at its node's origin. That is the node's geometry: it has to
/// take the node's scale, and often repeats its name.
fn is_named_joint(entity: EntityRef<'_>) -> bool {
    let is_primitive = entity.contains::<Mesh3d>()
        && !entity.contains::<AnimationTargetId>()
        && !entity.contains::<RestPose>()
        && entity.get::<Transform>().is_some_and(|local| local.translation == Vec3::ZERO);
    entity.contains::<Name>() && !is_primitive
}

/// Unnamed node N of a glTF file is `GltfNodeN` to Bevy and `node_N` to a rig.
fn joint_name(name: Option<&Name>) -> String {
    let name = name.map_or("", Name::as_str);
    let number = name.strip_prefix("GltfNode").and_then(|number| number.parse::<usize>().ok());
    number.map_or_else(|| name.to_owned(), |number| format!("node_{number}"))
}

/// `None` while the mesh may yet arrive.
fn morph_names(world: &World, weights: &MorphWeights) -> Option<Vec<String>> {
    let Some((handle, meshes)) = weights.first_mesh().zip(world.get_resource::<Assets<Mesh>>()) else {
        return Some(Vec::new());
    };
    match meshes.get(handle) {
        Some(mesh) => Some(mesh.try_morph_target_names().ok().flatten().unwrap_or_default().to_vec()),
        None => world.resource::<AssetServer>().load_state(handle).is_failed().then(Vec::new),
    }
}
