//! Leaning the spine: against a slope, and into a change of speed.

use super::spine::{self, HOLD, Spine};
use super::terrain::{RANGE, Terrain, normal_of, smoothed};
use super::{STRENGTH, share, times};
use crate::anim::Type;
use crate::graph::bind::{Context, Item, View};
use crate::graph::code::{Float, Matrix, Vec3, algebra, kernel};
use crate::graph::{Attribute, Builtin, Descriptor, Output, Unit};
use crate::math::V3;
use crate::solve::ik::{at_most, level};
use crate::solve::spring::{Follower, stiffness};

const GRAVITY: f32 = 9.81;

const CHILDREN: &[Descriptor] =
    &[Descriptor::new("bone", "A joint that leans. They lie on one line of descent.", &[spine::BONE]), HOLD];

const MOST: Attribute = Attribute::port("max-angle", Type::Float, "The most lean.").unit(Unit::Angle);
const HALF_LIFE: Attribute =
    Attribute::port("half-life", Type::Float, "The time in which it follows half of a change.")
        .or("150ms")
        .unit(Unit::Time);

const OUTPUTS: &[Output] = &[
    Output::new("forward", Type::Float, "Its lean towards +z.").unit(Unit::Angle),
    Output::new("left", Type::Float, "Its lean towards +x.").unit(Unit::Angle),
];

pub(in crate::ops) const BALANCE: Builtin = (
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
                MOST.or("30deg"),
                HALF_LIFE,
            ],
            RANGE,
            STRENGTH,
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

pub(in crate::ops) const LEAN: Builtin = (
    &Descriptor::new(
        "lean",
        "Leans the spine the way that the player pushes, or into the acceleration: the one given, else the root's own.",
        &[
            &[
                Attribute::port("input", Type::Vec3, "A direction in the world. At length 1 it leans by `max-angle`."),
                Attribute::port("acceleration", Type::Vec3, "In the world, in place of `input`."),
                Attribute::port("amount", Type::Float, "Of the lean at which gravity would balance an acceleration.")
                    .or("0.6"),
                MOST.or("15deg"),
                HALF_LIFE,
            ],
            STRENGTH,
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

// A lean is a level vector of model space: the way that it goes, as long as its angle.
kernel! {
    fn against_slope(root: Matrix, normal: Vec3, gains: (Float, Float, Float)) -> Vec3 {
        let (ahead, left) = (level(root.z), level(root.x));
        let pitch = L::angle_of(-normal.dot(ahead), normal.y * ahead.length());
        let roll = L::angle_of(-normal.dot(left), normal.y * left.length());
        V3::new(roll * gains.2, L::splat(0.0), pitch * gains.0 + pitch.absolute() * gains.1)
    }
    /// A vector of the world along the character's level axes, with its length kept.
    fn own(root: Matrix, v: Vec3) -> Vec3 {
        let (ahead, left) = (level(root.z), level(root.x));
        V3::new(v.dot(left.normalized_or(left)), L::splat(0.0), v.dot(ahead.normalized_or(ahead)))
    }
    fn balancing(acceleration: Vec3, amount: Float) -> Vec3 {
        acceleration.normalized_or(acceleration) * (L::angle_of(acceleration.length(), L::splat(GRAVITY)) * amount)
    }
    /// The root's place and velocity, a spring that follows that velocity, and up to 2 frames seen. The spring's own
    /// velocity is the acceleration.
    fn measured(last: (Vec3, Vec3, super::Spring, Float), root: Matrix, half_life: Float, dt: Float) -> (Vec3, Vec3, super::Spring, Float) {
        let ((place, velocity, spring, seen), runs) = (last, dt.above(0.0) & last.3.above(0.0));
        let now = V3::select(runs, at_most(level(root.origin - place) * dt.reciprocal_or(0.0), L::splat(1e3)), velocity);
        // The velocity is steady within a frame, so it changes at the start of one.
        let offset = spring.offset - V3::select(seen.above(1.0), now - velocity, V3::splat(V3::ZERO));
        let spring = Follower { offset, ..spring }.next(V3::splat(V3::ZERO), stiffness(half_life.greater(L::splat(0.01))), dt);
        (root.origin, now, spring, (seen + L::from_mask(runs | !seen.above(0.0))).lesser(L::splat(2.0)))
    }
    /// The rotation vector of a lean, and its parts forwards and to the left.
    fn bounded(lean: Vec3, most: Float) -> (Vec3, Float, Float) {
        let lean = at_most(lean, most);
        (V3::new(lean.z, lean.y, -lean.x), lean.z, lean.x)
    }
    fn height(root: Matrix, at_rest: Vec3) -> Float { root.y.length() * at_rest.length().greater(L::splat(0.1)) }
}

fn balance(cx: &Context<'_>, item: Item<'_>) {
    let root = cx.model_to_world();
    apply(cx, item, |spine| {
        let normal = cx.optional_port(item, "normal").unwrap_or_else(|| {
            let first = spine.joints[0];
            let size = height(cx, root, cx.constant(V3::axis(1) * cx.at_rest(cx.model_position(first, View::Rest)).y));
            let (centre, radius) = (
                algebra::point(cx, root, spine.posed.position(first)),
                algebra::multiply_floats(cx, size, cx.constant(0.5)),
            );
            normal_of(cx, Terrain::new(cx, item, size).slope_around(centre, radius))
        });
        let goal =
            against_slope(cx, root, normal, ["pitch", "abs-pitch", "roll"].map(|port| cx.port(item, port)).into());
        smoothed(cx, item, goal, cx.has_started(item), cx.port(item, "half-life"))
    });
}

fn lean(cx: &Context<'_>, item: Item<'_>) {
    let (root, half_life) = (cx.model_to_world(), cx.port(item, "half-life"));
    let eased = |given| own(cx, root, smoothed(cx, item, given, cx.has_started(item), half_life));
    let lean = match (cx.optional_port(item, "input"), cx.optional_port(item, "acceleration")) {
        (Some(input), acceleration) => {
            if acceleration.is_some() {
                cx.read.report(item.error_at("acceleration", "give either `input` or `acceleration`"));
            }
            times(cx, eased(input), cx.port(item, "max-angle"))
        }
        (None, acceleration) => {
            let of_root = || {
                own(cx, root, cx.evolve(item, "root", |last| measured(cx, last, root, half_life, cx.dt())).2.velocity)
            };
            balancing(cx, acceleration.map_or_else(of_root, eased), cx.port(item, "amount"))
        }
    };
    apply(cx, item, |_| lean);
}

fn apply(cx: &Context<'_>, item: Item<'_>, lean: impl FnOnce(&Spine<'_>) -> Vec3) {
    let bones = spine::bones(cx, item);
    let spine = Spine::new(cx, item, bones.iter());
    let ((turn, forward, left), mut so_far) = (bounded(cx, lean(&spine), cx.port(item, "max-angle")), 0.0);
    let turns = spine.joints.iter().map(|&joint| {
        so_far += bones.iter().find(|bone| bone.joint == joint).map_or(0.0, |bone| bone.share);
        algebra::from_expmap(cx, times(cx, turn, cx.constant(so_far)))
    });
    spine.turn(&turns.collect::<Vec<_>>(), share(cx, item, "weight"));
    cx.output("forward", forward);
    cx.output("left", left);
}
