//! Head rotation for the `speech-motion` operator.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat, kernel};

kernel! {
    /// The model-space rotation by `share` of a yaw, pitch and roll about the axes of `frame`.
    pub fn head_rotation[share: f32](frame: Quat, yaw: Float, pitch: Float, roll: Float) -> Quat {
        Q::from_expmap(frame.rotate(V3::new(-pitch, yaw, roll) * L::splat(*share)))
    }
}
