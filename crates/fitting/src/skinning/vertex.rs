//! One vertex's weights, from the Gram matrix of its candidate bones' misses.

use super::simplex::{Gram, MOST, Support};
use super::weights::{MOST_INFLUENCES, Weights};

/// An artist's weights, which are changed no more than the examples ask.
#[derive(Clone)]
pub struct Guide {
    pub weights: Vec<Weights>,
    /// For each vertex, an index into `allowed`.
    pub classes: Vec<u32>,
    pub allowed: Vec<Vec<usize>>,
    pub locked_vertices: Vec<bool>,
    pub locked_bones: Vec<bool>,
    /// For each vertex, a bit for each of the first 64 frames that only repeats an earlier one there; or nothing.
    pub repeats: Vec<u64>,
}

impl Guide {
    pub(super) fn is_locked(&self, bone: usize) -> bool {
        self.locked_bones.get(bone).is_some_and(|&is_locked| is_locked)
    }
}

pub(super) struct Problem<'a> {
    /// Its present bones, in their order, and then others.
    pub candidates: &'a [usize],
    /// For each bone, the weight that smoothing draws it to.
    pub pull: &'a [f32],
    pub stiffness: f64,
    pub gram: Gram,
}

impl Problem<'_> {
    /// `guide` comes with the vertex's own guiding weights.
    pub fn solve(mut self, old: &Weights, influences: usize, guide: Option<(&Guide, &Weights)>) -> Weights {
        let bones = self.candidates;
        let count = self.candidates.len();
        let mut alike = [usize::MAX; MOST];
        if let Some((guide, own)) = guide {
            self.find_alike(guide, own, &mut alike);
        }
        // Since the weights sum to 1, linear terms fold into the matrix. The ridge, towards the old weights, is above
        // the rounding of the products and settles what the examples leave open.
        let mut linear = [0.0; MOST];
        let least = (0..count).map(|i| self.gram[i][i]).fold(f64::INFINITY, f64::min);
        for i in 0..count {
            let ridge = 1e-6 * (self.gram[i][i] + least) + 1e-11;
            linear[i] = self.stiffness * f64::from(self.pull[bones[i]]) + ridge * f64::from(old.of(bones[i]));
            self.gram[i][i] += self.stiffness + ridge;
        }
        (0..count).for_each(|i| (0..count).for_each(|j| self.gram[i][j] -= linear[i] + linear[j]));

        let mut support = Support::default();
        let mut solved = Weights::default();
        let mut left = 1.0;
        let is_locked = |bone: usize| guide.is_some_and(|(guide, _)| guide.is_locked(bone));
        for (i, (bone, share)) in old.iter().enumerate() {
            if is_locked(bone) {
                solved.push(bone, share);
                left -= f64::from(share);
            } else {
                support.push(i, share.into());
            }
        }
        if support.len == 0 || left < 1e-4 {
            return *old;
        }
        if solved.iter().len() > 0 {
            self.fix(&solved, left);
            support.members.iter_mut().for_each(|member| member.1 /= left);
        }
        let limit = influences.min(MOST_INFLUENCES).saturating_sub(solved.iter().len()).max(1);
        support.improve(&self.gram, count, limit);

        let mut shares = [0.0; MOST];
        let is_kept = |member: &&(usize, f64)| member.1 > 1e-5;
        let sum: f64 = support.as_slice().iter().filter(is_kept).map(|member| member.1).sum();
        support.as_slice().iter().filter(is_kept).for_each(|&(i, share)| shares[i] = share / sum * left);
        if let Some((_, own)) = guide {
            share_back(&mut shares, &alike, |i| own.of(bones[i]).into(), limit);
        }
        (0..count).filter(|&i| shares[i] > 0.0).for_each(|i| solved.push(bones[i], shares[i] as f32));
        if solved.iter().len() > 0 { solved } else { *old }
    }

    /// For each of the guide's bones, the first of those that move the vertex as it does.
    fn find_alike(&self, guide: &Guide, own: &Weights, alike: &mut [usize; MOST]) {
        let is_own = |i: &usize| own.of(self.candidates[*i]) > 0.0 && !guide.is_locked(self.candidates[*i]);
        let gram = &self.gram;
        for i in (0..self.candidates.len()).filter(is_own) {
            let is_alike = |&j: &usize| gram[i][i] + gram[j][j] - 2.0 * gram[i][j] <= 1e-5 * gram[i][i] + 1e-11;
            alike[i] = (0..i).filter(is_own).find(is_alike).map_or(i, |j| alike[j]);
        }
    }

    /// Makes the matrix that of the weights that share `left`, beside those that are `fixed`.
    fn fix(&mut self, fixed: &Weights, left: f64) {
        let shares: Vec<f64> = self.candidates.iter().map(|&bone| fixed.of(bone).into()).collect();
        let with_fixed: Vec<f64> =
            self.gram.iter().map(|row| row.iter().zip(&shares).map(|(g, w)| g * w).sum()).collect();
        for i in 0..shares.len() {
            for j in 0..shares.len() {
                self.gram[i][j] = left * (left * self.gram[i][j] + with_fixed[i] + with_fixed[j]);
            }
        }
        // No fixed bone is ever the steepest.
        for i in (0..shares.len()).filter(|&i| shares[i] > 0.0) {
            self.gram[i] = [f64::MAX; MOST];
        }
    }
}

/// Bones that move a vertex alike are one bone to the examples, so their sum goes back in the guide's proportions.
fn share_back(shares: &mut [f64; MOST], alike: &[usize; MOST], guide: impl Fn(usize) -> f64, limit: usize) {
    for first in (0..MOST).filter(|&i| alike[i] == i) {
        let group = || (first..MOST).filter(|&i| alike[i] == first);
        let (sum, guided): (f64, f64) = (group().map(|i| shares[i]).sum(), group().map(&guide).sum());
        let used = (0..MOST).filter(|&i| shares[i] > 0.0 || alike[i] == first).count();
        if sum > 0.0 && used <= limit {
            group().for_each(|i| shares[i] = sum * guide(i) / guided);
        }
    }
}
