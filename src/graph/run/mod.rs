//! A bound rig, the characters that share it, and their frames.

mod assets;
mod character;
mod crowd;
mod frame;
mod instance;
mod layout;
mod matrices;
mod program;
mod readings;
mod rig;
mod root;
mod snapshot;
mod workers;

pub use character::{Character, Misuse};
pub use crowd::Crowd;
pub(crate) use frame::Request;
pub use instance::Instance;
pub(crate) use layout::{Fixed, Layout};
pub use matrices::skinning_matrices;
pub(crate) use program::{Driven, Part, PlayedCurve, Program, Stage};
pub(crate) use readings::Gauge;
pub use readings::{Reading, ReadingRole};
pub use rig::{Connection, Input, InputId, InputKind, NamedValue, OperatorInfo, OutputId, Rig};
pub(crate) use snapshot::{Bytes, write_field};
