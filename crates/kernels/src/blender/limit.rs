//! The clamp of Blender's Limit constraints.

use kinerig_runtime::executor::{Vec3, kernel};

kernel! {
    pub fn clamp_vec3(v: Vec3, low: Vec3, high: Vec3) -> Vec3 { v.clamp(low, high) }
}
