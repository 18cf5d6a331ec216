//! Solves one vertex's weights, from the Gram matrix of its candidate bones' deviations from the target.

use super::simplex::{ActiveSet, Gram, MAX_CANDIDATES};
use super::weights::{MAX_INFLUENCES, Weights};

/// An artist's weights, which are changed no more than the examples ask.
#[derive(Clone)]
pub struct WeightPrior {
    pub weights: Vec<Weights>,
    /// For each vertex, an index into `allowed`.
    pub classes: Vec<u32>,
    pub allowed: Vec<Vec<usize>>,
    pub locked_vertices: Vec<bool>,
    pub locked_bones: Vec<bool>,
    /// For each vertex, a bit for each of the first 64 frames that only repeats an earlier one there; or nothing.
    pub repeats: Vec<u64>,
    /// For each vertex, the cost of a squared difference from its weights here.
    pub stiffness: Vec<f32>,
    /// The same with each helper's weight counted as its parent's, which is the skin while no rig drives the helpers.
    pub undriven_stiffness: Vec<f32>,
    /// For each bone, the joint that it moves with while it is not driven. Only an `undriven_stiffness` needs it.
    pub carriers: Vec<usize>,
}

impl WeightPrior {
    /// Adds the cost that `undriven_stiffness` sets. It is a quadratic form since the weights sum to 1.
    pub(super) fn add_undriven_cost(&self, vertex: usize, candidates: &[usize], gram: &mut Gram) {
        let own = &self.weights[vertex];
        let square: f32 = own.iter().map(|(_, weight)| weight * weight).sum();
        for (i, a) in candidates.iter().map(|&bone| self.carriers[bone]).enumerate() {
            for (j, b) in candidates.iter().map(|&bone| self.carriers[bone]).enumerate() {
                let product = f32::from(a == b) - own.of(a) - own.of(b) + square;
                gram[i][j] += f64::from(self.undriven_stiffness[vertex] * product);
            }
        }
    }
    pub(super) fn is_locked(&self, bone: usize) -> bool {
        self.locked_bones.get(bone).is_some_and(|&is_locked| is_locked)
    }
}

pub(super) struct Problem<'a> {
    /// The vertex's current bones, in their order, and then the other candidates.
    pub candidates: &'a [usize],
    /// For each bone, the weight that smoothing draws it to.
    pub target_weights: &'a [f32],
    pub stiffness: f64,
    pub gram: Gram,
}

