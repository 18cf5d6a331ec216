//! The native part of Kinerig's Godot add-on: rig files as resources, and the work of a frame on each joint.
//!
//! The node that users see is `addons/kinerig/kinerig_modifier_3d.gd`. With that in GDScript, this crate needs none of
//! the bindings for the engine's thousand classes, which would be most of its build.

mod binding;
mod character;
mod clips;
mod convert;
mod crowd;
mod engine;
mod export;
mod extension;
mod files;
mod loader;
mod model;
mod names;
mod rig;
mod scene;
