//! Files that a host holds in memory, such as those dropped on a web page.

use std::path::{Path, PathBuf};

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits, Result};

use crate::paths::resolved;

const MISSING: &str = "there is no such file among those that were given";

/// Stands for the file system in [`LoadOptions`](crate::LoadOptions). It lists no folders.
#[derive(Debug, Default)]
pub struct MemoryFiles(Vec<(PathBuf, Vec<u8>)>);

impl MemoryFiles {
    /// Adds a file.
    pub fn insert(&mut self, path: &Path, bytes: Vec<u8>) {
        self.0.push((resolved(path), bytes));
    }

    /// The bytes of the file at `path`.
    pub fn get(&self, path: &Path) -> Result<&[u8]> {
        let real = resolved(path);
        let found = self.0.iter().find(|file| file.0 == real).map(|file| file.1.as_slice());
        found.ok_or_else(|| Diagnostic::error(MISSING).in_file(path.display()).into())
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        self.get(path).is_ok()
    }

    pub(crate) fn read(&self, path: &Path, limits: &Limits) -> Result<Vec<u8>> {
        let bytes = self.get(path)?;
        if bytes.len() > limits.file_bytes {
            return Err(exceeded("the file's size", "file_bytes", limits.file_bytes).in_file(path.display()).into());
        }
        Ok(bytes.to_vec())
    }

    /// The first candidate that is there. Files that are picked one by one lose their folders, so failing that it is
    /// the only file with a candidate's name.
    pub(crate) fn find(&self, candidates: &[PathBuf]) -> Result<PathBuf, String> {
        if let Some(path) = candidates.iter().find(|path| self.contains(path)) {
            return Ok(path.clone());
        }
        let mut named = self.0.iter().filter(|file| candidates.iter().any(|own| own.file_name() == file.0.file_name()));
        match (named.next(), named.next()) {
            (Some(file), None) => Ok(file.0.clone()),
            _ => Err(MISSING.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_by_its_path_or_else_by_a_name_that_only_it_has() {
        let mut files = MemoryFiles::default();
        for (byte, path) in (0..).zip(["a/skin.png", "b/skin.png", "mesh.bin"]) {
            files.insert(Path::new(path), vec![byte]);
        }
        let find = |path: &str| files.find(&[path.into()]).map(|found| files.get(&found).unwrap()[0]);
        assert_eq!(find("a/../b/skin.png"), Ok(1));
        assert_eq!(find("buffers/mesh.bin"), Ok(2));
        assert_eq!(find("c/skin.png"), Err(MISSING.to_owned()));
    }
}
