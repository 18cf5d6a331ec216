//! Feet on the ground, and the hips over them. What the kernels call the world is upright space, whose +y is the
//! character's up.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::common::scale_vec3;
use kinerig_kernels::ik::feet::{
    LiftSlots, add_leg_to_lift, grow_stance_radius, hip_lift, is_planted, scale_tilt, step_over_ground, tilt_matrix,
    update_hips,
};
use kinerig_kernels::ik::leg::{LegFrameSlots, LegPoseSlots};
use kinerig_kernels::ik::lock::{StanceSlots, add_leg_to_stance, advance_stance};
use kinerig_kernels::ik::terrain::{floor_plane, slope_normal, tilt_to_normal};
use kinerig_runtime::executor::{Bool, Float, Matrix, Typed, Vec3};
use kinerig_runtime::{Attribute, AttributeKind as Kind, Descriptor, Output, Unit};

use super::ground_motion::GroundMotion;
use super::leg::{FootPlacement, LEG, Leg, Settings};
use super::terrain::{RANGE, Terrain, smoothed};
use super::{WEIGHT_AND_LAYER, saturated_port};
use crate::bind::{Context, JointId, PointSpace, TypedElement, View};
use crate::operators::posed::{Posed, joint_path, write_rotation, write_translation};
use crate::registry::Builtin;

const fn length(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).unit(Unit::Length)
}

const fn time(name: &'static str, help: &'static str) -> Attribute {
    Attribute::port(name, Type::Float, help).unit(Unit::Time)
}

pub(crate) const FOOT_IK: Builtin = (
    &Descriptor::new(
        "foot-ik",
        "Moves each foot from the pose's floor, which is y = 0 in model space, on to the ground, with its height above \
         it kept. The hips go with the lowest foot. Put it after whatever moves the pelvis.",
        &[
            &[
                Attribute::new("pelvis", Kind::Joint, "The joint above all legs that it moves; else the body's hips."),
                Attribute::port("lock", Type::Bool, "Whether planted feet are held still in the world.").or("true"),
                length(
                    "lock-speed",
                    "A foot is planted below this speed, else 0.4 legs a second. In a gait it may be faster.",
                ),
                length("lock-height", "It must also be within this of its lowest; else 0.05 legs."),
                length("release-distance", "How far from the pose a foot is held. Else a standing one steps after it at 0.15 legs, and any other is let go at 0.45."),
                time("release", "The half-life in which a foot that is let go catches up.").or("80ms"),
                Attribute::port("align", Type::Float, "How far soles turn to the slope, within 0…1.").or("1"),
                Attribute::port(
                    "tilt",
                    Type::Float,
                    "How far the whole body turns to it. An animal on four legs needs 1.",
                ),
                Attribute::port("side-tilt", Type::Float, "The same across the slope; else `tilt`."),
                Attribute::port("hip-offset", Type::Vec3, "Moves the pelvis further, in model space.")
                    .or("0 0 0")
                    .unit(Unit::Length),
                time("half-life", "The time in which the hips follow half of a change of height.").or("70ms"),
                Attribute::port(
                    "softness",
                    Type::Float,
                    "The last share of a leg's length, which the hips sink to spare.",
                )
                .or("0.02"),
                Attribute::new(
                    "look-ahead",
                    Kind::Flag,
                    "Whether it looks where each foot will land, with six rays, as stairs need; else it casts one.",
                )
                .or("true"),
                Attribute::port("ground-velocity", Type::Vec3, "That of a platform which carries the feet, at the root.")
                    .or("0 0 0"),
                Attribute::port(
                    "ground-angular-velocity",
                    Type::Vec3,
                    "How fast that platform turns, in radians a second about each of the world's axes.",
                )
                .or("0 0 0"),
            ],
            RANGE,
            WEIGHT_AND_LAYER,
        ],
    )
    .children(&[LEG])
    .outputs(&[
        Output::new("lift", Type::Float, "How far the hips have risen.").unit(Unit::Length),
        Output::new("normal", Type::Vec3, "That of the ground around the body, in the world."),
        Output::new(
            "NAME",
            Type::Bool,
            "Whether a leg is planted. The body's own are `left` and `right`, or `hind_left` to `front_right`.",
        ),
    ])
    .example(
        r#"<foot-ik id="feet" pelvis="hips" tilt="0.5">
  <leg name="planted" foot="hand"/>
</foot-ik>"#,
    ),
    feet,
);

