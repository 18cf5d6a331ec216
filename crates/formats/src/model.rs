//! A character as a file holds it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kinerig_anim::{Body, Clip, Diagnostic, Mesh, MorphTarget, Result, RetargetModel, Skeleton, Skin};

use crate::appearance::Appearance;
use crate::fbx_source::FbxSource;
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
    /// The files that are embedded with that rig, by the paths that it has for them. [`Files`](crate::Files) serves them.
    pub rig_files: BTreeMap<String, Vec<u8>>,
    /// What the reader assumed or could not use.
    pub warnings: Vec<Diagnostic>,
    /// The further files that were read for it, such as a glTF's buffers and images.
    pub other_files: Vec<PathBuf>,
    /// Its body as a rig's `<anatomy>` corrects it, for retargeting.
    #[doc(hidden)]
    pub body: Option<Body>,
    /// Frames a second, if the file states that.
    #[doc(hidden)]
    pub frame_rate: Option<f64>,
    /// The glTF file that it came from, which writing patches so that nothing is lost.
    #[doc(hidden)]
    pub gltf: Option<Arc<GltfSource>>,
    #[doc(hidden)]
    pub fbx: Option<Arc<FbxSource>>,
    /// The UVs and materials of a model that came from no glTF file.
    #[doc(hidden)]
    pub appearance: Option<Arc<Appearance>>,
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
            body: None,
            frame_rate: None,
            gltf: None,
            fbx: None,
            appearance: None,
            rig_files: BTreeMap::new(),
        }
    }

    /// Checks its meshes against the skeleton that they are to be written with.
    pub(crate) fn check_meshes(&self, skeleton: &Skeleton) -> Result<(), Diagnostic> {
        let check = |mesh: &Mesh| check_mesh(mesh, skeleton).map_err(|cause| format!("mesh `{}` {cause}", mesh.name));
        self.meshes.iter().try_for_each(check).map_err(Diagnostic::error)
    }

    /// The model as the source or the target of [`retarget`](kinerig_anim::retarget()).
    pub fn character(&self) -> RetargetModel<'_> {
        let mut model = RetargetModel::new(&self.skeleton, self.unit);
        model.clips = &self.clips;
        model.meshes = &self.meshes;
        model.body = self.body.as_ref();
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

/// A [`Mesh`]'s fields are public, so this checks that they agree with each other and with the skeleton.
pub(crate) fn check_mesh(mesh: &Mesh, skeleton: &Skeleton) -> Result<(), &'static str> {
    let vertices = mesh.positions.len();
    let joints = skeleton.joints().len();
    let skin_fits = |skin: &Skin| {
        skin.influences_per_vertex > 0
            && skin.influences.len() == vertices * skin.influences_per_vertex
            && [0, vertices].contains(&skin.dual_quaternion.len())
            && skin.inverse_bind.len() == skin.joints.len()
            && skin.joints.iter().all(|&joint| joint < joints)
            && skin.influences.iter().all(|influence| (influence.bone as usize) < skin.joints.len().min(0xffff))
    };
    let shapes_fit = |target: &MorphTarget| {
        target.in_betweens.iter().map(|(_, offsets)| offsets).chain([&target.offsets]).all(|own| own.len() == vertices)
    };
    let morphs = skeleton.morphs().len();
    if mesh.joint >= joints {
        Err("is held by a joint that the skeleton lacks")
    } else if [&mesh.normals, &mesh.colors].iter().any(|list| !list.is_empty() && list.len() != vertices) {
        Err("does not have a normal or a colour for each vertex")
    } else if mesh.triangles.as_flattened().iter().any(|&corner| corner as usize >= vertices) {
        Err("has a triangle whose corner is not among its vertices")
    } else if !mesh.morph_targets.iter().all(|target| target.morph < morphs && shapes_fit(target)) {
        Err("has a morph target that does not fit it or the skeleton")
    } else if !mesh.skin.as_ref().is_none_or(skin_fits) {
        Err("has a skin that does not fit it or the skeleton")
    } else {
        Ok(())
    }
}
