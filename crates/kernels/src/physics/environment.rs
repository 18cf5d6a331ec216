//! Brings the world into a simulation that runs in model space: the root's motion, forces, scale and the ground.

use kinerig_math::{Affine, Lane, Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::clamp_length;
use kinerig_solve::physics::RootDelta;
use kinerig_solve::physics::substeps::LONGEST_FRAME;

record! {
    pub struct RootDeltaSlots for RootDelta { rotation: Quat, translation: Vec3 }
}

#[inline(always)]
fn is_same<L: Lane>(a: V3<L>, b: V3<L>) -> L::Mask {
    a.x.equals(b.x) & a.y.equals(b.y) & a.z.equals(b.z)
}

kernel! {
    pub fn columns(matrix: Matrix) -> (Vec3, Vec3, Vec3, Vec3) { (matrix.x, matrix.y, matrix.z, matrix.origin) }
    /// The transform from the last frame's model space to this frame's. It is exactly the identity while the root
    /// stays, and as precise far from the origin as the root's own position is.
    pub fn root_delta(root: Matrix, last: (Vec3, Vec3, Vec3, Vec3), has_started: Bool) -> RootDeltaSlots {
        let (x, y, z, origin) = last;
        let aim = root.inverse_vector(x);
        let up = root.inverse_vector(y);
        let aim = aim.normalized_or(V3::splat(V3::new(1.0, 0.0, 0.0)));
        let turn = Q::frame(aim, up.reject_from_normalized(aim).normalized_or(aim.perpendicular()));
        let has_turned = has_started & !(is_same(x, root.x) & is_same(y, root.y) & is_same(z, root.z));
        let shift = root.inverse_vector(origin - root.origin);
        let has_moved = has_started & shift.dot(shift).below(1e20);
        RootDelta {
            rotation: Q::select(has_turned, turn, Q::identity()),
            translation: V3::select(has_moved, shift, V3::splat(V3::ZERO)),
        }
    }
    /// The transform to apply to simulated points, so that they feel only part of a centre's motion. The rest of that
    /// motion carries them along.
    pub fn inertial_delta(
        root: RootDeltaSlots, centres: (RootDeltaSlots, RootDeltaSlots), inertia: (Float, Float),
        limits: (Float, Float, Float), dt: Float
    ) -> RootDeltaSlots {
        let (last, centre) = centres;
        let (travel_inertia, turn_inertia) = inertia;
        let (max_speed, max_turn, max_jump) = limits;
        let zero = L::splat(0.0);
        let one = L::splat(1.0);
        let is_running = dt.above(0.0);
        let dt = dt.min(L::splat(LONGEST_FRAME));
        let is_steady = is_same(last.rotation.vector(), centre.rotation.vector()) & last.rotation.w.equals(centre.rotation.w);
        let following = Q::select(is_steady, Q::identity(), (centre.rotation * last.rotation.conjugate()).normalized());
        let moved = root.rotation.rotate(last.translation) + root.translation - centre.translation;
        let turned = root.rotation * following.conjugate();
        let is_felt = is_running & moved.length().le(max_jump);
        let moved = clamp_length(moved * travel_inertia.clamp(zero, one), max_speed * dt);
        let share = turn_inertia.clamp(zero, one).min(max_turn.max(zero) * dt / turned.angle().max(L::splat(1e-9)));
        let turn = Q::select(is_felt, turned.power(share) * following, following);
        let shift = centre.translation - turn.rotate(last.translation) + V3::select(is_felt, moved, V3::splat(V3::ZERO));
        RootDelta { rotation: turn, translation: shift }
    }
    /// Rotates a world vector into model space. Its length is multiplied by `size`, so that a scaled character moves as
    /// an unscaled one does.
    pub fn world_vector_to_model(root: Matrix, v: Vec3, size: Float) -> Vec3 {
        root.inverse_vector(v).normalized_or(V3::splat(V3::ZERO)) * (v.length() * size).min(L::splat(1e5))
    }
    /// The root mean square of the lengths of a matrix's axes, times `factor`.
    pub fn mean_scale[factor: f32](matrix: Matrix) -> Float {
        let Affine { x, y, z, .. } = matrix;
        ((x.dot(x) + y.dot(y) + z.dot(z)) * (1.0 / 3.0)).sqrt().min(L::splat(1e6)) * *factor
    }
    /// 1 if the simulation must start again from the pose, else 0.
    pub fn needs_reset(has_started: Bool, is_reset: Bool) -> Float { L::from_mask(!has_started | is_reset) }
    /// The world-space start and length of a downward ray through a model-space point. A negative `below` asks for no
    /// ray.
    pub fn ground_ray(root: Matrix, point: Vec3, above: Float, below: Float) -> (Vec3, Float) {
        let at = root.point(point);
        let scale = root.y.length();
        (V3 { y: at.y + above * scale, ..at }, L::select(below.below(0.0), below, (above + below) * scale))
    }
    /// The model-space point and normal of a ray's hit, or of the root's own floor if it hit nothing.
    pub fn ground_plane(root: Matrix, origin: Vec3, height: Float, normal: Vec3) -> (Vec3, Vec3) {
        let is_hit = normal.dot(normal).above(0.0);
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        let point = V3::select(is_hit, root.inverse_point(V3 { y: height, ..origin }), V3::splat(V3::ZERO));
        (point, V3::new(root.x.dot(normal), root.y.dot(normal), root.z.dot(normal)).normalized_or(up))
    }
}
