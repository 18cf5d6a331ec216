//! The files that come with a request.

use std::path::Path;
use std::sync::Arc;

use kinerig::{Assets, ClipFile, Result};
use kinerig_formats::{LoadOptions, MemoryFiles, Model};
use kinerig_web_messages::{Request, utf8};

pub struct Files(Arc<MemoryFiles>);

impl Files {
    pub fn read(request: &mut Request<'_>) -> Self {
        let mut files = MemoryFiles::default();
        for _ in 0..request.number() {
            let path = Path::new(request.text());
            files.insert(path, request.bytes().to_vec());
        }
        Self(Arc::new(files))
    }

    /// Options that load models from these files.
    pub fn options(&self, unit: Option<f32>) -> LoadOptions {
        let mut options = LoadOptions::default();
        options.memory = Some(Arc::clone(&self.0));
        options.unit = unit;
        options
    }
}

impl Assets for Files {
    fn text(&self, path: &str) -> Result<String> {
        utf8(path, self.0.get(Path::new(path))?).map(str::to_owned)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.0.get(Path::new(path)).map(<[u8]>::to_vec)
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        Model::load(path, &self.options(unit)).map(|model| ClipFile::new(model.skeleton, model.unit, model.clips))
    }
}
