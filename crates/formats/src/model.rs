//! A character as a file holds it.

use std::path::PathBuf;
use std::sync::Arc;

use kinerig_anim::{Clip, Diagnostic, Mesh, Result, RetargetModel, Skeleton};

use crate::gltf_source::GltfSource;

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
    /// The XML text of a rig that is embedded in the file.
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
    pub gltf: Option<Arc<GltfSource>>,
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

    /// The model as the source or the target of [`retarget`](kinerig_anim::retarget()).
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
