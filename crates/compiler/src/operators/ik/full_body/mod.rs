//! IK for a whole body.

mod effector;
mod joint_settings;

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};
use kinerig_solve::full_body::model::{Constraint, FullBody, Joint, constraint, header, joint};

use super::goal::{HOLD, TARGET};
use super::limits::LIMITS;
use super::{WEIGHT_AND_LAYER, saturated_port};
use crate::bind::{Context, JointId, TypedElement, View};
use crate::operators::physics::workspace::Workspace;
use crate::operators::posed::{Posed, write_rotation, write_translation};
use crate::operators::rig::bend_roll::AIM_AND_UP;
use crate::registry::Builtin;
use effector::Effector;
use joint_settings::{JointSettings, mobility};

const MAX_ITERATIONS: i32 = 1000;

pub(crate) const FULL_BODY_IK: Builtin = (
    &Descriptor::new(
        "full-body-ik",
        "Bends the limbs, and then the trunk, and moves the pelvis, so that every effector is on its target, or as near as \
         the limits allow.",
        &[
            &[
                Attribute::new("pelvis", Kind::Joint, "The joint that moves, above all effectors; else the hips."),
                Attribute::constant("pelvis-stiffness", Type::Float, "How it resists moving, from 0 to 1, which pins it.")
                    .or("0.3"),
                Attribute::new("hold-feet", Kind::Flag, "Keeps the foot of each leg that has no effector as it is posed.")
                    .or("true"),
                Attribute::constant("tolerance", Type::Float, "How near is on a target.").or("0.1mm").unit(Unit::Length),
                Attribute::new("iterations", Kind::Integer, "The most steps towards that, from each start.").or("32"),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[
        Descriptor::new(
            "effector",
            "A joint with a target for its position, its rotation or both; up to 64.",
            &[
                &[Attribute::new("joint", Kind::Joint, "The joint.").required()],
                TARGET,
                HOLD,
                &[
                    Attribute::port(
                        "weight",
                        Type::Float,
                        "Blends the target from where the pose has the joint. At 0 a foot is held there, and any other \
                         joint is let go.",
                    )
                    .or("1"),
                    Attribute::constant(
                        "strength",
                        Type::Float,
                        "How hard it pulls where not all targets can be met, within 0.01…100; else 1, or 10 in a leg.",
                    ),
                ],
            ],
        ),
        Descriptor::new(
            "bone",
            "How a joint turns, in place of the body's defaults. Its angles are measured from its rest rotation, as by \
             `source-rotate`, and its limits always hold.",
            &[
                &[
                    Attribute::new("joint", Kind::Joint, "The joint.").required(),
                    Attribute::constant("stiffness", Type::Float, "How it resists turning, from 0 to 1, which locks it."),
                    Attribute::constant("preferred-bend-h", Type::Float, "A bend that shows which way it folds from straight.")
                        .unit(Unit::Angle),
                    Attribute::constant("preferred-bend-v", Type::Float, "The other part of that bend.").unit(Unit::Angle),
                ],
                LIMITS,
                AIM_AND_UP,
            ],
        ),
    ])
    .outputs(&[
        Output::new("gap", Type::Float, "The farthest that an effector or a held foot is from its goal.").unit(Unit::Length),
        Output::new("angle", Type::Float, "The same for their rotations.").unit(Unit::Angle),
    ])
    .example(
        r#"<full-body-ik id="reach" pelvis="hips">
  <effector joint="hand" target-joint="helper" target="10cm 20cm 5cm"/>
  <bone joint="forearm" max-bend="120deg" stiffness="0.2"/>
</full-body-ik>"#,
    ),
    full_body_ik,
);

/// The joints from the pelvis to the effectors, depth first.
fn joints_between(cx: &Context<'_>, pelvis: JointId, effectors: &[Effector<'_>]) -> Vec<JointId> {
    let below_pelvis = |effector: &Effector<'_>| cx.ancestry(effector.joint).take_while(|&joint| joint != pelvis);
    let needed: foldhash::HashSet<JointId> = effectors.iter().flat_map(below_pelvis).collect();
    let mut joints = Vec::new();
    let mut pending = vec![pelvis];
    while let Some(joint) = pending.pop() {
        joints.push(joint);
        pending.extend(cx.children(joint).filter(|child| needed.contains(child)));
    }
    joints
}

/// The mean length of the body's legs, or else the farthest that a joint is from the pelvis at rest.
fn size(cx: &Context<'_>, joints: &[JointId]) -> f32 {
    let place = |joint: JointId| cx.at_rest(cx.model_position(joint, View::Rest));
    let farthest = joints.iter().map(|&joint| (place(joint) - place(joints[0])).length()).fold(0.0, f32::max);
    [cx.body().leg_length, farthest].into_iter().find(|size| (1e-6..1e9).contains(size)).unwrap_or(1.0)
}

fn full_body_ik(cx: &Context<'_>, item: TypedElement<'_>) {
    let pelvis = match cx.body().hips {
        _ if item.has("pelvis") => cx.joint(item, "pelvis"),
        hips => hips.map_or(JointId::MODEL, |hips| cx.body_joint(hips)),
    };
    let mut effectors = Effector::all(cx, item, pelvis);
    let path = joints_between(cx, pelvis, &effectors);
    let settings = JointSettings::new(cx, item, &path);
    let weight = saturated_port(cx, item, "weight");
    let posed = Posed::new(cx, path.iter().copied());

    // A joint that is locked only carries those below it, and they can do without it.
    let is_effector = |joint: JointId| effectors.iter().any(|effector| effector.joint == joint);
    let mut joints: Vec<(JointId, Joint)> = Vec::new();
    let mut ancestors: Vec<usize> = Vec::new();
    for &id in &path {
        let mut own = settings.of(id);
        if id == pelvis || is_effector(id) || own.mobility.length() > 0.0 {
            let is_above = |index: &usize| cx.ancestry(id).any(|above| above == joints[*index].0);
            ancestors.truncate(ancestors.iter().rposition(is_above).map_or(0, |last| last + 1));
            own.parent = ancestors.last().copied().unwrap_or(0);
            ancestors.push(joints.len());
            joints.push((id, own));
        }
    }

    // A joint's rotation comes after its position, so that the constraints which a joint moves lie together.
    let mut constraints = Vec::new();
    let mut inputs = Vec::new();
    for (index, (id, own)) in joints.iter_mut().enumerate() {
        own.moved = constraints.len()..constraints.len();
        let Some(place) = effectors.iter().position(|effector| effector.joint == *id) else { continue };
        let effector = effectors.swap_remove(place);
        let goal = effector.goal(&posed);
        let Effector { strength, is_in_leg, .. } = effector;
        let mut add = |is_rotation: bool| {
            constraints.push(Constraint { joint: index, is_rotation, strength, is_always_on: is_in_leg });
            constraints.len()
        };
        if let Some(position) = goal.position {
            let end = add(false);
            own.moved = end..end;
            inputs.push((Some(position), None, goal.weight));
        }
        if let Some((rotation, weight)) = goal.rotation {
            own.moved.end = add(true);
            inputs.push((None, Some(rotation), weight));
        }
        own.keeps_rotation = is_in_leg && settings.is_foot(*id);
    }
    for index in (0..joints.len()).rev() {
        let Joint { parent, moved, .. } = &joints[index].1;
        let (parent, end) = (*parent, moved.end);
        joints[index].1.keeps_rotation &= joints[index].1.moved.is_empty();
        joints[parent].1.moved.end = joints[parent].1.moved.end.max(end);
    }

    let iterations = cx.read.integer(item, "iterations").unwrap_or(0);
    if !(0..=MAX_ITERATIONS).contains(&iterations) {
        cx.read.report(item.error_at("iterations", format!("`iterations` must be from 0 to {MAX_ITERATIONS}")));
    }
    let ids = joints.iter().map(|(id, _)| *id).collect_vec();
    let solver = FullBody {
        joints: joints.into_iter().map(|(_, own)| own).collect_vec(),
        constraints,
        root_mobility: mobility(cx, item, "pelvis-stiffness").unwrap_or(0.0),
        size: size(cx, &ids),
        tolerance: cx.read.float(item, "tolerance").unwrap_or(0.0).max(0.0),
        iterations: iterations.clamp(0, MAX_ITERATIONS) as usize,
    };

    let rows = Workspace::new(cx, item, &solver);
    rows.set_input(0, header::DT, cx.dt());
    rows.keep("started", 0, header::HAS_STARTED);
    rows.keep("pelvis shift", 0, header::SHIFT);
    for (index, &id) in ids.iter().enumerate() {
        let row = solver.joint_row(index);
        rows.set_input(row, joint::POSED_POSITION, posed.position(id));
        rows.set_input(row, joint::POSED_ROTATION, posed.rotation(id));
        rows.set_input(row, joint::LOCAL, cx.rotation(id, View::Current));
        rows.keep(&format!("{} change", cx.joint_name(id)), row, joint::CHANGE);
    }
    for (index, (own, (position, rotation, weight))) in solver.constraints.iter().zip(inputs).enumerate() {
        let row = solver.constraint_row(index);
        position.into_iter().for_each(|position| rows.set_input(row, constraint::TARGET_POSITION, position));
        rotation.into_iter().for_each(|rotation| rows.set_input(row, constraint::TARGET_ROTATION, rotation));
        rows.set_input(row, constraint::WEIGHT, weight);
        let name = format!("{} {}", cx.joint_name(ids[own.joint]), if own.is_rotation { "turn" } else { "move" });
        rows.keep(&name, row, constraint::SHIFT);
        rows.keep(&format!("{name} carried"), row, constraint::CARRIED);
    }
    let turned = (solver.joints.iter().zip(&ids).enumerate())
        .filter(|(_, (own, _))| own.keeps_rotation || !own.moved.is_empty())
        .map(|(index, (_, &id))| (id, rows.result(solver.joint_row(index), joint::LOCAL)))
        .collect_vec();
    let moves = solver.root_mobility > 0.0;
    rows.run(solver);

    if moves {
        let place = algebra::add(cx, posed.position(pelvis), rows.result(0, header::MODEL_SHIFT));
        write_translation(cx, pelvis, algebra::inverse_point(cx, posed.matrix(cx.parent(pelvis)), place), weight);
    }
    turned.into_iter().for_each(|(id, local)| write_rotation(cx, id, local, weight));
    cx.output("gap", rows.result(0, header::GAP));
    cx.output("angle", rows.result(0, header::ANGLE_GAP));
}
