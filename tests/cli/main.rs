//! The `kinerig` command.

mod batch;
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
mod private_files;
mod real_motion;
mod real_rigs;
mod real_speech;
mod recordings;
mod speech;
