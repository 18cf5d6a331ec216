//! The histories whose results are pinned by hashes. They use no files, since `tests/platforms` runs them too.

pub mod example_rig;
pub mod hero;
pub mod history;
pub mod reference;
