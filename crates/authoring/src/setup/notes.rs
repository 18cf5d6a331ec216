//! What setup has to say about a model.

use serde::Serialize;

/// Sentences without a full stop, with names between backticks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SetupNotes {
    /// What the rig does.
    pub found: Vec<String>,
    /// What was guessed, and may be wrong.
    pub assumed: Vec<String>,
    /// What the rig lacks, and why.
    pub left_out: Vec<String>,
}
