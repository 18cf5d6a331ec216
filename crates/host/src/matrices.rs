//! A character's joints as matrices.

use kinerig_kernels::model_pose::local_to_model;
use kinerig_math::{Affine, with_standard_floats};

use crate::character::Character;
use crate::usage_error::{UsageError, check_length};

impl Character {
    /// Writes each joint's model-space matrix, column by column, scale compensation included. An element that
    /// overflows is 0.
    pub fn model_pose(&self, matrices: &mut [[f32; 16]]) -> Result<(), UsageError> {
        check_length(self.local_pose().len(), matrices.len())?;
        with_standard_floats(|| {
            local_to_model(self.rig.program.best_set, self.rig.skeleton(), self.local_pose(), matrices)
        });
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
) -> Result<(), UsageError> {
    check_length(joints.len(), inverse_bind.len())?;
    check_length(joints.len(), matrices.len())?;
    if joints.iter().any(|&joint| joint as usize >= model_pose.len()) {
        return Err(UsageError::Index);
    }
    with_standard_floats(|| {
        for ((matrix, &joint), inverse_bind) in matrices.iter_mut().zip(joints).zip(inverse_bind) {
            let product = Affine::from_columns(&model_pose[joint as usize]) * Affine::from_columns(inverse_bind);
            *matrix = product.to_finite_columns();
        }
    });
    Ok(())
}
