//! Operators that a host brings.

use std::sync::Arc;

use crate::anim::{Type, Value};
use crate::graph::bind::{Context, Item, Signal};
use crate::graph::code::{Frame, Slot, Step, Visit, Wire};
use crate::graph::{AttributeKind, Binding, Descriptor, Entry, Registry, Unit};
use crate::math::Lane;
use crate::{Diagnostic, Result};

/// The most floats that a host's operator can have as inputs, as outputs or as state.
const MOST_FLOATS: usize = 256;

/// What an [`Operator`] works on: one character's values, as floats in the order of its descriptor.
#[derive(Debug)]
#[non_exhaustive]
pub struct OperatorFrame<'a> {
    /// The time step in seconds. At 0, no clock or simulation should advance.
    pub dt: f32,
    /// Its ports and constants.
    pub inputs: &'a [f32],
    /// What it left here in the last frame; zeros in its first, and after its stage resumes or a teleport.
    pub state: &'a mut [f32],
    /// Its outputs, zeros until it sets them. One that is not finite becomes 0.
    pub outputs: &'a mut [f32],
}

/// A host's own operator. It keeps the runtime's promises if it depends on its frame alone, and does not allocate.
pub trait Operator: Send + Sync + 'static {
    /// Its element. Attributes are ports or constants of a stated type, and outputs have a stated type too.
    fn descriptor(&self) -> &'static Descriptor;

    /// How many floats of state each character has for it.
    fn state_size(&self) -> usize {
        0
    }

    /// Called once a frame for each character whose stage runs, if anything reads its outputs.
    fn evaluate(&self, frame: OperatorFrame<'_>);
}

fn input_type(kind: AttributeKind) -> Option<Type> {
    if let AttributeKind::Port(ty) | AttributeKind::Constant(ty) = kind { ty } else { None }
}

impl Registry {
    /// Adds a host's operator. Its inputs, outputs and state may each have up to 256 floats.
    pub fn add(&mut self, operator: impl Operator) -> Result<()> {
        let (descriptor, state_size) = (operator.descriptor(), operator.state_size());
        let inputs: Option<usize> = descriptor.attributes().map(|a| input_type(a.kind).map(Type::width)).sum();
        let outputs: Option<usize> = descriptor.outputs.iter().map(|output| output.ty.map(Type::width)).sum();
        let cause = match inputs.zip(outputs) {
            _ if self.describe(descriptor.name).is_some() => "that name is taken",
            None => "each attribute must be a port or a constant of one type, and each output of one type",
            Some((inputs, outputs)) if inputs.max(outputs).max(state_size) > MOST_FLOATS => {
                "its inputs, outputs and state may each have up to 256 floats"
            }
            Some(_) => {
                let operator: Arc<dyn Operator> = Arc::new(operator);
                let bind = move |cx: &Context<'_>, item: Item<'_>| bind(cx, item, &operator, state_size);
                self.entries.push(Entry { descriptor, bind: Binding::Steps(Arc::new(bind)) });
                return Ok(());
            }
        };
        Err(Diagnostic::error(format!("cannot add the operator `{}`: {cause}", descriptor.name)).into())
    }
}

fn bind(cx: &Context<'_>, item: Item<'_>, operator: &Arc<dyn Operator>, state_size: usize) {
    let mut inputs = Vec::new();
    for (attribute, ty) in item.descriptor.attributes().filter_map(|a| Some((a, input_type(a.kind)?))) {
        let wire = match attribute.kind {
            AttributeKind::Port(_) => cx.signal(item, attribute.name, Some(ty)).map(|signal| cx.unit(signal)),
            _ => cx
                .read
                .value(item, attribute.name, ty, attribute.unit == Unit::Angle)
                .map(|value| cx.constant_wire(value)),
        };
        let wire = wire.unwrap_or_else(|| cx.constant_wire(ty.zero()));
        inputs.extend(wire.row..wire.row + ty.width() as u32);
    }
    let states: Vec<_> = (0..state_size).map(|i| cx.state(item, &format!("{i}"), Value::Float(0.0))).collect();
    let types = || item.descriptor.outputs.iter().filter_map(|output| output.ty);
    let output_size = types().map(Type::width).sum();
    let (dt, state) = (cx.dt().row(), states.iter().map(|state| state.wire.row).collect());
    let results = cx.allocate(state_size + output_size);
    cx.step(HostCall { operator: Arc::clone(operator), dt, inputs, state, results, output_size });

    let mut row = results;
    let mut next = |ty: Type| {
        row += ty.width() as u32;
        Wire { row: row - ty.width() as u32, ty }
    };
    states.into_iter().for_each(|state| cx.keep(state, next(Type::Float)));
    for (output, ty) in item.descriptor.outputs.iter().zip(types()) {
        let mut signal = Signal::from(next(ty));
        signal.is_angle = output.unit == Unit::Angle;
        cx.output_signal(output.name, signal);
    }
}

struct HostCall {
    operator: Arc<dyn Operator>,
    dt: u32,
    inputs: Vec<u32>,
    state: Vec<u32>,
    /// The new state, then the outputs.
    results: u32,
    output_size: usize,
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
        let (mut inputs, mut results) = ([0.0; MOST_FLOATS], [0.0; 2 * MOST_FLOATS]);
        let (inputs, results) = (&mut inputs[..self.inputs.len()], &mut results[..self.state.len() + self.output_size]);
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
