//! The editor, worked with a pointer and keys.

mod editing;
mod files;
mod rewinding;
mod user;
mod viewport;
mod window;
