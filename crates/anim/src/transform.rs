//! One joint's local translation, rotation and scale.

use crate::collect::MapEach;
use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Quat, Vec3};
use kinerig_math::{Q, V3};

/// Translation, rotation and scale, stored as the ten floats `tx ty tz qx qy qz qw sx sy sz`.
///
/// It is packed, unlike a struct of glam types, so that a pose is also a C array or a NumPy array.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Transform(pub [f32; 10]);

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self = Self([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);

    /// Scales, then rotates, then translates.
    #[inline]
    pub fn new(translation: Vec3, rotation: Quat, scale: Vec3) -> Self {
        Self::IDENTITY.with_translation(translation).with_rotation(rotation).with_scale(scale)
    }

    /// The translation.
    #[inline]
    pub fn translation(&self) -> Vec3 {
        Vec3::from_slice(&self.0[..3])
    }

    /// The rotation.
    #[inline]
    pub fn rotation(&self) -> Quat {
        Quat::from_slice(&self.0[3..7])
    }

    /// The scale.
    #[inline]
    pub fn scale(&self) -> Vec3 {
        Vec3::from_slice(&self.0[7..])
    }

    /// This with another translation.
    #[inline]
    #[must_use]
    pub fn with_translation(mut self, translation: Vec3) -> Self {
        translation.write_to_slice(&mut self.0[..3]);
        self
    }

    /// This with another rotation.
    #[inline]
    #[must_use]
    pub fn with_rotation(mut self, rotation: Quat) -> Self {
        rotation.write_to_slice(&mut self.0[3..7]);
        self
    }

    /// This with another scale.
    #[inline]
    #[must_use]
    pub fn with_scale(mut self, scale: Vec3) -> Self {
        scale.write_to_slice(&mut self.0[7..]);
        self
    }

    /// The matrix `T · R · S`.
    #[inline]
    pub fn to_affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale(), self.rotation(), self.translation())
    }

    /// The rotation in the signs of its scale, which are this times 1 or −1: a half turn about the axis whose sign
    /// differs from the other two, or `None` if they agree.
    #[doc(hidden)]
    #[inline]
    pub fn half_turn(&self) -> Option<Q<f32>> {
        let axis = match self.scale().to_array().map_each(|factor| factor < 0.0) {
            [x, y, z] if x == y && y == z => return None,
            [_, y, z] if y == z => 0,
            [x, _, z] if x == z => 1,
            _ => 2,
        };
        Some(Q::new(V3::axis(axis), 0.0))
    }

    /// Whether all ten numbers are finite.
    pub fn is_finite(&self) -> bool {
        self.0.iter().all(|x| x.is_finite())
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
