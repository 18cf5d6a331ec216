//! Clips as the runtime plays them: cut, looped, parted from their root motion, and packed for SIMD across joints.

mod anatomy;
mod extract;
mod keys;
mod mirror;
mod pack;
mod path;
mod playable;
pub(crate) mod pose;
mod swing;
mod twist;

pub(crate) use anatomy::{Anatomy, Chain, Compass, Placed};
pub(crate) use keys::Keys;
pub(crate) use mirror::Mirror;
pub(crate) use playable::{Cut, Playable, RootOptions};
pub(crate) use pose::PoseRows;
pub(crate) use swing::Swing;
pub(crate) use twist::Twist;
#[cfg(feature = "tools")]
pub(crate) use {
    extract::{carried, unwrapped},
    path::Place,
    playable::Seam,
};
