//! The shown frame's character in the viewport's world, which is in metres with Y up.

use kinerig::glam::{Affine3A, Vec3};

use crate::model::Desk;

pub struct Figure {
    /// From the host's model space.
    pub placement: Affine3A,
    /// Of each joint of the rig.
    pub joints: Vec<Affine3A>,
    pub morphs: Vec<f32>,
    pub is_rigged: bool,
}

impl Figure {
    pub fn new(desk: &Desk, is_rigged: bool) -> Self {
        let character = desk.theatre.shown();
        let (skeleton, placement) = (character.rig().skeleton(), desk.subject.to_world * character.root().to_affine());
        let bare = (!is_rigged).then(|| character.pose_before(desk.first_posed_stage())).flatten();
        let joints = skeleton.model_matrices(bare.as_deref().unwrap_or(character.local_pose()));
        let mut morphs = if is_rigged { character.morphs().to_vec() } else { skeleton.rest_morphs() };
        if let Some(clip) = desk.host.clip.as_ref().filter(|_| !is_rigged) {
            clip.sample(desk.theatre.mark(desk.theatre.position()).clip_time, &mut skeleton.rest_pose(), &mut morphs);
        }
        Self { placement, joints: joints.into_iter().map(|joint| placement * joint).collect(), morphs, is_rigged }
    }

    pub fn origin(&self) -> Vec3 {
        self.placement.translation.into()
    }

    pub fn at(&self, joint: usize) -> Vec3 {
        self.joints[joint].translation.into()
    }

    /// The matrices and weights for the model's meshes. A recording's skeleton may have other axes, joints or order.
    pub fn skin(&self, desk: &Desk) -> (Vec<Affine3A>, Vec<f32>) {
        let (subject, own) = (&desk.subject, &desk.subject.model.skeleton);
        if !subject.is_recorded() {
            return (self.joints.clone(), self.morphs.clone());
        }
        let (host, scale) = (subject.skeleton(), Affine3A::from_scale(Vec3::splat(subject.model.unit)));
        let (host_rest, own_rest) = (host.model_matrices(&host.rest_pose()), own.model_matrices(&own.rest_pose()));
        let mut matrices = own_rest.clone();
        for &index in own.order() {
            let joint = &own.joints()[index];
            let twin = host
                .joints()
                .get(index)
                .filter(|twin| twin.name == joint.name)
                .map(|_| index)
                .or(host.find(&joint.name));
            let above =
                joint.parent.map_or(self.placement * subject.to_world.inverse() * scale, |parent| matrices[parent]);
            matrices[index] = match twin {
                Some(twin) => {
                    self.joints[twin] * (subject.to_world * host_rest[twin]).inverse() * scale * own_rest[index]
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
