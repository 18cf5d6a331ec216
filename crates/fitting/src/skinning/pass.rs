//! One pass over the vertices: new weights for fixed bones, and the moments for the bones' next step.

use bytemuck::Zeroable;
use glam::Mat4;
use kinerig_math::{Affine, InstructionSet, Lane, LaneTask, V3, WIDTH, WideRow};

use super::samples::{Bones, Samples, lanes, load, rows_of, store, vector};
use super::simplex::{Gram, MAX_CANDIDATES};
use super::vertex::{Problem, WeightPrior};
use super::weights::Weights;
use crate::parallel::Workers;

/// Which bones are tried as new influences of a vertex.
#[derive(Clone, Copy, PartialEq)]
pub enum BoneSearch {
    /// None: the weights do not change.
    None,
    Neighbours,
    /// All bones, or all that the prior allows.
    All,
}

#[derive(Clone, Copy)]
pub struct WeightPass<'a> {
    pub samples: &'a Samples,
    pub bones: &'a Bones,
    /// Moments are summed for the bones from this one on.
    pub first_free: usize,
    pub influences: usize,
    /// The cost of a squared difference of weights across an edge.
    pub smoothing: f32,
    pub search: BoneSearch,
    pub prior: Option<&'a WeightPrior>,
    pub workers: &'a Workers,
}

/// Sums over the vertices, from which bones are fitted. `p` is a rest position with a fourth component of 1, and `r` is
/// the target position minus the skinned one. Bones are counted from the first free one.
pub struct Moments {
    /// `Σ wₐ·w_b·p·pᵀ`, for each `a` and then each `b`.
    pairs: Vec<Mat4>,
    /// `Σ w·r·pᵀ`
    pub residuals: Bones,
    /// `Σ |r|²`
    pub error: f64,
    /// The sum over edges of the squared difference of weights, before the pass. With a prior, it is of the weights'
    /// changes from the prior.
    pub roughness: f64,
    /// Each vertex's share of `error`.
    pub errors: Vec<f32>,
}

impl Moments {
    #[inline(always)]
    pub fn pair(&self, a: usize, b: usize) -> &Mat4 {
        &self.pairs[a.min(b) * self.residuals.count() + a.max(b)]
    }

    /// The smoothing at which a share of roughness costs `relative` times as much as that share of error.
    pub fn smoothing(&self, relative: f32) -> f32 {
        if self.roughness > 1e-6 { relative * (self.error / self.roughness) as f32 } else { 0.0 }
    }
}

impl WeightPass<'_> {
    pub fn run(&self, weights: &mut Vec<Weights>) -> Moments {
        // Chunks do not depend on the number of threads, so neither do the sums.
        let chunk = weights.len().div_ceil(64).max(1024);
        let old = std::mem::replace(weights, weights.clone());
        let set = InstructionSet::best();
        let parts = self.workers.map(weights.chunks_mut(chunk).enumerate(), |(index, new)| {
            let free = self.bones.count() - self.first_free;
            let pairs = vec![Mat4::ZERO; free * free];
            let residuals = Bones::zeros(free, self.samples.blocks);
            let mut moments = Moments { pairs, residuals, error: 0.0, roughness: 0.0, errors: Vec::new() };
            set.run(Chunk { pass: self, old: &old, first: index * chunk, new, moments: &mut moments });
            moments
        });
        let sum = parts.into_iter().reduce(|mut sum, part| {
            sum.pairs.iter_mut().zip(&part.pairs).for_each(|(sum, pair)| *sum += *pair);
            sum.residuals.add(&part.residuals);
            sum.errors.extend(part.errors);
            Moments { error: sum.error + part.error, roughness: sum.roughness + part.roughness, ..sum }
        });
        sum.expect("there is a vertex")
    }
}

