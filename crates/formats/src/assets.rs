//! Rigs and the files that they name, from the file system.

use std::path::{Path, PathBuf};

use kinerig_anim::{Limits, Result};
use kinerig_compiler::document::Document;
use kinerig_compiler::{Assets, ClipFile};

use crate::model::Model;
use crate::options::LoadOptions;
use crate::text::read_text;

/// The file system, as the source of rigs and of the files that they name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Files {
    /// Bounds on each file.
    pub limits: Limits,
    /// The encoding of files that have neither a byte-order mark nor an XML declaration that names one. Default UTF-8.
    pub encoding: Option<String>,
    /// As [`LoadOptions::allowed_folders`], for files of clips.
    pub allowed_folders: Vec<PathBuf>,
}

impl Files {
    /// Reads a rig file.
    pub fn document(&self, path: &Path) -> Result<Document> {
        let text = read_text(path, self.encoding.as_deref(), &self.limits)?;
        Document::parse_with(&path.to_string_lossy(), &text, &self.limits)
    }
}

impl Assets for Files {
    fn text(&self, path: &str) -> Result<String> {
        read_text(Path::new(path), self.encoding.as_deref(), &self.limits)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        crate::file::read_bytes(Path::new(path), &self.limits)
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        let Self { limits, encoding, allowed_folders } = self.clone();
        let options = LoadOptions { limits, unit, encoding, colors: false, allowed_folders };
        Model::load(path, &options).map(|model| ClipFile::new(model.skeleton, model.unit, model.clips))
    }
}
