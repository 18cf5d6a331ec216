//! The bodies of a `knock-down`, and the ragdoll that they make.

use std::collections::HashMap;
use std::f32::consts::PI;

use kinerig_anim::{CollectVec, MapEach, Part as BodyPart, Type};
use kinerig_math::{Q, V3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::ik::bounds::Bounds;
use kinerig_solve::physics::ragdoll::{Body, Ragdoll};
use kinerig_solve::physics::shape::closest_segment_fractions;

use super::float_in_range;
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::joint_path;

/// The radius with which fingers and toes collide with the ground, in metres.
const DIGIT_RADIUS: f32 = 0.008;
/// No body is lighter than this share of the heaviest, since the solver converges slowly between unequal masses.
const MIN_MASS_RATIO: f32 = 0.12;

const fn angle(name: &'static str, default: &'static str, help: &'static str) -> Attribute {
    Attribute::constant(name, Type::Float, help).or(default).unit(Unit::Angle)
}

pub(super) const BODY: Descriptor = Descriptor::new(
    "body",
    "A capsule that moves one joint. It hangs from the nearest body above it, and one body is above all others. Limits \
     are from the rest pose, as `bend_v`, `bend_h` and `roll` with `aim` along the capsule and `up` towards `front`.",
    &[&[
        Attribute::new("joint", Kind::Joint, "The joint at its start.").required(),
        Attribute::new("to", Kind::Joint, "A joint below that, at its end; else the next part of the body."),
        Attribute::constant("length", Type::Float, "Its length along the bone, in place of `to`.").unit(Unit::Length),
        Attribute::constant("radius", Type::Float, "Its radius, in model space at rest.").required().unit(Unit::Length),
        Attribute::new(
            "role",
            Kind::Choice(&["none", "hand", "foot"]),
            "A hand goes to the wound with the two bodies above it, and a foot steps. The joints below either stay \
             above the ground.",
        )
        .or("none"),
        Attribute::new(
            "front",
            Kind::Axis,
            "The way in which its end goes when it bends forward, in model space at rest; else the body's forward.",
        ),
        angle("max-forward", "30deg", "The most that it bends forward."),
        angle("max-backward", "30deg", "The most that it bends backward."),
        angle("max-sideways", "30deg", "The most that it bends to either side."),
        angle("max-roll", "20deg", "The most that it rolls either way."),
        Attribute::port(
            "strength",
            Type::Float,
            "The frequency of its muscle, which pulls towards the animation, in hertz.",
        )
        .or("3"),
        Attribute::port("weight", Type::Float, "Blends from the animation, within 0…1.").or("1"),
    ]],
);

pub(super) struct Part<'a> {
    pub item: TypedElement<'a>,
    pub joint: JointId,
    /// From its joint to its end, in model space at rest.
    pub bone: V3<f32>,
    /// The joints between its parent's and its own, from the top.
    pub between: Vec<JointId>,
    /// The joints below a hand or a foot, with parents first.
    pub digits: Vec<JointId>,
}

fn at_rest(cx: &Context<'_>, joint: JointId) -> V3<f32> {
    cx.at_rest(cx.model_position(joint, View::Rest))
}

/// The factor on radii and lengths.
fn size(cx: &Context<'_>, item: TypedElement<'_>) -> f32 {
    /// From the toes to the head joint of someone who is 1.75 m tall.
    const ADULT_HEIGHT: f32 = 1.56;
    if item.element.attribute("size").is_some_and(|size| size.trim() == "auto") {
        cx.read.name(item, "size");
        let size = cx.body().height / ADULT_HEIGHT;
        // The radii suit adults of about that height as they are written.
        return if size.is_normal() && (size - 1.0).abs() > 0.05 { size } else { 1.0 };
    }
    float_in_range(cx, item, "size", [1e-4, 1e4]).unwrap_or(1.0)
}

/// From a part of the body to the next one, at rest. A foot with no toes points ahead.
fn to_next_part(cx: &Context<'_>, joint: JointId) -> Option<V3<f32>> {
    let body = cx.body();
    let trunk =
        [BodyPart::Hips, BodyPart::Spine, BodyPart::Chest, BodyPart::Neck, BodyPart::Head].map(|part| body.joint(part));
    let limbs = body.legs.iter().chain(&body.arms);
    let limbs = limbs.map(|limb| [Some(limb.upper), Some(limb.lower), Some(limb.end), limb.toes, None]);
    let next_in = |line: [Option<usize>; 5]| {
        line.into_iter().flatten().map(|own| cx.body_joint(own)).skip_while(|&own| own != joint).nth(1)
    };
    let is_foot = body.legs.iter().any(|leg| cx.body_joint(leg.end) == joint);
    let ahead = is_foot.then(|| cx.body_axes().vector(V3::new(0.0, -0.05, 0.15)) * body.leg_length);
    limbs.chain([trunk]).find_map(next_in).map(|next| at_rest(cx, next) - at_rest(cx, joint)).or(ahead)
}

