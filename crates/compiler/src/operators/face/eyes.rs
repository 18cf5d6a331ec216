//! The eyes, and the lids that follow them.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::face::eyes::add_vergence;
use kinerig_kernels::ik::look::{gaze_angles, gaze_rotation, offset_in_frame, pack_vec3};
use kinerig_math::V3;
use kinerig_runtime::executor::{Quat, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::face::gaze::Gaze;

use super::{advance, flag, ports, seconds};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::ik::goal::TARGET;
use crate::operators::ik::look::angle;
use crate::operators::ik::spine::{FACING, facing, to_body_side};
use crate::operators::ik::{WEIGHT_AND_LAYER, goal, saturated_port};
use crate::operators::posed::{Posed, write_rotation};
use crate::registry::Builtin;

const JOINT: Attribute =
    Attribute::new("joint", Kind::Joint, "The joint, which looks straight ahead at rest.").required();

pub(crate) const EYES: Builtin = (
    &Descriptor::new(
        "eyes",
        "Points the eyes as living ones move: in quick steps while the gaze shifts, with a slow drift while it holds, \
         and with a glance away now and then. With no target they lead the head's own turns.",
        &[
            &[
                Attribute::new("head", Kind::Joint, "The joint that carries them.").or("@head"),
                Attribute::new(
                    "body",
                    Kind::Joint,
                    "With no target, they go on beyond the head's turn from this joint.",
                ),
            ],
            TARGET,
            FACING,
            &[
                Attribute::port("attention", Type::Float, "How far they follow the target, within 0…1.").or("1"),
                seconds("lead", "With no target, they look where the head will face this much later.").or("150ms"),
                angle("yaw-limit", "The most turn to either side.").or("35deg"),
                angle("pitch-limit", "The most turn up or down.").or("25deg"),
                Attribute::port("min-rate", Type::Float, "The fewest steps a second in a shift.").or("12.5"),
                Attribute::port("max-rate", Type::Float, "The most.").or("17.5"),
                angle("max-step", "The largest step.").or("10deg"),
                angle("drift", "How far the gaze wanders while it holds.").or("0.6deg"),
                angle("glance", "How far it glances away. At 0 it never does.").or("12deg"),
                seconds("min-glance-interval", "The least time between two glances.").or("4s"),
                seconds("max-glance-interval", "The most.").or("12s"),
                angle("reflex-angle", "A sudden shift by more than this sets `leap`.").or("30deg"),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[
        Descriptor::new("eye", "An eyeball. Two converge on the target.", &[&[JOINT]]),
        Descriptor::new(
            "lid",
            "A lid, which turns with the eyes.",
            &[&[
                JOINT,
                Attribute::port("yaw", Type::Float, "Its share of their yaw.").or("0.15"),
                Attribute::port("pitch", Type::Float, "Its share of their pitch.").or("0.5"),
            ]],
        ),
    ])
    .outputs(&[
        Output::new("yaw", Type::Float, "Their angle to the head's left.").unit(Unit::Angle),
        Output::new("pitch", Type::Float, "Their angle up.").unit(Unit::Angle),
        Output::new("x", Type::Float, "The yaw over its limit, for morphs."),
        Output::new("y", Type::Float, "The pitch over its limit."),
        Output::new("leap", Type::Bool, "Whether the goal has just moved far, for a `blink`'s `reflex`."),
        Output::new("saccade", Type::Bool, "True in a frame in which a step begins."),
        Output::new("glancing", Type::Bool, "Whether they are glancing away."),
    ])
    .example(
        r#"<eyes id="gaze" head="forearm" body="arm" target-joint="hips" target="1 0.5 2" attention="0.7">
  <eye joint="hand"/>
  <lid joint="helper"/>
</eyes>"#,
    ),
    eyes,
);

fn eyes(cx: &Context<'_>, item: TypedElement<'_>) {
    let [eyes, lids] =
        ["eye", "lid"].map_each(|name| item.children(name).map(|own| (own, cx.joint(own, "joint"))).collect_vec());
    let head = cx.joint(item, "head");
    let joints = eyes.iter().chain(&lids).map(|own| own.1).collect_vec();
    for (index, &(own, joint)) in eyes.iter().chain(&lids).enumerate().filter(|(_, own)| own.1 != JointId::MODEL) {
        if joint == head || joints[..index].contains(&joint) {
            cx.read.report(own.error_at("joint", format!("`{}` is listed twice", cx.joint_name(joint))));
        }
    }
    let posed = Posed::new(cx, joints);
    let (frame, axis) =
        (facing(&posed, item, head).1, |frame: Quat, axis| algebra::rotate(cx, frame, cx.constant(V3::axis(axis))));
    let positions = eyes.iter().map(|eye| posed.position(eye.1));
    let middle = positions.reduce(|a, b| algebra::add(cx, a, b)).map_or_else(
        || posed.position(head),
        |sum| algebra::times(cx, sum, cx.constant(V3::ONE * (1.0 / eyes.len() as f32))),
    );
    let target = goal::point(&posed, item, "target", "target-joint");
    let from = |place: Vec3| {
        target.map_or_else(|| cx.zero(), |target| gaze_angles(cx, offset_in_frame(cx, frame, target, place)))
    };
    let shared = from(middle);
    let attention = target.map_or_else(|| cx.zero(), |_| saturated_port(cx, item, "attention"));
    let turned = match item.has("body").then(|| facing(&posed, item, cx.joint(item, "body")).1) {
        Some(body) => gaze_angles(cx, axis(algebra::relative(cx, body, frame), 2)),
        None => cx.zero(),
    };

    let mut inputs = vec![cx.dt().wire(), cx.seeded(item).wire(), cx.has_started(item).wire()];
    // The gaze is worked out towards the body's own left.
    let mirror = cx.constant(V3::new(-1.0, 1.0, 1.0));
    let own_side = |v: Vec3| if cx.body().is_mirrored { algebra::times(cx, v, mirror) } else { v };
    let head_axis = |index| algebra::rotate(cx, frame, own_side(cx.constant(V3::axis(index))));
    inputs.extend([0, 1, 2].map_each(|index| algebra::vector(cx, cx.model_to_world(), head_axis(index)).wire()));
    inputs.extend([own_side(shared).wire(), own_side(turned).wire(), attention.wire()]);
    inputs.extend(ports(cx, item, ["lead", "yaw-limit", "pitch-limit", "min-rate", "max-rate", "max-step", "drift"]));
    inputs.extend(ports(cx, item, ["glance", "min-glance-interval", "max-glance-interval", "reflex-angle"]));
    let [yaw, pitch, x, y, flags @ ..] =
        advance::<_, _, 7>(cx, item, &inputs, |gaze: &mut Gaze, inputs, _| gaze.advance(inputs));

    let gaze = pack_vec3(cx, to_body_side(cx, yaw), pitch, cx.zero());
    let weight = saturated_port(cx, item, "weight");
    let point = |joint: JointId, angles: Vec3| {
        let to_parent = algebra::relative(cx, posed.rotation(cx.parent(joint)), frame);
        let change = algebra::multiply(cx, to_parent, gaze_rotation(cx, cx.zero(), angles));
        write_rotation(
            cx,
            joint,
            algebra::multiply(cx, change, algebra::relative(cx, to_parent, cx.rotation(joint, View::Rest))),
            weight,
        );
    };
    eyes.iter().for_each(|&(_, eye)| point(eye, add_vergence(cx, gaze, from(posed.position(eye)), shared, attention)));
    for &(own, lid) in &lids {
        point(lid, algebra::times(cx, gaze, pack_vec3(cx, cx.port(own, "yaw"), cx.port(own, "pitch"), cx.zero())));
    }
    ["yaw", "pitch", "x", "y"].into_iter().zip([yaw, pitch, x, y]).for_each(|(name, value)| cx.output(name, value));
    ["leap", "saccade", "glancing"].into_iter().zip(flags).for_each(|(name, value)| cx.output(name, flag(value)));
}
