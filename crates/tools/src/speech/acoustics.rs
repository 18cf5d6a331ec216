//! The acoustic model: the likelihood of each state of each phone class in each audio frame.

use kinerig_anim::CollectVec;
use kinerig_math::{InstructionSet, Real};
use kinerig_playback::matching::{Kind, Layer, Stored, check_network};
use kinerig_solve::network::Network;
use kinerig_voice::features::{AudioFrame, BANDS};
use kinerig_voice::{RATE, decibels};
use serde::{Deserialize, Serialize};

use super::sounds::STATES;

/// The offsets of the frames that make up the network's input for one frame.
const CONTEXT: [f32; 13] = [-11.0, -8.0, -5.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 5.0, 8.0, 11.0];
pub(super) const INPUTS: usize = CONTEXT.len() * BANDS;
/// The recording's level and colour are measured over blocks of this many frames, this many blocks to either side.
const BLOCK: usize = 50;
const REACH: usize = 8;
/// No state fits a frame worse than the best by more than this, so that one odd frame decides little.
pub(super) const MIN_LOG_LIKELIHOOD: f32 = -12.0;

pub(super) type Bands = [f32; BANDS];
/// Logarithms of likelihoods, with the best at 0.
pub(super) type LogLikelihoods = [f32; STATES];

#[derive(Serialize, Deserialize)]
pub(super) struct AcousticModel(pub Vec<Layer>);

impl Stored for AcousticModel {
    const KIND: Kind = Kind { magic: b"KRGSOUND", version: 1, name: "sound model" };

    fn check(&self) -> Result<(), &'static str> {
        check_network(&self.0, INPUTS, STATES)
    }
}

fn around<T>(blocks: &[T], block: usize) -> &[T] {
    &blocks[block.saturating_sub(REACH)..(block + REACH + 1).min(blocks.len())]
}

/// Turns powers into logarithms, less their mean over the loud frames nearby. That takes out the gain and the
/// microphone.
pub(super) fn normalise(audio_frames: &mut [Bands]) {
    let total = |bands: &Bands| bands.iter().sum::<f32>();
    let peaks: Vec<f32> =
        audio_frames.chunks(BLOCK).map(|block| block.iter().map(total).fold(1e-9, f32::max)).collect_vec();
    let sum = |(index, block): (usize, &mut [Bands])| {
        let peak = around(&peaks, index).iter().copied().fold(0.0, f32::max);
        let mut sums = ([0.0; BANDS], 0.0);
        for bands in block {
            let weight = 1e-6 + total(bands) / (total(bands) + peak * 2e-3);
            *bands = bands.map(|power| Real::ln(power + peak * 5e-7));
            sums = (std::array::from_fn(|band| sums.0[band] + bands[band] * weight), sums.1 + weight);
        }
        sums
    };
    let sums: Vec<(Bands, f32)> = audio_frames.chunks_mut(BLOCK).enumerate().map(sum).collect_vec();
    for (index, block) in audio_frames.chunks_mut(BLOCK).enumerate() {
        let sums = around(&sums, index);
        let weight = sums.iter().map(|sum| sum.1).sum::<f32>();
        let mean: Bands = std::array::from_fn(|band| sums.iter().map(|sum| sum.0[band]).sum::<f32>() / weight);
        block.iter_mut().for_each(|bands| *bands = std::array::from_fn(|band| (bands[band] - mean[band]) * 0.35));
    }
}

/// The network's input for one frame, as if time ran at `pace`.
pub(super) fn gather_context(audio_frames: &[Bands], frame: usize, pace: f32, input: &mut [f32]) {
    for (offset, input) in CONTEXT.iter().zip(input.chunks_mut(BANDS)) {
        let index = frame.saturating_add_signed((offset * pace).round() as isize).min(audio_frames.len() - 1);
        input.copy_from_slice(&audio_frames[index]);
    }
}

impl AcousticModel {
    pub fn embedded() -> Self {
        Self::decode(kinerig_assets::SOUND_MODEL).expect("the embedded model is sound")
    }

    pub fn log_likelihoods(&self, audio_frames: &[AudioFrame]) -> Vec<LogLikelihoods> {
        let network = Network::new(&self.0);
        let set = InstructionSet::best();
        let mut bands = audio_frames.iter().map(|frame| frame.bands).collect_vec();
        let mut input = [0.0; INPUTS];
        normalise(&mut bands);
        let score = |(index, is_silent): (usize, bool)| {
            let mut log_likelihoods = [2.0 * MIN_LOG_LIKELIHOOD; STATES];
            if is_silent {
                log_likelihoods[0] = 0.0;
                return log_likelihoods;
            }
            gather_context(&bands, index, 1.0, &mut input);
            network.run(set, &input, &mut log_likelihoods);
            let best = log_likelihoods.iter().copied().fold(f32::MIN, f32::max);
            log_likelihoods.map(|score| (score - best).max(MIN_LOG_LIKELIHOOD))
        };
        silent_frames(audio_frames).enumerate().map(score).collect_vec()
    }
}

/// For each frame, whether all around it is too faint to hear, or too steady to be speech.
fn silent_frames(audio_frames: &[AudioFrame]) -> impl Iterator<Item = bool> {
    let range = |block: &[AudioFrame]| {
        let levels = block
            .chunks(5)
            .map(|part| part.iter().map(|m| m.bands.iter().sum::<f32>()).sum::<f32>() / part.len() as f32);
        levels.map(decibels).fold((f32::MAX, f32::MIN), |(low, high), level| (low.min(level), high.max(level)))
    };
    let ranges: Vec<(f32, f32)> = audio_frames.chunks(BLOCK).map(range).collect_vec();
    audio_frames.chunks(BLOCK).enumerate().flat_map(move |(index, block)| {
        let (low, high) = around(&ranges, index).iter().fold(ranges[index], |a, b| (a.0.min(b.0), a.1.max(b.1)));
        std::iter::repeat_n(ranges[index].1 < -85.0 || high - low < 5.0, block.len())
    })
}

/// The times at which a pitch holds for a few frames, in order.
pub(super) fn voiced_times(audio_frames: &[AudioFrame]) -> Vec<f64> {
    let is_held = |pair: &[AudioFrame]| pair[0].periodicity > 0.7 && (pair[0].pitch - pair[1].pitch).abs() < 1.0;
    let runs = audio_frames.windows(5).enumerate().filter(|(_, run)| run.windows(2).all(is_held));
    runs.map(|(frame, _)| frame as f64 / f64::from(RATE)).collect_vec()
}