/// The sum of a row's lanes, in a fixed order.
#[inline(always)]
fn sum_lanes<L: Lane<Row = WideRow>>(x: L) -> f32 {
    let row = x.to_row();
    let [a, b, c, d]: [[f32; 4]; 4] = bytemuck::cast(*lanes(&row));
    let quad = glam::Vec4::from_array;
    ((quad(a) + quad(c)) + (quad(b) + quad(d))).element_sum()
}

#[inline(always)]
fn dot<L: Lane<Row = WideRow>>(a: &[[WideRow; 3]], b: &[[WideRow; 3]]) -> f32 {
    let mut sum = L::splat(0.0);
    for (a, b) in a.iter().zip(b) {
        sum = sum + vector::<L>(a).dot(vector(b));
    }
    sum_lanes(sum)
}

struct Chunk<'a> {
    pass: &'a WeightPass<'a>,
    old: &'a [Weights],
    first: usize,
    new: &'a mut [Weights],
    moments: &'a mut Moments,
}

/// Working memory for solving one vertex.
struct Scratch {
    candidates: Vec<usize>,
    /// For each candidate and block, from the goal to where that bone alone takes the vertex.
    deviations: Vec<[WideRow; 3]>,
    /// The same for the blend.
    blend: Vec<[WideRow; 3]>,
    /// For each bone, the weight that smoothing draws it to.
    target_weights: Vec<f32>,
    /// The bones that have an entry in `target_weights`.
    target_bones: Vec<usize>,
}

impl LaneTask for Chunk<'_> {
    #[inline(always)]
    fn run<L: Lane<Row = WideRow>>(self) {
        let Self { pass, old, first, new, moments } = self;
        let blocks = pass.samples.blocks;
        let target_weights = vec![0.0; pass.bones.count()];
        let deviations = vec![Zeroable::zeroed(); MAX_CANDIDATES * blocks];
        let blend = vec![Zeroable::zeroed(); blocks];
        let mut scratch =
            Scratch { candidates: Vec::new(), deviations, blend, target_weights, target_bones: Vec::new() };
        for (vertex, weights) in (first..).zip(new) {
            moments.roughness += f64::from(scratch.gather_smoothing_targets(pass, old, vertex));
            scratch.candidates.clear();
            for (bone, _) in weights.iter() {
                scratch.add_candidate::<L>(pass, vertex, bone);
            }
            scratch.mix::<L>(weights);
            if pass.search != BoneSearch::None && !pass.prior.is_some_and(|prior| prior.locked_vertices[vertex]) {
                let solved = scratch.solve::<L>(pass, vertex, weights);
                if solved != *weights {
                    *weights = solved;
                    scratch.mix::<L>(weights);
                }
            }
            scratch.add_moments::<L>(pass, vertex, weights, moments);
        }
    }
}

impl Scratch {
    /// Fills in `target_weights` from the neighbours, and returns the vertex's half of its edges' roughness.
    #[inline(always)]
    fn gather_smoothing_targets(&mut self, pass: &WeightPass<'_>, old: &[Weights], vertex: usize) -> f32 {
        self.target_bones.drain(..).for_each(|bone| self.target_weights[bone] = 0.0);
        let neighbours = pass.samples.neighbours(vertex);
        let prior = pass.prior.map(|prior| &prior.weights);
        let mut add = |weights: &Weights, factor: f32| {
            for (bone, weight) in weights.iter() {
                if self.target_weights[bone] == 0.0 && !self.target_bones.contains(&bone) {
                    self.target_bones.push(bone);
                }
                self.target_weights[bone] += weight * factor;
            }
        };
        let each = 1.0 / neighbours.len().max(1) as f32;
        for &other in neighbours {
            add(&old[other as usize], each);
            prior.into_iter().for_each(|prior| add(&prior[other as usize], -each));
        }
        match prior {
            Some(prior) => add(&prior[vertex], 1.0),
            None if neighbours.is_empty() => add(&old[vertex], 1.0),
            None => {}
        }
        // Summed over vertices, d·(d − the neighbours' mean d) is the sum over edges.
        let against = |(bone, weight): (usize, f32)| weight * (old[vertex].of(bone) - self.target_weights[bone]);
        let own: f32 = old[vertex].iter().map(|(bone, weight)| weight * (weight - self.target_weights[bone])).sum();
        (own - prior.map_or(0.0, |prior| prior[vertex].iter().map(against).sum())) * neighbours.len() as f32
    }

