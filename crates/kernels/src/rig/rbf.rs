//! The parts of a rotation on which an `rbf` input can measure distance.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    /// Where a rotation takes `axis`, which stands for its swing.
    pub fn rotate_axis[axis: V3<f32>](q: Quat) -> Vec3 { q.rotate(V3::splat(*axis)) }
    /// A rotation's twist about `axis`.
    pub fn twist_about[axis: V3<f32>](q: Quat) -> Quat {
        let axis = V3::splat(*axis);
        Q::new(axis * axis.dot(q.vector()), q.w).normalized()
    }
}
