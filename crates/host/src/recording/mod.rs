//! A character's recorded frames, and playing them back.
//!
//! With the sources of its rig, what a recorder holds is a [`Recording`], which is stored as a file and run again by a
//! [`Replay`].

mod control;
mod file;
mod frames;
mod replay;

pub use frames::Recording;
pub use replay::Replay;
