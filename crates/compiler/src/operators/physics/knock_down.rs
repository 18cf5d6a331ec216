//! A hit that takes the whole body: it staggers, holds the wound, and falls.

use std::collections::HashMap;

use kinerig_anim::{CollectVec, Type, Value};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::look::offset_in_frame;
use kinerig_kernels::physics::environment::{needs_reset, world_vector_to_model};
use kinerig_kernels::physics::knock_down::{
    freeze_joint, ground_ray_length, is_positive, local_translation_at, max_with, scale_constant,
};
use kinerig_runtime::executor::{Bool, Float, Quat, Slot, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::physics::ragdoll::rows::{body, extremity, head};

use super::bodies::{BODY, Part};
use super::colliders::{BOX, CAPSULE, GROUND, JointSpace, PLANE, SPHERE};
use super::environment::GRAVITY;
use super::twins::Instance;
use super::workspace::Workspace;
use super::{bodies, colliders, environment};
use crate::bind::{Context, JointId, PointSpace, TypedElement, View};
use crate::operators::ik::{WEIGHT_AND_LAYER, saturated_port};
use crate::operators::posed::{Posed, write_rotation, write_translation};
use crate::registry::Builtin;

pub(crate) const KNOCK_DOWN: Builtin = (
    &Descriptor::new(
        "knock-down",
        "A powered ragdoll. When it is hit it staggers on its feet, sends a hand to the wound, falls, and comes to rest \
         on the host's ground or its colliders. Until then it changes nothing. Joints between its bodies hold the pose of the hit.",
        &[
            &[
                Attribute::port("when", Type::Bool, "It is hit in each frame that has this true, so use a trigger.").required(),
                Attribute::port("wound", Type::Vec3, "A point in world space. It moves to the nearest body's surface.")
                    .or("0 0 0")
                    .unit(Unit::Length),
                Attribute::new("wound-joint", Kind::Joint, "A joint whose axes `wound` is in."),
                Attribute::port("impulse", Type::Vec3, "The velocity that the wound gets, in world space.").or("0 0 0"),
                Attribute::port("stagger", Type::Float, "How long it stays on its feet.").or("0.9s").unit(Unit::Time),
                Attribute::port("tone", Type::Float, "The share of each `strength` that is left after that.").or("0.15"),
                Attribute::port("hold", Type::Float, "How firmly a hand holds the wound, within 0…1.").or("1"),
                Attribute::port("recover", Type::Bool, "Ends it, and blends back to the animation.").or("false"),
                Attribute::port("recovery", Type::Float, "How long that takes.").or("0.5s").unit(Unit::Time),
                GRAVITY,
                Attribute::port("friction", Type::Float, "The ground's coefficient of friction.").or("0.8"),
                Attribute::port("rate", Type::Float, "Substeps a second, from 10 to 2000.").or("480"),
                Attribute::constant(
                    "size",
                    Type::Float,
                    "Multiplies each `radius` and `length`. `auto` is the body's height over 1.75 m, or 1 within 5% of that.",
                )
                .or("1"),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[BODY, SPHERE, CAPSULE, PLANE, BOX, GROUND])
    .outputs(&[
        Output::new("down", Type::Bool, "Whether it has been hit, and not told to recover."),
        Output::new("settled", Type::Bool, "Whether it has come to rest, after which it does not move."),
        Output::new("position", Type::Vec3, "The first body's joint, in world space.").unit(Unit::Length),
        Output::new("wound", Type::Vec3, "The wound, in world space.").unit(Unit::Length),
        Output::new("gap", Type::Float, "From there to the middle of the nearest hand, in model space.").unit(Unit::Length),
    ])
    .example(
        r#"<source-rotate id="wrist" joint="hand" read="input"/>
<knock-down id="fall" when="wrist.angle gt 2.6rad" recover="wrist.angle lt 1rad" wound-joint="hips" wound="5cm 0 9cm"
            impulse="0 0 -2" rate="60">
  <body joint="hips" to="arm" radius="10cm"/>
  <body joint="arm" to="forearm" radius="5cm" max-forward="120deg" max-sideways="90deg" max-roll="70deg"/>
  <body joint="forearm" to="hand" radius="4cm" max-forward="140deg" max-backward="0" max-sideways="0"/>
  <body joint="hand" length="15cm" radius="3cm" role="hand"/>
  <body joint="helper" length="20cm" radius="4cm" role="foot" front="+x"/>
</knock-down>"#,
    ),
    knock_down,
);

/// The pose that the ragdoll is built on: the animation's, with the joints that have no body frozen.
struct FrozenPose<'a> {
    cx: &'a Context<'a>,
    item: TypedElement<'a>,
    ragdoll_weight: Float,
    weight: Float,
    /// Each joint's position and rotation in model space.
    joints: HashMap<JointId, (Vec3, Quat)>,
}

impl FrozenPose<'_> {
    /// Adds a joint under one that is already there. A joint without a body is frozen, with `carrier`, the weight of
    /// the body above it.
    fn add(&mut self, posed: &Posed<'_>, joint: JointId, carrier: Option<Float>) -> (Vec3, Quat) {
        let cx = self.cx;
        let parent = cx.parent(joint);
        if let Some(&known) = self.joints.get(&joint) {
            return known;
        }
        let mut local = cx.rotation(joint, View::Current);
        if let Some(weight) = carrier {
            let state =
                cx.state(self.item, &format!("held {}", cx.joint_name(joint)), Value::Quat(glam::Quat::IDENTITY));
            let frozen;
            (frozen, local) = freeze_joint(cx, local, Quat::at(state.wire.row), self.ragdoll_weight, weight);
            cx.keep(state, frozen.wire());
            write_rotation(cx, joint, local, self.weight);
        }
        let animated = (posed.position(parent), posed.rotation(parent));
        let (start, above) = self.joints.get(&parent).copied().unwrap_or(animated);
        let offset = algebra::rotate(cx, above, offset_in_frame(cx, animated.1, posed.position(joint), animated.0));
        *self.joints.entry(joint).or_insert((algebra::add(cx, start, offset), algebra::multiply(cx, above, local)))
    }
}

fn knock_down(cx: &Context<'_>, item: TypedElement<'_>) {
    let (parts, mut ragdoll) = bodies::read(cx, item);
    let declared = colliders::read(cx, item);
    ragdoll.colliders = declared.iter().map(|declared| declared.collider).collect_vec();
    let Some(top) = parts.first().map(|part| part.joint) else { return };
    let moved = |part: &Part<'_>| [&[part.joint], &part.between[..], &part.digits].concat();
    let posed = Posed::new(cx, parts.iter().flat_map(moved));
    let work = Workspace::new(cx, item, &ragdoll);
    let size = max_with(cx, 1e-6, environment::size(cx, top, posed.matrix(top)));
    let is_hit = cx.port(item, "when");
    let gravity: Vec3 = cx.port(item, "gravity");
    let (is_down, ragdoll_weight) = set_header_inputs(&posed, item, &work, (size, is_hit, gravity));
    let weight = saturated_port(cx, item, "weight");
    let mut frozen_pose = FrozenPose { cx, item, ragdoll_weight, weight, joints: HashMap::new() };

    let mut centres = Vec::new();
    let mut extremities = 0..;
    let mut weights = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let row = ragdoll.body_row(index);
        let name = cx.joint_name(part.joint);
        let parent = ragdoll.bodies[index].parent;
        weights.push(saturated_port(cx, part.item, "weight"));
        part.between.iter().for_each(|&joint| _ = frozen_pose.add(&posed, joint, Some(weights[parent])));
        let own = frozen_pose.add(&posed, part.joint, None);
        let local = cx.rotation(part.joint, View::Current);
        let above = frozen_pose.joints[&parts[parent].joint];
        let mount = algebra::multiply(cx, own.1, algebra::conjugate(cx, local));
        work.set_input(row, body::POSED_POSITION, own.0);
        work.set_input(row, body::POSED_ROTATION, own.1);
        work.set_input(row, body::POSED_LOCAL, local);
        work.set_input(row, body::ANCHOR, offset_in_frame(cx, above.1, own.0, above.0));
        work.set_input(row, body::JOINT_FRAME, if index == 0 { mount } else { algebra::relative(cx, above.1, mount) });
        let bone = cx.at_rest(cx.model_rotation(part.joint, View::Rest)).conjugate().rotate(part.bone);
        work.set_input(row, body::BONE, scale_constant(cx, bone, size));
        work.set_input(row, body::WEIGHT, weights[index]);
        work.set_input(row, body::STRENGTH, cx.port(part.item, "strength"));
        centres.push(Vec3::at(work.keep(&format!("{name} position"), row, body::POSITION).wire.row));
        work.keep(&format!("{name} rotation"), row, body::ROTATION);
        work.keep(&format!("{name} velocity"), row, body::VELOCITY);
        work.keep(&format!("{name} spin"), row, body::ANGULAR_VELOCITY);
        for (&joint, extremity) in part.digits.iter().zip(&mut extremities) {
            let at = frozen_pose.add(&posed, joint, Some(weights[index])).0;
            work.set_input(ragdoll.extremity_row(extremity), extremity::OFFSET, offset_in_frame(cx, own.1, at, own.0));
        }
    }
    for &(foot, _) in &ragdoll.feet {
        work.keep(&format!("{} footing", cx.joint_name(parts[foot].joint)), ragdoll.body_row(foot), body::FOOT_TARGET);
    }
    for &part in ragdoll.arms.as_flattened() {
        work.keep(&format!("{} plan", cx.joint_name(parts[part].joint)), ragdoll.body_row(part), body::REACH_ROTATION);
    }
    let rows: Vec<usize> = (0..parts.len()).map(|index| ragdoll.body_row(index)).collect_vec();
    let above = algebra::multiply_floats(cx, size, cx.constant(0.6));
    // Under a gravity that never changes, the body falls on to the world's ground, however its root is tilted.
    let space = if cx.is_constant(gravity.row()) && cx.at_rest(gravity).y < 0.0 {
        PointSpace::World
    } else {
        PointSpace::Upright
    };
    for (&row, (point, up)) in
        rows.iter().zip(environment::ground(cx, space, &centres, above, ground_ray_length(cx, is_down, is_hit)))
    {
        work.set_input(row, body::GROUND_POINT, point);
        work.set_input(row, body::GROUND_NORMAL, up);
    }
    for (index, collider) in declared.iter().enumerate() {
        collider.refuse_joints_below(cx, top);
        collider.set_inputs(&posed, &work, ragdoll.collider_row(index), None, None);
    }
    let first = rows[0];
    work.run(ragdoll);

    parts
        .iter()
        .zip(rows)
        .for_each(|(part, row)| write_rotation(cx, part.joint, work.result(row, body::OUTPUT_LOCAL), weight));
    let at = work.result(first, body::OUTPUT_POSITION);
    let local = cx.translation(top, View::Current);
    write_translation(
        cx,
        top,
        local_translation_at(cx, posed.matrix(cx.parent(top)), at, work.result(first, body::POSED_POSITION), local),
        weight,
    );
    cx.output("down", is_positive(cx, work.result(0, head::IS_DOWN)));
    cx.output("settled", is_positive(cx, work.result(0, head::IS_SETTLED)));
    cx.output_point("position", algebra::point(cx, cx.model_to_world(), at));
    cx.output_point("wound", algebra::point(cx, cx.model_to_world(), work.result(0, head::WOUND)));
    cx.output("gap", work.result(0, head::PALM_DISTANCE));
}

