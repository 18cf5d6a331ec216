//! Compiles a rig's XML, for one skeleton, into the program that `kinerig_runtime` runs.
//!
//! [`document`] reads XML and expands templates. [`bind`] checks and schedules the [`operators`], and has each emit
//! steps or build a node of a pose tree. `link` then packs the steps. Only `operators` knows any particular operator.

mod assets;
pub mod bind;
mod compile;
mod conventions;
pub mod cooked;
pub mod document;
mod link;
pub mod operators;
mod options;
mod registry;
mod settings;
mod structure;
#[cfg(test)]
mod tests;

pub use assets::{Assets, ClipFile, EMBEDDED_PREFIX, EmbeddedLibrary, embedded_file, embedded_files};
pub use compile::compile;
pub use conventions::{Axis, Conventions};
pub use options::BindOptions;
pub use registry::Registry;
