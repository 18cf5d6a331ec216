//! Moves tracks from the lanes that they are decoded in to those of their joints.

use std::ops::Range;

use kinerig_math::{Integers, LANES, Lane8, Row, WIDTH};

use crate::joint_map::JointMap;
use crate::pose::{Blocks, PoseRows};

/// Where a transform has its rotation, its translation and its scale. Tracks are stored in this order.
pub(super) const CHANNELS: [Range<usize>; 3] = [3..7, 0..3, 7..10];

/// Those of a group of eight tracks that are of one channel and go to one half of a block of the host's pose.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// For each of the eight joints, the lane of its track, or −1.
    lanes: [i8; LANES],
    /// Where the channel begins, among the pose's rows of eight floats.
    row: u32,
    /// The block's index, wrapped.
    block: u8,
    /// The channel's first float in a transform.
    first_float: u8,
    /// In a group's first placement: how many the group has, and how many of those are of rotations.
    count: u8,
    rotations: u8,
}

/// The placements of eight tracks.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub rotations: &'a [Placement],
    pub vectors: &'a [Placement],
}

impl<'a> Group<'a> {
    /// Takes the next group from the front.
    #[inline(always)]
    pub fn take(placements: &mut &'a [Placement]) -> Option<Self> {
        let first = placements.first()?;
        let own = placements.split_off(..first.count.into())?;
        let (rotations, vectors) = own.split_at_checked(first.rotations.into())?;
        Some(Self { rotations, vectors })
    }

    /// Whether any of its tracks goes to one of these blocks.
    #[inline(always)]
    pub fn touches(&self, blocks: Blocks) -> bool {
        let is_among = |placement: &Placement| blocks.has(placement.block.into());
        self.rotations.iter().any(is_among) || self.vectors.iter().any(is_among)
    }

    #[inline(always)]
    pub fn write_rotations<L: Lane8>(&self, components: [L; 4], map: &JointMap, rows: &mut [Row]) {
        let components = converted(components, CHANNELS[0].start, map);
        for placement in self.rotations {
            placement.write(components, rows);
        }
    }

    #[inline(always)]
    pub fn write_vectors<L: Lane8>(&self, components: [L; 3], map: &JointMap, rows: &mut [Row]) {
        for placement in self.vectors {
            placement.write(converted(components, placement.first_float.into(), map), rows);
        }
    }
}

/// Appends the placements of tracks, of which `counts` has how many there are of each channel. Every group gets at
/// least one, and those of its rotations come first.
pub(super) fn add_placements(placements: &mut Vec<Placement>, counts: [u32; 3], joints: &[u32], map: &JointMap) {
    let rotations = counts[0] as usize;
    let translations = rotations + counts[1] as usize;
    for (group, joints) in joints.chunks(LANES).enumerate() {
        let first = placements.len();
        for (lane, &joint) in joints.iter().enumerate() {
            let Some(host) = map.host_joint(joint as usize) else { continue };
            let track = group * LANES + lane;
            let first_float = CHANNELS[usize::from(track >= rotations) + usize::from(track >= translations)].start;
            let row = (PoseRows::index(host, first_float) / LANES) as u32;
            let found = placements[first..].iter().rposition(|other| other.row == row);
            let index = found.map_or(placements.len(), |index| first + index);
            if index == placements.len() {
                let block = (host / WIDTH) as u8;
                placements.push(Placement { row, block, first_float: first_float as u8, ..Placement::NOWHERE });
            }
            placements[index].lanes[host % LANES] = lane as i8;
        }
        if placements.len() == first {
            placements.push(Placement::NOWHERE);
        }
        let is_rotation = |placement: &&Placement| usize::from(placement.first_float) == CHANNELS[0].start;
        placements[first].rotations = placements[first..].iter().filter(is_rotation).count() as u8;
        placements[first].count = (placements.len() - first) as u8;
    }
}

/// A channel's components in the host's axes. `first` is its first float in a transform.
#[inline(always)]
fn converted<L: Lane8, const N: usize>(components: [L; N], first: usize, map: &JointMap) -> [L; N] {
    let Some(sources) = &map.0.floats else { return components };
    let mut converted = components;
    for index in 0..N {
        let (source, factor) = sources[first + index];
        let mut chosen = components[0];
        for (other, &component) in components.iter().enumerate().skip(1) {
            // Indexing would keep the components in memory, also for a host with the stored axes.
            chosen = if source == first + other { component } else { chosen };
        }
        converted[index] = chosen * factor;
    }
    converted
}

impl Placement {
    /// It changes no lane.
    const NOWHERE: Self = Self { lanes: [-1; LANES], row: 0, block: 0, first_float: 0, count: 0, rotations: 0 };

    #[inline(always)]
    fn write<L: Lane8, const N: usize>(&self, components: [L; N], rows: &mut [Row]) {
        const STRIDE: usize = WIDTH / LANES;
        let first = self.row as usize;
        let Some(rows) = rows.get_mut(first..first + STRIDE * (N - 1) + 1) else { return };
        let lanes = L::Integers::from_bytes(&self.lanes);
        for index in 0..N {
            let row = &mut rows[STRIDE * index];
            let tracks = L::permuted(&components[index].to_row(), &lanes.to_array());
            // The barrier keeps this from becoming a masked store, which is slow on AMD processors.
            *row = L::from_bits(lanes).choose(L::load(row), tracks).scheduling_barrier().to_row();
        }
    }
}
