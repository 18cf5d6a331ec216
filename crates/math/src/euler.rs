//! Euler angles about three different fixed axes. A vector of angles is always indexed by axis, and not by the order in
//! which the rotations act.

use crate::lane::Real;
use crate::quaternion::Q;
use crate::vector::V3;

/// The axes in the order in which they act: `xyz` is `Rz · Ry · Rx`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EulerOrder([usize; 3]);

impl EulerOrder {
    pub const XYZ: Self = Self([0, 1, 2]);
    pub const NAMES: [&str; 6] = ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.contains(&name).then(|| Self(std::array::from_fn(|i| usize::from(name.as_bytes()[i] - b'x'))))
    }

    /// Renaming the axes to `xyz` is a reflection for half of the orders, which turns every angle round.
    #[inline(always)]
    fn parity(self) -> f32 {
        if (self.0[0] + 1) % 3 == self.0[1] { 1.0 } else { -1.0 }
    }

    #[inline(always)]
    fn in_rotation_order<R: Real>(self, by_axis: V3<R>) -> V3<R> {
        let by_axis = by_axis.to_array();
        V3::new(by_axis[self.0[0]], by_axis[self.0[1]], by_axis[self.0[2]]) * R::splat(self.parity())
    }

    #[inline(always)]
    fn in_axis_order<R: Real>(self, in_order: V3<R>) -> V3<R> {
        let mut by_axis = in_order.to_array();
        by_axis[self.0[0]] = in_order.x;
        by_axis[self.0[1]] = in_order.y;
        by_axis[self.0[2]] = in_order.z;
        V3::from_array(by_axis) * R::splat(self.parity())
    }

    #[inline(always)]
    pub fn rotation<R: Real>(self, angles: V3<R>) -> Q<R> {
        let half = self.in_rotation_order(angles) * R::splat(0.5);
        let (sa, ca) = half.x.sin_cos();
        let (sb, cb) = half.y.sin_cos();
        let (sc, cc) = half.z.sin_cos();
        let vector = V3::new(sa * cb * cc - ca * sb * sc, ca * sb * cc + sa * cb * sc, ca * cb * sc - sa * sb * cc);
        Q::new(self.in_axis_order(vector), ca * cb * cc + sa * sb * sc)
    }

    /// The axis of the second rotation.
    #[inline(always)]
    pub fn middle(self) -> usize {
        self.0[1]
    }

    /// Like [`EulerOrder::angles`], from the images of the axes, which need not be at right angles.
    #[inline(always)]
    pub fn angles_of_axes<R: Real>(self, axes: [V3<R>; 3]) -> V3<R> {
        let [i, j, k] = self.0;
        let a = axes[i].to_array();
        let b = axes[j].to_array();
        let c = axes[k].to_array();
        let cosine = (a[i] * a[i] + a[j] * a[j]).sqrt();
        let is_locked = cosine.below(2e-6);
        let first = R::atan2(R::select(is_locked, -c[j], b[k]), R::select(is_locked, b[j], c[k]));
        let last = R::select(is_locked, R::splat(0.0), R::atan2(a[j], a[i]));
        self.in_axis_order(V3::new(first, R::atan2(-a[k], cosine), last))
    }

    /// The middle angle is within ±90°, the others within ±180°. In gimbal lock the last is 0.
    #[inline(always)]
    pub fn angles<R: Real>(self, q: Q<R>) -> V3<R> {
        // As complex numbers, `a` has half the difference of the outer angles as its argument and `b` half their sum.
        let V3 { x, y, z } = self.in_rotation_order(q.vector());
        let w = q.w;
        let a = (w + y, x - z);
        let b = (w - y, x + z);
        let a_squared = a.0 * a.0 + a.1 * a.1;
        let b_squared = b.0 * b.0 + b.1 * b.1;
        let middle = R::atan2((w * y - x * z) * 2.0, (a_squared * b_squared).sqrt());
        let no_a = a_squared.below(1e-12);
        let no_b = b_squared.below(1e-12);
        let a = (R::select(no_a, b.0, a.0), R::select(no_a, b.1, a.1));
        let b = (R::select(no_b, a.0, b.0), R::select(no_b, a.1, b.1));
        let first = R::atan2(a.0 * b.1 + a.1 * b.0, a.0 * b.0 - a.1 * b.1);
        let last = R::atan2(a.0 * b.1 - a.1 * b.0, a.0 * b.0 + a.1 * b.1);
        self.in_axis_order(V3::new(first, middle, last))
    }
}
