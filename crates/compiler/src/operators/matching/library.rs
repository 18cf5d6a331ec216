//! What motion matching takes its poses from: databases, or a learned model.

use kinerig_anim::matching::MOST_FEET;
use kinerig_anim::playback::{Chain, PoseRows, RootMotionDelta};
use kinerig_math::WideRow;
use kinerig_runtime::pose_tree::EvalContext;

use super::query::QueryInput;

/// What a library did in a slice of time.
#[derive(Default)]
pub(super) struct Stride {
    /// The playing clip's own root motion, and what clips that are fading out add to it.
    pub(crate) own: RootMotionDelta,
    pub(crate) fading: RootMotionDelta,
    /// How planted each foot is, within 0…1.
    pub(crate) contacts: [f32; MOST_FEET],
}

/// How a library came to choose a pose.
pub(super) struct Choice<J> {
    /// `None` to play on.
    pub(crate) jump: Option<J>,
    /// How long the jump takes to blend, and whether what shows now must be inertialized.
    pub(crate) duration: f32,
    pub(crate) inertializes: bool,
    pub(crate) cost: f32,
}

pub(super) trait Library: Send + Sync + 'static {
    type Jump;

    fn feet(&self) -> &[Chain];
    /// How many seconds of the past its queries look at.
    fn memory(&self) -> f32;
    /// Whether a query may need bones measured on the character, whatever the operator's `query` says.
    fn measures_bones(&self) -> bool;
    /// The seconds that it can play on at rate 1.
    fn remaining(&self, eval: &mut EvalContext<'_>) -> f64;
    /// Whether the playing pose is no longer allowed.
    fn is_refused(&self, eval: &mut EvalContext<'_>) -> bool;
    fn search(&self, eval: &mut EvalContext<'_>, ask: &QueryInput<'_>) -> Choice<Self::Jump>;
    /// With `is_cut`, nothing fades out.
    fn jump(&self, eval: &mut EvalContext<'_>, jump: Self::Jump, is_cut: bool);
    fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, rate: f64) -> Stride;
    /// The playing pose alone, `ahead` seconds of its own time on, and its root's velocity at rate 1.
    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows);
    fn velocity(&self, eval: &EvalContext<'_>) -> RootMotionDelta;

    fn is_fading(&self, _play: &EvalContext<'_>) -> bool {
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

    /// Shows what is playing, and gives its time.
    fn show(&self, _play: &mut EvalContext<'_>) -> f32 {
        0.0
    }
}
