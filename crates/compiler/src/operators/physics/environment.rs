//! How the world acts on a simulation in model space: the root's motion, scale and the ground.

use kinerig_anim::{CollectVec, MapEach, Type, Value};
use kinerig_kernels::physics::environment::{
    RootDeltaSlots, columns, ground_plane, ground_ray, inertial_delta, mean_scale, root_delta,
};
use kinerig_runtime::Attribute;
use kinerig_runtime::executor::{Bool, Float, Matrix, Slot, Typed, Vec3};

use crate::bind::{Context, JointId, PointSpace, State, TypedElement, View};

pub(super) const GRAVITY: Attribute =
    Attribute::port("gravity", Type::Vec3, "In world space, in metres a second squared.").or("0 -9.81 0");

/// Stores a slot as state, and gives the value that it had in the last frame.
fn previous_value<S: Typed>(cx: &Context<'_>, item: TypedElement<'_>, name: &str, slot: S) -> S {
    S::at(kept(cx, item, name, slot).wire.row)
}

fn kept<S: Typed>(cx: &Context<'_>, item: TypedElement<'_>, name: &str, slot: S) -> State {
    let state = cx.state(item, name, Value::from_floats(S::TYPE, &[0.0; 4]));
    cx.keep(state, slot.wire());
    state
}

/// The transform of model space that leaves simulated points where they were in the world.
pub(super) fn world_delta(cx: &Context<'_>, item: TypedElement<'_>, has_started: Bool) -> RootDeltaSlots {
    let root = cx.model_to_world();
    let states = <[Vec3; 4]>::from(columns(cx, root)).map_each(|column| kept(cx, item, "root", column));
    cx.mark_point(states[3], PointSpace::World);
    let [x, y, z, origin] = states.map_each(|state| Vec3::at(state.wire.row));
    root_delta(cx, root, (x, y, z, origin), has_started)
}

/// Like [`world_delta`], but points feel only part of the motion. `centre` is the frame, in model space, whose motion
/// `inertia` and the limits apply to.
pub(super) fn inertial_world_delta(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    centre: RootDeltaSlots,
    has_started: Bool,
) -> RootDeltaSlots {
    let root = match cx.read.word(item, "space") {
        "model" => RootDeltaSlots { rotation: cx.zero(), translation: cx.zero() },
        _ => world_delta(cx, item, has_started),
    };
    let earlier = match cx.is_constant(centre.rotation.row()) && cx.is_constant(centre.translation.row()) {
        true => centre,
        false => RootDeltaSlots {
            rotation: previous_value(cx, item, "centre", centre.rotation),
            translation: previous_value(cx, item, "centre", centre.translation),
        },
    };
    let inertia = cx.port(item, "inertia");
    let shares = (inertia, cx.optional_port(item, "turn-inertia").unwrap_or(inertia));
    let limits = (cx.port(item, "max-speed"), cx.port(item, "max-turn"), cx.port(item, "max-jump"));
    inertial_delta(cx, root, (earlier, centre), shares, limits, cx.dt())
}

/// A joint's scale relative to its rest pose, from its model matrix.
pub(super) fn size(cx: &Context<'_>, joint: JointId, matrix: Matrix) -> Float {
    let at_rest = cx.at_rest(mean_scale(cx, 1.0, cx.model_matrix(joint, View::Rest)));
    mean_scale(cx, 1.0 / at_rest.max(1e-12), matrix)
}

/// The factor on a radius that is given for a joint, from its model matrix.
pub(super) fn radius_scale(cx: &Context<'_>, joint: JointId, matrix: Matrix) -> Float {
    let unevenness = cx.unevenness(joint);
    mean_scale(cx, (3.0 / unevenness.dot(unevenness)).sqrt(), matrix)
}

/// Asks the host for the ground under points of model space, from `above` each down to `below` it. Gives a point and a
/// normal in model space; where there is none, the root's own floor. A negative `below` asks nothing. Down is that
/// of `space`.
pub(super) fn ground(
    cx: &Context<'_>,
    space: PointSpace,
    points: &[Vec3],
    above: Float,
    below: Float,
) -> Vec<(Vec3, Vec3)> {
    let root = cx.model_to(space);
    let rays = points.iter().map(|&point| ground_ray(cx, root, point, above, below)).collect_vec();
    rays.iter()
        .zip(cx.ground(space, &rays))
        .map(|(ray, hit)| ground_plane(cx, root, ray.0, hit.height, hit.normal))
        .collect_vec()
}
