//! The nearest of many poses.
//!
//! Features are projected on to their principal axes and sorted into a tree with sixteen boxes to a node and sixteen
//! poses to a row, so each test of boxes or poses is one SIMD loop. The projection rounds, so the tree only rules poses
//! out, with a margin. What it cannot rule out is costed exactly as brute force does it.

mod build;
mod descend;
mod index;
mod stored;

use kinerig_anim::{Diagnostic, Result};
use kinerig_math::{InstructionSet, with_standard_floats};
use kinerig_playback::matching::MAX_COLUMNS;
use kinerig_playback::storage::SharedArray;

use index::{Best, Tree};

pub use index::{Entry, MAX_NEIGHBOURS, PoseIndex, Query, SearchMode, distance, is_moderate};

impl PoseIndex {
    /// `features` holds one vector of `width` numbers after another. There must be at least one, with up to 256
    /// numbers, all within ±1e15.
    pub fn new(features: Vec<f32>, width: usize, mode: SearchMode) -> Result<Self> {
        let count = features.len().checked_div(width).unwrap_or(0);
        let cause = if !(1..=MAX_COLUMNS).contains(&width) {
            format!("a pose has 1 to {MAX_COLUMNS} features, not {width}")
        } else if count == 0 || count * width != features.len() || u32::try_from(count).is_err() {
            format!("{} numbers make no whole number of poses of {width}, from 1 to 2³²", features.len())
        } else if let Some(at) = features.iter().position(|x| x.is_nan() || x.abs() > 1e15) {
            format!("feature {} of pose {} is {}", at % width, at / width, features[at])
        } else {
            let entries = (0..count as u32).map(|pose| Entry { pose, bias: 0.0, tags: 0 }).collect();
            return Ok(with_standard_floats(|| Self::of(features, width, entries, mode)));
        };
        Err(Diagnostic::error(format!("cannot index the poses: {cause}")).into())
    }

    /// Only `entries` are searched, of which there must be one.
    #[doc(hidden)]
    pub fn of(features: Vec<f32>, width: usize, mut entries: Vec<Entry>, mode: SearchMode) -> Self {
        let tree = if mode == SearchMode::BruteForce {
            Tree::default()
        } else {
            Tree::new(&features, width, &mut entries, mode)
        };
        let features = SharedArray::new(&features);
        Self { width, features, mode, set: InstructionSet::best(), entries: SharedArray::new(&entries), tree }
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The index of the nearest vector and its squared distance. `None` if the query has another width, or a number
    /// that is not within ±1e15. It does not allocate.
    pub fn nearest(&self, query: &[f32]) -> Option<(usize, f32)> {
        let is_valid = query.len() == self.width && is_moderate(query);
        let query =
            Query { features: query, to_beat: f32::INFINITY, tags: 0, extra_bias: &|_| Some(0.0), least_bias: 0.0 };
        is_valid.then(|| with_standard_floats(|| self.search(self.set, &query))).flatten()
    }

    #[doc(hidden)]
    pub fn features(&self, pose: usize) -> &[f32] {
        &self.features[pose * self.width..][..self.width]
    }

    /// The cheapest pose and its cost.
    #[doc(hidden)]
    pub fn search(&self, set: InstructionSet, query: &Query<'_>) -> Option<(usize, f32)> {
        let mut best = Best { pose: None, cost: query.to_beat };
        match self.mode {
            SearchMode::BruteForce => self.entries.iter().for_each(|entry| best.offer(self, query, entry)),
            SearchMode::Exact => descend::search_exact(set, self, query, &mut best),
            SearchMode::Approximate { neighbours, .. } => {
                descend::search_approximate(set, self, query, neighbours.clamp(1, MAX_NEIGHBOURS), &mut best)
            }
        }
        best.pose.map(|pose| (pose as usize, best.cost))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinerig_math::Random;

    #[test]
    fn the_tree_finds_what_brute_force_does_with_biases_filters_and_ties() {
        let mut random = Random(1);
        for (count, width, shift) in [(1, 1, 0.0), (17, 3, 0.0), (300, 40, 1000.0), (5000, 27, 0.0), (70_000, 5, 10.0)]
        {
            // A random walk that often stands still, so that poses repeat.
            let mut point = vec![shift; width];
            let mut features = Vec::new();
            for _ in 0..count {
                let stride = f32::from(random.below(4) > 0) * 0.1;
                point.iter_mut().enumerate().for_each(|(i, x)| {
                    *x += (stride * random.normal() - 0.01 * stride * (*x - shift)) * (i % 3) as f32
                });
                features.extend(&point);
            }
            let entry =
                |pose| Entry { pose, bias: [0.0, 0.0, -0.5, 2.0][random.below(4)], tags: random.below(8) as u32 };
            let entries: Vec<Entry> = (0..count as u32).filter(|pose| pose % 7 != 6).map(entry).collect();
            let [tree, brute] = [SearchMode::Exact, SearchMode::BruteForce]
                .map(|mode| PoseIndex::of(features.clone(), width, entries.clone(), mode));
            for round in 0..300 {
                let pose = random.below(count);
                let noise = [0.0, 0.01, 1.0, 100.0][round % 4];
                let features: Vec<f32> = tree.features(pose).iter().map(|x| x + noise * random.normal()).collect();
                let extra_bias =
                    |other: usize| (other.abs_diff(pose) >= round % 5).then_some(-0.25 * (other % 2) as f32);
                let to_beat = if round % 3 == 0 { 1.0 } else { f32::INFINITY };
                let query = Query {
                    features: &features,
                    to_beat,
                    tags: round as u32 % 4,
                    extra_bias: &extra_bias,
                    least_bias: -0.25,
                };
                let expected = brute.search(InstructionSet::BASELINE, &query);
                InstructionSet::available().into_iter().for_each(|set| assert_eq!(tree.search(set, &query), expected));
            }
        }
    }
}
