//! Turning several joints so that the last one looks, or aims, at a target.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::common::{Spring, scale_vec3};
use kinerig_kernels::ik::look::{
    add_scaled, bone_turn, divide_or_zero, gaze_angles, gaze_rotation, limit_gaze, limit_speed, offset_in_frame,
    pack_vec3, previous_target, randomize_time, turned_bone_end, unpack_angles, update_gaze_lag, update_gaze_random,
    update_shoulder,
};
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::ik::gaze::Easing;

use super::goal::TARGET;
use super::group::{CHOICE, Group, SWITCH};
use super::spine::{Bone, FACING, HOLD, Spine, facing};
use super::{WEIGHT_AND_LAYER, goal, group, saturated_port, spine};
use crate::bind::{Context, JointId, PointSpace, TypedElement, View};
use crate::operators::posed::joint_path;
use crate::registry::Builtin;

/// How many times the gaze angles are refined from where the turn would put the eye.
const REFINEMENTS: usize = 3;

pub(crate) const fn angle(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).unit(Unit::Angle)
}

const AXES: &[Attribute] = &[
    Attribute::new("joint", Kind::Joint, "The joint that points, such as a weapon's; else the last `<bone>`."),
    Attribute::new("aim", Kind::Axis, "That joint's own axis that points; else the one that is `forward` at rest."),
    Attribute::constant(
        "eye",
        Type::Vec3,
        "From that joint to where the line of sight starts, at rest in model space.",
    )
    .unit(Unit::Length),
    Attribute::new("base", Kind::Base, "What the limits are measured from; `parent` is that of the first bone.")
        .or("parent"),
];

const LIMITS: &[Attribute] = &[
    angle("yaw-limit", "The most turn to either side, up to 170°; else the operator's, or that."),
    angle("pitch-limit", "The most turn up; else the operator's, or 90°."),
    angle("down-limit", "The most turn down; else `pitch-limit`."),
];

const TIME: Attribute =
    Attribute::port("time", Type::Float, "How long it takes to get to a target that has jumped.").unit(Unit::Time);
const TOP_SPEED: Attribute = angle("max-speed", "The most angle a second at which it follows the target.");

const BONE: Descriptor = Descriptor::new(
    "bone",
    "A joint that turns. They lie on one line of descent. With none, `look-at` turns the body's chest, neck and head, \
     and `aim` its spine and chest.",
    &[spine::BONE, &[angle("max-speed", "The most angle a second of its own turn. Joints below it make up for it.")]],
);

const CHILDREN: &[Descriptor] = &[
    BONE,
    HOLD,
    Descriptor::new("group", "Bones and limits to choose. With no `<bone>`, it has the operator's.", &[CHOICE, LIMITS])
        .children(&[BONE]),
];

const OUTPUTS: &[Output] = &[
    Output::new("yaw", Type::Float, "The target's angle to the left, before any limit.").unit(Unit::Angle),
    Output::new("pitch", Type::Float, "Its angle up.").unit(Unit::Angle),
];

pub(crate) const LOOK_AT: Builtin = (
    &Descriptor::new(
        "look-at",
        "Turns a head, and the joints above it, to a target. It lags only behind the target's own motion, not the body's. \
         For a target behind, it waits at its limit, and crosses over in front once that has gone by.",
        &[
            TARGET,
            FACING,
            AXES,
            LIMITS,
            &[
                Attribute::new("easing", Kind::Choice(&["inertial", "linear"]), "On a spring, or at a steady speed.").or("inertial"),
                TIME.or("400ms"),
                Attribute::port("spread", Type::Float, "The most that is added to `time`, at random for each shift of gaze.").unit(Unit::Time),
                TOP_SPEED.or("360deg"),
            ],
            SWITCH,
            WEIGHT_AND_LAYER,
        ],
    )
    .children(CHILDREN)
    .outputs(OUTPUTS)
    .example(
        r#"<look-at id="gaze" target-joint="hips" target="1 0.5 2" yaw-limit="80deg" pitch-limit="50deg" spread="200ms">
  <bone joint="arm" max-speed="90deg"/>
  <bone joint="hand" share="2"/>
  <hold joint="helper"/>
</look-at>"#,
    ),
    look,
);

pub(crate) const AIM: Builtin = (
    &Descriptor::new(
        "aim",
        "Like `look-at`, for a weapon: it sets off at once, so it keeps up with a target that never stops.",
        &[
            TARGET,
            FACING,
            AXES,
            LIMITS,
            &[
                Attribute::new(
                    "easing",
                    Kind::Choice(&["ease-out", "linear"]),
                    "Slowing as it nears, or at a steady speed.",
                )
                .or("ease-out"),
                TIME.or("200ms"),
                TOP_SPEED.or("540deg"),
            ],
            SWITCH,
            WEIGHT_AND_LAYER,
        ],
    )
    .children(CHILDREN)
    .outputs(OUTPUTS)
    .example(
        r#"<source-rotate id="wrist" joint="hand"/>
<aim id="gun" joint="hand" aim="+y" target-joint="hips" target="1 0.5 2">
  <group name="cramped" when="wrist.angle gt 2.5rad" yaw-limit="20deg"><bone joint="forearm"/></group>
  <group name="free"><bone joint="arm" share="3"/><bone joint="forearm"/></group>
</aim>"#,
    ),
    look,
);

