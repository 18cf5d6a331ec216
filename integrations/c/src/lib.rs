//! Kinerig for C and C++. `include/kinerig.h` is generated from this crate, and opens with the contract that callers
//! keep. Every `unsafe` block here rests on that contract.

mod allocator;
mod character;
mod clips;
mod colliders;
mod cooked;
mod frames;
mod ground;
mod inputs;
mod jobs;
mod matrices;
mod operator;
mod options;
mod pointers;
mod rig;
mod rollback;
mod speech;
mod status;
mod types;

pub use {
    character::*, clips::*, cooked::*, frames::*, ground::*, matrices::*, operator::*, options::*, rig::*, status::*,
    types::*,
};
