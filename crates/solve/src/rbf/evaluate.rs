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
    /// A component of the point that these keys are compared with, from its row or else from its float.
    #[inline(always)]
    fn point<L: Lane>(self, rows: &Rows<'_, L>, index: u32) -> L {
        match self {
            Self::One(_) => rows.get(index),
            Self::Row(_) => L::splat(bytemuck::cast_slice(rows.rows)[index as usize]),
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
            let weights = &self.weights[index * SUMS / LANES * basis.len()..];
            let mut sums = [L::splat(0.0); SUMS];
            for (value, weights) in basis.iter().zip(weights) {
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = *sum + L::load(value) * weights.0[index * SUMS % LANES + i];
                }
            }
            *outputs = [sums[0].to_row(), sums[1].to_row(), sums[2].to_row(), sums[3].to_row()];
        }
    }

    /// The rows of scratch, and then of outputs, that [`Rbf::evaluate_one`] writes.
    pub fn work_rows_of_one(&self) -> [usize; 2] {
        [self.key_rows, self.output_count.div_ceil(LANES)]
    }

    /// Like [`Rbf::evaluate`], for one point, whose components are at these indices among the floats of all rows. The
    /// outputs lie side by side in their rows.
    #[inline(always)]
    pub fn evaluate_one<L: Lane8>(&self, rows: &mut Rows<'_, L>, point: &[u32], work: u32) {
        let work = work as usize;
        let key_rows = self.key_rows;
        for row in 0..key_rows {
            rows.rows[work + row] = self.basis::<L>(rows, point, Keys::Row(row)).to_row();
        }
        let mut weights = self.weights.as_slice();
        for output in work + key_rows..work + key_rows + self.output_count.div_ceil(LANES) {
            let floats = floats(rows.rows);
            let (of_keys, others) = weights.split_at(self.key_count);
            let mut sum = L::splat(0.0);
            for (&value, weights) in floats[work * LANES..].iter().zip(of_keys) {
                sum = sum + L::load(weights) * value;
            }
            weights = others;
            if self.polynomial != Polynomial::None {
                let (terms, others) = weights.split_at(1 + self.linear.len());
                sum = sum + L::load(&terms[0]);
                for (&(component, mean), weights) in self.linear.iter().zip(&terms[1..]) {
                    sum = sum + L::load(weights) * (floats[point[component] as usize] - mean);
                }
                weights = others;
            }
            rows.rows[output] = sum.to_row();
        }
    }

    /// The value of the basis functions of some keys.
    #[inline(always)]
    fn basis<L: Lane>(&self, rows: &Rows<'_, L>, point: &[u32], keys: Keys) -> L {
        let mut squared = L::splat(0.0);
        for dimension in &self.dimensions {
            let first = dimension.components.start;
            let at = keys.point(rows, point[first]);
            let key = self.key::<L>(first, keys);
            let distance = if dimension.metric == Metric::Difference {
                (at - key) * dimension.scale
            } else {
                // The last component of a direction repeats, and is not used.
                let last = dimension.components.end - 1;
                let at = Q {
                    x: at,
                    y: keys.point(rows, point[first + 1]),
                    z: keys.point(rows, point[first + 2]),
                    w: keys.point(rows, point[last]),
                };
                let key =
                    Q { x: key, y: self.key(first + 1, keys), z: self.key(first + 2, keys), w: self.key(last, keys) };
                dimension.angle(at, key)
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

    #[inline(always)]
    fn key<L: Lane>(&self, component: usize, keys: Keys) -> L {
        let first = component * self.key_rows;
        match keys {
            Keys::One(key) => L::splat(floats(&self.keys)[first * LANES + key]),
            Keys::Row(row) => L::load(bytemuck::cast_ref(&self.keys[first + row])),
        }
    }

    /// How many outputs [`Rbf::evaluate_precisely`] gives at a time.
    pub const PRECISE_OUTPUTS: usize = 32;

    /// The outputs from `first` on, in double precision. With libm that too gives the same bits everywhere. `point`
    /// gives a component.
    pub fn evaluate_precisely(&self, point: impl Fn(usize) -> f32, first: usize) -> [f32; Self::PRECISE_OUTPUTS] {
        let size = self.basis_size();
        let weights = &self.precise_weights[first * size..];
        let component = |i: usize| f64::from(point(i));
        let mut sums = [0.0; Self::PRECISE_OUTPUTS];
        for index in 0..size {
            let basis = match index.checked_sub(self.key_count) {
                None => {
                    let key = |i: usize| f64::from(self.key::<f32>(i, Keys::One(index)));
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