/// The settings of the groups, blended by their weights in this frame.
struct GroupBlend {
    /// Each spine joint's share of the turn. The shares sum to `total_share`.
    shares: Vec<Float>,
    speeds: Vec<Option<Float>>,
    limits: Vec3,
    total_share: Float,
}

impl GroupBlend {
    fn new(cx: &Context<'_>, item: TypedElement<'_>, groups: &[(&Group<'_>, &[Bone<'_>])], joints: &[JointId]) -> Self {
        let port = |group: TypedElement<'_>, name: &str| {
            cx.optional_port::<Float>(if group.has(name) { group } else { item }, name)
        };
        let mut limits = cx.zero();
        let mut total_share = cx.zero();
        for (Group { item: group, share }, _) in groups {
            let [yaw, up] =
                ["yaw-limit", "pitch-limit"].map_each(|name| port(*group, name).unwrap_or_else(|| cx.constant(3.0)));
            limits = add_scaled(cx, limits, pack_vec3(cx, yaw, up, port(*group, "down-limit").unwrap_or(up)), *share);
            total_share = algebra::add_floats(cx, total_share, *share);
        }
        let mut shares = Vec::new();
        let mut speeds = Vec::new();
        for &joint in joints {
            let bones =
                || groups.iter().map(|(group, bones)| (group.share, bones.iter().find(|bone| bone.joint == joint)));
            let sum = |of: &dyn Fn(Option<&Bone<'_>>) -> Float| {
                let terms = bones().map(|(share, bone)| algebra::multiply_floats(cx, share, of(bone)));
                terms.fold(cx.zero(), |sum, term| algebra::add_floats(cx, sum, term))
            };
            shares.push(sum(&|bone| cx.constant(bone.map_or(0.0, |bone| bone.share))));
            // A group that sets no speed, and a fade, leave the joint practically unlimited.
            let unlimited = cx.constant(UNLIMITED_SPEED);
            let speed = |bone: Option<&Bone<'_>>| cx.optional_port(bone?.item, "max-speed");
            let is_limited = bones().any(|(_, bone)| bone.is_some_and(|bone| bone.item.has("max-speed")));
            let below_unlimited =
                |bone: Option<&Bone<'_>>| algebra::subtract_floats(cx, speed(bone).unwrap_or(unlimited), unlimited);
            speeds.push(is_limited.then(|| algebra::add_floats(cx, unlimited, sum(&below_unlimited))));
        }
        Self { shares, speeds, limits: divide_or_zero(cx, limits, total_share), total_share }
    }
}

/// A speed that stands for no limit, in radians a second.
const UNLIMITED_SPEED: f32 = 64.0;

/// The body as the pose has it, in axes in which it faces +z.
struct LookFrame {
    /// From those axes to model space.
    base: Quat,
    /// The first joint's position in model space, from which the rest is measured.
    origin: Vec3,
    /// From each joint to the next, and from the last to the eye.
    bones: Vec<Vec3>,
    /// The yaw and pitch at which the pose points.
    posed: Vec3,
}

impl LookFrame {
    fn new(item: TypedElement<'_>, Spine { joints, posed, .. }: &Spine<'_>) -> Self {
        let cx = posed.cx;
        let last = joints[joints.len() - 1];
        let pointer = if item.has("joint") { cx.joint(item, "joint") } else { last };
        if pointer != last {
            joint_path(cx, item, "joint", last, pointer);
        }
        let (forward, base) = facing(posed, item, cx.base(item).unwrap_or(cx.parent(joints[0])));
        let from_rest = |joint: JointId| cx.at_rest(cx.model_rotation(joint, View::Rest)).conjugate();
        let origin = posed.position(joints[0]);

        let eye = cx.read.vector(item, "eye").map_or_else(
            || posed.position(pointer),
            |eye| {
                let local = cx.at_rest(cx.model_matrix(pointer, View::Rest)).inverse_vector(eye);
                algebra::point(cx, posed.matrix(pointer), cx.constant(local))
            },
        );
        let points: Vec<Vec3> = joints.iter().map(|&joint| posed.position(joint)).chain([eye]).collect_vec();
        let mut bones: Vec<Vec3> =
            points.windows(2).map(|pair| offset_in_frame(cx, base, pair[1], pair[0])).collect_vec();
        bones.truncate(bones.len() - usize::from(pointer == last && !item.has("eye")));
        let stated = cx.read.axis(item, "aim").map(|aim| aim * cx.handedness(pointer));
        let aim = cx.constant(stated.unwrap_or_else(|| from_rest(pointer).rotate(forward)));
        let direction = algebra::rotate(cx, algebra::relative(cx, base, posed.rotation(pointer)), aim);
        Self { base, origin, bones, posed: gaze_angles(cx, direction) }
    }

