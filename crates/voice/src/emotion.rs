//! Emotion from a few seconds of voice: statistics of pitch, timbre and rhythm, and a logistic regression on them.
//!
//! Nothing here depends on the recording's gain.

use std::f32::consts::PI;
use std::sync::LazyLock;

use kinerig_math::Real;
use kinerig_playback::matching::{Kind, Stored};
use serde::{Deserialize, Serialize};

use crate::features::{AudioFrame, BANDS};
use crate::loudness::decibels;

/// The most audio frames that one estimate is made from.
pub const HISTORY_FRAMES: usize = 300;
/// Joy, anger, sorrow and calm.
pub const CLASSES: usize = 4;
/// A weight for each class, and then the excitement.
pub type Emotion = [f32; CLASSES + 1];
pub const CALM: Emotion = [0.0, 0.0, 0.0, 1.0, 0.0];
const CEPSTRA: usize = 14;
/// The bands at which the broad parts of the spectrum meet.
const BAND_GROUPS: [usize; 7] = [0, 5, 10, 15, 21, 27, BANDS];
pub const FEATURES: usize = 23 + 2 * 6 + 4 + 4 + 3 + 6;
pub type Features = [f32; FEATURES];

/// The features of one audio frame that emotion is estimated from.
#[derive(Clone, Copy, Default)]
pub struct Timbre {
    /// In decibels of full scale.
    level: f32,
    pitch: f32,
    periodicity: f32,
    cepstra: [f32; CEPSTRA],
    parts: [f32; 6],
}

impl Timbre {
    pub fn from_frame(frame: &AudioFrame) -> Self {
        static COSINES: LazyLock<[[f32; BANDS]; CEPSTRA]> = LazyLock::new(|| {
            let cosine =
                |k: usize, band: usize| Real::sin_cos(PI * (k + 1) as f32 * (band as f32 + 0.5) / BANDS as f32).1;
            std::array::from_fn(|k| std::array::from_fn(|band| cosine(k, band) / BANDS as f32))
        });
        let floor = frame.bands.iter().sum::<f32>() * 1e-5 + 1e-20;
        let logs = frame.bands.map(|power| Real::ln(power + floor));
        let cepstra = COSINES.each_ref().map(|cosines| crate::dot::dot(cosines, &logs));
        let parts = std::array::from_fn(|part| {
            frame.bands[BAND_GROUPS[part]..BAND_GROUPS[part + 1]].iter().sum::<f32>() + floor
        });
        Self { level: decibels(frame.power), pitch: frame.pitch, periodicity: frame.periodicity, cepstra, parts }
    }

    fn is_periodic(&self) -> bool {
        self.periodicity > 0.6
    }

    fn power(&self) -> f32 {
        self.parts.iter().sum()
    }
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0f32), |(sum, count), x| (sum + x, count + 1.0));
    sum / count.max(1.0)
}

/// The value that `percent` percent of the values lie below.
fn percentile(values: impl Iterator<Item = f32>, percent: usize) -> f32 {
    let mut sorted = [0.0; HISTORY_FRAMES];
    let mut count = 0;
    for (slot, value) in sorted.iter_mut().zip(values) {
        *slot = value;
        count += 1;
    }
    sorted[..count].sort_unstable_by(f32::total_cmp);
    sorted[count * percent / 100]
}

type Measure<'a> = &'a dyn Fn(&Timbre) -> f32;

/// The frames that pass a test.
#[derive(Clone, Copy)]
struct Selection<'a>(&'a [Timbre], &'a dyn Fn(&Timbre) -> bool);

impl<'a> Selection<'a> {
    fn values(self, of: Measure<'a>) -> impl DoubleEndedIterator<Item = f32> {
        self.0.iter().filter(move |timbre| self.1(timbre)).map(of)
    }

    /// The measure at each three consecutive frames that all pass the test.
    fn triples(self, of: Measure<'a>) -> impl Iterator<Item = [f32; 3]> {
        self.0
            .array_windows()
            .filter(move |run| run.iter().all(self.1))
            .map(move |run: &[Timbre; 3]| run.each_ref().map(of))
    }

    fn count(self) -> f32 {
        self.values(&|_| 1.0).sum()
    }

    fn mean(self, of: Measure<'_>) -> f32 {
        mean(self.values(of))
    }

    fn standard_deviation(self, of: Measure<'_>) -> f32 {
        let middle = self.mean(of);
        mean(self.values(of).map(|x| (x - middle) * (x - middle))).sqrt()
    }

    fn correlation(self, a: Measure<'_>, b: Measure<'_>) -> f32 {
        let first = self.mean(a);
        let second = self.mean(b);
        self.mean(&|timbre| (a(timbre) - first) * (b(timbre) - second))
            / (self.standard_deviation(a) * self.standard_deviation(b) + 1e-6)
    }

    fn change(self, of: Measure<'_>) -> f32 {
        mean(self.triples(of).map(|[a, _, c]| (c - a).abs()))
    }

    fn roughness(self, of: Measure<'_>) -> f32 {
        percentile(self.triples(of).map(|[a, b, c]| (a + c - 2.0 * b).abs()), 50)
    }
}

