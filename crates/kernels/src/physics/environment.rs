//! Kernels for: How a simulation in model space feels the world.

use kinerig_math::{Affine, Lane, Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::at_most;
use kinerig_solve::physics::RootDelta;
use kinerig_solve::physics::substeps::LONGEST_FRAME;

record! {
    pub struct RootDeltaSlots for RootDelta { turn: Quat, shift: Vec3 }
}

#[inline(always)]
fn is_same<L: Lane>(a: V3<L>, b: V3<L>) -> L::Mask {
    a.x.equals(b.x) & a.y.equals(b.y) & a.z.equals(b.z)
}

kernel! {
    pub fn columns(matrix: Matrix) -> (Vec3, Vec3, Vec3, Vec3) { (matrix.x, matrix.y, matrix.z, matrix.origin) }
    /// Exactly nothing while the root stays, and as precise far from the origin as the root's own position is.
    pub fn root_carry(root: Matrix, last: (Vec3, Vec3, Vec3, Vec3), has_started: Bool) -> RootDeltaSlots {
        let (x, y, z, origin) = last;
        let aim = root.inverse_vector(x);
let up = root.inverse_vector(y);
        let aim = aim.normalized_or(V3::splat(V3::new(1.0, 0.0, 0.0)));
        let turn = Q::frame(aim, up.across(aim).normalized_or(aim.perpendicular()));
        let has_turned = has_started & !(is_same(x, root.x) & is_same(y, root.y) & is_same(z, root.z));
        let shift = root.inverse_vector(origin - root.origin);
        let has_moved = has_started & shift.dot(shift).below(1e20);
        RootDelta { turn: Q::select(has_turned, turn, Q::identity()), shift: V3::select(has_moved, shift, V3::splat(V3::ZERO)) }
    }
    /// The part of a centre's motion that is felt. The rest carries the simulation along.
    pub fn felt(
        root: RootDeltaSlots, centres: (RootDeltaSlots, RootDeltaSlots), shares: (Float, Float), most: (Float, Float, Float), dt: Float
    ) -> RootDeltaSlots {
        let (last, centre) = centres;
let none = L::splat(0.0);
let one = L::splat(1.0);
        let is_running = dt.above(0.0);
let dt = dt.min(L::splat(LONGEST_FRAME));
        let is_steady = is_same(last.turn.vector(), centre.turn.vector()) & last.turn.w.equals(centre.turn.w);
        let following = Q::select(is_steady, Q::identity(), (centre.turn * last.turn.conjugate()).normalized());
        let moved = root.turn.rotate(last.shift) + root.shift - centre.shift;
let turned = root.turn * following.conjugate();
        let is_felt = is_running & moved.length().le(most.2);
        let moved = at_most(moved * shares.0.clamp(none, one), most.0 * dt);
        let share = shares.1.clamp(none, one).min(most.1.max(none) * dt / turned.angle().max(L::splat(1e-9)));
        let turn = Q::select(is_felt, turned.power(share) * following, following);
        RootDelta { turn, shift: centre.shift - turn.rotate(last.shift) + V3::select(is_felt, moved, V3::splat(V3::ZERO)) }
    }
    /// Its length is kept, times `size`, so that a scaled character moves as it did.
    pub fn turned_to_model(root: Matrix, v: Vec3, size: Float) -> Vec3 {
        root.inverse_vector(v).normalized_or(V3::splat(V3::ZERO)) * (v.length() * size).min(L::splat(1e5))
    }
    /// A joint's scale in model space, as one number.
    pub fn girth[factor: f32](matrix: Matrix) -> Float {
        let Affine { x, y, z, .. } = matrix;
        ((x.dot(x) + y.dot(y) + z.dot(z)) * (1.0 / 3.0)).sqrt().min(L::splat(1e6)) * *factor
    }
    pub fn is_fresh(has_started: Bool, is_reset: Bool) -> Float { L::from_mask(!has_started | is_reset) }
}
