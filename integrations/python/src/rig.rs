//! Bound rigs.

use std::ops::Range;
use std::sync::OnceLock;

use kinerig::io::Files;
use kinerig::{Assets, Axis, BindOptions, Diagnostic, InputId, InputKind, OutputId, Type, Value};
use pyo3::exceptions::{PyException, PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyRangeMethods};

use crate::arrays::{self, Floats, Object};
use crate::cooked::Cooked;
use crate::document::Document;
use crate::errors::{OrRaise, diagnostics, python_class, unknown};
use crate::limits::{files, limits};
use crate::model::{Clip, Model};
use crate::palette::Palette;
use crate::skeleton::Skeleton;

/// The host's unit in metres, its up axis, the way that characters face, and its handedness.
#[pyclass(frozen, module = "kinerig")]
pub struct Conventions(pub kinerig::Conventions);

fn axis(name: &str) -> PyResult<Axis> {
    match name {
        "+x" => Ok(Axis::X),
        "+y" => Ok(Axis::Y),
        "+z" => Ok(Axis::Z),
        "-x" => Ok(Axis::NegativeX),
        "-y" => Ok(Axis::NegativeY),
        "-z" => Ok(Axis::NegativeZ),
        _ => Err(PyValueError::new_err(format!("an axis is one of +x +y +z -x -y -z, not `{name}`"))),
    }
}

#[pymethods]
impl Conventions {
    #[new]
    #[pyo3(signature = (*, unit=1.0, up="+y", forward="+z", left_handed=false))]
    fn new(unit: f32, up: &str, forward: &str, left_handed: bool) -> PyResult<Self> {
        let mut host = kinerig::Conventions::default();
        host.unit = unit;
        host.up = axis(up)?;
        host.forward = axis(forward)?;
        host.left_handed = left_handed;
        Ok(Self(host))
    }
}

/// A Python function from a path to its text.
struct Callback {
    function: Py<PyAny>,
    /// Gives all but includes.
    files: Files,
    /// The first exception that it raised.
    raised: OnceLock<PyErr>,
}

impl Assets for Callback {
    fn text(&self, path: &str) -> kinerig::Result<String> {
        if self.files.embedded(path).is_some() {
            return self.files.text(path);
        }
        Python::attach(|py| self.function.call1(py, (path,))?.extract(py)).map_err(|error: PyErr| {
            let diagnostic = Diagnostic::error(format!("cannot read `{path}`: {error}"));
            self.raised.get_or_init(|| error);
            diagnostic.into()
        })
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> kinerig::Result<kinerig::ClipFile> {
        self.files.clips(path, unit)
    }

    fn bytes(&self, path: &str) -> kinerig::Result<Vec<u8>> {
        self.files.bytes(path)
    }
}

/// A document compiled for one skeleton. It never changes, and any number of characters can share it.
///
/// `watch` holds expressions that become further outputs. `includes` maps a path to its text; by default files are
/// read. `clips` are the model's own, which a `<clip>` finds by name. Characters of a `recordable` rig can record.
/// `files_of` is a model that embeds files for the rig, and `allowed_folders` are as for `Model.load`.
#[pyclass(frozen, module = "kinerig")]
pub struct Rig(pub kinerig::Rig);

#[pymethods]
impl Rig {
    #[new]
    #[pyo3(signature = (document, skeleton, *, conventions=None, watch=None, includes=None, clips=None, recordable=false, files_of=None, allowed_folders=None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        document: &Bound<'_, Document>,
        skeleton: &Skeleton,
        conventions: Option<&Conventions>,
        watch: Option<Vec<String>>,
        includes: Option<Py<PyAny>>,
        clips: Option<Object<'_>>,
        recordable: bool,
        files_of: Option<&Model>,
        allowed_folders: Option<Vec<std::path::PathBuf>>,
    ) -> PyResult<Self> {
        let clips = clips.as_ref().map(Clip::all).transpose()?.unwrap_or_default();
        let py = document.py();
        let tree = document.try_borrow()?.tree.clone();
        let mut files = files();
        files.rig_files = files_of.map(|model| model.model.rig_files.clone()).unwrap_or_default();
        files.allowed_folders = allowed_folders.unwrap_or_default();
        let callback = includes.map(|function| Callback { function, files: files.clone(), raised: OnceLock::new() });
        let bound = py.detach(|| {
            let mut options = BindOptions::default();
            options.assets = Some(callback.as_ref().map_or(&files as &dyn Assets, |callback| callback));
            options.conventions = conventions.map(|conventions| conventions.0).unwrap_or_default();
            options.limits = limits();
            options.clips = &clips;
            options.watch = watch.unwrap_or_default();
            options.recordable = recordable;
            kinerig::Rig::bind(&tree, &skeleton.0, &options)
        });
        match callback.and_then(|callback| callback.raised.into_inner()) {
            Some(interrupt) if !interrupt.is_instance_of::<PyException>(py) => Err(interrupt),
            cause => bound.map(Self).or_raise().inspect_err(|error| error.set_cause(py, cause)),
        }
    }

    /// The host's joints in the host's order, then those that the rig adds. Poses come out in this order.
    #[getter]
    fn skeleton(&self) -> Skeleton {
        self.0.skeleton().into()
    }

    /// How many joints the host's own skeleton has, and so how many transforms go in.
    #[getter]
    fn host_joints(&self) -> usize {
        self.0.host_joints()
    }

    /// The indices of the joints that the rig declares or drives.
    #[getter]
    fn helpers(&self) -> Vec<usize> {
        self.0.helpers().to_vec()
    }

