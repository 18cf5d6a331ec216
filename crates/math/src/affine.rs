//! Affine matrices, which unlike translation, rotation and scale can hold shear.

use std::ops::Mul;

use crate::lane::Real;
use crate::outlined;
use crate::quaternion::Q;
use crate::vector::{MIN_LENGTH_SQUARED, V3};

/// The images of the three axes and of the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine<R> {
    pub x: V3<R>,
    pub y: V3<R>,
    pub z: V3<R>,
    pub origin: V3<R>,
}

impl Affine<f32> {
    pub fn identity() -> Self {
        Self { x: V3::axis(0), y: V3::axis(1), z: V3::axis(2), origin: V3::ZERO }
    }

    /// From a 4 × 4 matrix, column by column, whose last row is taken to be 0 0 0 1.
    #[inline]
    pub fn from_columns(m: &[f32; 16]) -> Self {
        let [x, y, z, origin] = [0, 4, 8, 12].map(|i| V3::new(m[i], m[i + 1], m[i + 2]));
        Self { x, y, z, origin }
    }
}

impl<R: Real> Affine<R> {
    /// `T · R`, from a unit quaternion.
    #[inline(always)]
    pub fn rigid(translation: V3<R>, q: Q<R>) -> Self {
        Self::from_doubled(translation, q, q.vector() + q.vector())
    }

    /// `T · R`, from a quaternion of any length. One whose length is too small or too large does not rotate.
    #[inline(always)]
    pub fn from_scaled_rotation(translation: V3<R>, q: Q<R>) -> Self {
        let squared = q.dot(q);
        let factor = R::select(squared.above(MIN_LENGTH_SQUARED), R::splat(2.0) / squared, R::splat(0.0));
        Self::from_doubled(translation, q, q.vector() * factor)
    }

    /// `doubled` is the quaternion's vector part, times 2 over its squared length.
    #[inline(always)]
    fn from_doubled(translation: V3<R>, q: Q<R>, doubled: V3<R>) -> Self {
        outlined!(R, {
            let V3 { x: x2, y: y2, z: z2 } = doubled;
            let one = R::splat(1.0);
            let xx = q.x * x2;
            let yy = q.y * y2;
            let zz = q.z * z2;
            let xy = q.x * y2;
            let xz = q.x * z2;
            let yz = q.y * z2;
            let wx = q.w * x2;
            let wy = q.w * y2;
            let wz = q.w * z2;
            Self {
                x: V3::new(one - (yy + zz), xy + wz, xz - wy),
                y: V3::new(xy - wz, one - (xx + zz), yz + wx),
                z: V3::new(xz + wy, yz - wx, one - (xx + yy)),
                origin: translation,
            }
        })
    }

    /// `self · S`
    #[inline(always)]
    pub fn scaled(self, scale: V3<R>) -> Self {
        Self { x: self.x * scale.x, y: self.y * scale.y, z: self.z * scale.z, origin: self.origin }
    }

    /// Turns a joint's local `T · R · S` into `T · S_parent⁻¹ · R · S`.
    #[inline(always)]
    pub fn compensated(self, parent_scale: V3<R>) -> Self {
        let undo = parent_scale.inverse_scale();
        Self { x: self.x.times(undo), y: self.y.times(undo), z: self.z.times(undo), origin: self.origin }
    }

    #[inline(always)]
    pub fn vector(self, v: V3<R>) -> V3<R> {
        outlined!(R, self.x * v.x + self.y * v.y + self.z * v.z)
    }

    #[inline(always)]
    pub fn point(self, p: V3<R>) -> V3<R> {
        self.vector(p) + self.origin
    }

    /// The vector that this matrix maps to `v`; zero if the matrix is singular.
    #[inline(always)]
    pub fn inverse_vector(self, v: V3<R>) -> V3<R> {
        outlined!(R, {
            let yz = self.y.cross(self.z);
            let zx = self.z.cross(self.x);
            let xy = self.x.cross(self.y);
            let determinant = self.x.dot(yz);
            let factor = R::select(determinant.abs().above(1e-30), R::splat(1.0) / determinant, R::splat(0.0));
            V3::new(yz.dot(v), zx.dot(v), xy.dot(v)) * factor
        })
    }

    #[inline(always)]
    pub fn inverse_point(self, p: V3<R>) -> V3<R> {
        self.inverse_vector(p - self.origin)
    }
}

impl<R: Real> Mul for Affine<R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            x: self.vector(other.x),
            y: self.vector(other.y),
            z: self.vector(other.z),
            origin: self.point(other.origin),
        }
    }
}
