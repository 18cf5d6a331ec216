//! Kernels for: The constraint that sticks a joint to a point of a skinned mesh, with no mesh at run time.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    /// Tilts a rotation so that the joint's own axis `normal` stands on two tangents.
    pub fn standing[normal: V3<f32>, tangent: V3<f32>](rotation: Quat, first: Vec3, second: Vec3) -> Quat {
        let normal = V3::splat(*normal);
        let wanted = rotation.conjugate().rotate(first.cross(second)).normalized_or(normal);
        rotation * Q::arc(normal, wanted, V3::splat(*tangent))
    }
}
