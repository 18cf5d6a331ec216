//! A rig's skinning matrices, and the same as a programmer would write them with glam.

use kinerig::glam::{Affine3A, Mat4};
use kinerig::{Palette, Rig, Skeleton, Transform};

/// A skin with a bone on every joint, bound in the rest pose.
pub fn palette(rig: &Rig) -> Palette {
    let at_rest = rig.skeleton().model_matrices(&rig.skeleton().rest_pose());
    let inverse_bind = Vec::from_iter(at_rest.iter().map(|matrix| Mat4::from(matrix.inverse()).to_cols_array()));
    rig.skinning_palette(&Vec::from_iter(0..at_rest.len() as u32), &inverse_bind).unwrap()
}

/// One pass over the joints, whose parents come first.
pub struct SkinByHand {
    parents: Vec<Option<usize>>,
    inverse_bind: Vec<Affine3A>,
    model_pose: Vec<Affine3A>,
}

impl SkinByHand {
    pub fn new(skeleton: &Skeleton) -> Self {
        let model_pose = skeleton.model_matrices(&skeleton.rest_pose());
        Self {
            parents: skeleton.joints().iter().map(|joint| joint.parent).collect(),
            inverse_bind: model_pose.iter().map(Affine3A::inverse).collect(),
            model_pose,
        }
    }

    pub fn write(&mut self, pose: &[Transform], matrices: &mut [[f32; 16]]) {
        for (joint, (local, matrix)) in pose.iter().zip(matrices).enumerate() {
            let local = local.to_affine();
            self.model_pose[joint] = self.parents[joint].map_or(local, |parent| self.model_pose[parent] * local);
            *matrix = Mat4::from(self.model_pose[joint] * self.inverse_bind[joint]).to_cols_array();
        }
    }
}
