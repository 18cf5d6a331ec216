//! The `kinerig` command.

mod audit;
mod batch;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod cooking;
mod demo;
mod exchange;
mod faults;
mod folder;
mod game_bakes;
mod generated;
mod generated_helpers;
mod ground;
mod guide;
mod matching;
mod outputs;
mod painted_weights;
mod poses;
mod private_files;
mod real_exchange;
mod real_locomotion;
mod real_motion;
mod real_rigs;
mod real_speech;
mod recordings;
mod scaled_models;
mod setup;
mod speech;
