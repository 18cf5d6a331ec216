//! Reading a model with the reader of its format.

use std::path::{Path, PathBuf};

use kinerig_anim::{Diagnostic, Result};

use crate::model::Model;
use crate::options::LoadOptions;
use crate::{bvh, fbx, gltf};

impl Model {
    /// Reads a model or clip file. Its content decides the format, and failing that its extension.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(path, &options.read(path)?, true, options)
    }

    /// Reads the bytes of the file at `path`, and other files around it if it `is_on_disk`.
    pub(crate) fn parse(path: &Path, bytes: &[u8], is_on_disk: bool, options: &LoadOptions) -> Result<Self> {
        let name = path.display().to_string();
        let refuse = |cause: &str| Diagnostic::error(cause).in_file(&name);
        if options.unit.is_some_and(|unit| !(unit.is_normal() && unit > 0.0)) {
            return Err(refuse("the model's unit must be a positive length").into());
        }
        if bytes.is_empty() {
            return Err(refuse("the file is empty").into());
        }
        let place = is_on_disk.then_some(path);
        match Format::of(bytes, path) {
            Some(Format::Gltf) => gltf::read(&name, bytes, place.and_then(Path::parent), options),
            Some(Format::Bvh) => bvh::read(bytes, path, options),
            Some(Format::Fbx) => fbx::read(&name, bytes, place, options),
            None => Err(refuse("the file is in no model format that Kinerig reads")
                .with_help("models and clips are glTF, GLB, VRM, BVH or FBX")
                .into()),
        }
    }

    /// The other files that a model would be loaded with, and the text of its embedded rig. Nothing is decoded.
    #[doc(hidden)]
    pub fn references(path: &Path, options: &LoadOptions) -> Option<(Vec<PathBuf>, Option<String>)> {
        let bytes = options.read(path).ok()?;
        match Format::of(&bytes, path)? {
            Format::Gltf => gltf::references(&bytes, path, options),
            Format::Fbx => Some((fbx::image_paths(&bytes, path, options)?, None)),
            Format::Bvh => None,
        }
    }

    /// Whether a path is named like a file that [`Model::load`] reads.
    #[doc(hidden)]
    pub fn has_own_extension(path: &Path) -> bool {
        Format::of_extension(path).is_some()
    }

    /// Reads a GLB that is already in memory and refers to no other file. Messages call it `name`.
    pub fn from_glb(name: &str, bytes: &[u8]) -> Result<Self> {
        gltf::read(name, bytes, None, &LoadOptions::default())
    }
}

#[derive(Clone, Copy)]
enum Format {
    Gltf,
    Bvh,
    Fbx,
}

impl Format {
    fn of(bytes: &[u8], path: &Path) -> Option<Self> {
        Self::of_content(bytes).or_else(|| Self::of_extension(path))
    }

    fn of_content(bytes: &[u8]) -> Option<Self> {
        let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
        if bytes.starts_with(b"glTF") || text.starts_with(b"{") {
            return Some(Self::Gltf);
        }
        if bytes.starts_with(b"Kaydara FBX Binary") || text.starts_with(b"; FBX") {
            return Some(Self::Fbx);
        }
        text.get(..9).is_some_and(|word| word.eq_ignore_ascii_case(b"HIERARCHY")).then_some(Self::Bvh)
    }

    fn of_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gltf" | "glb" | "vrm" | "vrma" => Some(Self::Gltf),
            "bvh" => Some(Self::Bvh),
            "fbx" => Some(Self::Fbx),
            _ => None,
        }
    }
}
