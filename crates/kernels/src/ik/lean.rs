//! Lean angles for `balance`, against a slope, and for `lean`, into an acceleration.

use kinerig_math::V3;
use kinerig_runtime::executor::{Float, Matrix, Vec3, kernel};
use kinerig_solve::ik::{clamp_length, horizontal_part};
use kinerig_solve::spring::{CriticallyDampedSpring, stiffness};

use super::common::Spring;

const GRAVITY: f32 = 9.81;

// A lean is a horizontal vector in the body's axes: x to its left, and z forwards. It points the way that the spine
// leans, and its length is the angle. `root` leads from those axes to the world.
kernel! {
    /// The lean against ground with this `normal`.
    pub fn slope_lean(root: Matrix, normal: Vec3, gains: (Float, Float, Float)) -> Vec3 {
        let (pitch_gain, abs_pitch_gain, roll_gain) = gains;
        let ahead = horizontal_part(root.z);
        let left = horizontal_part(root.x);
        let pitch = L::atan2(-normal.dot(ahead), normal.y * ahead.length());
        let roll = L::atan2(-normal.dot(left), normal.y * left.length());
        V3::new(roll * roll_gain, L::splat(0.0), pitch * pitch_gain + pitch.abs() * abs_pitch_gain)
    }
    /// A world vector along the character's horizontal axes, unaffected by the root's scale.
    pub fn to_character_axes(root: Matrix, v: Vec3) -> Vec3 {
        let ahead = horizontal_part(root.z);
        let left = horizontal_part(root.x);
        V3::new(v.dot(left.normalized_or(left)), L::splat(0.0), v.dot(ahead.normalized_or(ahead)))
    }
    /// Like [`to_character_axes`], in the character's own lengths: divided by the root's scale.
    pub fn to_character_lengths(root: Matrix, v: Vec3) -> Vec3 {
        let along = |axis: V3<L>| {
            let level = horizontal_part(axis);
            v.dot(level.normalized_or(level)) * axis.length().reciprocal_or(0.0)
        };
        V3::new(along(root.x), L::splat(0.0), along(root.z))
    }
    /// `amount` times the lean at which gravity would balance an acceleration.
    pub fn acceleration_lean(acceleration: Vec3, amount: Float) -> Vec3 {
        acceleration.normalized_or(acceleration) * (L::atan2(acceleration.length(), L::splat(GRAVITY)) * amount)
    }
    /// Estimates the root's acceleration. The state is the root's position and velocity, a spring that follows that
    /// velocity, and a count of frames up to 2. The spring's own velocity is the acceleration.
    pub fn update_root_acceleration(
        last: (Vec3, Vec3, Spring, Float), root: Matrix, half_life: Float, dt: Float
    ) -> (Vec3, Vec3, Spring, Float) {
        let (position, velocity, spring, frames) = last;
        let advances = dt.above(0.0) & frames.above(0.0);
        let measured = clamp_length(horizontal_part(root.origin - position) * dt.reciprocal_or(0.0), L::splat(1e3));
        let now = V3::select(advances, measured, velocity);
        // The velocity is steady within a frame, so it changes at the start of one.
        let offset = spring.offset - V3::select(frames.above(1.0), now - velocity, V3::splat(V3::ZERO));
        let spring = CriticallyDampedSpring { offset, ..spring };
        let spring = spring.next(V3::splat(V3::ZERO), stiffness(half_life.max(L::splat(0.01))), dt);
        (root.origin, now, spring, (frames + L::from_mask(advances | !frames.above(0.0))).min(L::splat(2.0)))
    }
    /// Limits a lean's angle. Gives its rotation vector, and its parts forwards and to the left.
    pub fn limit_lean(lean: Vec3, max_angle: Float) -> (Vec3, Float, Float) {
        let lean = clamp_length(lean, max_angle);
        (V3::new(lean.z, lean.y, -lean.x), lean.z, lean.x)
    }
    /// A rest height, taken as at least 0.1, times the root's scale.
    pub fn world_height(root: Matrix, at_rest: Vec3) -> Float { root.y.length() * at_rest.length().max(L::splat(0.1)) }
}
