//! A character as a file holds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinerig_anim::{Clip, Diagnostic, Mesh, Result, RetargetModel, Skeleton};

use crate::file::read_bytes;
use crate::options::LoadOptions;
use crate::{bvh, fbx, gltf};

/// A skeleton with its meshes and clips, right-handed and Y up, with lengths in the file's own unit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Model {
    /// Every node of the scene, as a joint.
    pub skeleton: Skeleton,
    /// The meshes.
    pub meshes: Vec<Mesh>,
    /// The clips.
    pub clips: Vec<Clip>,
    /// Metres in one unit of length.
    pub unit: f32,
    /// The XML text of a rig that travels inside the file.
    pub rig: Option<String>,
    /// What the reader assumed or could not use.
    pub warnings: Vec<Diagnostic>,
    /// The further files that were read for it, such as a glTF's buffers and images.
    pub other_files: Vec<PathBuf>,
    /// Frames a second, if the file states that.
    #[doc(hidden)]
    pub frame_rate: Option<f64>,
    /// The glTF file that it came from, which writing patches so that nothing is lost.
    #[doc(hidden)]
    pub gltf: Option<Arc<gltf::Origin>>,
}

impl Model {
    /// A model in metres that comes from no file.
    pub fn new(skeleton: Skeleton, meshes: Vec<Mesh>, clips: Vec<Clip>) -> Self {
        Self {
            skeleton,
            meshes,
            clips,
            unit: 1.0,
            rig: None,
            warnings: Vec::new(),
            other_files: Vec::new(),
            frame_rate: None,
            gltf: None,
        }
    }

    /// Reads a model or clip file. Its content decides the format, and failing that its extension.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let refuse = |cause: &str| Diagnostic::error(cause).in_file(&name);
        if options.unit.is_some_and(|unit| !(unit.is_normal() && unit > 0.0)) {
            return Err(refuse("the model's unit must be a positive length").into());
        }
        let bytes = read_bytes(path, &options.limits)?;
        if bytes.is_empty() {
            return Err(refuse("the file is empty").into());
        }
        match Format::of_content(&bytes).or_else(|| Format::of_extension(path)) {
            Some(Format::Gltf) => gltf::read(&name, &bytes, path.parent(), options),
            Some(Format::Bvh) => bvh::read(&bytes, path, options),
            Some(Format::Fbx) => fbx::read(&name, &bytes, options),
            None => Err(refuse("the file is in no model format that Kinerig reads")
                .with_help("models and clips are glTF, GLB, VRM, BVH or FBX")
                .into()),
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

    /// This as the source or the target of a [`retarget`](crate::anim::retarget).
    pub fn character(&self) -> RetargetModel<'_> {
        let mut model = RetargetModel::new(&self.skeleton, self.unit);
        model.clips = &self.clips;
        model.meshes = &self.meshes;
        model
    }

    /// The clip of this name.
    pub fn clip(&self, name: &str) -> Result<&Clip> {
        self.clips.iter().find(|clip| clip.name == name).ok_or_else(|| {
            let names = self.clips.iter().map(|clip| clip.name.as_str());
            let mut missing = Diagnostic::error(format!("no clip named `{name}`")).suggesting(name, "the model", names);
            missing.help.get_or_insert_with(|| match self.clips.len() {
                0 => "the model has no clips".to_owned(),
                count => format!("`kinerig inspect` lists the model's {count} clips"),
            });
            missing.into()
        })
    }
}

#[derive(Clone, Copy)]
enum Format {
    Gltf,
    Bvh,
    Fbx,
}

impl Format {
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
