//! Skeletons.

use std::sync::Arc;

use kinerig::{Joint, Morph, Transform};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{self, Floats, Object};
use crate::errors::{OrRaise, unknown};

/// Joints and morph weights in the host's own order. A top joint's parent is -1.
#[pyclass(frozen, module = "kinerig")]
pub struct Skeleton(pub Arc<kinerig::Skeleton>);

impl From<&kinerig::Skeleton> for Skeleton {
    fn from(skeleton: &kinerig::Skeleton) -> Self {
        Self(Arc::new(skeleton.clone()))
    }
}

#[pymethods]
impl Skeleton {
    #[new]
    #[pyo3(signature = (names, parents, rest_pose, *, compensated=None, morphs=None, rest_morphs=None))]
    fn new(
        names: Vec<String>,
        parents: Vec<i64>,
        rest_pose: Object<'_>,
        compensated: Option<Object<'_>>,
        morphs: Option<Vec<String>>,
        rest_morphs: Option<Object<'_>>,
    ) -> PyResult<Self> {
        let count = names.len();
        let morphs = morphs.unwrap_or_default();
        if parents.len() != count {
            return Err(PyValueError::new_err(format!("there are {count} names and {} parents", parents.len())));
        }
        let or_zeros = |argument, given: Option<Object<'_>>, count| {
            given.map_or_else(|| Ok(vec![0.0; count]), |given| Floats::of(argument, &given)?.shaped(&[count]))
        };
        let compensated = or_zeros("compensated", compensated, count)?;
        let weights = or_zeros("rest_morphs", rest_morphs, morphs.len())?;
        let rest_pose = Floats::of("rest_pose", &rest_pose)?;
        let joint = |(index, (name, rest)): (usize, (String, &Transform))| {
            let parent = (parents[index] != -1).then(|| usize::try_from(parents[index]).unwrap_or(usize::MAX));
            let mut joint = Joint::new(name, parent, *rest);
            joint.compensated = compensated[index] != 0.0;
            joint
        };
        let joints = names.into_iter().zip(rest_pose.transforms(&[count])?).enumerate().map(joint).collect();
        let morphs = morphs.into_iter().zip(weights).map(|(name, rest)| Morph::new(name, rest)).collect();
        Ok(Self(Arc::new(kinerig::Skeleton::new(joints, morphs).or_raise()?)))
    }

    /// Each joint's name.
    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.joints().iter().map(|joint| joint.name.as_str()).collect()
    }

    /// The index of each joint's parent, or -1.
    #[getter]
    fn parents(&self) -> Vec<i64> {
        self.0.joints().iter().map(|joint| joint.parent.map_or(-1, |parent| parent as i64)).collect()
    }

    /// For each joint, whether its parent's scale moves it without stretching it.
    #[getter]
    fn compensated(&self) -> Vec<bool> {
        self.0.joints().iter().map(|joint| joint.compensated).collect()
    }

    /// Each morph's name.
    #[getter]
    fn morphs(&self) -> Vec<&str> {
        self.0.morphs().iter().map(|morph| morph.name.as_str()).collect()
    }

    /// The local rest pose, as joints × 10.
    fn rest_pose<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        arrays::rows(py, &self.0.rest_pose())
    }

    /// The morph weights at rest.
    fn rest_morphs<'py>(&self, py: Python<'py>) -> Object<'py> {
        arrays::vector(py, &self.0.rest_morphs())
    }

    /// Each joint's model-space matrix in a local pose, as joints × 4 × 4.
    fn model_pose<'py>(&self, local_pose: Object<'py>) -> PyResult<Object<'py>> {
        let pose = Floats::of("local_pose", &local_pose)?;
        arrays::affines(local_pose.py(), &self.0.model_matrices(pose.transforms(&[self.__len__()])?))
    }

    /// The index of the first joint of this name.
    fn index(&self, name: &str) -> PyResult<usize> {
        self.0.find(name).ok_or_else(|| unknown("joint", name, "the skeleton", self.names()))
    }

    fn __len__(&self) -> usize {
        self.0.joints().len()
    }
}
