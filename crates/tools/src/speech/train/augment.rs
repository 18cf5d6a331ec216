//! Data augmentation: makes a few voices in one studio sound like many voices in many places.

use std::f32::consts::{PI, TAU};

use kinerig_anim::CollectVec;
use kinerig_math::{Random, Real};
use kinerig_voice::features::{AudioFrame, BANDS, FeatureExtractor, SAMPLE_RATE};

use crate::speech::acoustics::Bands;

/// Two seconds of hiss, rumble, hum or a tone, which may start late.
pub(super) fn noise(random: &mut Random) -> Vec<AudioFrame> {
    let mut audio_frames = Vec::new();
    let mut low = 0.0;
    let dullness = 1.0 - Real::exp(-5.0 * random.uniform());
    let tone = f32::from(random.below(3) == 0);
    let hertz = 50.0 * Real::exp(4.0 * random.uniform());
    let hiss = Real::exp(-9.0 * tone * random.uniform());
    let start = random.below(2) * random.below(12_000);
    let Ok(mut extractor) = FeatureExtractor::new(SAMPLE_RATE) else { return audio_frames };
    for index in 0..2 * SAMPLE_RATE as usize {
        low = random.normal().mix(low, dullness);
        let sample = low * hiss + tone * Real::sin_cos(TAU * (hertz * index as f32 / SAMPLE_RATE as f32).fract()).0;
        extractor.push(&[if index < start { 0.0 } else { 0.1 * sample }], |frame| audio_frames.push(*frame));
    }
    audio_frames
}

fn power(decibels: f32) -> f32 {
    Real::exp(decibels * 0.2303)
}

/// Simulates another vocal tract length by stretching the spectrum, and another microphone by a gain on each band.
struct SpectralWarp {
    stretch: f32,
    gains: Bands,
}

impl SpectralWarp {
    fn new(ripples: &[f32], random: &mut Random) -> Self {
        let stretch = 0.1 * (2.0 * random.uniform() - 1.0);
        let heights = ripples.iter().map(|size| size * random.normal()).collect_vec();
        let gains = std::array::from_fn(|band| {
            let wave =
                |(k, height): (usize, &f32)| height * Real::sin_cos(PI * (k + 1) as f32 * band as f32 / BANDS as f32).1;
            power(heights.iter().enumerate().map(wave).sum::<f32>())
        });
        Self { stretch, gains }
    }

    fn of(&self, bands: &Bands) -> Bands {
        std::array::from_fn(|band| {
            let place = (band as f32 + self.stretch * (2 * band).min(18) as f32).clamp(0.0, BANDS as f32 - 1.001);
            bands[place as usize].mix(bands[place as usize + 1], place.fract()) * self.gains[band]
        })
    }
}

/// The same manner, in another voice.
pub(super) fn change_voice(audio_frames: &[AudioFrame], random: &mut Random) -> Vec<AudioFrame> {
    let warp = SpectralWarp::new(&[1.8; 8], random);
    let semitones = 3.5 * random.normal();
    audio_frames
        .iter()
        .map(|frame| AudioFrame { bands: warp.of(&frame.bands), pitch: frame.pitch + semitones, ..*frame })
        .collect_vec()
}

/// The same sounds in another colour, and perhaps in a room, with a noise, or through a telephone.
pub(super) fn augment(audio_frames: &[AudioFrame], noise: &[AudioFrame], random: &mut Random) -> Vec<Bands> {
    let mut warp = SpectralWarp::new(&[3.0; 4], random);
    let top = if random.below(6) == 0 { 24 + random.below(8) } else { BANDS };
    warp.gains.iter_mut().skip(top).zip(1..).for_each(|(gain, above)| *gain *= power(-25.0 * above as f32));
    let mean = |audio_frames: &[AudioFrame]| {
        audio_frames.iter().flat_map(|frame| frame.bands).sum::<f32>() / audio_frames.len() as f32
    };
    let hiss = mean(audio_frames) / (mean(noise) + 1e-12) * power(-8.0 - 52.0 * random.uniform());
    let echo = f32::from(random.below(2) == 0) * power(-22.0 * random.uniform());
    let decay = 0.55 + 0.3 * random.uniform();
    let mut room = [0.0; BANDS];
    let offset = random.below(noise.len());
    let augment_frame = |(index, frame): (usize, &AudioFrame)| {
        let noise = &noise[(index + offset) % noise.len()].bands;
        warp.of(&std::array::from_fn(|band| {
            let heard = frame.bands[band] + echo * room[band] * (0.3 + 1.4 * random.uniform()) + hiss * noise[band];
            room[band] = frame.bands[band].mix(room[band], decay) + 1e-20;
            heard
        }))
    };
    audio_frames.iter().enumerate().map(augment_frame).collect_vec()
}
