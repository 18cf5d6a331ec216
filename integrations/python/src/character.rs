//! One character, on its own or in a crowd.

use std::sync::{Arc, Mutex, PoisonError};

use kinerig::{Transform, UsageError};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::arrays::{self, Floats, Object};
use crate::errors::{OrRaise, python_class, unknown};
use crate::palette::{Palette, matrix_array};
use crate::rig::{Asset, Rig, find_input, find_output, input_values, stage_range};
use crate::terrain::Terrain;

/// State shared between Python threads, behind a mutex. `work` must run no Python code, which could lock it again.
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T: Send> Shared<T> {
    pub fn new(state: T) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn with_lock<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }

    pub fn without_gil<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R + Send) -> R {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A host's pose, where None means the rest pose.
pub struct HostPose(Option<Floats>);

impl HostPose {
    pub fn of(argument: &'static str, pose: Option<Object<'_>>) -> PyResult<Self> {
        pose.map(|pose| Floats::of(argument, &pose)).transpose().map(Self)
    }

    pub fn transforms(&self, shape: &[usize]) -> PyResult<&[Transform]> {
        self.0.as_ref().map_or(Ok(&[]), |floats| floats.transforms(shape))
    }
}

pub enum Owner {
    Instance(Shared<kinerig::Instance>),
    Crowd(Shared<kinerig::Crowd>, usize),
}

/// One character's inputs, state and results: an `Instance`, or a place in a `Crowd`.
///
/// Transforms are in the host's conventions, and plain values in metres, radians and seconds. A value that is not
/// finite is counted and otherwise ignored.
#[pyclass(frozen, subclass, module = "kinerig")]
pub struct Character(pub Owner);

impl Character {
    fn with<R>(&self, py: Python<'_>, work: impl FnOnce(&mut kinerig::Character) -> R) -> PyResult<R> {
        match &self.0 {
            Owner::Instance(instance) => Ok(instance.with_lock(py, |instance| work(instance))),
            Owner::Crowd(crowd, index) => crowd
                .with_lock(py, |crowd| crowd.get_mut(*index).map(work))
                .ok_or_else(|| PyIndexError::new_err("the crowd no longer has this character")),
        }
    }

    /// `find` gives the matrix of the joint with an index.
    fn joint_matrix<'py>(
        &self,
        joint: &Object<'py>,
        find: fn(&kinerig::Character, usize) -> Result<[f32; 16], UsageError>,
    ) -> PyResult<Object<'py>> {
        let py = joint.py();
        let rig = self.rig(py)?.0;
        let names = rig.skeleton().joints().iter().map(|joint| joint.name.as_str());
        let index = match joint.extract::<&str>() {
            Ok(name) => rig.skeleton().find(name).ok_or_else(|| unknown("joint", name, "the rig", names))?,
            Err(_) => usize::try_from(joint.extract::<isize>()?).unwrap_or(usize::MAX),
        };
        arrays::matrices(py, &[self.with(py, |character| find(character, index))?.or_raise()?], &[])
    }

    fn set(&self, name: &str, is_curve: bool, value: &Object<'_>) -> PyResult<()> {
        let rig = self.rig(value.py())?.0;
        let (id, input) = find_input(&rig, name, is_curve)?;
        let values = input_values(input, value, 1)?;
        self.with(value.py(), |character| character.set_input(id, values[0]))?.or_raise()
    }
}

#[pymethods]
impl Character {
    /// Its rig.
    #[getter]
    fn rig(&self, py: Python<'_>) -> PyResult<Rig> {
        self.with(py, |character| Rig(character.rig().clone()))
    }

    /// The sum of its time steps, in seconds.
    #[getter]
    fn time(&self, py: Python<'_>) -> PyResult<f64> {
        self.with(py, |character| character.time())
    }

    /// How many inputs, pose channels and time steps were not finite.
    #[getter]
    fn non_finite_inputs(&self, py: Python<'_>) -> PyResult<u64> {
        self.with(py, |character| character.non_finite_inputs())
    }

