//! Hair, cloth and whatever else hangs from a character.

use std::collections::HashMap;
use std::ops::Range;

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::physics::dynamics::{clamp_up_to, substep_rate};
use kinerig_kernels::physics::environment::{RootDeltaSlots, needs_reset, world_vector_to_model};
use kinerig_math::{LANES, Real, Row};
use kinerig_runtime::executor::{Bool, Float, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Unit};
use kinerig_solve::physics::strands::rows::{head, particle};
use kinerig_solve::physics::strands::{DistanceConstraint, LimitShape, Material, Particle, Strands};

use super::chains::{CHAIN, Chains};
use super::colliders::{BOX, CAPSULE, DeclaredCollider, GROUND, PLANE, SPHERE};
use super::constraints::{LINK, Link, PIN, Pin};
use super::environment::GRAVITY;
use super::workspace::Workspace;
use super::{colliders, constraints, environment, float_in_range};
use crate::bind::{Context, JointId, TypedElement};
use crate::operators::ik::{WEIGHT_AND_LAYER, saturated_port};
use crate::operators::posed::Posed;
use crate::registry::Builtin;

const fn number(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help)
}

pub(crate) const DYNAMICS: Builtin = (
    &Descriptor::new(
        "dynamics",
        "Simulates chains of joints in substeps of a fixed length. Bones keep their lengths and stay out of the colliders.",
        &[
            &[
                GRAVITY,
                Attribute::port("wind", Type::Vec3, "The air's velocity in world space, in metres a second."),
                number("gusts", "How much the wind varies, as a share of its speed.").or("0.5"),
                number("gust-rate", "About how many gusts come in a second.").or("0.6"),
                number("speed", "Multiplies the time step.").or("1"),
                number("stiffness-scale", "Multiplies the force of every chain's `stiffness` and `bending`.").or("1"),
                number("damping-scale", "Multiplies every chain's `damping`.").or("1"),
                Attribute::port("reset", Type::Bool, "While it is true, the chains start from the pose.").or("false"),
            ],
            &[
                Attribute::new("space", Kind::Choice(&["world", "model"]), "With `model` the root's motion is not felt.")
                    .or("world"),
                Attribute::new("center", Kind::Joint, "The joint whose motion the next five are about; else the root."),
                number("inertia", "The share of its travel that the chains feel. The rest carries them along.").or("1"),
                number("turn-inertia", "The same for its turning; else as `inertia`."),
                number("max-speed", "The most travel that they feel, in metres a second.").or("20"),
                number("max-turn", "The most turning that they feel in a second.").or("1080deg").unit(Unit::Angle),
                number("max-jump", "A longer move in one frame is not felt at all.").or("3m").unit(Unit::Length),
            ],
            &[
                number("rate", "Substeps a second, from 10 to 2000.").or("120"),
                number("min-rate", "Each level of detail halves the rate, down to this.").or("60"),
                Attribute::new("iterations", Kind::Integer, "The most rounds that a substep gives to hard contacts.").or("8"),
                Attribute::constant("warm-up", Type::Float, "How long it settles, unseen, whenever it starts.")
                    .or("0s")
                    .unit(Unit::Time),
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[CHAIN, LINK, PIN, SPHERE, CAPSULE, PLANE, BOX, GROUND])
    .example(
        r#"<joint name="tassel.0" parent="hips" translate="12cm 0 0"/>
<joint name="tassel.1" parent="tassel.0" translate="0 20cm 0"/>
<dynamics wind="2 0 1">
  <chain root="forearm" preset="tail" end="0 10cm 0"/>
  <chain root="tassel.0" stiffness="2" tip-stiffness="0.5" end="0 15cm 0"/>
  <link from="forearm" to="tassel.0" stiffness="4"/>
  <pin joint="tassel.1" target-joint="helper" weight="0.2"/>
  <sphere joint="helper" radius="12cm"/>
  <capsule joint="hips" to="arm" radius="15cm" to-radius="8cm"/>
  <box joint="arm" offset="0 30cm 0" size="20cm 10cm 30cm"/>
  <ground/>
</dynamics>"#,
    ),
    dynamics,
);

fn dynamics(cx: &Context<'_>, item: TypedElement<'_>) {
    let chains = Chains::read(cx, item);
    let declared = colliders::read(cx, item);
    let posed = Posed::new(cx, chains.by_joint.keys().copied());
    let goals = chains.goals(&posed);
    let links = constraints::links(cx, item, &chains);
    let pins = constraints::pins(&posed, item, &chains, &goals);
    let (strands, records) = strands(cx, item, &chains, (&links, &pins), &declared);
    let work = Workspace::new(cx, item, &strands);

    let first_parent = chains.chains.first().map_or(JointId::MODEL, |chain| cx.parent(chains.joint(chain.root)));
    set_header_inputs(&posed, item, &work, environment::size(cx, first_parent, posed.matrix(first_parent)));
    for (index, node) in chains.nodes.iter().enumerate() {
        let row = strands.point_row(records[index]);
        let name = chains.name(cx, index);
        work.set_input(row, particle::FRAME_GOAL, goals[index]);
        work.keep(&format!("{name} past"), row, particle::HISTORY);
        if node.limit.shape() != LimitShape::AroundPose {
            let [centre, hinge] = chains.limit_axes(&posed, node);
            work.set_input(row, particle::LIMIT_AXIS, centre);
            work.set_input(row, particle::HINGE_AXIS, hinge);
        }
        if node.parent.is_some() {
            work.keep(&format!("{name} position"), row, particle::PREVIOUS_POSITION);
            work.keep(&format!("{name} velocity"), row, particle::VELOCITY);
        } else {
            let root = chains.joint(index);
            work.set_input(row, particle::RADIUS, environment::radius_scale(cx, root, posed.matrix(root)));
            if strands.has_support {
                work.set_input(row, particle::SUPPORT, chains.rest_down(&posed, index));
            }
        }
    }
    for (record, pin) in (chains.chains.len()..).zip(&pins) {
        let row = strands.point_row(record);
        work.set_input(row, particle::FRAME_GOAL, pin.goal);
        work.set_input(row, particle::RADIUS, pin.weight);
        work.keep(&format!("{} pin", chains.name(cx, pin.node)), row, particle::HISTORY);
    }
    let origin = work.keep("origin", 0, head::ORIGIN);
    for (index, collider) in declared.iter().enumerate() {
        collider.set_inputs(
            &posed,
            &work,
            strands.collider_row(index),
            strands.starts_in_rest_pose().then_some(first_parent),
            Some(origin),
        );
    }
    let positions: Vec<Vec3> =
        records.iter().map(|&record| work.result(strands.point_row(record), particle::POSITION)).collect_vec();
    let weight = saturated_port(cx, item, "weight");
    if !chains.chains.is_empty() {
        work.run(strands);
        chains.write(&posed, &positions, weight);
    }
}

fn set_header_inputs(posed: &Posed<'_>, item: TypedElement<'_>, work: &Workspace<'_>, size: Float) {
    let cx = posed.cx;
    let root = cx.model_to_world();
    let has_started = cx.has_started(item);
    let port = |name: &str, max: f32| clamp_up_to(cx, max, cx.port(item, name));
    let centre = match item.has("center").then(|| cx.joint(item, "center")) {
        Some(joint) => RootDeltaSlots { rotation: posed.rotation(joint), translation: posed.position(joint) },
        None => RootDeltaSlots { rotation: cx.zero(), translation: cx.zero() },
    };
    let delta = environment::inertial_world_delta(cx, item, centre, has_started);
    work.set_input(0, head::ROOT_DELTA_ROTATION, delta.rotation);
    work.set_input(0, head::ROOT_DELTA_TRANSLATION, delta.translation);
    work.set_input(0, head::DT, algebra::multiply_floats(cx, cx.dt(), port("speed", 1e3)));
    work.set_input(0, head::RATE, substep_rate(cx, cx.port(item, "rate"), cx.port(item, "min-rate"), cx.lod()));
    work.set_input(0, head::IS_FRESH, needs_reset(cx, has_started, cx.port::<Bool>(item, "reset")));
    work.set_input(0, head::SCALE, size);
    work.set_input(0, head::STIFFNESS_SCALE, port("stiffness-scale", 1e6));
    work.set_input(0, head::DAMPING_SCALE, port("damping-scale", 1e6));
    work.set_input(0, head::GRAVITY, world_vector_to_model(cx, root, cx.port(item, "gravity"), size));
    let wind = cx.optional_port(item, "wind").map(|wind| world_vector_to_model(cx, root, wind, size));
    work.set_input(0, head::WIND, wind.unwrap_or_else(|| cx.zero()));
    work.set_input(0, head::GUST_RATE, wind.map_or_else(|| cx.zero(), |_| port("gust-rate", 100.0)));
    if let Some(wind) = wind {
        work.set_input(
            0,
            head::GUST_SPEED,
            algebra::multiply_floats(cx, algebra::length(cx, wind), port("gusts", 100.0)),
        );
        work.set_input(0, head::SEED, cx.seeded(item));
        work.set_input(0, head::HANDEDNESS, cx.constant(if cx.body().is_mirrored { -1.0 } else { 1.0 }));
    }
    work.keep("behind", 0, head::SUBSTEP_REMAINDER);
    work.keep("gusts", 0, head::GUST_CLOCK);
}

/// For each chain, the colliders that it collides with, and whether its links collide as well as its joints.
fn collision_filters(
    cx: &Context<'_>,
    chains: &Chains<'_>,
    declared: &[DeclaredCollider<'_>],
) -> Vec<(Vec<usize>, bool)> {
    let of_chain = |item: TypedElement<'_>| {
        let mut groups = Vec::new();
        let mode = cx.read.word(item, "collide");
        for meets in item.children("meets") {
            let Some(name) = cx.read.name(meets, "group") else { continue };
            if !declared.iter().any(|collider| collider.group == Some(name)) {
                let error = meets.error_at("group", format!("no collider is in the group `{name}`"));
                cx.read.report(error.suggesting(name, "this `<dynamics>`", declared.iter().filter_map(|c| c.group)));
            }
            groups.push(name.to_owned());
        }
        let collides =
            |&index: &usize| groups.is_empty() || groups.iter().any(|group| declared[index].group == Some(group));
        ((0..declared.len()).filter(|_| mode != "none").filter(collides).collect_vec(), mode == "links")
    };
    chains.chains.iter().map(|chain| of_chain(chain.item)).collect_vec()
}

/// Builds the solver, and gives each node's record in it. Particles are sorted by depth, so that the processor overlaps
/// the chains.
fn strands(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    chains: &Chains<'_>,
    (links, pins): (&[Link], &[Pin]),
    declared: &[DeclaredCollider<'_>],
) -> (Strands, Vec<usize>) {
    let nodes = &chains.nodes;
    let roots = chains.chains.len();
    let mut order: Vec<usize> = (0..nodes.len()).collect_vec();
    tiny_sort::stable::sort_by_key(&mut order, |&node| nodes[node].depth);
    let mut records = vec![0; nodes.len()];
    for (rank, &node) in order.iter().enumerate() {
        records[node] = if rank < roots { rank } else { rank + pins.len() };
    }
    let mut met = Vec::new();
    let mut lists = HashMap::<Vec<usize>, Range<usize>>::new();
    let mut list = |colliders: &[usize]| {
        let added = || {
            let first = met.len();
            met.extend(colliders.iter().map(|&index| (index as u32, declared[index].collider.kind.bounds())));
            first..met.len()
        };
        lists.entry(colliders.to_vec()).or_insert_with(added).clone()
    };
    let filters = collision_filters(cx, chains, declared);
    let anchors = roots + pins.len();
    let particle = |&index: &usize| {
        let node = &nodes[index];
        let parent = nodes[index].parent.unwrap_or(index);
        let pin = pins.iter().position(|pin| pin.node == index).map(|pin| roots + pin);
        let above = &nodes[parent];
        // Gusts run down a chain, and reach each chain at its own time.
        let (sine, cosine) = Real::sin_cos(0.9 * node.chain as f32 - 0.35 * node.depth as f32);
        Particle {
            parent: records[parent],
            root: node.chain,
            material: Material::in_lanes([node.material; LANES]),
            is_present: Row::splat(1.0),
            can_stretch: node.material.stretch > 0.0,
            is_one_way: chains.chains[node.chain].is_one_way,
            sibling_count: Row::splat(above.children.len() as f32),
            max_tension: Row::splat(0.25 / node.material.inverse_mass.max(above.material.inverse_mass)),
            has_bending: node.material.bending > 0.0,
            has_cone_limit: node.material.cone_cosine.is_some() || node.limit.shape() != LimitShape::AroundPose,
            limit_shape: node.limit.shape(),
            limit_wins: cx.read.word(chains.chains[node.chain].item, "priority") == "limits",
            pin,
            tether: pin.map(|pin| (records[index], pin)),
            colliders: list(&filters[node.chain].0),
            link_collides: filters[node.chain].1,
            gust_phase: [cosine, sine].map_each(Row::splat),
        }
    };
    let mut particles: Vec<Particle> = order[roots..].iter().map(particle).collect_vec();
    for index in (0..particles.len()).rev() {
        let Particle { parent, has_bending: bends, has_cone_limit: is_limited, tether, .. } = particles[index];
        if let Some(parent) = parent.checked_sub(anchors).map(|parent| &mut particles[parent]) {
            parent.has_bending |= bends;
            parent.has_cone_limit |= is_limited;
            parent.tether = parent.tether.or(tether);
        }
    }
    let constraint = |&Link { ends, range, stiffness }: &Link| {
        let solid = ends.iter().map(|&end| &filters[nodes[end].chain]).filter(|filter| filter.1);
        let mut colliders: Vec<usize> = solid.flat_map(|filter| filter.0.iter().copied()).collect_vec();
        colliders.retain(|&collider| !declared[collider].collider.kind.is_boundary());
        tiny_sort::stable::sort(&mut colliders);
        colliders.dedup();
        DistanceConstraint {
            ends: ends.map_each(|end| records[end]),
            range: range.map_each(Row::splat),
            stiffness: stiffness.map(Row::splat),
            colliders: list(&colliders),
            copied_ends: None,
        }
    };
    let ties = links.iter().map(constraint).collect_vec();
    let iterations = cx.read.integer(item, "iterations").unwrap_or(1);
    if !(1..=64).contains(&iterations) {
        cx.read.report(item.error_at("iterations", "`iterations` must be from 1 to 64"));
    }
    let colliders = declared.iter().map(|declared| declared.collider).collect_vec();
    let has_wind = item.has("wind");
    let warm_up = float_in_range(cx, item, "warm-up", [0.0, 10.0]).unwrap_or(0.0);
    let iterations = iterations.clamp(1, 64) as usize;
    (
        Strands {
            anchors,
            particles,
            distance_constraints: ties,
            colliders,
            collider_lists: met,
            has_wind,
            has_support: nodes.iter().any(|node| node.material.supported_mass != 0.0),
            warm_up,
            iterations,
            first_root: None,
        },
        records,
    )
}
