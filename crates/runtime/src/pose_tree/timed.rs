//! A node that measures another's time.

use kinerig_playback::{PoseRows, RootMotionDelta};

use super::context::EvalContext;
use super::node::{Child, Node, Status, Tick, TypicalClip, UpdateResult};

pub struct Timed {
    pub node: Child,
    pub operator: usize,
}

impl Node for Timed {
    fn advance(&self, eval: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        eval.time_operator(self.operator, |eval| self.node.advance(eval, tick))
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        eval.time_operator(self.operator, |eval| self.node.sample(eval, ahead, out))
    }

    fn status(&self, eval: &mut EvalContext<'_>) -> Status {
        self.node.status(eval)
    }

    fn is_driven(&self) -> bool {
        self.node.is_driven()
    }

    fn given_phase(&self, eval: &mut EvalContext<'_>) -> Option<f64> {
        self.node.given_phase(eval)
    }

    fn typical_clip(&self) -> Option<TypicalClip<'_>> {
        self.node.typical_clip()
    }
}
