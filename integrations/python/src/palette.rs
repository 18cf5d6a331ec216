//! Model and skinning matrices.

use kinerig::UsageError;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{self, Object};
use crate::errors::OrRaise;

/// A list of matrices to take from a pose, made by `Rig.model_palette` or `Rig.skinning_palette`.
#[pyclass(frozen, module = "kinerig")]
pub struct Palette(pub kinerig::Palette);

#[pymethods]
impl Palette {
    fn __len__(&self) -> usize {
        self.0.len()
    }
}

/// Matrices of three rows, as an array of those of `rows` rows with these leading axes.
pub fn matrix_array<'py>(
    py: Python<'py>,
    matrices: Result<Vec<[f32; 12]>, UsageError>,
    shape: &[usize],
    rows: usize,
) -> PyResult<Object<'py>> {
    let matrices = matrices.or_raise()?;
    let floats = match rows {
        3 => matrices.into_flattened(),
        4 => matrices.into_iter().flat_map(|matrix| matrix.into_iter().chain([0.0, 0.0, 0.0, 1.0])).collect(),
        _ => return Err(PyValueError::new_err(format!("`rows` is 3 or 4, not {rows}"))),
    };
    arrays::array(py, floats, &[shape, &[rows, 4]].concat())
}
