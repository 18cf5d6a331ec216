//! Kernels for: A flinch: an impulse turns the joints above it, and springs take them back to the animation.

use std::f32::consts::TAU;

use kinerig_math::{Q, V3};
use kinerig_runtime::executor::{Bool, Float, Quat, Vec3, kernel, record};
use kinerig_solve::ik::at_most;
use kinerig_solve::physics::oscillator::Decay;

/// A joint's rotation vector and its velocity, in its parent's axes.
#[derive(Clone, Copy)]
pub struct Swing<R> {
    pub offset: V3<R>,
    pub velocity: V3<R>,
}

record! {
    pub struct SwingSlots for Swing { offset: Vec3, velocity: Vec3 }
    pub struct DecaySlots for Decay { offset: (Float, Float), velocity: (Float, Float) }
}

kernel! {
    pub fn decay(frequency: Float, ratio: Float, dt: Float) -> DecaySlots { Decay::new(frequency * TAU, ratio, dt) }
    /// Adds a joint's lever to the symmetric matrix that takes a force at the point to its velocity.
    pub fn with_lever(sum: (Vec3, Vec3), point: Vec3, joint: Vec3) -> (Vec3, Vec3) {
        let r = point - joint;
        (sum.0 + V3::splat(V3::ONE) * r.dot(r) - r.times(r), sum.1 - V3::new(r.y * r.z, r.z * r.x, r.x * r.y))
    }
    /// By damped least squares, since a straight limb cannot give way along itself.
    pub fn force(sum: (Vec3, Vec3), velocity: Vec3, is_hit: Bool) -> Vec3 {
        let d = sum.0 + V3::splat(V3::ONE) * ((sum.0.x + sum.0.y + sum.0.z) * 0.01 + 1e-8);
let o = sum.1;
        let x = V3::new(d.x, o.z, o.y);
let y = V3::new(o.z, d.y, o.x);
let z = V3::new(o.y, o.x, d.z);
        let force = kinerig_math::Affine { x, y, z, origin: x }.inverse_vector(velocity);
        V3::select(is_hit & force.dot(force).is_finite(), force, V3::splat(V3::ZERO))
    }
    pub fn with_torque(sum: Vec3, point: Vec3, joint: Vec3, force: Vec3) -> Vec3 { sum + (point - joint).cross(force) }
    pub fn lagging(sum: Vec3, above: Vec3, lag: Float) -> Vec3 { sum - above * lag.clamp(L::splat(0.0), L::splat(1.0)) }
    pub fn swung(last: SwingSlots, decay: DecaySlots, parent: Quat, kick: Vec3) -> SwingSlots {
        let (offset, velocity) = decay.applied(last.offset, last.velocity);
        let velocity = velocity + parent.conjugate().rotate(kick);
        Swing { offset: at_most(offset, L::splat(10.0)), velocity: at_most(velocity, L::splat(200.0)) }
    }
    /// The angle nears its limit smoothly.
    pub fn flinched(local: Quat, offset: Vec3, most: Float, widest: Float) -> (Quat, Float) {
        let angle = offset.length();
let most = most.clamp(L::splat(1e-9), L::splat(3.0));
        let share = most / (most * most + angle * angle).sqrt();
        (Q::from_expmap(offset * share) * local, widest.max(angle * share))
    }
}
