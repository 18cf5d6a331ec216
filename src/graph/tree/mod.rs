//! The pose operators under one `set-pose`, run a character at a time.
//!
//! A frame first advances the active [`Node`]s, which is cheap and may be done in several slices of time, and then
//! samples them once. A branch that is not active is never visited, and neither are the expressions on its ports.

mod node;
mod play;
mod port;
mod stock;
mod timed;

use std::ops::Range;

pub(crate) use node::{Child, Clock, Moved, Node, Start, Status, Tick};
pub(crate) use play::{Held, Play, Room, RoomPlan, Shown};
pub(crate) use port::{LOCALS, Load, Port};
pub use stock::Asset;
pub(crate) use stock::{AssetInput, Holder, Recipe, RecipeId, Stock};
pub(crate) use timed::Timed;

use crate::anim::playback::{Compass, PoseRows, Twist, pose};
use crate::math::Real;

/// A longer frame than this many seconds counts as this long.
const LONGEST_FRAME: f32 = 3600.0;
/// Frames are numbered from 1 to this, and then from 1 again. Floats count whole numbers exactly this far.
const LAST_FRAME: f32 = 16_000_000.0;

/// Offsets are into a character's data, which starts with its pose.
pub(crate) struct Tree {
    pub root: Child,
    /// The offset of the number of its frame, which wraps.
    pub frame: u32,
    /// The outputs that something reads: each float's place in the room, its offset, and its value while inactive.
    pub outputs: Vec<(Shown, u32, f32)>,
    /// The flags of the events that it fires.
    pub events: Range<u32>,
    /// Driven channels of declared joints, which the operators after it expect at rest.
    pub rested: Vec<Range<u32>>,
}

/// Where the joints and scalars of a pose are in a character's data.
#[derive(Default)]
pub(crate) struct PoseLayout {
    pub joints: usize,
    pub morphs: Range<usize>,
    pub curves: Vec<u32>,
    pub root: usize,
    pub compass: Compass,
}

impl PoseLayout {
    pub fn load_scalars(&self, data: &[f32], rows: &mut PoseRows) {
        let (morphs, curves) = rows.scalars_mut().split_at_mut(self.morphs.len());
        morphs.iter_mut().zip(&data[self.morphs.clone()]).for_each(|(to, from)| *to = *from);
        curves.iter_mut().zip(&self.curves).for_each(|(to, &offset)| *to = data[offset as usize]);
    }

    fn store_scalars(&self, rows: &mut PoseRows, data: &mut [f32]) {
        let offsets = self.morphs.clone().chain(self.curves.iter().map(|&offset| offset as usize));
        for (offset, &value) in offsets.zip(&*rows.scalars_mut()).filter(|(_, value)| value.is_finite()) {
            data[offset] = value + 0.0;
        }
    }
}

impl Tree {
    /// Blends its pose into the character's by `weight`, and gives the root's motion.
    pub fn run(&self, play: &mut Play<'_>, weight: f32, is_fresh: bool) -> Twist {
        let frame = &mut play.data[self.frame as usize];
        // After a pause, the last frame that ran is not the one before this.
        let next = *frame + 1.0 + f32::from(is_fresh);
        *frame = if (1.0..=LAST_FRAME).contains(&next) { next } else { 1.0 };
        (play.frame, play.dt) = (*frame, play.dt.lesser(LONGEST_FRAME));
        play.data[self.events.start as usize..self.events.end as usize].iter_mut().for_each(|flag| *flag = 0.0);
        self.outputs.iter().for_each(|&(shown, _, rest)| play.show(shown, rest));

        let moved = self.root.advance(play, Tick::frame(play.dt.into(), is_fresh));
        play.with_pose(|play, out| {
            play.begin_sampling(out);
            self.root.sample(play, 0.0, out);
            if weight < 1.0 {
                play.with_pose(|play, below| {
                    play.read_input(below);
                    pose::mix(play.set, out, below, 1.0 - weight, true);
                });
            }
            pose::scatter(play.set, out, bytemuck::cast_slice_mut(&mut play.data[..10 * play.layout.joints]));
            play.layout.store_scalars(out, play.data);
        });
        for &(shown, offset, rest) in &self.outputs {
            let value = play.shown(shown);
            play.data[offset as usize] = if value.is_finite() { value + 0.0 } else { rest };
        }
        (moved.step * weight).finite_or_zero()
    }
}
