//! Which matrices a host wants, and the order in which to find them.

use kinerig_anim::Skeleton;
use kinerig_math::{Affine, LANES, Row, mix64};

/// How many model matrices are kept at once. A joint's largest subtree comes last and takes over its slot, so a
/// skeleton needs only the logarithm of its size.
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

/// Entries are the joints that are wanted and their ancestors, depth first. A joint has one for each of its matrices.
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

fn entries(skeleton: &Skeleton, wanted: &[u32]) -> Vec<PaletteEntry> {
    let joints = skeleton.joints();
    let mut indices = vec![Vec::new(); joints.len()];
    wanted.iter().zip(0..).for_each(|(&joint, index)| indices[joint as usize].push(index));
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

    let mut entries = Vec::new();
    let mut pending =
        Vec::from_iter(children[joints.len()].iter().map(|&joint| (joint, IDENTITY_SLOT, UNUSED_SLOT + 1)));
    while let Some((joint, parent_slot, slot)) = pending.pop() {
        let compensates = joints[joint].parent.filter(|_| joints[joint].compensated).map(|parent| parent as u32);
        let entry =
            |index: u32| PaletteEntry { joint: joint as u32, compensates, index, parent_slot, slot: UNUSED_SLOT };
        let last = entry(indices[joint].pop().unwrap_or(wanted.len() as u32));
        entries.extend(indices[joint].iter().copied().map(entry));
        entries.push(if children[joint].is_empty() { last } else { PaletteEntry { slot, ..last } });
        let children = children[joint].iter().enumerate();
        pending.extend(children.map(|(rank, &child)| (child, slot, slot + u8::from(rank > 0))));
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
