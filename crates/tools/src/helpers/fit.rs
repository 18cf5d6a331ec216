//! Adds helpers, fits them freely, finds their drivers, and refines them as driven.

use std::collections::BTreeMap;

use glam::{DAffine3, DMat4, DVec3, Vec3};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{BoneSearch, Bones, Moments, Samples, WeightPass, WeightPrior, Weights};

use super::driver::{Driver, candidates, choose};
use super::options::HelperOptions;
use super::welded_mesh::WeldedMesh;
use kinerig_fitting::skinning::helper::{DegreesOfFreedom, Parameters, ParentedHelper, Quadric, top_rows};

/// An RMS error, in radii, that is only rounding.
const EXACT: f64 = 2e-5;

/// Vertices, each with its first weight on a new helper.
type Patch = Vec<(usize, f32)>;

pub(super) struct Helper {
    pub parent: usize,
    /// The rest transform, in unit-sphere space and with the parent's axes.
    pub rest: DAffine3,
    pub driver: Option<Driver>,
}

pub(super) struct Fit<'a> {
    mesh: &'a WeldedMesh<'a>,
    samples: &'a Samples,
    options: &'a HelperOptions<'a>,
    workers: &'a Workers,
    prior: WeightPrior,
    /// The joints, and then the helpers.
    pub bones: Bones,
    pub weights: Vec<Weights>,
    pub helpers: Vec<Helper>,
    stiffness: f32,
    /// The RMS error in radii with no helper, and after each was added.
    pub rms_history: Vec<f64>,
}

impl HelperOptions<'_> {
    pub(super) fn freedom(&self) -> DegreesOfFreedom {
        DegreesOfFreedom { translates: !self.rotation_only, scales: self.scales && !self.rotation_only }
    }
}

impl<'a> Fit<'a> {
    pub fn new(
        mesh: &'a WeldedMesh<'a>,
        samples: &'a Samples,
        bones: Bones,
        prior: WeightPrior,
        options: &'a HelperOptions<'a>,
        workers: &'a Workers,
    ) -> Self {
        let weights = prior.weights.clone();
        let helpers = Vec::new();
        let rms_history = Vec::new();
        Self { mesh, samples, options, workers, prior, bones, weights, helpers, stiffness: 0.0, rms_history }
    }

    fn first_helper(&self) -> usize {
        self.mesh.bind.len()
    }

    fn pass(&mut self, search: BoneSearch) -> Moments {
        let HelperOptions { influences, smoothing, .. } = *self.options;
        let samples = self.samples;
        let bones = &self.bones;
        let first_free = self.first_helper();
        let prior = Some(&self.prior);
        let pass = WeightPass {
            samples,
            bones,
            first_free,
            influences,
            smoothing: self.stiffness,
            search,
            prior,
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

    /// `joint_rotations` holds each joint's rotation vector in each frame. Says why it stopped short, if it did.
    pub fn run(&mut self, joint_rotations: &[Vec<Vec3>]) -> Option<&'static str> {
        let options = self.options;
        let mut shortfall = None;
        let mut moments = self.pass(BoneSearch::None);
        if self.rms(&moments) > EXACT || self.weights.iter().any(|weights| weights.iter().len() > options.influences) {
            (0..3).for_each(|_| moments = self.pass(BoneSearch::All));
        }
        self.rms_history.push(self.rms(&moments));
        let steps = (options.count + 3 * options.rounds + 8) as f32;
        let mut exhausted = vec![false; self.weights.len()];
        for attempt in 0..2 * options.count {
            let error = self.rms(&moments);
            if self.helpers.len() == options.count {
                break;
            } else if error * self.mesh.millimetres() <= options.stop_at * 1000.0 && error > EXACT {
                shortfall = Some("the error is within the one to stop at");
                break;
            } else if error <= EXACT || !self.add_helper(&mut moments, &mut exhausted) {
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
                    self.choose_drivers(&mut moments, joint_rotations);
                }
                (0..self.helpers.len()).for_each(|helper| self.refine(helper, &mut moments));
            }
            moments = self.pass(BoneSearch::All);
            (options.progress)((options.count + round + 8 * usize::from(round >= options.rounds)) as f32 / steps);
        }
        if self.helpers.is_empty() && !self.mesh.rig.helpers().is_empty() && self.prior.locked_vertices.contains(&false)
        {
            (0..options.rounds).for_each(|_| drop(self.pass(BoneSearch::All)));
        }
        shortfall
    }

