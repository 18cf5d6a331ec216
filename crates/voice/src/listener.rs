//! Loudness and emotion, live.

use kinerig_anim::{Diagnostic, Result};
use kinerig_math::Real;

use crate::emotion::{CALM, Emotion, EmotionModel, HISTORY_FRAMES, Timbre};
use crate::features::FeatureExtractor;
use crate::loudness::next_loudness;

/// The audio frames between two estimates of emotion.
const ESTIMATE_INTERVAL: usize = 10;

/// Hears a voice as it plays, and tells its loudness and emotion, for the host to feed to a rig's inputs.
///
/// Only [`Listener::new`] allocates, so the rest may run on an audio thread. The results do not depend on how the
/// samples are cut into calls.
#[derive(Clone)]
pub struct Listener {
    extractor: FeatureExtractor,
    channels: usize,
    /// The channels received so far of a sample that the last call left incomplete.
    pending: Vec<f32>,
    state: EmotionState,
}

#[derive(Clone)]
struct EmotionState {
    model: EmotionModel,
    history: Vec<Timbre>,
    loudness: f32,
    estimate: Emotion,
    emotion: Emotion,
}

impl Listener {
    /// For audio of this many samples a second, and channels.
    pub fn new(sample_rate: u32, channels: usize) -> Result<Self> {
        if !(1..=256).contains(&channels) {
            return Err(Diagnostic::error(format!("there are {channels} channels, and must be from 1 to 256")).into());
        }
        let model = EmotionModel::embedded();
        let history = Vec::with_capacity(HISTORY_FRAMES);
        let state = EmotionState { model, history, loudness: 0.0, estimate: CALM, emotion: CALM };
        Ok(Self {
            extractor: FeatureExtractor::new(sample_rate)?,
            channels,
            pending: Vec::with_capacity(channels),
            state,
        })
    }

    /// Takes interleaved samples within −1…1. Go on with zeros when a line ends, so that it comes to rest.
    pub fn hear(&mut self, samples: &[f32]) {
        for &sample in samples {
            self.pending.push(sample);
            if self.pending.len() == self.channels {
                self.extractor
                    .push(&self.pending, |frame| self.state.push_frame(Timbre::from_frame(frame), frame.power));
                self.pending.clear();
            }
        }
    }

    /// The loudness within 0…1, as in a [`Take`](kinerig_anim::Take). It lags by 30 ms.
    pub fn loudness(&self) -> f32 {
        self.state.loudness
    }

    /// The emotion of the last three seconds, in the order of [`Take::EMOTIONS`](kinerig_anim::Take::EMOTIONS).
    pub fn emotion(&self) -> [f32; 5] {
        self.state.emotion
    }
}

impl EmotionState {
    fn push_frame(&mut self, timbre: Timbre, power: f32) {
        self.loudness = next_loudness(self.loudness, power);
        self.history.push(timbre);
        if self.history.len().is_multiple_of(ESTIMATE_INTERVAL) {
            self.estimate = self.model.estimate(&self.history);
        }
        if self.history.len() == HISTORY_FRAMES {
            self.history.drain(..ESTIMATE_INTERVAL);
        }
        // Adding 1 rounds a fading value to 0 before it gets denormal, and slow.
        self.emotion = std::array::from_fn(|i| (self.emotion[i].mix(self.estimate[i], 0.05) + 1.0) - 1.0);
    }
}

impl std::fmt::Debug for Listener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Listener").field("loudness", &self.loudness()).finish_non_exhaustive()
    }
}
