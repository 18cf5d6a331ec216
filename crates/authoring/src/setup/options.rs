//! What setup takes beside the model.

use std::path::{Path, PathBuf};

use kinerig_tools::MotionOptions;

/// What [`set_up`](super::set_up) takes beside the model.
pub struct SetupOptions<'a> {
    /// The model's file.
    pub path: &'a Path,
    /// Clip files and folders of them, or one database XML. Without any, the rig takes the host's pose.
    pub clips: &'a [PathBuf],
    /// The folder that the results will be in.
    pub folder: &'a Path,
    /// How files are read, and the model's unit if its file has that wrong.
    pub motion: MotionOptions,
    /// Gets the name of each phase as it starts.
    pub progress: &'a dyn Fn(&str),
}
