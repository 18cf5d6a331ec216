//! Converts between quaternions and Euler angles.

use kinerig_math::EulerOrder;
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    pub fn angles_of[order: EulerOrder](q: Quat) -> Vec3 { order.angles(q) }
    pub fn from_angles[order: EulerOrder](angles: Vec3) -> Quat { order.rotation(angles) }
}
