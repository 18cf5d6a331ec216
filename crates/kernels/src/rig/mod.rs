//! Kernels of sources, targets, constraints and the functions between them.

pub mod aim;
pub mod average;
pub mod bend_roll;
pub mod curve;
pub mod euler;
pub mod filter;
pub mod follow;
pub mod limit;
pub mod neutral;
pub mod rbf;
pub mod rbf_steps;
pub mod rotate;
pub mod scale;
pub mod surface;
pub mod value;
