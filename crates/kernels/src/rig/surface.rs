//! The rotation of `constraint-surface`.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    /// Tilts a rotation so that the joint's own axis `normal` is at right angles to the tangents `first` and `second`.
    pub fn align_to_surface[normal: V3<f32>, tangent: V3<f32>](rotation: Quat, first: Vec3, second: Vec3) -> Quat {
        let normal = V3::splat(*normal);
        let wanted = rotation.conjugate().rotate(first.cross(second)).normalized_or(normal);
        rotation * Q::arc(normal, wanted, V3::splat(*tangent))
    }
}
