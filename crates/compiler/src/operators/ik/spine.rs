//! Joints that share one turn of the body between them, and others that are held against it.

use std::collections::HashMap;

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Float, Quat};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use super::saturated_port;
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation};

pub(crate) const BONE: &[Attribute] = &[
    Attribute::new("joint", Kind::Joint, "The joint.").required(),
    Attribute::constant("share", Type::Float, "Its part of the turn. Shares are divided by their sum.").or("1"),
];

pub(crate) const HOLD: Descriptor = Descriptor::new(
    "hold",
    "A joint below those that turn, which keeps its rotation in model space.",
    &[&[
        Attribute::new("joint", Kind::Joint, "The joint.").required(),
        Attribute::port("weight", Type::Float, "How much of the turn it undoes, within 0…1.").or("1"),
    ]],
);

pub(crate) const FACING: &[Attribute] = &[
    Attribute::new(
        "forward",
        Kind::Axis,
        "The way that the body faces in the rest pose, in model space; else as its anatomy shows.",
    ),
    Attribute::new("up", Kind::Axis, "Its up there; else as its anatomy shows."),
];

/// An element's `forward` axis, and the model-space rotation of a frame that moves with `joint`, in which forward is
/// +z.
pub(crate) fn facing(posed: &Posed<'_>, item: TypedElement<'_>, joint: JointId) -> (V3<f32>, Quat) {
    let cx = posed.cx;
    let forward = cx.read.axis(item, "forward").unwrap_or(cx.body_axes().z);
    let up = cx.read.axis(item, "up").unwrap_or(cx.body_axes().y).reject_from_normalized(forward);
    if up.length() < 1e-3 {
        cx.read.report(item.error_at("forward", "`up` lies along `forward`").with_help("give `up` too"));
    }
    let up = up.normalized_or(forward.perpendicular());
    let rest = cx.at_rest(cx.model_rotation(joint, View::Rest));
    (
        forward,
        algebra::sandwich(cx, Q::IDENTITY, posed.rotation(joint), rest.conjugate() * Q::frame(up.cross(forward), up)),
    )
}

/// A turn to the left in the frame of [`facing`] as one to the body's left, or the other way round. They are opposite if
/// the body is a mirror image.
pub(crate) fn to_body_side(cx: &Context<'_>, angle: Float) -> Float {
    if cx.body().is_mirrored { algebra::multiply_floats(cx, angle, cx.constant(-1.0)) } else { angle }
}

pub(crate) struct Bone<'a> {
    pub item: TypedElement<'a>,
    pub joint: JointId,
    pub share: f32,
}

/// An element's `<bone>`s, with shares that sum to 1.
pub(crate) fn bones<'a>(cx: &Context<'_>, item: TypedElement<'a>) -> Vec<Bone<'a>> {
    let mut bones: Vec<Bone<'a>> = Vec::new();
    for item in item.children("bone") {
        let joint = cx.joint(item, "joint");
        let share = cx.read.float(item, "share").unwrap_or(1.0);
        if share < 0.0 {
            cx.read.report(item.error_at("share", "`share` cannot be negative"));
        } else if joint != JointId::MODEL && bones.iter().any(|bone| bone.joint == joint) {
            cx.read.report(item.error_at("joint", format!("`{}` is listed twice", cx.joint_name(joint))));
        }
        bones.push(Bone { item, joint, share: share.abs() });
    }
    let sum: f32 = bones.iter().map(|bone| bone.share).sum();
    if !sum.is_normal() {
        let message = format!("`<{}>` needs a `<bone joint=\"…\"/>` with a share above 0", item.descriptor.name);
        cx.read.report(item.element.error(message));
    }
    bones.iter_mut().for_each(|bone| bone.share /= sum.max(f32::MIN_POSITIVE));
    bones
}

pub(crate) struct Spine<'a> {
    /// The joints that turn, at least one, each above the next.
    pub joints: Vec<JointId>,
    held: Vec<(JointId, Float)>,
    pub posed: Posed<'a>,
}

impl<'a> Spine<'a> {
    pub fn new<'b>(cx: &'a Context<'a>, item: TypedElement<'_>, bones: impl Iterator<Item = &'b Bone<'b>>) -> Self {
        let mut bones: Vec<&Bone<'_>> = bones.collect_vec();
        tiny_sort::stable::sort_by_key(&mut bones, |bone| (cx.ancestry(bone.joint).count(), cx.joint_name(bone.joint)));
        bones.dedup_by_key(|bone| bone.joint);
        bones.windows(2).for_each(|pair| drop(joint_path(cx, pair[1].item, "joint", pair[0].joint, pair[1].joint)));
        let mut joints: Vec<JointId> = bones.iter().map(|bone| bone.joint).collect_vec();
        joints.extend(joints.is_empty().then_some(JointId::MODEL));

        let mut held: Vec<(JointId, Float)> = Vec::new();
        for hold in item.children("hold") {
            let joint = cx.joint(hold, "joint");
            let weight = saturated_port(cx, hold, "weight");
            if joint != JointId::MODEL && (joints.contains(&joint) || held.iter().any(|held| held.0 == joint)) {
                cx.read.report(hold.error_at("joint", format!("`{}` is listed twice", cx.joint_name(joint))));
            } else if joint_path(cx, hold, "joint", joints[0], joint).is_some() || !cx.has_model() {
                held.push((joint, weight));
            }
        }
        let posed = Posed::new(cx, joints.iter().copied().chain(held.iter().map(|held| held.0)));
        Self { joints, held, posed }
    }

    /// Turns each joint in model space by its entry in `turns`, which includes the turns of the joints above it.
    pub fn apply_turns(&self, turns: &[Quat], weight: Float) {
        let cx = self.posed.cx;
        let mut applied: HashMap<JointId, Quat> = self.joints.iter().copied().zip(turns.iter().copied()).collect();
        let mut all =
            self.joints.iter().map(|&j| (j, None)).chain(self.held.iter().map(|&(j, w)| (j, Some(w)))).collect_vec();
        tiny_sort::stable::sort_by_key(&mut all, |(joint, _)| cx.ancestry(*joint).count());
        for (joint, hold) in all {
            let above =
                cx.ancestry(joint).skip(1).find_map(|joint| applied.get(&joint).copied()).unwrap_or_else(|| cx.zero());
            let kept = |hold| algebra::power(cx, above, algebra::subtract_floats(cx, cx.constant(1.0), hold));
            let own = *applied.entry(joint).or_insert_with(|| hold.map_or(above, kept));
            let parent = self.posed.rotation(cx.parent(joint));
            let change =
                algebra::relative(cx, parent, algebra::multiply(cx, algebra::relative(cx, above, own), parent));
            write_rotation(cx, joint, algebra::multiply(cx, change, cx.rotation(joint, View::Current)), weight);
        }
    }
}
