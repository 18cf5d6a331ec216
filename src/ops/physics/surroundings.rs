//! How a simulation in model space feels the world.

use crate::anim::{Type, Value};
use crate::graph::Attribute;
use crate::graph::bind::{Context, Item, JointId, View};
use crate::graph::code::{Bool, Float, Matrix, Quat, Slot, Typed, Vec3, kernel, record};
use crate::math::{Affine, Lane, Q, V3};
use crate::solve::ik::at_most;
use crate::solve::physics::Carry;
use crate::solve::physics::clock::LONGEST_FRAME;

pub(super) const GRAVITY: Attribute =
    Attribute::port("gravity", Type::Vec3, "In world space, in metres a second squared.").or("0 -9.81 0");

record! {
    pub(super) struct CarrySlots for Carry { turn: Quat, shift: Vec3 }
}

#[inline(always)]
fn is_same<L: Lane>(a: V3<L>, b: V3<L>) -> L::Mask {
    a.x.equals(b.x) & a.y.equals(b.y) & a.z.equals(b.z)
}

kernel! {
    fn columns(matrix: Matrix) -> (Vec3, Vec3, Vec3, Vec3) { (matrix.x, matrix.y, matrix.z, matrix.origin) }
    /// Exactly nothing while the root stays, and as precise far from the origin as the root's own position is.
    fn root_carry(root: Matrix, last: (Vec3, Vec3, Vec3, Vec3), has_started: Bool) -> CarrySlots {
        let (x, y, z, origin) = last;
        let (aim, up) = (root.inverse_vector(x), root.inverse_vector(y));
        let aim = aim.normalized_or(V3::splat(V3::new(1.0, 0.0, 0.0)));
        let turn = Q::frame(aim, up.across(aim).normalized_or(aim.perpendicular()));
        let has_turned = has_started & !(is_same(x, root.x) & is_same(y, root.y) & is_same(z, root.z));
        let shift = root.inverse_vector(origin - root.origin);
        let has_moved = has_started & shift.dot(shift).below(1e20);
        Carry { turn: Q::select(has_turned, turn, Q::identity()), shift: V3::select(has_moved, shift, V3::splat(V3::ZERO)) }
    }
    /// The part of a centre's motion that is felt. The rest carries the simulation along.
    fn felt(
        root: CarrySlots, centres: (CarrySlots, CarrySlots), shares: (Float, Float), most: (Float, Float, Float), dt: Float
    ) -> CarrySlots {
        let ((last, centre), (none, one)) = (centres, (L::splat(0.0), L::splat(1.0)));
        let (is_running, dt) = (dt.above(0.0), dt.lesser(L::splat(LONGEST_FRAME)));
        let is_steady = is_same(last.turn.vector(), centre.turn.vector()) & last.turn.w.equals(centre.turn.w);
        let following = Q::select(is_steady, Q::identity(), (centre.turn * last.turn.conjugate()).normalized());
        let (moved, turned) = (root.turn.rotate(last.shift) + root.shift - centre.shift, root.turn * following.conjugate());
        let is_felt = is_running & moved.length().at_most(most.2);
        let moved = at_most(moved * shares.0.between(none, one), most.0 * dt);
        let share = shares.1.between(none, one).lesser(most.1.greater(none) * dt / turned.angle().greater(L::splat(1e-9)));
        let turn = Q::select(is_felt, turned.power(share) * following, following);
        Carry { turn, shift: centre.shift - turn.rotate(last.shift) + V3::select(is_felt, moved, V3::splat(V3::ZERO)) }
    }
    /// Its length is kept, times `size`, so that a scaled character moves as it did.
    pub(super) fn turned_to_model(root: Matrix, v: Vec3, size: Float) -> Vec3 {
        root.inverse_vector(v).normalized_or(V3::splat(V3::ZERO)) * (v.length() * size).lesser(L::splat(1e5))
    }
    /// A joint's scale in model space, as one number.
    pub(super) fn girth[factor: f32](matrix: Matrix) -> Float {
        let Affine { x, y, z, .. } = matrix;
        ((x.dot(x) + y.dot(y) + z.dot(z)) * (1.0 / 3.0)).root().lesser(L::splat(1e6)) * *factor
    }
    pub(super) fn is_fresh(has_started: Bool, is_reset: Bool) -> Float { L::from_mask(!has_started | is_reset) }
}

/// Keeps some slots, and gives what they held in the last frame.
fn last<S: Typed>(cx: &Context<'_>, item: Item<'_>, name: &str, slot: S) -> S {
    let state = cx.state(item, name, Value::from_floats(S::TYPE, &[0.0; 4]));
    cx.keep(state, slot.wire());
    S::at(state.wire.row)
}

/// The carry that leaves things where they were in the world.
pub(super) fn world_carry(cx: &Context<'_>, item: Item<'_>, has_started: Bool) -> CarrySlots {
    let root = cx.model_to_world();
    let [x, y, z, origin] = <[Vec3; 4]>::from(columns(cx, root)).map(|column| last(cx, item, "root", column));
    root_carry(cx, root, (x, y, z, origin), has_started)
}

/// `centre` is the frame, in model space, whose motion `inertia` and the limits apply to.
pub(super) fn felt_carry(cx: &Context<'_>, item: Item<'_>, centre: CarrySlots, has_started: Bool) -> CarrySlots {
    let root = match cx.read.word(item, "space") {
        "model" => CarrySlots { turn: cx.zero(), shift: cx.zero() },
        _ => world_carry(cx, item, has_started),
    };
    let earlier = match cx.is_constant(centre.turn.row()) && cx.is_constant(centre.shift.row()) {
        true => centre,
        false => {
            CarrySlots { turn: last(cx, item, "centre", centre.turn), shift: last(cx, item, "centre", centre.shift) }
        }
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
            let (at, scale) = (root.point(point), root.y.length());
            (V3 { y: at.y + above * scale, ..at }, L::select(below.below(0.0), below, (above + below) * scale))
        }
        fn plane(root: Matrix, origin: Vec3, height: Float, normal: Vec3) -> (Vec3, Vec3) {
            let (is_hit, up) = (normal.dot(normal).above(0.0), V3::splat(V3::new(0.0, 1.0, 0.0)));
            let point = V3::select(is_hit, root.inverse_point(V3 { y: height, ..origin }), V3::splat(V3::ZERO));
            (point, V3::new(root.x.dot(normal), root.y.dot(normal), root.z.dot(normal)).normalized_or(up))
        }
    }
    let root = cx.model_to_world();
    let rays: Vec<_> = points.iter().map(|&point| ray(cx, root, point, above, below)).collect();
    rays.iter().zip(cx.ground(&rays)).map(|(ray, hit)| plane(cx, root, ray.0, hit.height, hit.normal)).collect()
}
