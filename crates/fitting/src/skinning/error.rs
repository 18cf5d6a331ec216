//! How far a skin is from its examples.

use glam::Vec3;
use kinerig_math::{InstructionSet, Lane, LaneTask, V3, WIDTH, WideRow};
use serde::Serialize;

use super::samples::{Bones, Samples, lanes, load, vector};
use super::weights::Weights;
use crate::parallel::Workers;

/// Distances between skinned vertices and their goals, over all vertices and frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SkinError {
    /// The root of the mean square.
    pub rms: f64,
    /// The 99th percentile, rounded up by at most 1%.
    pub p99: f64,
    /// The largest.
    pub worst: f64,
}

/// A squared distance's bin is its bits without this many.
const DROPPED_BITS: u32 = 17;

struct Histogram {
    bins: Vec<f32>,
    worst: f32,
    /// Each vertex's sum of squares.
    sums: Vec<f32>,
}

struct Task<'a>(&'a Samples, &'a Bones, usize, &'a [Weights], &'a mut Histogram);

impl LaneTask for Task<'_> {
    #[inline(always)]
    fn run<L: Lane<Row = WideRow>>(self) {
        let Self(samples, bones, first, weights, histogram) = self;
        for (vertex, weights) in (first..).zip(weights) {
            let rest = V3::<L>::splat(samples.rest[vertex].into());
            let mut sum = 0.0;
            for (block, target) in samples.track(vertex).iter().enumerate() {
                let mut deviation = V3::<L>::splat(Vec3::ZERO.into());
                for (bone, weight) in weights.iter() {
                    deviation = deviation
                        + (load::<L>(&bones.track(bone)[block]).point(rest) - vector(target)) * L::splat(weight);
                }
                let row = deviation.dot(deviation).to_row();
                for (frame, &squared) in (block * WIDTH..samples.frames).zip(lanes(&row)) {
                    if !samples.counts_fully(frame) {
                        continue;
                    }
                    histogram.bins[(squared.abs().to_bits() >> DROPPED_BITS) as usize] += samples.masses[vertex];
                    sum += squared;
                    histogram.worst = histogram.worst.max(squared);
                }
            }
            histogram.sums.push(sum);
        }
    }
}

/// The error, and each vertex's own RMS, times `unit`, over the frames that count fully.
pub fn measure_error(
    samples: &Samples,
    bones: &Bones,
    weights: &[Weights],
    unit: f64,
    workers: &Workers,
) -> (SkinError, Vec<f32>) {
    const CHUNK: usize = 4096;
    let set = InstructionSet::best();
    let histograms = workers.map(weights.chunks(CHUNK).enumerate(), |(index, weights)| {
        let mut histogram = Histogram { bins: vec![0.0; 1 << (31 - DROPPED_BITS)], worst: 0.0, sums: Vec::new() };
        set.run(Task(samples, bones, index * CHUNK, weights, &mut histogram));
        histogram
    });
    let frames = samples.full_frames();
    let count = samples.masses.iter().map(|&mass| f64::from(mass)).sum::<f64>() * frames as f64;
    let sums = || histograms.iter().flat_map(|histogram| &histogram.sums);
    let total: f64 = sums().zip(&samples.masses).map(|(sum, mass)| f64::from(sum * mass)).sum();
    let worst = histograms.iter().map(|histogram| histogram.worst).fold(0.0, f32::max);
    let mut below = 0.0;
    let bin = (0..1u32 << (31 - DROPPED_BITS)).find(|&bin| {
        below += histograms.iter().map(|histogram| f64::from(histogram.bins[bin as usize])).sum::<f64>();
        below >= 0.99 * count
    });
    let p99 = bin.map_or(worst, |bin| worst.min(f32::from_bits((bin + 1) << DROPPED_BITS)));
    let [rms, p99, worst] = [total / count, p99.into(), worst.into()].map(|squared| squared.sqrt() * unit);
    (SkinError { rms, p99, worst }, sums().map(|sum| (sum / frames as f32).sqrt() * unit as f32).collect())
}
