//! A joint's rotation as Euler angles, for driven keys from a DCC tool.

use kinerig_anim::Type;
use kinerig_kernels::rig::euler::{angles_of, from_angles};
use kinerig_math::EulerOrder;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use super::average::{FROM, READ};
use super::neutral;
use super::neutral::{Measured, NEUTRAL, Source};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

pub(crate) const ORDER_HELP: &str = "The axes in the order in which they act: `xyz` is Rz · Ry · Rx.";
const ORDER: &[Attribute] = &[Attribute::new("order", Kind::Choice(&EulerOrder::NAMES), ORDER_HELP).or("xyz")];

pub(crate) fn order(cx: &Context<'_>, item: TypedElement<'_>, attribute: &str) -> EulerOrder {
    EulerOrder::from_name(cx.read.word(item, attribute)).unwrap_or(EulerOrder::XYZ)
}

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new(
        "source-euler",
        "Reads a joint's rotation from its neutral as Euler angles. The middle turn lies within ±90° and the others \
         within ±180°; in gimbal lock the last reads 0.",
        &[neutral::SOURCE, ORDER, NEUTRAL, READ],
    )
    .children(FROM)
    .outputs(&[Output::new("angles", Type::Vec3, "The angles about x, y and z, whatever the order.").unit(Unit::Angle)])
    .example(r#"<source-euler id="elbow" joint="forearm" order="zxy"/>"#),
    |cx, item| cx.output("angles", angles_of(cx, order(cx, item, "order"), Source::new(cx, item).turn())),
);

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-euler",
        "Turns a joint by Euler angles.",
        &[
            neutral::TARGET,
            &[Attribute::port("angles", Type::Vec3, "The angles about x, y and z.").or("0 0 0").unit(Unit::Angle)],
            ORDER,
            NEUTRAL,
        ],
    )
    .example(
        r#"<source-euler id="elbow" joint="forearm"/>
<target-euler joint="helper" angles="vec3(elbow.angles.x * 0.5, 0, 10deg)"/>"#,
    ),
    |cx, item| {
        Measured::target(cx, item).drive_rotation(from_angles(cx, order(cx, item, "order"), cx.port(item, "angles")))
    },
);