impl Problem<'_> {
    /// `prior` is paired with this vertex's weights in it.
    pub fn solve(mut self, old: &Weights, influences: usize, prior: Option<(&WeightPrior, &Weights)>) -> Weights {
        let bones = self.candidates;
        let count = self.candidates.len();
        let mut equivalent = [usize::MAX; MAX_CANDIDATES];
        if let Some((prior, vertex_prior)) = prior {
            self.find_equivalent(prior, vertex_prior, &mut equivalent);
        }
        // Since the weights sum to 1, linear terms fold into the matrix. The ridge, towards the old weights, is above
        // the rounding of the products and settles what the examples leave open.
        let mut linear = [0.0; MAX_CANDIDATES];
        let least = (0..count).map(|i| self.gram[i][i]).fold(f64::INFINITY, f64::min);
        for i in 0..count {
            let ridge = 1e-6 * (self.gram[i][i] + least) + 1e-11;
            linear[i] = self.stiffness * f64::from(self.target_weights[bones[i]]) + ridge * f64::from(old.of(bones[i]));
            self.gram[i][i] += self.stiffness + ridge;
        }
        (0..count).for_each(|i| (0..count).for_each(|j| self.gram[i][j] -= linear[i] + linear[j]));

        let mut active = ActiveSet::default();
        let mut solved = Weights::default();
        let mut remaining = 1.0;
        let is_locked = |bone: usize| prior.is_some_and(|(prior, _)| prior.is_locked(bone));
        for (i, (bone, weight)) in old.iter().enumerate() {
            if is_locked(bone) {
                solved.push(bone, weight);
                remaining -= f64::from(weight);
            } else {
                active.push(i, weight.into());
            }
        }
        if active.len == 0 || remaining < 1e-4 {
            return *old;
        }
        if solved.iter().len() > 0 {
            self.fold_in_fixed(&solved, remaining);
            active.members.iter_mut().for_each(|member| member.1 /= remaining);
        }
        let limit = influences.min(MAX_INFLUENCES).saturating_sub(solved.iter().len()).max(1);
        active.improve(&self.gram, count, limit);

        let mut new_weights = [0.0; MAX_CANDIDATES];
        let is_kept = |member: &&(usize, f64)| member.1 > 1e-5;
        let sum: f64 = active.as_slice().iter().filter(is_kept).map(|member| member.1).sum();
        active.as_slice().iter().filter(is_kept).for_each(|&(i, weight)| new_weights[i] = weight / sum * remaining);
        if let Some((_, vertex_prior)) = prior {
            redistribute(&mut new_weights, &equivalent, |i| vertex_prior.of(bones[i]).into(), limit);
        }
        (0..count).filter(|&i| new_weights[i] > 0.0).for_each(|i| solved.push(bones[i], new_weights[i] as f32));
        if solved.iter().len() > 0 { solved } else { *old }
    }

    /// For each of the prior's bones, finds the first candidate that moves the vertex in the same way.
    fn find_equivalent(&self, prior: &WeightPrior, vertex_prior: &Weights, equivalent: &mut [usize; MAX_CANDIDATES]) {
        let is_in_prior =
            |i: &usize| vertex_prior.of(self.candidates[*i]) > 0.0 && !prior.is_locked(self.candidates[*i]);
        let gram = &self.gram;
        for i in (0..self.candidates.len()).filter(is_in_prior) {
            let is_alike = |&j: &usize| gram[i][i] + gram[j][j] - 2.0 * gram[i][j] <= 1e-5 * gram[i][i] + 1e-11;
            equivalent[i] = (0..i).filter(is_in_prior).find(is_alike).map_or(i, |j| equivalent[j]);
        }
    }

    /// Rewrites the Gram matrix for the free weights, which sum to `remaining` beside the `fixed` ones.
    fn fold_in_fixed(&mut self, fixed: &Weights, remaining: f64) {
        let new_weights: Vec<f64> = self.candidates.iter().map(|&bone| fixed.of(bone).into()).collect();
        let with_fixed: Vec<f64> =
            self.gram.iter().map(|row| row.iter().zip(&new_weights).map(|(g, w)| g * w).sum()).collect();
        for i in 0..new_weights.len() {
            for j in 0..new_weights.len() {
                self.gram[i][j] = remaining * (remaining * self.gram[i][j] + with_fixed[i] + with_fixed[j]);
            }
        }
        // No fixed bone is ever the steepest.
        for i in (0..new_weights.len()).filter(|&i| new_weights[i] > 0.0) {
            self.gram[i] = [f64::MAX; MAX_CANDIDATES];
        }
    }
}

/// The examples cannot tell equivalent bones apart, so their total weight is split in the prior's proportions.
fn redistribute(
    new_weights: &mut [f64; MAX_CANDIDATES],
    equivalent: &[usize; MAX_CANDIDATES],
    prior: impl Fn(usize) -> f64,
    limit: usize,
) {
    for first in (0..MAX_CANDIDATES).filter(|&i| equivalent[i] == i) {
        let group = || (first..MAX_CANDIDATES).filter(|&i| equivalent[i] == first);
        let sum: f64 = group().map(|i| new_weights[i]).sum();
        let prior_sum: f64 = group().map(&prior).sum();
        let used = (0..MAX_CANDIDATES).filter(|&i| new_weights[i] > 0.0 || equivalent[i] == first).count();
        if sum > 0.0 && used <= limit {
            group().for_each(|i| new_weights[i] = sum * prior(i) / prior_sum);
        }
    }
}
