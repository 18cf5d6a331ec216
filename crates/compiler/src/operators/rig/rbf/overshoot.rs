//! Finds two keys so close, with values so different, that the interpolant swings far beyond all keys.

use std::ops::Range;

use kinerig_solve::rbf::{Dimension, Metric, Rbf};

/// Keys are close if they are within this share of the distance from them to the farthest key.
const CLOSE: f32 = 0.1;
/// An output overshoots if it leaves the range of its keys by this many times that range.
const MAX_EXCESS: f32 = 1.0;
/// The interpolant is sampled on the lines from the close keys to this many others, at this many points on each.
const LINES: usize = 24;
const STEPS: usize = 32;

pub(super) struct Overshoot {
    pub keys: [usize; 2],
    /// An index into the outputs.
    pub output: usize,
    /// The least and the most that its worst component is at the keys, and then between them.
    pub at_keys: [f32; 2],
    pub between: [f32; 2],
    /// How far it leaves the range of its keys, in such ranges.
    pub excess: f32,
}

pub(super) struct Keys<'a> {
    pub dimensions: &'a [Dimension],
    pub points: &'a [Vec<f32>],
    pub values: &'a [Vec<f32>],
    /// The components of each output among the values.
    pub outputs: &'a [Range<usize>],
}

impl Keys<'_> {
    /// Only the pair with the steepest slope is looked at, so this costs less than the fit.
    pub fn overshoot(&self, rbf: &Rbf) -> Option<Overshoot> {
        let mut ranges = vec![[f32::MAX, f32::MIN]; self.values[0].len()];
        for values in self.values {
            ranges.iter_mut().zip(values).for_each(|(range, &value)| widen(range, value));
        }
        // The components of a vector are measured by the widest.
        let mut spans = Vec::new();
        for components in self.outputs {
            let span = ranges[components.clone()].iter().map(|[low, high]| high - low).fold(0.0, f32::max);
            spans.resize(components.end, if span > 0.0 { span } else { f32::INFINITY });
        }
        let keys = self.steepest_pair(&spans)?;

        let mut reached = ranges.clone();
        for other in (0..self.points.len()).step_by(self.points.len().div_ceil(LINES)) {
            for step in 1..STEPS {
                let point = self.between(keys[0], other, step as f32 / STEPS as f32);
                reached.iter_mut().zip(rbf.values_at(&point)).for_each(|(range, value)| widen(range, value));
            }
        }
        let excess = |i: usize| (ranges[i][0] - reached[i][0]).max(reached[i][1] - ranges[i][1]) / spans[i];
        let worst = (0..spans.len()).max_by(|&a, &b| excess(a).total_cmp(&excess(b)))?;
        let output = self.outputs.iter().position(|components| components.contains(&worst))?;
        let found = Overshoot { keys, output, at_keys: ranges[worst], between: reached[worst], excess: excess(worst) };
        (found.excess > MAX_EXCESS).then_some(found)
    }

    fn steepest_pair(&self, spans: &[f32]) -> Option<[usize; 2]> {
        let count = self.points.len();
        let mut steepest = (0.0, None);
        for second in 1..count {
            let distances = (0..second).map(|first| (first, self.distance(first, second)));
            let Some((first, distance)) = distances.filter(|own| own.1 > 0.0).min_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let change = |i: usize| (self.values[first][i] - self.values[second][i]).abs() / spans[i];
            let slope = (0..spans.len()).map(change).fold(0.0, f32::max) / distance;
            if slope > steepest.0 {
                steepest = (slope, Some([first, second]));
            }
        }
        let [first, second] = steepest.1?;
        let farthest = (0..count).map(|other| self.distance(first, other)).fold(0.0, f32::max);
        (self.distance(first, second) < CLOSE * farthest).then_some([first, second])
    }

    /// −1 if one of two quaternions must be negated to lie near the other.
    fn sign(&self, dimension: &Dimension, a: usize, b: usize) -> f32 {
        let dot = || dimension.components.clone().map(|i| self.points[a][i] * self.points[b][i]).sum::<f32>();
        if dimension.metric == Metric::Rotation && dot() < 0.0 { -1.0 } else { 1.0 }
    }

    /// With chords in place of angles, which is near enough to compare by.
    fn distance(&self, a: usize, b: usize) -> f32 {
        let mut sum = 0.0;
        for dimension in self.dimensions {
            let sign = self.sign(dimension, a, b);
            let scale = dimension.scale * if dimension.metric == Metric::Rotation { 2.0 } else { 1.0 };
            for i in dimension.components.clone() {
                let difference = (self.points[a][i] - sign * self.points[b][i]) * scale;
                sum += difference * difference;
            }
        }
        sum.sqrt()
    }

    fn between(&self, from: usize, to: usize, share: f32) -> Vec<f32> {
        let mut point = self.points[from].clone();
        for dimension in self.dimensions {
            let sign = self.sign(dimension, from, to);
            let own = &mut point[dimension.components.clone()];
            let goal = &self.points[to][dimension.components.clone()];
            own.iter_mut().zip(goal).for_each(|(x, goal)| *x += (sign * goal - *x) * share);
            if dimension.metric != Metric::Difference {
                let length = own.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-6);
                own.iter_mut().for_each(|x| *x /= length);
            }
        }
        point
    }
}

fn widen(range: &mut [f32; 2], value: f32) {
    *range = [range[0].min(value), range[1].max(value)];
}