    /// Sets an input until it is set again. True fires a trigger, and a choice takes an option's name or number.
    fn set_input(&self, name: &str, value: Object<'_>) -> PyResult<()> {
        self.set(name, false, &value)
    }

    /// Sets an `asset` input, or with None clears it. What is playing changes over smoothly.
    fn set_asset(&self, py: Python<'_>, name: &str, asset: Option<&Asset>) -> PyResult<()> {
        let (input, _) = find_input(&self.rig(py)?.0, name, false)?;
        self.with(py, |character| character.set_asset(input, asset.map(|asset| &asset.0)))?.or_raise()
    }

    /// Sets a clip curve that the rig reads.
    fn set_curve(&self, name: &str, value: Object<'_>) -> PyResult<()> {
        self.set(name, true, &value)
    }

    /// Sets the morph weights that each frame starts from.
    fn set_morphs(&self, weights: Object<'_>) -> PyResult<()> {
        let py = weights.py();
        let weights = Floats::of("weights", &weights)?;
        weights.check(&[self.rig(py)?.0.skeleton().morphs().len()])?;
        self.with(py, |character| character.set_morphs(&weights.values))?.or_raise()
    }

    /// Places model space in the world.
    fn set_root(&self, py: Python<'_>, root: Object<'_>) -> PyResult<()> {
        let root = arrays::transform("root", &root)?;
        self.with(py, |character| character.set_root(root))
    }

    /// Sets the root after a jump. Whatever follows motion over time starts afresh.
    fn teleport(&self, py: Python<'_>, root: Object<'_>) -> PyResult<()> {
        let root = arrays::transform("root", &root)?;
        self.with(py, |character| character.teleport(root))
    }

    /// Makes a point of the world its new origin. The root, the `position` inputs and all that operators remember of
    /// the world move along, so nothing shows.
    fn shift_origin(&self, py: Python<'_>, origin: Object<'_>) -> PyResult<()> {
        let origin = arrays::point("origin", &origin)?;
        self.with(py, |character| character.shift_origin(origin))
    }

    /// Puts it to sleep, or wakes it. Frames pass a sleeping character by: its clock stops and its pose stays.
    fn set_asleep(&self, py: Python<'_>, asleep: bool) -> PyResult<()> {
        self.with(py, |character| character.set_asleep(asleep))
    }

