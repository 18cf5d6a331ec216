//! Evaluates an interpolant, with a lane for each character or for each key.

use kinerig_math::{LANES, Lane, Lane8, Q, Row, Rows, V3};

use super::{Dimension, Kernel, Metric, Polynomial, Rbf, distance_squared};

/// How many outputs of a crowd are summed at once.
const SUMS: usize = 4;

#[derive(Clone, Copy)]
enum Keys {
    /// The same key in every lane.
    One(usize),
    /// A key in each of eight lanes.
    Row(usize),
}

impl Keys {
    #[inline(always)]
    fn row(self) -> usize {
        match self {
            Self::One(key) => key / LANES,
            Self::Row(row) => row,
        }
    }

    /// One component of the point, and of these keys. `keys` has the components of their row.
    #[inline(always)]
    fn component<L: Lane>(self, rows: &Rows<'_, L>, point: &[u32], keys: &[Row], index: usize) -> (L, L) {
        match self {
            Self::One(key) => (rows.get(point[index]), L::splat(keys[index].0[key % LANES])),
            Self::Row(_) => (
                L::splat(bytemuck::cast_slice(rows.rows)[point[index] as usize]),
                L::load(bytemuck::cast_ref(&keys[index])),
            ),
        }
    }
}

impl Rbf {
    /// The rows that [`Rbf::evaluate`] writes.
    pub fn work_rows(&self) -> usize {
        self.basis_size() + self.output_count.next_multiple_of(SUMS)
    }

