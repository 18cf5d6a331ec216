//! The error for a call that does not fit the rig.

use std::fmt;

use kinerig_anim::Type;

/// A call that does not fit the rig. The character is left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UsageError {
    /// A slice of the wrong length.
    Length {
        /// The length that the rig needs.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// A value of the wrong type.
    Type {
        /// The input's type.
        expected: Type,
        /// The value's type.
        found: Type,
    },
    /// A handle of something that this rig does not have, or that is of another kind.
    Handle,
    /// A stage, joint or option that this rig does not have.
    Index,
    /// A saved state of another rig, or of the one before a reload.
    OtherRig,
}

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { expected, found } => write!(f, "expected {expected} elements, found {found}"),
            Self::Type { expected, found } => write!(f, "the input takes a {expected}, not a {found}"),
            Self::Handle => f.write_str("the rig has nothing of this kind with this handle"),
            Self::Index => f.write_str("the rig has no stage, joint or option with this number"),
            Self::OtherRig => f.write_str("the saved state is of another rig"),
        }
    }
}

impl std::error::Error for UsageError {}

pub(crate) fn check_length(expected: usize, found: usize) -> Result<(), UsageError> {
    if expected == found { Ok(()) } else { Err(UsageError::Length { expected, found }) }
}
