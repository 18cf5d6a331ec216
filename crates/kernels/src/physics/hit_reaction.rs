//! The flinch of `hit-reaction`: an impulse turns the joints above a hit, and springs take them back.

use std::f32::consts::TAU;

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::clamp_length;
use kinerig_solve::physics::oscillator::Decay;

/// A joint's rotation vector and its velocity, in its parent's axes.
#[derive(Clone, Copy)]
pub struct JointSpring<R> {
    pub offset: V3<R>,
    pub velocity: V3<R>,
}

record! {
    pub struct JointSpringSlots for JointSpring { offset: Vec3, velocity: Vec3 }
    pub struct DecaySlots for Decay { offset: (Float, Float), velocity: (Float, Float) }
}

kernel! {
    /// The coefficients that advance a damped spring by `dt`.
    pub fn spring_decay(frequency: Float, ratio: Float, dt: Float) -> DecaySlots {
        Decay::new(frequency * TAU, ratio, dt)
    }
    /// Adds a joint's lever to the symmetric matrix that takes a force at the point to its velocity. The matrix is held
    /// as its diagonal and its other three elements.
    pub fn add_lever(sum: (Vec3, Vec3), point: Vec3, joint: Vec3) -> (Vec3, Vec3) {
        let r = point - joint;
        (sum.0 + V3::splat(V3::ONE) * r.dot(r) - r.times(r), sum.1 - V3::new(r.y * r.z, r.z * r.x, r.x * r.y))
    }
    /// The force that gives the point a velocity. It uses damped least squares, since a straight limb cannot give way
    /// along itself.
    pub fn solve_force(sum: (Vec3, Vec3), velocity: Vec3, is_hit: Bool) -> Vec3 {
        let diagonal = sum.0 + V3::splat(V3::ONE) * ((sum.0.x + sum.0.y + sum.0.z) * 0.01 + 1e-8);
        let other = sum.1;
        let x = V3::new(diagonal.x, other.z, other.y);
        let y = V3::new(other.z, diagonal.y, other.x);
        let z = V3::new(other.y, other.x, diagonal.z);
        let force = kinerig_math::Affine { x, y, z, origin: x }.inverse_vector(velocity);
        V3::select(is_hit & force.dot(force).is_finite(), force, V3::splat(V3::ZERO))
    }
    pub fn add_torque(sum: Vec3, point: Vec3, joint: Vec3, force: Vec3) -> Vec3 { sum + (point - joint).cross(force) }
    /// Takes part of the parent's spin off a bone's, so that the bone stays behind.
    pub fn subtract_lag(sum: Vec3, parent_spin: Vec3, lag: Float) -> Vec3 {
        sum - parent_spin * lag.clamp(L::splat(0.0), L::splat(1.0))
    }
    /// Advances a joint's spring, and adds the model-space angular velocity `kick`.
    pub fn update_joint_spring(
        last: JointSpringSlots, decay: DecaySlots, parent: Quat, kick: Vec3
    ) -> JointSpringSlots {
        let (offset, velocity) = decay.apply(last.offset, last.velocity);
        let velocity = velocity + parent.conjugate().rotate(kick);
        JointSpring { offset: clamp_length(offset, L::splat(10.0)), velocity: clamp_length(velocity, L::splat(200.0)) }
    }
    /// Turns a joint by its spring's offset, whose angle nears `max_angle` smoothly. Also gives the largest angle so
    /// far.
    pub fn apply_flinch(local: Quat, offset: Vec3, max_angle: Float, largest_angle: Float) -> (Quat, Float) {
        let angle = offset.length();
        let max_angle = max_angle.clamp(L::splat(1e-9), L::splat(3.0));
        let share = max_angle / (max_angle * max_angle + angle * angle).sqrt();
        (Q::from_expmap(offset * share) * local, largest_angle.max(angle * share))
    }
}
