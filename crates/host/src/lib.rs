//! What a host holds: a bound rig, the characters that share it, their frames, snapshots and recordings.

mod assets;
mod bytes;
mod capture;
mod character;
mod cook;
mod crowd;
mod events;
mod frame;
mod group;
mod inspection;
mod instance;
mod jobs;
mod matrices;
mod migration;
mod readings;
mod recorder;
pub mod recording;
mod request;
mod rig;
mod rollback;
mod schedule;
mod snapshot;
mod sources;
mod threads;
mod usage_error;

pub use character::Character;
pub use cook::{cook, cook_clips};
pub use crowd::Crowd;
pub use events::Event;
pub use instance::Instance;
pub use jobs::Job;
pub use matrices::{MatrixLayout, skinning_matrices};
pub use readings::Reading;
pub use rig::Rig;
pub use rollback::SavedState;
pub use usage_error::UsageError;
