//! Finds bones and weights: grows and re-seeds them on a coarse mesh, where rounds are cheap, then refines twice.

use kinerig_anim::CollectVec;
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{BoneSearch, Bones, Moments, Samples, WeightPass, Weights, rigid};

/// A mean squared distance that is only rounding.
const EXACT: f64 = 1e-11;

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub bones: usize,
    pub influences: usize,
    pub smoothing: f32,
    pub rounds: usize,
    pub workers: &'a Workers,
    pub progress: &'a dyn Fn(f32),
}

#[derive(Clone)]
pub(super) struct Fit {
    pub bones: Bones,
    pub weights: Vec<Weights>,
    /// The cost of roughness, which follows the error down.
    stiffness: f32,
}

struct Level<'a> {
    samples: &'a Samples,
    settings: Settings<'a>,
}

pub(super) fn solve(samples: &Samples, settings: Settings<'_>) -> Fit {
    const MIDDLE_ROUNDS: usize = 20;
    let least = 20 * settings.bones.max(20);
    let (middle, middle_of) = samples.coarsen(samples.rest.len().div_ceil(2 * least).min(4));
    let (coarse, coarse_of) = middle.coarsen((middle.rest.len() + least / 2) / least);
    // Smoothing draws weights to their neighbours' old ones, which would slow the search.
    let eased = Settings { smoothing: 0.03 * settings.smoothing, ..settings };
    let level = Level { samples: &coarse, settings: eased };
    let mut fit = level.grow();
    level.reseed(&mut fit);

    let steps =
        [(&middle, coarse_of, eased, MIDDLE_ROUNDS, 0.5), (samples, middle_of, settings, settings.rounds, 0.75)];
    for (samples, group_of, settings, rounds, done) in steps {
        fit.weights = group_of.iter().map(|&group| fit.weights[group as usize]).collect_vec();
        let report = |round: usize| (settings.progress)(done + 0.25 * round as f32 / rounds as f32);
        Level { samples, settings }.rounds(&mut fit, rounds, report);
    }
    fit
}

