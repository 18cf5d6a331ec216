//! The `kinerig` command.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod demo;
mod faults;
mod folder;
mod generated;
mod ground;
mod guide;
mod matching;
mod outputs;
mod real_motion;
mod real_rigs;
mod real_speech;
mod recordings;
mod speech;
