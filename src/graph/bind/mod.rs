//! Checks a document against a skeleton, schedules its operators and has each emit its steps.

mod assets;
mod binder;
mod clips;
mod context;
mod figure;
mod finish;
mod garden;
mod grower;
mod infer;
mod inputs;
mod naming;
mod options;
mod outline;
mod pose;
mod reader;
mod readings;
mod schedule;
mod space;
mod tree_ports;
mod wires;
mod world;

pub(crate) use context::{Context, State};
pub(crate) use figure::JointId;
pub(crate) use grower::Grower;
pub use options::{Axis, BindOptions, Conventions};
pub(crate) use pose::{Goal, MorphId, View};
pub(crate) use reader::Item;
#[cfg(feature = "tools")]
pub(crate) use reader::Reader;
pub(crate) use space::Space;
pub(crate) use wires::Signal;
