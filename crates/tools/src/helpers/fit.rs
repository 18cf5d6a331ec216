//! Adds helpers, fits them freely, finds their drivers, and refines them as driven.

use std::collections::BTreeMap;

use glam::{DAffine3, DMat4, DVec3, Vec3};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{Bones, Guide, Moments, Pass, Samples, Search, Weights};

use super::driver::{Driver, candidates, choose};
use super::motion::{Freedom, Numbers, ParentedHelper, Quadric, rows};
use super::options::HelperOptions;
use super::welded_mesh::WeldedMesh;

/// An RMS error, in radii, that is only rounding.
const EXACT: f64 = 2e-5;

/// Vertices, each with its first weight on a new helper.
type Patch = Vec<(usize, f32)>;

pub(super) struct Helper {
    pub parent: usize,
    /// Where it rests in the sphere, with its parent's axes.
    pub rest: DAffine3,
    pub driver: Option<Driver>,
}

pub(super) struct Fit<'a> {
    figure: &'a WeldedMesh<'a>,
    samples: &'a Samples,
    options: &'a HelperOptions<'a>,
    workers: &'a Workers,
    guide: Guide,
    /// The joints, and then the helpers.
    pub bones: Bones,
    pub weights: Vec<Weights>,
    pub helpers: Vec<Helper>,
    stiffness: f32,
    /// The RMS error in radii with no helper, and after each was added.
    pub progression: Vec<f64>,
}

impl HelperOptions<'_> {
    pub(super) fn freedom(&self) -> Freedom {
        Freedom { translates: !self.rotation_only, scales: self.scales && !self.rotation_only }
    }
}

impl<'a> Fit<'a> {
    pub fn new(
        figure: &'a WeldedMesh<'a>,
        samples: &'a Samples,
        bones: Bones,
        guide: Guide,
        options: &'a HelperOptions<'a>,
        workers: &'a Workers,
    ) -> Self {
        let weights = guide.weights.clone();
        let helpers = Vec::new();
        let progression = Vec::new();
        Self { figure, samples, options, workers, guide, bones, weights, helpers, stiffness: 0.0, progression }
    }

    fn first_helper(&self) -> usize {
        self.figure.bind.len()
    }

    fn pass(&mut self, search: Search) -> Moments {
        let HelperOptions { influences, smoothing, .. } = *self.options;
        let samples = self.samples;
        let bones = &self.bones;
        let first_free = self.first_helper();
        let guide = Some(&self.guide);
        let pass = Pass {
            samples,
            bones,
            first_free,
            influences,
            smoothing: self.stiffness,
            search,
            guide,
            workers: self.workers,
        };
        let moments = pass.run(&mut self.weights);
        // As if the change in weights were a tenth across each edge, which is about what a helper brings.
        self.stiffness = smoothing * (moments.error / (moments.roughness + 0.01 * samples.rest.len() as f64)) as f32;
        moments
    }

    fn rms(&self, moments: &Moments) -> f64 {
        (moments.error / f64::from(self.samples.masses.iter().sum::<f32>()) / self.samples.frames as f64).sqrt()
    }

