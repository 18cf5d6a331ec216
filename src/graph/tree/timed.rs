//! A node that measures another's time.

use super::{Child, Moved, Node, Play, Status, Tick};
use crate::anim::playback::{Playable, PoseRows, Twist};

pub(crate) struct Timed {
    pub node: Child,
    pub operator: usize,
}

impl Node for Timed {
    fn advance(&self, play: &mut Play<'_>, tick: Tick) -> Moved {
        play.charge(self.operator, |play| self.node.advance(play, tick))
    }

    fn sample(&self, play: &mut Play<'_>, ahead: f32, out: &mut PoseRows) -> Twist {
        play.charge(self.operator, |play| self.node.sample(play, ahead, out))
    }

    fn status(&self, play: &mut Play<'_>) -> Status {
        self.node.status(play)
    }

    fn typical_clip(&self) -> Option<&Playable> {
        self.node.typical_clip()
    }
}
