//! Three-component vectors.

use std::ops::{Add, Mul, Neg, Sub};

use crate::lane::{Real, as_unit};
use crate::outlined;

/// Squared lengths up to this have no usable direction.
pub(crate) const MIN_LENGTH_SQUARED: f32 = 1e-24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct V3<R> {
    pub x: R,
    pub y: R,
    pub z: R,
}

impl V3<f32> {
    pub const ZERO: Self = Self { x: 0.0, y: 0.0, z: 0.0 };
    pub const ONE: Self = Self { x: 1.0, y: 1.0, z: 1.0 };

    /// The unit vector along axis 0, 1 or 2.
    pub fn axis(axis: usize) -> Self {
        Self::from_array(std::array::from_fn(|i| f32::from(i == axis)))
    }

    /// The signed axis nearest to its direction.
    pub fn nearest_axis(self) -> Self {
        let axis = self.longest_axis();
        Self::axis(axis) * 1f32.copysign(self.to_array()[axis])
    }

    /// The axis of the largest component; the first of equals.
    pub fn longest_axis(self) -> usize {
        let size = self.to_array().map(f32::abs);
        (1..3).fold(0, |best, axis| if size[axis] > size[best] { axis } else { best })
    }
}

impl From<glam::Vec3> for V3<f32> {
    fn from(v: glam::Vec3) -> Self {
        Self::from_array(v.to_array())
    }
}

impl From<V3<f32>> for glam::Vec3 {
    fn from(v: V3<f32>) -> Self {
        Self::from_array(v.to_array())
    }
}

impl<R: Real> V3<R> {
    #[inline(always)]
    pub fn new(x: R, y: R, z: R) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(v: V3<f32>) -> Self {
        as_unit!(R, Self::new(R::splat(v.x), R::splat(v.y), R::splat(v.z)))
    }

    #[inline(always)]
    pub fn from_array([x, y, z]: [R; 3]) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn to_array(self) -> [R; 3] {
        [self.x, self.y, self.z]
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        as_unit!(R, Self::new(R::select(mask, yes.x, no.x), R::select(mask, yes.y, no.y), R::select(mask, yes.z, no.z)))
    }

    /// The product, component by component.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        as_unit!(R, Self::new(self.x * other.x, self.y * other.y, self.z * other.z))
    }

    /// The scale that undoes this one. An axis scaled to nothing cannot be undone, and gets 1.
    #[inline(always)]
    pub fn inverse_scale(self) -> Self {
        outlined!(R, Self::new(self.x.reciprocal_or(1.0), self.y.reciprocal_or(1.0), self.z.reciprocal_or(1.0)))
    }

    #[inline(always)]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        Self::new(self.x.clamp(low.x, high.x), self.y.clamp(low.y, high.y), self.z.clamp(low.z, high.z))
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        as_unit!(R, self.x * other.x + self.y * other.y + self.z * other.z)
    }

    #[inline(always)]
    pub fn cross(self, o: Self) -> Self {
        as_unit!(R, Self::new(self.y * o.z - self.z * o.y, self.z * o.x - self.x * o.z, self.x * o.y - self.y * o.x))
    }

    #[inline(always)]
    pub fn length(self) -> R {
        self.dot(self).sqrt()
    }

    #[inline(always)]
    pub fn normalized_or(self, fallback: Self) -> Self {
        outlined!(R, {
            let squared = self.dot(self);
            Self::select(squared.above(MIN_LENGTH_SQUARED), self * (R::splat(1.0) / squared.sqrt()), fallback)
        })
    }

    /// The part of this vector at right angles to the unit vector `axis`.
    #[inline(always)]
    pub fn reject_from_normalized(self, axis: Self) -> Self {
        self - axis * self.dot(axis)
    }

    /// Some unit vector at right angles to this unit vector.
    #[inline(always)]
    pub fn perpendicular(self) -> Self {
        let x = Self::splat(V3::new(1.0, 0.0, 0.0));
        let y = Self::splat(V3::new(0.0, 1.0, 0.0));
        Self::select(self.x.abs().below(0.7), x, y).reject_from_normalized(self).normalized_or(y)
    }

    #[inline(always)]
    pub fn mix(self, other: Self, t: R) -> Self {
        self + (other - self) * t
    }
}

impl<R: Real> Add for V3<R> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        as_unit!(R, Self::new(self.x + other.x, self.y + other.y, self.z + other.z))
    }
}

impl<R: Real> Sub for V3<R> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        as_unit!(R, Self::new(self.x - other.x, self.y - other.y, self.z - other.z))
    }
}

impl<R: Real> Mul<R> for V3<R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        as_unit!(R, Self::new(self.x * factor, self.y * factor, self.z * factor))
    }
}

impl<R: Real> Neg for V3<R> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        as_unit!(R, Self::new(-self.x, -self.y, -self.z))
    }
}
