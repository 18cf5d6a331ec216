//! Kernels of bone physics.

pub mod chains;
pub mod colliders;
pub mod dynamics;
pub mod environment;
pub mod follow_path;
pub mod hit_reaction;
pub mod knock_down;
pub mod solve;