    /// Where the eye is after the turn to `goal`.
    fn eye(&self, cx: &Context<'_>, shares: &[Float], goal: Vec3) -> Vec3 {
        let mut turned_share = cx.zero();
        self.bones.iter().zip(shares).fold(cx.zero(), |start, (&bone, &share)| {
            turned_share = algebra::add_floats(cx, turned_share, share);
            turned_bone_end(cx, start, bone, self.posed, goal, turned_share)
        })
    }
}

fn look(cx: &Context<'_>, item: TypedElement<'_>) {
    let has_started = cx.has_started(item);
    let groups = group::groups(cx, item, has_started);
    let has_bones = |group: &Group<'_>| group.item.children("bone").next().is_some();
    let lists: Vec<_> = groups.iter().map(|g| spine::bones(cx, if has_bones(g) { g.item } else { item })).collect_vec();
    let spine = Spine::new(cx, item, lists.iter().flatten());
    let listed = groups.iter().zip(&lists).map(|(group, bones)| (group, &bones[..])).collect_vec();
    let blend = GroupBlend::new(cx, item, &listed, &spine.joints);
    let frame = LookFrame::new(item, &spine);
    let point = goal::point(&spine.posed, item, "target", "target-joint").unwrap_or_else(|| goal::missing(cx, item));

    // Last frame's target and shoulder, as seen from the body as it is now.
    let mut previous = point;
    let mut last_shoulder = None;
    cx.stateful_with_point(item, "target", PointSpace::World, |(in_world, in_model): (Vec3, Vec3)| {
        previous = previous_target(cx, point, cx.world_to_model(in_world), in_model);
        (algebra::point(cx, cx.model_to_world(), point), point)
    });
    let [target, previous] = [point, previous].map_each(|point| offset_in_frame(cx, frame.base, point, frame.origin));
    let mut eye = frame.bones.iter().fold(cx.zero(), |sum, &bone| algebra::add(cx, sum, bone));
    let first = gaze_angles(cx, algebra::subtract(cx, target, eye));
    let shoulder =
        cx.stateful(item, "shoulder", |last| update_shoulder(cx, *last_shoulder.insert(last), first, blend.limits));
    for _ in 0..if frame.bones.is_empty() { 0 } else { REFINEMENTS } {
        eye = frame.eye(cx, &blend.shares, limit_gaze(cx, shoulder, target, eye, blend.limits));
    }
    let goal = limit_gaze(cx, shoulder, target, eye, blend.limits);
    let moved =
        algebra::subtract(cx, goal, limit_gaze(cx, last_shoulder.unwrap_or(shoulder), previous, eye, blend.limits));
    let offset = lag(cx, item, moved, has_started);

    let total_turn =
        scale_vec3(cx, algebra::subtract(cx, algebra::add(cx, goal, offset), frame.posed), blend.total_share);
    let mut turned = cx.zero();
    let mut turns = Vec::new();
    for (index, &joint) in spine.joints.iter().enumerate() {
        let remaining = blend.shares[index..].iter().fold(cx.zero(), |sum, &share| algebra::add_floats(cx, sum, share));
        let joint_turn = bone_turn(cx, total_turn, turned, blend.shares[index], remaining);
        let slow = |speed| {
            cx.stateful(item, cx.joint_name(joint), |last| {
                limit_speed(cx, last, joint_turn, has_started, speed, cx.dt())
            })
        };
        turned = algebra::add(cx, turned, blend.speeds[index].map_or(joint_turn, slow));
        let turn = algebra::multiply(cx, frame.base, gaze_rotation(cx, frame.posed, turned));
        turns.push(algebra::multiply(cx, turn, algebra::conjugate(cx, frame.base)));
    }
    spine.apply_turns(&turns, saturated_port(cx, item, "weight"));
    let (yaw, pitch) = unpack_angles(cx, gaze_angles(cx, algebra::subtract(cx, target, eye)));
    cx.output("yaw", spine::to_body_side(cx, yaw));
    cx.output("pitch", pitch);
    group::publish(cx, &groups);
}

/// The offset by which the gaze trails a goal that has `moved`.
fn lag(cx: &Context<'_>, item: TypedElement<'_>, moved: Vec3, has_started: Bool) -> Vec3 {
    let easing = match cx.read.word(item, "easing") {
        "linear" => Easing::Linear,
        "ease-out" => Easing::Out,
        _ => Easing::Inertial,
    };
    let time = cx.port(item, "time");
    let speed = cx.port(item, "max-speed");
    let next = |last: Spring| {
        let time = cx.optional_port(item, "spread").map_or(time, |spread| {
            let (random, _) = cx.stateful(item, "draw", |random| update_gaze_random(cx, random, last.offset));
            randomize_time(cx, time, spread, cx.seeded(item), random)
        });
        update_gaze_lag(cx, easing, last, moved, has_started, (time, speed), cx.dt())
    };
    cx.stateful(item, "lag", next).offset
}
