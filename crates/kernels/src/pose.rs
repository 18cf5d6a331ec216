//! Kernels that compute a joint's model-space matrix from its parent's, and take rotations out of the world.

use kinerig_math::{Affine, Q, V3};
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
    /// A rotation of the world in model space. Under a root whose scale mirrors, it is the rotation of the axes that
    /// the world sees once they are reflected by minus `mirror`.
    pub fn rotation_under_root[mirror: Q<f32>](root: Quat, scale: Vec3, rotation: Quat) -> Quat {
        let turned = root.conjugate() * rotation;
        let is_negative = [scale.x.below(0.0), scale.y.below(0.0), scale.z.below(0.0)];
        if L::all(!(is_negative[0] | is_negative[1] | is_negative[2])) {
            return turned;
        }
        // The half turn in the scale is about the axis whose sign differs from the other two.
        let one = L::splat(1.0);
        let x = L::select(is_negative[0], -one, one);
        let y = L::select(is_negative[1], -one, one);
        let z = L::select(is_negative[2], -one, one);
        let axis = V3::new((one + y * z) * (one - x * y), (one + z * x) * (one - y * z), (one + x * y) * (one - z * x));
        let axis = axis * L::splat(0.25);
        let halved = Q::new(axis, one - axis.dot(axis)) * turned;
        let unmirrored = Q::select((x * y * z).below(0.0), halved * Q::splat(*mirror), halved);
        Q::select(is_negative[0] | is_negative[1] | is_negative[2], unmirrored, turned)
    }
}
