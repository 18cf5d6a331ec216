//! Moves tracks from the lanes that they are decoded in to those of their joints.

use std::ops::Range;

use kinerig_math::{Integers, Lane16, WIDTH};

use crate::joint_map::JointMap;
use crate::pose::{Block, Blocks};

/// Where a transform has its rotation, its translation and its scale. Tracks are stored in this order.
pub(super) const CHANNELS: [Range<usize>; 3] = [3..7, 0..3, 7..10];

/// Those of a group of sixteen tracks that are of one channel and go to one block of the host's pose.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// For each joint of the block, the lane of its track, or −1.
    lanes: [i8; WIDTH],
    block: u32,
    /// The channel's first float in a transform.
    first_float: u8,
    pub is_last_of_group: bool,
}

/// Appends the placements of tracks, of which `counts` has how many there are of each channel. Every group gets at
/// least one, and those of its rotations come first.
pub(super) fn add_placements(placements: &mut Vec<Placement>, counts: [u32; 3], joints: &[u32], map: &JointMap) {
    let rotations = counts[0] as usize;
    let translations = rotations + counts[1] as usize;
    for (group, joints) in joints.chunks(WIDTH).enumerate() {
        let first = placements.len();
        for (lane, &joint) in joints.iter().enumerate() {
            let Some(host) = map.host_joint(joint as usize) else { continue };
            let track = group * WIDTH + lane;
            let first_float =
                CHANNELS[usize::from(track >= rotations) + usize::from(track >= translations)].start as u8;
            let block = (host / WIDTH) as u32;
            let is_same = |other: &Placement| other.block == block && other.first_float == first_float;
            let index = placements[first..].iter().rposition(is_same).map_or(placements.len(), |index| first + index);
            if index == placements.len() {
                placements.push(Placement { block, first_float, ..Placement::NOWHERE });
            }
            placements[index].lanes[host % WIDTH] = lane as i8;
        }
        if placements.len() == first {
            placements.push(Placement::NOWHERE);
        }
        let last = placements.len() - 1;
        placements[last].is_last_of_group = true;
    }
}

impl Placement {
    const NOWHERE: Self = Self { lanes: [-1; WIDTH], block: u32::MAX, first_float: 0, is_last_of_group: false };

    #[inline(always)]
    pub fn is_rotation(&self) -> bool {
        usize::from(self.first_float) == CHANNELS[0].start
    }

    #[inline(always)]
    pub fn is_wanted(&self, wanted: Blocks) -> bool {
        wanted.has(self.block as usize)
    }

    /// Writes the components of its tracks, in the host's axes.
    #[inline(always)]
    pub fn write<L: Lane16, const N: usize>(&self, components: [L; N], map: &JointMap, blocks: &mut [Block]) {
        let Some(block) = blocks.get_mut(self.block as usize) else { return };
        let lanes = L::Integers::from_bytes(&self.lanes);
        let targets = &map.0.floats[self.first_float.into()..][..N];
        for index in 0..N {
            let (float, factor) = targets[index];
            let value = components[index].permuted(lanes) * factor;
            block[float] = L::from_bits(lanes).choose(L::load(&block[float]), value).to_row();
        }
    }
}
