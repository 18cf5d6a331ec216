//! A character's joints as matrices.

use glam::{BVec4A, Vec4};

use super::character::check_length;
use super::{Character, Misuse};
use crate::anim::playback::pose::Joints;
use crate::anim::{Skeleton, Transform};
use crate::math::{Affine, V3, WIDTH, wide, with_standard_floats};

wide! {
    /// Each joint's local matrix, sixteen at a time, and then the products down the hierarchy, a column at a time.
    fn place(skeleton: &'a Skeleton, pose: &'a [Transform], matrices: &'a mut [[f32; 16]]) {
        for (pose, matrices) in pose.chunks(WIDTH).zip(matrices.chunks_mut(WIDTH)) {
            let Joints { translation, rotation, scale } = Joints::<L>::gather(pose);
            let Affine { x, y, z, origin } = Affine::rigid(translation, rotation).scaled(scale);
            for (column, v) in [x, y, z, origin].into_iter().enumerate() {
                let quads = L::to_quads([v.x, v.y, v.z, L::splat(0.0)]);
                for (lane, matrix) in matrices.iter_mut().enumerate() {
                    matrix[4 * column..][..4].copy_from_slice(&quads.as_ref()[L::quad_of(lane % WIDTH)]);
                }
            }
        }
        for &index in skeleton.order() {
            let (joint, mut own) = (&skeleton.joints()[index], columns(&matrices[index]));
            if let Some(parent) = joint.parent {
                if joint.compensated {
                    let undo = glam::Vec3::from(V3::from(pose[parent].scale()).inverse_scale()).extend(0.0);
                    own = [own[0] * undo, own[1] * undo, own[2] * undo, own[3]];
                }
                let [x, y, z, origin] = columns(&matrices[parent]);
                for column in &mut own {
                    *column = x * column.x + y * column.y + z * column.z;
                }
                own[3] += origin;
            }
            for (column, value) in own.into_iter().enumerate() {
                let is_kept = value.abs().cmplt(Vec4::INFINITY) & BVec4A::new(true, true, true, false);
                let last_row = if column == 3 { Vec4::W } else { Vec4::ZERO };
                Vec4::select(is_kept, value, last_row).write_to_slice(&mut matrices[index][4 * column..]);
            }
        }
    }
}

#[inline(always)]
fn columns(m: &[f32; 16]) -> [Vec4; 4] {
    [Vec4::from_slice(m), Vec4::from_slice(&m[4..]), Vec4::from_slice(&m[8..]), Vec4::from_slice(&m[12..])]
}

impl Character {
    /// Writes each joint's model-space matrix, column by column, scale compensation included. An element that
    /// overflows is 0.
    pub fn model_pose(&self, matrices: &mut [[f32; 16]]) -> Result<(), Misuse> {
        check_length(self.local_pose().len(), matrices.len())?;
        with_standard_floats(|| place(self.rig.0.best_set, self.rig.skeleton(), self.local_pose(), matrices));
        Ok(())
    }
}

/// Writes `model_pose[joints[i]] · inverse_bind[i]` for each bone `i` of a skin, with the same bits everywhere.
/// Matrices go column by column, as [`Character::model_pose`] writes them.
pub fn skinning_matrices(
    model_pose: &[[f32; 16]],
    joints: &[u32],
    inverse_bind: &[[f32; 16]],
    matrices: &mut [[f32; 16]],
) -> Result<(), Misuse> {
    check_length(joints.len(), inverse_bind.len())?;
    check_length(joints.len(), matrices.len())?;
    if joints.iter().any(|&joint| joint as usize >= model_pose.len()) {
        return Err(Misuse::Index);
    }
    with_standard_floats(|| {
        for ((matrix, &joint), inverse_bind) in matrices.iter_mut().zip(joints).zip(inverse_bind) {
            let product = Affine::from_columns(&model_pose[joint as usize]) * Affine::from_columns(inverse_bind);
            *matrix = product.to_finite_columns();
        }
    });
    Ok(())
}
