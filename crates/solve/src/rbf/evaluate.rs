//! Evaluates an interpolant for a lane of characters.

use kinerig_math::{Lane, Q, Rows, V3};

use super::{Kernel, Metric, Polynomial, Rbf, distance_squared};

impl Rbf {
    /// Reads the point's components from the rows `point`. The [`Rbf::basis_size`] rows from `work` are scratch, and
    /// the outputs follow them.
    #[inline(always)]
    pub fn evaluate<L: Lane>(&self, rows: &mut Rows<'_, L>, point: &[u32], work: u32, active: usize) {
        let work = work as usize;
        let n = self.key_count;
        if let Some(weights) = &self.precise_weights {
            return self.evaluate_precisely(weights, rows, point, work + self.basis_size(), active);
        }
        rows.rows[work..work + n].fill(L::splat(0.0).to_row());
        for dimension in &self.dimensions {
            let first = dimension.components.start;
            let scale = dimension.scale;
            let mut at = [L::splat(0.0); 4];
            for (component, &row) in at.iter_mut().zip(&point[dimension.components.clone()]) {
                *component = rows.get(row);
            }
            let keys = &self.keys[first * n..dimension.components.end * n];
            let sums = &mut rows.rows[work..work + n];
            if dimension.metric == Metric::Difference {
                for (sum, &key) in sums.iter_mut().zip(keys) {
                    let d = (at[0] - key) * scale;
                    *sum = (L::load(sum) + d * d).to_row();
                }
            } else {
                add_squared_angles(sums, keys, Q::from_array(at), scale);
            }
        }
        self.apply_kernel::<L>(&mut rows.rows[work..work + n]);
        if self.polynomial != Polynomial::None {
            rows.rows[work + n] = L::splat(1.0).to_row();
        }
        for (index, &(component, mean)) in self.linear.iter().enumerate() {
            rows.rows[work + n + 1 + index] = (rows.get(point[component]) - mean).to_row();
        }

        let (basis, outputs) = rows.rows[work..].split_at_mut(self.basis_size());
        for (outputs, weights) in outputs.as_chunks_mut().0.iter_mut().zip(self.weights.chunks_exact(basis.len())) {
            let mut sums = [L::splat(0.0); 4];
            for (value, weights) in basis.iter().zip(weights) {
                for i in 0..4 {
                    sums[i] = sums[i] + L::load(value) * weights[i];
                }
            }
            *outputs = [sums[0].to_row(), sums[1].to_row(), sums[2].to_row(), sums[3].to_row()];
        }
    }

    /// Turns squared distances into the kernel's values. Each kernel has a loop of its own, which vectorises.
    #[inline(always)]
    fn apply_kernel<L: Lane>(&self, values: &mut [L::Row]) {
        macro_rules! each {
            (|$squared:ident| $value:expr) => {
                for row in values {
                    let $squared = L::load(row);
                    *row = $value.to_row();
                }
            };
        }
        let inverse_radius_squared = (1.0 / (self.radius * self.radius)) as f32;
        match self.kernel {
            Kernel::Gaussian => each!(|d2| (d2 * -inverse_radius_squared).exp()),
            Kernel::Linear => each!(|d2| -d2.sqrt()),
            Kernel::Cubic => each!(|d2| d2 * d2.sqrt()),
            Kernel::ThinPlate => each!(|d2| d2 * 0.5 * d2.max(L::splat(f32::MIN_POSITIVE)).ln()),
            Kernel::Multiquadric => each!(|d2| -(d2 * inverse_radius_squared + 1.0).sqrt()),
        }
    }

    /// Evaluates in double precision, one lane at a time. With libm that too gives the same bits everywhere.
    fn evaluate_precisely<L: Lane>(
        &self,
        weights: &[f64],
        rows: &mut Rows<'_, L>,
        point: &[u32],
        outputs: usize,
        active: usize,
    ) {
        const OUTPUTS_PER_PASS: usize = 32;
        let n = self.key_count;
        let size = self.basis_size();
        for lane in 0..active {
            for (first, weights) in (outputs..).step_by(OUTPUTS_PER_PASS).zip(weights.chunks(OUTPUTS_PER_PASS * size)) {
                let component = |i: usize| f64::from(rows.lane(point[i], lane));
                let mut sums = [0.0; OUTPUTS_PER_PASS];
                for index in 0..size {
                    let basis = match index.checked_sub(n) {
                        None => {
                            let key = |i: usize| f64::from(self.keys[i * n + index]);
                            self.kernel.at(distance_squared(&self.dimensions, component, key), self.radius)
                        }
                        Some(0) => 1.0,
                        Some(term) => component(self.linear[term - 1].0) - f64::from(self.linear[term - 1].1),
                    };
                    sums.iter_mut().zip(weights.chunks(size)).for_each(|(sum, weights)| *sum += basis * weights[index]);
                }
                for (row, sum) in rows.rows[first..first + weights.len() / size].iter_mut().zip(sums) {
                    L::floats_mut(row)[lane] = sum as f32;
                }
            }
        }
    }
}

/// `keys` holds three components of each key if they are directions, and four if they are rotations.
#[inline(always)]
fn add_squared_angles<L: Lane>(sums: &mut [L::Row], keys: &[f32], at: Q<L>, scale: f32) {
    let n = sums.len();
    let xs = &keys[..n];
    let ys = &keys[n..2 * n];
    let zs = &keys[2 * n..3 * n];
    let ws = &keys[3 * n..];
    if ws.is_empty() {
        for i in 0..n {
            let key = V3::splat(V3::new(xs[i], ys[i], zs[i]));
            let angle = L::atan2((at.vector() - key).length(), (at.vector() + key).length()) * (2.0 * scale);
            sums[i] = (L::load(&sums[i]) + angle * angle).to_row();
        }
    } else {
        let ws = &ws[..n];
        for i in 0..n {
            let key = Q::splat(Q::from_array([xs[i], ys[i], zs[i], ws[i]]));
            let a = at.plus(key);
            let b = at.plus(key.scaled(L::splat(-1.0)));
            let a = a.dot(a).sqrt();
            let b = b.dot(b).sqrt();
            let angle = L::atan2(a.min(b), b.max(a)) * (4.0 * scale);
            sums[i] = (L::load(&sums[i]) + angle * angle).to_row();
        }
    }
}
