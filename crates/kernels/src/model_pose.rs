//! A local pose as model-space matrices.

use glam::{Mat4, Vec3, Vec4, Vec4Swizzles};
use kinerig_anim::playback::pose::Joints;
use kinerig_anim::{Skeleton, Transform};
use kinerig_math::{Affine, V3, WIDTH, wide};

wide! {
    /// Each joint's local matrix, sixteen at a time, and then the products down the hierarchy.
    pub fn place(skeleton: &'a Skeleton, pose: &'a [Transform], matrices: &'a mut [[f32; 16]]) {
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
        let upper = std::hint::black_box(Vec4::W).cmpeq(Vec4::ZERO);
        for &index in skeleton.order() {
            let joint = &skeleton.joints()[index];
            let mut own: [Vec4; 4] = columns(&matrices[index]);
            if let Some(parent) = joint.parent {
                if joint.compensated {
                    let undo = Vec3::from(V3::from(pose[parent].scale()).inverse_scale()).extend(0.0);
                    own = [own[0] * undo, own[1] * undo, own[2] * undo, own[3]];
                }
                let above = columns(&matrices[parent]);
                own = [turned(&above, own[0]), turned(&above, own[1]), turned(&above, own[2]), turned(&above, own[3]) + above[3]];
            }
            let [x, y, z, origin] = own;
            let axis = |axis| Vec4::select(upper, axis, Vec4::ZERO);
            matrices[index] = Mat4::from_cols(axis(x), axis(y), axis(z), Vec4::select(upper, origin, Vec4::W)).to_cols_array();
            // As a branch, the check does not hold up the children.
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

/// Products and sums of single lanes round alike in every build of glam.
#[inline(always)]
fn turned(matrix: &[Vec4; 4], v: Vec4) -> Vec4 {
    matrix[0] * v.xxxx() + matrix[1] * v.yyyy() + matrix[2] * v.zzzz()
}

#[cold]
fn zero_overflows(matrix: &mut [f32; 16]) {
    matrix.iter_mut().filter(|x| !x.is_finite()).for_each(|x| *x = 0.0);
}
