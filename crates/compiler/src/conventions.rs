//! The host's unit and axes.

use kinerig_math::V3;

/// A direction along a coordinate axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis {
    /// +X.
    X,
    /// +Y.
    Y,
    /// +Z.
    Z,
    /// −X.
    NegativeX,
    /// −Y.
    NegativeY,
    /// −Z.
    NegativeZ,
}

/// The unit and axes of the host's skeleton, poses, root and world-space inputs.
///
/// Each local transform is converted by the same exchange of axes, as an engine's glTF importer does it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conventions {
    /// Metres in one unit of length. Default 1.
    pub unit: f32,
    /// Default +Y.
    pub up: Axis,
    /// The way that characters face. Default +Z.
    pub forward: Axis,
    /// Default false.
    pub left_handed: bool,
}

impl Conventions {
    /// The character's left, up and forward. The first is zero if the others lie on one axis.
    pub(crate) fn axes(&self) -> [V3<f32>; 3] {
        let vector = |axis: Axis| V3::axis(axis as usize % 3) * if (axis as usize) < 3 { 1.0 } else { -1.0 };
        let up = vector(self.up);
        let forward = vector(self.forward);
        [up.cross(forward) * if self.left_handed { -1.0 } else { 1.0 }, up, forward]
    }
}

impl Default for Conventions {
    fn default() -> Self {
        Self { unit: 1.0, up: Axis::Y, forward: Axis::Z, left_handed: false }
    }
}