/// Fills in the solver's header. Gives whether the ragdoll was down in the last frame, and its weight in that frame's
/// pose.
fn set_header_inputs(
    posed: &Posed<'_>,
    item: TypedElement<'_>,
    work: &Workspace<'_>,
    (size, is_hit, gravity): (Float, Bool, Vec3),
) -> (Float, Float) {
    let cx = posed.cx;
    let root = cx.model_to_world();
    let has_started = cx.has_started(item);
    let delta = environment::world_delta(cx, item, has_started);
    work.set_input(0, head::ROOT_DELTA_ROTATION, delta.rotation);
    work.set_input(0, head::ROOT_DELTA_TRANSLATION, delta.translation);
    work.set_input(0, head::DT, cx.dt());
    work.set_input(0, head::IS_FRESH, needs_reset(cx, has_started, cx.zero()));
    work.set_input(0, head::SCALE, size);
    work.set_input(0, head::IS_HIT, algebra::as_float(cx, is_hit));
    work.set_input(0, head::RECOVERS, algebra::as_float(cx, cx.port(item, "recover")));
    work.set_input(
        0,
        head::HIT_POSITION,
        JointSpace::named(posed, item, Instance::Original, "wound-joint").point(cx.port(item, "wound")),
    );
    for (field, vector) in [(head::GRAVITY, gravity), (head::IMPULSE, cx.port(item, "impulse"))] {
        work.set_input(0, field, world_vector_to_model(cx, root, vector, size));
    }
    let numbers = [
        (head::RATE, "rate"),
        (head::FRICTION, "friction"),
        (head::STAGGER, "stagger"),
        (head::RECOVERY, "recovery"),
        (head::TONE, "tone"),
        (head::HOLD, "hold"),
    ];
    numbers.into_iter().for_each(|(field, port)| work.set_input(0, field, cx.port(item, port)));
    work.keep("wound", 0, head::WOUND_OFFSET);
    work.keep("wound normal", 0, head::WOUND_NORMAL);
    let kept = [
        (head::IS_DOWN, "down"),
        (head::BLEND_WEIGHT, "presence"),
        (head::SUBSTEP_REMAINDER, "behind"),
        (head::AGE, "age"),
        (head::GROUND_TIME, "lying"),
        (head::SLEEP_TIMER, "calm"),
        (head::WOUNDED_BODY, "wounded"),
        (head::HOLDING_ARM, "holder"),
    ];
    let [is_down, ragdoll_weight, ..] = kept.map(|(field, name)| Float::at(work.keep(name, 0, field).wire.row));
    (is_down, ragdoll_weight)
}