    /// `turns` holds each joint's rotation vector in each frame. Says why it stopped short, if it did.
    pub fn run(&mut self, turns: &[Vec<Vec3>]) -> Option<&'static str> {
        let options = self.options;
        let mut shortfall = None;
        let mut moments = self.pass(Search::None);
        if self.rms(&moments) > EXACT || self.weights.iter().any(|weights| weights.iter().len() > options.influences) {
            (0..3).for_each(|_| moments = self.pass(Search::All));
        }
        self.progression.push(self.rms(&moments));
        let steps = (options.count + 3 * options.rounds + 8) as f32;
        let mut spent = vec![false; self.weights.len()];
        for attempt in 0..2 * options.count {
            let error = self.rms(&moments);
            if self.helpers.len() == options.count {
                break;
            } else if error * self.figure.millimetres() <= options.stop_at * 1000.0 && error > EXACT {
                shortfall = Some("the error is within the one to stop at");
                break;
            } else if error <= EXACT || !self.add_helper(&mut moments, &mut spent) {
                break;
            }
            (options.progress)(attempt.min(options.count) as f32 / steps);
        }
        for round in 0..if self.helpers.is_empty() { 0 } else { 3 * options.rounds } {
            if round < options.rounds {
                (0..self.helpers.len()).for_each(|helper| self.fit_freely(helper, &mut moments, 1));
            } else {
                // Once the weights suit driven helpers, the choice is made again.
                if [0, options.rounds / 2].contains(&(round - options.rounds)) {
                    self.choose_drivers(&mut moments, turns);
                }
                (0..self.helpers.len()).for_each(|helper| self.refine(helper, &mut moments));
            }
            moments = self.pass(Search::All);
            (options.progress)((options.count + round + 8 * usize::from(round >= options.rounds)) as f32 / steps);
        }
        if self.helpers.is_empty() && !self.figure.rig.helpers().is_empty() {
            (0..options.rounds).for_each(|_| drop(self.pass(Search::All)));
        }
        shortfall
    }

    /// Tries one where the error is worst, among vertices not yet `spent` on a failure. False if there is no such
    /// place.
    fn add_helper(&mut self, moments: &mut Moments, spent: &mut [bool]) -> bool {
        let Some((home, patch)) = self.worst_patch(&moments.errors, spent) else { return false };
        let bone = self.bones.count();
        let before = (self.weights.clone(), self.guide.allowed.clone(), moments.error);
        self.bones.resize(bone + 1);
        self.bones.copy(home[0], bone);
        self.helpers.push(Helper { parent: home[0], rest: DAffine3::IDENTITY, driver: None });
        let is_home = |bones: &&mut Vec<usize>| bones.iter().any(|bone| home.contains(bone));
        self.guide.allowed.iter_mut().filter(is_home).for_each(|bones| bones.push(bone));
        for &(vertex, share) in &patch {
            self.weights[vertex] = self.weights[vertex].shared_with(bone, share, self.options.influences);
        }
        for search in [Search::None, Search::All] {
            *moments = self.pass(search);
            self.fit_freely(self.helpers.len() - 1, moments, 3);
            (0..self.helpers.len() - 1)
                .for_each(|helper| self.fit_freely(helper, moments, usize::from(search == Search::All)));
        }
        *moments = self.pass(Search::All);
        if moments.error < 0.999 * before.2 {
            self.progression.push(self.rms(moments));
        } else {
            self.helpers.pop();
            self.bones.resize(bone);
            (self.weights, self.guide.allowed, _) = before;
            patch.iter().for_each(|&(vertex, _)| spent[vertex] = true);
            *moments = self.pass(Search::None);
        }
        true
    }

    /// The two bones whose vertices have most error, and a first weight for those around the worst of them.
    fn worst_patch(&self, errors: &[f32], spent: &[bool]) -> Option<([usize; 2], Patch)> {
        let Guide { weights, locked_vertices, locked_bones, .. } = &self.guide;
        let floor = (EXACT * EXACT) as f32 * self.samples.frames as f32;
        let is_open = |&v: &usize| {
            errors[v] > floor
                && !spent[v]
                && !locked_vertices[v]
                && !weights[v].iter().any(|(bone, _)| locked_bones[bone])
        };
        let mut groups = BTreeMap::<[usize; 2], (f32, Vec<usize>)>::new();
        for vertex in (0..errors.len()).filter(is_open) {
            let [a, b] = weights[vertex].leading();
            let (sum, members) = groups.entry([a.min(b), a.max(b)]).or_default();
            *sum += errors[vertex];
            members.push(vertex);
        }
        let (home, (sum, members)) = groups.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        let rest = &self.samples.rest;
        let own = |vertex: usize| errors[vertex] / self.samples.masses[vertex];
        let worst = members.iter().copied().max_by(|&a, &b| own(a).total_cmp(&own(b)))?;
        let spread = members.iter().map(|&v| rest[v].distance_squared(rest[worst]) * errors[v]).sum::<f32>() / sum;
        let share = |v: usize| {
            0.7 * (own(v) / own(worst)).sqrt() / (1.0 + rest[v].distance_squared(rest[worst]) / (spread + 1e-9))
        };
        Some((
            home,
            members.into_iter().map(|vertex| (vertex, share(vertex))).filter(|(_, share)| *share > 0.05).collect(),
        ))
    }

    fn quadric(&self, helper: usize, moments: &Moments) -> Quadric {
        let bone = self.first_helper() + helper;
        let frame = |frame| (rows(self.bones.get(bone, frame)), rows(moments.residuals.get(helper, frame)));
        Quadric {
            second: moments.pair(helper, helper).as_dmat4(),
            frames: (0..self.samples.frames).map(frame).collect(),
        }
    }

    /// The bones that first held a helper's vertices, those that held most first.
    fn holders(&self, helper: usize) -> Vec<usize> {
        const CHUNK: usize = 8192;
        let joints = self.first_helper();
        let chunks = self.weights.chunks(CHUNK).zip(self.guide.weights.chunks(CHUNK));
        let parts = self.workers.map(chunks, |(new, old)| {
            let mut shares = vec![0.0; joints];
            for (own, old) in new.iter().map(|new| new.of(joints + helper)).zip(old).filter(|(own, _)| *own > 0.0) {
                old.iter().for_each(|(holder, share)| shares[holder] += share * own * own);
            }
            shares
        });
        let held = Weights::heaviest(parts.into_iter().flat_map(|shares| shares.into_iter().enumerate()), 4);
        let holders: Vec<usize> = held.iter().filter(|(_, share)| *share > 0.02).map(|(bone, _)| bone).collect();
        if holders.is_empty() { vec![self.helpers[helper].parent] } else { holders }
    }

    /// On the joint nearest to its vertices if that lies among them, since skin turns about joints; else in their
    /// middle.
    fn rest_under(&self, parent: usize, holders: &[usize], second: &DMat4) -> DAffine3 {
        let bind = &self.figure.bind;
        let into_sphere = self.figure.sphere.matrix().inverse();
        let mass = second.w_axis.w.max(1e-12);
        let centre = second.w_axis.truncate() / mass;
        let spread = (second.x_axis.x + second.y_axis.y + second.z_axis.z) / mass - centre.length_squared();
        let origins = holders.iter().map(|&joint| into_sphere.transform_point3(bind[joint].translation));
        let distance = |point: &DVec3| point.distance_squared(centre);
        let pivot =
            origins.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|point| distance(point) < 4.0 * spread);
        let axes = bind[parent].matrix3;
        let axes = glam::DMat3::from_cols(axes.x_axis.normalize(), axes.y_axis.normalize(), axes.z_axis.normalize());
        DAffine3::from_mat3_translation(axes, pivot.unwrap_or(centre))
    }

    fn mount<'q>(&self, quadric: &'q Quadric, parent: usize, rest: DAffine3) -> ParentedHelper<'q> {
        ParentedHelper::new(quadric, rest, |frame| self.bones.get(parent, frame), self.options.freedom())
    }

    /// Moves a helper, and keeps the moments of those that share its vertices true.
    fn apply(&mut self, helper: usize, mount: &ParentedHelper<'_>, numbers: &[Numbers], moments: &mut Moments) {
        let pairs = (0..self.helpers.len()).map(|other| (other, moments.pair(helper, other).as_dmat4()));
        let touching: Vec<_> = pairs.filter(|(_, pair)| pair.w_axis.w > 0.0).collect();
        for (frame, numbers) in numbers.iter().enumerate() {
            let bone = self.first_helper() + helper;
            let new = mount.matrix(frame, numbers);
            let change = rows(new) - rows(self.bones.get(bone, frame));
            self.bones.set(bone, frame, new);
            for &(other, pair) in &touching {
                let left = rows(moments.residuals.get(other, frame)) - change * pair;
                let left = DAffine3::from_mat3_translation(glam::DMat3::from_mat4(left), left.w_axis.truncate());
                moments.residuals.set(other, frame, left);
            }
        }
    }

    /// Under a provisional parent: the bone that held most of its vertices.
    fn fit_freely(&mut self, helper: usize, moments: &mut Moments, steps: usize) {
        if steps == 0 {
            return;
        }
        let quadric = self.quadric(helper, moments);
        if self.helpers[helper].driver.is_none() {
            let holders = self.holders(helper);
            let rest = self.rest_under(holders[0], &holders, &quadric.second);
            self.helpers[helper] = Helper { parent: holders[0], rest, driver: None };
        }
        let mount = self.mount(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
        self.apply(helper, &mount, &mount.free(mount.present(), steps), moments);
    }

    fn refine(&mut self, helper: usize, moments: &mut Moments) {
        let quadric = self.quadric(helper, moments);
        let mount = self.mount(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
        let numbers = self.helpers[helper].driver.as_mut().map(|driver| {
            driver.refine(&mount, self.workers);
            driver.numbers()
        });
        self.apply(helper, &mount, &numbers.unwrap_or_else(|| vec![Numbers::zeros(); self.samples.frames]), moments);
    }

    fn choose_drivers(&mut self, moments: &mut Moments, turns: &[Vec<Vec3>]) {
        let fit = &*self;
        let seen = &*moments;
        let figure = fit.figure;
        let bones = &fit.bones;
        let freedom = fit.options.freedom();
        let most_keys = fit.options.keys;
        let prepare = |helper: usize| {
            let quadric = fit.quadric(helper, seen);
            let holders = fit.holders(helper);
            let parents: Vec<_> =
                holders.iter().take(3).map(|&p| (p, fit.rest_under(p, &holders, &quadric.second))).collect();
            (quadric, parents, candidates(figure.skeleton(), &holders, turns))
        };
        let chosen = fit.workers.map((0..fit.helpers.len()).map(prepare), |(quadric, parents, candidates)| {
            let mount = |&(parent, rest): &(usize, DAffine3)| {
                let mount = ParentedHelper::new(&quadric, rest, |frame| bones.get(parent, frame), freedom);
                (mount.free(mount.present(), 3), mount)
            };
            let mounts: Vec<_> = parents.iter().map(mount).collect();
            let choice = choose(&mounts, &candidates, turns);
            let (parent, rest) = parents[choice.0];
            let (free, mount) = &mounts[choice.0];
            let driver = Some(choice.1).filter(|joints| !joints.is_empty());
            Helper {
                parent,
                rest,
                driver: driver.and_then(|joints| Driver::fit(mount, free, turns, joints, most_keys)),
            }
        });
        self.helpers = chosen;
        for helper in 0..self.helpers.len() {
            self.refine(helper, moments);
        }
    }

    /// The bones on other examples, or on these, with each helper moved freely from where `bones` has it.
    pub fn freed(&self, samples: &Samples, bones: Bones) -> Bones {
        let still = |helper: &Helper| Helper { driver: None, ..*helper };
        let guide = Guide { repeats: Vec::new(), ..self.guide.clone() };
        let mut other = Fit::new(self.figure, samples, bones, guide, self.options, self.workers);
        other.weights = self.weights.clone();
        other.helpers = self.helpers.iter().map(still).collect();
        let mut moments = other.pass(Search::None);
        for helper in (0..4).flat_map(|_| 0..self.helpers.len()) {
            let quadric = other.quadric(helper, &moments);
            let mount = other.mount(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
            other.apply(helper, &mount, &mount.free(mount.present(), 1), &mut moments);
        }
        other.bones
    }
}
