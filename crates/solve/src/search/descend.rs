//! Walks the tree, nearest box first.

use bytemuck::Zeroable;
use kinerig_math::{Lane, WIDTH, WideRow, wide};
use kinerig_playback::matching::MAX_COLUMNS;

use super::index::{Best, Entry, MAX_NEIGHBOURS, PoseIndex, Query, StoredRow, Tree, TreeShape};

/// Enough for 2³² poses.
const MAX_PENDING: usize = 8 * WIDTH;
/// The number of axes between two checks of whether any lane is still within the bound.
const AXES_PER_CHECK: usize = 8;

trait Collector {
    /// A pose whose bias and distance on the tree's axes sum to more than this is of no interest.
    fn bound(&self) -> f32;
    fn offer(&mut self, entry: &Entry, approximate_cost: f32);
}

#[inline(always)]
fn load<L: Lane<Row = WideRow>>(row: &StoredRow) -> L {
    L::load(&bytemuck::cast(*row))
}

/// Projects a feature vector on to the tree's principal axes.
#[inline(always)]
fn project<L: Lane<Row = WideRow>>(tree: &Tree, features: &[f32]) -> [WideRow; MAX_COLUMNS / WIDTH] {
    let mut point = [WideRow::zeroed(); MAX_COLUMNS / WIDTH];
    let axes = &*tree.axes;
    let rows = tree.shape.leaf_axes.div_ceil(WIDTH);
    for (row, point) in point[..rows].iter_mut().enumerate() {
        let mut sum = L::splat(0.0);
        for (feature, (x, mean)) in features.iter().zip(&*tree.mean).enumerate() {
            sum = sum + load::<L>(&axes[feature * rows + row]) * (x - mean);
        }
        *point = sum.to_row();
    }
    point
}

/// The least that each child of a node can cost.
#[inline(always)]
fn box_costs<L: Lane<Row = WideRow>>(node: &[StoredRow], point: &[f32], bound: L) -> L {
    let mut sum = load::<L>(&node[0]);
    let zero = L::splat(0.0);
    for (sides, point) in node[1..].chunks(2 * AXES_PER_CHECK).zip(point.chunks(AXES_PER_CHECK)) {
        for ([low, high], &x) in sides.as_chunks().0.iter().zip(point) {
            let gap = (load::<L>(low) - x).max(L::splat(x) - load::<L>(high)).max(zero);
            sum = sum + gap * gap;
        }
        if L::mask_bits(sum.le(bound)) == 0 {
            break;
        }
    }
    sum
}

/// The cost of each pose of a leaf's row, on the tree's axes. It stops early once all exceed `bound`.
#[inline(always)]
fn pose_costs<L: Lane<Row = WideRow>>(leaf: &[StoredRow], point: &[f32], bound: L) -> L {
    let mut sum = load::<L>(&leaf[0]);
    for (rows, point) in leaf[1..].chunks(AXES_PER_CHECK).zip(point.chunks(AXES_PER_CHECK)) {
        for (row, &x) in rows.iter().zip(point) {
            let gap = load::<L>(row) - x;
            sum = sum + gap * gap;
        }
        if L::mask_bits(sum.le(bound)) == 0 {
            break;
        }
    }
    sum
}

