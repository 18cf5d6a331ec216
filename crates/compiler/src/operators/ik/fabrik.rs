//! IK for a chain of any length.

use std::collections::HashMap;

use kinerig_anim::{CollectVec, Type, Value};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::fabrik::{Solve, accumulate_gap, apply_rotation_delta, excess_reach, rotation_delta};
use kinerig_runtime::executor::{Float, Quat, Slot, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::ik::bounds::Bounds;
use kinerig_solve::ik::chain::Chain;

use super::goal::{ENDS, Goal, HOLD, TARGET};
use super::group::{CHOICE, SWITCH};
use super::joint_chain::JointChain;
use super::limits::{LIMITS, bounds};
use super::{WEIGHT_AND_LAYER, group, saturated_port};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation};
use crate::operators::rig::bend_roll::AIM_AND_UP;
use crate::registry::Builtin;

const MAX_ITERATIONS: i32 = 1000;

const BONE: Descriptor = Descriptor::new(
    "bone",
    "The limits of a joint of the chain, measured from its rest rotation as by `source-rotate`. A hinge has a range for \
     one bend, and 0 for both ends of the other and of the roll.",
    &[&[Attribute::new("joint", Kind::Joint, "The joint.").required()], LIMITS, AIM_AND_UP],
);

pub(crate) const FABRIK: Builtin = (
    &Descriptor::new(
        "fabrik",
        "Turns every joint from `root` on, within its limits, so that the tip is on a target, or as near as it gets.",
        &[
            ENDS,
            TARGET,
            HOLD,
            &[
                Attribute::constant("tolerance", Type::Float, "How near is on the target.")
                    .or("0.02mm")
                    .unit(Unit::Length),
                Attribute::new("iterations", Kind::Integer, "The most steps towards that, from each start.").or("32"),
            ],
            SWITCH,
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[
        BONE,
        Descriptor::new(
            "group",
            "A chain and limits to choose. Its `<bone>`s take the place of the operator's for the same joints.",
            &[CHOICE, &[Attribute::new("root", Kind::Joint, "The first joint that turns; else the operator's.")]],
        )
        .children(&[BONE]),
    ])
    .outputs(&[Output::new("gap", Type::Float, "How far the tip is from the target, in shares of the chain's length.")])
    .example(
        r#"<source-rotate id="wrist" joint="hand" read="input"/>
<fabrik id="reach" root="arm" tip="hand" target-joint="hand" target="2cm 5cm 3cm">
  <bone joint="forearm" max-bend="120deg" min-roll="-30deg" max-roll="30deg"/>
  <group name="tucked" when="wrist.angle gt 2.5rad" root="forearm"/>
  <group name="free"/>
</fabrik>"#,
    ),
    fabrik,
);

/// The joint limits in an element's `<bone>`s, each of which must name one of `turning`.
fn limits(cx: &Context<'_>, item: TypedElement<'_>, turning: &[JointId]) -> HashMap<JointId, Bounds> {
    let mut limits = HashMap::new();
    for bone in item.children("bone") {
        let joint = cx.joint(bone, "joint");
        let name = cx.joint_name(joint);
        let is_new = limits.insert(joint, bounds(cx, bone, joint)).is_none();
        if !is_new && joint != JointId::MODEL {
            cx.read.report(bone.error_at("joint", format!("`{name}` is listed twice")));
        } else if !turning.contains(&joint) && !turning.contains(&JointId::MODEL) && joint != JointId::MODEL {
            let error = bone.error_at("joint", format!("`{name}` is no joint that the chain turns"));
            cx.read.report(error.with_help("those go from `root` to the parent of `tip`"));
        }
    }
    limits
}

fn fabrik(cx: &Context<'_>, item: TypedElement<'_>) {
    let tip = cx.joint(item, "tip");
    let groups = group::groups(cx, item, cx.has_started(item));
    let joint_chain = |item: TypedElement<'_>| {
        let root = cx.joint(item, "root");
        JointChain::new(cx, joint_path(cx, item, "root", root, tip).unwrap_or_else(|| vec![root, JointId::MODEL, tip]))
    };
    let own = joint_chain(item);
    let is_own = |group: TypedElement<'_>| !group.has("root") || std::ptr::eq(group.element, item.element);
    let joint_chains: Vec<JointChain<'_>> =
        groups.iter().map(|g| if is_own(g.item) { own.clone() } else { joint_chain(g.item) }).collect_vec();
    let longest = joint_chains.iter().max_by_key(|joint_chain| joint_chain.joints.len()).unwrap_or(&own);
    let posed = Posed::new(cx, longest.joints.iter().copied());
    let weight = saturated_port(cx, item, "weight");
    let goal = Goal::new(&posed, item, tip);
    let common = limits(cx, item, longest.turning());

    let tolerance = cx.read.float(item, "tolerance").unwrap_or(0.0).max(0.0);
    let iterations = cx.read.integer(item, "iterations").unwrap_or(0);
    if !(0..=MAX_ITERATIONS).contains(&iterations) {
        cx.read.report(item.error_at("iterations", format!("`iterations` must be from 0 to {MAX_ITERATIONS}")));
    }
    let mut rotations = longest.rotations(View::Current);
    let mut gap = cx.zero();
    let mut total_share = cx.zero();
    for (group, joint_chain) in groups.iter().zip(&joint_chains) {
        let overrides = if std::ptr::eq(group.item.element, item.element) {
            HashMap::new()
        } else {
            limits(cx, group.item, joint_chain.turning())
        };
        // The solver measures lengths in the space of the root's parent.
        let scale = cx.at_rest(cx.model_matrix(cx.parent(joint_chain.joints[0]), View::Rest)).x.length().max(1e-9);
        let chain = Chain {
            bounds: joint_chain
                .turning()
                .iter()
                .map(|joint| overrides.get(joint).or(common.get(joint)).copied())
                .collect_vec(),
            input_rows: Vec::new(),
            work: 0,
            fold: joint_chain.fold(joint_chain.middle()).direction,
            iterations: iterations.clamp(0, MAX_ITERATIONS) as usize,
            tolerance: tolerance / scale,
        };
        let name = group.item.element.attribute("name").unwrap_or_default();
        let target = joint_chain.root_to_point(&posed, goal.position);
        let (changes, miss) = solve(cx, (item, name), joint_chain, chain, (target, group.share));
        for (local, &change) in rotations.iter_mut().rev().zip(changes.iter().rev()) {
            *local = match cx.known(group.share) {
                Some(1.0) => algebra::multiply(cx, *local, change),
                _ => apply_rotation_delta(cx, *local, change, group.share),
            };
        }
        let lengths = joint_chain.bones(View::Current).into_iter().map(|bone| algebra::length(cx, bone));
        let length = lengths.fold(cx.zero(), |sum, length| algebra::add_floats(cx, sum, length));
        gap = accumulate_gap(cx, gap, miss, excess_reach(cx, target, length), group.share);
        total_share = algebra::add_floats(cx, total_share, group.share);
    }
    goal.orient(&posed, longest, &rotations, algebra::multiply_floats(cx, weight, total_share));
    longest.joints.iter().zip(rotations).for_each(|(&joint, local)| write_rotation(cx, joint, local, weight));
    cx.output("gap", gap);
    group::publish(cx, &groups);
}

