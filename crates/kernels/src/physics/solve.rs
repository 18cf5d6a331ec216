//! The step that runs a solver: it copies slots into the solver's rows, and later steps read the results there.

use std::collections::BTreeMap;
use std::sync::Arc;

use kinerig_math::{LANES, Lane8, Rows, phase};
use kinerig_runtime::executor::step::boxed;
use kinerig_runtime::executor::{Access, Emitter, Frame, Packer, Packing, Step, Visit};
use kinerig_solve::full_body::model::FullBody;
use kinerig_solve::physics::ragdoll::Ragdoll;
use kinerig_solve::physics::strands::Strands;
use kinerig_solve::physics::trail::Trail;
use kinerig_solve::physics::{Solver, SpreadSolver};

/// For values of one, three and four rows: where each is, and its place among the solver's rows.
pub type Copies = [Vec<(u32, u32)>; 3];
const WIDTHS: [usize; 3] = [1, 3, 4];

/// A solver that can be a step. Its impls are not generic, so each solver is compiled here and not by its caller.
pub trait SolverStep: Solver {
    /// Adds the step, whose own rows start at `first`.
    fn emit(self, code: &Emitter, first: u32, copies: Copies);
}

macro_rules! solver_steps {
    ($($solver:ty),*) => {$(
        impl SolverStep for $solver {
            fn emit(self, code: &Emitter, first: u32, copies: Copies) {
                code.step(Solve { solver: Arc::new(self), first, copies });
            }
        }
    )*};
}
solver_steps!(Strands, Ragdoll, Trail, FullBody);

struct Solve<S> {
    solver: Arc<S>,
    first: u32,
    copies: Copies,
}

impl<S> Clone for Solve<S> {
    fn clone(&self) -> Self {
        Self { solver: Arc::clone(&self.solver), first: self.first, copies: self.copies.clone() }
    }
}

impl<S: Solver> Step for Solve<S> {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        for (copies, width) in self.copies.iter_mut().zip(WIDTHS) {
            copies.iter_mut().for_each(|(row, _)| visit(row, Access::Read(width)));
        }
        visit(&mut self.first, Access::Write(self.solver.rows()));
    }

    fn packing(&self) -> Packing {
        if S::CAN_SPREAD { Packing::Spread } else { Packing::EveryLane }
    }

    fn spread(&self, packer: &mut dyn Packer) {
        let Some(SpreadSolver { solver, places }) = self.solver.spread() else { return };
        let copies = std::array::from_fn(|kind| {
            let mut operands = BTreeMap::<u32, [Option<u32>; LANES]>::new();
            for &(from, to) in &self.copies[kind] {
                if let Some((row, lanes)) = places[to as usize] {
                    let operand = operands.entry(row).or_default();
                    (0..LANES).filter(|lane| lanes >> lane & 1 != 0).for_each(|lane| operand[lane] = Some(from));
                }
            }
            operands.into_iter().map(|(to, lanes)| (packer.read(lanes, WIDTHS[kind]), to)).collect()
        });
        let first = packer.allocate(solver.rows());
        for (row, place) in (self.first..).zip(places) {
            if let Some((packed_row, lanes)) = place {
                packer.place(row, first + packed_row, lanes.trailing_zeros() as usize);
            }
        }
        packer.push(boxed(Self { solver: Arc::new(solver), first, copies }));
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, Frame { rows, .. }: &mut Frame<'_, L>) {
        let first = self.first as usize;
        let [floats, vectors, quads] = self.copies.each_ref().map(Vec::as_slice);
        copy::<L, 1>(rows, floats, first);
        copy::<L, 3>(rows, vectors, first);
        copy::<L, 4>(rows, quads, first);
        let own = &mut rows.rows[first..];
        phase!(L, self.solver.solve::<L>(own));
    }
}

#[inline(always)]
fn copy<L: Lane8, const N: usize>(rows: &mut Rows<'_, L>, copies: &[(u32, u32)], first: usize) {
    for &(from, to) in copies {
        rows.set_array::<N>((first + to as usize) as u32, rows.get_array(from));
    }
}
