//! Rigs and the files that they name, from the file system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use kinerig_anim::{Limits, Result};
use kinerig_compiler::cooked::{CACHE_LINE, Cooked};
use kinerig_compiler::document::Document;
use kinerig_compiler::{Assets, ClipFile};

use crate::file::{open, read_bytes, read_rest, unreadable};
use crate::model::Model;
use crate::options::LoadOptions;
use crate::paths::without_verbatim_prefix;
use crate::text::{decode, read_text};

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
    /// A model's [`rig_files`](Model::rig_files), which stand for any path that ends in theirs.
    pub rig_files: BTreeMap<String, Vec<u8>>,
}

/// Starts the path of each file that is embedded with a rig.
pub const RIG_FILES_FOLDER: &str = "kinerig-files/";

impl Files {
    /// The bytes of the embedded file that a path stands for.
    #[doc(hidden)]
    pub fn embedded(&self, path: &str) -> Option<&[u8]> {
        self.rig_files.get(&path[path.rfind(RIG_FILES_FOLDER)?..]).map(Vec::as_slice)
    }

    /// Reads a rig file, as XML or cooked.
    pub fn document(&self, path: &Path) -> Result<Document> {
        let file = open(path)?;
        let mut bytes = Vec::new();
        (&file).take(8).read_to_end(&mut bytes).map_err(|error| unreadable(path, error))?;
        if Cooked::is_one(&bytes) || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("krig")) {
            return Document::from_cooked(&self.read_cooked(&file, path, &bytes)?, &self.limits);
        }
        read_rest(&file, path, ("rig_bytes", self.limits.rig_bytes), &mut bytes)?;
        // The rig's own paths are joined to this name.
        let name = without_verbatim_prefix(path).to_string_lossy().into_owned();
        Document::parse_with(&name, &decode(&bytes, &name, self.encoding.as_deref())?, &self.limits)
    }

    /// Reads a cooked rig or set of clips.
    pub fn cooked(&self, path: &Path) -> Result<Cooked> {
        self.read_cooked(&open(path)?, path, &[])
    }

    /// `start` has been read from the file already.
    fn read_cooked(&self, file: &File, path: &Path, start: &[u8]) -> Result<Cooked> {
        let limit = self.limits.file_bytes;
        let size = file.metadata().map_or(0, |file| file.len()).min(limit as u64) as usize;
        let mut bytes = Vec::<u8>::new();
        bytes.try_reserve_exact(size + 2 * CACHE_LINE).map_err(|error| unreadable(path, error.into()))?;
        let padding = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        bytes.resize(padding, 0);
        bytes.extend_from_slice(start);
        read_rest(file, path, ("file_bytes", limit), &mut bytes)?;
        Cooked::parse(&path.to_string_lossy(), Bytes::from(bytes).slice(padding..))
    }
}

impl Assets for Files {
    fn text(&self, path: &str) -> Result<String> {
        match self.embedded(path) {
            Some(bytes) => decode(bytes, path, None).map(String::from),
            None => read_text(Path::new(path), self.encoding.as_deref(), &self.limits),
        }
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.embedded(path).map_or_else(|| read_bytes(Path::new(path), &self.limits), |bytes| Ok(bytes.to_vec()))
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        let mut options = LoadOptions { limits: self.limits.clone(), unit, ..LoadOptions::default() };
        let model = match self.embedded(path) {
            Some(bytes) => Model::parse(Path::new(path), bytes, false, &options),
            None => {
                options.encoding.clone_from(&self.encoding);
                options.allowed_folders.clone_from(&self.allowed_folders);
                Model::load(path, &options)
            }
        };
        model.map(|model| ClipFile::new(model.skeleton, model.unit, model.clips))
    }
}
