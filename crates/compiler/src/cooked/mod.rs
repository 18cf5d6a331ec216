//! Cooked files: a rig with all the data that it needs, or a set of clips, in a form that is used where it lies.

mod clips;
mod file;
mod joint_map;
mod section;
mod skeleton;

pub use clips::CookedClips;
pub use file::{Cooked, write_cooked};
pub use kinerig_playback::storage::CACHE_LINE;
pub use section::{Section, SectionKey, SectionKind};
pub use skeleton::{StoredConventions, StoredSkeleton, stored_parts};
