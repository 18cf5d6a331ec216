//! Cancels the drift of a learned model.
//!
//! A model jumps several times a second even in a steady gait, and what its blends and the anchor add to the root does
//! not average out. A database needs none of this, since it plays on.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_playback::RootMotionDelta;
use kinerig_runtime::pose_tree::{EvalContext, StateHandle};
use kinerig_solve::ik::clamp_length;
use kinerig_solve::spring::lag_fraction;
use kinerig_solve::steering::SimulationState;

use super::anchor::over_ground;
use super::trajectory::Trajectory;
use crate::bind::PoseNodeContext;

/// The gait is steady while the simulated velocity is within this share of the wanted one, and has been for these
/// seconds. Until then the root lags because the model is still starting or turning.
const STEADY_SHARE: f32 = 0.1;
const SETTLING_TIME: f32 = 0.7;
/// The seconds in which the root aims to make up its lag, and the share of the wanted speed that it may add for that.
const CATCH_UP_TIME: f32 = 0.3;
const MAX_SHARE: f32 = 0.05;
/// The half-life in which a lag is forgotten.
const HALF_LIFE: f32 = 1.0;
/// A character stands while it moves and turns by less than these metres and radians a second.
const STANDING_SPEED: f32 = 0.1;
const STANDING_TURN: f32 = 0.2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// How far the root lags behind the wanted motion, to its left and forward.
    lag: [f32; 2],
    /// For how long the simulated velocity has been near the wanted one.
    settled: f32,
}

pub(super) struct Drift {
    state: StateHandle<State>,
}

/// Whether the character stands as it was asked to, so that any travel of the root is drift. `own` is the model's
/// velocity.
pub(super) fn stands(own: RootMotionDelta, trajectory: &Trajectory, simulation: SimulationState) -> bool {
    trajectory.speed() == 0.0
        && own.distance().max(simulation.speed()) < STANDING_SPEED
        && own.yaw.abs().max(simulation.yaw[1].abs()) < STANDING_TURN
}

impl Drift {
    pub fn new(cx: &PoseNodeContext<'_>) -> Self {
        Self { state: cx.state("drift") }
    }

    pub fn restart(&self, eval: &mut EvalContext<'_>) {
        eval.put(&self.state, State::zeroed());
    }

    /// Takes note of the root's `step` in `dt` seconds.
    pub fn record(
        &self,
        eval: &mut EvalContext<'_>,
        step: RootMotionDelta,
        trajectory: &Trajectory,
        simulation: SimulationState,
        dt: f32,
    ) {
        let wanted = over_ground(trajectory.desired_motion().velocity);
        let simulated = over_ground(simulation.velocity.map_each(|axis| axis[0]));
        let is_near = (simulated - wanted).length() < STEADY_SHARE * wanted.length();
        let last = eval.get(&self.state);
        let settled = if is_near { (last.settled + dt).min(SETTLING_TIME) } else { 0.0 };
        let lag = over_ground(last.lag) * (1.0 - lag_fraction(dt, HALF_LIFE));
        let lag = lag + simulated * dt - over_ground([step.x, step.z]);
        let lag = clamp_length(lag, MAX_SHARE * CATCH_UP_TIME * wanted.length());
        let counts = settled >= SETTLING_TIME && lag.length().is_finite();
        eval.put(&self.state, State { lag: if counts { [lag.x, lag.z] } else { [0.0; 2] }, settled });
    }

    /// The motion that the rate and the turn aim for, so as to make up the lag.
    pub fn aim(&self, eval: &EvalContext<'_>, mut simulation: SimulationState) -> SimulationState {
        let simulated = over_ground(simulation.velocity.map_each(|axis| axis[0]));
        let added = over_ground(eval.get(&self.state).lag) * (1.0 / CATCH_UP_TIME);
        simulation.velocity[0][0] += added.x;
        simulation.velocity[1][0] += added.z;
        simulation.yaw[0] += simulated.cross(added).y / simulated.dot(simulated).max(1e-6);
        simulation
    }
}
