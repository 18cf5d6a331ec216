//! One frame of a pose tree.

use std::ops::Range;

use kinerig_math::Real;
use kinerig_playback::{RootMotionDelta, pose};

use super::context::{EvalContext, MAX_FRAME_NUMBER, OutputSlot};
use super::node::{Child, Tick};

/// A longer frame than this many seconds counts as this long.
const MAX_DT: f32 = 3600.0;

/// Offsets are into a character's data, which starts with its pose.
pub struct Tree {
    pub root: Child,
    /// The offset of the number of its frame, which wraps.
    pub frame: u32,
    /// The outputs that something reads: each float's slot in the scratch memory, its offset, and its value while
    /// inactive.
    pub outputs: Vec<(OutputSlot, u32, f32)>,
    /// The flags of the events that it fires.
    pub events: Range<u32>,
    /// Driven channels of declared joints, which the operators after it expect at rest.
    pub channels_to_reset: Vec<Range<u32>>,
}

impl Tree {
    /// Blends its pose into the character's by `weight`, and gives the root's motion.
    pub fn run(&self, eval: &mut EvalContext<'_>, weight: f32, is_fresh: bool) -> RootMotionDelta {
        let frame = &mut eval.data[self.frame as usize];
        // After a pause, the last frame that ran is not the one before this.
        let next = *frame + 1.0 + f32::from(is_fresh);
        *frame = if (1.0..=MAX_FRAME_NUMBER).contains(&next) { next } else { 1.0 };
        eval.frame = *frame;
        eval.dt = Real::min(eval.dt, MAX_DT);
        eval.data[self.events.start as usize..self.events.end as usize].iter_mut().for_each(|flag| *flag = 0.0);
        self.outputs.iter().for_each(|&(slot, _, rest)| eval.set_output(slot, rest));

        let update = self.root.advance(eval, Tick::frame(eval.dt.into(), is_fresh));
        eval.with_pose(|eval, out| {
            eval.begin_sampling(out);
            self.root.sample(eval, 0.0, out);
            if weight < 1.0 {
                eval.with_pose(|eval, below| {
                    eval.read_input(below);
                    pose::mix(eval.set, out, below, 1.0 - weight, true);
                });
            }
            pose::scatter(eval.set, out, bytemuck::cast_slice_mut(&mut eval.data[..10 * eval.layout.joints]));
            eval.layout.store_scalars(out, eval.data);
        });
        for &(slot, offset, rest) in &self.outputs {
            let value = eval.output(slot);
            eval.data[offset as usize] = if value.is_finite() { value.flushed() } else { rest };
        }
        (update.step * weight).finite_or_zero()
    }
}
