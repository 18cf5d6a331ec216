//! Operators that a host brings, and the step that calls them.

use std::sync::Arc;

use kinerig_math::Lane;
use kinerig_runtime::Descriptor;
use kinerig_runtime::executor::{Emitter, Frame, Step, Visit};

/// The most floats that a host's operator can have as inputs, as outputs or as state.
pub const MAX_FLOATS: usize = 256;

/// What an [`Operator`] works on: one character's values, as floats in the order of its descriptor.
#[derive(Debug)]
#[non_exhaustive]
pub struct OperatorFrame<'a> {
    /// The time step in seconds. At 0, no clock or simulation should advance.
    pub dt: f32,
    /// The values of the operator's ports and constants.
    pub inputs: &'a [f32],
    /// What the operator stored in the last frame; zeros in its first, and after its stage resumes or a teleport.
    pub state: &'a mut [f32],
    /// The operator's outputs, which are zeros until it sets them. One that is not finite becomes 0.
    pub outputs: &'a mut [f32],
}

/// A host's own operator. It keeps the runtime's promises if it depends on its frame alone, and does not allocate.
pub trait Operator: Send + Sync + 'static {
    /// Describes the operator's XML element. Attributes are ports or constants of a stated type, and outputs have a
    /// stated type too.
    fn descriptor(&self) -> &'static Descriptor;

    /// How many floats of state each character has for it.
    fn state_size(&self) -> usize {
        0
    }

    /// Called once a frame for each character whose stage runs, if anything reads its outputs.
    fn evaluate(&self, frame: OperatorFrame<'_>);
}

/// The step that calls an [`Operator`] for each character. Its `u32` fields are row numbers.
pub struct HostCall {
    pub operator: Arc<dyn Operator>,
    pub dt: u32,
    pub inputs: Vec<u32>,
    pub state: Vec<u32>,
    /// The first of the result rows, which hold the new state and then the outputs.
    pub results: u32,
    pub output_size: usize,
}

impl HostCall {
    /// Emits the step. This function is not generic, so the kernel is compiled in this crate and not in the caller's.
    pub fn emit(self, code: &Emitter) {
        code.step(self);
    }
}

impl Step for HostCall {
    const IS_PURE: bool = false;

    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.inputs.iter_mut().chain(&mut self.state).chain([&mut self.dt]).for_each(|row| visit(row, false));
        if self.state.len() + self.output_size > 0 {
            visit(&mut self.results, true);
        }
    }

    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        let mut inputs = [0.0; MAX_FLOATS];
        let mut results = [0.0; 2 * MAX_FLOATS];
        let inputs = &mut inputs[..self.inputs.len()];
        let results = &mut results[..self.state.len() + self.output_size];
        let finite = |x: f32| if x.is_finite() { x + 0.0 } else { 0.0 };
        for lane in 0..frame.active {
            let (state, outputs) = results.split_at_mut(self.state.len());
            for (float, &row) in inputs.iter_mut().zip(&self.inputs).chain(state.iter_mut().zip(&self.state)) {
                *float = finite(frame.rows.lane(row, lane));
            }
            outputs.fill(0.0);
            self.operator.evaluate(OperatorFrame { dt: frame.rows.lane(self.dt, lane), inputs, state, outputs });
            for (row, &result) in frame.rows.rows[self.results as usize..].iter_mut().zip(&*results) {
                L::floats_mut(row)[lane] = finite(result);
            }
        }
    }
}
