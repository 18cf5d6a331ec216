//! The steps that evaluate an `rbf` in a frame. Each function emits one, and returns the first of its consecutive
//! result rows.

use std::sync::Arc;

use kinerig_math::{LANES, Lane8};
use kinerig_runtime::executor::step::{boxed, debug_text, visit_float};
use kinerig_runtime::executor::{Access, Emitter, Frame, Operands, Packer, Packing, Step, Visit, callback};
use kinerig_solve::rbf::Rbf;

/// If `IS_SPREAD`, its lanes are one character's keys and outputs, and `point` has indices of floats.
#[derive(Clone)]
struct Interpolate<const IS_SPREAD: bool> {
    rbf: Arc<Rbf>,
    point: Box<[u32]>,
    work: u32,
}

impl<const IS_SPREAD: bool> Step for Interpolate<IS_SPREAD> {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        for index in &mut self.point {
            if IS_SPREAD { visit_float(index, Access::Read(1), visit) } else { visit(index, Access::Read(1)) }
        }
        let rows = if IS_SPREAD { self.rbf.work_rows_of_one().iter().sum() } else { self.rbf.work_rows() };
        visit(&mut self.work, Access::Write(rows));
    }

    fn packing(&self) -> Packing {
        Packing::Spread
    }

    fn spread(&self, packer: &mut dyn Packer) {
        let point = packer.locate(&self.point).into();
        let [scratch, outputs] = self.rbf.work_rows_of_one();
        let work = packer.allocate(scratch + outputs);
        for output in 0..self.rbf.output_count() {
            let row = self.work + (self.rbf.basis_size() + output) as u32;
            packer.place(row, work + (scratch + output / LANES) as u32, output % LANES);
        }
        packer.push(boxed(Interpolate::<true> { rbf: Arc::clone(&self.rbf), point, work }));
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        if IS_SPREAD {
            self.rbf.evaluate_one(&mut frame.rows, &self.point, self.work);
        } else {
            self.rbf.evaluate(&mut frame.rows, &self.point, self.work);
        }
    }
}

/// Evaluates a fitted RBF at the point whose components are in the rows `point`.
pub fn interpolate(code: &Emitter, rbf: Rbf, point: &[u32]) -> u32 {
    if rbf.is_precise() {
        let outputs = rbf.output_count();
        let work = move |mut operands: Operands<'_>| {
            for first in (0..outputs).step_by(Rbf::PRECISE_OUTPUTS) {
                let values = rbf.evaluate_precisely(|component| operands.input(component), first);
                operands.set_outputs(first, values);
            }
        };
        return callback(code, point, outputs, true, Arc::new(work));
    }
    let basis = rbf.basis_size() as u32;
    let work = code.allocate(rbf.work_rows());
    code.step(Interpolate::<false> { rbf: Arc::new(rbf), point: point.into(), work });
    work + basis
}

/// Cuts off negative weights and makes the rest sum to 1.
#[derive(Clone)]
struct Normalize {
    pub from: u32,
    pub to: u32,
    pub count: u32,
}

impl Step for Normalize {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.from, Access::Read(self.count as usize));
        visit(&mut self.to, Access::Write(self.count as usize));
    }

    fn packing(&self) -> Packing {
        Packing::Shared(debug_text(&[&self.count]))
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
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

#[derive(Clone)]
struct WeightedSum {
    pub weights: u32,
    pub to: u32,
    /// For each result, its value in each key.
    pub values: Arc<[Box<[f32]>]>,
}

impl Step for WeightedSum {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.weights, Access::Read(self.values[0].len()));
        visit(&mut self.to, Access::Write(self.values.len()));
    }

    fn packing(&self) -> Packing {
        Packing::EveryLane
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        for (to, values) in (self.to..).zip(self.values.iter()) {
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
    let values: Arc<[_]> = (0..keys[0].len()).map(|result| keys.iter().map(|key| key[result]).collect()).collect();
    let to = code.allocate(values.len());
    if !values.is_empty() {
        code.step(WeightedSum { weights, to, values });
    }
    to
}
