//! From a rig file to frames.
//!
//! [`source`] reads XML and expands templates; [`bind`] checks and schedules the operators and has each emit steps
//! into [`code`], or build a [`tree`] of poses; [`run`] holds the result and evaluates it. None of them
//! knows any particular operator.

pub(crate) mod bind;
pub(crate) mod code;
mod descriptor;
pub(crate) mod record;
mod registry;
pub(crate) mod run;
pub(crate) mod source;
mod structure;
pub(crate) mod tree;

pub(crate) use descriptor::Role;
pub use descriptor::{Attribute, AttributeKind, Descriptor, Output, Unit};
pub use registry::Registry;
pub(crate) use registry::{Binding, Builtin, Entry, PoseBuiltin};
