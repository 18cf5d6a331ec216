//! Measures a joint's scale in a base space other than its parent's.

use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Matrix, Quat, Vec3, kernel};

kernel! {
    /// The lengths of a matrix's axes, measured in `base`.
    pub fn axis_lengths(base: Matrix, matrix: Matrix) -> Vec3 {
        let x = base.inverse_vector(matrix.x);
        let y = base.inverse_vector(matrix.y);
        let z = base.inverse_vector(matrix.z);
        V3::new(x.length(), y.length(), z.length())
    }
    /// The model-space axes that a joint would have if its own scale were 1. It undoes `parent_scale`.
    pub fn unscaled_matrix(parent: Matrix, parent_scale: Vec3, rotation: Quat) -> Matrix {
        parent * Affine::rigid(V3::splat(V3::ZERO), rotation).compensated(parent_scale)
    }
}
