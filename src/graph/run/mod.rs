//! A bound rig, the characters that share it, and their frames.

mod assets;
mod character;
mod crowd;
mod frame;
mod instance;
mod layout;
mod matrices;
mod program;
mod rig;
mod root;
mod snapshot;
mod workers;

pub use character::{Character, Misuse};
pub use crowd::Crowd;
pub use instance::Instance;
pub(crate) use layout::{Fixed, Layout};
pub use matrices::skinning_matrices;
pub(crate) use program::{Driven, Part, PlayedCurve, Program, Stage};
pub use rig::{Connection, Input, InputId, InputKind, NamedValue, OperatorInfo, OutputId, Rig};
