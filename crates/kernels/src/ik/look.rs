//! Kernels for: Turning several joints so that the last one looks, or aims, at a target.

use kinerig_math::V3;
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::gaze::{Easing, Shoulder};
use kinerig_solve::ik::{at_most, gaze};

use super::common::Spring;

record! {
    pub struct ShoulderSlots for Shoulder { side: Float, is_behind: Float }
}

kernel! {
    pub fn gathered(yaw: Float, up: Float, down: Float) -> Vec3 { V3::new(yaw, up, down) }
    pub fn plus_times(sum: Vec3, v: Vec3, factor: Float) -> Vec3 { sum + v * factor }
    pub fn divided(v: Vec3, by: Float) -> Vec3 { v * by.reciprocal_or(0.0) }
    pub fn seen(base: Quat, to: Vec3, from: Vec3) -> Vec3 { base.conjugate().rotate(to - from) }
    pub fn angles(direction: Vec3) -> Vec3 { gaze::angles_of(direction) }
    pub fn parts(v: Vec3) -> (Float, Float) { (v.x, v.y) }
    pub fn over_shoulder(last: ShoulderSlots, angles: Vec3, limits: Vec3) -> ShoulderSlots { last.next(angles.x, limits.x) }
    pub fn limited(shoulder: ShoulderSlots, target: Vec3, eye: Vec3, limits: Vec3) -> Vec3 { shoulder.limited(target - eye, limits) }
    pub fn rotation(posed: Vec3, turn: Vec3) -> Quat { gaze::rotation(posed, turn) }
    /// The end of a `bone` that makes `share` of the turn to `goal`.
    pub fn swung(start: Vec3, bone: Vec3, posed: Vec3, goal: Vec3, share: Float) -> Vec3 {
        start + gaze::rotation(posed, (goal - posed) * share).rotate(bone)
    }
    /// Where the target was. One that is `still` in the world, or has `travelled` with the character, has not moved.
    pub fn earlier(now: Vec3, still: Vec3, travelled: Vec3) -> Vec3 {
        let way = travelled - still;
        still + way * ((now - still).dot(way) * way.dot(way).reciprocal_or(0.0)).clamp(L::splat(0.0), L::splat(1.0))
    }
    pub fn eased[easing: Easing](last: Spring, moved: Vec3, has_started: Bool, pace: (Float, Float), dt: Float) -> Spring {
        easing.next(last, V3::select(has_started, moved, V3::splat(V3::ZERO)), pace, dt)
    }
    /// A number in 0…1 that moves on by the golden ratio whenever a shift of gaze ends, and whether one is under way.
    pub fn drawn(last: (Float, Bool), offset: Vec3) -> (Float, Bool) {
        let is_shifting = offset.length().above(0.1) | (last.1 & offset.length().above(0.005));
        let next = last.0 + L::from_mask(last.1 & !is_shifting) * 0.618_034;
        (next - next.floor(), is_shifting)
    }
    pub fn spread_time(time: Float, spread: Float, seed: Float, draw: Float) -> Float {
        time + spread * (seed + draw - (seed + draw).floor())
    }
    /// A bone's `share` out of the `rest`, of what is left of the turn.
    pub fn portion(whole: Vec3, done: Vec3, share: Float, rest: Float) -> Vec3 {
        (whole - done) * L::select(rest.above(1e-6), share / rest, L::splat(0.0))
    }
    pub fn slowed(last: Vec3, goal: Vec3, has_started: Bool, speed: Float, dt: Float) -> Vec3 {
        V3::select(has_started, last + at_most(goal - last, speed * dt), goal)
    }
}
