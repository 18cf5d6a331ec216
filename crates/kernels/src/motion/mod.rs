//! Kernels of root motion.

pub mod move_root;
