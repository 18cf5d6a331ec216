//! Options for reading files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinerig_anim::{Limits, Result};

use crate::file::read_bytes;
use crate::memory_files::MemoryFiles;
use crate::paths::find_allowed;

pub(crate) const HOW_TO_GIVE_UNIT: &str =
    "give the unit with `--model-unit`, `--clip-unit`, a `<clip>`'s `unit` or `LoadOptions::unit`";

/// How [`Model::load`](crate::Model::load) reads a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Bounds on what the file may ask for.
    pub limits: Limits,
    /// Metres in one unit of the file's lengths. By default, what the file says, or a guess if it says nothing.
    pub unit: Option<f32>,
    /// The encoding of a text file that has no byte-order mark, such as `shift_jis`. Default UTF-8.
    pub encoding: Option<String>,
    /// Whether [`Mesh::colors`](kinerig_anim::Mesh::colors) includes textures, which are then decoded. Default false.
    pub colors: bool,
    /// Folders from which a model may take buffers and images, beside its own. Each includes its subfolders.
    pub allowed_folders: Vec<PathBuf>,
    /// The files to read in place of the file system, which a browser lacks.
    #[doc(hidden)]
    pub memory: Option<Arc<MemoryFiles>>,
}

impl LoadOptions {
    /// Whether there is a file or a folder at `path`.
    #[doc(hidden)]
    pub fn exists(&self, path: &Path) -> bool {
        self.memory.as_ref().map_or_else(|| path.exists(), |memory| memory.contains(path))
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        match &self.memory {
            Some(memory) => memory.read(path, &self.limits),
            None => read_bytes(path, &self.limits),
        }
    }

    /// The first of the `candidates` that a model in `folder` may read.
    pub(crate) fn find(&self, candidates: &[PathBuf], folder: &Path) -> Result<PathBuf, String> {
        match &self.memory {
            Some(memory) => memory.find(candidates),
            None => find_allowed(candidates, folder, &self.allowed_folders),
        }
    }
}
