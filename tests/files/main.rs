//! Model, clip and picture files.

mod body;
#[path = "../common/mod.rs"]
mod common;
mod gltf;
mod mocap;
mod picture;
