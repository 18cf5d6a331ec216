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
pub use library::Template;
pub use outline::{Address, Node, Outline, descriptor_at, element_at, is_mirrored, is_port};
pub use problems::Problem;
pub use reel::{Mark, Probe, Trait};
pub use subject::Subject;
