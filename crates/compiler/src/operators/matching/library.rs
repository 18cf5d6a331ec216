//! What motion matching takes its poses from: databases, or a learned model.

use bytemuck::{Pod, Zeroable};
use kinerig_math::WideRow;
use kinerig_playback::matching::MAX_FEET;
use kinerig_playback::{Chain, PoseRows, RootMotionDelta};
use kinerig_runtime::pose_tree::EvalContext;

use super::query::QueryInput;

/// What a library did in a slice of time.
#[derive(Clone, Copy, Default)]
pub(super) struct Advance {
    /// The playing clip's own root motion, and what clips that are fading out add to it.
    pub(crate) own: RootMotionDelta,
    pub(crate) fading: RootMotionDelta,
    /// How planted each foot is, within 0…1.
    pub(crate) contacts: [f32; MAX_FEET],
}

/// What the character is asked for.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    /// To the left of the wanted facing, and along it.
    pub(crate) velocity: [f32; 2],
    /// The wanted facing, as an angle to the left of the present one.
    pub(crate) yaw: f32,
}

/// What the playing clip is about to do, at rate 1.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// The furthest that it turns to the right, which is negative, and to the left.
    pub(crate) turns: [f32; 2],
    /// Its speed in a moment, if it is a capture whose speed drifts about the wanted one.
    pub(crate) drifting_speed: Option<f32>,
}

/// How the nearest motion that there is stands in for the wanted one. All zeros mean that it needs no change.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pace {
    /// The share by which the wanted speed exceeds that of the motion.
    pub(crate) excess: f32,
    /// How far to the left of the wanted facing the character must face for the motion to go the wanted way.
    pub(crate) turn: f32,
}

impl Pace {
    /// The wanted speed over that of the motion.
    pub(crate) fn stretch(self) -> f32 {
        (1.0 + self.excess).max(0.01)
    }
}

/// The result of a search.
pub(super) struct Choice<J> {
    /// Where to jump, or `None` to keep playing.
    pub(crate) jump: Option<J>,
    /// How long the jump takes to blend, and whether the current pose must be inertialized.
    pub(crate) duration: f32,
    pub(crate) inertializes: bool,
    pub(crate) cost: f32,
}

/// A source of poses that can be searched and played.
pub(super) trait Library: Send + Sync + 'static {
    type Jump;
    /// Whether it keeps jumping in a steady gait, so that the root strays from the wanted motion.
    const DRIFTS: bool = false;

    fn feet(&self) -> &[Chain];
    /// How many seconds of the past its queries look at.
    fn history_duration(&self) -> f32;
    /// Whether a query may need bones measured on the character, whatever the operator's `query` says.
    fn measures_bones(&self) -> bool;
    /// How many seconds it can keep playing at rate 1.
    fn remaining(&self, eval: &mut EvalContext<'_>) -> f64;
    /// Whether the playing pose is no longer allowed.
    fn is_filtered_out(&self, eval: &mut EvalContext<'_>) -> bool;
    fn search(&self, eval: &mut EvalContext<'_>, query: &QueryInput<'_>) -> Choice<Self::Jump>;
    /// Starts playing from the result of a search. With `is_cut`, nothing fades out.
    fn jump(&self, eval: &mut EvalContext<'_>, jump: Self::Jump, is_cut: bool);
    fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, rate: f64) -> Advance;
    /// Samples the playing pose without any fade, `ahead` seconds of its own time from now.
    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows);
    /// The playing pose's root velocity at rate 1.
    fn velocity(&self, eval: &EvalContext<'_>) -> RootMotionDelta;

    /// Sets the goal of the next search. `elapsed` is the time to count since the last, or `None` at the start.
    fn aim(&self, _eval: &mut EvalContext<'_>, _wish: Wish, _elapsed: Option<f32>) -> Pace {
        Pace::zeroed()
    }

    /// `None` if it cannot see ahead.
    fn outlook(&self, _eval: &EvalContext<'_>) -> Option<Outlook> {
        None
    }

    fn is_fading(&self, _eval: &EvalContext<'_>) -> bool {
        false
    }

    /// Like [`Library::sample`], with what is fading out. `ahead` is in real seconds.
    fn sample_faded(
        &self,
        eval: &mut EvalContext<'_>,
        ahead: f32,
        rate: f32,
        _profile: &[WideRow],
        out: &mut PoseRows,
    ) {
        self.sample(eval, ahead * rate, out);
    }

    /// Writes the playing clip to the character's states, and gives the time in that clip.
    fn publish_state(&self, _eval: &mut EvalContext<'_>) -> f32 {
        0.0
    }
}
