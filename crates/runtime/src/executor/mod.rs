//! A stage as a flat list of steps over typed slots.
//!
//! Operators describe their work to an [`Emitter`] as small pure kernels, each result in a fresh slot. In that form,
//! optimisations are written once for all operators: the emitter folds constants, and the linker in `kinerig_compiler`
//! drops dead steps, packs and batches the rest, and reuses rows.

mod callback;
mod calls;
pub mod emit;
mod kernel;
pub mod pass;
mod ray_cast;
mod run;
pub mod shuffle;
mod slot;
pub mod step;
pub mod transfer;

pub use callback::{LaneAssets, MAX_FLOATS, Operands, callback, per_lane};
pub use calls::Kernel;
pub use emit::{Emitter, StoreKind};
pub use kernel::kernel;
pub use pass::Linked;
pub use ray_cast::{Hit, cast};
pub use run::Executor;
pub use slot::{Bool, Float, Matrix, Quat, Slot, Slots, Typed, Vec3, Wire, record};
pub(crate) use step::Takes;
pub use step::{Access, Frame, HostContext, Packer, Packing, Step, Visit};
pub use transfer::AddedJoints;
