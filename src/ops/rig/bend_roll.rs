//! The axes of bend and roll, and the target that composes them.

use super::neutral::{self, Measured, NEUTRAL};
use crate::anim::Type;
use crate::graph::bind::{Context, Item, JointId};
use crate::graph::code::{Float, Quat, algebra, kernel};
use crate::graph::{Attribute, AttributeKind as Kind, Builtin, Descriptor, Unit};
use crate::math::{BendRoll, BendRollOrder, Q, V3, angle_of_squares};

pub(in crate::ops) const AIM_AND_UP: &[Attribute] = &[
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
pub(in crate::ops) fn aim_and_up(cx: &Context<'_>, item: Item<'_>, joint: JointId) -> (V3<f32>, V3<f32>) {
    let aim = cx.read.axis(item, "aim").unwrap_or_else(|| cx.bone_axis(joint));
    let up = cx.read.axis(item, "up").unwrap_or(V3::axis((aim.longest_axis() + 1) % 3)).across(aim);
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
    pub fn new(cx: &Context<'_>, item: Item<'_>, joint: JointId) -> Self {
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

kernel! {
    pub(super) fn bend_of[order: BendRollOrder](q: Quat) -> Quat { BendRoll::of(q, *order).bend() }
    /// The angle between `aim` and its image. It needs no change of axes.
    pub(super) fn bend_angle_of[aim: V3<f32>](q: Quat) -> Float {
        let aim = V3::splat(*aim);
        let along = aim.dot(q.vector());
        let across = q.vector() - aim * along;
        angle_of_squares(across.dot(across), along * along + q.w * q.w) * 2.0
    }
    fn about[axis: V3<f32>](angle: Float) -> Quat { Q::about(V3::splat(*axis), angle) }
    pub(super) fn horizontal_of[order: BendRollOrder](q: Quat) -> Float { BendRoll::of(q, *order).horizontal() }
    pub(super) fn vertical_of[order: BendRollOrder](q: Quat) -> Float { BendRoll::of(q, *order).vertical() }
    pub(super) fn roll_of(q: Quat) -> Float { BendRoll::of(q, BendRollOrder::BendRoll).roll() }
    pub(super) fn from_bend(horizontal: Float, vertical: Float) -> Quat { Q::from_bend(horizontal, vertical) }
    pub(super) fn from_roll(roll: Float) -> Quat { Q::from_roll(roll) }
}

pub(super) fn compose(cx: &Context<'_>, order: BendRollOrder, bend: Quat, twist: Quat) -> Quat {
    match order {
        BendRollOrder::BendRoll => algebra::multiply(cx, bend, twist),
        BendRollOrder::RollBend => algebra::multiply(cx, twist, bend),
    }
}

pub(in crate::ops) const TARGET: Builtin = (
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

fn target(cx: &Context<'_>, item: Item<'_>) {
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
    let twist = about(cx, axes.aim, cx.port(item, "roll"));
    target.drive_rotation(compose(cx, axes.order, bend, twist));
}
