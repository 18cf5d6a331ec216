//! The joints of an arm or a leg.

use crate::side::Side;

/// An arm or a leg. Twist joints, and the further joints of an animal's leg, may lie between its three joints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limb {
    /// The side of the body that it is on.
    pub side: Side,
    /// The clavicle or the shoulder blade of an arm or a front leg.
    pub shoulder: Option<usize>,
    /// At the top of the upper arm or the thigh.
    pub upper: usize,
    /// At the elbow or the knee.
    pub lower: usize,
    /// At the wrist or the ankle.
    pub end: usize,
    /// At the ball of a foot.
    pub toes: Option<usize>,
}

impl Limb {
    pub(super) fn new(side: Side, [upper, lower, end]: [usize; 3]) -> Self {
        Self { side, shoulder: None, upper, lower, end, toes: None }
    }

    /// The toes, or the end if it has none.
    pub fn tip(&self) -> usize {
        self.toes.unwrap_or(self.end)
    }
}

/// Pairs of limbs, from which the rest of a body is found. Each pair is left, then right.
#[derive(Clone, Default)]
pub(super) struct Limbs {
    /// From the back to the front.
    pub legs: Vec<[Limb; 2]>,
    pub arms: Option<[Limb; 2]>,
}

impl Limbs {
    pub fn humanoid(arms: [Limb; 2], legs: [Limb; 2]) -> Self {
        Self { legs: vec![legs], arms: Some(arms) }
    }

    /// The arms, or the front legs.
    pub fn front(&self) -> Option<[Limb; 2]> {
        self.arms.or(self.legs.last().copied().filter(|_| self.legs.len() > 1))
    }
}
