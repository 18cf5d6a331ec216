//! Pairs of branches that are alike bone for bone, as the limbs of the two sides are.

use glam::Vec3;

use super::rest::RestPose;
use crate::collect::{CollectVec, MapEach};

// Bounds on the search, far above what a body needs, which keep its time in proportion to the joints.
const MAX_BRANCHES: usize = 24;
const MAX_CHILDREN: usize = 6;
const MAX_CHAIN: usize = 24;
const MAX_PAIRS_AT_FORK: usize = 5;
const MAX_PAIRS: usize = 32;

/// Two chains of at least three joints that start at one fork.
pub(super) struct BranchPair {
    pub fork: usize,
    pub chains: [Vec<usize>; 2],
    pub length: f32,
}

impl BranchPair {
    /// The two joints at an index of the chains.
    pub fn at(&self, index: usize) -> [usize; 2] {
        [self.chains[0][index], self.chains[1][index]]
    }

    pub fn joint_count(&self) -> usize {
        self.chains[0].len()
    }
}

/// The longest pairs, longest first.
pub(super) fn pairs(rest: &RestPose) -> Vec<BranchPair> {
    let mut children: Vec<Vec<usize>> = Vec::new();
    for joint in 0..rest.positions.len() {
        let mut longest = rest.tree.children(joint).to_vec();
        tiny_sort::stable::sort_by(&mut longest, |&a, &b| rest.reach[b].total_cmp(&rest.reach[a]));
        children.push(longest);
    }
    let mut all: Vec<BranchPair> =
        rest.tree.order().iter().flat_map(|&fork| pairs_at(rest, &children, fork)).collect_vec();
    tiny_sort::stable::sort_by(&mut all, |a, b| b.length.total_cmp(&a.length));
    all.truncate(MAX_PAIRS);
    all
}

/// The best pairs among a joint's children. No branch is in two of them.
fn pairs_at(rest: &RestPose, children: &[Vec<usize>], fork: usize) -> Vec<BranchPair> {
    let starts = &children[fork][..children[fork].len().min(MAX_BRANCHES)];
    let mut candidates = Vec::new();
    for (index, &first) in starts.iter().enumerate() {
        for &second in &starts[index + 1..] {
            let pair = pair_from(rest, children, fork, [first, second]);
            candidates.extend(pair.map(|pair| (pair.length * symmetry(rest, &pair), pair)));
        }
    }
    tiny_sort::stable::sort_by(&mut candidates, |a, b| b.0.total_cmp(&a.0));
    let mut chosen: Vec<BranchPair> = Vec::new();
    for (_, pair) in candidates {
        let is_free = |start: &usize| chosen.iter().all(|other| !other.at(0).contains(start));
        if chosen.len() < MAX_PAIRS_AT_FORK && pair.at(0).iter().all(is_free) {
            chosen.push(pair);
        }
    }
    chosen
}

/// Follows two branches down for as long as their bones agree, so that a prop in one hand makes no difference.
fn pair_from(rest: &RestPose, children: &[Vec<usize>], fork: usize, starts: [usize; 2]) -> Option<BranchPair> {
    let slack = 0.02 * rest.reach[starts[0]].min(rest.reach[starts[1]]);
    let agree = |parents: [usize; 2], joints: [usize; 2]| {
        let [a, b] = [0, 1].map_each(|side| rest.distance(parents[side], joints[side]));
        let [first, second] = joints.map_each(|joint| rest.names.side(joint));
        (a - b).abs() <= 0.2 * a.max(b) + slack && (first.is_none() || first != second)
    };
    let next = |&parents: &[usize; 2]| {
        let [first, second] = parents.map_each(|parent| children[parent].iter().copied().take(MAX_CHILDREN));
        let reach = |&[a, b]: &[usize; 2]| rest.distance(parents[0], a) + rest.reach[a].min(rest.reach[b]);
        let all = first.flat_map(|a| second.clone().map(move |b| [a, b]));
        all.filter(|&joints| agree(parents, joints)).max_by(|a, b| reach(a).total_cmp(&reach(b)))
    };
    let start = agree([fork; 2], starts).then_some(starts);
    let steps: Vec<[usize; 2]> = std::iter::successors(start, next).take(MAX_CHAIN).collect_vec();
    let chains = [0, 1].map_each(|side| steps.iter().map(|step| step[side]).collect_vec());
    let length = rest.chain_length(&chains[0]);
    let is_apart = steps.iter().any(|&[a, b]| rest.distance(a, b) > 0.02 * length);
    (steps.len() >= 3 && is_apart && length.is_normal()).then_some(BranchPair { fork, chains, length })
}

/// 1 if the lines between twin joints are parallel and the fork is as far from one twin as from the other.
fn symmetry(rest: &RestPose, pair: &BranchPair) -> f32 {
    let twins = || (0..pair.joint_count()).map(|index| pair.at(index));
    let across: Vec3 = twins().map(|[a, b]| rest.offset(a, b)).sum();
    let width: f32 = twins().map(|[a, b]| rest.distance(a, b)).sum();
    let skew: f32 = twins().map(|[a, b]| (rest.distance(pair.fork, a) - rest.distance(pair.fork, b)).abs()).sum();
    across.length() / (width + skew)
}
