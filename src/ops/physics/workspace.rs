//! The step that runs a solver: it copies slots into the solver's rows, and later steps read the results there.

use std::cell::RefCell;

use crate::anim::Value;
use crate::graph::bind::{Context, Item, State};
use crate::graph::code::{Float, Frame, Quat, Slot, Step, Typed, Vec3, Visit};
use crate::math::Lane;
use crate::solve::physics::Solver;
use crate::solve::physics::table::{Field, Four, Scalar, Vector};

/// A field, with the slot that fits it.
pub(super) trait Held: Field {
    type Slot: Typed;
}

impl Held for Scalar {
    type Slot = Float;
}

impl Held for Vector {
    type Slot = Vec3;
}

impl Held for Four {
    type Slot = Quat;
}

/// For values of one, three and four rows: where each is, and its place among the solver's rows.
type Copies = [Vec<(u32, u32)>; 3];

pub(super) struct Workspace<'a> {
    cx: &'a Context<'a>,
    item: Item<'a>,
    first: u32,
    copies: RefCell<Copies>,
}

impl<'a> Workspace<'a> {
    pub fn new(cx: &'a Context<'a>, item: Item<'a>, solver: &impl Solver) -> Self {
        Self { cx, item, first: cx.allocate(solver.rows()), copies: RefCell::default() }
    }

    /// Fills in a field of the record that starts at `row`.
    pub fn give<F: Held>(&self, row: usize, field: F, slot: F::Slot) {
        self.copies.borrow_mut()[F::WIDTH.saturating_sub(2)].push((slot.row(), (row + field.start()) as u32));
    }

    /// A field as the solver leaves it. Steps can read it once that has been added by [`Workspace::run`].
    pub fn result<F: Held>(&self, row: usize, field: F) -> F::Slot {
        F::Slot::at(self.first + (row + field.start()) as u32)
    }

    /// Makes a field last from frame to frame. It starts as zeros.
    pub fn keep<F: Held>(&self, name: &str, row: usize, field: F) -> State {
        let state = self.cx.state(self.item, name, Value::from_floats(F::Slot::TYPE, &[0.0; 4]));
        self.give(row, field, F::Slot::at(state.wire.row));
        self.cx.keep(state, self.result(row, field).wire());
        state
    }

    pub fn run(&self, solver: impl Solver) {
        self.cx.step(Solve { solver, first: self.first, copies: self.copies.take() });
    }
}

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
