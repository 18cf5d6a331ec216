//! A joint's position.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_math::V3;
use kinerig_runtime::{Attribute, Descriptor, Output, Unit};

use super::average::{FROM, READ};
use super::neutral;
use super::neutral::{Measured, NEUTRAL, Source};
use crate::registry::Builtin;

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new("source-translate", "Reads a joint's position.", &[neutral::SOURCE, NEUTRAL, READ])
        .children(FROM)
        .outputs(&[
            Output::new("offset", Type::Vec3, "From the neutral position, along the neutral's axes.")
                .unit(Unit::Length),
            Output::new("distance", Type::Float, "The length of `offset`.").unit(Unit::Length),
            Output::new("position", Type::Vec3, "The position in the base.").unit(Unit::Length),
        ])
        .example(r#"<source-translate id="reach" joint="hand" base="joint:arm"/>"#),
    |cx, item| {
        let source = Source::new(cx, item);
        let offset = source.vector(V3::ZERO, Measured::offset);
        cx.output("offset", offset);
        cx.output("distance", algebra::length(cx, offset));
        cx.output("position", source.vector(V3::ZERO, Measured::position));
    },
);

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-translate",
        "Moves a joint.",
        &[
            neutral::TARGET,
            &[Attribute::port("offset", Type::Vec3, "From the neutral position, along the neutral's axes.")
                .or("0 0 0")
                .unit(Unit::Length)],
            NEUTRAL,
        ],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<target-translate joint="helper" offset="vec3(0, 0, 1cm * elbow.bend_angle)"/>"#,
    ),
    |cx, item| Measured::target(cx, item).drive_translation(cx.port(item, "offset")),
);
