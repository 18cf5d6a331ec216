//! A character's joints as matrices.

use super::character::check_length;
use super::{Character, Misuse};
use crate::anim::playback::pose::Joints;
use crate::anim::{Skeleton, Transform};
use crate::math::{Affine, V3, WIDTH, WideRow, wide, with_standard_floats};

wide! {
    /// Each joint's local matrix, sixteen at a time, and then the products down the hierarchy, each in one row.
    fn place(skeleton: &'a Skeleton, pose: &'a [Transform], matrices: &'a mut [[f32; 16]]) {
        for (pose, matrices) in pose.chunks(WIDTH).zip(matrices.chunks_mut(WIDTH)) {
            let Joints { translation, rotation, scale } = Joints::<L>::gather(pose);
            let Affine { x, y, z, origin } = Affine::rigid(translation, rotation).scaled(scale);
            for (column, v) in [x, y, z, origin].into_iter().enumerate() {
                let quads = L::to_quads([v.x, v.y, v.z, L::splat(0.0)]);
                for lane in 0..WIDTH {
                    if let Some(matrix) = matrices.get_mut(lane) {
                        matrix[4 * column..][..4].copy_from_slice(&quads.as_ref()[L::quad_of(lane)]);
                    }
                }
            }
        }
        let (zero, last_row) = (L::splat(0.0), L::load(&spread(&[0.0, 0.0, 0.0, 1.0], |i| i % 4)).above(0.0));
        let corner = L::load(&bytemuck::cast(glam::Mat4::from_diagonal(glam::Vec4::W).to_cols_array()));
        let is_origin = L::load(&spread(&[0.0, 0.0, 0.0, 1.0], |i| i / 4)).above(0.0);
        for &index in skeleton.order() {
            let (joint, mut own) = (&skeleton.joints()[index], matrices[index]);
            let mut product = L::load(&bytemuck::cast(own));
            if let Some(parent) = joint.parent {
                if joint.compensated {
                    let undo = V3::from(pose[parent].scale()).inverse_scale().to_array();
                    (0..12).filter(|i| i % 4 < 3).for_each(|i| own[i] *= undo[i % 4]);
                }
                let above = &matrices[parent];
                macro_rules! term {
                    ($k:literal) => {
                        L::load(&spread(above, |i| 4 * $k + i % 4)) * L::load(&spread(&own, |i| i / 4 * 4 + $k))
                    };
                }
                product = term!(0) + term!(1) + term!(2);
                product = L::select(is_origin, product + L::load(&spread(above, |i| 12 + i % 4)), product);
            }
            let product = L::select(last_row, corner, product);
            // As a branch, the check does not hold up the children.
            if L::all(product.finite()) {
                matrices[index] = bytemuck::cast(product.to_row());
            } else {
                matrices[index] = std::hint::black_box(bytemuck::cast(L::select(product.finite(), product, zero).to_row()));
            }
        }
    }
}

/// A row whose lane `i` is `floats[from(i)]`. For a fixed pattern that is one shuffle.
#[inline(always)]
fn spread(floats: &[f32], from: impl Fn(usize) -> usize) -> WideRow {
    let mut row = [0.0; WIDTH];
    for (lane, float) in row.iter_mut().enumerate() {
        *float = floats[from(lane)];
    }
    bytemuck::cast(row)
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
