//! Weighted means over `<from>` elements, which do not depend on their order.

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::algebra::Blend;
use kinerig_kernels::rig::average::{add_aligned, add_scaled, has_weight, normalize_weight, pick_heavier, scale_vec3};
use kinerig_math::Q;
use kinerig_runtime::executor::{Float, Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor};

use crate::bind::{Context, JointId, TypedElement, View};

pub(crate) const FROM_ATTRIBUTES: &[Attribute] = &[
    Attribute::new("joint", Kind::Joint, "The joint.").required(),
    Attribute::port("weight", Type::Float, "Its share, of any sign. Weights are divided by their sum.").or("1"),
];

pub(super) const FROM: &[Descriptor] = &[Descriptor::new("from", "A joint to read.", &[FROM_ATTRIBUTES])];

pub(crate) const READ: &[Attribute] = &[Attribute::new(
    "read",
    Kind::Choice(&["final", "input"]),
    "Whether it reads after the stage's writers, or the pose as it entered the stage.",
)
.or("final")];

pub(crate) fn view(cx: &Context<'_>, item: TypedElement<'_>) -> View {
    if cx.read.word(item, "read") == "input" { View::Input } else { View::Current }
}

pub(crate) struct Member<'a> {
    pub item: TypedElement<'a>,
    pub joint: JointId,
    pub share: Float,
}

/// Joints with shares that sum to 1, in the order of their names.
pub(crate) struct Mean<'a> {
    pub members: Vec<Member<'a>>,
    /// 1 if there is a mean, or 0 where the weights sum to zero.
    pub presence: Float,
}

impl<'a> Mean<'a> {
    /// Reads the item's `<from>` elements, of which there must be at least one.
    pub fn of_children(cx: &Context<'_>, item: TypedElement<'a>) -> Self {
        let mut items: Vec<TypedElement<'a>> = item.children("from").collect_vec();
        if items.is_empty() {
            let error = item.element.error(format!("`<{}>` needs a `<from joint=\"…\"/>`", item.descriptor.name));
            cx.read.report(error);
            return Self::of_one(cx, item, JointId::MODEL);
        }
        let name = |from: &TypedElement<'a>| from.element.attribute("joint").map(|name| cx.original_name(name));
        tiny_sort::stable::sort_by_key(&mut items, |from| (name(from), from.element.attribute("weight")));
        let weights: Vec<Float> = items.iter().map(|&from| cx.port(from, "weight")).collect_vec();
        let sum = weights[1..].iter().fold(weights[0], |sum, &weight| algebra::add_floats(cx, sum, weight));
        let member =
            |(item, weight)| Member { item, joint: cx.joint(item, "joint"), share: normalize_weight(cx, weight, sum) };
        Self { members: items.into_iter().zip(weights).map(member).collect_vec(), presence: has_weight(cx, sum) }
    }

    pub fn of_one(cx: &Context<'_>, item: TypedElement<'a>, joint: JointId) -> Self {
        let one = cx.constant(1.0);
        Self { members: vec![Member { item, joint, share: one }], presence: one }
    }

    pub fn vector(&self, cx: &Context<'_>, of: impl Fn(&Member<'a>) -> Vec3) -> Vec3 {
        match &self.members[..] {
            [only] => of(only),
            [first, rest @ ..] => {
                let first = scale_vec3(cx, of(first), first.share);
                rest.iter().fold(first, |sum, member| add_scaled(cx, sum, of(member), member.share))
            }
            [] => cx.zero(),
        }
    }

    /// The weighted mean of rotations. Two are slerped. More are summed in the hemisphere of the heaviest, and that is
    /// refined by one step of averaging rotation vectors, which makes it exact for rotations about one axis.
    pub fn rotation(&self, cx: &Context<'_>, of: impl Fn(&Member<'a>) -> Quat) -> Quat {
        let weighted: Vec<(Quat, Float)> = self.members.iter().map(|member| (of(member), member.share)).collect_vec();
        match weighted[..] {
            [(only, _)] => only,
            [(a, _), (b, share)] => a.blend(cx, b, share),
            _ => {
                let (reference, _) =
                    weighted[1..].iter().fold(weighted[0], |a, b| pick_heavier(cx, a.0, a.1, b.0, b.1));
                let zero = cx.constant(Q::from_array([0.0; 4]));
                let sum = weighted.iter().fold(zero, |sum, &(q, share)| add_aligned(cx, sum, reference, q, share));
                let mean = algebra::normalize(cx, sum);
                let correction = weighted.iter().fold(cx.zero(), |sum, &(q, share)| {
                    add_scaled(cx, sum, algebra::expmap(cx, algebra::relative(cx, mean, q)), share)
                });
                algebra::multiply(cx, mean, algebra::from_expmap(cx, correction))
            }
        }
    }
}
