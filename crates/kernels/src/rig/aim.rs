//! The two rotations of `constraint-aim`.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    /// Turns `current` by the shortest arc, so that its `aim` axis points along `direction`.
    pub fn swing_to_target[aim: V3<f32>, up: V3<f32>](current: Quat, direction: Vec3) -> Quat {
        let aim = V3::splat(*aim);
        current * Q::arc(aim, current.conjugate().rotate(direction).normalized_or(aim), V3::splat(*up))
    }
    /// Rolls `current` about its `aim` axis, so that its `up` axis is as near to `direction` as it can be.
    pub fn roll_to_up[aim: V3<f32>, up: V3<f32>](current: Quat, direction: Vec3) -> Quat {
        let aim = V3::splat(*aim);
        let up = V3::splat(*up);
        let local = current.conjugate().rotate(direction);
        let across = local.reject_from_normalized(aim);
        let is_usable = (local.dot(local) * 1e-10).lt(across.dot(across));
        let roll = L::atan2(aim.cross(up).dot(across), up.dot(across));
        current * Q::about(aim, L::select(is_usable, roll, L::splat(0.0)))
    }
}