    /// Tries a new helper where the error is worst, skipping vertices that are `exhausted` by a failed try. Returns
    /// false if there is no such place.
    fn add_helper(&mut self, moments: &mut Moments, exhausted: &mut [bool]) -> bool {
        let Some((bone_pair, patch)) = self.worst_patch(&moments.errors, exhausted) else { return false };
        let bone = self.bones.count();
        let old_weights = self.weights.clone();
        let old_allowed = self.prior.allowed.clone();
        let old_error = moments.error;
        self.bones.resize(bone + 1);
        self.bones.copy(bone_pair[0], bone);
        self.helpers.push(Helper { parent: bone_pair[0], rest: DAffine3::IDENTITY, driver: None });
        let has_bone_of_pair = |bones: &&mut Vec<usize>| bones.iter().any(|bone| bone_pair.contains(bone));
        self.prior.allowed.iter_mut().filter(has_bone_of_pair).for_each(|bones| bones.push(bone));
        for &(vertex, share) in &patch {
            self.weights[vertex] = self.weights[vertex].with_added_bone(bone, share, self.options.influences);
        }
        for search in [BoneSearch::None, BoneSearch::All] {
            *moments = self.pass(search);
            self.fit_freely(self.helpers.len() - 1, moments, 3);
            (0..self.helpers.len() - 1)
                .for_each(|helper| self.fit_freely(helper, moments, usize::from(search == BoneSearch::All)));
        }
        *moments = self.pass(BoneSearch::All);
        if moments.error < 0.999 * old_error {
            self.rms_history.push(self.rms(moments));
        } else {
            self.helpers.pop();
            self.bones.resize(bone);
            self.weights = old_weights;
            self.prior.allowed = old_allowed;
            patch.iter().for_each(|&(vertex, _)| exhausted[vertex] = true);
            *moments = self.pass(BoneSearch::None);
        }
        true
    }

    /// The two bones whose vertices have most error, and a first weight for those around the worst of them.
    fn worst_patch(&self, errors: &[f32], exhausted: &[bool]) -> Option<([usize; 2], Patch)> {
        let WeightPrior { weights, locked_vertices, locked_bones, .. } = &self.prior;
        let floor = (EXACT * EXACT) as f32 * self.samples.frames as f32;
        let is_open = |&v: &usize| {
            errors[v] > floor
                && !exhausted[v]
                && !locked_vertices[v]
                && !weights[v].iter().any(|(bone, _)| locked_bones[bone])
        };
        let mut groups = BTreeMap::<[usize; 2], (f32, Vec<usize>)>::new();
        for vertex in (0..errors.len()).filter(is_open) {
            let [a, b] = weights[vertex].two_heaviest();
            let (sum, members) = groups.entry([a.min(b), a.max(b)]).or_default();
            *sum += errors[vertex];
            members.push(vertex);
        }
        let (bone_pair, (sum, members)) = groups.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        let rest = &self.samples.rest;
        let own = |vertex: usize| errors[vertex] / self.samples.masses[vertex];
        let worst = members.iter().copied().max_by(|&a, &b| own(a).total_cmp(&own(b)))?;
        let spread = members.iter().map(|&v| rest[v].distance_squared(rest[worst]) * errors[v]).sum::<f32>() / sum;
        let share = |v: usize| {
            0.7 * (own(v) / own(worst)).sqrt() / (1.0 + rest[v].distance_squared(rest[worst]) / (spread + 1e-9))
        };
        Some((
            bone_pair,
            members.into_iter().map(|vertex| (vertex, share(vertex))).filter(|(_, share)| *share > 0.05).collect(),
        ))
    }

