//! Kernels for: Blender's spaces, and its ways to inherit from a parent.

use kinerig_runtime::executor::{Float, Vec3, kernel};

kernel! {
    /// What makes lengths whose product is `volume`.
    pub fn volume_factor(size: Vec3, volume: Float) -> Float {
        volume.abs() * (size.x * size.y * size.z).reciprocal_or(0.0)
    }
}
