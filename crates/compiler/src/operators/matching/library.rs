//! What motion matching takes its poses from: databases, or a learned model.

use kinerig_anim::matching::MAX_FEET;
use kinerig_anim::playback::{Chain, PoseRows, RootMotionDelta};
use kinerig_math::WideRow;
use kinerig_runtime::pose_tree::EvalContext;

use super::query::QueryInput;

/// What a library did in a slice of time.
#[derive(Default)]
pub(super) struct Advance {
    /// The playing clip's own root motion, and what clips that are fading out add to it.
    pub(crate) own: RootMotionDelta,
    pub(crate) fading: RootMotionDelta,
    /// How planted each foot is, within 0…1.
    pub(crate) contacts: [f32; MAX_FEET],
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
