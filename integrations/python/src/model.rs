//! Model files, with their clips and meshes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinerig::anim::{Skin, TrackTarget};
use kinerig::io::write_model;
use kinerig::{Diagnostic, glam::Vec3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{self, Floats, Object};
use crate::errors::{OrRaise, diagnostics};
use crate::skeleton::Skeleton;

/// A skeleton with its meshes and clips, right-handed and Y up, with lengths in the file's own unit.
#[pyclass(frozen, module = "kinerig")]
#[derive(Clone)]
pub struct Model {
    pub model: Arc<kinerig::io::Model>,
    /// The real paths of the files that it was read from.
    sources: Vec<PathBuf>,
}

impl Model {
    /// One that comes from no file.
    pub fn of(model: Arc<kinerig::io::Model>) -> Self {
        Self { model, sources: Vec::new() }
    }

    /// Refuses to write over a file that the model came from.
    pub fn check_output(&self, path: &Path) -> kinerig::Result<()> {
        if path.canonicalize().is_ok_and(|path| self.sources.contains(&path)) {
            return Err(Diagnostic::error("the output would overwrite the model").in_file(path.display()).into());
        }
        Ok(())
    }
}

#[pymethods]
impl Model {
    /// Reads glTF, GLB, VRM, BVH or FBX. `unit` is in metres, and by default what the file says. Its buffers and
    /// images must be in its own folder, or in one of `allowed_folders`.
    #[staticmethod]
    #[pyo3(signature = (path, *, unit=None, encoding=None, allowed_folders=None))]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        unit: Option<f32>,
        encoding: Option<String>,
        allowed_folders: Option<Vec<PathBuf>>,
    ) -> PyResult<Self> {
        let mut options = crate::limits::load_options();
        options.unit = unit;
        options.encoding = encoding;
        options.allowed_folders = allowed_folders.unwrap_or_default();
        let model = py.detach(|| kinerig::io::Model::load(&path, &options)).or_raise()?;
        let sources = model.other_files.iter().chain([&path]).flat_map(|path| path.canonicalize()).collect();
        Ok(Self { model: Arc::new(model), sources })
    }

    /// Every node of the scene, as a joint.
    #[getter]
    fn skeleton(&self) -> Skeleton {
        (&self.model.skeleton).into()
    }

    /// Metres in one unit of length.
    #[getter]
    fn unit(&self) -> f32 {
        self.model.unit
    }

    /// The XML of the rig that is embedded in the file, or None.
    #[getter]
    fn rig(&self) -> Option<&str> {
        self.model.rig.as_deref()
    }

    /// Its clips by name.
    #[getter]
    fn clips<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let clips = PyDict::new(py);
        for (index, clip) in self.model.clips.iter().enumerate() {
            clips.set_item(&clip.name, Clip { model: Arc::clone(&self.model), index })?;
        }
        Ok(clips)
    }

    /// Its meshes.
    #[getter]
    fn meshes(&self) -> Vec<Mesh> {
        (0..self.model.meshes.len()).map(|index| Mesh { model: Arc::clone(&self.model), index }).collect()
    }

    /// What the reader assumed or could not use.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        diagnostics(py, &self.model.warnings)
    }

    /// Writes it as .glb or .fbx, and returns warnings about what the format could not hold.
    fn save<'py>(&self, py: Python<'py>, path: PathBuf) -> PyResult<Vec<Object<'py>>> {
        let write = || {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if extension != "glb" && extension != "fbx" {
                return Err(Diagnostic::error("a model is saved as `.glb` or `.fbx`").in_file(path.display()).into());
            }
            self.check_output(&path)?;
            write_model(&path, &self.model, &[], extension == "fbx")
        };
        diagnostics(py, &py.detach(write).or_raise()?)
    }
}

/// An animation of a `Model`.
#[pyclass(frozen, module = "kinerig")]
pub struct Clip {
    pub model: Arc<kinerig::io::Model>,
    index: usize,
}

impl Clip {
    pub fn clip(&self) -> &kinerig::anim::Clip {
        &self.model.clips[self.index]
    }

