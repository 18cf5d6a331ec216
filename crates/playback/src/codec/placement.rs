//! Moves tracks from the lanes that they are decoded in to those of their joints.

use std::ops::Range;

use kinerig_math::{Integers, Lane16, WIDTH, WideRow};

use crate::joint_map::JointMap;
use crate::pose::Block;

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
    /// In a group's first placement: how many the group has, and how many of those are of rotations.
    count: u8,
    rotations: u8,
}

/// Takes the placements of the next group: those of its rotations, and the others.
#[inline(always)]
pub(super) fn next_group<'a>(placements: &mut &'a [Placement]) -> Option<(&'a [Placement], &'a [Placement])> {
    let first = placements.first()?;
    placements.split_off(..first.count.into())?.split_at_checked(first.rotations.into())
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
        let is_rotation = |placement: &&Placement| usize::from(placement.first_float) == CHANNELS[0].start;
        placements[first].rotations = placements[first..].iter().filter(is_rotation).count() as u8;
        placements[first].count = (placements.len() - first) as u8;
    }
}

impl Placement {
    const NOWHERE: Self = Self { lanes: [-1; WIDTH], block: u32::MAX, first_float: 0, count: 0, rotations: 0 };

    /// The components of its channel in the host's axes.
    #[inline(always)]
    pub fn converted<L: Lane16, const N: usize>(&self, components: [L; N], map: &JointMap) -> [L; N] {
        let Some(sources) = &map.0.floats else { return components };
        let first = usize::from(self.first_float);
        let mut converted = components;
        for index in 0..N {
            let (source, factor) = sources[first + index];
            converted[index] = components[source - first] * factor;
        }
        converted
    }

    #[inline(always)]
    pub fn write<L: Lane16, const N: usize>(&self, components: [L; N], blocks: &mut [Block]) {
        let Some(block) = blocks.get_mut(self.block as usize) else { return };
        let first = if N == 4 { CHANNELS[0].start } else { usize::from(self.first_float).min(CHANNELS[2].start) };
        if !L::PERMUTES_FAST {
            let mut rows = [block[first]; N];
            for index in 0..N {
                rows[index] = components[index].to_row();
            }
            return self.copy_floats(&rows, &mut block[first..first + N]);
        }
        let lanes = L::Integers::from_bytes(&self.lanes);
        for index in 0..N {
            let row = &mut block[first + index];
            *row = L::from_bits(lanes).choose(L::load(row), components[index].permuted(lanes)).to_row();
        }
    }

    #[inline(never)]
    fn copy_floats<const N: usize>(&self, tracks: &[WideRow; N], joints: &mut [WideRow]) {
        let tracks: &[[f32; WIDTH]] = bytemuck::cast_slice(tracks);
        let joints: &mut [[f32; WIDTH]] = bytemuck::cast_slice_mut(&mut joints[..N]);
        for (joint, &lane) in self.lanes.iter().enumerate().filter(|(_, lane)| **lane >= 0) {
            for index in 0..N {
                joints[index][joint] = tracks[index][lane as usize % WIDTH];
            }
        }
    }
}
