//! Operators for the face: eyes, speech and expression.

pub(crate) mod blink;
pub(crate) mod emotion;
pub(crate) mod eyes;
pub(crate) mod layers;
pub(crate) mod lip_sync;
mod shapes;
pub(crate) mod speech_motion;

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use kinerig_anim::{CollectVec, Type};
use kinerig_runtime::executor::{Bool, Float, LaneAssets, Slot, Typed, Wire, per_lane};
use kinerig_runtime::{Attribute, Unit};
use kinerig_solve::face::NamedFields;

use crate::bind::{Context, TypedElement};

const fn seconds(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).unit(Unit::Time)
}

/// The wires of some ports of one float.
fn ports<const N: usize>(cx: &Context<'_>, item: TypedElement<'_>, names: [&str; N]) -> [Wire; N] {
    names.map(|name| cx.port::<Float>(item, name).wire())
}

fn flag(float: Float) -> Bool {
    Bool::at(float.row())
}

/// Advances a record of state `S` in every frame. `inputs` holds the floats of `I`, in its order.
fn advance<I: Pod, S: NamedFields, const N: usize>(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    inputs: &[Wire],
    update: impl Fn(&mut S, &I, LaneAssets<'_>) -> [f32; N] + Send + Sync + 'static,
) -> [Float; N] {
    debug_assert_eq!(size_of::<I>(), inputs.iter().map(|wire| 4 * wire.ty.width()).sum::<usize>());
    let states = S::FIELDS.iter().flat_map(|&(name, count)| cx.state_floats(item, name, count)).collect_vec();
    let operands = states.iter().map(|state| state.wire).chain(inputs.iter().copied()).collect_vec();
    let step = move |operands: &[f32], outputs: &mut [f32], assets: LaneAssets<'_>| {
        let (state, inputs) = cast_slice(operands).split_at(size_of::<S>());
        let mut state: S = pod_read_unaligned(state);
        outputs[..N].copy_from_slice(&update(&mut state, &pod_read_unaligned(inputs), assets));
        outputs[N..].copy_from_slice(cast_slice(std::slice::from_ref(&state)));
    };
    let outputs = per_lane(cx, operands, N + states.len(), Box::new(step));
    states.into_iter().zip(&outputs[N..]).for_each(|(state, output)| cx.keep(state, output.wire()));
    std::array::from_fn(|index| outputs[index])
}
