//! A joint's scale, as a ratio or as its natural logarithm.

use kinerig_anim::Type;
use kinerig_kernels::rig::scale::{from_log, log_of};
use kinerig_math::V3;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output};

use super::average::{FROM, READ};
use super::neutral;
use super::neutral::{Measured, NEUTRAL, Source};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

pub(super) const NEUTRAL_SCALE: &[Attribute] =
    &[Attribute::constant("neutral-scale", Type::Vec3, "The scale that counts as 1; else the rest pose's.")];

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new(
        "source-scale",
        "Reads a joint's scale. In a base other than the parent, that is the length of each of its axes.",
        &[neutral::SOURCE, NEUTRAL, NEUTRAL_SCALE, READ],
    )
    .children(FROM)
    .outputs(&[
        Output::new("scale", Type::Vec3, "The ratio to the neutral."),
        Output::new("log", Type::Vec3, "The natural logarithm of that ratio's size, taken as at least 1e-6."),
    ])
    .example(r#"<source-scale id="size" joint="forearm" base="model"/>"#),
    |cx, item| {
        let scale = Source::new(cx, item).vector(V3::ONE, Measured::stretch);
        cx.output("scale", scale);
        cx.output("log", log_of(cx, scale));
    },
);

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-scale",
        "Scales a joint. In `add` mode it multiplies.",
        &[
            neutral::TARGET,
            &[
                Attribute::port("scale", Type::Vec3, "The ratio to the neutral.").or("1 1 1"),
                Attribute::port("log", Type::Vec3, "The natural logarithm of that ratio, in place of `scale`."),
                Attribute::new("compensate", Kind::Flag, "Its scale moves its children but does not stretch them.")
                    .or("false"),
            ],
            NEUTRAL,
            NEUTRAL_SCALE,
        ],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<target-scale joint="arm" log="vec3(0.1, 0, 0.1) * elbow.bend_angle" compensate="true"/>"#,
    ),
    target,
);

fn target(cx: &Context<'_>, item: TypedElement<'_>) {
    if item.has("scale") && item.has("log") {
        cx.read.report(item.error_at("log", "give either `scale` or `log`"));
    }
    let target = Measured::target(cx, item);
    if cx.read.flag(item, "compensate") {
        cx.compensate_children(target.joint);
    }
    target.drive_scale(cx.optional_port(item, "log").map_or_else(|| cx.port(item, "scale"), |log| from_log(cx, log)));
}
