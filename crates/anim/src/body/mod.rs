//! The one description of a skeleton's body: which joint is which part, which way it faces, and its size.

pub mod anatomy;
mod axes;
mod branches;
mod description;
mod extremities;
mod find;
mod humanoid;
mod in_clips;
mod limb;
mod names;
mod rest;
mod shape;
mod table;
mod tree;
mod upright;

pub use description::{Body, BodyKind, BodySource};
pub use humanoid::Humanoid;
pub use limb::Limb;
pub use table::BodyOverrides;

pub(crate) use names::without_namespace;
pub(crate) use tree::Tree;
