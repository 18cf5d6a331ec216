//! Motion over the ground.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use kinerig_math::{Real, V3};

/// A move along a circular arc: the metres that a walker covers in its own turning axes (left, up, forward), and the
/// radians that it turns to the left. Divided by a time it is a velocity.
///
/// Unlike a displacement with a rotation, a weighted mean of these does not depend on how time is cut into frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RootMotionDelta {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub yaw: f32,
}

/// The length of an arc's chord over that of the arc: the sinc of `half` its turn, whose `sine` is given. The chord
/// points half way through the turn.
fn chord_ratio(half: f32, sine: f32) -> f32 {
    if half.abs() > 1e-6 { sine / half } else { 1.0 }
}

fn rotate_by_yaw(v: V3<f32>, (sine, cosine): (f32, f32)) -> V3<f32> {
    V3::new(v.x * cosine + v.z * sine, v.y, v.z * cosine - v.x * sine)
}

impl RootMotionDelta {
    pub const ZERO: Self = Self { x: 0.0, y: 0.0, z: 0.0, yaw: 0.0 };

    /// The arc that turns by `yaw` and whose ends are `chord` apart, where `chord` is in axes from which the arc starts
    /// out turned by `heading`.
    pub fn along(chord: V3<f32>, heading: f32, yaw: f32) -> Self {
        let middle = heading + yaw * 0.5;
        let local = if middle == 0.0 { chord } else { rotate_by_yaw(chord, Real::sin_cos(-middle)) };
        // A whole turn has no chord to go by.
        let length = if yaw == 0.0 { 1.0 } else { chord_ratio(yaw * 0.5, Real::sin_cos(yaw * 0.5).0) };
        let stretch = if length.abs() > 1e-3 { 1.0 / length } else { 0.0 };
        Self { x: local.x * stretch, y: local.y, z: local.z * stretch, yaw }
    }

    /// Its displacement in the axes that it starts with.
    pub fn chord(self) -> V3<f32> {
        if self.yaw == 0.0 {
            return V3::new(self.x, self.y, self.z);
        }
        let half = Real::sin_cos(self.yaw * 0.5);
        let length = chord_ratio(self.yaw * 0.5, half.0);
        rotate_by_yaw(V3::new(self.x * length, self.y, self.z * length), half)
    }

    /// The one arc that ends where this one and then `next` do.
    pub fn then(self, next: Self) -> Self {
        if self == Self::ZERO || next == Self::ZERO || (self.yaw == 0.0 && next.yaw == 0.0) {
            return self + next;
        }
        Self::along(self.chord() + rotate_by_yaw(next.chord(), Real::sin_cos(self.yaw)), 0.0, self.yaw + next.yaw)
    }

    /// The length of its arc over the ground.
    pub fn distance(self) -> f32 {
        (self.x * self.x + self.z * self.z).sqrt()
    }

    pub fn mix(self, other: Self, t: f32) -> Self {
        self + (other - self) * t
    }

    /// This motion, or none if it is not finite.
    pub fn finite_or_zero(self) -> Self {
        if (self.x + self.y + self.z + self.yaw).is_finite() { self } else { Self::ZERO }
    }
}

impl Add for RootMotionDelta {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z, yaw: self.yaw + other.yaw }
    }
}

impl Sub for RootMotionDelta {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f32> for RootMotionDelta {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor, yaw: self.yaw * factor }
    }
}
