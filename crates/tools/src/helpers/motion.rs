//! One helper's motion as nine numbers in each frame, and the Gauss-Newton fit of those to its moments.

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3, DVec4};
use kinerig_fitting::parallel::Workers;
use nalgebra::{DMatrix, DVector, SMatrix, SVector};

/// An offset, a rotation vector and a log scale, as the rig's three targets take them.
pub(super) type Numbers = SVector<f64, 9>;
type Square = SMatrix<f64, 9, 9>;

/// Which of the nine numbers may move.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Freedom {
    pub translates: bool,
    pub scales: bool,
}

impl Freedom {
    pub fn range(self) -> std::ops::Range<usize> {
        (if self.translates { 0 } else { 3 })..(if self.scales { 9 } else { 6 })
    }
}

/// The change in squared error if one bone's matrices change and all else stays: `tr(Δ·M·Δᵀ) − 2·tr(Δ·Cᵀ)`.
pub(super) struct Quadric {
    /// `M`
    pub second: DMat4,
    /// In each frame, the present matrix and `C`.
    pub frames: Vec<(DMat4, DMat4)>,
}

/// The top three rows of a matrix, over zeros.
pub(super) fn rows(matrix: DAffine3) -> DMat4 {
    DMat4 { w_axis: matrix.translation.extend(0.0), ..DMat4::from(matrix) }
}

fn inner(a: &DMat4, b: &DMat4) -> f64 {
    (a.x_axis * b.x_axis + a.y_axis * b.y_axis + a.z_axis * b.z_axis + a.w_axis * b.w_axis).element_sum()
}

fn part(numbers: &Numbers, first: usize) -> DVec3 {
    DVec3::new(numbers[first], numbers[first + 1], numbers[first + 2])
}

fn local(numbers: &Numbers) -> DAffine3 {
    let scale = part(numbers, 6).map(|x| x.clamp(-5.0, 5.0).exp());
    let turn = DQuat::from_scaled_axis(part(numbers, 3));
    DAffine3::from_scale_rotation_translation(scale, turn, part(numbers, 0))
}

/// A helper under one parent.
pub(super) struct ParentedHelper<'a> {
    quadric: &'a Quadric,
    /// From the sphere to the helper's own space at rest.
    unbind: DAffine3,
    /// In each frame, from the helper's own space at rest to the sphere.
    carriers: Vec<DAffine3>,
    /// The second moment in the helper's own space.
    second: DMat4,
    /// A weak spring on each number, which holds it where the vertices do not.
    springs: Numbers,
    freedom: Freedom,
}

/// Functions of the drivers that the numbers are a sum of.
pub(super) struct Basis {
    /// A row for each frame.
    pub values: DMatrix<f64>,
    /// A cost on their coefficients, in frames' worth of error.
    pub penalty: DMatrix<f64>,
}

impl<'a> ParentedHelper<'a> {
    /// `rest` is rigid. `parent` gives what the parent does to the skin in each frame.
    pub fn new(quadric: &'a Quadric, rest: DAffine3, parent: impl Fn(usize) -> DAffine3, freedom: Freedom) -> Self {
        let unbind = rest.inverse();
        let second = DMat4::from(unbind) * quadric.second * DMat4::from(unbind).transpose();
        let mass = second.w_axis.w;
        let inertia = second.x_axis.x + second.y_axis.y + second.z_axis.z;
        let springs = Numbers::from_fn(|i, _| 1e-4 * if i < 3 { mass } else { inertia.abs() + 1e-4 * mass } + 1e-12);
        let carriers = (0..quadric.frames.len()).map(|frame| parent(frame) * rest).collect();
        Self { quadric, unbind, carriers, second, springs, freedom }
    }

    pub fn matrix(&self, frame: usize, numbers: &Numbers) -> DAffine3 {
        self.carriers[frame] * local(numbers) * self.unbind
    }

    /// The numbers that come nearest to the present matrices.
    pub fn present(&self) -> Vec<Numbers> {
        let of_frame = |(carrier, (matrix, _)): (&DAffine3, &(DMat4, DMat4))| {
            let own = DAffine3::from_mat3_translation(DMat3::from_mat4(*matrix), matrix.w_axis.truncate());
            let (scale, turn, offset) =
                (carrier.inverse() * own * self.unbind.inverse()).to_scale_rotation_translation();
            let turn = if turn.w < 0.0 { -turn } else { turn }.normalize().to_scaled_axis();
            let all = [offset, turn, scale.map(|x| x.abs().ln())];
            let is_kept = |i: usize| self.freedom.range().contains(&i) && all.iter().all(|part| part.is_finite());
            Numbers::from_fn(|i, _| if is_kept(i) { all[i / 3][i % 3] } else { 0.0 })
        };
        self.carriers.iter().zip(&self.quadric.frames).map(of_frame).collect()
    }

    pub fn error_at(&self, frame: usize, numbers: &Numbers) -> f64 {
        let (present, residual) = &self.quadric.frames[frame];
        let change = rows(self.matrix(frame, numbers)) - *present;
        inner(&change, &(change * self.quadric.second - *residual * 2.0))
            + numbers.component_mul(numbers).dot(&self.springs)
    }

