//! Constraints and driver variables that give what Blender's do. Blender works on matrices, in spaces of its own, and
//! blends by polar decomposition, so these cost more than the `constraint-` operators.

pub(crate) mod channels;
pub(crate) mod copy;
pub(crate) mod limit;
mod owner;
pub(crate) mod parent;
mod space;
pub(crate) mod track;
