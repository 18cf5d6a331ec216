//! What a speech model is trained on.

use std::path::PathBuf;

use kinerig_anim::Span;
use kinerig_formats::LoadOptions;
use kinerig_voice::features::AudioFrame;

use crate::speech::language::Language;

/// Which model to train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpeechModel {
    /// The one that hears phones.
    Sounds,
    /// The one that hears emotion.
    Emotion,
}

/// How [`train_speech`](crate::train_speech) trains.
#[derive(Clone)]
#[non_exhaustive]
pub struct SpeechTraining<'a> {
    /// Speakers whose lines are not used.
    pub left_out: Vec<String>,
    /// The language of lines that state none.
    pub language: Language,
    /// Passes over the lines, for the model of sounds. Default 20.
    pub epochs: usize,
    /// The result does not depend on it. Default 1.
    pub threads: usize,
    /// The random seed.
    pub seed: u64,
    /// The limits, and the encoding of the tables.
    pub load: LoadOptions,
    /// Called with the fraction of the work that is done.
    pub progress: &'a dyn Fn(f32),
}

impl Default for SpeechTraining<'_> {
    fn default() -> Self {
        Self {
            left_out: Vec::new(),
            language: Language::default(),
            epochs: 20,
            threads: 1,
            seed: 0,
            load: LoadOptions::default(),
            progress: &|_| {},
        }
    }
}

pub(super) struct Line {
    pub(crate) audio: PathBuf,
    pub(crate) speaker: String,
    pub(crate) language: Language,
    pub(crate) text: String,
    pub(crate) labels: Option<PathBuf>,
    pub(crate) emotion: String,
    pub(crate) span: Span,
    pub(crate) audio_frames: Vec<AudioFrame>,
}
