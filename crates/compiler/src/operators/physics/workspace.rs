//! Connects a solver to slots: it lists the slots to copy into the solver's rows, and gives slots for the results.

use std::cell::RefCell;

use kinerig_anim::Value;
use kinerig_kernels::physics::solve::{Copies, SolverStep};
use kinerig_runtime::executor::{Float, Quat, Slot, Typed, Vec3};
use kinerig_solve::physics::Solver;
use kinerig_solve::physics::table::{Field, Scalar, Vector, Vector4};

use crate::bind::{Context, State, TypedElement};

/// A field of a solver's record, with the type of slot that fits it.
pub(in crate::operators) trait FieldSlot: Field {
    type Slot: Typed;
}

impl FieldSlot for Scalar {
    type Slot = Float;
}

impl FieldSlot for Vector {
    type Slot = Vec3;
}

impl FieldSlot for Vector4 {
    type Slot = Quat;
}

/// The rows of one solver.
pub(in crate::operators) struct Workspace<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    first: u32,
    copies: RefCell<Copies>,
}

impl<'a> Workspace<'a> {
    pub fn new(cx: &'a Context<'a>, item: TypedElement<'a>, solver: &impl Solver) -> Self {
        Self { cx, item, first: cx.allocate(solver.rows()), copies: RefCell::default() }
    }

    /// Copies a slot into a field of the record that starts at `row`.
    pub fn set_input<F: FieldSlot>(&self, row: usize, field: F, slot: F::Slot) {
        self.copies.borrow_mut()[F::WIDTH.saturating_sub(2)].push((slot.row(), (row + field.start()) as u32));
    }

    /// The slot of a field as the solver leaves it. Steps can read it once [`Workspace::run`] has emitted the solver.
    pub fn result<F: FieldSlot>(&self, row: usize, field: F) -> F::Slot {
        F::Slot::at(self.first + (row + field.start()) as u32)
    }

    /// Keeps a field as state from frame to frame. It starts as zeros.
    pub fn keep<F: FieldSlot>(&self, name: &str, row: usize, field: F) -> State {
        let state = self.cx.state(self.item, name, Value::from_floats(F::Slot::TYPE, &[0.0; 4]));
        self.set_input(row, field, F::Slot::at(state.wire.row));
        self.cx.keep(state, self.result(row, field).wire());
        state
    }

    pub fn run(&self, solver: impl SolverStep) {
        solver.emit(self.cx, self.first, self.copies.take());
    }
}
