//! Numerical methods, as plain functions that know nothing of graphs.

pub mod blend_space;
pub mod curve;
pub mod face;
pub mod full_body;
pub mod ik;
pub mod inertialization;
pub mod network;
pub mod physics;
pub mod rbf;
pub mod search;
pub mod speed_control;
pub mod spring;
pub mod steering;
