//! Running a rig over a clip, and saving the result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinerig::io::{self, Panel, PictureOptions, write_whole};
use kinerig::tools::{BakeOptions, Baked, Controls, bake, embed_rig};
use kinerig::{BindOptions, Diagnostic};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{self, Object};
use crate::document::Document;
use crate::errors::{OrRaise, diagnostics, unknown};
use crate::limits::{files, limits};
use crate::model::{Clip, Model};
use crate::rig::Rig;
use crate::skeleton::Skeleton;
use crate::terrain::Terrain;

/// The frames of a rig run over a model's clip, or over its rest pose, as `kinerig run` makes them.
///
/// `rig` is bound to the model's skeleton and unit. `inputs` is a CSV file, and `set` maps inputs to expressions that
/// may use `time`. `seconds` defaults to the clip's length, else the inputs' last time, else 5. With `loops`, a looping clip
/// gives a looping bake even with physics. `root_joint` names the joint that gets the root motion.
#[pyclass(frozen, module = "kinerig")]
pub struct Bake {
    model: Model,
    baked: Baked,
    ground: Option<io::Terrain>,
}

impl Bake {
    fn write(&self, path: &Path, rig: Option<kinerig::Document>) -> kinerig::Result<Vec<Diagnostic>> {
        self.model.check_output(path)?;
        let mut model = Arc::clone(&self.model.model);
        let bake = &self.baked.bake;
        let mut lost = Vec::new();
        let refuse = |cause: &str| Err(Diagnostic::error(cause).in_file(path.display()).into());
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if let Some(rig) = rig {
            if extension != "glb" {
                return refuse("only a GLB can embed a rig");
            }
            let mut files = files();
            files.rig_files = model.rig_files.clone();
            let mut binding = BindOptions::default();
            binding.assets = Some(&files);
            binding.limits = limits();
            embed_rig(Arc::make_mut(&mut model), &rig, &binding, &files)?;
        }
        let panels = [Panel::new(&model, bake, "")];
        match extension.as_str() {
            "glb" | "fbx" => return io::write_model(path, &model, std::slice::from_ref(bake), extension == "fbx"),
            "bvh" => write_whole(path, |out| io::write_bvh(&model, bake, out).map(|warnings| lost = warnings)),
            "csv" => write_whole(path, |out| io::write_csv(&model, bake, out)),
            "json" => write_whole(path, |out| io::write_json(&model, bake, out)),
            "gif" => io::write_gif(path, &panels, &PictureOptions::on(self.ground.clone())),
            "png" => io::write_png(path, &panels, &PictureOptions::on(self.ground.clone())),
            _ => return refuse("a bake is saved as .glb, .fbx, .bvh, .csv, .json, .gif or .png"),
        }?;
        Ok(lost)
    }
}

#[pymethods]
impl Bake {
    #[new]
    #[pyo3(signature = (rig, model, clip=None, *, fps=60.0, seconds=None, inputs=None, set=None, ground=None, seed=0, lod=0, loops=true, root_joint=None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        rig: &Rig,
        model: &Model,
        clip: Option<&Clip>,
        fps: f64,
        seconds: Option<f64>,
        inputs: Option<PathBuf>,
        set: Option<BTreeMap<String, String>>,
        ground: Option<&Terrain>,
        seed: u64,
        lod: u32,
        loops: bool,
        root_joint: Option<String>,
    ) -> PyResult<Self> {
        let fits = |skeleton: &kinerig::Skeleton| {
            let mut pairs = skeleton.joints().iter().zip(rig.0.skeleton().joints());
            skeleton.joints().len() == rig.0.host_joints() && pairs.all(|(a, b)| a.name == b.name)
        };
        if !(fits(&model.model.skeleton) && clip.is_none_or(|clip| fits(&clip.model.skeleton))) {
            return Err(PyValueError::new_err("the rig, the model and the clip must have one skeleton"));
        }
        let ground = ground.map(|ground| ground.terrain.clone());
        let run = || -> kinerig::Result<Baked> {
            let mut options = BakeOptions::default();
            let mut controls = Controls::new(&rig.0);
            let limits = limits();
            let warnings =
                inputs.map(|path| controls.load(&path, None, &limits).map(<[Diagnostic]>::to_vec)).transpose()?;
            set.iter().flatten().try_for_each(|(name, text)| controls.set(name, text, &limits))?;
            options.fps = fps;
            options.seconds = seconds;
            options.controls = Some(controls);
            options.seed = seed;
            options.lod = lod;
            options.loops = loops;
            options.root_joint = root_joint;
            options.limits = limits;
            options.ground = ground.clone();
            let mut baked = bake(&rig.0, &model.model, clip.map(Clip::clip), &options)?;
            baked.warnings.extend(warnings.unwrap_or_default());
            Ok(baked)
        };
        Ok(Self { baked: py.detach(run).or_raise()?, model: model.clone(), ground })
    }

    /// Frames a second. Frame `k` is at time `k / fps`.
    #[getter]
    fn fps(&self) -> f64 {
        self.baked.bake.fps
    }

    /// The model's joints, then those that the rig added.
    #[getter]
    fn skeleton(&self) -> Skeleton {
        (&self.baked.bake.skeleton).into()
    }

    /// What was missing or could not be used.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        diagnostics(py, &self.baked.warnings)
    }

    /// The local poses, as frames × joints × 10. Root motion is folded into the top joints.
    fn local_poses<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let bake = &self.baked.bake;
        let floats = bake.frames.iter().flat_map(|frame| &frame.local_pose).flat_map(|local| local.0).collect();
        arrays::array(py, floats, &[bake.frames.len(), bake.skeleton.joints().len(), 10])
    }

    /// The morph weights, as frames × morphs.
    fn morphs<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let bake = &self.baked.bake;
        let floats = bake.frames.iter().flat_map(|frame| &frame.morphs).copied().collect();
        arrays::array(py, floats, &[bake.frames.len(), bake.skeleton.morphs().len()])
    }

    /// The values of an output, with a row for each frame.
    fn output<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let names = self.baked.bake.value_names.iter().map(String::as_str);
        let index = names.clone().position(|known| known == name);
        let index = index.ok_or_else(|| unknown("output", name, "the rig", names))?;
        let values: Vec<_> = self.baked.bake.frames.iter().map(|frame| frame.values[index]).collect();
        arrays::values(py, values[0].ty(), &values)
    }

    /// For each frame, the names of the events that fired.
    fn events(&self) -> Vec<&Vec<String>> {
        self.baked.bake.frames.iter().map(|frame| &frame.events).collect()
    }

    /// For each frame, the names of the active states and actions.
    fn states(&self) -> Vec<&Vec<String>> {
        self.baked.bake.frames.iter().map(|frame| &frame.states).collect()
    }

    /// Writes .glb, .fbx, .bvh, .csv, .json, .gif or .png, and returns warnings about what the format could not hold.
    ///
    /// `embed` is a rig to store in a GLB, with its includes and the other files that it names.
    #[pyo3(signature = (path, *, embed=None))]
    fn save<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        embed: Option<Bound<'py, Document>>,
    ) -> PyResult<Vec<Object<'py>>> {
        let rig = embed.map(|document| document.try_borrow().map(|document| document.tree.clone())).transpose()?;
        diagnostics(py, &py.detach(|| self.write(&path, rig)).or_raise()?)
    }

    fn __len__(&self) -> usize {
        self.baked.bake.frames.len()
    }
}