    /// Reads each lane's point from the rows `point`. The [`Rbf::basis_size`] rows from `work` are scratch, and the
    /// outputs follow them. It is only for single precision.
    #[inline(always)]
    pub fn evaluate<L: Lane>(&self, rows: &mut Rows<'_, L>, point: &[u32], work: u32) {
        let work = work as usize;
        let n = self.key_count;
        for key in 0..n {
            rows.rows[work + key] = self.basis::<L>(rows, point, Keys::One(key)).to_row();
        }
        if self.polynomial != Polynomial::None {
            rows.rows[work + n] = L::splat(1.0).to_row();
        }
        for (index, &(component, mean)) in self.linear.iter().enumerate() {
            rows.rows[work + n + 1 + index] = (rows.get(point[component]) - mean).to_row();
        }

        let (basis, outputs) = rows.rows[work..work + self.work_rows()].split_at_mut(self.basis_size());
        for (index, outputs) in outputs.as_chunks_mut::<SUMS>().0.iter_mut().enumerate() {
            let weights = &self.weights[index * SUMS / (2 * LANES) * basis.len()..];
            let mut sums = [L::splat(0.0); SUMS];
            for (value, weights) in basis.iter().zip(weights) {
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = *sum + L::load(value) * weights[index * SUMS / LANES % 2].0[index * SUMS % LANES + i];
                }
            }
            *outputs = [sums[0].to_row(), sums[1].to_row(), sums[2].to_row(), sums[3].to_row()];
        }
    }

    /// The rows of scratch, and then of outputs, that [`Rbf::evaluate_one`] writes.
    pub fn work_rows_of_one(&self) -> [usize; 2] {
        [self.basis_size().div_ceil(LANES), self.output_count.div_ceil(LANES).next_multiple_of(2)]
    }

    /// Like [`Rbf::evaluate`], for one point, whose components are at these indices among the floats of all rows. The
    /// outputs lie side by side in their rows.
    #[inline(always)]
    pub fn evaluate_one<L: Lane8>(&self, rows: &mut Rows<'_, L>, point: &[u32], work: u32) {
        let work = work as usize;
        for row in 0..self.key_rows {
            rows.rows[work + row] = self.basis::<L>(rows, point, Keys::Row(row)).to_row();
        }
        let size = self.basis_size();
        if size > self.key_count {
            let floats: &mut [f32] = bytemuck::cast_slice_mut(rows.rows);
            let constant = work * LANES + self.key_count;
            floats[constant] = 1.0;
            for (term, &(component, mean)) in (constant + 1..).zip(&self.linear) {
                floats[term] = floats[point[component] as usize] - mean;
            }
        }
        let (basis, outputs) = rows.rows[work..].split_at_mut(size.div_ceil(LANES));
        let basis = &floats(basis)[..size];
        let mut weights = self.weights.as_slice();
        for outputs in outputs.as_chunks_mut().0 {
            let Some((own, others)) = weights.split_at_checked(size) else { break };
            let mut sums = [L::splat(0.0); 2];
            for (&value, [first, second]) in basis.iter().zip(own) {
                sums = [sums[0] + L::load(first) * value, sums[1] + L::load(second) * value];
            }
            *outputs = [sums[0].to_row(), sums[1].to_row()];
            weights = others;
        }
    }

    /// The value of the basis functions of some keys.
    #[inline(always)]
    fn basis<L: Lane>(&self, rows: &Rows<'_, L>, point: &[u32], keys: Keys) -> L {
        let mut squared = L::splat(0.0);
        let components = &self.keys[keys.row() * point.len()..][..point.len()];
        // Most have only differences, and then a dimension is a component.
        let (differences, others) =
            self.dimensions.split_at(if self.dimensions.len() == point.len() { point.len() } else { 0 });
        for (index, dimension) in differences.iter().enumerate() {
            let (at, key) = keys.component(rows, point, components, index);
            let distance = (at - key) * dimension.scale;
            squared = squared + distance * distance;
        }
        for dimension in others {
            let first = dimension.components.start;
            let (at, key) = keys.component(rows, point, components, first);
            let distance = if dimension.metric == Metric::Difference {
                (at - key) * dimension.scale
            } else {
                let y = keys.component(rows, point, components, first + 1);
                let z = keys.component(rows, point, components, first + 2);
                // The last component of a direction repeats, and is not used.
                let w = keys.component(rows, point, components, dimension.components.end - 1);
                dimension.angle(Q { x: at, y: y.0, z: z.0, w: w.0 }, Q { x: key, y: y.1, z: z.1, w: w.1 })
            };
            squared = squared + distance * distance;
        }
        match self.kernel {
            Kernel::Gaussian => (squared * -self.inverse_radius_squared).exp(),
            Kernel::Linear => -squared.sqrt(),
            Kernel::Cubic => squared * squared.sqrt(),
            Kernel::ThinPlate => squared * 0.5 * squared.max(L::splat(f32::MIN_POSITIVE)).ln(),
            Kernel::Multiquadric => -(squared * self.inverse_radius_squared + 1.0).sqrt(),
        }
    }

    /// The outputs at one point, as a frame gives them. It allocates, so it is for work outside frames.
    pub fn values_at(&self, point: &[f32]) -> Vec<f32> {
        let mut values = Vec::new();
        if self.is_precise() {
            for first in (0..self.output_count).step_by(Self::PRECISE_OUTPUTS) {
                values.extend(self.evaluate_precisely(|i| point[i], first));
            }
        } else {
            values.extend(point);
            values.resize(point.len() + self.work_rows(), 0.0);
            let inputs = Vec::from_iter(0..point.len() as u32);
            self.evaluate::<f32>(&mut Rows { rows: &mut values }, &inputs, point.len() as u32);
            values.drain(..point.len() + self.basis_size());
        }
        values.truncate(self.output_count);
        values
    }

    /// How many outputs [`Rbf::evaluate_precisely`] gives at a time.
    pub const PRECISE_OUTPUTS: usize = 32;

    /// The outputs from `first` on, in double precision. With libm that too gives the same bits everywhere. `point`
    /// gives a component.
    pub fn evaluate_precisely(&self, point: impl Fn(usize) -> f32, first: usize) -> [f32; Self::PRECISE_OUTPUTS] {
        let size = self.basis_size();
        let weights = &self.precise_weights[first * size..];
        let components = self.keys.len() / self.key_rows;
        let component = |i: usize| f64::from(point(i));
        let mut sums = [0.0; Self::PRECISE_OUTPUTS];
        for index in 0..size {
            let basis = match index.checked_sub(self.key_count) {
                None => {
                    let key = |i: usize| f64::from(self.keys[index / LANES * components + i].0[index % LANES]);
                    self.kernel.at(distance_squared(&self.dimensions, component, key), self.radius)
                }
                Some(0) => 1.0,
                Some(term) => component(self.linear[term - 1].0) - f64::from(self.linear[term - 1].1),
            };
            sums.iter_mut().zip(weights.chunks(size)).for_each(|(sum, weights)| *sum += basis * weights[index]);
        }
        sums.map(|sum| sum as f32)
    }
}

#[inline(always)]
fn floats(rows: &[Row]) -> &[f32] {
    bytemuck::cast_slice(rows)
}

impl Dimension {
    /// The angle between two directions or rotations, times its scale.
    #[inline(always)]
    fn angle<L: Lane>(&self, at: Q<L>, key: Q<L>) -> L {
        let (near, far, factor) = if self.metric == Metric::Direction {
            (V3::length(at.vector() - key.vector()), V3::length(at.vector() + key.vector()), 2.0)
        } else {
            let a = at.plus(key);
            let b = at.plus(key.scaled(L::splat(-1.0)));
            let a = a.dot(a).sqrt();
            let b = b.dot(b).sqrt();
            (a.min(b), b.max(a), 4.0)
        };
        L::atan2(near, far) * (factor * self.scale)
    }
}
