//! The solver step of `fabrik`, and the kernels that apply its result.

use kinerig_math::{Lane8, Q, V3};
use kinerig_runtime::executor::{Access, Emitter, Float, Frame, Packing, Quat, Slot, Slots, Step, Vec3, Visit, kernel};
use kinerig_solve::ik::chain::Chain;

/// The step that solves one chain.
#[derive(Clone)]
pub struct Solve {
    pub chain: Chain,
    /// The target, the chain's weight, the last frame's miss, and the time step.
    pub input: (Vec3, Float, Vec3, Float),
}

impl Solve {
    /// Emits the step. This function is not generic, so the kernel is compiled in this crate and not in the caller's.
    pub fn emit(self, code: &Emitter) {
        code.step(self);
    }

    /// The slot of the miss: the vector from the solved tip to the target. It lies after the chain's working rows.
    pub fn miss(&self) -> Vec3 {
        Vec3::at(self.chain.work + (self.chain.bounds.len() * Chain::ROWS) as u32)
    }
}

impl Step for Solve {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.input.visit(visit, Access::Read);
        for [posed, change, bone] in &mut self.chain.input_rows {
            visit(posed, Access::Read(Quat::WIDTH));
            visit(change, Access::Read(Quat::WIDTH));
            visit(bone, Access::Read(Vec3::WIDTH));
        }
        visit(&mut self.chain.work, Access::Write(self.chain.bounds.len() * Chain::ROWS + Vec3::WIDTH));
    }

    fn packing(&self) -> Packing {
        Packing::EveryLane
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        let (target, weight, miss, dt) = self.input.get(rows);
        let is_active = weight.above(0.0);
        let zero = V3::splat(V3::ZERO);
        let miss = if L::all(!is_active) { zero } else { self.chain.solve(rows, target, is_active, miss, dt) };
        self.miss().set(rows, V3::select(is_active, miss, zero));
    }
}

kernel! {
    /// What the solver multiplied a local rotation by, or zero if it did not run.
    pub fn rotation_delta(posed: Quat, solved: Quat, weight: Float) -> Quat {
        Q::select(weight.above(0.0), posed.conjugate() * solved, Q::splat(Q::from_array([0.0; 4])))
    }
    /// Applies a weighted part of a [`rotation_delta`] to a local rotation.
    pub fn apply_rotation_delta(local: Quat, delta: Quat, weight: Float) -> Quat {
        Q::select(weight.above(0.0), local * delta.power(weight), local)
    }
    /// Adds one group's weighted distance from the target to the `gap` output.
    pub fn accumulate_gap(sum: Float, miss: Vec3, excess: Float, weight: Float) -> Float {
        sum + (miss.length() + excess) * weight
    }
    /// How far a target is out of reach, as a fraction of the chain's length.
    pub fn excess_reach(target: Vec3, length: Float) -> Float {
        (target.length() * length.reciprocal_or(0.0) - 1.0).max(L::splat(0.0))
    }
}
