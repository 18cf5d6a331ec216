//! Loudness and emotion, live.

use kinerig_anim::{Diagnostic, Result};
use kinerig_math::Real;

use crate::emotion::{CALM, Emotion, EmotionModel, MEMORY, Timbre};
use crate::features::FeatureExtractor;
use crate::loudness::next_loudness;

/// The moments between two estimates of emotion.
const EVERY: usize = 10;

/// Hears a voice as it plays, and tells its loudness and emotion, for the host to feed to a rig's inputs.
///
/// Only [`Listener::new`] allocates, so the rest may run on an audio thread. The results do not depend on how the
/// samples are cut into calls.
#[derive(Clone)]
pub struct Listener {
    ear: FeatureExtractor,
    channels: usize,
    /// The channels of a sample that the last call ended within.
    pending: Vec<f32>,
    mind: EmotionState,
}

#[derive(Clone)]
struct EmotionState {
    model: EmotionModel,
    heard: Vec<Timbre>,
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
        let heard = Vec::with_capacity(MEMORY);
        let mind = EmotionState { model, heard, loudness: 0.0, estimate: CALM, emotion: CALM };
        Ok(Self { ear: FeatureExtractor::new(sample_rate)?, channels, pending: Vec::with_capacity(channels), mind })
    }

    /// Takes interleaved samples within −1…1. Go on with zeros when a line ends, so that it comes to rest.
    pub fn hear(&mut self, samples: &[f32]) {
        for &sample in samples {
            self.pending.push(sample);
            if self.pending.len() == self.channels {
                self.ear.push(&self.pending, |moment| self.mind.note(Timbre::of(moment), moment.power));
                self.pending.clear();
            }
        }
    }

    /// Within 0…1, as in a [`Take`](crate::anim::Take). It lags by 30 ms.
    pub fn loudness(&self) -> f32 {
        self.mind.loudness
    }

    /// That of the last three seconds, in the order of [`Take::EMOTIONS`](crate::anim::Take::EMOTIONS).
    pub fn emotion(&self) -> [f32; 5] {
        self.mind.emotion
    }
}

impl EmotionState {
    fn note(&mut self, timbre: Timbre, power: f32) {
        self.loudness = next_loudness(self.loudness, power);
        self.heard.push(timbre);
        if self.heard.len().is_multiple_of(EVERY) {
            self.estimate = self.model.estimate(&self.heard);
        }
        if self.heard.len() == MEMORY {
            self.heard.drain(..EVERY);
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
