//! A stage as a flat list of steps over typed slots.
//!
//! Operators describe their work to an [`Emitter`] as small pure kernels, each result in a fresh slot. In that form,
//! optimisations are written once for all operators: the emitter folds constants, and the linker in `kinerig_compiler`
//! drops dead steps, batches the rest and reuses rows.

pub mod emit;
mod kernel;
pub mod pass;
mod per_lane;
mod ray_cast;
mod slot;
pub mod step;
mod timed;
pub mod transfer;

pub use emit::{Emitter, StoreKind};
pub use kernel::kernel;
pub use pass::{Backend, Linked, ScalarBackend, WideBackend};
pub use per_lane::{LaneAssets, per_lane};
pub use ray_cast::{Hit, cast};
pub use slot::{Bool, Float, Matrix, Quat, Slot, Slots, Typed, Vec3, Wire, record};
pub(crate) use step::Takes;
pub use step::{Frame, HostContext, Kernel, Step, Visit};
pub use timed::TimedBackend;
pub use transfer::AddedJoints;