/// Roughly where the body's head or a hand points at rest. What hangs from them, such as hair or a thumb, does not show.
fn extremity_direction(cx: &Context<'_>, joint: JointId) -> Option<V3<f32>> {
    let body = cx.body();
    let is_head = body.stands_at_rest && body.head.is_some_and(|head| cx.body_joint(head) == joint);
    let arm = body.arms.iter().find(|arm| cx.body_joint(arm.end) == joint);
    let forearm = arm.map(|arm| at_rest(cx, joint) - at_rest(cx, cx.body_joint(arm.lower)));
    forearm.or(is_head.then(|| cx.body_axes().y))
}

fn part<'a>(cx: &Context<'_>, item: TypedElement<'a>, size: f32) -> Part<'a> {
    let joint = cx.joint(item, "joint");
    let length = float_in_range(cx, item, "length", [1e-4, 1e3]).unwrap_or(0.1) * size;
    let to = item.has("to").then(|| cx.joint(item, "to")).filter(|&to| joint_path(cx, item, "to", joint, to).is_some());
    let to_next = (!item.has("to") && !item.has("length")).then(|| to_next_part(cx, joint));
    if (item.has("to") && item.has("length")) || (to_next == Some(None) && cx.has_model()) {
        cx.read.report(item.element.error("a `<body>` needs either `to` or `length`"));
    }
    let along = || {
        let rotation = cx.at_rest(cx.model_rotation(joint, View::Rest));
        let axis = match extremity_direction(cx, joint) {
            Some(direction) => rotation.conjugate().rotate(direction).nearest_axis(),
            None => cx.half_turn(joint).rotate(cx.bone_axis(joint)) * cx.handedness(cx.parent(joint)),
        };
        rotation.rotate(axis) * length
    };
    let bone = to.map(|to| at_rest(cx, to) - at_rest(cx, joint)).or(to_next.flatten()).unwrap_or_else(along);
    Part { item, joint, bone, between: Vec::new(), digits: Vec::new() }
}

fn bounds(cx: &Context<'_>, part: &Part<'_>) -> Bounds {
    let item = part.item;
    let back = cx.at_rest(cx.model_rotation(part.joint, View::Rest)).conjugate();
    let aim = part.bone.normalized_or(V3::axis(1));
    let front = cx.read.axis(item, "front").unwrap_or(cx.body_axes().z);
    if cx.has_model() && front.reject_from_normalized(aim).length() < 0.1 {
        let error = item.error_at("front", format!("`{}` lies along its `front`", cx.joint_name(part.joint)));
        cx.read.report(error.with_help("give the way in which its end goes when it bends, such as `+y` for a foot"));
    }
    let frame =
        Q::frame(back.rotate(aim), back.rotate(front.reject_from_normalized(aim).normalized_or(aim.perpendicular())));
    let [forward, backward, sideways, roll] = ["max-forward", "max-backward", "max-sideways", "max-roll"]
        .map_each(|name| Bounds::tangent(float_in_range(cx, item, name, [0.0, PI + 1e-6]).unwrap_or(0.0)));
    let low = -V3::new(roll, sideways, backward);
    let high = V3::new(roll, sideways, forward);
    Bounds { neutral: cx.at_rest(cx.rotation(part.joint, View::Rest)) * frame, frame, low, high, cone: None }
}

/// The deepest body that lies in no arm and no leg, if there are legs.
fn top_of_trunk(ragdoll: &Ragdoll) -> Option<usize> {
    let ancestry =
        |body: usize| std::iter::successors(Some(body), |&own| (own > 0).then(|| ragdoll.bodies[own].parent));
    let is_in_leg = |body: usize| ragdoll.feet.iter().any(|&(foot, _)| ancestry(foot).any(|own| own == body));
    let is_in_trunk = |&body: &usize| !is_in_leg(body) && !ragdoll.arms.as_flattened().contains(&body);
    (1..ragdoll.bodies.len()).rfind(is_in_trunk).filter(|_| !ragdoll.feet.is_empty())
}

