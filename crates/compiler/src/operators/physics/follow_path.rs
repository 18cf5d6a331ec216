//! A spine that bends along the path that its front has taken.

use kinerig_anim::{CollectVec, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::physics::environment::needs_reset;
use kinerig_kernels::physics::follow_path::{apply_bend, bend_towards, sample_trail, trail_direction_and_spacing};
use kinerig_math::V3;
use kinerig_runtime::executor::{Quat, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::physics::trail::{Trail, head, mark};

use super::colliders::{BOX, CAPSULE, GROUND, PLANE, SPHERE};
use super::workspace::Workspace;
use super::{colliders, environment};
use crate::bind::{Context, TypedElement, View};
use crate::operators::ik::{WEIGHT_AND_LAYER, saturated_port};
use crate::operators::posed::{Posed, joint_path, write_rotation};
use crate::registry::Builtin;

/// How many marks (recorded points) the trail has for each bone, and the limits for the whole spine.
const MARKS_PER_BONE: usize = 3;
const MIN_MARKS: usize = 16;
const MAX_MARKS: usize = 96;

pub(crate) const FOLLOW_PATH: Builtin = (
    &Descriptor::new(
        "follow-path",
        "Lays a spine along the path that its first joint has taken through the world, as a fish swims. The bend is \
         added to the animation's. It starts straight, and a body that backs up keeps its shape.",
        &[
            &[
                Attribute::new("root", Kind::Joint, "The joint that leads.").required(),
                Attribute::new("tip", Kind::Joint, "The joint that comes last.").required(),
                Attribute::port("max-angle", Type::Float, "The most that it bends at one joint.")
                    .or("60deg")
                    .unit(Unit::Angle),
                Attribute::port("reset", Type::Bool, "While it is true, the spine is straight.").or("false"),
                Attribute::port("radius", Type::Float, "How far the path stays from the colliders.").or("0").unit(Unit::Length),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[SPHERE, CAPSULE, PLANE, BOX, GROUND])
    .example(r#"<follow-path root="arm" tip="hand" max-angle="45deg" radius="2cm"><sphere joint="hips" radius="25cm"/></follow-path>"#),
    follow_path,
);

fn follow_path(cx: &Context<'_>, item: TypedElement<'_>) {
    let root = cx.joint(item, "root");
    let tip = cx.joint(item, "tip");
    let joints = joint_path(cx, item, "root", root, tip).unwrap_or_else(|| vec![root, tip]);
    let posed = Posed::new(cx, joints.clone());
    let weight = saturated_port(cx, item, "weight");
    let max_angle = cx.port(item, "max-angle");
    let at_rest: Vec<V3<f32>> =
        joints.iter().map(|&joint| cx.at_rest(cx.model_position(joint, View::Rest))).collect_vec();
    let lengths: Vec<f32> = at_rest.windows(2).map(|ends| (ends[1] - ends[0]).length()).collect_vec();
    let count = (MARKS_PER_BONE * lengths.len()).clamp(MIN_MARKS, MAX_MARKS);
    let spacing = lengths.iter().sum::<f32>().max(1e-9) / count as f32;
    let body = at_rest[lengths.len()] - at_rest[0];

    let declared = colliders::read(cx, item);
    let trail = Trail { marks: count + 2, colliders: declared.iter().map(|declared| declared.collider).collect_vec() };
    let has_started = cx.has_started(item);
    let parent = cx.parent(root);
    let work = Workspace::new(cx, item, &trail);
    let delta = environment::world_delta(cx, item, has_started);
    let own_body = cx.at_rest(cx.model_matrix(parent, View::Rest)).inverse_vector(body.normalized_or(V3::ZERO));
    let (behind, scaled_spacing) =
        trail_direction_and_spacing(cx, posed.matrix(parent), cx.constant(own_body), cx.constant(spacing));
    let lead = posed.position(root);
    let row = |index: usize| head::ROWS + index * mark::ROWS;
    work.set_input(0, head::LEAD, lead);
    work.set_input(0, head::BACKWARD, behind);
    work.set_input(0, head::SPACING, scaled_spacing);
    work.set_input(0, head::IS_FRESH, needs_reset(cx, has_started, cx.port(item, "reset")));
    work.set_input(0, head::ROOT_DELTA_ROTATION, delta.rotation);
    work.set_input(0, head::ROOT_DELTA_TRANSLATION, delta.translation);
    work.keep("lead", 0, head::LAST_LEAD);
    (0..trail.marks).for_each(|index| _ = work.keep(&format!("mark {index}"), row(index), mark::POSITION));
    let scale = environment::size(cx, parent, posed.matrix(parent));
    work.set_input(0, head::RADIUS, algebra::multiply_floats(cx, cx.port(item, "radius"), scale));
    for (index, collider) in declared.iter().enumerate() {
        collider.refuse_joints_below(cx, root);
        collider.set_inputs(&posed, &work, trail.collider_row(index), None, None);
    }
    work.run(trail);

    let mut previous: (Quat, Vec3) = (cx.zero(), lead);
    let mut distance = 0f32;
    for (&joint, length) in joints.iter().zip(lengths) {
        distance += length / spacing;
        let index = (distance as usize).min(count);
        let at = |index: usize| work.result(row(index), mark::POSITION);
        let marks = (index.checked_sub(1).map_or(lead, at), at(index), at(index + 1));
        let goal = sample_trail(cx, distance - index as f32, index == 0, marks, work.result(0, head::LEAD_FRACTION));
        let (bend, total_bend, end) =
            bend_towards(cx, length / spacing, previous, behind, goal, scaled_spacing, max_angle);
        let local = apply_bend(cx, posed.rotation(cx.parent(joint)), bend, cx.rotation(joint, View::Current));
        write_rotation(cx, joint, algebra::normalize(cx, local), weight);
        previous = (total_bend, end);
    }
}
