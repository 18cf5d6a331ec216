//! Ground for feet to stand on.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::limits::load_options;

/// A slope, stairs or a mesh, written as for the command's `--ground`: `slope:25`, `stairs:15cm,30cm`, or a path.
///
/// It is in metres with Y up. `unit` is the metres in one unit of the characters that are evaluated on it. For other
/// ground, wire inputs to the `height` and `normal` of each `<leg>`.
#[pyclass(frozen, module = "kinerig")]
pub struct Terrain {
    pub terrain: kinerig::io::Terrain,
    unit: f32,
}

impl Terrain {
    /// Calls `work` with the ground, if there is one.
    pub fn with_ground<R>(this: Option<&Self>, work: impl FnOnce(Option<&dyn kinerig::Ground>) -> R) -> R {
        work(this.map(|this| this.terrain.ground(this.unit)).as_ref().map(|ground| ground as _))
    }
}

#[pymethods]
impl Terrain {
    #[new]
    #[pyo3(signature = (text, *, unit=1.0))]
    fn new(py: Python<'_>, text: &str, unit: f32) -> PyResult<Self> {
        if !(unit.is_normal() && unit > 0.0) {
            return Err(PyValueError::new_err("`unit` must be positive"));
        }
        Ok(Self { terrain: py.detach(|| kinerig::io::Terrain::load(text, &load_options())).or_raise()?, unit })
    }

    /// The height in metres of its top over `x` and `z`, or None where it has none.
    fn height(&self, x: f32, z: f32) -> Option<f32> {
        self.terrain.under([x, f32::MAX, z].into()).map(|(height, _)| height)
    }
}