    /// Whether it is asleep.
    #[getter]
    fn is_asleep(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |character| character.is_asleep())
    }

    /// Runs its rig only once in so many `frames`, from 1 to 255, and interpolates between. Characters whose `phase`
    /// differs take turns. By default that is its place in its crowd.
    #[pyo3(signature = (frames, phase=None))]
    fn set_update_interval(&self, py: Python<'_>, frames: u32, phase: Option<usize>) -> PyResult<()> {
        let place = if let Owner::Crowd(_, index) = self.0 { index } else { 0 };
        self.with(py, |character| character.set_update_interval(frames, phase.unwrap_or(place)))
    }

    /// The frames from one update to the next.
    #[getter]
    fn update_interval(&self, py: Python<'_>) -> PyResult<u32> {
        self.with(py, |character| character.update_interval())
    }

    /// Makes it as new, but for its seed.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, kinerig::Character::reset)
    }

    /// Sets the number from which all of its randomness follows.
    fn set_seed(&self, py: Python<'_>, seed: u64) -> PyResult<()> {
        self.with(py, |character| character.set_seed(seed))
    }

    /// Sets the level of detail. Stages whose `lod` is lower fade out and stop, and the others fade in.
    fn set_lod(&self, py: Python<'_>, lod: u32) -> PyResult<()> {
        self.with(py, |character| character.set_lod(lod))
    }

    /// Sets a factor, within 0…1, on the weight of the stage of this name.
    fn set_stage_weight(&self, py: Python<'_>, stage: &str, weight: f32) -> PyResult<()> {
        let rig = self.rig(py)?.0;
        let stage = rig.stage(stage).ok_or_else(|| unknown("stage", stage, "the rig", rig.stages()))?;
        self.with(py, |character| character.set_stage_weight(stage, weight))?.or_raise()
    }

    /// Where model space is in the world, after any root motion.
    fn root<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(arrays::vector(py, &self.with(py, |character| character.root())?.0))
    }

    /// How the last frame moved the root, in the space that the root had before.
    fn root_motion<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(arrays::vector(py, &self.with(py, |character| character.root_motion())?.0))
    }

    /// The last frame's local pose, as joints × 10.
    fn local_pose<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        arrays::rows(py, &self.with(py, |character| character.local_pose().to_vec())?)
    }

    /// The last frame's model-space matrices, as joints × 4 × 4.
    fn model_pose<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let matrices = self.with(py, |character| {
            let mut matrices = vec![[0.0; 16]; character.local_pose().len()];
            character.model_pose(&mut matrices).map(|()| matrices)
        });
        let matrices = matrices?.or_raise()?;
        arrays::matrices(py, &matrices, &[matrices.len()])
    }

    /// One joint's model-space matrix, by its name or index.
    fn joint_in_model<'py>(&self, joint: Object<'py>) -> PyResult<Object<'py>> {
        self.joint_matrix(&joint, kinerig::Character::joint_in_model)
    }

    /// One joint's matrix in the world, by its name or index.
    fn joint_in_world<'py>(&self, joint: Object<'py>) -> PyResult<Object<'py>> {
        self.joint_matrix(&joint, kinerig::Character::joint_in_world)
    }

    /// A palette's matrices for the last frame's pose, as matrices × `rows` × 4. `rows` is 4 or 3.
    #[pyo3(signature = (palette, *, rows=4))]
    fn matrices<'py>(&self, py: Python<'py>, palette: &Palette, rows: usize) -> PyResult<Object<'py>> {
        let mut matrices = vec![[0.0; 12]; palette.0.len()];
        let written = self.with(py, |character| character.matrices(&palette.0, &mut matrices))?;
        matrix_array(py, written.map(|()| matrices), &[palette.0.len()], rows)
    }

    /// The last frame's morph weights.
    fn morphs<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(arrays::vector(py, &self.with(py, |character| character.morphs().to_vec())?))
    }

    /// The last frame's value of an output: a float, a bool or an array.
    fn output<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let (id, _) = find_output(&self.rig(py)?.0, name)?;
        arrays::value(py, self.with(py, |character| character.output(id))?.or_raise()?)
    }

    /// The names of the events that fired in the last frame.
    fn events(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |character| character.events().map(str::to_owned).collect())
    }

    /// Each firing of an event in the last frame, in the order of their times.
    fn timed_events<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let owned = |event: kinerig::Event<'_>| (event.name.to_owned(), event.time);
        let events: Vec<_> = self.with(py, |character| character.timed_events().map(owned).collect())?;
        let class = python_class(py, "Event")?;
        events.into_iter().map(|event| class.call1(event)).collect()
    }

    /// The names of the states and actions that were active at the end of the last frame.
    fn states(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |character| character.states().map(str::to_owned).collect())
    }

    /// All that it holds. Restoring it and replaying gives the same bits.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with(py, |character| character.snapshot())
    }

    /// Goes back to a snapshot. One that is damaged, or of another rig, raises `Error` and changes nothing.
    fn restore(&self, py: Python<'_>, snapshot: &[u8]) -> PyResult<()> {
        self.with(py, |character| character.restore(snapshot))?.or_raise()
    }

    /// Saves its state for `roll_back`. It costs only a copy, and fits only this rig.
    fn save(&self, py: Python<'_>) -> PyResult<SavedState> {
        self.with(py, |character| SavedState(character.save()))
    }

    /// Saves its state over another of the same rig.
    fn save_into(&self, py: Python<'_>, state: &mut SavedState) -> PyResult<()> {
        self.with(py, |character| character.save_into(&mut state.0))?.or_raise()
    }

    /// Goes back to a state that any character of the same rig has saved.
    fn roll_back(&self, py: Python<'_>, state: &SavedState) -> PyResult<()> {
        self.with(py, |character| character.roll_back(&state.0))?.or_raise()
    }

    /// Starts to record its frames in this much memory, dropping the oldest when that is full; 0 stops.
    fn record(&self, py: Python<'_>, size: usize) -> PyResult<()> {
        self.with(py, |character| character.record(size))?.or_raise()
    }

    /// What it has recorded, as the content of a `.krec` file. `model` is the path of the model's file, for a viewer.
    #[pyo3(signature = (model=None))]
    fn recording(&self, py: Python<'_>, model: Option<String>) -> PyResult<Option<Vec<u8>>> {
        Ok(self.with(py, |character| character.recording())?.map(|mut recording| {
            recording.model = model;
            recording.to_bytes()
        }))
    }
}

