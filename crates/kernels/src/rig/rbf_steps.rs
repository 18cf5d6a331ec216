//! The steps that evaluate an `rbf` in a frame. Each function emits one, and returns the first of its consecutive
//! result rows.

use kinerig_math::Lane;
use kinerig_runtime::executor::{Emitter, Frame, Step, Visit};
use kinerig_solve::rbf::Rbf;

struct Interpolate {
    pub rbf: Rbf,
    pub point: Box<[u32]>,
    pub work: u32,
}

impl Step for Interpolate {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.point.iter_mut().for_each(|row| visit(row, false));
        visit(&mut self.work, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        self.rbf.evaluate(&mut frame.rows, &self.point, self.work, frame.active);
    }
}

/// Evaluates a fitted RBF at the point whose components are in the rows `point`.
pub fn interpolate(code: &Emitter, rbf: Rbf, point: &[u32]) -> u32 {
    let basis = rbf.basis_size() as u32;
    let work = code.allocate(rbf.basis_size() + rbf.output_count());
    code.step(Interpolate { rbf, point: point.into(), work });
    work + basis
}

/// Cuts off negative weights and makes the rest sum to 1.
struct Normalize {
    pub from: u32,
    pub to: u32,
    pub count: u32,
}

impl Step for Normalize {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.from, false);
        visit(&mut self.to, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        let zero = L::splat(0.0);
        let mut sum = L::splat(0.0);
        for key in 0..self.count {
            sum = sum + rows.get(self.from + key).max(zero);
        }
        let is_usable = sum.above(1e-12) & sum.is_finite();
        for key in 0..self.count {
            let share = rows.get(self.from + key).max(zero) / sum;
            rows.set(self.to + key, L::select(is_usable, share, L::splat(1.0 / self.count as f32)));
        }
    }
}

/// Turns `count` interpolated values into pose weights, which are not negative and sum to 1.
pub fn pose_weights(code: &Emitter, from: u32, count: usize) -> u32 {
    let to = code.allocate(count);
    code.step(Normalize { from, to, count: count as u32 });
    to
}

struct WeightedSum {
    pub weights: u32,
    pub to: u32,
    /// For each result, its value in each key.
    pub values: Box<[Box<[f32]>]>,
}

impl Step for WeightedSum {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.weights, false);
        visit(&mut self.to, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        for (to, values) in (self.to..).zip(&self.values) {
            let mut sum = L::splat(0.0);
            for (weight, &value) in (self.weights..).zip(values) {
                sum = sum + rows.get(weight) * value;
            }
            rows.set(to, sum);
        }
    }
}

/// Sums the keys' values by their pose weights. `keys` holds each key's values.
pub fn weighted_sum(code: &Emitter, weights: u32, keys: &[Vec<f32>]) -> u32 {
    let values: Box<[_]> = (0..keys[0].len()).map(|result| keys.iter().map(|key| key[result]).collect()).collect();
    let to = code.allocate(values.len());
    if !values.is_empty() {
        code.step(WeightedSum { weights, to, values });
    }
    to
}