fn mean(cx: &Context<'_>, vectors: impl ExactSizeIterator<Item = Vec3>) -> Vec3 {
    let share = cx.constant(1.0 / vectors.len() as f32);
    scale_vec3(cx, vectors.fold(cx.zero(), |sum, v| algebra::add(cx, sum, v)), share)
}

/// The names of the outputs of a body's own legs, in their order: of two, and of four.
const BIPED: [&str; 2] = ["left", "right"];
const QUADRUPED: [&str; 4] = ["hind_left", "hind_right", "front_left", "front_right"];

/// The legs that the operator lists.
fn listed_legs<'a>(cx: &'a Context<'a>, item: TypedElement<'a>, pelvis: JointId) -> Vec<Leg<'a>> {
    let mut legs: Vec<Leg<'a>> = Vec::new();
    let mut names = vec!["lift", "normal"];
    for element in item.children("leg") {
        let leg = Leg::new(cx, element, pelvis);
        let is_taken =
            |joint: &&JointId| **joint != JointId::MODEL && legs.iter().any(|leg| leg.chain.joints.contains(joint));
        if let Some(&joint) = leg.chain.joints.iter().find(is_taken) {
            cx.read.report(element.error_at("foot", format!("`{}` is part of another leg", cx.joint_name(joint))));
        }
        if let Some(name) = leg.name {
            if names.contains(&name) {
                cx.read.report(element.error_at("name", format!("another leg or output is named `{name}`")));
            }
            names.push(name);
        }
        legs.push(leg);
    }
    legs
}

/// The body's own legs, for an operator that lists none.
fn body_legs<'a>(cx: &'a Context<'a>, item: TypedElement<'a>, pelvis: JointId) -> Vec<Leg<'a>> {
    let limbs = &cx.body().legs;
    let names = [&BIPED[..], &QUADRUPED].into_iter().find(|names| names.len() == limbs.len()).unwrap_or_default();
    let of_body = |(index, limb)| Leg::of_body(cx, limb, names.get(index).copied());
    let legs: Vec<Leg<'a>> = limbs.iter().enumerate().filter_map(of_body).collect_vec();
    if legs.is_empty() && cx.has_model() {
        let error = item.element.error("`<foot-ik>` needs a `<leg foot=\"…\"/>`, as no legs were found in the model");
        cx.read.report(error.with_help("`kinerig inspect` shows what was found of the body"));
    }
    // One report is enough for a wrong pelvis.
    _ = legs.iter().all(|leg| joint_path(cx, item, "pelvis", pelvis, leg.chain.joints[0]).is_some());
    legs
}

/// Gives an operator with no legs its outputs, so that what reads them can be checked without a model.
fn placeholder_outputs(cx: &Context<'_>) {
    cx.output("lift", cx.zero::<Float>());
    cx.output("normal", cx.zero::<Vec3>());
    BIPED.iter().chain(&QUADRUPED).for_each(|name| cx.output(name, cx.zero::<Bool>()));
}