    fn quadric(&self, helper: usize, moments: &Moments) -> Quadric {
        let bone = self.first_helper() + helper;
        let frame = |frame| (top_rows(self.bones.get(bone, frame)), top_rows(moments.residuals.get(helper, frame)));
        Quadric {
            second_moment: moments.pair(helper, helper).as_dmat4(),
            frames: (0..self.samples.frames).map(frame).collect(),
        }
    }

    /// A helper's source bones: those that its vertices were skinned to originally, heaviest first.
    fn source_bones(&self, helper: usize) -> Vec<usize> {
        const CHUNK: usize = 8192;
        let joints = self.first_helper();
        let chunks = self.weights.chunks(CHUNK).zip(self.prior.weights.chunks(CHUNK));
        let parts = self.workers.map(chunks, |(new, old)| {
            let mut shares = vec![0.0; joints];
            for (own, old) in new.iter().map(|new| new.of(joints + helper)).zip(old).filter(|(own, _)| *own > 0.0) {
                old.iter().for_each(|(source_bone, share)| shares[source_bone] += share * own * own);
            }
            shares
        });
        let held = Weights::heaviest(parts.into_iter().flat_map(|shares| shares.into_iter().enumerate()), 4);
        let source_bones: Vec<usize> = held.iter().filter(|(_, share)| *share > 0.02).map(|(bone, _)| bone).collect();
        if source_bones.is_empty() { vec![self.helpers[helper].parent] } else { source_bones }
    }

