//! Registers and binds the operators that a host defines.

use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Result, Type, Value};
use kinerig_kernels::host_call::{MAX_FLOATS, Operator, call_operator};
use kinerig_runtime::executor::{Slot, Wire};
use kinerig_runtime::{AttributeKind, Unit};

use crate::bind::Binding;
use crate::bind::{Context, Signal, TypedElement};
use crate::registry::{Entry, Registry};

fn input_type(kind: AttributeKind) -> Option<Type> {
    if let AttributeKind::Port(ty) | AttributeKind::Constant(ty) = kind { ty } else { None }
}

impl Registry {
    /// Adds a host's operator. Its inputs, outputs and state may each have up to 256 floats.
    pub fn add(&mut self, operator: impl Operator) -> Result<()> {
        let descriptor = operator.descriptor();
        let state_size = operator.state_size();
        let inputs: Option<usize> = descriptor.attributes().map(|a| input_type(a.kind).map(Type::width)).sum();
        let outputs: Option<usize> = descriptor.outputs.iter().map(|output| output.ty.map(Type::width)).sum();
        let cause = match inputs.zip(outputs) {
            _ if self.describe(descriptor.name).is_some() => "that name is taken",
            None => "each attribute must be a port or a constant of one type, and each output of one type",
            Some((inputs, outputs)) if inputs.max(outputs).max(state_size) > MAX_FLOATS => {
                "its inputs, outputs and state may each have up to 256 floats"
            }
            Some(_) => {
                let operator: Arc<dyn Operator> = Arc::new(operator);
                let bind = move |cx: &Context<'_>, item: TypedElement<'_>| bind(cx, item, &operator, state_size);
                self.entries.push(Entry { descriptor, bind: Binding::Steps(Arc::new(bind)) });
                return Ok(());
            }
        };
        Err(Diagnostic::error(format!("cannot add the operator `{}`: {cause}", descriptor.name)).into())
    }
}

fn bind(cx: &Context<'_>, item: TypedElement<'_>, operator: &Arc<dyn Operator>, state_size: usize) {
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
    let states: Vec<_> = (0..state_size).map(|i| cx.state(item, &format!("{i}"), Value::Float(0.0))).collect_vec();
    let types = || item.descriptor.outputs.iter().filter_map(|output| output.ty);
    let output_size = types().map(Type::width).sum();
    let dt = cx.dt().row();
    let state: Vec<u32> = states.iter().map(|state| state.wire.row).collect_vec();
    let results = call_operator(cx, Arc::clone(operator), (dt, &inputs, &state), output_size);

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
