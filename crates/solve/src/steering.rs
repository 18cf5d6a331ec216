//! The simulated body of motion matching. It follows a desired velocity and facing on springs, which predicts a
//! trajectory.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use kinerig_math::{Real, V3};
use kinerig_playback::RootMotionDelta;

use crate::spring;

/// The simulated body's velocity and facing, in the axes of the character's root.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SimulationState {
    /// To the left and forward, each with its rate of change.
    pub velocity: [[f32; 2]; 2],
    /// The facing and its rate of change.
    pub yaw: [f32; 2],
}

/// What a [`SimulationState`] is asked for, in the same axes.
#[derive(Clone, Copy)]
pub struct DesiredMotion {
    pub velocity: [f32; 2],
    pub yaw: f32,
    /// The stiffness of the velocity's spring and of the facing's.
    pub stiffness: [f32; 2],
}

/// The same angle within ±180°.
pub fn wrap_angle(angle: f32) -> f32 {
    angle - TAU * Real::round_ties_even(angle / TAU)
}

/// A vector over the ground, in axes that have turned left by `yaw`.
pub fn relative_to_yaw([x, z]: [f32; 2], yaw: f32) -> [f32; 2] {
    let (sine, cosine) = Real::sin_cos(yaw);
    [x * cosine - z * sine, z * cosine + x * sine]
}

impl SimulationState {
    /// The state `dt` later, and the displacement in that time.
    pub fn after(self, desired: DesiredMotion, dt: f32) -> (Self, [f32; 2]) {
        let mut next = self;
        let mut displacement = [0.0; 2];
        let [rate, turn_rate] = desired.stiffness;
        for (axis, displacement) in displacement.iter_mut().enumerate() {
            let before = (self.velocity[axis][0] - desired.velocity[axis], self.velocity[axis][1]);
            let after = spring::advance(before, rate, dt);
            next.velocity[axis] = [desired.velocity[axis] + after.0, after.1];
            // The spring's own equation gives the integral of its offset.
            *displacement =
                desired.velocity[axis] * dt + ((before.1 - after.1) / rate + 2.0 * (before.0 - after.0)) / rate;
        }
        let gap = wrap_angle(self.yaw[0] - desired.yaw);
        let after = spring::advance((gap, self.yaw[1]), turn_rate, dt);
        next.yaw = [self.yaw[0] - gap + after.0, after.1];
        (next, displacement)
    }

    /// The move to where it will be at `time`, if it is at `start` now.
    pub fn predict(self, desired: DesiredMotion, start: [f32; 2], time: f32) -> RootMotionDelta {
        let (then, [x, z]) = self.after(desired, time);
        RootMotionDelta::along(V3::new(start[0] + x, 0.0, start[1] + z), 0.0, wrap_angle(then.yaw[0]))
    }

    /// The same state in axes that have turned left by `yaw`.
    pub fn relative_to_yaw(self, yaw: f32) -> Self {
        let [[x, z], [dx, dz]] = [0, 1].map(|order| relative_to_yaw(self.velocity.map(|axis| axis[order]), yaw));
        Self { velocity: [[x, dx], [z, dz]], yaw: [wrap_angle(self.yaw[0] - yaw), self.yaw[1]] }
    }

    pub fn speed(self) -> f32 {
        V3::new(self.velocity[0][0], 0.0, self.velocity[1][0]).length()
    }
}