#[inline(always)]
fn descend<L: Lane<Row = WideRow>>(index: &PoseIndex, query: &Query<'_>, collector: &mut impl Collector) {
    let tree = &index.tree;
    let TreeShape { leaf_axes, box_axes, rows_in_leaf } = tree.shape;
    let leaves = &*tree.leaves;
    let entries = &*index.entries;
    let point = project::<L>(tree, query.features);
    let point: &[f32] = &bytemuck::cast_slice(&point)[..leaf_axes];
    // The least cost, the height above the leaves, and the index at that height. The last is looked at first.
    let mut pending = [(f32::NEG_INFINITY, tree.levels.len() as u32, 0u32); MAX_PENDING];
    let mut count = 1;
    while count > 0 {
        count -= 1;
        let min_cost = pending[count].0;
        let height = pending[count].1 as usize;
        let node = pending[count].2 as usize;
        if min_cost > collector.bound() {
            continue;
        }
        // A bound is finite, so that it shuts out the lanes that hold nothing.
        let bound = L::splat(collector.bound());
        if height == 0 {
            for row in node * rows_in_leaf..(node + 1) * rows_in_leaf {
                let sums = pose_costs(&leaves[row * (1 + leaf_axes)..][..1 + leaf_axes], point, bound);
                let mut lanes = L::mask_bits(sums.le(bound));
                let sums = sums.to_row();
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize % WIDTH;
                    lanes &= lanes - 1;
                    if L::floats(&sums)[lane] <= collector.bound()
                        && let Some(entry) = entries.get(row * WIDTH + lane)
                    {
                        collector.offer(entry, L::floats(&sums)[lane]);
                    }
                }
            }
            continue;
        }
        let level = &tree.levels[height - 1];
        let tags = &*level.tags;
        let size = 1 + 2 * box_axes;
        let first = count;
        let sums = box_costs(&level.boxes[node * size..][..size], point, bound);
        let mut lanes = L::mask_bits(sums.le(bound));
        let sums = sums.to_row();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % WIDTH;
            let child = node * WIDTH + lane;
            let min_cost = L::floats(&sums)[lane];
            lanes &= lanes - 1;
            if tags.get(child).is_some_and(|tags| tags & query.tags == query.tags) {
                let mut slot = count;
                while slot > first && pending[slot - 1].0 < min_cost {
                    pending[slot] = pending[slot - 1];
                    slot -= 1;
                }
                pending[slot] = (min_cost, height as u32 - 1, child as u32);
                count += 1;
            }
        }
    }
}

struct Exact<'a> {
    index: &'a PoseIndex,
    query: &'a Query<'a>,
    best: &'a mut Best,
    /// The most by which rounding in the projection on to the principal axes can have changed a distance.
    rounding_error: f32,
    bound: f32,
}

impl Exact<'_> {
    #[inline(always)]
    fn tighten(&mut self) {
        let cost = self.best.cost - self.query.least_bias;
        let least_bias = self.index.tree.least_bias;
        let reach = (cost - least_bias).max(0.0).sqrt();
        let slack = self.rounding_error * (2.0 * reach + self.rounding_error)
            + 2e-5 * (cost.abs() + least_bias.abs() + self.query.least_bias.abs());
        self.bound = (cost + slack + f32::MIN_POSITIVE).min(f32::MAX);
    }
}

impl Collector for Exact<'_> {
    #[inline(always)]
    fn bound(&self) -> f32 {
        self.bound
    }

    #[inline(always)]
    fn offer(&mut self, entry: &Entry, _: f32) {
        self.best.offer(self.index, self.query, entry);
        self.tighten();
    }
}

/// The nearest so far, in order.
struct Neighbours<'a> {
    query: &'a Query<'a>,
    kept: &'a mut [(f32, Entry)],
}

impl Collector for Neighbours<'_> {
    #[inline(always)]
    fn bound(&self) -> f32 {
        self.kept[self.kept.len() - 1].0
    }

    #[inline(always)]
    fn offer(&mut self, entry: &Entry, approximate_cost: f32) {
        let slot = self.kept.partition_point(|(other, kept)| (*other, kept.pose) < (approximate_cost, entry.pose));
        if slot < self.kept.len()
            && entry.tags & self.query.tags == self.query.tags
            && (self.query.extra_bias)(entry.pose as usize).is_some()
        {
            self.kept[slot..].rotate_right(1);
            self.kept[slot] = (approximate_cost, *entry);
        }
    }
}

wide! {
    pub(super) fn search_exact(index: &'a PoseIndex, query: &'a Query<'a>, best: &'a mut Best) {
        let size = super::index::distance(query.features, &index.tree.mean).sqrt() + index.tree.radius;
        let mut exact = Exact { index, query, best, rounding_error: size * 2e-7 * (index.width as f32 + 8.0), bound: 0.0 };
        exact.tighten();
        descend::<L>(index, query, &mut exact);
    }

    pub(super) fn search_approximate(index: &'a PoseIndex, query: &'a Query<'a>, neighbours: usize, best: &'a mut Best) {
        let mut kept = [(f32::MAX, Entry { pose: u32::MAX, bias: 0.0, tags: 0 }); MAX_NEIGHBOURS];
        descend::<L>(index, query, &mut Neighbours { query, kept: &mut kept[..neighbours] });
        for (_, entry) in kept[..neighbours].iter().take_while(|(_, entry)| entry.pose != u32::MAX) {
            best.offer(index, query, entry);
        }
    }
}
