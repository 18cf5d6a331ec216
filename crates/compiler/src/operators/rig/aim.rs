//! The constraint that points a joint at something.

use kinerig_anim::{MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::rig::aim::{roll_to_up, swing_to_target};
use kinerig_math::V3;
use kinerig_runtime::executor::Vec3;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};

use super::average::{FROM, Mean, READ, view};
use super::bend_roll::{AIM_AND_UP, aim_and_up};
use super::follow::{CONSTRAINT, Constrained, EULER_ORDER, rotation_axes, rotation_offset};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::registry::Builtin;

pub(crate) const AIM: Builtin = (
    &Descriptor::new(
        "constraint-aim",
        "Points a joint's `aim` axis at the weighted mean of others' positions, by the shortest arc from what lower \
         layers left; then, if it has something to roll towards, rolls `up` there. On its target it does not turn, \
         with the target right behind it turns about `up`, and with `up`'s goal along the aim it does not roll.",
        &[
            CONSTRAINT,
            AIM_AND_UP,
            &[
                Attribute::port("target", Type::Vec3, "A point in world space, in place of `<from>`.")
                    .unit(Unit::Length),
                Attribute::new("up-joint", Kind::Joint, "A joint that `up` points towards."),
                Attribute::port(
                    "up-vector",
                    Type::Vec3,
                    "A direction for `up`: in the axes of `up-joint` if that is given, else in model space.",
                ),
                Attribute::new("keep-offset", Kind::Flag, "Aims whichever axis points at the target at rest.")
                    .or("false"),
                rotation_offset("offset"),
                rotation_axes("axes"),
                EULER_ORDER,
            ],
            READ,
        ],
    )
    .children(FROM)
    .example(
        r#"<constraint-aim joint="helper" aim="+y" up="+z" up-joint="arm">
  <from joint="hand"/>
</constraint-aim>"#,
    ),
    aim,
);

fn aim(cx: &Context<'_>, item: TypedElement<'_>) {
    let target: Option<Vec3> = cx.optional_port(item, "target").map(|point| cx.world_to_model(point));
    if target.is_some() && item.children("from").next().is_some() {
        cx.read.report(item.error_at("target", "give either `target` or `<from>` elements"));
    }
    let mean = if target.is_some() { Mean::of_one(cx, item, JointId::MODEL) } else { Mean::of_children(cx, item) };
    let driven = Constrained::new(cx, item, mean.presence);
    let read = view(cx, item);
    let up_joint = item.has("up-joint").then(|| cx.joint(item, "up-joint"));
    let up_vector: Option<Vec3> = cx.optional_port(item, "up-vector");

    // Directions are taken in the parent's space, so that the visible axis hits its target under any scale.
    let unscaled = |direction: Vec3, own: View| match cx.is_compensated(driven.joint) {
        true => algebra::times(cx, cx.scale(driven.parent, own), direction),
        false => direction,
    };
    let towards = |point: Vec3, own: View| {
        unscaled(algebra::subtract(cx, driven.local_point(point, own), cx.translation(driven.joint, own)), own)
    };
    let directions = |sources: View, own: View| {
        let point = target.unwrap_or_else(|| mean.vector(cx, |member| cx.model_position(member.joint, sources)));
        let up = match (up_joint, up_vector) {
            (joint, Some(vector)) => {
                let vector = joint.map_or(vector, |joint| {
                    let own = algebra::times(cx, cx.constant(V3::ONE * cx.handedness(joint)), vector);
                    algebra::rotate(cx, cx.model_rotation(joint, sources), own)
                });
                Some(unscaled(algebra::inverse_vector(cx, cx.model_matrix(driven.parent, own), vector), own))
            }
            (joint, None) => joint.map(|joint| towards(cx.model_position(joint, sources), own)),
        };
        (towards(point, own), up)
    };

    let (aim, up) = aim_and_up(cx, item, driven.joint);
    let [mut aim, mut up] = [aim, up].map_each(|axis| cx.half_turn(driven.joint).rotate(axis));
    if cx.read.flag(item, "keep-offset") {
        let rest = cx.at_rest(cx.rotation(driven.joint, View::Rest));
        let (to_target, to_up) = directions(View::Rest, View::Rest);
        let own = |direction: Vec3| rest.conjugate().rotate(cx.at_rest(direction));
        aim = own(to_target).normalized_or(aim);
        up = to_up.map_or(up, own).normalized_or(up).reject_from_normalized(aim);
        up = if up.length() > 1e-4 { up.normalized_or(up) } else { aim.perpendicular() };
    }
    let (to_target, to_up) = directions(read, View::Current);
    let goal = swing_to_target(cx, aim, up, cx.rotation(driven.joint, View::Current), to_target);
    let goal = to_up.map_or(goal, |direction| roll_to_up(cx, aim, up, goal, direction));
    driven.rotate_to(algebra::multiply(cx, goal, cx.port(item, "offset")), "axes");
}
