//! Rigs, through the public API.

mod allocator;
mod arm_rig;
#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
mod cooked;
mod examples;
mod expressions;
mod face;
mod fixture;
mod flow;
mod functions;
mod hero;
mod hooks;
mod host;
mod host_conventions;
mod ik;
mod joints;
mod library;
mod limits;
mod matching;
mod matrices;
mod messages;
mod mirroring;
mod motion;
mod physics;
mod pinned;
mod portability;
mod production;
mod promises;
mod readings;
mod recordings;
mod scene;
mod spaces;
mod templates;
mod writing;
