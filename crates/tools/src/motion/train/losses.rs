//! What each network is shown, and how its answer is judged. Codes are in units of a feature's mean spread.

use kinerig_fitting::neural::{Gradients, Matrix, Ready};
use kinerig_math::{InstructionSet, Random};

use super::corpus::Corpus;

pub(super) const LATENTS: usize = 32;
/// Examples in one shard of a step.
const SHARD: usize = 96;

fn gathered<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, columns: usize) -> Matrix {
    let mut matrix = Matrix::zeros(rows.len().next_multiple_of(4), columns);
    rows.enumerate().for_each(|(row, values)| matrix.row_mut(row)[..columns].copy_from_slice(&values[..columns]));
    matrix
}

/// Turns an error into the gradient of its length. That keeps to one of several right answers, where the gradient of
/// its square would lead to their mean.
fn by_length(error: &mut [f32], softness: f32) {
    let length = (error.iter().map(|x| x * x).sum::<f32>() + softness * softness).sqrt();
    error.iter_mut().for_each(|x| *x /= length);
}

impl Corpus<'_> {
    fn width(&self) -> usize {
        self.index.width()
    }

    /// The compressor's layer inputs, and the codes of these poses.
    pub fn compress(&self, compressor: &Ready<'_>, poses: &[usize]) -> (Vec<Matrix>, Matrix) {
        let (inputs, latents) =
            compressor.forward(gathered(poses.iter().map(|&pose| &*self.targets[pose]), self.ranges.len()));
        let mut codes = Matrix::zeros(latents.shape().0, self.width() + LATENTS);
        for (row, &pose) in poses.iter().enumerate() {
            let values = self
                .index
                .features(pose)
                .iter()
                .map(|feature| feature * self.gain)
                .chain(latents.row(row).iter().copied());
            codes.row_mut(row).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        }
        (inputs, codes)
    }

    /// Pairs of consecutive poses, so that errors and latents can be asked to change slowly.
    pub fn teach_poses(&self, [compressor, decompressor]: [&Ready<'_>; 2], random: &mut Random) -> Vec<Gradients> {
        let poses: Vec<usize> =
            (0..SHARD / 2).map(|_| self.any_playing(random)).flat_map(|pose| [pose, pose + 1]).collect();
        let (first_inputs, codes) = self.compress(compressor, &poses);
        let code = self.width() + LATENTS;
        let mut noisy = codes.clone();
        // The stepper and the projector give codes that are a little off.
        for (pair, column) in (0..SHARD).step_by(2).flat_map(|pair| (0..code).map(move |column| (pair, column))) {
            let noise = 0.05 * random.normal();
            [pair, pair + 1].into_iter().for_each(|row| noisy.row_mut(row)[column] += noise);
        }
        let (second_inputs, mut slope) = decompressor.forward(noisy);
        for pair in (0..SHARD).step_by(2) {
            let error = |row: usize| -> Vec<f32> {
                (slope.row(row).iter().zip(&self.targets[poses[row]]).zip(&self.weights))
                    .map(|((got, wanted), weight)| (got - wanted) * weight)
                    .collect()
            };
            let mut errors = [pair, pair + 1].map(error);
            let mut change: Vec<f32> =
                errors[1].iter().zip(&errors[0]).map(|(later, earlier)| later - earlier).collect();
            errors.iter_mut().chain([&mut change]).for_each(|error| by_length(error, 1e-3));
            for (row, error, sign) in [(pair, &errors[0], -1.0), (pair + 1, &errors[1], 1.0)] {
                let slopes = error
                    .iter()
                    .zip(&change)
                    .zip(&self.weights)
                    .map(|((error, change), weight)| (error + sign * change) * weight);
                slope
                    .row_mut(row)
                    .iter_mut()
                    .zip(slopes.chain(std::iter::repeat(0.0)))
                    .for_each(|(slot, slope)| *slot = slope);
            }
        }
        let (second, by_code) = decompressor.backward(&second_inputs, slope);
        let mut slope = Matrix::zeros(SHARD, LATENTS);
        for (row, column) in (0..SHARD).flat_map(|row| (self.width()..code).map(move |column| (row, column))) {
            let own = codes.row(row)[column];
            let other = codes.row(row ^ 1)[column];
            slope.row_mut(row)[column - self.width()] = by_code.row(row)[column] + 1e-3 * own + 2e-2 * (own - other);
        }
        vec![compressor.backward(&first_inputs, slope).0, second]
    }

    /// From codes that are off by some noise, a step that also sheds part of it. So errors die away instead of growing.
    pub fn teach_steps(&self, stepper: &Ready<'_>, codes: &Matrix, random: &mut Random) -> Vec<Gradients> {
        let (poses, code): (Vec<usize>, _) =
            ((0..SHARD).map(|_| self.any_playing(random)).collect(), self.width() + LATENTS);
        let mut noisy = gathered(poses.iter().map(|&pose| codes.row(pose)), code);
        let mut wanted = gathered(poses.iter().map(|&pose| codes.row(pose + 1)), code);
        for row in 0..SHARD {
            let size = 0.2 * random.share();
            for (input, wanted) in noisy.row_mut(row)[..code].iter_mut().zip(wanted.row_mut(row)) {
                let noise = size * random.normal();
                *wanted = (*wanted - *input - 0.2 * noise) / STEP_SIZE;
                *input = *input + noise;
            }
        }
        vec![regress(stepper, noisy, &wanted)]
    }

    pub fn teach_searches(
        &self,
        set: InstructionSet,
        projector: &Ready<'_>,
        codes: &Matrix,
        random: &mut Random,
    ) -> Vec<Gradients> {
        let mut queries = Matrix::zeros(SHARD, self.width());
        let found: Vec<usize> =
            (0..SHARD).map(|row| self.any_query(set, random, &mut queries.row_mut(row)[..self.width()])).collect();
        queries.floats_mut().iter_mut().for_each(|feature| *feature *= self.gain);
        vec![regress(projector, queries, &gathered(found.iter().map(|&pose| codes.row(pose)), self.width() + LATENTS))]
    }
}

/// The unit of the stepper's output.
pub(super) const STEP_SIZE: f32 = 0.25;

fn regress(net: &Ready<'_>, inputs: Matrix, wanted: &Matrix) -> Gradients {
    let (inputs, mut slope) = net.forward(inputs);
    slope.floats_mut().iter_mut().zip(wanted.floats()).for_each(|(got, wanted)| *got -= wanted);
    (0..SHARD).for_each(|row| by_length(slope.row_mut(row), 0.05));
    net.backward(&inputs, slope).0
}
