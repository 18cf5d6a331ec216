//! A compiled rig, and the two things that run it: the [`executor`] of steps, and the [`pose_tree`].
//!
//! It knows no XML and no particular operator.

mod debug_tap;
mod descriptor;
pub mod event_list;
pub mod executor;
mod ground;
pub mod interface;
mod interpolate;
mod layout;
mod lod_fade;
pub mod palette;
pub mod pose_tree;
mod program;
mod root;
pub mod schedule;
mod world;

pub use debug_tap::{DebugTap, ReadingRole, ReplacedValues};
pub use descriptor::{Attribute, AttributeKind, Descriptor, Output, Role, Unit};
pub use ground::{Ground, GroundRay};
pub use interface::{Connection, Input, InputId, InputKind, NamedValue, OperatorInfo, OutputId};
pub use layout::{BuiltinOffsets, FieldKeys, Layout};
pub use lod_fade::LodFade;
pub use palette::Palette;
pub use program::{Driven, PlayedCurve, Program, Stage, StagePass};
pub use world::{RayFrame, World, WorldFloat};
