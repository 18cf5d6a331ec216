//! Moves poses and morph weights between a character and its nodes.

use godot::prelude::*;
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::{Character, Transform};

use crate::convert::{decompose, transform_3d, with_lengths_times};
use crate::engine::{MeshInstance3D, Skeleton3D};
use crate::model::{Model, Place};

/// The nodes of one character.
#[derive(Default)]
pub struct Scene {
    skeleton: Option<Skeleton3D>,
    attached: Vec<Attached>,
    /// Each mesh, and how many blend shapes it has.
    meshes: Vec<(Option<MeshInstance3D>, usize)>,
    /// The weights that the game or its animation has set. Unlike a bone's pose, Godot does not put them back.
    own_weights: Vec<f32>,
    /// The weights that the meshes were left with.
    shown_weights: Vec<f32>,
}

struct Attached {
    joint: usize,
    node: Gd<Node3D>,
    rest: Transform,
    shown: Transform,
}

impl Scene {
    /// `nodes` has an item for each of the description's, and `shape_counts` one for each mesh.
    pub fn new(model: &Model, skeleton: Gd<Node3D>, nodes: &VarArray, meshes: &VarArray, shape_counts: &[i32]) -> Self {
        let mut attached = Vec::new();
        for (node, &joint) in nodes.iter_shared().zip(&model.joint_of_item) {
            if let (Place::Attached, Ok(node)) = (model.places[joint], node.try_to()) {
                let rest = model.joints[joint].rest;
                attached.push(Attached { joint, node, rest, shown: rest });
            }
        }
        let meshes = meshes.iter_shared().map(|mesh| mesh.try_to().ok().and_then(MeshInstance3D::new));
        Self {
            skeleton: Skeleton3D::new(skeleton),
            attached,
            meshes: meshes.zip(shape_counts.iter().map(|&count| count as usize)).collect(),
            own_weights: model.morphs.iter().map(|morph| morph.rest).collect(),
            shown_weights: vec![f32::NAN; model.morphs.len()],
        }
    }

    /// Replaces the bones' transforms in `pose`.
    pub fn read_pose(&self, model: &Model, pose: &mut [Transform]) {
        let Some(bones) = self.skeleton.as_ref().and_then(Skeleton3D::bones) else { return };
        let factor = model.length_factor();
        for (place, local) in model.places.iter().zip(pose) {
            let &Place::Bone { bone, compensator } = place else { continue };
            *local = bones.pose(bone);
            let translation = compensator.map_or(*local, |bone| bones.pose(bone)).translation();
            *local = local.with_translation(translation * factor);
        }
    }

    /// The weights that a frame starts from: those that anyone else has set last.
    pub fn read_morphs(&mut self) -> &[f32] {
        let mut first = 0;
        for (mesh, count) in &self.meshes {
            if let Some(shapes) = mesh.as_ref().and_then(MeshInstance3D::blend_shapes) {
                for shape in 0..*count {
                    let weight = shapes.weight(shape);
                    if weight != self.shown_weights[first + shape] {
                        self.own_weights[first + shape] = weight;
                        self.shown_weights[first + shape] = weight;
                    }
                }
            }
            first += count;
        }
        &self.own_weights
    }

    /// The skeleton itself blends bones by `influence`.
    pub fn write(&mut self, model: &Model, character: &Character, influence: f32) {
        self.write_bones(model, character);
        for attached in &mut self.attached {
            let rest = attached.rest;
            let pose = shown_pose(model, character, attached.joint);
            attached.show(Transform::new(
                rest.translation().lerp(pose.translation(), influence),
                if pose.rotation() == rest.rotation() {
                    rest.rotation()
                } else {
                    rest.rotation().slerp(pose.rotation(), influence)
                },
                rest.scale().lerp(pose.scale(), influence),
            ));
        }
        self.write_morphs(character.morphs(), influence);
    }

    /// Gives the meshes and the attached nodes their own values back.
    pub fn release(&mut self) {
        self.read_morphs();
        self.write_morphs(&self.own_weights.clone(), 1.0);
        self.attached.iter_mut().for_each(|attached| attached.show(attached.rest));
    }

    fn write_bones(&self, model: &Model, character: &Character) {
        let Some(bones) = self.skeleton.as_ref().and_then(Skeleton3D::bones) else { return };
        let joints = character.rig().skeleton().joints();
        let pose = character.local_pose();
        let above = model.above();
        let to_scene = 1.0 / model.length_factor();
        // The nodes above the skeleton are the game's, so what the rig does to them goes into the top bones.
        let moved = above.clone().any(|joint| pose[joint] != joints[joint].rest).then(|| {
            let locals = pose[above.clone()].iter().map(|&local| with_lengths_times(local, to_scene).to_affine());
            locals.fold(model.skeleton_rest().inverse(), |above, local| above * local)
        });
        for (joint, place) in model.places.iter().enumerate() {
            let &Place::Bone { bone, compensator } = place else { continue };
            let parent = joints[joint].parent.filter(|parent| !above.contains(parent));
            let local = match (compensator, parent, moved) {
                (Some(compensator), Some(parent), _) => {
                    let local = with_lengths_times(pose[joint], to_scene);
                    let undo = Transform::new(local.translation(), Quat::IDENTITY, inverse(pose[parent].scale()));
                    bones.set_pose(compensator, &bones.pose(compensator), &undo);
                    local.with_translation(Vec3::ZERO)
                }
                (_, None, Some(moved)) => decompose(moved * shown_pose(model, character, joint).to_affine()),
                _ => shown_pose(model, character, joint),
            };
            bones.set_pose(bone, &bones.pose(bone), &local);
        }
    }

    fn write_morphs(&mut self, weights: &[f32], influence: f32) {
        let mut first = 0;
        for (mesh, count) in &self.meshes {
            if let Some(shapes) = mesh.as_ref().and_then(MeshInstance3D::blend_shapes) {
                for (shape, morph) in (first..first + count).enumerate() {
                    let own = self.own_weights[morph];
                    let weight =
                        if influence == 1.0 { weights[morph] } else { own + (weights[morph] - own) * influence };
                    if weight != self.shown_weights[morph] {
                        shapes.set_weight(shape, weight);
                        self.shown_weights[morph] = weight;
                    }
                }
            }
            first += count;
        }
    }
}

impl Attached {
    fn show(&mut self, pose: Transform) {
        if pose != self.shown && self.node.is_instance_valid() {
            self.node.set_transform(transform_3d(pose.to_affine()));
            self.shown = pose;
        }
    }
}

/// A joint's local transform in the scene's lengths. With no compensator to hold it, scale compensation loses its
/// shear.
fn shown_pose(model: &Model, character: &Character, joint: usize) -> Transform {
    let pose = character.local_pose();
    let local = with_lengths_times(pose[joint], 1.0 / model.length_factor());
    let joint = &character.rig().skeleton().joints()[joint];
    let Some(parent) = joint.parent.filter(|_| joint.compensated) else { return local };
    let undone = Affine3A::from_scale(inverse(pose[parent].scale())) * local.to_affine();
    decompose(undone).with_translation(local.translation())
}

/// As in the runtime, an axis that is scaled to nothing stays collapsed.
fn inverse(scale: Vec3) -> Vec3 {
    scale.map(|factor| if factor.abs() > 1e-12 { 1.0 / factor } else { 1.0 })
}
