//! Feedback on playback rate and steering, from what an animation is seen to do.
//!
//! It measures in the animation's own time, where a stride has one duration and covers one distance whatever the
//! playback rate. The mean over a stride is then free of the speed's variation within a stride and of the controller's
//! past output, so the loop cannot oscillate.

use bytemuck::{Pod, Zeroable};
use kinerig_math::Real;
use kinerig_playback::RootMotionDelta;

use crate::spring::lag_fraction;

/// The seconds of animation between two decisions.
pub const TICK: f64 = 1.0 / 30.0;
const BINS: usize = 64;
/// The window, in seconds of animation, for what has no cycle that could be a stride.
const DEFAULT_WINDOW: f64 = 1.5;
/// Older bins are ignored once this much of the blend has been replaced by other animation since.
const STALE_NOVELTY: f32 = 0.3;
/// Below this many metres a second an animation plays in place.
const IN_PLACE_SPEED: f32 = 0.02;
const RATE_HALF_LIFE: f32 = 0.08;
const STEER_HALF_LIFE: f32 = 0.1;
/// The weight of the first guess at the steering gain, which is that a unit of steering turns a radian a second.
const PRIOR_WEIGHT: f32 = 0.01;
/// The most weight that past ticks have in the fit of the steering gain.
const MAX_HISTORY_WEIGHT: f32 = 2.0;
const SLIP_HALF_LIFE: f32 = 0.05;

/// What the animation did in one tick.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Bin {
    step: RootMotionDelta,
    steer: f32,
    novelty: f32,
}

#[derive(Clone, Copy)]
pub struct Goal {
    pub speed: f32,
    pub turn: Option<f32>,
    /// The least and the greatest rate.
    pub rates: [f32; 2],
    /// The size of the character, by which its animation's distances are multiplied.
    pub scale: f32,
}

/// The controller's state and outputs. They stay finite as long as its inputs are finite and bounded.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpeedController {
    pub rate: f32,
    /// Within ±1.
    pub steer: f32,
    /// What the last stride yielded at the present rate, in metres and radians a second.
    pub speed: f32,
    pub turn: f32,
    /// 1 while the goal is out of reach.
    pub limited: f32,
    /// The tick under way, and the real seconds that it has taken.
    current: Bin,
    elapsed: f32,
    /// Recent velocities: the animation's own, and what the host has added.
    own_velocity: RootMotionDelta,
    slip: RootMotionDelta,
    /// The steering after the lag with which a blend space follows it.
    lagged_steer: f32,
    /// Slow running means of steering and turn.
    running_means: [f32; 2],
    /// The sums of a least-squares fit of turn to steering, each taken from its running mean.
    sums: [f32; 2],
    newest: f32,
    filled: f32,
    bins: [Bin; BINS],
}

impl SpeedController {
    pub fn restart(&mut self) {
        *self = Self { rate: 1.0, sums: [PRIOR_WEIGHT; 2], ..Self::zeroed() };
    }

    /// Takes in what the animation did in `dt` real seconds.
    pub fn observe(&mut self, step: RootMotionDelta, novelty: f32, dt: f32) {
        self.current.step = (self.current.step + step).finite_or_zero();
        self.current.novelty = (self.current.novelty + novelty).min(1.0);
        self.elapsed = (self.elapsed + dt).min(60.0);
    }

    /// Takes in a past frame of `dt` seconds in which the animation moved by `own` and the host by a further `slip`.
    pub fn observe_host(&mut self, own: RootMotionDelta, slip: RootMotionDelta, dt: f32) {
        // A teleport says nothing of how well the feet grip, so the slip is bounded. A host that moves the root only
        // now and then catches up by a few frames at most.
        let slip = slip * (8.0 * own.distance() / slip.distance()).min(1.0);
        let blend = |mean: RootMotionDelta, step: RootMotionDelta| {
            mean.mix(step * (1.0 / dt), lag_fraction(dt, SLIP_HALF_LIFE)).finite_or_zero()
        };
        self.own_velocity = blend(self.own_velocity, own);
        self.slip = blend(self.slip, slip);
    }

