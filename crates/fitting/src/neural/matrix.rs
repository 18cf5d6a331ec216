//! Matrices for training. Products are summed in one order and without fusing, so that every machine gets the same bits.

use bytemuck::Zeroable;
use kinerig_math::{InstructionSet, WIDTH, WideRow, wide};
use serde::{Deserialize, Serialize};

/// The rows, and the vectors in each, of one tile of a product.
const TILE_ROWS: usize = 4;
const TILE_VECTORS: usize = 2;
pub(crate) type Strip = [WideRow; TILE_VECTORS];
const STRIP: usize = TILE_VECTORS * WIDTH;

/// Rows are padded with zeros to whole strips.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "(usize, Vec<f32>)", try_from = "(usize, Vec<f32>)")]
pub struct Matrix {
    strips: usize,
    data: Vec<Strip>,
}

impl From<Matrix> for (usize, Vec<f32>) {
    fn from(matrix: Matrix) -> Self {
        (matrix.strips, matrix.floats().to_vec())
    }
}

impl TryFrom<(usize, Vec<f32>)> for Matrix {
    type Error = &'static str;

    fn try_from((strips, floats): (usize, Vec<f32>)) -> Result<Self, Self::Error> {
        let data: Vec<Strip> = floats.as_chunks::<STRIP>().0.iter().map(|strip| bytemuck::cast(*strip)).collect();
        (strips > 0 && data.len().is_multiple_of(strips))
            .then_some(Self { strips, data })
            .ok_or("a matrix has ragged rows")
    }
}

pub(crate) fn padded_width(columns: usize) -> usize {
    columns.next_multiple_of(STRIP)
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let strips = columns.div_ceil(STRIP);
        Self { strips, data: vec![Strip::zeroed(); rows * strips] }
    }

    /// Rows, and padded columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.data.len() / self.strips, self.strips * STRIP)
    }

    pub fn floats(&self) -> &[f32] {
        bytemuck::cast_slice(&self.data)
    }

    pub fn floats_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.data)
    }

    pub fn vectors(&self) -> &[WideRow] {
        self.data.as_flattened()
    }

    pub fn vectors_mut(&mut self) -> &mut [WideRow] {
        self.data.as_flattened_mut()
    }

    pub fn row(&self, row: usize) -> &[f32] {
        bytemuck::cast_slice(&self.data[row * self.strips..][..self.strips])
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.data[row * self.strips..][..self.strips])
    }

    /// The number of rows must be a multiple of the strip width.
    pub fn transposed(&self) -> Self {
        let (rows, columns) = self.shape();
        let from = self.floats();
        let mut result = Self::zeros(columns, rows);
        let to = result.floats_mut();
        for (top, left) in
            (0..rows).step_by(WIDTH).flat_map(|top| (0..columns).step_by(WIDTH).map(move |left| (top, left)))
        {
            for column in left..left + WIDTH {
                for (row, slot) in (top..).zip(&mut to[column * rows + top..][..WIDTH]) {
                    *slot = from[row * columns + column];
                }
            }
        }
        result
    }

    /// `self × other`. The number of rows must be a multiple of four.
    pub fn times(&self, set: InstructionSet, other: &Self) -> Self {
        let (rows, columns) = self.shape();
        let mut result = Self::zeros(rows, other.shape().1);
        multiply(set, self.floats(), [columns, 1], other, &mut result);
        result
    }

    /// `selfᵀ × other`.
    pub fn transpose_times(&self, set: InstructionSet, other: &Self) -> Self {
        let columns = self.shape().1;
        let mut result = Self::zeros(columns, other.shape().1);
        multiply(set, self.floats(), [1, columns], other, &mut result);
        result
    }
}

wide! {
    /// `strides` lead to the next row and the next column of `left`.
    fn multiply(left: &'a [f32], strides: [usize; 2], right: &'a Matrix, result: &'a mut Matrix) {
        let depth = right.shape().0;
        let strips = right.strips;
        let mut panels = vec![[0f32; TILE_ROWS]; result.shape().0 / TILE_ROWS * depth];
        for (tile, panel) in panels.chunks_mut(depth).enumerate() {
            for (inner, factors) in panel.iter_mut().enumerate() {
                *factors = std::array::from_fn(|row| left[(tile * TILE_ROWS + row) * strides[0] + inner * strides[1]]);
            }
        }
        let mut column = vec![Strip::zeroed(); depth];
        for strip in 0..strips {
            for (inner, slot) in column.iter_mut().enumerate() {
                *slot = right.data[inner * strips + strip];
            }
            for (tile, panel) in panels.chunks(depth).enumerate() {
                let mut sums = [[L::splat(0.0); TILE_VECTORS]; TILE_ROWS];
                for (factors, [first, second]) in panel.iter().zip(&column) {
                    let first = L::load(first);
                    let second = L::load(second);
                    for row in 0..TILE_ROWS {
                        sums[row] = [sums[row][0] + first * factors[row], sums[row][1] + second * factors[row]];
                    }
                }
                for (row, [first, second]) in sums.into_iter().enumerate() {
                    result.data[(tile * TILE_ROWS + row) * strips + strip] = [first.to_row(), second.to_row()];
                }
            }
        }
    }
}
