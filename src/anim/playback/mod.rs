//! Clips as the runtime plays them: cut, looped, parted from their root motion, and packed for SIMD across joints.

mod anatomy;
mod extract;
mod keys;
mod mirror;
mod pack;
mod path;
mod playable;
pub(crate) mod pose;
mod twist;

pub(crate) use anatomy::{Anatomy, Compass, Placed, place_joint};
pub(crate) use playable::{Cut, Playable, RootOptions};
pub(crate) use pose::PoseRows;
pub(crate) use twist::Twist;
