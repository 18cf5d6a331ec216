//! The step that runs a solver: it copies slots into the solver's rows, and later steps read the results there.

use kinerig_math::Lane;
use kinerig_runtime::executor::Emitter;
use kinerig_runtime::executor::{Frame, Step, Visit};
use kinerig_solve::physics::Solver;
use kinerig_solve::physics::ragdoll::Ragdoll;
use kinerig_solve::physics::strands::Strands;
use kinerig_solve::physics::trail::Trail;

/// For values of one, three and four rows: where each is, and its place among the solver's rows.
pub type Copies = [Vec<(u32, u32)>; 3];

/// A solver that can be a step. Its impls are not generic, so each solver is compiled here and not by its caller.
pub trait SolverStep: Solver {
    /// Adds the step, whose own rows start at `first`.
    fn emit(self, code: &Emitter, first: u32, copies: Copies);
}

macro_rules! solver_steps {
    ($($solver:ty),*) => {$(
        impl SolverStep for $solver {
            fn emit(self, code: &Emitter, first: u32, copies: Copies) {
                code.step(Solve { solver: self, first, copies });
            }
        }
    )*};
}
solver_steps!(Strands, Ragdoll, Trail);

struct Solve<S> {
    solver: S,
    first: u32,
    copies: Copies,
}

impl<S: Solver> Step for Solve<S> {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.copies.iter_mut().flatten().for_each(|(row, _)| visit(row, false));
        visit(&mut self.first, true);
    }

    #[inline(always)]
    fn run<L: Lane>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        for &(from, to) in &self.copies[0] {
            rows.set_array::<1>(self.first + to, rows.get_array(from));
        }
        for &(from, to) in &self.copies[1] {
            rows.set_array::<3>(self.first + to, rows.get_array(from));
        }
        for &(from, to) in &self.copies[2] {
            rows.set_array::<4>(self.first + to, rows.get_array(from));
        }
        self.solver.solve::<L>(&mut rows.rows[self.first as usize..]);
    }
}