    #[inline(always)]
    fn add_candidate<L: Lane<Row = WideRow>>(&mut self, pass: &WeightPass<'_>, vertex: usize, bone: usize) {
        let rest = V3::<L>::splat(pass.samples.rest[vertex].into());
        let targets = pass.samples.track(vertex);
        let deviations = &mut self.deviations[self.candidates.len() * targets.len()..];
        for ((deviation, matrix), target) in deviations.iter_mut().zip(pass.bones.track(bone)).zip(targets) {
            *deviation = rows_of(load::<L>(matrix).point(rest) - vector(target));
        }
        self.candidates.push(bone);
    }

    #[inline(always)]
    fn mix<L: Lane<Row = WideRow>>(&mut self, weights: &Weights) {
        self.blend.fill(Zeroable::zeroed());
        for (&bone, deviations) in self.candidates.iter().zip(self.deviations.chunks_exact(self.blend.len())) {
            let weight = weights.of(bone);
            if weight > 0.0 {
                for (sum, deviation) in self.blend.iter_mut().zip(deviations) {
                    *sum = rows_of(vector::<L>(sum) + vector(deviation) * L::splat(weight));
                }
            }
        }
    }

    /// Adds the few bones that would each gain most, if weight moved to it from all others.
    #[inline(always)]
    fn search<L: Lane<Row = WideRow>>(
        &mut self,
        pass: &WeightPass<'_>,
        vertex: usize,
        weights: &Weights,
        stiffness: f32,
    ) {
        const ADDED: usize = 3;
        let rest = V3::<L>::splat(pass.samples.rest[vertex].into());
        let targets = pass.samples.track(vertex);
        let along: f32 = weights.iter().map(|(bone, weight)| weight * (weight - self.target_weights[bone])).sum();
        let spread: f32 = 1.0 + weights.iter().map(|(_, weight)| weight * weight).sum::<f32>();
        let listed = match pass.prior {
            Some(prior) => Some(&prior.allowed[prior.classes[vertex] as usize]),
            None => (pass.search == BoneSearch::Neighbours).then_some(&self.target_bones),
        };
        let mut best = [(0.0, 0); ADDED];
        for index in 0..listed.map_or(pass.bones.count(), Vec::len) {
            let bone = listed.map_or(index, |listed| listed[index]);
            if self.candidates.contains(&bone) || pass.prior.is_some_and(|prior| prior.is_locked(bone)) {
                continue;
            }
            let mut gradient = L::splat(0.0);
            let mut curvature = L::splat(0.0);
            for ((matrix, target), blend) in pass.bones.track(bone).iter().zip(targets).zip(&self.blend) {
                let blend = vector::<L>(blend);
                let change = load::<L>(matrix).point(rest) - vector(target) - blend;
                gradient = gradient + change.dot(blend);
                curvature = curvature + change.dot(change);
            }
            let gradient = sum_lanes(gradient) - stiffness * (self.target_weights[bone] + along);
            let gain = gradient * gradient / (sum_lanes(curvature) + stiffness * spread + 1e-20);
            if gradient < 0.0 && gain > best[ADDED - 1].0 {
                best[ADDED - 1] = (gain, bone);
                best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            }
        }
        for (gain, bone) in best {
            if gain > 0.0 {
                self.add_candidate::<L>(pass, vertex, bone);
            }
        }
    }

