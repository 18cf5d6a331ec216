//! Turns audio samples into frames of features, one every 10 ms.

use std::f32::consts::TAU;
use std::ops::RangeInclusive;

use kinerig_anim::Diagnostic;
use kinerig_math::Real;

use crate::dot::dot;
use crate::resample::Resampler;

pub const BANDS: usize = 32;
/// Samples a second, once resampled.
pub const SAMPLE_RATE: u32 = 16_000;
const RATES: RangeInclusive<u32> = 1000..=768_000;
/// Samples between two frames.
const HOP: usize = 160;
/// Samples in the spectrum's window.
const WINDOW: usize = 400;
/// Samples that one frame is computed from. The pitch needs more than the spectrum.
const SPAN: usize = 640;
/// The periods that count as a pitch, in pairs of samples: 62 to 615 Hz.
const PERIODS: RangeInclusive<usize> = 13..=128;

/// The features of the audio around one point in time.
#[derive(Clone, Copy)]
pub struct AudioFrame {
    /// Power on the mel scale, with the treble raised by 6 dB an octave.
    pub bands: [f32; BANDS],
    /// The mean square.
    pub power: f32,
    /// In semitones above 100 Hz.
    pub pitch: f32,
    /// The normalised correlation of the signal with itself one period later, up to 1.
    pub periodicity: f32,
}

#[derive(Clone)]
pub struct FeatureExtractor {
    resampler: Resampler,
    window: [f32; WINDOW],
    /// Each band's first bin, and its weights from there.
    filters: Vec<(usize, Vec<f32>)>,
    samples: [f32; SPAN],
    filled: usize,
}

impl FeatureExtractor {
    pub fn new(rate: u32) -> Result<Self, Diagnostic> {
        if !RATES.contains(&rate) {
            let (min, max) = RATES.into_inner();
            return Err(Diagnostic::error(format!("the sample rate is {rate} Hz, and must be from {min} to {max}")));
        }
        let window = std::array::from_fn(|i| 0.5 - 0.5 * Real::sin_cos(TAU * (i as f32 + 0.5) / WINDOW as f32).1);
        let mel = |hertz: f32| Real::ln(1.0 + hertz / 700.0);
        let filter = |band: usize| {
            let weight = |bin: usize| {
                let position = (mel(bin as f32 * 31.25) - mel(50.0)) / (mel(7600.0) - mel(50.0)) * (BANDS + 1) as f32;
                let emphasis = 1.9409 - 1.94 * Real::sin_cos(TAU * bin as f32 / 512.0).1;
                (1.0 - (position - (band + 1) as f32).abs()) * emphasis / (256.0 * 0.375 * WINDOW as f32)
            };
            let first = (1..256).find(|&bin| weight(bin) > 0.0).unwrap_or(1);
            (first, (first..256).map(weight).take_while(|&weight| weight > 0.0).collect())
        };
        let resampler = Resampler::new(rate, SAMPLE_RATE);
        let filters = (0..BANDS).map(filter).collect();
        Ok(Self { resampler, window, filters, samples: [0.0; SPAN], filled: SPAN / 2 })
    }

    /// Takes one sample of each channel, and calls `on_frame` with each frame that this completes. Frame `k` is centred
    /// on the time `k / 100`, and so is complete 20 ms after that.
    pub fn push(&mut self, channels: &[f32], mut on_frame: impl FnMut(&AudioFrame)) {
        let sample = channels.iter().sum::<f32>() / channels.len() as f32;
        let sample = if (1e-9..1e6).contains(&sample.abs()) { sample } else { 0.0 };
        let Self { resampler, window, filters, samples, filled } = self;
        resampler.push(sample, |sample| {
            samples[*filled] = sample;
            *filled += 1;
            if *filled == SPAN {
                on_frame(&analyse_frame(samples, window, filters));
                samples.copy_within(HOP.., 0);
                *filled -= HOP;
            }
        });
    }
}

fn analyse_frame(samples: &[f32; SPAN], window: &[f32; WINDOW], filters: &[(usize, Vec<f32>)]) -> AudioFrame {
    let middle = &samples[(SPAN - WINDOW) / 2..][..WINDOW];
    let mut windowed = [0.0; 512];
    let mean = dot(middle, window) / (0.5 * WINDOW as f32);
    (0..WINDOW).for_each(|index| windowed[index] = (middle[index] - mean) * window[index]);
    let power = dot(&windowed, &windowed) / (0.375 * WINDOW as f32);
    let spectrum = microfft::real::rfft_512(&mut windowed).map(|bin| bin.re * bin.re + bin.im * bin.im);
    let bands = std::array::from_fn(|band| dot(&filters[band].1, &spectrum[filters[band].0..]));
    let (pitch, periodicity) = estimate_pitch(&std::array::from_fn(|pair| {
        (0..4).map(|tap| samples[(2 * pair + tap).min(SPAN - 1)]).sum::<f32>() * 0.25 - mean
    }));
    AudioFrame { bands, power, pitch, periodicity }
}

/// The pitch and the periodicity, by normalised cross-correlation. A short period is preferred a little, since its
/// multiples fit as well.
fn estimate_pitch(pairs: &[f32; SPAN / 2]) -> (f32, f32) {
    const LENGTH: usize = 184;
    let mut energy = [0.0; SPAN / 2 + 1];
    (0..SPAN / 2).for_each(|index| energy[index + 1] = energy[index] + f64::from(pairs[index] * pairs[index]));
    let correlation = |period: usize| {
        let starts = [0, period].map(|shift| (SPAN / 2 - LENGTH - period) / 2 + shift);
        let [first, second] = starts.map(|start| energy[start + LENGTH] - energy[start]);
        dot(&pairs[starts[0]..][..LENGTH], &pairs[starts[1]..]) / ((first * second).sqrt() as f32 + 1e-12)
    };
    let mut best = (0.0, 80.0, 0.0);
    let mut around = [0.0, correlation(PERIODS.start() - 1), correlation(*PERIODS.start())];
    for period in PERIODS {
        around = [around[1], around[2], correlation(period + 1)];
        let [before, here, after] = around;
        if here > before && here >= after {
            let shift = 0.5 * (after - before) / (2.0 * here - before - after).max(1e-6);
            let peak = here + 0.25 * (after - before) * shift;
            let period = period as f32 + shift;
            let score = peak * (1.2 - 0.09 * Real::ln(period));
            best = if score > best.0 { (score, period, peak.min(1.0)) } else { best };
        }
    }
    (Real::ln(80.0 / best.1) * (12.0 / std::f32::consts::LN_2), best.2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buzz_has_its_pitch_and_power() {
        for (rate, hertz) in [(16_000, 80.0), (44_100, 200.0), (22_050, 470.0f32)] {
            let mut extractor = FeatureExtractor::new(rate).unwrap();
            let mut frames = Vec::new();
            for index in 0..rate / 2 {
                let phase = TAU * hertz * index as f32 / rate as f32;
                extractor.push(&[0.3 * phase.sin() + 0.4 * (2.0 * phase).sin(); 2], |frame| frames.push(*frame));
            }
            for AudioFrame { pitch, periodicity, power, .. } in &frames[5..] {
                assert!((pitch - 12.0 * (hertz / 100.0).log2()).abs() < 0.1 && *periodicity > 0.95, "{hertz}: {pitch}");
                assert!((power / 0.125 - 1.0).abs() < 0.3, "{power}");
            }
        }
    }
}
