//! One helper's motion as nine parameters in each frame, and the Gauss-Newton fit of those to its moments.

use crate::parallel::Workers;
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3, DVec4};
use nalgebra::{DMatrix, DVector, SMatrix, SVector};

/// An offset, a rotation vector and a log scale, as the rig's three targets take them.
pub type Parameters = SVector<f64, 9>;
type Square = SMatrix<f64, 9, 9>;

/// No helper grows or shrinks by more than e to this power.
pub const MAX_LOG_SCALE: f64 = 1.5;

/// Past that bound the error no longer changes, so keys would drift, and the RBF between them grow steep. A little of
/// that lets a scale stay at the bound, so a log scale is drawn back only from here on.
const EXCESS_LOG_SCALE: f64 = 2.0 * MAX_LOG_SCALE;
/// How many times as hard that is as the pull towards rest.
const EXCESS_PULL: f64 = 50.0;

/// Which of the nine parameters may move.
#[derive(Clone, Copy, PartialEq)]
pub struct DegreesOfFreedom {
    pub translates: bool,
    pub scales: bool,
}

impl DegreesOfFreedom {
    pub fn range(self) -> std::ops::Range<usize> {
        (if self.translates { 0 } else { 3 })..(if self.scales { 9 } else { 6 })
    }
}

/// The change in squared error if one bone's matrices change and all else stays: `tr(Δ·M·Δᵀ) − 2·tr(Δ·Cᵀ)`.
pub struct Quadric {
    /// `M`
    pub second_moment: DMat4,
    /// In each frame, the present matrix and `C`.
    pub frames: Vec<(DMat4, DMat4)>,
}

/// The top three rows of a matrix, over zeros.
pub fn top_rows(matrix: DAffine3) -> DMat4 {
    DMat4 { w_axis: matrix.translation.extend(0.0), ..DMat4::from(matrix) }
}

fn inner_product(a: &DMat4, b: &DMat4) -> f64 {
    (a.x_axis * b.x_axis + a.y_axis * b.y_axis + a.z_axis * b.z_axis + a.w_axis * b.w_axis).element_sum()
}

fn part(parameters: &Parameters, first: usize) -> DVec3 {
    DVec3::new(parameters[first], parameters[first + 1], parameters[first + 2])
}

/// How far each log scale is past [`EXCESS_LOG_SCALE`].
fn excess(parameters: &Parameters) -> Parameters {
    let past = |x: f64| x - x.clamp(-EXCESS_LOG_SCALE, EXCESS_LOG_SCALE);
    Parameters::from_fn(|i, _| if i < 6 { 0.0 } else { past(parameters[i]) })
}

// glam's own conversions use the platform's sine and arctangent, whose bits differ.
fn from_rotation_vector(v: DVec3) -> DQuat {
    let angle = v.length();
    let (sine, cosine) = libm::sincos(angle * 0.5);
    if angle == 0.0 { DQuat::IDENTITY } else { DQuat::from_vec4((v / angle * sine).extend(cosine)) }
}

fn rotation_vector(rotation: DQuat) -> DVec3 {
    let sine = rotation.xyz().length();
    if sine < 1e-8 { DVec3::ZERO } else { rotation.xyz() / sine * (2.0 * libm::atan2(sine, rotation.w)) }
}

fn local_matrix(parameters: &Parameters) -> DAffine3 {
    let scale = part(parameters, 6).map(|x| libm::exp(x.clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE)));
    let rotation = from_rotation_vector(part(parameters, 3));
    DAffine3::from_scale_rotation_translation(scale, rotation, part(parameters, 0))
}

/// A helper under one parent.
pub struct ParentedHelper<'a> {
    quadric: &'a Quadric,
    /// From the sphere to the helper's own space at rest.
    unbind: DAffine3,
    /// In each frame, from the helper's own space at rest to the sphere.
    rest_to_sphere: Vec<DAffine3>,
    /// The second moment in the helper's own space.
    second_moment: DMat4,
    /// A weak pull of each parameter towards 0, which decides those that the vertices leave open.
    regularisation: Parameters,
    /// For each frame, the factor on its squared errors that its scale brings.
    emphasis: Vec<f64>,
    freedom: DegreesOfFreedom,
}

/// Basis functions of the drivers. The parameters are a weighted sum of them.
pub struct Basis {
    /// A row for each frame.
    pub values: DMatrix<f64>,
    /// A cost on their coefficients, in frames' worth of error.
    pub penalty: DMatrix<f64>,
}

