//! Operators that remember earlier frames.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::filter::{is_time_advancing, select_rotation, select_vector, smoothing_factor};
use kinerig_runtime::executor::{Bool, Float, Quat, Slot, Typed, Vec3, Wire};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use crate::bind::{Context, Signal, TypedElement};
use crate::registry::Builtin;

fn select(cx: &Context<'_>, condition: Bool, yes: Wire, no: Wire) -> Wire {
    let row = match yes.ty {
        Type::Vec3 => select_vector(cx, condition, Vec3::at(yes.row), Vec3::at(no.row)).row(),
        Type::Quat => select_rotation(cx, condition, Quat::at(yes.row), Quat::at(no.row)).row(),
        _ => algebra::select_float(cx, condition, Float::at(yes.row), Float::at(no.row)).row(),
    };
    Wire { row, ty: yes.ty }
}

pub(crate) const DELAY: Builtin = (
    &Descriptor::new(
        "delay",
        "Last frame's value. It is the one operator that may close a loop. A frame with `dt` 0 does not count.",
        &[&[
            Attribute::new("x", Kind::Port(None), "The value.").required().closing_loops(),
            Attribute::new(
                "type",
                Kind::Choice(&["float", "bool", "vec3", "quat"]),
                "The value's type. Else it is inferred: in a loop, the first of `float`, `vec3`, `quat` and `bool` that fits.",
            ),
            Attribute::new("initial", Kind::Constant(None), "Its first frame's value; else `x`, or in a loop zero."),
        ]],
    )
    .outputs(&[Output::any("value", "What `x` was.")])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<delay id="before" x="fatigue"/>
<expr id="fatigue">before + (elbow.bend_angle - before) * min(dt, 1)</expr>"#,
    ),
    delay,
);

fn delay(cx: &Context<'_>, item: TypedElement<'_>) {
    let stated = Type::from_name(cx.read.word(item, "type"));
    let x = if cx.closes_loop() { None } else { cx.signal(item, "x", stated) };
    let in_loop = || cx.closes_loop().then(|| cx.type_in_loop(item).unwrap_or(Type::Float));
    let Some(ty) = x.map(|x| x.wire.ty).or(stated).or_else(in_loop) else { return };
    let initial =
        cx.read.value(item, "initial", ty, x.is_some_and(|x| x.is_angle)).map(|value| cx.constant_wire(value));
    let first = initial.or(x.map(|x| x.wire)).unwrap_or_else(|| cx.constant_wire(ty.zero()));

    let previous = cx.state(item, "shown", ty.zero());
    let latest = cx.state(item, "latest", ty.zero());
    let value =
        select(cx, cx.has_started(item), select(cx, is_time_advancing(cx, cx.dt()), latest.wire, previous.wire), first);
    cx.keep(previous, value);
    match x {
        Some(x) => cx.keep(latest, x.wire),
        None => cx.keep_later(latest, "x"),
    }
    cx.trace_filter(value, &[previous, latest], x.map(|x| x.wire));
    cx.output_signal("value", Signal::like(value, x));
}

pub(crate) const SMOOTH: Builtin = (
    &Descriptor::new(
        "smooth",
        "Follows a float, a vector or a rotation with a lag. It starts at its input, which counts as steady during \
         each frame.",
        &[&[
            Attribute::new("x", Kind::Port(None), "The value.").required(),
            Attribute::port(
                "half-life",
                Type::Float,
                "The time to close half of the gap. At 0 or less there is no lag.",
            )
            .required()
            .unit(Unit::Time),
        ]],
    )
    .outputs(&[Output::any("value", "The smoothed value.")])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<smooth id="lazy" x="elbow.quat" half-life="80ms"/>"#,
    ),
    smooth,
);

fn smooth(cx: &Context<'_>, item: TypedElement<'_>) {
    let factor = smoothing_factor(cx, cx.dt(), cx.port(item, "half-life"));
    let Some(x) = cx.signal(item, "x", None) else { return };
    let goal = cx.unit(x);
    let last = cx.state(item, "value", x.wire.ty.zero());
    let from = last.wire.row;
    let to = goal.row;
    let smoothed = match goal.ty {
        Type::Float => Float::at(from).blend(cx, Float::at(to), factor).wire(),
        Type::Vec3 => Vec3::at(from).blend(cx, Vec3::at(to), factor).wire(),
        Type::Quat => algebra::renormalize(cx, Quat::at(from).blend(cx, Quat::at(to), factor)).wire(),
        _ => {
            return cx
                .read
                .report(item.error_at("x", "a bool cannot be smoothed").with_help("write `condition ? 1 : 0`"));
        }
    };
    let value = select(cx, cx.has_started(item), smoothed, goal);
    cx.keep(last, value);
    cx.trace_filter(value, &[last], Some(goal));
    cx.output_signal("value", Signal::like(value, Some(x)));
}
