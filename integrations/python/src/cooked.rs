//! Cooked files.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::document::Document;
use crate::errors::OrRaise;
use crate::limits::{files, limits};
use crate::rig::Conventions;
use crate::skeleton::Skeleton;

/// The content of a `.krig` file: a rig with all that it needs, or a set of clips. `file` names it in messages.
///
/// Its clips and databases play from `data` itself, and every rig that is bound from it shares them.
#[pyclass(frozen, module = "kinerig")]
pub struct Cooked(pub kinerig::Cooked);

#[pymethods]
impl Cooked {
    #[new]
    #[pyo3(signature = (data, file="rig.krig"))]
    fn new(py: Python<'_>, data: PyBackedBytes, file: &str) -> PyResult<Self> {
        py.detach(|| kinerig::Cooked::parse(file, data)).map(Self).or_raise()
    }

    /// Reads a cooked file.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| files().cooked(&path)).map(Self).or_raise()
    }

    /// Its rig, which binds with no other file and no clips.
    fn document(&self, py: Python<'_>) -> PyResult<Document> {
        Document::of(py.detach(|| kinerig::Document::from_cooked(&self.0, &limits())))
    }

    /// The skeleton that it was cooked for. It binds to any other that has those joints by name.
    #[getter]
    fn skeleton(&self) -> Skeleton {
        self.0.skeleton().into()
    }

    /// The unit and axes of that skeleton.
    #[getter]
    fn conventions(&self) -> Conventions {
        Conventions(self.0.conventions())
    }
}
