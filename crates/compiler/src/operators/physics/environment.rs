//! How a simulation in model space feels the world.

use kinerig_anim::{Type, Value};
use kinerig_kernels::physics::environment::{RootDeltaSlots, columns, felt, girth, root_carry};
use kinerig_math::V3;
use kinerig_runtime::Attribute;
use kinerig_runtime::executor::{Bool, Float, Matrix, Slot, Typed, Vec3, kernel};

use crate::bind::{Context, JointId, TypedElement, View};

pub(super) const GRAVITY: Attribute =
    Attribute::port("gravity", Type::Vec3, "In world space, in metres a second squared.").or("0 -9.81 0");

/// Keeps some slots, and gives what they held in the last frame.
fn last<S: Typed>(cx: &Context<'_>, item: TypedElement<'_>, name: &str, slot: S) -> S {
    let state = cx.state(item, name, Value::from_floats(S::TYPE, &[0.0; 4]));
    cx.keep(state, slot.wire());
    S::at(state.wire.row)
}

/// The carry that leaves things where they were in the world.
pub(super) fn world_carry(cx: &Context<'_>, item: TypedElement<'_>, has_started: Bool) -> RootDeltaSlots {
    let root = cx.model_to_world();
    let [x, y, z, origin] = <[Vec3; 4]>::from(columns(cx, root)).map(|column| last(cx, item, "root", column));
    root_carry(cx, root, (x, y, z, origin), has_started)
}

/// `centre` is the frame, in model space, whose motion `inertia` and the limits apply to.
pub(super) fn felt_carry(
    cx: &Context<'_>,
    item: TypedElement<'_>,
    centre: RootDeltaSlots,
    has_started: Bool,
) -> RootDeltaSlots {
    let root = match cx.read.word(item, "space") {
        "model" => RootDeltaSlots { turn: cx.zero(), shift: cx.zero() },
        _ => world_carry(cx, item, has_started),
    };
    let earlier = match cx.is_constant(centre.turn.row()) && cx.is_constant(centre.shift.row()) {
        true => centre,
        false => RootDeltaSlots {
            turn: last(cx, item, "centre", centre.turn),
            shift: last(cx, item, "centre", centre.shift),
        },
    };
    let inertia = cx.port(item, "inertia");
    let shares = (inertia, cx.optional_port(item, "turn-inertia").unwrap_or(inertia));
    let most = (cx.port(item, "max-speed"), cx.port(item, "max-turn"), cx.port(item, "max-jump"));
    felt(cx, root, (earlier, centre), shares, most, cx.dt())
}

/// A joint's scale relative to its rest pose, from its model matrix.
pub(super) fn size(cx: &Context<'_>, joint: JointId, matrix: Matrix) -> Float {
    let at_rest = cx.at_rest(girth(cx, 1.0, cx.model_matrix(joint, View::Rest)));
    girth(cx, 1.0 / at_rest.max(1e-12), matrix)
}

/// Asks the host for the ground under points of model space, from `above` each down to `below` it. Gives a point and a
/// normal in model space; where there is none, the root's own floor. A negative `below` asks nothing.
pub(super) fn ground(cx: &Context<'_>, points: &[Vec3], above: Float, below: Float) -> Vec<(Vec3, Vec3)> {
    kernel! {
            fn ray(root: Matrix, point: Vec3, above: Float, below: Float) -> (Vec3, Float) {
                let at = root.point(point);
    let scale = root.y.length();
                (V3 { y: at.y + above * scale, ..at }, L::select(below.below(0.0), below, (above + below) * scale))
            }
            fn plane(root: Matrix, origin: Vec3, height: Float, normal: Vec3) -> (Vec3, Vec3) {
                let is_hit = normal.dot(normal).above(0.0);
    let up = V3::splat(V3::new(0.0, 1.0, 0.0));
                let point = V3::select(is_hit, root.inverse_point(V3 { y: height, ..origin }), V3::splat(V3::ZERO));
                (point, V3::new(root.x.dot(normal), root.y.dot(normal), root.z.dot(normal)).normalized_or(up))
            }
        }
    let root = cx.model_to_world();
    let rays: Vec<_> = points.iter().map(|&point| ray(cx, root, point, above, below)).collect();
    rays.iter().zip(cx.ground(&rays)).map(|(ray, hit)| plane(cx, root, ray.0, hit.height, hit.normal)).collect()
}
