//! How well each moment fits each state of each sound.

use kinerig_anim::matching::{Kind, Layer, Stored, check_network};
use kinerig_math::{InstructionSet, Real};
use kinerig_solve::network::Network;
use kinerig_voice::features::{AudioFrame, BANDS};
use kinerig_voice::{RATE, decibels};
use serde::{Deserialize, Serialize};

use super::sounds::STATES;

/// The moments around its own that the network hears.
const CONTEXT: [f32; 13] = [-11.0, -8.0, -5.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 5.0, 8.0, 11.0];
pub(super) const INPUTS: usize = CONTEXT.len() * BANDS;
/// The recording's level and colour are measured over blocks of this many moments, this many blocks to either side.
const BLOCK: usize = 50;
const REACH: usize = 8;
/// No state fits a moment worse than the best by more than this, so that one odd moment decides little.
pub(super) const WORST: f32 = -12.0;

pub(super) type Bands = [f32; BANDS];
/// Logarithms of likelihoods, with the best at 0.
pub(super) type Fits = [f32; STATES];

#[derive(Serialize, Deserialize)]
pub(super) struct SoundModel(pub Vec<Layer>);

impl Stored for SoundModel {
    const KIND: Kind = Kind { magic: b"KRGSOUND", version: 1, name: "sound model" };

    fn check(&self) -> Result<(), &'static str> {
        check_network(&self.0, INPUTS, STATES)
    }
}

fn around<T>(blocks: &[T], block: usize) -> &[T] {
    &blocks[block.saturating_sub(REACH)..(block + REACH + 1).min(blocks.len())]
}

/// Turns powers into logarithms, less their mean over the loud moments nearby. That takes out the gain and the
/// microphone.
pub(super) fn normalise(moments: &mut [Bands]) {
    let total = |bands: &Bands| bands.iter().sum::<f32>();
    let peaks: Vec<f32> = moments.chunks(BLOCK).map(|block| block.iter().map(total).fold(1e-9, f32::max)).collect();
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
    let sums: Vec<(Bands, f32)> = moments.chunks_mut(BLOCK).enumerate().map(sum).collect();
    for (index, block) in moments.chunks_mut(BLOCK).enumerate() {
        let (sums, weight) = (around(&sums, index), around(&sums, index).iter().map(|sum| sum.1).sum::<f32>());
        let mean: Bands = std::array::from_fn(|band| sums.iter().map(|sum| sum.0[band]).sum::<f32>() / weight);
        block.iter_mut().for_each(|bands| *bands = std::array::from_fn(|band| (bands[band] - mean[band]) * 0.35));
    }
}

/// The network's input for one moment, as if time ran at `pace`.
pub(super) fn gather(moments: &[Bands], moment: usize, pace: f32, input: &mut [f32]) {
    for (offset, input) in CONTEXT.iter().zip(input.chunks_mut(BANDS)) {
        let index = moment.saturating_add_signed((offset * pace).round() as isize).min(moments.len() - 1);
        input.copy_from_slice(&moments[index]);
    }
}

impl SoundModel {
    pub fn embedded() -> Self {
        Self::decode(kinerig_assets::SOUND_MODEL).expect("the embedded model is sound")
    }

    pub fn fits(&self, moments: &[AudioFrame]) -> Vec<Fits> {
        let network = Network::new(&self.0);
        let set = InstructionSet::best();
        let mut bands = Vec::from_iter(moments.iter().map(|moment| moment.bands));
        let mut input = [0.0; INPUTS];
        normalise(&mut bands);
        let fit = |(index, is_silent): (usize, bool)| {
            let mut fits = [2.0 * WORST; STATES];
            if is_silent {
                fits[0] = 0.0;
                return fits;
            }
            gather(&bands, index, 1.0, &mut input);
            network.run(set, &input, &mut fits);
            let best = fits.iter().copied().fold(f32::MIN, f32::max);
            fits.map(|fit| (fit - best).max(WORST))
        };
        voiceless(moments).enumerate().map(fit).collect()
    }
}

/// For each moment, whether all around it is too faint to hear, or too steady to be speech.
fn voiceless(moments: &[AudioFrame]) -> impl Iterator<Item = bool> {
    let range = |block: &[AudioFrame]| {
        let levels = block
            .chunks(5)
            .map(|part| part.iter().map(|m| m.bands.iter().sum::<f32>()).sum::<f32>() / part.len() as f32);
        levels.map(decibels).fold((f32::MAX, f32::MIN), |(low, high), level| (low.min(level), high.max(level)))
    };
    let ranges: Vec<(f32, f32)> = moments.chunks(BLOCK).map(range).collect();
    moments.chunks(BLOCK).enumerate().flat_map(move |(index, block)| {
        let (low, high) = around(&ranges, index).iter().fold(ranges[index], |a, b| (a.0.min(b.0), a.1.max(b.1)));
        std::iter::repeat_n(ranges[index].1 < -85.0 || high - low < 5.0, block.len())
    })
}

/// The times at which a pitch holds for a few moments, in order.
pub(super) fn voiced_times(moments: &[AudioFrame]) -> Vec<f64> {
    let is_held = |pair: &[AudioFrame]| pair[0].periodicity > 0.7 && (pair[0].pitch - pair[1].pitch).abs() < 1.0;
    let runs = moments.windows(5).enumerate().filter(|(_, run)| run.windows(2).all(is_held));
    runs.map(|(moment, _)| moment as f64 / f64::from(RATE)).collect()
}
