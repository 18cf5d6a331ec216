//! The search of motion matching, on arrays.

use std::path::PathBuf;

use kinerig::io::read_bytes;
use kinerig::{Diagnostic, SearchMode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Floats, Object, array};
use crate::errors::OrRaise;

/// Finds which row of `features`, of N × D, is nearest to a query. D is at most 256.
///
/// The last three keywords are those of an approximate search.
#[pyclass(frozen, module = "kinerig")]
pub struct PoseIndex(kinerig::PoseIndex);

#[pymethods]
impl PoseIndex {
    #[new]
    #[pyo3(signature = (features, *, search="exact", components=8, leaf_size=32, neighbours=32))]
    fn new(
        features: &Object<'_>,
        search: &str,
        components: usize,
        leaf_size: usize,
        neighbours: usize,
    ) -> PyResult<Self> {
        let mode = match search {
            "exact" => SearchMode::Exact,
            "brute-force" => SearchMode::BruteForce,
            "approximate" => SearchMode::Approximate { components, leaf_size, neighbours },
            _ => return Err(PyValueError::new_err("`search` must be exact, brute-force or approximate")),
        };
        let py = features.py();
        let Floats { shape, values, .. } = Floats::of("features", features)?;
        let [_, width] = shape[..] else {
            return Err(PyValueError::new_err(format!("`features` must have two axes, not shape {shape:?}")));
        };
        py.detach(|| kinerig::PoseIndex::new(values, width, mode)).map(Self).or_raise()
    }

    /// For each row of `queries`, of Q × D, the index of the nearest row and its squared distance. It uses one thread.
    fn nearest<'py>(&self, queries: &Object<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
        let py = queries.py();
        let queries = Floats::of("queries", queries)?;
        let width = self.0.width();
        let count = queries.rows();
        let queries = queries.shaped(&[count, width])?;
        let find =
            |(row, query): (usize, &[f32])| self.0.nearest(query).map(|(index, cost)| (index as i64, cost)).ok_or(row);
        let found: Result<(Vec<i64>, Vec<f32>), usize> =
            py.detach(|| queries.chunks(width).enumerate().map(find).collect());
        let (indices, costs) =
            found.map_err(|row| PyValueError::new_err(format!("query {row} has a number that is not within ±1e15")))?;
        Ok((array(py, indices, &[count])?, array(py, costs, &[count])?))
    }
}

/// The features of each pose of a `.kmdb`, of N × D, weighted as they are searched.
#[pyfunction]
pub fn motion_features(py: Python<'_>, path: PathBuf) -> PyResult<Object<'_>> {
    let read = || -> kinerig::Result<(Vec<f32>, usize)> {
        let placed = |error: kinerig::Error| Diagnostic::clone(&error.diagnostics()[0]).in_file(path.display()).into();
        kinerig::tools::motion_features(&read_bytes(&path, &crate::limits::limits())?).map_err(placed)
    };
    let (features, width) = py.detach(read).or_raise()?;
    let shape = [features.len() / width, width];
    array(py, features, &shape)
}
