//! A voice that is heard live.

use std::collections::HashMap;

use kinerig::anim::Take;
use pyo3::prelude::*;

use crate::arrays::{Floats, Object};
use crate::errors::OrRaise;

/// Hears a voice as it plays, and tells its loudness and emotion.
#[pyclass(module = "kinerig")]
pub struct Listener(kinerig::Listener, usize);

#[pymethods]
impl Listener {
    #[new]
    #[pyo3(signature = (sample_rate, channels = 1))]
    fn new(sample_rate: u32, channels: usize) -> PyResult<Self> {
        Ok(Self(kinerig::Listener::new(sample_rate, channels).or_raise()?, channels))
    }

    /// Takes samples within -1…1, with a column for each of several channels. Gives `loudness` and each emotion.
    fn hear(&mut self, samples: Object<'_>) -> PyResult<HashMap<&'static str, f32>> {
        let floats = Floats::of("samples", &samples)?;
        let shape = [floats.rows(), self.1];
        self.0.hear(&floats.shaped(&shape[..self.1.min(2)])?);
        Ok(Take::EMOTIONS.into_iter().zip(self.0.emotion()).chain([("loudness", self.0.loudness())]).collect())
    }
}