fn settings(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    (root, centre): (Matrix, Vec3),
    size: Float,
    has_started: Bool,
) -> Settings {
    let dt = cx.dt();
    let has_started = algebra::as_float(cx, has_started);
    let ground_motion = GroundMotion::new(cx, item);
    let frame = LegFrameSlots { dt, has_started, size, carried: ground_motion.carried(cx, centre) };
    let mut body_step = cx.zero();
    cx.stateful_with_point(item, "body", PointSpace::Upright, |last| {
        body_step = step_over_ground(cx, last, centre, frame);
        centre
    });
    let [speed, lock_height, release_distance] =
        ["lock-speed", "lock-height", "release-distance"].map_each(|port| cx.optional_port(item, port));
    Settings {
        floor: floor_plane(cx, root),
        locks: cx.port(item, "lock"),
        speed,
        lock_height,
        release_distance,
        half_life: cx.port(item, "release"),
        align: saturated_port(cx, item, "align"),
        looks_ahead: cx.read.flag(item, "look-ahead"),
        ground_motion,
        centre,
        body_step,
        frame,
    }
}

/// The normal of the ground around the body, whose `centre` is in model space.
fn normal_around(
    posed: &Posed<'_>,
    item: TypedElement<'_>,
    legs: &[Leg<'_>],
    (terrain, centre): (&Terrain<'_>, Vec3),
    has_started: Bool,
) -> Vec3 {
    let cx = posed.cx;
    let centre = algebra::point(cx, terrain.root, centre);
    let slope_of = |(_, normal)| terrain.plane_at(centre, cx.zero(), cx.to_upright(normal)).slope;
    let slopes: Vec<Vec3> = legs.iter().filter_map(|leg| leg.given_ground(cx)).map(slope_of).collect_vec();
    let slope = if slopes.is_empty() {
        let leg_poses = legs.iter().map(|leg| leg.world_pose(posed, terrain.root));
        terrain.slope_around(
            centre,
            leg_poses.fold(cx.zero(), |radius, leg| grow_stance_radius(cx, radius, leg.hip, centre, leg.size)),
        )
    } else {
        mean(cx, slopes.into_iter())
    };
    slope_normal(cx, smoothed(cx, item, slope, has_started, cx.constant(0.15)))
}

/// Where each foot goes. `leg_poses` are in upright space.
fn place_feet(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    (legs, leg_poses): (&[Leg<'_>], &[LegPoseSlots]),
    settings: &Settings,
    terrain: &Terrain<'_>,
) -> Vec<FootPlacement> {
    let mut placements = Vec::new();
    cx.stateful(item, "stance", |last: StanceSlots| {
        // A leg waits for one that was stepping in the last frame, and for one that has just begun to.
        let mut seen = last;
        let mut next = advance_stance(cx, last, cx.dt());
        for (leg, &leg_pose) in legs.iter().zip(leg_poses) {
            let placement = leg.placement(cx, item, (leg_pose, seen), settings, terrain);
            seen = add_leg_to_stance(cx, seen, placement.planted, placement.lock.step_phase);
            next = add_leg_to_stance(cx, next, placement.planted, placement.lock.step_phase);
            placements.push(placement);
        }
        next
    });
    placements
}

fn feet(cx: &Context<'_>, item: TypedElement<'_>) {
    let hips = cx.body().hips.filter(|_| !item.has("pelvis"));
    let pelvis = hips.map_or_else(|| cx.joint(item, "pelvis"), |hips| cx.body_joint(hips));
    let lists_legs = item.children("leg").next().is_some();
    let legs = if lists_legs { listed_legs(cx, item, pelvis) } else { body_legs(cx, item, pelvis) };
    if legs.is_empty() {
        return placeholder_outputs(cx);
    }
    let posed = Posed::new(cx, legs.iter().flat_map(|leg| leg.chain.joints.iter().copied()).chain([pelvis]));
    let has_started = cx.has_started(item);
    let weight = saturated_port(cx, item, "weight");
    let size = legs[0].world_pose(&posed, cx.model_to(PointSpace::Upright)).size;
    let centre = mean(cx, legs.iter().map(|leg| posed.position(leg.chain.joints[0])));
    let terrain = Terrain::new(cx, item, size);
    let normal = normal_around(&posed, item, &legs, (&terrain, centre), has_started);

    // The legs are solved as if the root itself were tilted.
    let [along, across] = ["tilt", "side-tilt"].map_each(|port| cx.optional_port(item, port));
    let shares =
        along.or(across).map(|_| (along.unwrap_or_else(|| cx.zero()), across.or(along).unwrap_or_else(|| cx.zero())));
    let forward = cx.constant(cx.body_axes().z);
    let tilt = shares.map(|shares| scale_tilt(cx, tilt_to_normal(cx, terrain.root, normal), forward, shares));
    let tilt_transform = tilt.map(|tilt| tilt_matrix(cx, centre, tilt));
    let root = tilt_transform.map_or(terrain.root, |tilt_transform| algebra::compose(cx, terrain.root, tilt_transform));
    let centre = algebra::point(cx, root, centre);
    let settings = settings(cx, item, (root, centre), size, has_started);
    let offset = cx.port(item, "hip-offset");
    let softness = saturated_port(cx, item, "softness");
    let leg_poses = legs.iter().map(|leg| leg.world_pose(&posed, root)).collect_vec();
    let placements = place_feet(cx, item, (&legs, &leg_poses), &settings, &terrain);
    let unbounded = cx.constant(f32::MAX);
    let mut lift = LiftSlots { lowest: unbounded, highest: cx.constant(f32::MIN), coming: unbounded, most: unbounded };
    let hip_offset = algebra::vector(cx, root, offset);
    for (&leg_pose, placement) in leg_poses.iter().zip(&placements) {
        // The hips sink for the ground, and never for the lock.
        let foot = (placement.foothold.plane.point, placement.grounded, placement.descent);
        lift = add_leg_to_lift(cx, lift, settings.floor, leg_pose, hip_offset, foot, softness);
    }
    let ground = (settings.floor, centre, mean(cx, placements.iter().map(|placement| placement.foothold.plane.slope)));
    let hips = cx.stateful_with_point(item, "hips", PointSpace::Upright, |last| {
        update_hips(cx, last, ground, lift, cx.port(item, "half-life"), settings.frame)
    });
    let mut risen = (cx.zero(), cx.zero());
    cx.stateful(item, "held down", |last| {
        let (height, offset, held) = hip_lift(cx, last, hips, lift, root, settings.frame);
        risen = (height, offset);
        held
    });
    let (lift, lift_offset) = risen;
    let offset = algebra::add(cx, offset, lift_offset);

    for (leg, placement) in legs.iter().zip(&placements) {
        let targets = [placement.ankle, placement.grounded]
            .map_each(|ankle| algebra::subtract(cx, algebra::inverse_point(cx, root, ankle), offset));
        cx.debug_target("foot", || algebra::inverse_point(cx, terrain.root, placement.ankle));
        leg.solve_to(&posed, item, (targets.into(), tilt_to_normal(cx, root, placement.normal)), softness, weight);
    }
    let parent = cx.parent(pelvis);
    let from = posed.position(pelvis);
    let displacement = tilt_transform.map_or(offset, |tilt_transform| {
        algebra::subtract(cx, algebra::point(cx, tilt_transform, algebra::add(cx, from, offset)), from)
    });
    if let Some(tilt) = tilt {
        write_rotation(
            cx,
            pelvis,
            algebra::relative(cx, posed.rotation(parent), algebra::multiply(cx, tilt, posed.rotation(pelvis))),
            weight,
        );
    }
    let displacement = algebra::inverse_vector(cx, posed.matrix(parent), displacement);
    write_translation(cx, pelvis, algebra::add(cx, cx.translation(pelvis, View::Current), displacement), weight);

    cx.output("lift", lift);
    cx.output("normal", algebra::rotate(cx, cx.tilt(), normal));
    for (leg, placement) in legs.iter().zip(&placements) {
        leg.name.into_iter().for_each(|name| cx.output_signal(name, is_planted(cx, placement.planted).wire().into()));
    }
}
