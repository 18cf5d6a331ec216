//! kiddo behind the two functions that `run.py` calls on each peer.

use std::slice;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

type Row = [f32; 27];
type Tree = ImmutableKdTree<f32, 27>;

/// # Safety
/// `features` points at `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn build(features: *const Row, count: usize) -> Box<Tree> {
    // SAFETY: the caller sees to it.
    Box::new(Tree::new_from_slice(unsafe { slice::from_raw_parts(features, count) }).expect("a tree"))
}

/// # Safety
/// `queries` and `costs` point at `count` items each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nearest(tree: &Tree, queries: *const Row, count: usize, costs: *mut f32) {
    // SAFETY: the caller sees to it.
    let (queries, costs) = unsafe { (slice::from_raw_parts(queries, count), slice::from_raw_parts_mut(costs, count)) };
    for (query, cost) in queries.iter().zip(costs) {
        *cost = tree.query(query).nearest_one::<SquaredEuclidean<f32>>().execute().distance;
    }
}
