//! Leaning the spine: against a slope, and into a change of speed.

use kinerig_anim::{CollectVec, MapEach, Type};
use kinerig_kernels::algebra;
use kinerig_kernels::ik::common::scale_vec3;
use kinerig_kernels::ik::lean::{
    acceleration_lean, limit_lean, slope_lean, to_character_axes, to_character_lengths, update_root_acceleration,
    world_height,
};
use kinerig_kernels::ik::terrain::slope_normal;
use kinerig_math::{Affine, V3};
use kinerig_runtime::executor::{Matrix, Vec3};
use kinerig_runtime::{Attribute, Descriptor, Output, Unit};

use super::spine::{HOLD, Spine};
use super::terrain::{RANGE, Terrain, smoothed};
use super::{WEIGHT_AND_LAYER, saturated_port, spine};
use crate::bind::{Context, PointSpace, TypedElement, View};
use crate::registry::Builtin;

const CHILDREN: &[Descriptor] = &[
    Descriptor::new(
        "bone",
        "A joint that leans; else the body's spine and chest. They lie on one line of descent.",
        &[spine::BONE],
    ),
    HOLD,
];

const MAX_ANGLE: Attribute = Attribute::port("max-angle", Type::Float, "The most lean.").unit(Unit::Angle);
const HALF_LIFE: Attribute =
    Attribute::port("half-life", Type::Float, "The time in which it follows half of a change.")
        .or("150ms")
        .unit(Unit::Time);

const OUTPUTS: &[Output] = &[
    Output::new("forward", Type::Float, "Its lean forwards.").unit(Unit::Angle),
    Output::new("left", Type::Float, "Its lean to the left.").unit(Unit::Angle),
];

pub(crate) const BALANCE: Builtin = (
    &Descriptor::new(
        "balance",
        "Leans the spine against the slope of the ground. The slope's pitch is positive where it rises in front, and its \
         roll where it rises to the left.",
        &[
            &[
                Attribute::port("pitch", Type::Float, "The lean forwards, as a share of the pitch.").or("0.4"),
                Attribute::port("abs-pitch", Type::Float, "More of it, as a share of the pitch's size.").or("0.1"),
                Attribute::port("roll", Type::Float, "The lean to the left, as a share of the roll.").or("0.3"),
                Attribute::port("normal", Type::Vec3, "The ground's normal in the world; else it asks the host's ground."),
                MAX_ANGLE.or("30deg"),
                HALF_LIFE,
            ],
            RANGE,
            WEIGHT_AND_LAYER,
        ],
    )
    .children(CHILDREN)
    .outputs(OUTPUTS)
    .example(
        r#"<balance id="upright" normal="0 1 -0.4">
  <bone joint="arm" share="2"/>
  <bone joint="forearm"/>
  <hold joint="hand"/>
</balance>"#,
    ),
    balance,
);

pub(crate) const LEAN: Builtin = (
    &Descriptor::new(
        "lean",
        "Leans the spine the way that the player pushes, or into the acceleration: the one given, else the root's own.",
        &[
            &[
                Attribute::port("input", Type::Vec3, "A direction in the world. At length 1 it leans by `max-angle`."),
                Attribute::port(
                    "acceleration",
                    Type::Vec3,
                    "In the world, in place of `input`. It is as for a character whose root has no scale.",
                ),
                Attribute::port("amount", Type::Float, "Of the lean at which gravity would balance an acceleration.")
                    .or("0.6"),
                MAX_ANGLE.or("15deg"),
                HALF_LIFE,
            ],
            WEIGHT_AND_LAYER,
        ],
    )
    .children(CHILDREN)
    .outputs(OUTPUTS)
    .example(
        r#"<lean id="push" acceleration="vec3(0, 0, 3 * sin(time))">
  <bone joint="arm"/>
  <bone joint="forearm"/>
</lean>"#,
    ),
    lean,
);

/// From the body's left, up and forward to upright space.
fn body_to_world(cx: &Context<'_>) -> Matrix {
    let root = cx.model_to(PointSpace::Upright);
    let axes = cx.body_axes();
    if axes == Affine::identity() { root } else { algebra::compose(cx, root, cx.constant(axes)) }
}

fn balance(cx: &Context<'_>, item: TypedElement<'_>) {
    let root = cx.model_to(PointSpace::Upright);
    apply(cx, item, |spine| {
        let normal = cx.optional_port(item, "normal").map(|normal| cx.to_upright(normal)).unwrap_or_else(|| {
            let first = spine.joints[0];
            let size =
                world_height(cx, root, cx.constant(V3::axis(1) * cx.at_rest(cx.model_position(first, View::Rest)).y));
            let centre = algebra::point(cx, root, spine.posed.position(first));
            let radius = algebra::multiply_floats(cx, size, cx.constant(0.5));
            slope_normal(cx, Terrain::new(cx, item, size).slope_around(centre, radius))
        });
        let goal = slope_lean(
            cx,
            body_to_world(cx),
            normal,
            ["pitch", "abs-pitch", "roll"].map_each(|port| cx.port(item, port)).into(),
        );
        smoothed(cx, item, goal, cx.has_started(item), cx.port(item, "half-life"))
    });
}

fn lean(cx: &Context<'_>, item: TypedElement<'_>) {
    let root = body_to_world(cx);
    let half_life = cx.port(item, "half-life");
    let eased = |vector| {
        to_character_axes(cx, root, smoothed(cx, item, cx.to_upright(vector), cx.has_started(item), half_life))
    };
    let lean = match (cx.optional_port(item, "input"), cx.optional_port(item, "acceleration")) {
        (Some(input), acceleration) => {
            if acceleration.is_some() {
                cx.read.report(item.error_at("acceleration", "give either `input` or `acceleration`"));
            }
            scale_vec3(cx, eased(input), cx.port(item, "max-angle"))
        }
        (None, acceleration) => {
            let of_root = || {
                let (_, _, spring, _) = cx.stateful_with_point(item, "root", PointSpace::Upright, |last| {
                    update_root_acceleration(cx, last, root, half_life, cx.dt())
                });
                to_character_lengths(cx, root, spring.velocity)
            };
            acceleration_lean(cx, acceleration.map_or_else(of_root, eased), cx.port(item, "amount"))
        }
    };
    apply(cx, item, |_| lean);
}

fn apply(cx: &Context<'_>, item: TypedElement<'_>, lean: impl FnOnce(&Spine<'_>) -> Vec3) {
    let bones = spine::bones(cx, item);
    let spine = Spine::new(cx, item, bones.iter());
    let (turn, forward, left) = limit_lean(cx, lean(&spine), cx.port(item, "max-angle"));
    // A mirror reverses a rotation vector.
    let axes = cx.body_axes();
    let turn = algebra::transform_by_constant(cx, axes.scaled(V3::ONE * axes.x.cross(axes.y).dot(axes.z)), turn);
    let mut total_share = 0.0;
    let turns = spine.joints.iter().map(|&joint| {
        total_share += bones.iter().find(|bone| bone.joint == joint).map_or(0.0, |bone| bone.share);
        algebra::from_expmap(cx, scale_vec3(cx, turn, cx.constant(total_share)))
    });
    spine.apply_turns(&turns.collect_vec(), saturated_port(cx, item, "weight"));
    cx.output("forward", forward);
    cx.output("left", left);
}
