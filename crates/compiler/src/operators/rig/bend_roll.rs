//! The axes of bend and roll, and the target that composes them.

use kinerig_anim::Type;
use kinerig_kernels::algebra;
use kinerig_kernels::rig::bend_roll::{from_axis_angle, from_bend};
use kinerig_math::{BendRollOrder, Q, V3};
use kinerig_runtime::executor::Quat;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::neutral;
use super::neutral::{Measured, NEUTRAL};
use crate::bind::{Context, JointId, TypedElement};
use crate::registry::Builtin;

pub(crate) const AIM_AND_UP: &[Attribute] = &[
    Attribute::new("aim", Kind::Axis, "The joint's axis along its bone; else the one nearest to its farthest child."),
    Attribute::new("up", Kind::Axis, "A second axis; else the next positive one after `aim`."),
];

pub(super) const ORDER: &[Attribute] = &[Attribute::new(
    "order",
    Kind::Choice(&["bend-roll", "roll-bend"]),
    "Whether the rotation is bend · twist, or twist · bend, whose bend turns with the roll.",
)
.or("bend-roll")];

/// A joint's `aim` and `up`, of unit length and at right angles.
pub(crate) fn aim_and_up(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId) -> (V3<f32>, V3<f32>) {
    let aim = cx.read.axis(item, "aim").unwrap_or_else(|| cx.bone_axis(joint));
    let up = cx.read.axis(item, "up").unwrap_or(V3::axis((aim.longest_axis() + 1) % 3)).reject_from_normalized(aim);
    // Without a model the bone's own axis is unknown.
    if up.length() < 1e-3 && (item.has("aim") || cx.has_model()) && joint != JointId::MODEL {
        let error = item.error_at("up", "`up` lies along `aim`");
        cx.read.report(if item.has("aim") {
            error
        } else {
            error.with_help("`aim` was taken from the bone; give it too")
        });
    }
    (aim, if up.length() < 1e-3 { aim.perpendicular() } else { up.normalized_or(up) })
}

/// Takes rotations to and from the frame in which aim is +x and up is +y.
#[derive(Clone, Copy)]
pub(super) struct Axes {
    pub aim: V3<f32>,
    frame: Q<f32>,
    pub order: BendRollOrder,
}

impl Axes {
    pub fn new(cx: &Context<'_>, item: TypedElement<'_>, joint: JointId) -> Self {
        let (aim, up) = aim_and_up(cx, item, joint);
        let is_roll_bend = cx.read.word(item, "order") == "roll-bend";
        Self {
            aim,
            frame: Q::frame(aim, up),
            order: if is_roll_bend { BendRollOrder::RollBend } else { BendRollOrder::BendRoll },
        }
    }

    pub fn enter(self, cx: &Context<'_>, q: Quat) -> Quat {
        algebra::sandwich(cx, self.frame.conjugate(), q, self.frame)
    }

    pub fn leave(self, cx: &Context<'_>, q: Quat) -> Quat {
        algebra::sandwich(cx, self.frame, q, self.frame.conjugate())
    }
}

pub(super) fn compose(cx: &Context<'_>, order: BendRollOrder, bend: Quat, twist: Quat) -> Quat {
    match order {
        BendRollOrder::BendRoll => algebra::multiply(cx, bend, twist),
        BendRollOrder::RollBend => algebra::multiply(cx, twist, bend),
    }
}

pub(crate) const TARGET: Builtin = (
    &Descriptor::new(
        "target-bend-roll",
        "Turns a joint by a bend of its aim axis and a roll about it. The bend is two angles, or a quaternion.",
        &[
            neutral::TARGET,
            &[
                Attribute::port("bend_h", Type::Float, "The bend about `up`.").or("0").unit(Unit::Angle),
                Attribute::port("bend_v", Type::Float, "The bend about `aim` × `up`.").or("0").unit(Unit::Angle),
                Attribute::port("bend", Type::Quat, "The bend as a rotation, in place of the two angles."),
                Attribute::port("amount", Type::Float, "Multiplies the bend's angle, by any sign.").or("1"),
                Attribute::port("roll", Type::Float, "The roll about `aim`.").or("0").unit(Unit::Angle),
            ],
            AIM_AND_UP,
            ORDER,
            NEUTRAL,
        ],
    )
    .example(
        r#"<source-rotate id="wrist" joint="hand"/>
<target-bend-roll joint="helper" bend_h="wrist.bend_h * 0.25" roll="wrist.roll * 0.5"/>"#,
    ),
    target,
);

fn target(cx: &Context<'_>, item: TypedElement<'_>) {
    let target = Measured::target(cx, item);
    let axes = Axes::new(cx, item, target.joint);
    let bend = match cx.optional_port(item, "bend") {
        Some(bend) => bend,
        None if item.has("bend_h") || item.has("bend_v") => {
            axes.leave(cx, from_bend(cx, cx.port(item, "bend_h"), cx.port(item, "bend_v")))
        }
        None => cx.zero(),
    };
    if item.has("bend") && (item.has("bend_h") || item.has("bend_v")) {
        cx.read.report(item.error_at("bend", "give the bend either as `bend` or as `bend_h` and `bend_v`"));
    }
    let bend = algebra::power(cx, bend, cx.port(item, "amount"));
    let twist = from_axis_angle(cx, axes.aim, cx.port(item, "roll"));
    target.drive_rotation(compose(cx, axes.order, bend, twist));
}
