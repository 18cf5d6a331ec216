//! Kernels for: IK for a chain of any length.

use kinerig_math::{Lane, Q, V3};
use kinerig_runtime::executor::Emitter;
use kinerig_runtime::executor::{Float, Frame, Quat, Slot, Slots, Step, Vec3, Visit, kernel};
use kinerig_solve::ik::chain::Chain;

pub struct Solve {
    pub chain: Chain,
    /// The target, the chain's share, the last frame's miss, and the time step.
    pub input: (Vec3, Float, Vec3, Float),
}

impl Solve {
    /// Adds it as a step. It is not generic, so the kernel is compiled here and not by its caller.
    pub fn emit(self, code: &Emitter) {
        code.step(self);
    }

    /// The miss follows the chain's working rows.
    pub fn miss(&self) -> Vec3 {
        Vec3::at(self.chain.work + (self.chain.bounds.len() * Chain::ROWS) as u32)
    }
}

impl Step for Solve {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.input.each_row(&mut |row| visit(row, false));
        self.chain.given.as_flattened_mut().iter_mut().for_each(|row| visit(row, false));
        visit(&mut self.chain.work, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        let (target, share, miss, dt) = self.input.get(rows);
        let is_wanted = share.above(0.0);
        let zero = V3::splat(V3::ZERO);
        let miss = if L::all(!is_wanted) { zero } else { self.chain.solve(rows, target, is_wanted, miss, dt) };
        self.miss().set(rows, V3::select(is_wanted, miss, zero));
    }
}

kernel! {
    /// What the solver multiplied a local rotation by, or zero if it did not run.
    pub fn change(posed: Quat, solved: Quat, share: Float) -> Quat {
        Q::select(share.above(0.0), posed.conjugate() * solved, Q::splat(Q::from_array([0.0; 4])))
    }
    pub fn changed(local: Quat, change: Quat, share: Float) -> Quat {
        Q::select(share.above(0.0), local * change.power(share), local)
    }
    pub fn plus_gap(sum: Float, miss: Vec3, beyond: Float, share: Float) -> Float { sum + (miss.length() + beyond) * share }
    /// How far a target is out of reach, in shares of the length.
    pub fn beyond(target: Vec3, length: Float) -> Float {
        (target.length() * length.reciprocal_or(0.0) - 1.0).max(L::splat(0.0))
    }
}
