//! Colliders laid out side by side, for the broad phase.

use kinerig_math::Lane;

/// The hulls in a block.
pub const BLOCK: usize = 8;
/// The rows of one.
pub(super) const FIELDS: usize = 11;

/// Each field of all its hulls, and then the next.
pub(super) type Block<L> = [[<L as Lane>::Row; BLOCK]; FIELDS];
/// A block's number, and a bit for some of its colliders.
pub(crate) type Subset = (usize, u32);
