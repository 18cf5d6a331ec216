//! Options for reading files.

use std::path::PathBuf;

use kinerig_anim::Limits;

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
}