/// All that a character held at one moment, from `Character.save`.
#[pyclass(module = "kinerig")]
pub struct SavedState(kinerig::SavedState);

/// A character on its own.
#[pyclass(frozen, extends = Character, module = "kinerig")]
pub struct Instance(Shared<kinerig::Instance>);

#[pymethods]
impl Instance {
    #[new]
    fn new(rig: &Rig) -> PyClassInitializer<Self> {
        let instance = Shared::new(kinerig::Instance::new(&rig.0));
        PyClassInitializer::from(Character(Owner::Instance(instance.clone()))).add_subclass(Self(instance))
    }

    /// Runs a frame of `dt` seconds on the host's local pose, as host joints × 10, or on the rest pose.
    ///
    /// `stages` runs part of the frame. A range that starts after 0 ignores `dt`, and goes on from the working pose, in
    /// which `pose` replaces the host's own joints. With no `ground`, it is level at height 0.
    #[pyo3(signature = (dt, pose=None, *, stages=None, ground=None))]
    fn evaluate(
        &self,
        py: Python<'_>,
        dt: f32,
        pose: Option<Object<'_>>,
        stages: Option<Object<'_>>,
        ground: Option<&Terrain>,
    ) -> PyResult<()> {
        let pose = HostPose::of("pose", pose)?;
        let rig = self.0.with_lock(py, |instance| instance.rig().clone());
        let pose = pose.transforms(&[rig.host_joints()])?;
        let stages = stage_range(&rig, stages)?;
        // A frame takes microseconds, and getting the GIL back from a busy thread takes milliseconds.
        self.0
            .with_lock(py, |instance| {
                Terrain::with_ground(ground, |ground| instance.evaluate_on(ground, stages, dt, pose))
            })
            .or_raise()
    }

    /// Holds a pose for up to 60 seconds, so that whatever settles over time has settled. The clock and root stay.
    #[pyo3(signature = (seconds, pose=None, *, ground=None))]
    fn warm_up(
        &self,
        py: Python<'_>,
        seconds: f32,
        pose: Option<Object<'_>>,
        ground: Option<&Terrain>,
    ) -> PyResult<()> {
        let pose = HostPose::of("pose", pose)?;
        let pose = pose.transforms(&[self.0.with_lock(py, |instance| instance.rig().host_joints())])?;
        self.0
            .without_gil(py, |instance| {
                Terrain::with_ground(ground, |ground| instance.warm_up_on(ground, seconds, pose))
            })
            .or_raise()
    }

    /// Changes to an edited rig, keeping the inputs, clock, root and state that the two have in common.
    fn reload(&self, py: Python<'_>, rig: &Rig) {
        self.0.with_lock(py, |instance| instance.reload(&rig.0));
    }
}

/// `model_pose[joints[i]] @ inverse_bind[i]` for each bone `i` of a skin, with the same bits as in a game.
#[pyfunction]
pub fn skinning_matrices<'py>(
    model_pose: Object<'py>,
    joints: Vec<u32>,
    inverse_bind: Object<'py>,
) -> PyResult<Object<'py>> {
    let py = model_pose.py();
    let model_pose = Floats::of("model_pose", &model_pose)?.matrices()?;
    let inverse_bind = Floats::of("inverse_bind", &inverse_bind)?.matrices()?;
    let mut matrices = vec![[0.0; 16]; joints.len()];
    kinerig::skinning_matrices(&model_pose, &joints, &inverse_bind, &mut matrices).or_raise()?;
    arrays::matrices(py, &matrices, &[joints.len()])
}
