//! Hamilton quaternions. In `a * b`, `b` acts first.

use std::ops::Mul;

use crate::lane::{Real, as_unit};
use crate::outlined;
use crate::vector::{MIN_LENGTH_SQUARED, V3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Q<R> {
    pub x: R,
    pub y: R,
    pub z: R,
    pub w: R,
}

impl Q<f32> {
    pub const IDENTITY: Self = Self { x: 0.0, y: 0.0, z: 0.0, w: 1.0 };
}

impl From<glam::Quat> for Q<f32> {
    fn from(q: glam::Quat) -> Self {
        Self::from_array(q.to_array())
    }
}

impl From<Q<f32>> for glam::Quat {
    fn from(q: Q<f32>) -> Self {
        Self::from_array(q.to_array())
    }
}

impl<R: Real> Q<R> {
    #[inline(always)]
    pub fn new(v: V3<R>, w: R) -> Self {
        Self { x: v.x, y: v.y, z: v.z, w }
    }

    #[inline(always)]
    pub fn splat(q: Q<f32>) -> Self {
        Self::new(V3::splat(q.vector()), R::splat(q.w))
    }

    #[inline(always)]
    pub fn identity() -> Self {
        Self::splat(Q::IDENTITY)
    }

    #[inline(always)]
    pub fn from_array([x, y, z, w]: [R; 4]) -> Self {
        Self { x, y, z, w }
    }

    #[inline(always)]
    pub fn to_array(self) -> [R; 4] {
        [self.x, self.y, self.z, self.w]
    }

    #[inline(always)]
    pub fn vector(self) -> V3<R> {
        V3::new(self.x, self.y, self.z)
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        as_unit!(R, Self::new(V3::select(mask, yes.vector(), no.vector()), R::select(mask, yes.w, no.w)))
    }

    #[inline(always)]
    pub fn scaled(self, factor: R) -> Self {
        as_unit!(R, Self::new(self.vector() * factor, self.w * factor))
    }

    /// The sum, component by component.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self::new(self.vector() + other.vector(), self.w + other.w)
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> R {
        as_unit!(R, (self.x * other.x + self.z * other.z) + (self.y * other.y + self.w * other.w))
    }

    /// The inverse of a unit quaternion.
    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self::new(-self.vector(), self.w)
    }

    /// This quaternion at unit length, or the identity if its length is too small or not finite.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        outlined!(R, {
            let squared = self.dot(self);
            let usable = squared.above(MIN_LENGTH_SQUARED) & squared.below(f32::INFINITY);
            Self::select(usable, self.scaled(R::splat(1.0) / squared.sqrt()), Self::identity())
        })
    }

    /// The same rotation with `w ≥ 0`, so that its angle is at most 180°.
    #[inline(always)]
    pub fn with_positive_w(self) -> Self {
        self.scaled(R::splat(1.0).times_sign_of(self.w))
    }

    #[inline(always)]
    pub fn rotate(self, v: V3<R>) -> V3<R> {
        outlined!(R, {
            let twice = self.vector().cross(v) * R::splat(2.0);
            v + twice * self.w + self.vector().cross(twice)
        })
    }

    /// The angle of the rotation, in 0…π.
    #[inline(always)]
    pub fn angle(self) -> R {
        R::atan2(self.vector().length(), self.w.abs()) * 2.0
    }

    /// The rotation by `angle` about the unit vector `axis`.
    #[inline(always)]
    pub fn about(axis: V3<R>, angle: R) -> Self {
        let (sine, cosine) = (angle * 0.5).sin_cos();
        Self::new(axis * sine, cosine)
    }

    /// The rotation vector `2·log q`, at most π long.
    #[inline(always)]
    pub fn expmap(self) -> V3<R> {
        outlined!(R, {
            let sine = self.vector().length().max(R::splat(1e-12));
            let factor = R::atan2(sine, self.w.abs()) * 2.0 / sine;
            self.vector() * factor.times_sign_of(self.w)
        })
    }

    #[inline(always)]
    pub fn from_expmap(v: V3<R>) -> Self {
        outlined!(R, {
            let angle = v.length().max(R::splat(1e-12));
            let (sine, cosine) = (angle * 0.5).sin_cos();
            Self::new(v * (sine / angle), cosine)
        })
    }

    /// The rotation about the same axis by `t` times the angle, taken the short way round. At 180° the sign of the
    /// vector part decides the direction.
    #[inline(always)]
    pub fn power(self, t: R) -> Self {
        outlined!(R, {
            let length = self.vector().length().max(R::splat(1e-12));
            let (sine, cosine) = (R::atan2(length, self.w.abs()) * t).sin_cos();
            Self::new(self.vector() * (sine / length).times_sign_of(self.w), cosine)
        })
    }

    /// Along the shortest arc; `t` outside 0…1 extrapolates.
    #[inline(always)]
    pub fn slerp(self, other: Self, t: R) -> Self {
        self * (self.conjugate() * other).power(t)
    }

    /// The shortest rotation from one unit vector to another. If they are opposite, the half turn about the unit
    /// vector `fallback`, which is at right angles to them.
    #[inline(always)]
    pub fn arc(from: V3<R>, to: V3<R>, fallback: V3<R>) -> Self {
        outlined!(R, {
            // The sum keeps its precision near the half turn, where 1 + from·to does not.
            let sum = from + to;
            let squared = sum.dot(sum);
            let arc = Self::new(from.cross(sum), squared * 0.5).normalized();
            Self::select(squared.above(1e-11), arc, Self::new(fallback, R::splat(0.0)))
        })
    }

    /// The rotation that takes +x to `aim`, and +y to `up`: unit vectors at right angles.
    #[inline(always)]
    pub fn frame(aim: V3<R>, up: V3<R>) -> Self {
        Self::from_axes(aim, up, aim.cross(up))
    }

    /// The rotation that takes the three axes to these unit vectors.
    #[inline(always)]
    pub fn from_axes(aim: V3<R>, up: V3<R>, side: V3<R>) -> Self {
        outlined!(R, {
            // Each candidate is the quaternion times one of its own components; the largest is the most precise.
            let xx = aim.x;
            let yy = up.y;
            let zz = side.z;
            let one = R::splat(1.0);
            let xy = aim.y + up.x;
            let xz = aim.z + side.x;
            let yz = up.z + side.y;
            let wx = up.z - side.y;
            let wy = side.x - aim.z;
            let wz = aim.y - up.x;
            let by_x = Self::from_array([one + xx - yy - zz, xy, xz, wx]);
            let by_y = Self::from_array([xy, one - xx + yy - zz, yz, wy]);
            let by_z = Self::from_array([xz, yz, one - xx - yy + zz, wz]);
            let by_w = Self::from_array([wx, wy, wz, one + xx + yy + zz]);
            let x_or_y = Self::select(yy.lt(xx), by_x, by_y);
            let z_or_w = Self::select(xx.lt(-yy), by_z, by_w);
            Self::select(zz.below(0.0), x_or_y, z_or_w).normalized()
        })
    }
}

impl<R: Real> Mul for Q<R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, b: Self) -> Self {
        outlined!(R, {
            let a = self;
            Self {
                x: (a.w * b.x + a.x * b.w) + (a.y * b.z - a.z * b.y),
                y: (a.w * b.y + a.y * b.w) + (a.z * b.x - a.x * b.z),
                z: (a.w * b.z + a.z * b.w) + (a.x * b.y - a.y * b.x),
                w: (a.w * b.w - a.x * b.x) - (a.y * b.y + a.z * b.z),
            }
        })
    }
}
