//! Kernels for: The chains of a `dynamics`: which joints are particles, where the pose has them, and how they turn their bones.

use kinerig_math::{Affine, Q, Real, V3};
use kinerig_runtime::executor::{Matrix, Quat, Vec3, kernel};
use kinerig_solve::physics::swing;

kernel! {
    /// The point at the length of one bone from `start`, in the direction of another.
    pub fn guided(start: Vec3, own: (Vec3, Vec3), guide: (Vec3, Vec3)) -> Vec3 {
        let own = own.1 - own.0;
let guide = guide.1 - guide.0;
        start + V3::select(guide.dot(guide).above(1e-20), guide * (own.length() / guide.length()), own)
    }
    /// The rows of the matrix that undoes another, but for a positive factor.
    pub fn undoing(matrix: Matrix) -> (Vec3, Vec3, Vec3) {
        let Affine { x, y, z, .. } = matrix;
        let factor = L::splat(1.0) / x.dot(y.cross(z));
        (y.cross(z) * factor, z.cross(x) * factor, x.cross(y) * factor)
    }
    /// A joint's local rotation once its bone points along a span, and that rotation and its scale under `above`.
    pub fn pointed(
        above: (Quat, Vec3), local: (Quat, Vec3), offset: Vec3, undo: (Vec3, Vec3, Vec3), span: (Vec3, Vec3)
    ) -> (Quat, Quat, Vec3) {
        let bone = local.0.rotate(local.1.times(offset)).normalized_or(V3::splat(V3::ZERO));
        let turn = swing(bone, undone(above.0, undo, span).normalized_or(bone)) * local.0;
        (turn, above.0 * turn, above.1.times(local.1))
    }
    pub fn offset_of(above: (Quat, Vec3), undo: (Vec3, Vec3, Vec3), span: (Vec3, Vec3)) -> Vec3 {
        undone(above.0, undo, span).times(above.1.inverse_scale())
    }
}

/// A span of model space in the axes of a joint, which `above` turns from those that `rows` lead to.
#[inline(always)]
fn undone<R: Real>(above: Q<R>, rows: (V3<R>, V3<R>, V3<R>), (start, end): (V3<R>, V3<R>)) -> V3<R> {
    above.conjugate().rotate(V3::new(rows.0.dot(end - start), rows.1.dot(end - start), rows.2.dot(end - start)))
}
