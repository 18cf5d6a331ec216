//! Gaze angles for `look-at`, `aim` and `eyes`. Yaw and pitch are packed as the x and y of a vector.

use kinerig_math::V3;
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::gaze::{Easing, Shoulder};
use kinerig_solve::ik::{clamp_length, gaze};

use super::common::Spring;

record! {
    pub struct ShoulderSlots for Shoulder { side: Float, is_behind: Float }
}

kernel! {
    /// Packs three floats into a vector.
    pub fn pack_vec3(x: Float, y: Float, z: Float) -> Vec3 { V3::new(x, y, z) }
    pub fn add_scaled(sum: Vec3, v: Vec3, factor: Float) -> Vec3 { sum + v * factor }
    pub fn divide_or_zero(v: Vec3, divisor: Float) -> Vec3 { v * divisor.reciprocal_or(0.0) }
    /// The vector from `from` to `to`, in the axes of `base`.
    pub fn offset_in_frame(base: Quat, to: Vec3, from: Vec3) -> Vec3 { base.conjugate().rotate(to - from) }
    /// The yaw and pitch of a direction.
    pub fn gaze_angles(direction: Vec3) -> Vec3 { gaze::angles_of(direction) }
    pub fn unpack_angles(v: Vec3) -> (Float, Float) { (v.x, v.y) }
    /// Updates the shoulder over which the character looks at a target behind it.
    pub fn update_shoulder(last: ShoulderSlots, angles: Vec3, limits: Vec3) -> ShoulderSlots {
        last.next(angles.x, limits.x)
    }
    /// The angles from `eye` to `target`, within the limits of yaw, up and down.
    pub fn limit_gaze(shoulder: ShoulderSlots, target: Vec3, eye: Vec3, limits: Vec3) -> Vec3 {
        shoulder.limited(target - eye, limits)
    }
    /// The rotation that changes the gaze angles `posed` by `turn`.
    pub fn gaze_rotation(posed: Vec3, turn: Vec3) -> Quat { gaze::rotation(posed, turn) }
    /// Where a `bone` from `start` ends, once it has made `share` of the turn from `posed` to `goal`.
    pub fn turned_bone_end(start: Vec3, bone: Vec3, posed: Vec3, goal: Vec3, share: Float) -> Vec3 {
        start + gaze::rotation(posed, (goal - posed) * share).rotate(bone)
    }
    /// Where the target was in the last frame. One that is `still` in the world, or has `travelled` with the character,
    /// counts as not having moved.
    pub fn previous_target(now: Vec3, still: Vec3, travelled: Vec3) -> Vec3 {
        let travel = travelled - still;
        let along = (now - still).dot(travel) * travel.dot(travel).reciprocal_or(0.0);
        still + travel * along.clamp(L::splat(0.0), L::splat(1.0))
    }
    /// Advances the offset by which the gaze trails its goal. `timing` is the easing time and the top speed.
    pub fn update_gaze_lag[easing: Easing](
        last: Spring, moved: Vec3, has_started: Bool, timing: (Float, Float), dt: Float
    ) -> Spring {
        easing.next(last, V3::select(has_started, moved, V3::splat(V3::ZERO)), timing, dt)
    }
    /// A number in 0…1 that moves on by the golden ratio whenever a shift of gaze ends, and whether one is under way.
    pub fn update_gaze_random(last: (Float, Bool), offset: Vec3) -> (Float, Bool) {
        let (random, was_shifting) = last;
        let is_shifting = offset.length().above(0.1) | (was_shifting & offset.length().above(0.005));
        let next = random + L::from_mask(was_shifting & !is_shifting) * 0.618_034;
        (next - next.floor(), is_shifting)
    }
    /// Adds a random part of `spread` to `time`.
    pub fn randomize_time(time: Float, spread: Float, seed: Float, random: Float) -> Float {
        time + spread * (seed + random - (seed + random).floor())
    }
    /// One bone's part of what is left of the turn: its `share` out of the `remaining` shares.
    pub fn bone_turn(total: Vec3, done: Vec3, share: Float, remaining: Float) -> Vec3 {
        (total - done) * L::select(remaining.above(1e-6), share / remaining, L::splat(0.0))
    }
    /// Moves from `last` towards `goal`, no faster than `speed`.
    pub fn limit_speed(last: Vec3, goal: Vec3, has_started: Bool, speed: Float, dt: Float) -> Vec3 {
        V3::select(has_started, last + clamp_length(goal - last, speed * dt), goal)
    }
}
