//! Many characters that share a rig.

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{self, Floats, Object};
use crate::character::{Character, HostPose, Owner, Shared};
use crate::errors::OrRaise;
use crate::jobs;
use crate::palette::{Palette, matrix_array};
use crate::rig::{Rig, find_input, find_output, input_values, stage_range};
use crate::terrain::Terrain;

/// Characters that share a rig, evaluated with SIMD. Each gets the bits that an `Instance` would.
#[pyclass(frozen, sequence, module = "kinerig")]
pub struct Crowd(Shared<kinerig::Crowd>);

impl Crowd {
    /// The leading axes of the host's poses.
    fn shape(&self, py: Python<'_>) -> [usize; 2] {
        self.0.with_lock(py, |crowd| [crowd.len(), crowd.rig().host_joints()])
    }

    fn palette_matrices<'py>(&self, py: Python<'py>, palette: &kinerig::Palette, rows: usize) -> PyResult<Object<'py>> {
        let (matrices, characters) = self.0.without_gil(py, |crowd| {
            let mut matrices = vec![[0.0; 12]; crowd.len() * palette.len()];
            (crowd.matrices(palette, &mut matrices).map(|()| matrices), crowd.len())
        });
        matrix_array(py, matrices, &[characters, palette.len()], rows)
    }
}

#[pymethods]
impl Crowd {
    #[new]
    #[pyo3(signature = (rig, count, *, threads=1))]
    fn new(py: Python<'_>, rig: &Rig, count: usize, threads: usize) -> PyResult<Self> {
        let mut crowd = kinerig::Crowd::new(&rig.0, 0);
        crowd.set_threads(threads);
        let crowd = Self(Shared::new(crowd));
        crowd.resize(py, count).map(|()| crowd)
    }

    /// Its rig.
    #[getter]
    fn rig(&self, py: Python<'_>) -> Rig {
        Rig(self.0.with_lock(py, |crowd| crowd.rig().clone()))
    }

    /// Adds new characters at the end, or drops the last ones.
    fn resize(&self, py: Python<'_>, count: usize) -> PyResult<()> {
        // A failed allocation would end the interpreter.
        let limit = crate::limits::limits().crowd_bytes;
        if count.saturating_mul(self.rig(py).0.character_bytes()) > limit {
            let cause = format!("the memory of {count} characters exceeds the `crowd_bytes` limit of {limit}");
            return Err(PyValueError::new_err(format!("{cause}; `kinerig.set_limit` raises it")));
        }
        self.0.without_gil(py, |crowd| crowd.resize(count));
        Ok(())
    }

    /// Sets an input of every character, from one value for all or a row for each.
    fn set_input(&self, py: Python<'_>, name: &str, value: Object<'_>) -> PyResult<()> {
        let rig = self.rig(py).0;
        let (id, input) = find_input(&rig, name, false)?;
        let values = input_values(input, &value, self.__len__(py))?;
        self.0.with_lock(py, |crowd| crowd.iter_mut().zip(values).try_for_each(|(c, v)| c.set_input(id, v))).or_raise()
    }

    /// Like `Instance.evaluate`. `dt` is one number or one for each character, and `poses` is characters × host
    /// joints × 10.
    ///
    /// With an `executor`, such as a `ThreadPoolExecutor`, the frame runs as up to `jobs` calls of its `map`, which
    /// release the GIL. The crowd reads as empty until they have run.
    #[pyo3(signature = (dt, poses=None, *, stages=None, ground=None, executor=None, jobs=8))]
    fn evaluate(
        &self,
        dt: Object<'_>,
        poses: Option<Object<'_>>,
        stages: Option<Object<'_>>,
        ground: Option<Py<Terrain>>,
        executor: Option<Object<'_>>,
        jobs: usize,
    ) -> PyResult<()> {
        let py = dt.py();
        let dt = Floats::of("dt", &dt)?;
        let poses = HostPose::of("poses", poses)?;
        let shape = self.shape(py);
        let stages = stage_range(&self.rig(py).0, stages)?;
        dt.check(&shape[..dt.shape.len().min(1)])?;
        let poses = poses.transforms(&shape)?;
        if let Some(executor) = executor {
            let frame = jobs::Frame { ground, stages, time_steps: dt.values, poses: poses.to_vec() };
            return jobs::evaluate(&self.0, frame, &executor, jobs.max(1));
        }
        let ground = ground.as_ref().map(Py::get);
        self.0
            .without_gil(py, |crowd| {
                Terrain::with_ground(ground, |ground| crowd.evaluate_on(ground, stages, &dt.values, poses))
            })
            .or_raise()
    }

