//! Recording what a host does to a character, and playing that back to the same bits.
//!
//! A [`recorder`] writes a [`tape`] during frames. With the [`origin`] of the rig, that is a [`Recording`], which is
//! stored as a [`file`] and run again by a [`Replay`].

mod file;
mod origin;
mod recorder;
mod recording;
mod replay;
mod tape;

pub(crate) use origin::{Origin, Spy};
pub(crate) use recorder::{Deck, record};
pub use recording::Recording;
pub use replay::Replay;
