//! Which matrices a host wants, and the order in which to find them.

use kinerig_anim::{Joint, Skeleton};
use kinerig_math::{Affine, LANES, Row, mix64};

/// How many model matrices are kept at once. Depth first, with a joint's largest subtree last, a skeleton needs only
/// the logarithm of its size.
pub const SLOTS: usize = 32;
/// The slot of the identity, which is the parent of top joints.
pub const IDENTITY_SLOT: u8 = 0;
/// The slot of joints whose matrix no child reads.
pub const UNUSED_SLOT: u8 = 1;

/// A list of matrices to take from a character's pose: each joint's model matrix, or each bone's skinning matrix.
#[derive(Clone, Debug)]
pub struct Palette {
    #[doc(hidden)]
    pub entries: Vec<PaletteEntry>,
    /// The same entries, a vector at a time.
    #[doc(hidden)]
    pub blocks: Vec<PaletteBlock>,
    /// One for each entry of each block, if it is a skin's.
    #[doc(hidden)]
    pub inverse_bind: Vec<[Factor; LANES]>,
    /// Tells the hierarchy that it was made for from others.
    #[doc(hidden)]
    pub hierarchy: u64,
    len: usize,
}

/// Entries are the joints that are wanted and their ancestors, parents first. A joint has one for each of its matrices.
#[derive(Clone, Debug)]
pub struct PaletteBlock {
    /// The last block is padded with entries that write nothing.
    pub entries: [PaletteEntry; LANES],
    /// Whether any of them does not inherit its parent's scale.
    pub is_compensated: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PaletteEntry {
    pub joint: u32,
    /// Its parent, if it does not inherit that one's scale.
    pub compensates: Option<u32>,
    /// Its place among the matrices that the host gets, which is past their end if it only serves its children.
    pub index: u32,
    pub parent_slot: u8,
    pub slot: u8,
}

/// The right side of a product of matrices. For the first two columns and then the last two, it has their x, y and z,
/// each four times.
pub type Factor = [Row; 6];

fn factor(Affine { x, y, z, origin }: &Affine<f32>) -> Factor {
    let columns = [x, y, z, origin].map(|column| column.to_array());
    std::array::from_fn(|row| Row(std::array::from_fn(|lane| columns[row / 3 * 2 + lane / 4][row % 3])))
}

/// The joints that have matrices and their ancestors, depth first. `indices` lists each joint's matrices.
fn depth_first(skeleton: &Skeleton, indices: &[Vec<u32>]) -> Vec<usize> {
    let joints = skeleton.joints();
    // The last list has the top joints.
    let mut children = vec![Vec::new(); joints.len() + 1];
    let mut sizes = vec![0; joints.len() + 1];
    for &joint in skeleton.order().iter().rev() {
        if sizes[joint] > 0 || !indices[joint].is_empty() {
            let parent = joints[joint].parent.unwrap_or(joints.len());
            sizes[joint] += 1;
            sizes[parent] += sizes[joint];
            children[parent].push(joint);
        }
    }
    children.iter_mut().for_each(|children| {
        tiny_sort::stable::sort_by_key(children, |&child| std::cmp::Reverse((sizes[child], child)))
    });
    let mut order = Vec::new();
    let mut pending = std::mem::take(&mut children[joints.len()]);
    while let Some(joint) = pending.pop() {
        order.push(joint);
        pending.extend_from_slice(&children[joint]);
    }
    order
}

/// Sorts short runs of joints by their depth within the run. A joint then seldom follows its parent, whose matrix it
/// would wait for. Each joint of a run may need a further slot.
fn interleave_chains(order: &mut [usize], joints: &[Joint]) {
    const MAX_RUN: usize = 16;
    let free_slots = (SLOTS - 3).saturating_sub(order.len().max(1).ilog2() as usize);
    let mut depths = vec![0; joints.len()];
    for run in order.chunks_mut(free_slots.clamp(1, MAX_RUN)) {
        for &joint in &*run {
            depths[joint] = 1 + joints[joint].parent.map_or(0, |parent| depths[parent]);
        }
        tiny_sort::stable::sort_by_key(run, |&joint| depths[joint]);
        run.iter().for_each(|&joint| depths[joint] = 0);
    }
}

fn entries(skeleton: &Skeleton, wanted: &[u32]) -> Vec<PaletteEntry> {
    let joints = skeleton.joints();
    let mut indices = vec![Vec::new(); joints.len()];
    wanted.iter().zip(0..).for_each(|(&joint, index)| indices[joint as usize].push(index));
    let mut order = depth_first(skeleton, &indices);
    interleave_chains(&mut order, joints);
    let mut children_left = vec![0; joints.len()];
    order.iter().filter_map(|&joint| joints[joint].parent).for_each(|parent| children_left[parent] += 1);

    let mut entries = Vec::new();
    let mut slots = vec![UNUSED_SLOT; joints.len()];
    let mut taken: u32 = 1 << IDENTITY_SLOT | 1 << UNUSED_SLOT;
    for joint in order {
        let parent = joints[joint].parent;
        let parent_slot = parent.map_or(IDENTITY_SLOT, |parent| slots[parent]);
        if let Some(parent) = parent {
            children_left[parent] -= 1;
            taken &= !(u32::from(children_left[parent] == 0) << parent_slot);
        }
        if children_left[joint] > 0 {
            slots[joint] = taken.trailing_ones() as u8;
            taken |= 1 << slots[joint];
        }
        let compensates = parent.filter(|_| joints[joint].compensated).map(|parent| parent as u32);
        let entry =
            |index: u32| PaletteEntry { joint: joint as u32, compensates, index, parent_slot, slot: UNUSED_SLOT };
        // Only its last entry takes a slot, which may be its parent's.
        let last = entry(indices[joint].pop().unwrap_or(wanted.len() as u32));
        entries.extend(indices[joint].iter().copied().map(entry));
        entries.push(PaletteEntry { slot: slots[joint], ..last });
    }
    entries
}

impl Palette {
    /// `wanted` has a joint of the skeleton for each matrix. `inverse_bind` has what to multiply each by, or is empty.
    #[doc(hidden)]
    pub fn new(skeleton: &Skeleton, wanted: &[u32], inverse_bind: &[Affine<f32>]) -> Self {
        let block = |entries: &[PaletteEntry]| {
            let padding = PaletteEntry { index: wanted.len() as u32, slot: UNUSED_SLOT, ..entries[0] };
            PaletteBlock {
                entries: std::array::from_fn(|lane| entries.get(lane).copied().unwrap_or(padding)),
                is_compensated: entries.iter().any(|entry| entry.compensates.is_some()),
            }
        };
        let entries = entries(skeleton, wanted);
        let blocks = Vec::from_iter(entries.chunks(LANES).map(block));
        let factors = |block: &PaletteBlock| {
            block.entries.map(|entry| inverse_bind.get(entry.index as usize).map(factor).unwrap_or_default())
        };
        let inverse_bind = blocks.iter().filter(|_| !inverse_bind.is_empty()).map(factors).collect();
        let hierarchy = skeleton.joints().iter().fold(0, |hash, joint| {
            mix64(hash ^ (2 + u64::from(joint.compensated))) ^ joint.parent.map_or(0, |parent| parent as u64 + 1)
        });
        Self { entries, blocks, inverse_bind, hierarchy, len: wanted.len() }
    }

