//! Kernels for: The ground around a character, as planes in the world.

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::foothold::Plane;
use kinerig_solve::ik::{at_most, level};
use kinerig_solve::spring::{CriticallyDampedSpring, stiffness};

use super::common::Spring;

record! {
    pub struct PlaneSlots for Plane { point: Vec3, slope: Vec3 }
}

kernel! {
    pub fn floor_of(root: Matrix) -> PlaneSlots { Plane::new(root.origin, root.y, L::splat(20.0)) }
    pub fn tangent(angle: Float) -> Float {
        let (sine, cosine) = angle.clamp(L::splat(0.0), L::splat(1.5)).sin_cos();
        sine / cosine
    }
    pub fn halved(x: Float) -> Float { x * 0.5 }
    pub fn ray(at: Vec3, floor: PlaneSlots, step: Float, steepest: Float) -> (Vec3, Float) {
        let range = step.max(L::splat(0.0)) + level(at - floor.point).length() * steepest;
        (V3 { y: floor.height_at(at) + range, ..at }, range + range)
    }
    pub fn met(at: Vec3, height: Float, normal: Vec3, floor: PlaneSlots, steepest: Float) -> PlaneSlots {
        let is_hit = normal.dot(normal).above(0.0);
let plane = Plane::new(V3 { y: height, ..at }, normal, steepest);
        let point = V3 { y: L::select(is_hit, height, floor.height_at(at)), ..at };
        Plane { point, slope: V3::select(is_hit, plane.slope, floor.slope) }
    }
    pub fn around(root: Matrix, centre: Vec3, radius: Float) -> (Vec3, Vec3, Vec3, Vec3) {
        let ahead = level(root.z).normalized_or(V3::splat(V3::new(0.0, 0.0, 1.0))) * radius;
        let aside = V3::new(ahead.z, ahead.y, -ahead.x);
        (centre + ahead, centre - ahead, centre + aside, centre - aside)
    }
    pub fn fitted(front: Vec3, back: Vec3, left: Vec3, right: Vec3, steepest: Float) -> Vec3 {
        let along = front - back;
let across = left - right;
        at_most((level(along) * along.y + level(across) * across.y) * level(along).dot(along).reciprocal_or(0.0), steepest)
    }
    pub fn followed(last: (Vec3, Spring), goal: Vec3, has_started: Bool, half_life: Float, dt: Float) -> (Vec3, Spring) {
        let CriticallyDampedSpring { offset, velocity } = last.1.next(goal - V3::select(has_started, last.0, goal), stiffness(half_life), dt);
        (goal, CriticallyDampedSpring { offset: at_most(offset, L::splat(1e3)), velocity: at_most(velocity, L::splat(1e5)) })
    }
    pub fn normal_of(slope: Vec3) -> Vec3 { Plane { point: slope, slope }.normal() }
    /// The turn in model space from its up to a direction of the world.
    pub fn tilt_to(root: Matrix, normal: Vec3) -> Quat {
        let up = V3::splat(V3::new(0.0, 1.0, 0.0));
        Q::arc(up, root.inverse_vector(normal).normalized_or(up), V3::splat(V3::new(1.0, 0.0, 0.0)))
    }
}
