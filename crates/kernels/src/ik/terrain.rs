//! Ground queries for `foot-ik` and `balance`: rays, the planes that they hit, and slopes. All are in upright space.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::foothold::Plane;
use kinerig_solve::ik::{clamp_length, horizontal_part};
use kinerig_solve::spring::{CriticallyDampedSpring, stiffness};

use super::common::Spring;

record! {
    pub struct PlaneSlots for Plane { point: Vec3, slope: Vec3 }
}

kernel! {
    /// Model space's plane y = 0, in the world.
    pub fn floor_plane(root: Matrix) -> PlaneSlots { Plane::new(root.origin, root.y, L::splat(20.0)) }
    /// The rise for each unit of a slope at this angle.
    pub fn slope_of_angle(angle: Float) -> Float {
        let (sine, cosine) = angle.clamp(L::splat(0.0), L::splat(1.5)).sin_cos();
        sine / cosine
    }
    pub fn halve(x: Float) -> Float { x * 0.5 }
    /// The start and length of a downward ray at `at`, which spans the heights at which ground counts.
    pub fn ground_ray(at: Vec3, floor: PlaneSlots, max_step: Float, max_slope: Float) -> (Vec3, Float) {
        let range = max_step.max(L::splat(0.0)) + horizontal_part(at - floor.point).length() * max_slope;
        (V3 { y: floor.height_at(at) + range, ..at }, range + range)
    }
    /// The plane of a ray's hit, or the floor if it hit nothing, which a zero `normal` says.
    pub fn hit_plane(at: Vec3, height: Float, normal: Vec3, floor: PlaneSlots, max_slope: Float) -> PlaneSlots {
        let is_hit = normal.dot(normal).above(0.0);
        let plane = Plane::new(V3 { y: height, ..at }, normal, max_slope);
        let point = V3 { y: L::select(is_hit, height, floor.height_at(at)), ..at };
        Plane { point, slope: V3::select(is_hit, plane.slope, floor.slope) }
    }
    /// The height under `at` and the normal, in upright space, of ground that has these in the world there.
    pub fn upright_hit(tilt: Quat, root: Matrix, at: Vec3, height: Float, normal: Vec3) -> (Float, Vec3) {
        let arm = at - root.origin;
        let above = at.y + (tilt.rotate(arm).y - arm.y) - height;
        let upright = tilt.conjugate().rotate(normal);
        let depth = above * normal.y * upright.y.reciprocal_or(0.0);
        (L::select(tilt.vector().dot(tilt.vector()).above(0.0), at.y - depth, height), upright)
    }
    /// The points at `radius` in front of `centre`, behind it, to its left and to its right.
    pub fn points_around(root: Matrix, centre: Vec3, radius: Float) -> (Vec3, Vec3, Vec3, Vec3) {
        let ahead = horizontal_part(root.z).normalized_or(V3::splat(V3::new(0.0, 0.0, 1.0))) * radius;
        let aside = V3::new(ahead.z, ahead.y, -ahead.x);
        (centre + ahead, centre - ahead, centre + aside, centre - aside)
    }
    /// The slope through the ground under the four [`points_around`].
    pub fn fit_slope(front: Vec3, back: Vec3, left: Vec3, right: Vec3, max_slope: Float) -> Vec3 {
        let along = front - back;
        let across = left - right;
        let rise = horizontal_part(along) * along.y + horizontal_part(across) * across.y;
        clamp_length(rise * horizontal_part(along).dot(along).reciprocal_or(0.0), max_slope)
    }
    /// Advances a spring whose offset trails `goal`. The state is the last goal and the spring.
    pub fn update_smoothing_spring(
        last: (Vec3, Spring), goal: Vec3, has_started: Bool, half_life: Float, dt: Float
    ) -> (Vec3, Spring) {
        let (last_goal, spring) = last;
        let moved = goal - V3::select(has_started, last_goal, goal);
        let CriticallyDampedSpring { offset, velocity } = spring.next(moved, stiffness(half_life), dt);
        let offset = clamp_length(offset, L::splat(1e3));
        let velocity = clamp_length(velocity, L::splat(1e5));
        (goal, CriticallyDampedSpring { offset, velocity })
    }
    pub fn slope_normal(slope: Vec3) -> Vec3 { Plane { point: slope, slope }.normal() }
    /// The model-space rotation from model space's up to a `normal` in the world.
    pub fn tilt_to_normal(root: Matrix, normal: Vec3) -> Quat {
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        Q::arc(up, root.inverse_vector(normal).normalized_or(up), V3::splat(V3::new(1.0, 0.0, 0.0)))
    }
}
