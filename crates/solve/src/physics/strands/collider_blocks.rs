//! Colliders laid out side by side, for the broad phase.

use kinerig_math::Lane;

/// The number of bounding volumes in a block.
pub const BLOCK: usize = 8;
/// The number of rows in one bounding volume.
pub(super) const FIELDS: usize = 11;

/// A block of bounding volumes, as a structure of arrays.
pub(super) type Block<L> = [[<L as Lane>::Row; BLOCK]; FIELDS];
/// A block's index, and a bit mask that selects colliders in it.
pub(crate) type ColliderSet = (usize, u32);
