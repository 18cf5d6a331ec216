//! The inner loops of offline work: skinning decomposition, and training small networks.

pub mod neural;
pub mod parallel;
pub mod skinning;
