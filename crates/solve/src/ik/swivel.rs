//! Keeps a limb from spinning about its own line.
//!
//! Any rule that gives a limb's swivel from its target alone has a direction near which it spins without bound: the
//! pole's, or the one opposite the pose. Near there, the swivel trails the rule at a bounded rate until it has caught up.

use kinerig_math::{Lane, Q, V3};

/// The cosine of the angle from a singular direction within which the swivel is bounded.
pub const SINGULARITY_COSINE: f32 = 0.8;
/// Radians of swivel for each radian that the line turns.
const GAIN: f32 = 2.0;
/// Further radians a second.
const RATE: f32 = 1.0;

#[derive(Clone, Copy)]
pub struct Swivel<R> {
    /// The rotation that turns the posed limb on to its target. Zero before the first frame.
    pub swing: Q<R>,
    /// The angle by which that trails the rule.
    pub lag: R,
}

impl<L: Lane> Swivel<L> {
    /// `goal` is the rule's swing, which ends along the unit vector `axis`.
    #[inline(always)]
    pub fn next(self, goal: Q<L>, axis: V3<L>, is_near: L::Mask, dt: L) -> Self {
        let zero = L::splat(0.0);
        let is_bounded = is_near | self.lag.above(0.0);
        if L::all(!is_bounded) {
            return Self { swing: goal, lag: zero };
        }
        let back = (self.swing * goal.conjugate()).with_positive_w();
        let apart = L::atan2(back.vector().dot(axis), back.w) * 2.0;
        // Rounding must not count as motion, or a still limb would creep while time stands still.
        let motion = (back.vector().reject_from_normalized(axis).length() * 2.0 - 1e-5).max(zero);
        let lag = L::select(is_bounded, (apart.abs() - motion * GAIN - dt * RATE).max(zero), zero);
        Self { swing: Q::select(lag.above(0.0), Q::about(axis, lag.times_sign_of(apart)) * goal, goal), lag }
    }
}
