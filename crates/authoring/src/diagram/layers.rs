//! A layered layout from left to right, after Sugiyama, Tagawa and Toda (1981).
//!
//! `rust-sugiyama` 0.4 was tried in its place. It knows no ports and returns no routes, so long wires pass behind cards.
//! It panics on a card that is wired to itself. With its fastest settings it took 80 times as long on 2,000 cards, both
//! unoptimised.

use std::collections::HashMap;

use glam::Vec2;
use kinerig_anim::CollectVec;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use petgraph::visit::DfsPostOrder;

pub(super) const MARGIN: f32 = 24.0;
const GAP: Vec2 = Vec2::new(56.0, 10.0);
/// An edge across more layers than this goes straight, which bounds the work.
const MAX_ROUTED_LAYERS: usize = 16;
const SWEEPS: usize = 9;

/// A box's index, and a distance below its top.
pub(super) type EdgeEnd = (usize, f32);

pub(super) struct Layout {
    pub size: Vec2,
    /// Each box's top left corner.
    pub corners: Vec<Vec2>,
    /// For each edge, the points at which it enters and leaves each layer between its ends.
    pub routes: Vec<Vec<Vec2>>,
}

/// Places boxes of these sizes so that edges run from left to right, and gives each one's top left corner. An edge's
/// ends are a box's index and a distance below its top. Parts that no edge joins fill shelves of about this width.
pub fn lay_out_graph(sizes: &[Vec2], edges: &[[(usize, f32); 2]], width: f32) -> Vec<Vec2> {
    let edges = edges.iter().filter(|edge| edge.iter().all(|end| end.0 < sizes.len()));
    let mut sets = UnionFind::<usize>::new(sizes.len());
    edges.clone().for_each(|[from, to]| _ = sets.union(from.0, to.0));
    // Each part's boxes and edges, and each box's part and its index there.
    let mut parts = Vec::<(Vec<Vec2>, Vec<[EdgeEnd; 2]>)>::new();
    let mut numbers = HashMap::new();
    let mut places = Vec::new();
    for (set, &size) in sets.into_labeling().into_iter().zip(sizes) {
        let part = *numbers.entry(set).or_insert(parts.len());
        parts.resize_with(numbers.len(), Default::default);
        places.push((part, parts[part].0.len()));
        parts[part].0.push(size);
    }
    edges.for_each(|edge| parts[places[edge[0].0].0].1.push(edge.map(|(index, below)| (places[index].1, below))));
    let layouts = parts.iter().map(|(sizes, edges)| lay_out(sizes, edges)).collect_vec();
    let (corners, _) = pack_shelves(layouts.iter().map(|layout| layout.size), width);
    places.into_iter().map(|(part, index)| corners[part] + layouts[part].corners[index]).collect_vec()
}

/// Fills shelves of this width in order. Gives each top left corner, and the size of the whole.
pub(super) fn pack_shelves(sizes: impl Iterator<Item = Vec2>, width: f32) -> (Vec<Vec2>, Vec2) {
    let mut corners = Vec::new();
    let mut corner = Vec2::ZERO;
    let mut whole = Vec2::ZERO;
    for size in sizes {
        if corner.x > 0.0 && corner.x + size.x + MARGIN > width {
            corner = Vec2::new(0.0, whole.y);
        }
        corners.push(corner);
        whole = whole.max(corner + size + MARGIN).ceil();
        corner.x += size.x + 2.0 * MARGIN;
    }
    (corners, whole)
}

pub(super) fn lay_out(sizes: &[Vec2], edges: &[[EdgeEnd; 2]]) -> Layout {
    let boxes = sizes.len();
    let mut layer = assign_layers(boxes, edges);
    // Waypoints are appended as boxes of no size.
    let mut sizes = sizes.to_vec();
    // For each box, its neighbours on the left and on the right, with how far below their tops its own should be.
    let mut neighbours: Vec<[Vec<EdgeEnd>; 2]> = vec![Default::default(); boxes];
    let mut waypoints = Vec::new();
    for &[from, to] in edges {
        let first = sizes.len();
        let between = layer[from.0] + 1..layer[to.0];
        if layer[from.0] < layer[to.0] && between.len() <= MAX_ROUTED_LAYERS {
            layer.extend(between);
            sizes.resize(layer.len(), Vec2::ZERO);
            neighbours.resize(layer.len(), Default::default());
            let path: Vec<EdgeEnd> =
                [from].into_iter().chain((first..sizes.len()).map(|i| (i, 0.0))).chain([to]).collect_vec();
            for (left, right) in path.iter().zip(&path[1..]) {
                neighbours[right.0][0].push((left.0, left.1 - right.1));
                neighbours[left.0][1].push((right.0, right.1 - left.1));
            }
        }
        waypoints.push(first..sizes.len());
    }
    let mut columns = vec![Vec::new(); layer.iter().max().map_or(0, |last| last + 1)];
    layer.iter().enumerate().for_each(|(index, &layer)| columns[layer].push(index));
    let tops = order_columns(&mut columns, &sizes, &neighbours);

    let highest = tops.iter().copied().fold(f32::MAX, f32::min);
    let mut left = 0.0;
    let mut corners = vec![Vec2::ZERO; sizes.len()];
    for column in &columns {
        let width = column.iter().map(|&index| sizes[index].x).fold(0.0, f32::max);
        for &index in column {
            corners[index] = Vec2::new(left, tops[index] - highest);
            sizes[index].x = width;
        }
        left += width + GAP.x;
    }
    let size = corners.iter().zip(&sizes).map(|(corner, size)| corner + size).fold(Vec2::ZERO, Vec2::max);
    let routes =
        waypoints.into_iter().map(|route| route.flat_map(|i| [corners[i], corners[i] + sizes[i]]).collect_vec());
    Layout { size, routes: routes.collect_vec(), corners: corners[..boxes].to_vec() }
}