/// The features of at most [`HISTORY_FRAMES`] frames, and the confidence in them: 0 with no voice, and 1 with a third of a
/// second of it.
pub fn features(history: &[Timbre]) -> (Features, f32) {
    let peak = history.iter().map(|timbre| timbre.level).fold(-60.0, f32::max);
    let loud = Selection(history, &|timbre| timbre.level > peak - 32.0);
    let strong = Selection(history, &|timbre| timbre.level > peak - 12.0);
    let voiced = Selection(history, &|timbre| timbre.level > peak - 25.0 && timbre.is_periodic());
    let unvoiced = Selection(history, &|timbre| loud.1(timbre) && !timbre.is_periodic());
    let [pitch, level, periodicity]: [Measure<'_>; 3] =
        [&|timbre| timbre.pitch, &|timbre| timbre.level, &|timbre| timbre.periodicity];
    let [low, middle, high] = [15, 50, 90].map(|percent| percentile(voiced.values(pitch), percent));
    let slopes = || voiced.triples(pitch).map(|[a, _, c]| c - a).filter(|slope| slope.abs() < 3.0);
    let span = history.iter().rposition(loud.1).unwrap_or(0) - history.iter().position(loud.1).unwrap_or(0) + 1;
    let cepstrum = |k: usize| move |timbre: &Timbre| timbre.cepstra[k];
    let prosody: [f32; 23] = [
        low,
        middle,
        high,
        (high - low).min(15.0),
        mean(slopes().filter(|&slope| slope > 0.0)),
        mean(slopes().filter(|&slope| slope < 0.0)),
        mean(slopes()),
        percentile(voiced.values(pitch).take(15), 50) - middle,
        percentile(voiced.values(pitch).rev().take(15), 50) - middle,
        voiced.mean(periodicity),
        strong.mean(periodicity),
        loud.mean(periodicity),
        voiced.count() / loud.count().max(1.0),
        loud.count() / span as f32,
        loud.standard_deviation(level),
        voiced.standard_deviation(level),
        voiced.mean(level) - peak,
        unvoiced.mean(&|timbre| timbre.level - peak),
        voiced.correlation(pitch, level),
        voiced.correlation(&cepstrum(0), level),
        voiced.roughness(pitch),
        voiced.roughness(level),
        mean((4..CEPSTRA).map(|k| voiced.standard_deviation(&cepstrum(k)))),
    ];
    let all =
        (prosody.into_iter())
            .chain((0..6).map(|part| strong.mean(&|timbre| Real::ln(timbre.parts[part] / timbre.power()))))
            .chain((0..6).map(|part| {
                decibels(voiced.mean(&|timbre| timbre.parts[part]) / (voiced.mean(&Timbre::power) + 1e-20))
            }))
            .chain((0..4).flat_map(|k| [strong.mean(&cepstrum(k)), voiced.standard_deviation(&cepstrum(k))]))
            .chain((0..3).map(|k| unvoiced.mean(&cepstrum(k))))
            .chain((0..6).map(|k| loud.change(&cepstrum(k))));
    let mut features = [0.0; FEATURES];
    features.iter_mut().zip(all).for_each(|(slot, x)| *slot = x);
    // A hum is periodic too, but its timbre is steady.
    let variation = (voiced.standard_deviation(&cepstrum(1)) * 10.0 - 1.0).clamp(0.0, 1.0);
    (features, ((voiced.count() - 3.0) / 30.0).clamp(0.0, 1.0) * variation)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EmotionModel {
    /// For each feature: its mean, the inverse of its spread, and its weight for each class.
    pub features: Vec<(f32, f32, [f32; CLASSES])>,
    pub biases: [f32; CLASSES],
}

impl Stored for EmotionModel {
    const KIND: Kind = Kind { magic: b"KRGEMOTE", version: 1, name: "emotion model" };

    fn check(&self) -> Result<(), &'static str> {
        let floats = self.features.iter().flat_map(|(mean, scale, weights)| weights.iter().chain([mean, scale]));
        let is_valid = self.features.len() == FEATURES && floats.chain(&self.biases).all(|x| x.abs() < 1e9);
        is_valid.then_some(()).ok_or("its weights are faulty")
    }
}

impl EmotionModel {
    pub fn embedded() -> Self {
        Self::decode(kinerig_assets::EMOTION_MODEL).expect("the embedded model is sound")
    }

    /// Each feature's z-score, clamped so that one far from all training data has a bounded effect.
    pub fn standardise(&self, features: &Features) -> Features {
        std::array::from_fn(|i| ((features[i] - self.features[i].0) * self.features[i].1).clamp(-3.0, 3.0))
    }

    pub fn logits(&self, standardised: &Features) -> [f32; CLASSES] {
        let terms =
            |class: usize| standardised.iter().zip(&self.features).map(move |(x, feature)| x * feature.2[class]);
        std::array::from_fn(|class| self.biases[class] + terms(class).sum::<f32>())
    }

    /// The emotion of these frames. It fades to calm when they hold little voice.
    pub fn estimate(&self, history: &[Timbre]) -> Emotion {
        let (features, confidence) = features(history);
        let mut logits = self.logits(&self.standardise(&features));
        let arousal = 0.5 * (logits[0] + logits[1] - logits[2] - logits[3]);
        softmax(&mut logits);
        let [joy, anger, sorrow, calm] = logits;
        let emotion = [joy, anger, sorrow, calm, 1.0 / (1.0 + Real::exp((1.0 - 0.4 * arousal).min(80.0)))];
        std::array::from_fn(|index| CALM[index].mix(emotion[index], confidence))
    }
}

/// Turns logits into probabilities, in place.
pub fn softmax(logits: &mut [f32]) {
    let max = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|x| *x = Real::exp((*x - max).max(-30.0)));
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|x| *x /= sum);
}
