//! Kernels that keep the model-space pose up to date, and blend channels into it.

use kinerig_math::Affine;
use kinerig_runtime::executor::{Matrix, Quat, Vec3, kernel};

kernel! {
    pub fn child_matrix(parent: Matrix, translation: Vec3, rotation: Quat, scale: Vec3) -> Matrix {
        parent * Affine::rigid(translation, rotation).scaled(scale)
    }
    pub fn compensated_matrix(
        parent: Matrix, parent_scale: Vec3, translation: Vec3, rotation: Quat, scale: Vec3
    ) -> Matrix {
        parent * Affine::rigid(translation, rotation).scaled(scale).compensated(parent_scale)
    }
}
