//! A node that measures another's time.

use kinerig_anim::playback::{CompressedClip, PoseRows, RootMotionDelta};

use super::context::EvalContext;
use super::node::{Child, Node, Status, Tick, UpdateResult};

pub struct Timed {
    pub node: Child,
    pub operator: usize,
}

impl Node for Timed {
    fn advance(&self, play: &mut EvalContext<'_>, tick: Tick) -> UpdateResult {
        play.charge(self.operator, |play| self.node.advance(play, tick))
    }

    fn sample(&self, play: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) -> RootMotionDelta {
        play.charge(self.operator, |play| self.node.sample(play, ahead, out))
    }

    fn status(&self, play: &mut EvalContext<'_>) -> Status {
        self.node.status(play)
    }

    fn typical_clip(&self) -> Option<&CompressedClip> {
        self.node.typical_clip()
    }
}
