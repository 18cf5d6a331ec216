//! A stage as a flat list of steps over typed slots.
//!
//! Operators describe their work to an [`Emitter`] as small pure kernels, each result in a fresh slot. That form lets
//! folding, dropping dead work, batching and reusing rows be written once, in [`emit`] and [`link`], for all of them.

pub(crate) mod algebra;
mod each;
mod emit;
mod ground;
mod link;
mod order;
mod pass;
mod slot;
mod step;
mod timed;
mod transfer;

pub(crate) use each::{Lent, Takes, each};
pub(crate) use emit::{Emitter, StoreKind};
pub use ground::{Ground, GroundRay};
pub(crate) use ground::{Hit, cast};
pub(crate) use link::{Linked, link};
pub(crate) use pass::{Backend, ScalarBackend, WideBackend};
pub(crate) use slot::{Bool, Float, Matrix, Quat, Slot, Slots, Typed, Vec3, Wire, record};
pub(crate) use step::{Frame, Kernel, Step, Surroundings, Visit, kernel};
pub(crate) use timed::TimedBackend;
pub(crate) use transfer::AddedJoints;
