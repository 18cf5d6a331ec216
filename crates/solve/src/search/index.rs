//! The poses of an index, its tree, and a query.

use bytemuck::{Pod, Zeroable};
use kinerig_math::{InstructionSet, WIDTH};
use kinerig_playback::storage::SharedArray;

/// Boxes bound at most this many axes. They are wide on the later ones, and rule out little there.
pub(super) const MAX_BOX_AXES: usize = 24;

/// The most neighbours that an approximate search can keep.
pub const MAX_NEIGHBOURS: usize = 256;

/// How a [`PoseIndex`] searches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SearchMode {
    /// Through the tree. It gives what `BruteForce` does.
    #[default]
    Exact,
    /// Through every pose. Of equally good ones the first wins.
    BruteForce,
    /// Takes the best of the poses that are nearest on the first few principal axes.
    Approximate {
        /// How many axes.
        components: usize,
        /// Poses in a leaf of the tree, rounded up to a multiple of 16.
        leaf_size: usize,
        /// How many poses are costed in full, up to 256.
        neighbours: usize,
    },
}

/// A pose that may be chosen.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub pose: u32,
    pub bias: f32,
    pub tags: u32,
}

/// What one search asks for.
pub struct Query<'a> {
    pub features: &'a [f32],
    /// Only a pose that costs less than this counts.
    pub to_beat: f32,
    /// Tags that a pose must have all of.
    pub tags: u32,
    /// Gives a pose's further bias, or `None` to reject the pose.
    pub extra_bias: &'a dyn Fn(usize) -> Option<f32>,
    /// A lower bound on what `extra_bias` gives.
    pub least_bias: f32,
}

/// Finds which of many feature vectors is nearest to a query, with the same result on every machine.
pub struct PoseIndex {
    pub(crate) width: usize,
    pub(crate) features: SharedArray<f32>,
    pub(crate) mode: SearchMode,
    pub(crate) set: InstructionSet,
    /// In the order of the tree's leaves.
    pub(crate) entries: SharedArray<Entry>,
    pub(crate) tree: Tree,
}

/// A row that needs no more alignment than a float, so that it can lie in a file's bytes.
pub(crate) type StoredRow = [f32; WIDTH];

#[derive(Clone, Copy, Default)]
pub(crate) struct TreeShape {
    /// How many axes the leaves have, and how many the boxes.
    pub(crate) leaf_axes: usize,
    pub(crate) box_axes: usize,
    pub(crate) rows_in_leaf: usize,
}

impl TreeShape {
    pub(crate) fn new(width: usize, mode: SearchMode) -> Self {
        let (leaf_axes, rows_in_leaf) = match mode {
            SearchMode::Approximate { components, leaf_size, .. } => {
                (components.clamp(1, width), leaf_size.clamp(1, 1 << 20).div_ceil(WIDTH))
            }
            _ => (width, 1),
        };
        Self { leaf_axes, box_axes: leaf_axes.min(MAX_BOX_AXES), rows_in_leaf }
    }
}

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) shape: TreeShape,
    pub(crate) mean: SharedArray<f32>,
    /// For each feature, its coefficient in each principal axis, in rows.
    pub(crate) axes: SharedArray<StoredRow>,
    /// For each sixteen poses, a row of biases and then one for each axis.
    pub(crate) leaves: SharedArray<StoredRow>,
    /// From the leaves' parents up to the top, which has one node.
    pub(crate) levels: Vec<Level>,
    /// The farthest that a pose is from the mean, and the least bias.
    pub(crate) radius: f32,
    pub(crate) least_bias: f32,
}

pub(crate) struct Level {
    /// For each node, a row of its children's least biases, and then their lower and upper bounds on each axis.
    pub(crate) boxes: SharedArray<StoredRow>,
    /// For each child, the tags that any of its poses has.
    pub(crate) tags: SharedArray<u32>,
}

/// Whether all are within ±1e15, so that no distance between them overflows.
pub fn is_moderate(values: &[f32]) -> bool {
    values.iter().fold(true, |all, x| all & (x.abs() <= 1e15))
}

/// The squared distance, summed in the one order that defines it.
pub fn distance(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0f32; 8];
    let (a, a_rest) = a.as_chunks::<8>();
    let (b, b_rest) = b.as_chunks::<8>();
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b));
    (((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))) + rest
}

impl std::fmt::Debug for PoseIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PoseIndex")
            .field("poses", &self.entries.len())
            .field("width", &self.width)
            .finish_non_exhaustive()
    }
}

pub(super) struct Best {
    pub(crate) pose: Option<u32>,
    pub(crate) cost: f32,
}

impl Best {
    #[inline(always)]
    pub(crate) fn offer(&mut self, index: &PoseIndex, query: &Query<'_>, entry: &Entry) {
        let extra = (entry.tags & query.tags == query.tags).then(|| (query.extra_bias)(entry.pose as usize)).flatten();
        let Some(bias) = extra else { return };
        let cost = distance(query.features, index.features(entry.pose as usize)) + entry.bias + bias;
        if cost < self.cost || (cost == self.cost && self.pose.is_some_and(|pose| entry.pose < pose)) {
            *self = Self { pose: Some(entry.pose), cost };
        }
    }
}
