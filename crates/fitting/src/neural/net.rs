//! A network of ReLU layers, its gradients, and Adam.

use kinerig_math::{InstructionSet, Random, Real, WideRow, wide};
use kinerig_playback::matching::Layer;
use serde::{Deserialize, Serialize};

use super::matrix::{Matrix, padded_width};

/// A trained matrix, followed by Adam's running means of its gradient and of that gradient's square.
#[derive(Clone, Serialize, Deserialize)]
struct Parameter([Matrix; 3]);

/// For each layer its weights, with a row for each input, and then its one row of biases.
#[derive(Clone, Serialize, Deserialize)]
pub struct Net(Vec<[Parameter; 2]>);

/// For each layer, the gradients of its weights and of its biases.
pub type Gradients = Vec<[Matrix; 2]>;

/// A network with its transposed weights, which the backward pass needs.
pub struct PreparedNet<'a> {
    net: &'a Net,
    transposes: Vec<Matrix>,
    set: InstructionSet,
}

impl Net {
    /// `widths` run from the inputs to the outputs.
    pub fn new(widths: &[usize], random: &mut Random) -> Self {
        let parameter = |values: Matrix| {
            let zeros = Matrix::zeros(values.shape().0, values.shape().1);
            Parameter([values, zeros.clone(), zeros])
        };
        let layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| {
            let spread = (if index + 2 == widths.len() { 0.05 } else { 1.0 } / inputs as f32).sqrt();
            let mut weights = Matrix::zeros(padded_width(inputs), outputs);
            (0..inputs).for_each(|row| weights.row_mut(row)[..outputs].fill_with(|| spread * random.normal()));
            [weights, Matrix::zeros(1, outputs)].map(parameter)
        };
        Self(widths.array_windows().enumerate().map(layer).collect())
    }

    pub fn shapes(&self) -> Vec<(usize, usize)> {
        self.0.iter().flatten().flat_map(|parameter| &parameter.0).map(Matrix::shape).collect()
    }

    pub fn prepare(&self, set: InstructionSet) -> PreparedNet<'_> {
        PreparedNet {
            net: self,
            transposes: self.0.iter().map(|[weights, _]| weights.0[0].transposed()).collect(),
            set,
        }
    }

    /// One step of Adam along the sum of the shards' gradients. `count` is the number of steps so far, this included.
    pub fn adam_step(&mut self, set: InstructionSet, shards: [&Gradients; 2], rate: f32, count: usize) {
        let bias_correction = |decay: f32| 1.0 - Real::exp(Real::ln(decay) * count as f32);
        let rate = rate * bias_correction(DECAYS[1]).sqrt() / bias_correction(DECAYS[0]);
        for (index, Parameter([values, mean, square])) in self.0.iter_mut().flatten().enumerate() {
            let gradients = shards.map(|shard| shard[index / 2][index % 2].vectors());
            adam(set, values.vectors_mut(), mean.vectors_mut(), square.vectors_mut(), gradients, rate);
        }
    }

    /// Converts to 8-bit layers for the runtime. `gain` is folded into the first layer, and each output's scale and
    /// offset into the last.
    pub fn quantize(&self, inputs: usize, gain: f32, outputs: &[[f32; 2]]) -> Vec<Layer> {
        let layer = |(index, [weights, biases]): (usize, &[Parameter; 2])| {
            let weights = &weights.0[0];
            let biases = biases.0[0].row(0);
            let is_last = index + 1 == self.0.len();
            let (rows, gain) = if index == 0 { (inputs, gain) } else { (weights.shape().0, 1.0) };
            let after = if is_last { outputs.to_vec() } else { vec![[1.0, 0.0]; biases.len()] };
            let step =
                |column: usize| (0..rows).map(|row| weights.row(row)[column].abs()).fold(1e-12, f32::max) / 127.0;
            let steps: Vec<f32> = (0..after.len()).map(step).collect();
            Layer {
                weights: (0..rows)
                    .flat_map(|row| {
                        weights.row(row).iter().zip(&steps).map(|(weight, step)| (weight / step).round() as i8)
                    })
                    .collect(),
                scales: steps.iter().zip(&after).map(|(step, [scale, _])| step * gain * scale).collect(),
                biases: biases.iter().zip(&after).map(|(bias, [scale, offset])| bias * scale + offset).collect(),
            }
        };
        self.0.iter().enumerate().map(layer).collect()
    }
}

