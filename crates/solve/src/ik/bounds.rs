//! A joint's limits on bend and roll.
//!
//! They are held as tangents of half angles. In those a rotation is `(0, h, v, 1) · (r, 0, 0, 1)`, a cone is a disc and
//! a range is an interval, so a solver's inner loop needs no trigonometry.

use kinerig_math::{Q, Real, V3};

/// The tangent that stands for no bound.
const UNBOUNDED: f32 = 1e4;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The joint's rest rotation, times `frame`.
    pub neutral: Q<f32>,
    /// Takes +x to the joint's aim and +y to its up.
    pub frame: Q<f32>,
    /// The least roll, horizontal bend and vertical bend.
    pub low: V3<f32>,
    pub high: V3<f32>,
    /// The most bend in any direction.
    pub cone: Option<f32>,
}

impl Bounds {
    /// An angle as a bound: the tangent of half of it.
    pub fn tangent(angle: f32) -> f32 {
        let (sine, cosine) = Real::sin_cos(0.5 * angle.clamp(-3.2, 3.2));
        sine / cosine.max(1.0 / UNBOUNDED)
    }

    /// The roll, the horizontal bend and the vertical bend of a local rotation.
    #[inline(always)]
    pub fn measure<R: Real>(&self, local: Q<R>) -> V3<R> {
        let Q { x, y, z, w } = (Q::splat(self.neutral.conjugate()) * local * Q::splat(self.frame)).with_positive_w();
        let w = w.max(R::splat(1.0 / UNBOUNDED));
        let factor = R::splat(1.0) / (w * w + x * x);
        V3::new(x / w, (w * y - x * z) * factor, (w * z + x * y) * factor)
    }

    #[inline(always)]
    pub fn clamp<R: Real>(&self, tangents: V3<R>) -> V3<R> {
        let V3 { x, y, z } = tangents.clamp(V3::splat(self.low), V3::splat(self.high));
        let Some(cone) = self.cone else { return V3::new(x, y, z) };
        let factor = (R::splat(cone) / (y * y + z * z).sqrt()).min(R::splat(1.0));
        V3::new(x, y * factor, z * factor)
    }

    /// The local rotation that has these tangents.
    #[inline(always)]
    pub fn rotation<R: Real>(&self, V3 { x, y, z }: V3<R>) -> Q<R> {
        let turn = Q::from_array([x, y + z * x, z - y * x, R::splat(1.0)]).normalized();
        Q::splat(self.neutral) * turn * Q::splat(self.frame.conjugate())
    }

    /// Tangents within the bounds: for each range, `fractions` of the way through its angles.
    pub fn inside(&self, fractions: V3<f32>) -> V3<f32> {
        let max_tangent = self.cone.unwrap_or(2.5);
        let fractions = fractions.to_array();
        let angle = |tangent: f32| Real::atan2(tangent.clamp(-max_tangent, max_tangent), 1.0) * 2.0;
        let low = self.low.to_array().map(angle);
        let high = self.high.to_array().map(angle);
        self.clamp(V3::from_array(std::array::from_fn(|i| Self::tangent(low[i].mix(high[i], fractions[i])))))
    }
}