    /// Like `Instance.warm_up`, for every character.
    #[pyo3(signature = (seconds, poses=None, *, ground=None))]
    fn warm_up(
        &self,
        py: Python<'_>,
        seconds: f32,
        poses: Option<Object<'_>>,
        ground: Option<&Terrain>,
    ) -> PyResult<()> {
        let poses = HostPose::of("poses", poses)?;
        let poses = poses.transforms(&self.shape(py))?;
        self.0
            .without_gil(py, |crowd| Terrain::with_ground(ground, |ground| crowd.warm_up_on(ground, seconds, poses)))
            .or_raise()
    }

    /// Like `Character.shift_origin`, for every character.
    fn shift_origin(&self, py: Python<'_>, origin: Object<'_>) -> PyResult<()> {
        let origin = arrays::point("origin", &origin)?;
        self.0.without_gil(py, |crowd| crowd.shift_origin(origin));
        Ok(())
    }

    /// Like `Instance.reload`, for every character.
    fn reload(&self, py: Python<'_>, rig: &Rig) {
        self.0.without_gil(py, |crowd| crowd.reload(&rig.0));
    }

    /// The last frame's local poses, as characters × joints × 10.
    fn local_poses<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let (floats, shape) = self.0.without_gil(py, |crowd| {
            let poses: Vec<&[f32]> = crowd.iter().map(|one| bytemuck::cast_slice(one.local_pose())).collect();
            (poses.concat(), [crowd.len(), crowd.rig().skeleton().joints().len(), 10])
        });
        arrays::array(py, floats, &shape)
    }

    /// The last frame's model-space matrices, as characters × joints × 4 × 4.
    fn model_poses<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.palette_matrices(py, self.rig(py).0.model_palette(), 4)
    }

    /// A palette's matrices for the last frame's poses, as characters × matrices × `rows` × 4. `rows` is 4 or 3.
    #[pyo3(signature = (palette, *, rows=4))]
    fn matrices<'py>(&self, py: Python<'py>, palette: &Palette, rows: usize) -> PyResult<Object<'py>> {
        self.palette_matrices(py, &palette.0, rows)
    }

    /// The last frame's values of an output, with a row for each character.
    fn output<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let (id, ty) = find_output(&self.rig(py).0, name)?;
        let values: Result<Vec<_>, _> = self.0.with_lock(py, |crowd| crowd.iter().map(|one| one.output(id)).collect());
        arrays::values(py, ty, &values.or_raise()?)
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.0.with_lock(py, |crowd| crowd.len())
    }

    fn __getitem__(&self, py: Python<'_>, index: isize) -> PyResult<Character> {
        let count = self.__len__(py);
        let place = if index < 0 { count.checked_add_signed(index) } else { Some(index.unsigned_abs()) };
        let missing = || PyIndexError::new_err(format!("no character {index} in a crowd of {count}"));
        Ok(Character(Owner::Crowd(self.0.clone(), place.filter(|&place| place < count).ok_or_else(missing)?)))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let all: Vec<_> = (0..self.__len__(py)).map(|index| Character(Owner::Crowd(self.0.clone(), index))).collect();
        Ok(all.into_pyobject(py)?.try_iter()?.into_any())
    }
}
