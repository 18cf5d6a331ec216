//! Numerical methods, as plain functions that know nothing of graphs.

pub(crate) mod blend_space;
pub(crate) mod curve;
pub(crate) mod face;
pub(crate) mod ik;
pub(crate) mod inertia;
pub(crate) mod network;
pub(crate) mod pace;
pub(crate) mod physics;
pub(crate) mod rbf;
pub(crate) mod search;
pub(crate) mod spring;
pub(crate) mod steering;
pub(crate) mod voice;