    pub fn error(&self, all: &[Numbers]) -> f64 {
        all.iter().enumerate().map(|(frame, numbers)| self.error_at(frame, numbers)).sum()
    }

    /// `H` and `b`, such that the error near `numbers` is least where `H·x = b`.
    fn linearised(&self, frame: usize, numbers: &Numbers) -> (Square, Numbers) {
        let carrier = self.carriers[frame].matrix3;
        let own = local(numbers).matrix3;
        let turn = part(numbers, 3);
        let angle = turn.length().max(1e-6);
        let a = (1.0 - angle.cos()) / angle.powi(2);
        let b = (angle - angle.sin()) / angle.powi(3);
        let slopes: [DMat4; 9] = std::array::from_fn(|i| {
            let axis = DVec3::AXES[i % 3];
            let mut columns = [DVec3::ZERO; 4];
            match i / 3 {
                0 => columns[3] = axis,
                1 => {
                    // The left Jacobian of the exponential map.
                    let spin = axis + turn.cross(axis) * a + turn.cross(turn.cross(axis)) * b;
                    (0..3).for_each(|column| columns[column] = spin.cross(own.col(column)));
                }
                _ => columns[i % 3] = own.col(i % 3),
            }
            let [x, y, z, w]: [DVec4; 4] = columns.map(|column| (carrier * column).extend(0.0));
            DMat4::from_cols(x, y, z, w)
        });
        let (present, residual) = &self.quadric.frames[frame];
        let gradient = (rows(self.matrix(frame, numbers)) - *present) * self.quadric.second - *residual;
        let gradient = gradient * DMat4::from(self.unbind).transpose();
        let mut curvature = Square::zeros();
        for i in self.freedom.range() {
            let weighted = slopes[i] * self.second;
            for j in i..self.freedom.range().end {
                curvature[(i, j)] = inner(&weighted, &slopes[j]);
                curvature[(j, i)] = curvature[(i, j)];
            }
        }
        let is_free = |i: usize| f64::from(u8::from(self.freedom.range().contains(&i)));
        let side = curvature * numbers - Numbers::from_fn(|i, _| inner(&slopes[i], &gradient) * is_free(i));
        (curvature + Square::from_diagonal(&self.springs), side)
    }

    /// Improves each frame on its own.
    pub fn free(&self, mut all: Vec<Numbers>, steps: usize) -> Vec<Numbers> {
        for (frame, numbers) in all.iter_mut().enumerate() {
            for _ in 0..steps {
                let (curvature, side) = self.linearised(frame, numbers);
                let Some(goal) = curvature.cholesky().map(|factors| factors.solve(&side)) else { break };
                let error = self.error_at(frame, numbers);
                let trials = [1.0, 0.5, 0.2].into_iter().map(|share| numbers.lerp(&goal, share));
                *numbers = trials.into_iter().find(|trial| self.error_at(frame, trial) < error).unwrap_or(*numbers);
            }
        }
        all
    }

    /// The coefficients, a column for each function, that are best if the error is linearised at `all`.
    pub fn step(&self, basis: &Basis, all: &[Numbers], workers: &Workers) -> Option<DMatrix<f64>> {
        const FRAMES: usize = 50;
        let count = basis.values.ncols();
        let zeros = || (vec![Square::zeros(); count * count], DVector::zeros(9 * count), Square::zeros());
        let parts = workers.map(all.chunks(FRAMES).enumerate(), |(part, own)| {
            let (mut blocks, mut sides, mut mean) = zeros();
            for (frame, numbers) in (part * FRAMES..).zip(own) {
                let (curvature, side) = self.linearised(frame, numbers);
                let row = basis.values.row(frame);
                mean += curvature / all.len() as f64;
                for a in 0..count {
                    (0..9).for_each(|i| sides[9 * a + i] += side[i] * row[a]);
                    for b in 0..=a {
                        let sums = blocks[a * count + b].as_mut_slice();
                        let product = row[a] * row[b];
                        sums.iter_mut().zip(curvature.as_slice()).for_each(|(sum, x)| *sum += x * product);
                    }
                }
            }
            (blocks, sides, mean)
        });
        let (blocks, sides, mean) = parts.into_iter().reduce(|(mut blocks, sides, mean), part| {
            blocks.iter_mut().zip(&part.0).for_each(|(sum, block)| *sum += block);
            (blocks, sides + part.1, mean + part.2)
        })?;
        let system = DMatrix::from_fn(9 * count, 9 * count, |i, j| {
            let (i, j) = (i.max(j), i.min(j));
            blocks[i / 9 * count + j / 9][(i % 9, j % 9)] + basis.penalty[(i / 9, j / 9)] * mean[(i % 9, j % 9)]
        });
        let solution = system.cholesky()?.solve(&sides);
        solution.iter().all(|x| x.is_finite()).then(|| DMatrix::from_column_slice(9, count, solution.as_slice()))
    }
}

impl Basis {
    pub fn numbers(&self, coefficients: &DMatrix<f64>) -> Vec<Numbers> {
        let of_frame = |frame: usize| {
            let terms = coefficients.column_iter().enumerate();
            terms.map(|(a, column)| Numbers::from_fn(|i, _| column[i]) * self.values[(frame, a)]).sum()
        };
        (0..self.values.nrows()).map(of_frame).collect()
    }
}