impl<'a> ParentedHelper<'a> {
    /// `rest` is rigid. `parent` gives what the parent does to the skin in each frame.
    pub fn new(
        quadric: &'a Quadric,
        rest: DAffine3,
        parent: impl Fn(usize) -> DAffine3,
        freedom: DegreesOfFreedom,
    ) -> Self {
        let unbind = rest.inverse();
        let second_moment = DMat4::from(unbind) * quadric.second_moment * DMat4::from(unbind).transpose();
        let mass = second_moment.w_axis.w;
        let inertia = second_moment.x_axis.x + second_moment.y_axis.y + second_moment.z_axis.z;
        let regularisation =
            Parameters::from_fn(|i, _| 2e-3 * if i < 3 { mass } else { inertia.abs() + 1e-4 * mass } + 1e-12);
        let rest_to_sphere: Vec<DAffine3> = (0..quadric.frames.len()).map(|frame| parent(frame) * rest).collect();
        let emphasis = rest_to_sphere.iter().map(|own| own.matrix3.x_axis.length_squared().max(1e-6)).collect();
        Self { quadric, unbind, rest_to_sphere, second_moment, regularisation, emphasis, freedom }
    }

    pub fn matrix(&self, frame: usize, parameters: &Parameters) -> DAffine3 {
        self.rest_to_sphere[frame] * local_matrix(parameters) * self.unbind
    }

    /// The parameters that come nearest to the present matrices.
    pub fn current_parameters(&self) -> Vec<Parameters> {
        let of_frame = |(to_sphere, (matrix, _)): (&DAffine3, &(DMat4, DMat4))| {
            let own = DAffine3::from_mat3_translation(DMat3::from_mat4(*matrix), matrix.w_axis.truncate());
            let (scale, rotation, offset) =
                (to_sphere.inverse() * own * self.unbind.inverse()).to_scale_rotation_translation();
            let rotation = rotation_vector(if rotation.w < 0.0 { -rotation } else { rotation }.normalize());
            let all = [offset, rotation, scale.map(|x| libm::log(x.abs()))];
            let is_kept = |i: usize| self.freedom.range().contains(&i) && all.iter().all(|part| part.is_finite());
            Parameters::from_fn(|i, _| if is_kept(i) { all[i / 3][i % 3] } else { 0.0 })
        };
        self.rest_to_sphere.iter().zip(&self.quadric.frames).map(of_frame).collect()
    }

    pub fn error_at(&self, frame: usize, parameters: &Parameters) -> f64 {
        let (current, residual) = &self.quadric.frames[frame];
        let change = top_rows(self.matrix(frame, parameters)) - *current;
        let excess = excess(parameters);
        let squares = parameters.component_mul(parameters) + excess.component_mul(&excess) * EXCESS_PULL;
        inner_product(&change, &(change * self.quadric.second_moment - *residual * 2.0))
            + squares.dot(&self.regularisation) * self.emphasis[frame]
    }

    pub fn error(&self, all: &[Parameters]) -> f64 {
        all.iter().enumerate().map(|(frame, parameters)| self.error_at(frame, parameters)).sum()
    }

    /// `H` and `b`, such that the error near `parameters` is least where `H·x = b`.
    fn linearise(&self, frame: usize, parameters: &Parameters) -> (Square, Parameters) {
        let to_sphere = self.rest_to_sphere[frame].matrix3;
        let own = local_matrix(parameters).matrix3;
        let rotation = part(parameters, 3);
        let angle = rotation.length().max(1e-6);
        let a = (1.0 - libm::cos(angle)) / (angle * angle);
        let b = (angle - libm::sin(angle)) / (angle * angle * angle);
        let jacobian: [DMat4; 9] = std::array::from_fn(|i| {
            let axis = DVec3::AXES[i % 3];
            let mut columns = [DVec3::ZERO; 4];
            match i / 3 {
                0 => columns[3] = axis,
                1 => {
                    // The left Jacobian of the exponential map.
                    let spin = axis + rotation.cross(axis) * a + rotation.cross(rotation.cross(axis)) * b;
                    (0..3).for_each(|column| columns[column] = spin.cross(own.col(column)));
                }
                _ => columns[i % 3] = own.col(i % 3),
            }
            let [x, y, z, w]: [DVec4; 4] = columns.map(|column| (to_sphere * column).extend(0.0));
            DMat4::from_cols(x, y, z, w)
        });
        let (current, residual) = &self.quadric.frames[frame];
        let gradient = (top_rows(self.matrix(frame, parameters)) - *current) * self.quadric.second_moment - *residual;
        let gradient = gradient * DMat4::from(self.unbind).transpose();
        let mut hessian = Square::zeros();
        for i in self.freedom.range() {
            let weighted = jacobian[i] * self.second_moment;
            for j in i..self.freedom.range().end {
                hessian[(i, j)] = inner_product(&weighted, &jacobian[j]);
                hessian[(j, i)] = hessian[(i, j)];
            }
        }
        let is_free = |i: usize| f64::from(u8::from(self.freedom.range().contains(&i)));
        let mut right_side =
            hessian * parameters - Parameters::from_fn(|i, _| inner_product(&jacobian[i], &gradient) * is_free(i));
        let excess = excess(parameters);
        for i in (0..9).filter(|&i| excess[i] != 0.0) {
            let pull = EXCESS_PULL * self.regularisation[i] * self.emphasis[frame];
            hessian[(i, i)] += pull;
            right_side[i] += pull * (parameters[i] - excess[i]);
        }
        (hessian + Square::from_diagonal(&(self.regularisation * self.emphasis[frame])), right_side)
    }