    /// The mean over those of the last `window` ticks that are not stale, and the fraction of the window that they
    /// cover.
    fn mean(&self, window: f32) -> (Bin, f32) {
        let mut sum = Bin::default();
        let mut used = 0.0;
        for age in 0..(self.filled as usize).min(BINS) {
            let bin = self.bins[(self.newest as usize % BINS + BINS - age) % BINS];
            let part = (window - used).min(1.0);
            if part <= 0.0 || sum.novelty >= STALE_NOVELTY {
                break;
            }
            sum = Bin {
                step: sum.step + bin.step * part,
                steer: sum.steer + bin.steer * part,
                novelty: sum.novelty + bin.novelty,
            };
            used += part;
        }
        (
            Bin { step: (sum.step * (1.0 / (used * TICK as f32))).finite_or_zero(), steer: sum.steer / used, ..sum },
            used / window,
        )
    }

    /// The turn that a unit of steering yields in a second of animation, of either sign.
    fn update_steering_gain(&mut self, steer: f32, turn: f32, confidence: f32) -> f32 {
        let running_means = if self.filled > 1.0 { self.running_means } else { [steer, turn] };
        let steer_change = steer - running_means[0];
        let change = turn - running_means[1];
        self.running_means = [running_means[0] + steer_change * 0.05, running_means[1] + change * 0.05];
        let sums = [
            self.sums[0] + steer_change * change * confidence,
            self.sums[1].max(PRIOR_WEIGHT) + steer_change * steer_change * confidence,
        ];
        self.sums = sums.map(|sum| sum * (MAX_HISTORY_WEIGHT / sums[1]).min(1.0));
        (sums[0] / sums[1]).abs().clamp(0.2, 30.0).copysign(sums[0])
    }

    /// Ends a tick. `period` is the length of the animation's cycle, or 0.
    pub fn end_tick(&mut self, goal: Goal, period: f64) {
        self.newest = ((self.newest as usize % BINS + 1) % BINS) as f32;
        self.filled = (self.filled + 1.0).clamp(1.0, BINS as f32);
        self.lagged_steer += (self.steer - self.lagged_steer) * lag_fraction(self.elapsed, STEER_HALF_LIFE);
        self.bins[self.newest as usize] = Bin { steer: self.lagged_steer, ..std::mem::take(&mut self.current) };
        let window = if (0.2..=(BINS - 1) as f64 * TICK).contains(&period) { period } else { DEFAULT_WINDOW };
        let (mean, coverage) = self.mean((window / TICK) as f32);
        // The speed varies within a stride, so a mean over part of one counts for less.
        let elapsed = std::mem::take(&mut self.elapsed) * (2.0 * coverage).clamp(0.1, 1.0);

        let own = self.own_velocity.distance();
        let grip = if own > IN_PLACE_SPEED { ((self.own_velocity + self.slip).distance() / own).min(4.0) } else { 1.0 };
        let natural_speed = (mean.step.distance() * goal.scale * grip).min(1e6);
        let is_in_place = mean.step.distance() < IN_PLACE_SPEED;
        let wanted = if is_in_place { 1.0 } else { goal.speed / natural_speed.max(1e-6) };
        let reachable = wanted.max(goal.rates[0]).min(goal.rates[1]);
        self.rate += (reachable - self.rate) * lag_fraction(elapsed, RATE_HALF_LIFE);
        let mut is_limited = if is_in_place { goal.speed > IN_PLACE_SPEED } else { wanted != reachable };

        let turn = (mean.step.yaw + self.slip.yaw / self.rate).clamp(-1e6, 1e6);
        if let Some(goal) = goal.turn {
            let wanted = mean.steer + (goal / self.rate - turn) / self.update_steering_gain(mean.steer, turn, coverage);
            self.steer += (Real::clamp(wanted, -1.0, 1.0) - self.steer) * lag_fraction(elapsed, STEER_HALF_LIFE);
            is_limited |= wanted.abs() > 1.0 && self.steer.abs() > 0.9;
        }
        self.speed = natural_speed * self.rate;
        self.turn = turn * self.rate;
        self.limited = is_limited.into();
    }
}
