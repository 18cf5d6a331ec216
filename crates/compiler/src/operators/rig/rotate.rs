//! A joint's rotation as a quaternion, as bend and roll, or as a rotation vector.

use std::f32::consts::PI;

use kinerig_anim::{Type, Value};
use kinerig_kernels::algebra;
use kinerig_kernels::rig::bend_roll;
use kinerig_kernels::rig::rotate::{rotation_angle, wrap_angle};
use kinerig_runtime::executor::{Float, Slot, Typed};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use super::average::{FROM, READ};
use super::bend_roll::{AIM_AND_UP, Axes, ORDER};
use super::neutral;
use super::neutral::{Measured, NEUTRAL, Source};
use crate::bind::{Context, TypedElement};
use crate::registry::Builtin;

pub(crate) const SOURCE: Builtin = (
    &Descriptor::new(
        "source-rotate",
        "Reads a joint's rotation from its neutral. At a bend of exactly 180° the roll reads 0.",
        &[
            neutral::SOURCE,
            AIM_AND_UP,
            ORDER,
            &[
                Attribute::constant("roll-seam", Type::Float, "Where `roll` jumps: it lies within 360° below this.")
                    .or("180deg")
                    .unit(Unit::Angle),
                Attribute::new("unwrap", Kind::Flag, "Follows `roll` past its seam from frame to frame.").or("false"),
            ],
            NEUTRAL,
            READ,
        ],
    )
    .children(FROM)
    .outputs(&[
        Output::new("quat", Type::Quat, "The rotation, with w ≥ 0."),
        Output::new("angle", Type::Float, "Its angle, up to 180°.").unit(Unit::Angle),
        Output::new("bend", Type::Quat, "The rotation without its roll."),
        Output::new("bend_angle", Type::Float, "How far `aim` has turned, up to 180°.").unit(Unit::Angle),
        Output::new("bend_h", Type::Float, "The bend about `up`.").unit(Unit::Angle),
        Output::new("bend_v", Type::Float, "The bend about `aim` × `up`.").unit(Unit::Angle),
        Output::new("roll", Type::Float, "The roll about `aim`.").unit(Unit::Angle),
        Output::new("expmap", Type::Vec3, "The axis times the angle.").unit(Unit::Angle),
    ])
    .example(r#"<source-rotate id="wrist" joint="hand" aim="+y" up="+z" unwrap="true"/>"#),
    source,
);

fn source(cx: &Context<'_>, item: TypedElement<'_>) {
    let source = Source::new(cx, item);
    let turn = source.turn();
    let axes = Axes::new(cx, item, source.joint());
    let aligned = axes.enter(cx, turn);

    let mut roll = bend_roll::roll_of(cx, aligned);
    if let Some(seam) = cx.read.float(item, "roll-seam").filter(|seam| *seam != PI) {
        roll = wrap_angle(cx, roll, cx.constant(seam - PI));
    }
    if cx.read.flag(item, "unwrap") {
        let last = cx.state(item, "roll", Value::Float(0.0));
        roll = wrap_angle(cx, roll, algebra::select_float(cx, cx.has_started(item), Float::at(last.wire.row), roll));
        cx.keep(last, roll.wire());
    }
    cx.output("quat", algebra::with_positive_w(cx, turn));
    cx.output("angle", rotation_angle(cx, turn));
    cx.output("bend", axes.leave(cx, bend_roll::bend_of(cx, axes.order, aligned)));
    cx.output("bend_angle", bend_roll::bend_angle_of(cx, axes.aim, turn));
    cx.output("bend_h", bend_roll::horizontal_of(cx, axes.order, aligned));
    cx.output("bend_v", bend_roll::vertical_of(cx, axes.order, aligned));
    cx.output("roll", roll);
    cx.output("expmap", algebra::expmap(cx, turn));
}

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-rotate",
        "Turns a joint by part of a rotation.",
        &[
            neutral::TARGET,
            &[
                Attribute::port("quat", Type::Quat, "The rotation.").or("0 0 0 1"),
                Attribute::port("amount", Type::Float, "Multiplies its angle, by any sign.").or("1"),
            ],
            NEUTRAL,
        ],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<target-rotate joint="helper" quat="elbow.quat" amount="-0.4"/>"#,
    ),
    |cx, item| {
        Measured::target(cx, item).drive_rotation(algebra::power(cx, cx.port(item, "quat"), cx.port(item, "amount")))
    },
);

pub(crate) const TARGET_EXPMAP: Builtin = (
    &Descriptor::new(
        "target-expmap",
        "Turns a joint by a rotation vector.",
        &[
            neutral::TARGET,
            &[Attribute::port("expmap", Type::Vec3, "The axis times the angle.").or("0 0 0").unit(Unit::Angle)],
            NEUTRAL,
        ],
    )
    .example(
        r#"<source-rotate id="elbow" joint="forearm"/>
<target-expmap joint="helper" expmap="elbow.expmap * vec3(0.5, 0, 0.25)"/>"#,
    ),
    |cx, item| Measured::target(cx, item).drive_rotation(algebra::from_expmap(cx, cx.port(item, "expmap"))),
);
