//! What is being edited, and the character that runs it.

mod edit;
mod graph;
mod history;
mod host;
mod launch;
mod library;
mod playback;
mod problems;
mod resources;
mod state;
mod text_document;

pub use edit::{Edit, blank_element};
pub use graph::{Address, Node, Problem, RigGraph, descriptor_at, element_at, is_mirrored, is_port};
pub use history::{FramePredicate, Probe};
pub use launch::Launch;
pub use resources::{Resources, rest_axis_lengths};
pub use state::{Command, EditorState, Selection};
