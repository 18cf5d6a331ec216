//! What a pose operator is at run time.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use kinerig_playback::{CompressedClip, PoseRows, RootMotionDelta};

use super::context::EvalContext;

pub type Child = Arc<dyn Node>;

/// A pose operator at run time. Its state is in the character's data, and all zeros must be a valid state.
pub trait Node: Send + Sync {
    /// Reads its ports, moves its clocks and those of its active children, and fires events.
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult;

    /// Samples its pose, extrapolated `ahead` seconds from the time that it was advanced to. It overwrites the joints
    /// and the contacts of `out`, and those other scalars that it has a value for. While [`EvalContext::is_capturing`]
    /// it gives the root's velocity.
    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta;

    /// Where it is in its clip, or in that of its leading child.
    fn status(&self, eval: &mut EvalContext<'_>) -> Status;

    /// Whether a port sets its time in each frame.
    fn is_driven(&self) -> bool {
        false
    }

    /// The phase that a port gives it: now if it [is driven](Node::is_driven), and else when it starts.
    fn given_phase(&self, _: &mut EvalContext<'_>) -> Option<f64> {
        None
    }

    /// A clip that represents this node when the phases of cycles are aligned at bind.
    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        None
    }
}

/// See [`Node::typical_clip`].
#[derive(Clone, Copy)]
pub struct TypicalClip<'a> {
    pub clip: &'a CompressedClip,
    /// How many of the node's cycles the clip lasts.
    pub cycles: u32,
}

/// Where a node that was inactive begins.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Beginning,
    /// At this share of its cycle.
    Phase(f64),
}

/// The time step and playback settings that a parent node passes to a child.
#[derive(Clone, Copy)]
pub struct Tick {
    /// In real seconds.
    pub dt: f64,
    /// The seconds of the frame that lie before it.
    pub elapsed: f64,
    /// A factor on the speed of clips.
    pub rate: f64,
    /// Cycles a second, in place of a clip's own speed and of `rate`, to keep it in phase with others.
    pub tempo: Option<f64>,
    pub start: Option<Start>,
    /// Whether its events reach the host.
    pub fires_events: bool,
}

impl Tick {
    pub fn frame(dt: f64, starts: bool) -> Self {
        Self { dt, elapsed: 0.0, rate: 1.0, tempo: None, start: starts.then_some(Start::Beginning), fires_events: true }
    }

    /// A time slice of this tick, which continues from where the node is.
    pub fn slice(self, dt: f64) -> Self {
        Self { dt, start: None, ..self }
    }

    /// The last `dt` seconds of this tick.
    pub fn last(self, dt: f64) -> Self {
        Self { dt, elapsed: self.elapsed + (self.dt - dt), ..self }
    }

    /// A tick that starts a node at `start`, and advances no time.
    pub fn entering(self, start: Start) -> Self {
        Self { dt: 0.0, start: Some(start), ..self }
    }

    pub fn firing_events_if(self, fires_events: bool) -> Self {
        Self { fires_events: self.fires_events && fires_events, ..self }
    }
}

/// What [`Node::advance`] returns.
#[derive(Clone, Copy, Default)]
pub struct UpdateResult {
    pub step: RootMotionDelta,
    /// The share of the playing animation that was replaced by another in this tick, where 1 is all of it.
    pub replaced_share: f32,
}

impl UpdateResult {
    pub fn then(self, next: Self) -> Self {
        Self { step: self.step.then(next.step), replaced_share: self.replaced_share + next.replaced_share }
    }

    pub fn mix(self, other: Self, t: f32) -> Self {
        Self {
            step: self.step.mix(other.step, t),
            replaced_share: self.replaced_share + (other.replaced_share - self.replaced_share) * t,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Status {
    /// The seconds that a cycle or a whole clip takes at rate 1; 0 if it has no length.
    pub period: f64,
    /// The share of that which has passed.
    pub phase: f64,
    /// Real seconds until the end of the cycle or clip, at its present speed.
    pub remaining: f64,
    pub is_loop: bool,
}

impl Status {
    /// The status of a node that plays no clip.
    pub const ENDLESS: Self = Self { period: 0.0, phase: 0.0, remaining: f64::INFINITY, is_loop: true };
}

/// A time with 48 bits of precision, stored as two floats of a character's data.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Clock([f32; 2]);

impl Clock {
    pub fn new(value: f64) -> Self {
        let high = value as f32;
        Self([high, (value - f64::from(high)) as f32])
    }

    pub fn get(self) -> f64 {
        f64::from(self.0[0]) + f64::from(self.0[1])
    }
}
