//! Minimises `wᵀ·G·w` over weights that are not negative and sum to 1, with a limit on how many are not zero.

pub(super) const MAX_CANDIDATES: usize = 12;
pub(super) type Gram = [[f64; MAX_CANDIDATES]; MAX_CANDIDATES];

/// Some of the candidates, each with its weight.
#[derive(Clone, Copy, Default)]
pub(super) struct ActiveSet {
    pub members: [(usize, f64); MAX_CANDIDATES],
    pub len: usize,
}

impl ActiveSet {
    pub fn push(&mut self, candidate: usize, weight: f64) {
        self.members[self.len] = (candidate, weight);
        self.len += 1;
    }

    pub fn as_slice(&self) -> &[(usize, f64)] {
        &self.members[..self.len]
    }

    fn remove(&mut self, place: usize) {
        self.len -= 1;
        self.members[place] = self.members[self.len];
        let sum: f64 = self.as_slice().iter().map(|member| member.1).sum();
        let even = 1.0 / self.len as f64;
        self.members[..self.len].iter_mut().for_each(|member| member.1 = if sum > 0.0 { member.1 / sum } else { even });
    }

    #[inline(always)]
    fn gradient(&self, gram: &Gram, candidate: usize) -> f64 {
        self.as_slice().iter().map(|&(other, weight)| gram[candidate][other] * weight).sum()
    }

    fn value(&self, gram: &Gram) -> f64 {
        self.as_slice().iter().map(|&(candidate, weight)| self.gradient(gram, candidate) * weight).sum()
    }

    /// The best weights of any sign, by elimination relative to the first member.
    fn unconstrained_weights(&self, gram: &Gram) -> [f64; MAX_CANDIDATES] {
        match self.len {
            1 => self.eliminate::<0>(gram),
            2 => self.eliminate::<1>(gram),
            3 => self.eliminate::<2>(gram),
            4 => self.eliminate::<3>(gram),
            5 => self.eliminate::<4>(gram),
            _ => self.eliminate::<{ MAX_CANDIDATES - 1 }>(gram),
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "it indexes rows and columns alike")]
    fn eliminate<const N: usize>(&self, gram: &Gram) -> [f64; MAX_CANDIDATES] {
        let n = if N < 5 { N } else { self.len - 1 };
        let first = self.members[0].0;
        let mut a = [[0.0; N]; N];
        let mut b = [0.0; N];
        let mut weights = [0.0; MAX_CANDIDATES];
        for i in 0..n {
            let own = self.members[i + 1].0;
            b[i] = gram[first][first] - gram[own][first];
            for j in i..n {
                let other = self.members[j + 1].0;
                a[i][j] = gram[own][other] - gram[first][other] + b[i];
            }
        }
        for i in 0..n {
            a[i][i] = 1.0 / a[i][i].max(1e-30);
            for j in i + 1..n {
                let factor = a[i][j] * a[i][i];
                b[j] -= factor * b[i];
                for k in j..n {
                    a[j][k] -= factor * a[i][k];
                }
            }
        }
        weights[0] = 1.0;
        for i in (0..n).rev() {
            for j in i + 1..n {
                b[i] -= a[i][j] * weights[j + 1];
            }
            weights[i + 1] = b[i] * a[i][i];
            weights[0] -= weights[i + 1];
        }
        weights
    }

    /// Moves to the best weights on at most `limit` of its members, as in Wolfe's method.
    fn minimise(&mut self, gram: &Gram, limit: usize) {
        loop {
            let target = self.unconstrained_weights(gram);
            let mut step = 1.0;
            let mut leaving = None;
            for (place, &(_, weight)) in self.as_slice().iter().enumerate().filter(|(place, _)| target[*place] <= 0.0) {
                let reach = if weight > 0.0 { weight / (weight - target[place]) } else { 0.0 };
                if reach <= step {
                    step = reach;
                    leaving = Some(place);
                }
            }
            self.members[..self.len]
                .iter_mut()
                .zip(target)
                .for_each(|(member, target)| member.1 += (target - member.1) * step);
            let lightest = || (0..self.len).min_by(|&a, &b| self.members[a].1.total_cmp(&self.members[b].1));
            match leaving.or_else(|| lightest().filter(|_| self.len > limit)) {
                Some(place) if self.len > 1 => self.remove(place),
                _ => return,
            }
        }
    }

    /// Improves these weights, trying each of `candidates` once.
    pub fn improve(&mut self, gram: &Gram, candidates: usize, limit: usize) {
        let before = *self;
        let mut tried = self.as_slice().iter().fold(0u32, |tried, member| tried | 1 << member.0);
        self.minimise(gram, limit);
        let mut value = self.value(gram);
        loop {
            let untried = (0..candidates).filter(|candidate| tried >> candidate & 1 == 0);
            let steepest = untried.map(|c| (c, self.gradient(gram, c))).min_by(|a, b| a.1.total_cmp(&b.1));
            let Some((candidate, _)) = steepest.filter(|(_, gradient)| *gradient < value) else { break };
            tried |= 1 << candidate;
            let mut trial = *self;
            trial.push(candidate, 0.0);
            trial.minimise(gram, limit);
            if trial.value(gram) < value {
                *self = trial;
                value = trial.value(gram);
            }
        }
        if !value.is_finite() {
            *self = before;
            (limit..self.len).rev().for_each(|place| self.remove(place));
        }
    }
}

#[test]
fn finds_the_nearest_point_of_a_hull_and_keeps_to_the_limit() {
    // The origin's foot on the triangle of the first three is their mean; the fourth lies beyond it.
    let points = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [2.0, 2.0, 2.0]].map(glam::DVec3::from);
    let gram: Gram = std::array::from_fn(|i| std::array::from_fn(|j| points[i % 4].dot(points[j % 4])));
    for limit in 1..=4 {
        let mut active = ActiveSet::default();
        active.push(3, 1.0);
        active.improve(&gram, 4, limit);
        let count = limit.min(3);
        assert!(active.len == count && (active.value(&gram) - 1.0 / count as f64).abs() < 1e-12, "{limit}");
    }
}
