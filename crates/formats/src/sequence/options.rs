//! Options for reading a sequence.

use crate::options::LoadOptions;

/// How [`Sequence::load`](super::Sequence::load) reads.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SequenceOptions {
    /// Limits and the encoding.
    pub load: LoadOptions,
    /// The clip of a model that has several.
    pub clip: Option<String>,
    /// How often a second a model's clip is sampled. Default 30.
    pub fps: f64,
}

impl Default for SequenceOptions {
    fn default() -> Self {
        Self { load: LoadOptions::default(), clip: None, fps: 30.0 }
    }
}