/// Each box goes just before its earliest reader. Edges that close a loop are left out.
fn assign_layers(count: usize, edges: &[[EdgeEnd; 2]]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.iter().map(|[from, to]| (NodeIndex::new(from.0), NodeIndex::new(to.0))));
    let mut search = DfsPostOrder::empty(&graph);
    let mut readers_first = Vec::new();
    for start in graph.node_indices() {
        search.move_to(start);
        readers_first.extend(std::iter::from_fn(|| search.next(&graph)));
    }
    let mut rank = vec![0; count];
    readers_first.iter().enumerate().for_each(|(at, node)| rank[node.index()] = at);
    let rank = &rank;
    let readers =
        |node: NodeIndex| graph.neighbors(node).map(NodeIndex::index).filter(move |&r| rank[r] < rank[node.index()]);
    let mut layer = vec![0; count];
    for &node in readers_first.iter().rev() {
        readers(node).for_each(|reader| layer[reader] = layer[reader].max(layer[node.index()] + 1));
    }
    for &node in &readers_first {
        layer[node.index()] = readers(node).map(|reader| layer[reader] - 1).min().unwrap_or(layer[node.index()]);
    }
    layer
}

/// Each box's top. Sweeps to and fro, sorting each column by where its neighbours pull its boxes.
fn order_columns(columns: &mut [Vec<usize>], sizes: &[Vec2], neighbours: &[[Vec<EdgeEnd>; 2]]) -> Vec<f32> {
    let mut tops = vec![0.0; sizes.len()];
    for sweep in 0..SWEEPS {
        for column in columns.iter_mut() {
            let target = |index: usize| {
                let behind = &neighbours[index][sweep % 2];
                let ahead = &neighbours[index][1 - sweep % 2];
                let neighbours = if behind.is_empty() { ahead } else { behind };
                neighbours.iter().map(|(other, below)| tops[*other] + below).sum::<f32>()
                    / neighbours.len().max(1) as f32
            };
            let mut targets: Vec<(usize, f32)> = column.iter().map(|&index| (index, target(index))).collect_vec();
            tiny_sort::stable::sort_by(&mut targets, |a, b| {
                (a.1 + sizes[a.0].y / 2.0).total_cmp(&(b.1 + sizes[b.0].y / 2.0))
            });
            *column = targets.iter().map(|(index, _)| *index).collect_vec();
            stack_column(&targets, sizes, &mut tops);
        }
        columns.reverse();
    }
    if SWEEPS % 2 == 1 {
        columns.reverse();
    }
    tops
}

/// Puts boxes in order as near to their wanted tops as they fit, by pooling those that would overlap.
fn stack_column(targets: &[(usize, f32)], sizes: &[Vec2], tops: &mut [f32]) {
    // The sum of the shifts that its members want from a tight stack, and their number.
    let mut pools = Vec::<(f32, usize)>::new();
    let mut tight = 0.0;
    let mean = |(sum, count): (f32, usize)| sum / count as f32;
    for &(index, target) in targets {
        let mut pool = (target - tight, 1);
        while let Some(above) = pools.pop_if(|above| mean(*above) > mean(pool)) {
            pool = (pool.0 + above.0, pool.1 + above.1);
        }
        pools.push(pool);
        tops[index] = tight;
        tight += sizes[index].y + GAP.y;
    }
    let shifts = pools.into_iter().flat_map(|pool| std::iter::repeat_n(mean(pool), pool.1));
    targets.iter().zip(shifts).for_each(|((index, _), shift)| tops[*index] += shift);
}
