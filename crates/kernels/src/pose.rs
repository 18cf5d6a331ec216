//! Kernels that compute a joint's model-space matrix from its parent's.

use kinerig_math::Affine;
use kinerig_runtime::executor::{Matrix, Quat, Vec3, kernel};

kernel! {
    pub fn child_matrix(parent: Matrix, translation: Vec3, rotation: Quat, scale: Vec3) -> Matrix {
        parent * Affine::rigid(translation, rotation).scaled(scale)
    }
    /// Like [`child_matrix`], for a joint that does not inherit its parent's scale.
    pub fn compensated_matrix(
        parent: Matrix, parent_scale: Vec3, translation: Vec3, rotation: Quat, scale: Vec3
    ) -> Matrix {
        parent * Affine::rigid(translation, rotation).scaled(scale).compensated(parent_scale)
    }
}
