//! Kernels for: A joint's rotation as Euler angles, for driven keys from a DCC tool.

use kinerig_math::EulerOrder;
use kinerig_runtime::executor::{Quat, Vec3, kernel};

kernel! {
    pub fn angles_of[order: EulerOrder](q: Quat) -> Vec3 { order.angles(q) }
    pub fn from_angles[order: EulerOrder](angles: Vec3) -> Quat { order.rotation(angles) }
}
