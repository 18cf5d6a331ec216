//! The joints of an arm or a leg.

/// An arm or a leg. Twist joints may lie between its three joints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limb {
    pub upper: usize,
    /// At the elbow or the knee.
    pub lower: usize,
    /// The hand or the foot.
    pub end: usize,
}