/// Emits the solver. Gives what each local rotation is multiplied by, and the vector from the tip to the target. Both
/// are kept as state, for the next frame to start from.
fn solve(
    cx: &Context<'_>,
    (item, name): (TypedElement<'_>, &str),
    joint_chain: &JointChain<'_>,
    mut chain: Chain,
    (target, share): (Vec3, Float),
) -> (Vec<Quat>, Vec3) {
    let posed = joint_chain.rotations(View::Current);
    let bones = joint_chain.bones(View::Current);
    let zero = Value::Quat(glam::Quat::from_array([0.0; 4]));
    let states: Vec<_> = joint_chain
        .turning()
        .iter()
        .map(|&joint| cx.state(item, &format!("{name} {}", cx.joint_name(joint)), zero))
        .collect_vec();
    chain.input_rows = (0..posed.len()).map(|i| [posed[i].row(), states[i].wire.row, bones[i].row()]).collect_vec();
    chain.work = cx.allocate(posed.len() * Chain::ROWS + Vec3::WIDTH);
    let solved: Vec<Quat> = (0..posed.len()).map(|index| Quat::at(chain.result(index))).collect_vec();
    let miss = cx.stateful(item, &format!("{name} miss"), |last| {
        let step = Solve { chain, input: (target, share, last, cx.dt()) };
        let miss = step.miss();
        step.emit(cx);
        miss
    });
    let changes: Vec<Quat> =
        posed.iter().zip(solved).map(|(&posed, solved)| rotation_delta(cx, posed, solved, share)).collect_vec();
    states.into_iter().zip(&changes).for_each(|(state, change)| cx.keep(state, change.wire()));
    (changes, miss)
}
