//! Runs a small network on one input, with SIMD across its outputs.

use bytemuck::Zeroable;
use kinerig_math::{InstructionSet, WIDTH, WideRow, wide};
use kinerig_playback::matching::{Layer, MAX_LAYER_WIDTH};

/// Rows of outputs that are summed at once.
const TILE: usize = 4;

/// For each tile of outputs: its biases, its scales, and then its weights for each input.
pub struct Network(Vec<Vec<Tile>>);

struct Tile {
    biases: [WideRow; TILE],
    scales: [WideRow; TILE],
    weights: Vec<[[i8; WIDTH]; TILE]>,
}

impl Network {
    /// The layers must have been checked.
    pub fn new(layers: &[Layer]) -> Self {
        fn padded<T: bytemuck::Pod>(values: &[T], first: usize) -> [T; TILE * WIDTH] {
            std::array::from_fn(|i| values.get(first + i).copied().unwrap_or(T::zeroed()))
        }
        let tiles = |Layer { weights, scales, biases }: &Layer| {
            let tile = |first: usize| Tile {
                biases: bytemuck::cast(padded(biases, first)),
                scales: bytemuck::cast(padded(scales, first)),
                weights: weights.chunks(scales.len()).map(|row| bytemuck::cast(padded(row, first))).collect(),
            };
            (0..scales.len()).step_by(TILE * WIDTH).map(tile).collect()
        };
        Self(layers.iter().map(tiles).collect())
    }

    /// Evaluates the network. Outputs are clamped to ±1e6, and NaN becomes 0.
    pub fn run(&self, set: InstructionSet, input: &[f32], output: &mut [f32]) {
        run(set, self, input, output);
        output.iter_mut().for_each(|x| *x = if x.is_nan() { 0.0 } else { x.clamp(-1e6, 1e6) });
    }
}

#[inline(always)]
fn weights_to_floats(levels: &[i8; WIDTH]) -> WideRow {
    let mut floats = [0.0f32; WIDTH];
    for lane in 0..WIDTH {
        floats[lane] = f32::from(levels[lane]);
    }
    bytemuck::cast(floats)
}

wide! {
    fn run(network: &'a Network, input: &'a [f32], output: &'a mut [f32]) {
        // Most of a ReLU's outputs are 0, so only the others are listed.
        let mut active = [(0u32, 0f32); MAX_LAYER_WIDTH + 1];
        let mut count = input.len();
        for (index, &x) in input.iter().enumerate() {
            active[index] = (index as u32, x);
        }
        let mut sums = [[WideRow::zeroed(); TILE]; MAX_LAYER_WIDTH / WIDTH / TILE];
        for (number, layer) in network.0.iter().enumerate() {
            for (tile, sums) in layer.iter().zip(&mut sums) {
                let mut lanes = [L::splat(0.0); TILE];
                for &(index, x) in &active[..count] {
                    for (lanes, levels) in lanes.iter_mut().zip(&tile.weights[index as usize]) {
                        *lanes = *lanes + L::load(&weights_to_floats(levels)) * x;
                    }
                }
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = (lanes[row] * L::load(&tile.scales[row]) + L::load(&tile.biases[row])).to_row();
                }
            }
            let Some(next) = network.0.get(number + 1) else { break };
            count = 0;
            for (index, &x) in bytemuck::cast_slice::<_, f32>(&sums)[..next[0].weights.len()].iter().enumerate() {
                active[count] = (index as u32, x);
                count += usize::from(x > 0.0);
            }
        }
        output.copy_from_slice(&bytemuck::cast_slice(&sums)[..output.len()]);
    }
}