impl PreparedNet<'_> {
    /// Each layer's input, and the output. There is a row for each example.
    pub fn forward(&self, mut values: Matrix) -> (Vec<Matrix>, Matrix) {
        let mut inputs = Vec::new();
        for (index, [weights, biases]) in self.net.0.iter().enumerate() {
            let mut sums = values.times(self.set, &weights.0[0]);
            let least = if index + 1 == self.net.0.len() { f32::MIN } else { 0.0 };
            add_bias_and_clamp(self.set, sums.vectors_mut(), biases.0[0].vectors(), least);
            inputs.push(std::mem::replace(&mut values, sums));
        }
        (inputs, values)
    }

    /// Backpropagates the loss's gradient with respect to the output. Returns the gradients of the parameters and of
    /// the input.
    pub fn backward(&self, inputs: &[Matrix], mut gradient: Matrix) -> (Gradients, Matrix) {
        let mut gradients = Vec::new();
        for (index, input) in inputs.iter().enumerate().rev() {
            let mut biases = Matrix::zeros(1, gradient.shape().1);
            sum_rows(self.set, gradient.vectors(), biases.vectors_mut());
            gradients.push([input.transpose_times(self.set, &gradient), biases]);
            gradient = gradient.times(self.set, &self.transposes[index]);
            if index > 0 {
                relu_backward(self.set, gradient.vectors_mut(), input.vectors());
            }
        }
        gradients.reverse();
        (gradients, gradient)
    }
}

const DECAYS: [f32; 2] = [0.9, 0.995];

wide! {
    fn add_bias_and_clamp(sums: &'a mut [WideRow], biases: &'a [WideRow], least: f32) {
        for (sum, bias) in sums.iter_mut().zip(biases.iter().cycle()) {
            *sum = (L::load(sum) + L::load(bias)).max(L::splat(least)).to_row();
        }
    }

    fn relu_backward(gradient_rows: &'a mut [WideRow], outputs: &'a [WideRow]) {
        for (gradient, output) in gradient_rows.iter_mut().zip(outputs) {
            *gradient = L::select(L::load(output).above(0.0), L::load(gradient), L::splat(0.0)).to_row();
        }
    }

    fn sum_rows(rows: &'a [WideRow], sums: &'a mut [WideRow]) {
        for row in rows.chunks(sums.len()) {
            for (sum, part) in sums.iter_mut().zip(row) {
                *sum = (L::load(sum) + L::load(part)).to_row();
            }
        }
    }

    fn adam(
        values: &'a mut [WideRow],
        means: &'a mut [WideRow],
        squares: &'a mut [WideRow],
        gradients: [&'a [WideRow]; 2],
        rate: f32
    ) {
        for (index, value) in values.iter_mut().enumerate() {
            let gradient = L::load(&gradients[0][index]) + L::load(&gradients[1][index]);
            let mean = gradient.mix(L::load(&means[index]), L::splat(DECAYS[0]));
            let square = (gradient * gradient).mix(L::load(&squares[index]), L::splat(DECAYS[1]));
            means[index] = mean.to_row();
            squares[index] = square.to_row();
            // A little decay keeps the weights of a layer alike in size, which eight bits need.
            *value = (L::load(value) * (1.0 - 0.02 * rate) - mean * rate / (square.sqrt() + 1e-8)).to_row();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinerig_solve::network::Network;

    #[test]
    fn gradients_match_finite_differences_and_the_stored_network_matches_the_trained_one() {
        let mut random = Random(3);
        let set = InstructionSet::best();
        let net = Net::new(&[5, 64, 32, 3], &mut random);
        let mut input = Matrix::zeros(4, 5);
        (0..4).for_each(|row| input.row_mut(row)[..5].fill_with(|| random.normal()));
        let loss = |net: &Net| {
            net.prepare(set).forward(input.clone()).1.floats().iter().map(|&y| 0.5 * f64::from(y * y)).sum::<f64>()
        };
        let (inputs, output) = net.prepare(set).forward(input.clone());
        let gradients = net.prepare(set).backward(&inputs, output.clone()).0;
        for (layer, kind, at) in (0..3).flat_map(|layer| [(layer, 0, 1), (layer, 0, 66), (layer, 1, 2)]) {
            let [low, high] = [-1e-3, 1e-3].map(|change| {
                let mut net = net.clone();
                net.0[layer][kind].0[0].floats_mut()[at] += change;
                loss(&net)
            });
            assert!(((high - low) / 2e-3 - f64::from(gradients[layer][kind].floats()[at])).abs() < 2e-4);
        }
        let stored = Network::new(&net.quantize(5, 2.0, &[[3.0, 1.0]; 3]));
        let mut got = [0.0; 3];
        stored.run(set, &input.row(0)[..5].iter().map(|x| x / 2.0).collect::<Vec<_>>(), &mut got);
        assert!(got.iter().zip(output.row(0)).all(|(got, y)| (got - (3.0 * y + 1.0)).abs() < 0.01));
        for other in InstructionSet::available() {
            assert_eq!(net.prepare(other).forward(input.clone()).1.floats(), output.floats());
        }
    }
}
