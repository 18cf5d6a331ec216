//! Kernels for: The constraint that points a joint at something.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    pub fn swung[aim: V3<f32>, up: V3<f32>](current: Quat, direction: Vec3) -> Quat {
        let aim = V3::splat(*aim);
        current * Q::arc(aim, current.conjugate().rotate(direction).normalized_or(aim), V3::splat(*up))
    }
    pub fn rolled[aim: V3<f32>, up: V3<f32>](current: Quat, direction: Vec3) -> Quat {
        let aim = V3::splat(*aim);
let up = V3::splat(*up);
        let own = current.conjugate().rotate(direction);
        let across = own.across(aim);
        let is_usable = (own.dot(own) * 1e-10).lt(across.dot(across));
        let roll = L::atan2(aim.cross(up).dot(across), up.dot(across));
        current * Q::about(aim, L::select(is_usable, roll, L::splat(0.0)))
    }
}