    /// From an iterable of clips, or a dict of them under the names by which a rig finds them.
    pub fn all(clips: &Object<'_>) -> PyResult<Vec<kinerig::anim::Clip>> {
        let copy = |clip: Object<'_>| Ok(clip.cast::<Self>()?.get().clip().clone());
        let Ok(named) = clips.cast::<PyDict>() else { return clips.try_iter()?.map(|clip| copy(clip?)).collect() };
        let renamed = |(name, clip): (Object<'_>, Object<'_>)| {
            Ok(kinerig::anim::Clip::new(name.extract::<String>()?, copy(clip)?.tracks))
        };
        named.iter().map(renamed).collect()
    }
}

#[pymethods]
impl Clip {
    /// Its name.
    #[getter]
    fn name(&self) -> &str {
        &self.clip().name
    }

    /// The time of its last key, in seconds.
    #[getter]
    fn duration(&self) -> f32 {
        self.clip().duration()
    }

    /// The local pose and the morph weights at a time in seconds. Outside its keys it holds.
    fn sample<'py>(&self, py: Python<'py>, time: f32) -> PyResult<(Object<'py>, Object<'py>)> {
        let mut pose = self.model.skeleton.rest_pose();
        let mut morphs = self.model.skeleton.rest_morphs();
        self.clip().sample(time, &mut pose, &mut morphs);
        Ok((arrays::rows(py, &pose)?, arrays::vector(py, &morphs)))
    }

    /// The value of each of its named curves at a time in seconds.
    fn curves<'py>(&self, py: Python<'py>, time: f32) -> PyResult<Bound<'py, PyDict>> {
        let curves = PyDict::new(py);
        for track in &self.clip().tracks {
            if let TrackTarget::Curve(name) = track.target() {
                curves.set_item(name, track.sample(time).x)?;
            }
        }
        Ok(curves)
    }
}

/// A mesh of a `Model`.
#[pyclass(frozen, module = "kinerig")]
pub struct Mesh {
    model: Arc<kinerig::io::Model>,
    index: usize,
}

impl Mesh {
    fn mesh(&self) -> &kinerig::anim::Mesh {
        &self.model.meshes[self.index]
    }

    fn skin(&self) -> Option<&Skin> {
        self.mesh().skin.as_ref()
    }
}

fn points<'py>(py: Python<'py>, points: &[Vec3]) -> PyResult<Object<'py>> {
    arrays::array(py, points.iter().flat_map(Vec3::to_array).collect(), &[points.len(), 3])
}

#[pymethods]
impl Mesh {
    /// Its name.
    #[getter]
    fn name(&self) -> &str {
        &self.mesh().name
    }

    /// The joint of each bone of its skin; empty if it has no skin.
    #[getter]
    fn skin_joints(&self) -> Vec<usize> {
        self.skin().map(|skin| skin.joints.clone()).unwrap_or_default()
    }

    /// The weights of its skin, as vertices × bones.
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let vertices = self.mesh().positions.len();
        let bones = self.skin().map_or(0, |skin| skin.joints.len());
        let mut weights = vec![0.0; vertices * bones];
        for (vertex, skin) in (0..vertices).filter_map(|vertex| Some((vertex, self.skin()?))) {
            skin.vertex(vertex).iter().for_each(|own| weights[vertex * bones + own.bone as usize] += own.weight);
        }
        arrays::array(py, weights, &[vertices, bones])
    }

    /// The inverse bind matrices of its skin, as bones × 4 × 4.
    fn inverse_bind<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        arrays::affines(py, self.skin().map_or(&[], |skin| &skin.inverse_bind))
    }

    /// Its undeformed positions, as vertices × 3.
    fn positions<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        points(py, &self.mesh().positions)
    }

    /// Its vertex indices, as triangles × 3.
    fn triangles<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        arrays::array(py, self.mesh().triangles.concat(), &[self.mesh().triangles.len(), 3])
    }

    /// Its model-space positions in a local pose of the model's own joints. Morphs default to their rest weights.
    #[pyo3(signature = (local_pose, morphs=None))]
    fn deform<'py>(&self, local_pose: Object<'py>, morphs: Option<Object<'py>>) -> PyResult<Object<'py>> {
        let py = local_pose.py();
        let skeleton = &self.model.skeleton;
        let pose = Floats::of("local_pose", &local_pose)?;
        let morphs = match morphs {
            Some(morphs) => Floats::of("morphs", &morphs)?.shaped(&[skeleton.morphs().len()])?,
            None => skeleton.rest_morphs(),
        };
        let pose = pose.transforms(&[skeleton.joints().len()])?;
        points(py, &py.detach(|| self.mesh().deform(&skeleton.model_matrices(pose), &morphs).0))
    }
}
