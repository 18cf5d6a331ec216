//! Blinking.

use kinerig_anim::Type;
use kinerig_runtime::executor::{Bool, Typed};
use kinerig_runtime::{Attribute, Descriptor, Output};
use kinerig_solve::face::blink::Blink;

use super::{advance, flag, ports, seconds};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

pub(crate) const BLINK: Builtin = (
    &Descriptor::new(
        "blink",
        "Blinks at random, by the character's seed and this operator's id.",
        &[&[
            seconds("min-interval", "The least time from the start of one blink to that of the next.").or("2s"),
            seconds("max-interval", "The most.").or("10s"),
            Attribute::port("min-closure", Type::Float, "How far the lids close at least.").or("0.5"),
            Attribute::port("max-closure", Type::Float, "How far at most, and in a reflex.").or("1"),
            seconds("duration", "How long one takes.").or("250ms"),
            Attribute::port("reflex", Type::Bool, "It blinks as this becomes true, unless it has just done so.")
                .or("false"),
        ]],
    )
    .outputs(&[
        Output::new("value", Type::Float, "The closure, from 0 to 1."),
        Output::new("started", Type::Bool, "True in the frame in which a blink begins."),
    ])
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<blink id="lids" min-interval="0.3s" max-interval="1s" reflex="elbow.bend_angle gt 100deg"/>
<target-morph name="bulge" value="lids"/>"#,
    ),
    blink,
);

fn blink(cx: &Context<'_>, item: TypedElement<'_>) {
    let mut inputs = vec![cx.dt().wire(), cx.seeded(item).wire()];
    inputs.extend(ports(cx, item, ["min-interval", "max-interval", "min-closure", "max-closure", "duration"]));
    inputs.push(cx.port::<Bool>(item, "reflex").wire());
    let [value, started] = advance(cx, item, &inputs, |blink: &mut Blink, inputs, _| blink.advance(inputs));
    cx.output("value", value);
    cx.output("started", flag(started));
}
