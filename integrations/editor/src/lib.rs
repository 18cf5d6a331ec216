//! The Kinerig editor. This library exists so that tests can drive the program, and is no API.
//!
//! `model` holds the rig, the character and its past, and knows nothing of windows. Each part of `ui` reads that and
//! sends it commands, which are carried out when the frame has been drawn.

mod model;
mod ui;

pub use model::Launch;
pub use ui::Editor;