    /// A helper's rest transform. Skin rotates about joints, so the pivot is the nearest source joint if that lies
    /// among the helper's vertices, and otherwise their centre.
    fn rest_under(&self, parent: usize, source_bones: &[usize], second_moment: &DMat4) -> DAffine3 {
        let bind = &self.mesh.bind;
        let into_sphere = self.mesh.sphere.matrix().inverse();
        let mass = second_moment.w_axis.w.max(1e-12);
        let centre = second_moment.w_axis.truncate() / mass;
        let spread =
            (second_moment.x_axis.x + second_moment.y_axis.y + second_moment.z_axis.z) / mass - centre.length_squared();
        let origins = source_bones.iter().map(|&joint| into_sphere.transform_point3(bind[joint].translation));
        let distance = |point: &DVec3| point.distance_squared(centre);
        let pivot =
            origins.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|point| distance(point) < 4.0 * spread);
        let axes = bind[parent].matrix3;
        let axes = glam::DMat3::from_cols(axes.x_axis.normalize(), axes.y_axis.normalize(), axes.z_axis.normalize());
        DAffine3::from_mat3_translation(axes, pivot.unwrap_or(centre))
    }

    fn under_parent<'q>(&self, quadric: &'q Quadric, parent: usize, rest: DAffine3) -> ParentedHelper<'q> {
        ParentedHelper::new(quadric, rest, |frame| self.bones.get(parent, frame), self.options.freedom())
    }

    /// Sets a helper's motion, and updates the residuals of the helpers that share its vertices.
    fn apply(
        &mut self,
        helper: usize,
        parented: &ParentedHelper<'_>,
        parameters: &[Parameters],
        moments: &mut Moments,
    ) {
        let pairs = (0..self.helpers.len()).map(|other| (other, moments.pair(helper, other).as_dmat4()));
        let overlapping: Vec<_> = pairs.filter(|(_, pair)| pair.w_axis.w > 0.0).collect();
        for (frame, parameters) in parameters.iter().enumerate() {
            let bone = self.first_helper() + helper;
            let new = parented.matrix(frame, parameters);
            let change = top_rows(new) - top_rows(self.bones.get(bone, frame));
            self.bones.set(bone, frame, new);
            for &(other, pair) in &overlapping {
                let left = top_rows(moments.residuals.get(other, frame)) - change * pair;
                let left = DAffine3::from_mat3_translation(glam::DMat3::from_mat4(left), left.w_axis.truncate());
                moments.residuals.set(other, frame, left);
            }
        }
    }

    /// Fits a helper's motion in each frame without a driver. Its provisional parent is its heaviest source bone.
    fn fit_freely(&mut self, helper: usize, moments: &mut Moments, steps: usize) {
        if steps == 0 {
            return;
        }
        let quadric = self.quadric(helper, moments);
        if self.helpers[helper].driver.is_none() {
            let source_bones = self.source_bones(helper);
            let rest = self.rest_under(source_bones[0], &source_bones, &quadric.second_moment);
            self.helpers[helper] = Helper { parent: source_bones[0], rest, driver: None };
        }
        let parented = self.under_parent(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
        self.apply(helper, &parented, &parented.fit_each_frame(parented.current_parameters(), steps), moments);
    }

    fn refine(&mut self, helper: usize, moments: &mut Moments) {
        let quadric = self.quadric(helper, moments);
        let parented = self.under_parent(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
        let parameters = self.helpers[helper].driver.as_mut().map(|driver| {
            driver.refine(&parented, self.workers);
            driver.parameters()
        });
        self.apply(
            helper,
            &parented,
            &parameters.unwrap_or_else(|| vec![Parameters::zeros(); self.samples.frames]),
            moments,
        );
    }

    fn choose_drivers(&mut self, moments: &mut Moments, joint_rotations: &[Vec<Vec3>]) {
        let fit = &*self;
        let seen = &*moments;
        let mesh = fit.mesh;
        let bones = &fit.bones;
        let freedom = fit.options.freedom();
        let max_keys = fit.options.keys;
        let prepare = |helper: usize| {
            let quadric = fit.quadric(helper, seen);
            let source_bones = fit.source_bones(helper);
            let parents: Vec<_> = source_bones
                .iter()
                .take(3)
                .map(|&p| (p, fit.rest_under(p, &source_bones, &quadric.second_moment)))
                .collect();
            (quadric, parents, candidates(mesh.skeleton(), &source_bones, joint_rotations))
        };
        let chosen = fit.workers.map((0..fit.helpers.len()).map(prepare), |(quadric, parents, candidates)| {
            let parented = |&(parent, rest): &(usize, DAffine3)| {
                let parented = ParentedHelper::new(&quadric, rest, |frame| bones.get(parent, frame), freedom);
                (parented.fit_each_frame(parented.current_parameters(), 3), parented)
            };
            let parent_options: Vec<_> = parents.iter().map(parented).collect();
            let choice = choose(&parent_options, &candidates, joint_rotations);
            let (parent, rest) = parents[choice.0];
            let (free, parented) = &parent_options[choice.0];
            let driver = Some(choice.1).filter(|joints| !joints.is_empty());
            Helper {
                parent,
                rest,
                driver: driver.and_then(|joints| Driver::fit(parented, free, joint_rotations, joints, max_keys)),
            }
        });
        self.helpers = chosen;
        for helper in 0..self.helpers.len() {
            self.refine(helper, moments);
        }
    }

    /// The bones on other examples, or on these, with each helper moved freely from where `bones` has it.
    pub fn refit_without_drivers(&self, samples: &Samples, bones: Bones) -> Bones {
        let still = |helper: &Helper| Helper { driver: None, ..*helper };
        let prior = WeightPrior { repeats: Vec::new(), ..self.prior.clone() };
        let mut other = Fit::new(self.mesh, samples, bones, prior, self.options, self.workers);
        other.weights = self.weights.clone();
        other.helpers = self.helpers.iter().map(still).collect();
        let mut moments = other.pass(BoneSearch::None);
        for helper in (0..4).flat_map(|_| 0..self.helpers.len()) {
            let quadric = other.quadric(helper, &moments);
            let parented = other.under_parent(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
            other.apply(helper, &parented, &parented.fit_each_frame(parented.current_parameters(), 1), &mut moments);
        }
        other.bones
    }
}