    #[inline(always)]
    fn gram<L: Lane<Row = WideRow>>(&self, repeats: u64, gram: &mut Gram) {
        let blocks = self.blend.len();
        let count = self.candidates.len();
        let mut kept = Vec::new();
        if repeats != 0 {
            kept = self.deviations[..count * blocks].to_vec();
            for frame in (0..64).filter(|frame| repeats >> frame & 1 != 0) {
                let rows = kept.iter_mut().skip(frame / WIDTH).step_by(blocks).flatten();
                rows.for_each(|row| L::floats_mut(row)[frame % WIDTH] = 0.0);
            }
        }
        let deviations = if repeats != 0 { &kept } else { &self.deviations };
        for i in 0..count {
            for j in 0..=i {
                let product = dot::<L>(&deviations[i * blocks..][..blocks], &deviations[j * blocks..][..blocks]).into();
                gram[i][j] = product;
                gram[j][i] = product;
            }
        }
    }

    #[inline(always)]
    fn solve<L: Lane<Row = WideRow>>(&mut self, pass: &WeightPass<'_>, vertex: usize, weights: &Weights) -> Weights {
        let degree = pass.samples.neighbours(vertex).len() as f32;
        let mut stiffness = pass.smoothing * degree / pass.samples.masses[vertex];
        if let Some(prior) = pass.prior.filter(|prior| prior.stiffness[vertex] > 0.0) {
            stiffness += prior.stiffness[vertex];
            let share = prior.stiffness[vertex] / stiffness;
            for &bone in &self.target_bones {
                self.target_weights[bone] += share * (prior.weights[vertex].of(bone) - self.target_weights[bone]);
            }
        }
        self.search::<L>(pass, vertex, weights, stiffness);
        let undriven = pass.prior.filter(|prior| prior.undriven_stiffness[vertex] > 0.0);
        for (bone, _) in undriven.iter().flat_map(|prior| prior.weights[vertex].iter()) {
            if self.candidates.len() < MAX_CANDIDATES && !self.candidates.contains(&bone) {
                self.add_candidate::<L>(pass, vertex, bone);
            }
        }
        if self.candidates.len() == 1 {
            return *weights;
        }
        let mut gram = [[0.0; MAX_CANDIDATES]; MAX_CANDIDATES];
        self.gram::<L>(pass.prior.and_then(|prior| prior.repeats.get(vertex)).copied().unwrap_or(0), &mut gram);
        if let Some(prior) = undriven {
            prior.add_undriven_cost(vertex, &self.candidates, &mut gram);
        }
        let problem = Problem {
            candidates: &self.candidates,
            target_weights: &self.target_weights,
            stiffness: stiffness.into(),
            gram,
        };
        problem.solve(weights, pass.influences, pass.prior.map(|prior| (prior, &prior.weights[vertex])))
    }

    #[inline(always)]
    fn add_moments<L: Lane<Row = WideRow>>(
        &self,
        pass: &WeightPass<'_>,
        vertex: usize,
        weights: &Weights,
        to: &mut Moments,
    ) {
        let mass = pass.samples.masses[vertex];
        let p = pass.samples.rest[vertex];
        let free = to.residuals.count();
        let error = mass * dot::<L>(&self.blend, &self.blend);
        to.errors.push(error);
        to.error += f64::from(error);
        let homogeneous = p.extend(1.0);
        let outer = Mat4::from_cols(homogeneous * p.x, homogeneous * p.y, homogeneous * p.z, homogeneous);
        for (bone, weight) in weights.iter() {
            let Some(a) = bone.checked_sub(pass.first_free) else { continue };
            for (other, other_weight) in weights.iter().filter(|(other, _)| *other >= bone) {
                to.pairs[a * free + other - pass.first_free] += outer * (mass * weight * other_weight);
            }
            let by = homogeneous * (-mass * weight);
            for (sum, blend) in to.residuals.track_mut(a).iter_mut().zip(&self.blend) {
                let m = load::<L>(sum);
                let r = vector::<L>(blend);
                let x = m.x + r * L::splat(by.x);
                let y = m.y + r * L::splat(by.y);
                let z = m.z + r * L::splat(by.z);
                *sum = store(Affine { x, y, z, origin: m.origin + r * L::splat(by.w) });
            }
        }
    }
}
