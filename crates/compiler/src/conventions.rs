//! The host's unit and axes.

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

impl Default for Conventions {
    fn default() -> Self {
        Self { unit: 1.0, up: Axis::Y, forward: Axis::Z, left_handed: false }
    }
}
