//! A rotation as a roll about +x and a bend of that axis, which is measured by stereographic projection and so has
//! no gimbal lock at 90°. Up is +y.

use crate::lane::Real;
use crate::quaternion::Q;
use crate::vector::V3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BendRollOrder {
    /// `bend · twist`
    BendRoll,
    /// `twist · bend`
    RollBend,
}

/// A unit quaternion's bend and twist, neither yet normalised.
#[derive(Clone, Copy)]
pub struct BendRoll<R> {
    /// The bend's y and z.
    bend: (R, R),
    /// The bend's w, which is also the squared length of both the bend and the twist.
    bend_w: R,
    /// The twist's x and w.
    twist: (R, R),
}

impl<R: Real> BendRoll<R> {
    /// At a bend of 180° any roll would do, and it is taken as 0.
    #[inline(always)]
    pub fn decompose(q: Q<R>, order: BendRollOrder) -> Self {
        // q and -q are one rotation; fixing the sign keeps roll within ±180°.
        let Q { x, y, z, w } = q.with_positive_w();
        let singular = (w * w + x * x).below(1e-14);
        let x = R::select(singular, R::splat(0.0), x);
        let w = R::select(singular, R::splat(1e-7), w);
        let turn = if order == BendRollOrder::BendRoll { x } else { -x };
        Self { bend: (w * y - turn * z, w * z + turn * y), bend_w: w * w + x * x, twist: (x, w) }
    }

    /// The bend about +y.
    #[inline(always)]
    pub fn horizontal(self) -> R {
        R::atan2(self.bend.0, self.bend_w) * 2.0
    }

    /// The bend about +z.
    #[inline(always)]
    pub fn vertical(self) -> R {
        R::atan2(self.bend.1, self.bend_w) * 2.0
    }

    #[inline(always)]
    pub fn roll(self) -> R {
        R::atan2(self.twist.0, self.twist.1) * 2.0
    }

    #[inline(always)]
    pub fn bend(self) -> Q<R> {
        let unscaled = Q::new(V3::new(R::splat(0.0), self.bend.0, self.bend.1), self.bend_w);
        unscaled.scaled(R::splat(1.0) / self.bend_w.sqrt())
    }
}

impl<R: Real> Q<R> {
    /// The bend with these angles about +y and +z.
    #[inline(always)]
    pub fn from_bend(horizontal: R, vertical: R) -> Self {
        // (tan h/2, tan v/2, 1) times both cosines, which stays finite at 180°.
        let (sin_h, cos_h) = (horizontal * 0.5).sin_cos();
        let (sin_v, cos_v) = (vertical * 0.5).sin_cos();
        Self::new(V3::new(R::splat(0.0), sin_h * cos_v, sin_v * cos_h), cos_h * cos_v).normalized()
    }

    /// The twist by `roll` about +x.
    #[inline(always)]
    pub fn from_roll(roll: R) -> Self {
        let (sine, cosine) = (roll * 0.5).sin_cos();
        Self::from_array([sine, R::splat(0.0), R::splat(0.0), cosine])
    }
}