/// The parts with parents first, and the ragdoll with its bodies in that order.
pub(super) fn read<'a>(cx: &Context<'_>, item: TypedElement<'a>) -> (Vec<Part<'a>>, Ragdoll) {
    let size = size(cx, item);
    let mut parts: Vec<Part<'a>> = item.children("body").map(|body| part(cx, body, size)).collect_vec();
    tiny_sort::stable::sort_by_key(&mut parts, |part| cx.ancestry(part.joint).count());
    if parts.is_empty() {
        cx.read.report(item.element.error("`<knock-down>` needs a `<body>`"));
    }
    let mut ragdoll = Ragdoll::default();
    let mut by_joint = HashMap::new();
    let joints: Vec<JointId> = parts.iter().map(|part| part.joint).collect_vec();
    for (index, part) in parts.iter_mut().enumerate() {
        let item = part.item;
        let name = cx.joint_name(part.joint);
        let is_known = cx.has_model() && part.joint != JointId::MODEL;
        let parent = cx.ancestry(part.joint).skip(1).find_map(|joint| by_joint.get(&joint).copied());
        if by_joint.insert(part.joint, index).is_some() && part.joint != JointId::MODEL {
            cx.read.report(item.error_at("joint", format!("`{name}` has two bodies")));
        } else if index > 0 && parent.is_none() && is_known && joints[0] != JointId::MODEL {
            let error = item.error_at("joint", format!("`{name}` is not below `{}`", cx.joint_name(joints[0])));
            cx.read.report(error.with_help("one body is above all others"));
        }
        if let Some(parent) = parent {
            part.between = cx.ancestry(part.joint).skip(1).take_while(|&joint| joint != joints[parent]).collect_vec();
            part.between.reverse();
        }
        let radius = float_in_range(cx, item, "radius", [1e-4, 1e3]).unwrap_or(0.1) * size;
        let start = at_rest(cx, part.joint);
        // The radius is reduced for anything that stands on the floor at rest, so that it does not start inside the
        // ground.
        let sole = |at: V3<f32>, radius: f32| if at.y > 0.0 { radius.min(at.y) } else { radius };
        let length = part.bone.length();
        let role = cx.read.word(item, "role");
        let soles = [start, start + part.bone].map_each(|end| sole(end, radius));
        let parent = parent.unwrap_or(0);
        let inverse_mass = 1.0 / (radius * radius * (length + radius));
        ragdoll.bodies.push(Body {
            parent,
            bounds: bounds(cx, part),
            radius,
            ground_radii: soles,
            length,
            inverse_mass,
            inverse_inertia: 0.0,
            subtree_inertia: 0.0,
        });
        let mut above = vec![part.joint; usize::from(role == "hand" || role == "foot")];
        while let Some(joint) = above.pop() {
            above.extend(cx.children(joint).filter(|child| !joints.contains(child)));
            part.digits.extend((joint != part.joint).then_some(joint));
        }
        ragdoll.extremities.extend(part.digits.iter().map(|&joint| (index, sole(at_rest(cx, joint), DIGIT_RADIUS))));
        match (role, ragdoll.bodies[parent].parent) {
            ("foot", _) => ragdoll.feet.push((index, start.y + 0.5 * part.bone.y)),
            ("hand", upper @ 1..) => ragdoll.arms.push([upper, parent, index]),
            ("hand", _) if is_known => {
                cx.read.report(
                    item.error_at("role", "a hand needs a forearm and an upper arm between it and the first body"),
                );
            }
            _ => {}
        }
    }
    ragdoll.top = top_of_trunk(&ragdoll);
    compute_masses_and_pairs(
        &mut ragdoll,
        &parts.iter().map(|part| (at_rest(cx, part.joint), part.bone)).collect_vec(),
    );
    (parts, ragdoll)
}

/// Finds masses, inertias and the bodies that collide, from the start and span of each at rest.
fn compute_masses_and_pairs(ragdoll: &mut Ragdoll, segments: &[(V3<f32>, V3<f32>)]) {
    let heaviest = ragdoll.bodies.iter().map(|body| body.inverse_mass).fold(f32::MAX, f32::min);
    for body in &mut ragdoll.bodies {
        body.inverse_mass = (body.inverse_mass / heaviest).min(1.0 / MIN_MASS_RATIO);
        body.inverse_inertia = body.inverse_mass / (body.length * body.length / 8.0 + body.radius * body.radius);
    }
    for (index, &(start, span)) in segments.iter().enumerate() {
        let Body { inverse_mass, inverse_inertia, parent, radius, .. } = ragdoll.bodies[index];
        let mut ancestor = index;
        while ancestor > 0 {
            let arm = start + span * 0.5 - segments[ancestor].0;
            ragdoll.bodies[ancestor].subtree_inertia += arm.dot(arm) / inverse_mass + 1.0 / inverse_inertia;
            ancestor = ragdoll.bodies[ancestor].parent;
        }
        for other in (0..index).filter(|&other| other != parent) {
            let (s, t) = closest_segment_fractions((start, span), segments[other]);
            let gap = (start + span * s - segments[other].0 - segments[other].1 * t).length();
            ragdoll.pairs.extend((gap > 1.05 * (radius + ragdoll.bodies[other].radius)).then_some([index, other]));
        }
    }
}