    /// Its inputs, and the clip curves that it reads.
    #[getter]
    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let class = python_class(py, "Input")?;
        let convert =
            |i: &kinerig::Input| class.call1((&i.name, i.kind.name(), arrays::value(py, i.default)?, &i.options));
        self.0.inputs().iter().map(convert).collect()
    }

    /// The names of its outputs, then the watched expressions.
    #[getter]
    fn outputs(&self) -> Vec<&str> {
        self.0.outputs().iter().map(|output| output.name.as_str()).collect()
    }

    /// The names of its stages, in the order in which they run.
    #[getter]
    fn stages(&self) -> Vec<&str> {
        self.0.stages().collect()
    }

    /// What binding found suspect.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        diagnostics(py, self.0.warnings())
    }

    /// Packs clips of the same skeleton for the `asset` input of this name.
    fn prepare_clips(&self, name: &str, clips: Object<'_>) -> PyResult<Asset> {
        let (input, _) = find_input(&self.0, name, false)?;
        let own = Clip::all(&clips)?;
        clips.py().detach(|| self.0.prepare_clips(input, &own)).map(Asset).or_raise()
    }

    /// Readies a cooked set of clips for the `asset` input of this name.
    fn prepare_cooked(&self, name: &str, clips: &Cooked) -> PyResult<Asset> {
        let (input, _) = find_input(&self.0, name, false)?;
        self.0.prepare_cooked(input, &clips.0).map(Asset).or_raise()
    }

    /// The palette of each joint's model-space matrix.
    fn model_palette(&self) -> Palette {
        Palette(self.0.model_palette().clone())
    }

    /// The palette of a skin: for each bone `i`, the model matrix of `joints[i]` times `inverse_bind[i]`.
    fn skinning_palette(&self, joints: Vec<u32>, inverse_bind: Object<'_>) -> PyResult<Palette> {
        let inverse_bind = Floats::of("inverse_bind", &inverse_bind)?.matrices()?;
        self.0.skinning_palette(&joints, &inverse_bind).map(Palette).or_raise()
    }

    /// Readies a take's file for the `asset` input of this name.
    fn prepare_take(&self, name: &str, path: std::path::PathBuf) -> PyResult<Asset> {
        let (input, _) = find_input(&self.0, name, false)?;
        let json = kinerig::io::read_text(&path, None, &limits()).or_raise()?;
        let take = kinerig::anim::Take::parse(&path.to_string_lossy(), &json).or_raise()?;
        self.0.prepare_take(input, take).map(Asset).or_raise()
    }
}

/// Clips or a take, made ready for one `asset` input of one rig by `Rig.prepare_clips`, `prepare_cooked` or `prepare_take`.
#[pyclass(frozen, module = "kinerig")]
pub struct Asset(pub kinerig::Asset);

pub fn find_input<'a>(rig: &'a kinerig::Rig, name: &str, is_curve: bool) -> PyResult<(InputId, &'a kinerig::Input)> {
    let inputs = rig.inputs().iter().filter(|input| (input.kind == InputKind::Curve) == is_curve);
    let (kind, id) = if is_curve { ("curve", rig.curve(name)) } else { ("input", rig.input(name)) };
    id.zip(inputs.clone().find(|input| input.name == name))
        .ok_or_else(|| unknown(kind, name, "the rig", inputs.map(|input| input.name.as_str())))
}

pub fn find_output(rig: &kinerig::Rig, name: &str) -> PyResult<(OutputId, Type)> {
    let ty = rig.outputs().iter().find(|output| output.name == name).map(|output| output.ty);
    let names = rig.outputs().iter().map(|output| output.name.as_str());
    rig.output(name).zip(ty).ok_or_else(|| unknown("output", name, "the rig", names))
}

/// An input's value for each of `count` characters, from one value for all or a row for each.
pub fn input_values(input: &kinerig::Input, value: &Object<'_>, count: usize) -> PyResult<Vec<Value>> {
    let ty = input.kind.ty();
    let options = &input.options;
    if let (InputKind::Choice, Ok(name)) = (input.kind, value.extract::<&str>()) {
        let number = options.iter().position(|option| option == name);
        let number = number.ok_or_else(|| unknown("option", name, "the choice", options.iter().map(String::as_str)))?;
        return Ok(vec![Value::Float(number as f32); count]);
    }
    let floats = Floats::of("value", value)?;
    let shape = arrays::shape_of(ty);
    floats.check(&if floats.shape.len() > shape.len() { [vec![count], shape].concat() } else { shape })?;
    let choices = if ty == Type::Bool { 2 } else { options.len() };
    let is_choice = |x: &f32| (0.0..choices as f32).contains(x) && x.fract() == 0.0;
    if choices > 0 && !floats.values.iter().all(is_choice) {
        return Err(PyValueError::new_err(format!("`{}` takes a whole number below {choices}", input.name)));
    }
    Ok(floats.values.chunks(ty.width()).map(|floats| Value::from_floats(ty, floats)).cycle().take(count).collect())
}

/// A range of stage indices; None means all.
pub fn stage_range(rig: &kinerig::Rig, stages: Option<Object<'_>>) -> PyResult<Range<usize>> {
    let Some(stages) = stages else { return Ok(0..rig.stages().len()) };
    let stages = stages.cast::<PyRange>().map_err(|_| PyTypeError::new_err("`stages` must be a range"))?;
    match (usize::try_from(stages.start()?), usize::try_from(stages.stop()?), stages.step()?) {
        (Ok(start), Ok(stop), 1) => Ok(start..stop),
        _ => Err(PyIndexError::new_err("`stages` must count up by one, from 0 or above")),
    }
}
