//! Operators that compute a value, or hand one to the host.

use kinerig_anim::{Type, Value};
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::value::rising_edge;
use kinerig_runtime::executor::{Bool, Float, Slot, Typed};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};

use crate::registry::Builtin;

pub(crate) const EXPR: Builtin = (
    &Descriptor::new("expr", "Computes an expression, and gives it a name.", &[])
        .text(Attribute::new("text", Kind::Port(None), "The expression."))
        .outputs(&[Output::any("value", "Its value.")])
        .example(
            r#"<source-rotate id="elbow" joint="forearm"/>
<expr id="swell">
  let girth = 1 + 0.3 * smoothstep(20deg, 130deg, elbow.bend_angle);
  vec3(girth, 1 / girth ^ 2, girth)
</expr>"#,
        ),
    |cx, item| cx.signal(item, "text", None).into_iter().for_each(|signal| cx.output_signal("value", signal)),
);

pub(crate) const RANDOM: Builtin = (
    &Descriptor::new(
        "random",
        "A number that differs between characters and stays the same over time. It follows from the character's seed \
         and this operator's id.",
        &[&[
            Attribute::port("min", Type::Float, "The least value.").or("0"),
            Attribute::port("max", Type::Float, "The bound that it stays below.").or("1"),
        ]],
    )
    .outputs(&[Output::new("value", Type::Float, "The number, spread evenly over characters.")])
    .example(r#"<random id="build" min="0.9" max="1.2"/>"#),
    |cx, item| cx.output("value", cx.port::<Float>(item, "min").blend(cx, cx.port(item, "max"), cx.seeded(item))),
);

pub(crate) const OUTPUT: Builtin = (
    &Descriptor::new(
        "output",
        "Gives the host a value, for a material or an effect.",
        &[&[
            Attribute::new("name", Kind::Name, "The name that the host asks for.").required(),
            Attribute::new("value", Kind::Port(None), "The value.").required(),
        ]],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<output name="wrinkle" value="smoothstep(30deg, 120deg, elbow.bend_angle)"/>"#,
    ),
    |cx, item| {
        let value = cx.signal(item, "value", None).map_or_else(|| cx.zero::<Float>().wire(), |signal| signal.wire);
        cx.publish(item, value, false);
    },
);

pub(crate) const EVENT: Builtin = (
    &Descriptor::new(
        "event",
        "Tells the host, for one frame, that a condition has become true.",
        &[&[
            Attribute::new("name", Kind::Name, "The name that the host gets.").required(),
            Attribute::port("when", Type::Bool, "The condition. If it holds from the start, the event fires then.")
                .required(),
        ]],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<event name="creak" when="elbow.bend_angle gt 100deg"/>"#,
    ),
    |cx, item| {
        let now = cx.port::<Bool>(item, "when");
        let before = cx.state(item, "held", Value::Bool(false));
        cx.keep(before, now.wire());
        cx.publish(item, rising_edge(cx, now, Bool::at(before.wire.row)).wire(), true);
    },
);
