//! Kernels of Blender's constraints.

pub mod copy;
pub mod limit;
pub mod matrices;
pub mod owner;
pub mod parent;
pub mod space;
pub mod track;
