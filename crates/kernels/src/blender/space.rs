//! Volume correction for Blender's modes of inheriting scale.

use kinerig_runtime::executor::{Float, Vec3, kernel};

kernel! {
    /// The ratio of `volume` to the volume of a box with the edges `size`.
    pub fn volume_factor(size: Vec3, volume: Float) -> Float {
        volume.abs() * (size.x * size.y * size.z).reciprocal_or(0.0)
    }
}
