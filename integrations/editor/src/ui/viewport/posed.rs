//! The shown frame's character in the viewport's world, which is in metres with Y up.

use kinerig::glam::{Affine3A, Vec3};

use crate::model::EditorState;

pub struct PosedCharacter {
    /// From the host's model space to the viewport's world.
    pub placement: Affine3A,
    /// The world transform of each joint of the rig.
    pub joints: Vec<Affine3A>,
    pub morphs: Vec<f32>,
    pub is_rigged: bool,
}

impl PosedCharacter {
    pub fn new(state: &EditorState, is_rigged: bool) -> Self {
        let character = state.playback.shown_character();
        let skeleton = character.rig().skeleton();
        let placement = state.resources.to_world * character.root().to_affine();
        let unrigged = (!is_rigged).then(|| character.pose_before(state.first_posed_stage())).flatten();
        let joints = skeleton.model_matrices(unrigged.as_deref().unwrap_or(character.local_pose()));
        let mut morphs = if is_rigged { character.morphs().to_vec() } else { skeleton.rest_morphs() };
        if let Some(clip) = state.host.clip.as_ref().filter(|_| !is_rigged) {
            clip.sample(
                state.playback.summary(state.playback.position()).clip_time,
                &mut skeleton.rest_pose(),
                &mut morphs,
            );
        }
        Self { placement, joints: joints.into_iter().map(|joint| placement * joint).collect(), morphs, is_rigged }
    }

    pub fn origin(&self) -> Vec3 {
        self.placement.translation.into()
    }

    pub fn joint_position(&self, joint: usize) -> Vec3 {
        self.joints[joint].translation.into()
    }

    /// The matrices and weights for the model's meshes. A recording's skeleton may have other axes, joints or order.
    pub fn skin(&self, state: &EditorState) -> (Vec<Affine3A>, Vec<f32>) {
        let resources = &state.resources;
        let own = &state.resources.model.skeleton;
        if !resources.is_recorded() {
            return (self.joints.clone(), self.morphs.clone());
        }
        let host = resources.skeleton();
        let scale = Affine3A::from_scale(Vec3::splat(resources.model.unit));
        let host_rest = host.model_matrices(&host.rest_pose());
        let own_rest = own.model_matrices(&own.rest_pose());
        let mut matrices = own_rest.clone();
        for &index in own.order() {
            let joint = &own.joints()[index];
            let host_joint = host
                .joints()
                .get(index)
                .filter(|host_joint| host_joint.name == joint.name)
                .map(|_| index)
                .or(host.find(&joint.name));
            let above =
                joint.parent.map_or(self.placement * resources.to_world.inverse() * scale, |parent| matrices[parent]);
            matrices[index] = match host_joint {
                Some(host_joint) => {
                    self.joints[host_joint]
                        * (resources.to_world * host_rest[host_joint]).inverse()
                        * scale
                        * own_rest[index]
                }
                None => above * joint.rest.to_affine(),
            };
        }
        let weight = |name: &str| {
            host.morphs().iter().zip(&self.morphs).find(|(morph, _)| morph.name == name).map_or(0.0, |found| *found.1)
        };
        (matrices, own.morphs().iter().map(|morph| weight(&morph.name)).collect())
    }
}
