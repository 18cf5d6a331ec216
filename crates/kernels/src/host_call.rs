//! Operators that a host brings, and the step that calls them.

use std::sync::Arc;

use kinerig_runtime::Descriptor;
use kinerig_runtime::executor::{Emitter, Operands, callback};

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

/// Emits the step that calls an [`Operator`] for each character. The arguments are rows. It gives the first of the
/// result rows, which hold the new state and then `output_size` outputs.
pub fn call_operator(
    code: &Emitter,
    operator: Arc<dyn Operator>,
    (dt, inputs, state): (u32, &[u32], &[u32]),
    output_size: usize,
) -> u32 {
    let input_size = inputs.len();
    let state_size = state.len();
    let work = move |mut operands: Operands<'_>| {
        let finite = |x: f32| if x.is_finite() { x + 0.0 } else { 0.0 };
        let mut floats = [0.0; 3 * MAX_FLOATS];
        floats.iter_mut().zip(operands.inputs().skip(1)).for_each(|(float, x)| *float = finite(x));
        let (inputs, results) = floats[..input_size + state_size + output_size].split_at_mut(input_size);
        let (state, outputs) = results.split_at_mut(state_size);
        operator.evaluate(OperatorFrame { dt: operands.input(0), inputs, state, outputs });
        operands.set_outputs(0, results.iter().map(|&x| finite(x)));
    };
    callback(code, &[&[dt], inputs, state].concat(), state_size + output_size, false, Arc::new(work))
}
