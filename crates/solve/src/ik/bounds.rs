//! A joint's limits on bend and roll.
//!
//! They are held as tangents of half angles. In those a rotation is `(0, h, v, 1) · (r, 0, 0, 1)`, a cone is a disc and
//! a range is an interval, so a solver's inner loop needs no trigonometry.

use kinerig_math::{Q, Real, V3};

/// The tangent that stands for no bound.
const UNBOUNDED: f32 = 1e4;

/// The roll, the horizontal bend and the vertical bend of a rotation about +x.
#[inline(always)]
pub fn tangents_of<R: Real>(turn: Q<R>) -> V3<R> {
    let Q { x, y, z, w } = turn.with_positive_w();
    let w = w.max(R::splat(1.0 / UNBOUNDED));
    let factor = R::splat(1.0) / (w * w + x * x);
    V3::new(x / w, (w * y - x * z) * factor, (w * z + x * y) * factor)
}

/// The inverse of [`tangents_of`].
#[inline(always)]
pub fn turn<R: Real>(V3 { x, y, z }: V3<R>) -> Q<R> {
    Q::from_array([x, y + z * x, z - y * x, R::splat(1.0)]).normalized()
}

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
        tangents_of(Q::splat(self.neutral.conjugate()) * local * Q::splat(self.frame))
    }

    #[inline(always)]
    pub fn clamp<R: Real>(&self, tangents: V3<R>) -> V3<R> {
        self.within_cone(tangents.clamp(V3::splat(self.low), V3::splat(self.high)))
    }

    #[inline(always)]
    pub fn within_cone<R: Real>(&self, V3 { x, y, z }: V3<R>) -> V3<R> {
        let Some(cone) = self.cone else { return V3::new(x, y, z) };
        let factor = (R::splat(cone) / (y * y + z * z).sqrt()).min(R::splat(1.0));
        V3::new(x, y * factor, z * factor)
    }

    /// The local rotation that has these tangents.
    #[inline(always)]
    pub fn rotation<R: Real>(&self, tangents: V3<R>) -> Q<R> {
        Q::splat(self.neutral) * turn(tangents) * Q::splat(self.frame.conjugate())
    }

    /// The change of the tangents for a radian along each degree of freedom. A cone's bend has one outwards and one
    /// around.
    #[inline(always)]
    pub fn directions<R: Real>(&self, tangents: V3<R>) -> [V3<R>; 3] {
        let zero = R::splat(0.0);
        let bend = V3 { x: zero, ..tangents };
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        let first = if self.cone.is_some() { bend.normalized_or(up) } else { up } * ((bend.dot(bend) + 1.0) * 0.5);
        [V3::new((tangents.x * tangents.x + 1.0) * 0.5, zero, zero), first, V3::new(zero, -first.z, first.y)]
    }

    /// The radians that are free backwards and forwards along those, within the cone and the given ranges.
    #[inline(always)]
    pub fn free_angles<R: Real>(&self, tangents: V3<R>, [low, high]: [V3<R>; 2]) -> [V3<R>; 2] {
        let bend = V3 { x: R::splat(0.0), ..tangents };
        let mut back = low - tangents;
        let mut forth = high - tangents;
        if let Some(cone) = self.cone {
            back.y = -bend.length() - cone;
            forth.y = -bend.length() + cone;
            back.z = R::splat(-cone);
            forth.z = R::splat(cone);
        }
        let rate = R::splat(2.0) / (bend.dot(bend) + 1.0);
        let rates = V3::new(R::splat(2.0) / (tangents.x * tangents.x + 1.0), rate, rate);
        let zero = V3::splat(V3::ZERO);
        let most = V3::splat(V3::ONE * f32::MAX);
        [back.times(rates).clamp(-most, zero), forth.times(rates).clamp(zero, most)]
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
