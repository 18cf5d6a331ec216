//! The pose operators under one `set-pose`, run a character at a time.
//!
//! A frame first advances the active [`Node`]s, which is cheap and may be done in several slices of time, and then
//! samples them once. A branch that is not active is never visited, and neither are the expressions on its ports.

mod clip_library;
mod context;
mod node;
mod port;
mod timed;
mod tree;

pub use clip_library::{Asset, AssetInput, AssetSlot, AssetSource, ClipBuildId, ClipBuildSettings, ClipLibrary};
pub use context::{EvalContext, OutputSlot, PoseLayout, PoseScratch, ScratchLayout, StateHandle};
pub use node::{Child, Clock, Node, Start, Status, Tick, TypicalClip, UpdateResult};
pub use port::{LOCALS, Load, Port};
pub use timed::Timed;
pub use tree::Tree;