    /// How many matrices it gives for each character.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it gives none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

#[cfg(test)]
mod tests {
    use kinerig_anim::Transform;
    use kinerig_math::Random;

    use super::*;

    #[test]
    fn every_entry_finds_its_parent_in_its_slot() {
        let mut random = Random(1);
        let balanced = &mut |joint: usize| (joint - 1) / 2;
        let comb = &mut |joint: usize| if joint < 500 { joint - 1 } else { joint - 500 };
        let tangled = &mut |joint: usize| random.below(joint);
        let shapes: [(usize, &mut dyn FnMut(usize) -> usize); 3] = [(65_535, balanced), (3000, comb), (3000, tangled)];
        for (count, parent_of) in shapes {
            let joint = |index: usize| {
                Joint::new(index.to_string(), (index > 0).then(|| parent_of(index)), Transform::IDENTITY)
            };
            let skeleton = Skeleton::new((0..count).map(joint).collect(), Vec::new()).unwrap();
            let twice = Vec::from_iter((0..count as u32).chain((0..count as u32).step_by(7)));
            let entries = entries(&skeleton, &twice);
            assert_eq!(entries.len(), twice.len());
            let mut slots = [None; SLOTS];
            for entry in entries {
                assert_eq!(slots[usize::from(entry.parent_slot)], skeleton.joints()[entry.joint as usize].parent);
                slots[usize::from(entry.slot)] = Some(entry.joint as usize);
            }
        }
    }
}