impl Level<'_> {
    fn pass(&self, fit: &mut Fit, search: BoneSearch) -> Moments {
        let Settings { influences, workers, .. } = self.settings;
        let samples = self.samples;
        let bones = &fit.bones;
        let smoothing = fit.stiffness;
        WeightPass { samples, bones, first_free: 0, influences, smoothing, search, prior: None, workers }
            .run(&mut fit.weights)
    }

    /// Gives the moments of the last pass.
    fn rounds(&self, fit: &mut Fit, count: usize, report: impl Fn(usize)) -> Moments {
        let mut earlier: Option<Bones> = None;
        let mut round = 0;
        let mut last = f64::INFINITY;
        loop {
            let mut moments = self.pass(fit, if round % 4 == 1 { BoneSearch::All } else { BoneSearch::Neighbours });
            rigid::refine_bones(&mut fit.bones, &mut moments, 2);
            fit.stiffness = moments.smoothing(self.settings.smoothing);
            round += 1;
            report(round);
            if round >= count {
                return moments;
            }
            let has_overshot = moments.error > std::mem::replace(&mut last, moments.error);
            if let Some(earlier) = earlier.replace(fit.bones.clone()).filter(|_| round + 1 < count && !has_overshot) {
                rigid::extrapolate(&mut fit.bones, &earlier, &moments);
            }
        }
    }

    fn is_exact(&self, moments: &Moments) -> bool {
        moments.error < EXACT * f64::from(self.samples.masses.iter().sum::<f32>()) * self.samples.frames as f64
    }

    fn grow(&self) -> Fit {
        let weights = vec![Weights::single(0); self.samples.rest.len()];
        let mut fit = Fit { bones: Bones::zeros(0, self.samples.blocks), weights, stiffness: 0.0 };
        fit.bones.resize(1);
        let mut moments = self.pass(&mut fit, BoneSearch::None);
        rigid::refine_bones(&mut fit.bones, &mut moments, 40);
        moments = self.pass(&mut fit, BoneSearch::None);
        while fit.bones.count() < self.settings.bones && !self.is_exact(&moments) {
            let count = fit.bones.count();
            let new = count..(count + 1 + count / 5).min(self.settings.bones);
            fit.bones.resize(new.end);
            new.for_each(|bone| self.seed(&mut fit, bone, &mut moments.errors));
            moments = self.fit_after_seeding(&mut fit, 2);
            (self.settings.progress)(0.25 * count as f32 / self.settings.bones as f32);
        }
        fit
    }

    /// Fits the bones to weights that were just seeded, and then runs rounds.
    fn fit_after_seeding(&self, fit: &mut Fit, rounds: usize) -> Moments {
        let mut moments = self.pass(fit, BoneSearch::None);
        rigid::refine_bones(&mut fit.bones, &mut moments, 4);
        self.rounds(fit, rounds, |_| {})
    }

    /// Gives a bone the patch where `errors` are worst, and clears them there.
    fn seed(&self, fit: &mut Fit, bone: usize, errors: &mut [f32]) {
        let samples = self.samples;
        let around = |vertex: usize| {
            errors[vertex] + samples.neighbours(vertex).iter().map(|&v| errors[v as usize]).sum::<f32>()
        };
        // A vertex counts more if its bones fit badly as a whole, so that a lone outlier does not take a bone.
        let mut sums = vec![0.0; fit.bones.count()];
        for (weights, error) in fit.weights.iter().zip(&*errors) {
            weights.iter().for_each(|(own, weight)| sums[own] += weight * error);
        }
        let around = |v: usize| around(v) * fit.weights[v].iter().map(|(own, weight)| weight * sums[own]).sum::<f32>();
        let worst = (0..errors.len()).map(|v| (around(v), v)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, v)| v);
        // Near in some frames too, which tells apart limbs that touch at rest.
        let frames = || (0..samples.frames).step_by(samples.frames.div_ceil(4));
        let distance = |vertex: usize| {
            let posed =
                frames().map(|frame| samples.position(vertex, frame).distance_squared(samples.position(worst, frame)));
            posed.fold(samples.rest[vertex].distance_squared(samples.rest[worst]), f32::max)
        };
        let mut patch: Vec<(f32, usize)> = (0..errors.len()).map(|vertex| (distance(vertex), vertex)).collect_vec();
        let size = (errors.len() * 4 / 5 / fit.bones.count()).max(4).min(errors.len());
        patch.select_nth_unstable_by(size - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        fit.bones.copy(fit.weights[worst].two_heaviest()[0], bone);
        for &(_, vertex) in &patch[..size] {
            fit.weights[vertex] = Weights::single(bone);
            errors[vertex] = 0.0;
        }
    }

    /// Moves the weakest bones to where the error is worst, one at a time, and keeps each move that pays.
    fn reseed(&self, fit: &mut Fit) {
        const ROUNDS: usize = 6;
        let trials = if fit.bones.count() > 1 { 10 + self.settings.bones * 3 / 10 } else { 0 };
        let score =
            |moments: &Moments| moments.error * libm::pow(moments.roughness.max(1e-6), self.settings.smoothing.into());
        let mut moments = self.rounds(fit, ROUNDS, |_| {});
        let mut tried = Vec::new();
        for trial in 0..trials {
            let removal_costs = rigid::removal_costs(&fit.bones, &moments, self.samples.frames);
            let untried = (0..removal_costs.len()).filter(|bone| !tried.contains(bone));
            let weakest = untried.min_by(|&a, &b| removal_costs[a].0.total_cmp(&removal_costs[b].0));
            let Some(bone) = weakest.filter(|_| !self.is_exact(&moments)) else { return };
            let mut moved = fit.clone();
            let replacement = removal_costs[bone].1;
            for weights in moved.weights.iter_mut().filter(|weights| weights.of(bone) > 0.0) {
                let inherited =
                    weights.iter().map(|(own, weight)| (if own == bone { replacement } else { own }, weight));
                *weights = Weights::heaviest(inherited, self.settings.influences);
            }
            self.seed(&mut moved, bone, &mut moments.errors);
            let result = self.fit_after_seeding(&mut moved, ROUNDS);
            if score(&result) < score(&moments) {
                *fit = moved;
                moments = result;
            }
            tried.push(bone);
            if tried.len() >= (removal_costs.len() * 2 / 5).max(2) {
                tried.remove(0);
            }
            (self.settings.progress)(0.25 + 0.25 * trial as f32 / trials as f32);
        }
    }
}
