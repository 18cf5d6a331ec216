//! Converts a local pose to model-space matrices.

use glam::{Mat4, Vec3, Vec4, Vec4Swizzles};
use kinerig_anim::playback::pose::Joints;
use kinerig_anim::{Skeleton, Transform};
use kinerig_math::{Affine, V3, WIDTH, wide};

wide! {
    /// Computes each joint's local matrix, sixteen at a time, and then multiplies them down the hierarchy.
    pub fn local_to_model(skeleton: &'a Skeleton, pose: &'a [Transform], matrices: &'a mut [[f32; 16]]) {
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
        // A mask that the compiler knew would split each store in three, and the children's loads would wait for that.
        let xyz_mask = std::hint::black_box(Vec4::W).cmpeq(Vec4::ZERO);
        for &index in skeleton.order() {
            let joint = &skeleton.joints()[index];
            let mut matrix: [Vec4; 4] = columns(&matrices[index]);
            if let Some(parent) = joint.parent {
                if joint.compensated {
                    let inverse_scale = Vec3::from(V3::from(pose[parent].scale()).inverse_scale()).extend(0.0);
                    let [x, y, z, origin] = matrix;
                    matrix = [x * inverse_scale, y * inverse_scale, z * inverse_scale, origin];
                }
                let parent_matrix = columns(&matrices[parent]);
                matrix = [
                    transform_vector(&parent_matrix, matrix[0]),
                    transform_vector(&parent_matrix, matrix[1]),
                    transform_vector(&parent_matrix, matrix[2]),
                    transform_vector(&parent_matrix, matrix[3]) + parent_matrix[3],
                ];
            }
            let [x, y, z, origin] = matrix;
            let axis = |axis| Vec4::select(xyz_mask, axis, Vec4::ZERO);
            let translation = Vec4::select(xyz_mask, origin, Vec4::W);
            matrices[index] = Mat4::from_cols(axis(x), axis(y), axis(z), translation).to_cols_array();
            // The check is a branch, so that the children's products need not wait for it.
            if !((x + y) + (z + origin)).is_finite() {
                zero_overflows(&mut matrices[index]);
            }
        }
    }
}

#[inline(always)]
fn columns(matrix: &[f32; 16]) -> [Vec4; 4] {
    let Mat4 { x_axis, y_axis, z_axis, w_axis } = Mat4::from_cols_array(matrix);
    [x_axis, y_axis, z_axis, w_axis]
}

/// Transforms a direction. It uses only lane-wise products and sums, which round alike in every build of glam.
#[inline(always)]
fn transform_vector(matrix: &[Vec4; 4], v: Vec4) -> Vec4 {
    matrix[0] * v.xxxx() + matrix[1] * v.yyyy() + matrix[2] * v.zzzz()
}

#[cold]
fn zero_overflows(matrix: &mut [f32; 16]) {
    matrix.iter_mut().filter(|x| !x.is_finite()).for_each(|x| *x = 0.0);
}
