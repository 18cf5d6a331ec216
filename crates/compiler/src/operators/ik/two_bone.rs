//! IK for an arm or a leg.

use kinerig_anim::{Limb, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::common::scale_vec3;
use kinerig_kernels::ik::joint_chain::{LimbSlots, solve_limb};
use kinerig_kernels::ik::two_bone::{
    apply_swivel, soft_reach, stabilize_swivel, stretch_limb, swing_with_pole, swing_without_pole,
};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::ik::two_bone::Crossing;

use super::goal::{Goal, HOLD, TARGET};
use super::joint_chain::JointChain;
use super::{WEIGHT_AND_LAYER, goal, saturated_port};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation, write_translation};
use crate::registry::Builtin;

pub(crate) const TWO_BONE_IK: Builtin = (
    &Descriptor::new(
        "two-bone-ik",
        "Bends and swings a limb so that its tip is on a target. Out of reach, it straightens towards it.",
        &[
            &[
                Attribute::new("root", Kind::Joint, "The first joint that turns; else the top of the body's limb that ends at `tip`."),
                Attribute::new("tip", Kind::Joint, "The joint that goes to the target.").required(),
                Attribute::new("mid", Kind::Joint, "The elbow or knee; else the body's, or the joint nearest to half of the way."),
            ],
            TARGET,
            HOLD,
            &[
                Attribute::port(
                    "pole",
                    Type::Vec3,
                    "A point in world space, or in the axes of `pole-joint`, that the middle joint turns towards. With \
                     no pole, the limb keeps bending the way it is posed, unless that is just past straight.",
                )
                .unit(Unit::Length),
                Attribute::new("pole-joint", Kind::Joint, "A joint that is the pole."),
                Attribute::port("swivel", Type::Float, "A further turn about the line to the target.").unit(Unit::Angle),
                Attribute::port(
                    "softness",
                    Type::Float,
                    "The last share of the limb's length, in which the tip falls behind so that the limb never snaps \
                     straight.",
                )
                .or("0"),
                Attribute::port("stretch", Type::Float, "The share by which the bones may lengthen to get there."),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .outputs(&[Output::new("gap", Type::Float, "How far short of the target the limb is, in shares of its length.")])
    .example(r#"<two-bone-ik id="reach" root="arm" tip="hand" target-joint="hips" target="10cm 20cm 30cm" softness="0.05"/>"#),
    two_bone,
);

/// The limb from `root` to `tip`, and the index of its middle joint, which the attribute `mid` may name.
pub(super) fn limb<'a>(
    cx: &'a Context<'a>,
    item: TypedElement<'_>,
    [root, tip]: [JointId; 2],
    [top, mid]: [&str; 2],
) -> (JointChain<'a>, usize) {
    let named = item.has(mid).then(|| cx.joint(item, mid));
    let placeholder = || (JointChain::new(cx, vec![root, named.unwrap_or(JointId::MODEL), tip]), 1);
    let Some(joints) = joint_path(cx, item, top, root, tip) else { return placeholder() };
    let chain = JointChain::new(cx, joints);
    let [upper, lower] = [root, tip].map_each(|joint| cx.joint_name(joint));
    let inner = &chain.joints[1..chain.joints.len() - 1];
    let error = match named.map(|named| (named, inner.iter().position(|&joint| joint == named))) {
        _ if inner.is_empty() => item
            .error_at(top, format!("no joint lies between `{upper}` and `{lower}`"))
            .with_help("a limb has two bones; `<constraint-aim>` points one"),
        None => {
            let own = body_limb(cx, tip).filter(|limb| cx.body_joint(limb.upper) == root);
            let middle = own.and_then(|limb| chain.joints.iter().position(|&joint| joint == cx.body_joint(limb.lower)));
            let middle = middle.unwrap_or_else(|| chain.middle());
            return (chain, middle);
        }
        Some((_, Some(index))) => return (chain, index + 1),
        Some((JointId::MODEL, _)) => return placeholder(),
        Some((named, _)) => {
            item.error_at(mid, format!("`{}` is not between `{upper}` and `{lower}`", cx.joint_name(named)))
        }
    };
    cx.read.report(error);
    placeholder()
}

/// The body's arm or leg that ends at a joint.
fn body_limb(cx: &Context<'_>, end: JointId) -> Option<Limb> {
    cx.body().arms.iter().chain(&cx.body().legs).copied().find(|limb| cx.body_joint(limb.end) == end)
}

fn two_bone(cx: &Context<'_>, item: TypedElement<'_>) {
    let tip = cx.joint(item, "tip");
    let root = match body_limb(cx, tip) {
        Some(limb) if !item.has("root") => cx.body_joint(limb.upper),
        _ => cx.joint(item, "root"),
    };
    if root == JointId::MODEL && tip != JointId::MODEL && !item.has("root") && cx.has_model() {
        let error = item.error_at("tip", format!("`{}` is no hand or foot of the body", cx.joint_name(tip)));
        cx.read.report(error.with_help("give `root`, the first joint that turns"));
    }
    let (chain, middle) = limb(cx, item, [root, tip], ["root", "mid"]);
    let posed = Posed::new(cx, chain.joints.iter().copied());
    let weight = saturated_port(cx, item, "weight");
    let goal = Goal::new(&posed, item, tip);
    let target = chain.root_to_point(&posed, goal.position);

    let (upper, lower, parent) = chain.halves(middle, View::Current);
    let fold = chain.fold(middle);
    let limb = LimbSlots { upper, lower, fold: cx.constant(fold.direction) };
    let distance = algebra::length(cx, target);
    let softness = saturated_port(cx, item, "softness");
    let reach = if cx.known(softness) == Some(0.0) { distance } else { soft_reach(cx, limb, distance, softness) };
    let pole = goal::point(&posed, item, "pole", "pole-joint");
    let crossing = if pole.is_some() { Crossing::AtOnce } else { Crossing::BySide };
    let (bend, swing) =
        solve_limb(cx, fold.straight_sine, crossing, limb, reach, cx.rotation(root, View::Current), target);
    let goal_swing = match pole {
        Some(pole) => swing_with_pole(cx, bend, swing, chain.root_to_point(&posed, pole)),
        None => swing_without_pole(cx, bend, swing),
    };
    let swing = cx.stateful(item, "swivel", |last| stabilize_swivel(cx, last, goal_swing, cx.dt())).swing;
    let swing = cx.optional_port(item, "swivel").map_or(swing, |angle| apply_swivel(cx, swing, goal_swing.1, angle));

    let rotations = chain.solved(swing, (middle, parent), bend.turn);
    let stretch = cx.optional_port(item, "stretch");
    let (factor, gap) = stretch_limb(cx, limb, distance, reach, stretch.unwrap_or_else(|| cx.zero()));
    goal.orient(&posed, &chain, &rotations, weight);
    [0, middle].into_iter().for_each(|index| write_rotation(cx, chain.joints[index], rotations[index], weight));
    for &joint in chain.joints[1..].iter().filter(|_| stretch.is_some()) {
        write_translation(cx, joint, scale_vec3(cx, cx.translation(joint, View::Current), factor), weight);
    }
    cx.output("gap", gap);
}
