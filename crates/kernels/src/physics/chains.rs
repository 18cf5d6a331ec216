//! Converts between the joints of a `dynamics` chain and its particles.

use kinerig_math::{Affine, Q, Real, V3};
use kinerig_runtime::executor::{Matrix, Quat, Vec3, kernel};
use kinerig_solve::physics::swing;

kernel! {
    /// The end of a bone that leaves `start` with the length of `own` and the direction of `guide`.
    pub fn follow_guide(start: Vec3, own: (Vec3, Vec3), guide: (Vec3, Vec3)) -> Vec3 {
        let own = own.1 - own.0;
        let guide = guide.1 - guide.0;
        start + V3::select(guide.dot(guide).above(1e-20), guide * (own.length() / guide.length()), own)
    }
    /// A direction that is fixed in a joint's space, in model space.
    pub fn carried_direction(matrix: Matrix, direction: Vec3) -> Vec3 {
        matrix.vector(direction).normalized_or(V3::splat(V3::ZERO))
    }
    /// The rows of a matrix's inverse, up to a positive factor.
    pub fn inverse_rows(matrix: Matrix) -> (Vec3, Vec3, Vec3) {
        let Affine { x, y, z, .. } = matrix;
        let factor = L::splat(1.0) / x.dot(y.cross(z));
        (y.cross(z) * factor, z.cross(x) * factor, x.cross(y) * factor)
    }
    /// A joint's local rotation once its bone points along `span`. It also gives that rotation and the joint's scale
    /// composed with those of `parent`.
    pub fn aim_bone(
        parent: (Quat, Vec3), local: (Quat, Vec3), offset: Vec3, inverse: (Vec3, Vec3, Vec3), span: (Vec3, Vec3)
    ) -> (Quat, Quat, Vec3) {
        let bone = local.0.rotate(local.1.times(offset)).normalized_or(V3::splat(V3::ZERO));
        let rotation = swing(bone, span_in_joint_axes(parent.0, inverse, span).normalized_or(bone)) * local.0;
        (rotation, parent.0 * rotation, parent.1.times(local.1))
    }
    /// The local translation that puts a child joint at the end of `span`.
    pub fn local_offset(parent: (Quat, Vec3), inverse: (Vec3, Vec3, Vec3), span: (Vec3, Vec3)) -> Vec3 {
        span_in_joint_axes(parent.0, inverse, span).times(parent.1.inverse_scale())
    }
}

/// A span of model space in a joint's axes. `rows` lead to the space of the chain's parent, in which the joint has the
/// rotation `parent`.
#[inline(always)]
fn span_in_joint_axes<R: Real>(parent: Q<R>, rows: (V3<R>, V3<R>, V3<R>), (start, end): (V3<R>, V3<R>)) -> V3<R> {
    parent.conjugate().rotate(V3::new(rows.0.dot(end - start), rows.1.dot(end - start), rows.2.dot(end - start)))
}
