//! Kernels for: What the voice does to the brows, the head and the chest.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat, kernel};

kernel! {
    pub fn turned[share: f32](frame: Quat, yaw: Float, pitch: Float, roll: Float) -> Quat {
        Q::from_expmap(frame.rotate(V3::new(-pitch, yaw, roll) * L::splat(*share)))
    }
}
