//! The Kinerig editor. This library exists so that tests can drive the program, and is no API.
//!
//! `model` holds the rig, the character and its recorded frames, and has no UI code. Each part of `ui` reads the model
//! and queues commands, which are executed after the frame has been drawn.

mod model;
mod ui;

pub use model::Launch;
pub use ui::Editor;
