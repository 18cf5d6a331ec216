//! What is being edited, and the character that runs it.

mod desk;
mod edit;
mod host;
mod launch;
mod library;
mod outline;
mod problems;
mod reel;
mod sheet;
mod subject;
mod theatre;

pub use desk::{Command, Desk, Selection};
pub use edit::{Edit, blank};
pub use launch::Launch;
pub use outline::{Address, Node, Outline, Problem, descriptor_at, element_at, is_mirrored, is_port};
pub use reel::{Probe, Trait};
pub use subject::Subject;
