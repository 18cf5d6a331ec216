//! Each network's training batches and loss gradients. A code is a pose's features and latents, in units of a feature's
//! mean spread.

use kinerig_anim::{CollectVec, MapEach};
use kinerig_fitting::neural::{Gradients, Matrix, PreparedNet};
use kinerig_math::{InstructionSet, Random};

use super::training_set::TrainingSet;

pub(super) const LATENTS: usize = 32;
/// Examples in one shard of a step.
const SHARD: usize = 96;

fn gather_rows<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, columns: usize) -> Matrix {
    let mut matrix = Matrix::zeros(rows.len().next_multiple_of(4), columns);
    rows.enumerate().for_each(|(row, values)| matrix.row_mut(row)[..columns].copy_from_slice(&values[..columns]));
    matrix
}

/// Turns an error into the gradient of its length. That keeps to one of several right answers, where the gradient of
/// its square would lead to their mean.
fn length_loss_gradient(error: &mut [f32], softness: f32) {
    let length = (error.iter().map(|x| x * x).sum::<f32>() + softness * softness).sqrt();
    error.iter_mut().for_each(|x| *x /= length);
}

impl TrainingSet<'_> {
    fn width(&self) -> usize {
        self.index.width()
    }

    /// The compressor's layer inputs, and the codes of these poses.
    pub fn compress(&self, compressor: &PreparedNet<'_>, poses: &[usize]) -> (Vec<Matrix>, Matrix) {
        let (inputs, latents) =
            compressor.forward(gather_rows(poses.iter().map(|&pose| &*self.targets[pose]), self.ranges.len()));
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
    pub fn autoencoder_gradients(
        &self,
        [compressor, decompressor]: [&PreparedNet<'_>; 2],
        random: &mut Random,
    ) -> Vec<Gradients> {
        let poses: Vec<usize> =
            (0..SHARD / 2).map(|_| self.random_playable_pose(random)).flat_map(|pose| [pose, pose + 1]).collect_vec();
        let (first_inputs, codes) = self.compress(compressor, &poses);
        let code = self.width() + LATENTS;
        let mut noisy = codes.clone();
        // The stepper and the projector give codes that are a little off.
        for (pair, column) in (0..SHARD).step_by(2).flat_map(|pair| (0..code).map(move |column| (pair, column))) {
            let noise = 0.05 * random.normal();
            [pair, pair + 1].into_iter().for_each(|row| noisy.row_mut(row)[column] += noise);
        }
        let (second_inputs, mut gradient) = decompressor.forward(noisy);
        for pair in (0..SHARD).step_by(2) {
            let error = |row: usize| -> Vec<f32> {
                (gradient.row(row).iter().zip(&self.targets[poses[row]]).zip(&self.weights))
                    .map(|((got, target), weight)| (got - target) * weight)
                    .collect_vec()
            };
            let mut errors = [pair, pair + 1].map_each(error);
            let mut change: Vec<f32> =
                errors[1].iter().zip(&errors[0]).map(|(later, earlier)| later - earlier).collect_vec();
            errors.iter_mut().chain([&mut change]).for_each(|error| length_loss_gradient(error, 1e-3));
            for (row, error, sign) in [(pair, &errors[0], -1.0), (pair + 1, &errors[1], 1.0)] {
                let gradient_rows = error
                    .iter()
                    .zip(&change)
                    .zip(&self.weights)
                    .map(|((error, change), weight)| (error + sign * change) * weight);
                gradient
                    .row_mut(row)
                    .iter_mut()
                    .zip(gradient_rows.chain(std::iter::repeat(0.0)))
                    .for_each(|(slot, gradient)| *slot = gradient);
            }
        }
        let (second, by_code) = decompressor.backward(&second_inputs, gradient);
        let mut gradient = Matrix::zeros(SHARD, LATENTS);
        for (row, column) in (0..SHARD).flat_map(|row| (self.width()..code).map(move |column| (row, column))) {
            let own = codes.row(row)[column];
            let other = codes.row(row ^ 1)[column];
            gradient.row_mut(row)[column - self.width()] = by_code.row(row)[column] + 1e-3 * own + 2e-2 * (own - other);
        }
        vec![compressor.backward(&first_inputs, gradient).0, second]
    }

    /// Trains the stepper to advance a noisy code and also remove part of the noise, so that errors die away instead of
    /// growing.
    pub fn stepper_gradients(&self, stepper: &PreparedNet<'_>, codes: &Matrix, random: &mut Random) -> Vec<Gradients> {
        let poses: Vec<usize> = (0..SHARD).map(|_| self.random_playable_pose(random)).collect_vec();
        let code = self.width() + LATENTS;
        let mut noisy = gather_rows(poses.iter().map(|&pose| codes.row(pose)), code);
        let mut target = gather_rows(poses.iter().map(|&pose| codes.row(pose + 1)), code);
        for row in 0..SHARD {
            let size = 0.2 * random.uniform();
            for (input, target) in noisy.row_mut(row)[..code].iter_mut().zip(target.row_mut(row)) {
                let noise = size * random.normal();
                *target = (*target - *input - 0.2 * noise) / STEP_SIZE;
                *input += noise;
            }
        }
        vec![regress(stepper, noisy, &target)]
    }

    pub fn projector_gradients(
        &self,
        set: InstructionSet,
        projector: &PreparedNet<'_>,
        codes: &Matrix,
        random: &mut Random,
    ) -> Vec<Gradients> {
        let mut queries = Matrix::zeros(SHARD, self.width());
        let found: Vec<usize> = (0..SHARD)
            .map(|row| self.random_query(set, random, &mut queries.row_mut(row)[..self.width()]))
            .collect_vec();
        queries.floats_mut().iter_mut().for_each(|feature| *feature *= self.gain);
        vec![regress(
            projector,
            queries,
            &gather_rows(found.iter().map(|&pose| codes.row(pose)), self.width() + LATENTS),
        )]
    }
}

/// The unit of the stepper's output.
pub(super) const STEP_SIZE: f32 = 0.25;

fn regress(net: &PreparedNet<'_>, inputs: Matrix, target: &Matrix) -> Gradients {
    let (inputs, mut gradient) = net.forward(inputs);
    gradient.floats_mut().iter_mut().zip(target.floats()).for_each(|(got, target)| *got -= target);
    (0..SHARD).for_each(|row| length_loss_gradient(gradient.row_mut(row), 0.05));
    net.backward(&inputs, gradient).0
}