    /// Improves each frame on its own.
    pub fn fit_each_frame(&self, mut all: Vec<Parameters>, steps: usize) -> Vec<Parameters> {
        for (frame, parameters) in all.iter_mut().enumerate() {
            for _ in 0..steps {
                let (hessian, right_side) = self.linearise(frame, parameters);
                let Some(goal) = hessian.cholesky().map(|factors| factors.solve(&right_side)) else { break };
                let error = self.error_at(frame, parameters);
                let trials = [1.0, 0.5, 0.2].into_iter().map(|share| parameters.lerp(&goal, share));
                *parameters =
                    trials.into_iter().find(|trial| self.error_at(frame, trial) < error).unwrap_or(*parameters);
            }
        }
        all
    }

    /// The coefficients, a column for each function, that are best if the error is linearised at `all`.
    pub fn step(&self, basis: &Basis, all: &[Parameters], workers: &Workers) -> Option<DMatrix<f64>> {
        const FRAMES: usize = 50;
        let count = basis.values.ncols();
        let zeros = || (vec![Square::zeros(); count * count], DVector::zeros(9 * count), Square::zeros());
        let parts = workers.map(all.chunks(FRAMES).enumerate(), |(part, own)| {
            let (mut blocks, mut right_sides, mut mean) = zeros();
            for (frame, parameters) in (part * FRAMES..).zip(own) {
                let (hessian, right_side) = self.linearise(frame, parameters);
                let row = basis.values.row(frame);
                mean += hessian / all.len() as f64;
                for a in 0..count {
                    (0..9).for_each(|i| right_sides[9 * a + i] += right_side[i] * row[a]);
                    for b in 0..=a {
                        let sums = blocks[a * count + b].as_mut_slice();
                        let product = row[a] * row[b];
                        sums.iter_mut().zip(hessian.as_slice()).for_each(|(sum, x)| *sum += x * product);
                    }
                }
            }
            (blocks, right_sides, mean)
        });
        let (blocks, right_sides, mean) = parts.into_iter().reduce(|(mut blocks, right_sides, mean), part| {
            blocks.iter_mut().zip(&part.0).for_each(|(sum, block)| *sum += block);
            (blocks, right_sides + part.1, mean + part.2)
        })?;
        let system = DMatrix::from_fn(9 * count, 9 * count, |i, j| {
            let (i, j) = (i.max(j), i.min(j));
            blocks[i / 9 * count + j / 9][(i % 9, j % 9)] + basis.penalty[(i / 9, j / 9)] * mean[(i % 9, j % 9)]
        });
        let solution = system.cholesky()?.solve(&right_sides);
        solution.iter().all(|x| x.is_finite()).then(|| DMatrix::from_column_slice(9, count, solution.as_slice()))
    }
}

impl Basis {
    pub fn parameters(&self, coefficients: &DMatrix<f64>) -> Vec<Parameters> {
        let of_frame = |frame: usize| {
            let terms = coefficients.column_iter().enumerate();
            terms.map(|(a, column)| Parameters::from_fn(|i, _| column[i]) * self.values[(frame, a)]).sum()
        };
        (0..self.values.nrows()).map(of_frame).collect()
    }
}
