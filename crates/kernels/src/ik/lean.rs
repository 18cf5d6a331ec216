//! Kernels for: Leaning the spine: against a slope, and into a change of speed.

use kinerig_math::V3;
use kinerig_runtime::executor::{Float, Matrix, Vec3, kernel};
use kinerig_solve::ik::{at_most, level};
use kinerig_solve::spring::{CriticallyDampedSpring, stiffness};

const GRAVITY: f32 = 9.81;

// A lean is a level vector of model space: the way that it goes, as long as its angle.
kernel! {
    pub fn against_slope(root: Matrix, normal: Vec3, gains: (Float, Float, Float)) -> Vec3 {
        let ahead = level(root.z);
let left = level(root.x);
        let pitch = L::atan2(-normal.dot(ahead), normal.y * ahead.length());
        let roll = L::atan2(-normal.dot(left), normal.y * left.length());
        V3::new(roll * gains.2, L::splat(0.0), pitch * gains.0 + pitch.abs() * gains.1)
    }
    /// A vector of the world along the character's level axes, with its length kept.
    pub fn own(root: Matrix, v: Vec3) -> Vec3 {
        let ahead = level(root.z);
let left = level(root.x);
        V3::new(v.dot(left.normalized_or(left)), L::splat(0.0), v.dot(ahead.normalized_or(ahead)))
    }
    pub fn balancing(acceleration: Vec3, amount: Float) -> Vec3 {
        acceleration.normalized_or(acceleration) * (L::atan2(acceleration.length(), L::splat(GRAVITY)) * amount)
    }
    /// The root's place and velocity, a spring that follows that velocity, and up to 2 frames seen. The spring's own
    /// velocity is the acceleration.
    pub fn measured(last: (Vec3, Vec3, super::common::Spring, Float), root: Matrix, half_life: Float, dt: Float) -> (Vec3, Vec3, super::common::Spring, Float) {
        let (place, velocity, spring, seen) = last;
let runs = dt.above(0.0) & last.3.above(0.0);
        let now = V3::select(runs, at_most(level(root.origin - place) * dt.reciprocal_or(0.0), L::splat(1e3)), velocity);
        // The velocity is steady within a frame, so it changes at the start of one.
        let offset = spring.offset - V3::select(seen.above(1.0), now - velocity, V3::splat(V3::ZERO));
        let spring = CriticallyDampedSpring { offset, ..spring }.next(V3::splat(V3::ZERO), stiffness(half_life.max(L::splat(0.01))), dt);
        (root.origin, now, spring, (seen + L::from_mask(runs | !seen.above(0.0))).min(L::splat(2.0)))
    }
    /// The rotation vector of a lean, and its parts forwards and to the left.
    pub fn bounded(lean: Vec3, most: Float) -> (Vec3, Float, Float) {
        let lean = at_most(lean, most);
        (V3::new(lean.z, lean.y, -lean.x), lean.z, lean.x)
    }
    pub fn height(root: Matrix, at_rest: Vec3) -> Float { root.y.length() * at_rest.length().max(L::splat(0.1)) }
}
