//! Adds helpers, fits them freely, finds their drivers, and refines them as driven.

use glam::{DAffine3, DMat4, DVec3};
use kinerig_anim::{CollectVec, MapEach};
use kinerig_fitting::parallel::Workers;
use kinerig_fitting::skinning::{
    BoneSearch, Bones, MAX_INFLUENCES, Moments, Samples, WeightPass, WeightPrior, Weights,
};

use super::driver::{Driver, candidates, choose};

use super::options::HelperOptions;
use super::placement::{Search, Tie, Tries};
use super::sources::Rotations;
use super::symmetry::{PARAMETER_SIGNS, Symmetry, mirrored_frame, unit_axes};
use super::welded_mesh::WeldedMesh;
use kinerig_fitting::skinning::helper::{DegreesOfFreedom, Parameters, ParentedHelper, Quadric, top_rows};

/// An RMS error, in radii, that is only rounding.
const EXACT: f64 = 2e-5;

pub(super) struct Helper {
    pub parent: usize,
    /// The rest transform, in unit-sphere space and with the parent's axes.
    pub rest: DAffine3,
    pub driver: Option<Driver>,
    tie: Tie,
}

/// How hard a vertex is drawn towards the prior's weights. Each unit makes that three times as hard.
#[derive(Clone, Copy, Default)]
pub(super) struct Restraint {
    /// For its skin while the helpers only move with their parents.
    pub undriven: f32,
    pub driven: f32,
}

pub(super) struct Fit<'a> {
    mesh: &'a WeldedMesh<'a>,
    samples: &'a Samples,
    options: &'a HelperOptions<'a>,
    workers: &'a Workers,
    prior: WeightPrior,
    pub symmetry: Option<&'a Symmetry>,
    /// The joints, and then the helpers.
    pub bones: Bones,
    pub weights: Vec<Weights>,
    pub helpers: Vec<Helper>,
    stiffness: f32,
    /// Each vertex's squared error with the prior's weights, times its mass.
    first_errors: Vec<f32>,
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
        Self {
            mesh,
            samples,
            options,
            workers,
            prior,
            symmetry: None,
            bones,
            weights,
            helpers,
            stiffness: 0.0,
            first_errors: Vec::new(),
            rms_history,
        }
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
        let frames: f32 =
            (0..self.samples.frames).map(|frame| self.samples.scale(frame)).map(|scale| scale * scale).sum();
        (moments.error / f64::from(self.samples.masses.iter().sum::<f32>()) / f64::from(frames)).sqrt()
    }

    /// Says why it stopped short, if it did.
    pub fn run(&mut self, rotations: &Rotations<'_>, are_sculpts: bool) -> Option<&'static str> {
        let options = self.options;
        let mut shortfall = None;
        let mut moments = self.pass(BoneSearch::None);
        self.first_errors.clone_from(&moments.errors);
        if self.rms(&moments) > EXACT || self.weights.iter().any(|weights| weights.iter().len() > options.influences) {
            (0..3).for_each(|_| moments = self.pass(BoneSearch::All));
        }
        self.rms_history.push(self.rms(&moments));
        let steps = (3 * options.count + 2 * options.rounds + 4) as f32;
        let mut tries = Tries::new(self.weights.len(), options.count);
        for _ in 0..3 * options.count {
            let error = self.rms(&moments);
            if self.helpers.len() == options.count {
                break;
            } else if error * self.mesh.millimetres() <= options.stop_at * 1000.0 && error > EXACT {
                shortfall = Some("the error is within the one to stop at");
                break;
            } else if error <= EXACT || !self.add_helper(&mut moments, &mut tries, rotations) {
                break;
            }
            (options.progress)(3.0 * self.helpers.len() as f32 / steps);
        }
        let can_change = self.prior.locked_vertices.contains(&false);
        let has_work = !self.helpers.is_empty() || !self.mesh.rig.helpers().is_empty() && can_change;
        for round in 0..if has_work { 2 * options.rounds } else { 0 } {
            // The helpers first settle among each other freely, and then choose their drivers again.
            let free_rounds = options.rounds / 2;
            if round == free_rounds {
                self.choose_drivers(0, &mut moments, rotations);
            }
            let step = if round < free_rounds { Self::fit_freely } else { Self::refine };
            (0..self.helpers.len()).for_each(|helper| step(self, helper, &mut moments));
            moments = self.pass(BoneSearch::All);
            (options.progress)((3 * options.count + round) as f32 / steps);
        }
        if !are_sculpts {
            self.restore_outliers(&moments);
        }
        shortfall
    }

    /// A stray weight on a distant bone gives a vertex a large error that no helper explains. What lowers that a little
    /// on average raises it in some poses, so such a vertex gets its own weights back.
    fn restore_outliers(&mut self, moments: &Moments) {
        let masses = &self.samples.masses;
        let mean = moments.error as f32 / masses.iter().sum::<f32>();
        for (vertex, &error) in moments.errors.iter().enumerate() {
            if error > 25.0 * mean * masses[vertex] && error > 0.4 * self.first_errors[vertex] {
                self.restore(vertex);
            }
        }
    }

    /// Gives a vertex the prior's weights for good, if they are few enough.
    fn restore(&mut self, vertex: usize) {
        if self.prior.weights[vertex].iter().len() <= self.options.influences {
            self.weights[vertex] = self.prior.weights[vertex];
            self.prior.locked_vertices[vertex] = true;
        }
    }

    pub fn has_helper(&self, vertex: usize) -> bool {
        self.weights[vertex].iter().any(|(bone, _)| bone >= self.first_helper())
    }

    /// Fits again, with each vertex drawn towards the prior's weights. The helpers make up for that as far as they can.
    pub fn restrain(&mut self, restraints: &[Restraint]) {
        /// From this restraint on, a vertex has the prior's weights.
        const WHOLE: f32 = 12.0;
        self.prior.carriers = (0..self.first_helper()).chain(self.helpers.iter().map(|own| own.parent)).collect_vec();
        let masses = &self.samples.masses;
        let mean = self.first_errors.iter().sum::<f32>() / masses.iter().sum::<f32>();
        for (vertex, restraint) in restraints.iter().enumerate() {
            // The pull is against the error that helpers can remove there.
            let error = self.first_errors[vertex] / masses[vertex] + mean;
            let pull = |restraint: f32| error * (libm::powf(3.0, restraint.min(WHOLE)) - 1.0);
            self.prior.stiffness[vertex] = 3e-4 * pull(restraint.undriven) + 6e-3 * pull(restraint.driven);
            if restraint.undriven > 0.0 {
                // A slight weight on a distant bone matters as much as a heavy one on a near bone.
                let stiffness = 0.03 * pull(restraint.undriven) / (self.undriven_change(vertex) + 0.01);
                self.prior.undriven_stiffness[vertex] = self.prior.undriven_stiffness[vertex].max(stiffness);
            }
            if restraint.undriven + restraint.driven > WHOLE {
                self.restore(vertex);
            }
        }

        let mut moments = self.pass(BoneSearch::All);
        for _ in 0..2 {
            (0..self.helpers.len()).for_each(|helper| self.refine(helper, &mut moments));
            moments = self.pass(BoneSearch::All);
        }
        self.pass(BoneSearch::All);
    }

    /// The squared difference of a vertex's weights from the prior's, if each helper counts as its parent.
    fn undriven_change(&self, vertex: usize) -> f32 {
        let carried = self.weights[vertex].iter().map(|(bone, weight)| (self.prior.carriers[bone], weight));
        let new = Weights::heaviest(carried, MAX_INFLUENCES);
        let old = &self.prior.weights[vertex];
        let product = |a: &Weights, b: &Weights| a.iter().map(|(bone, weight)| weight * b.of(bone)).sum::<f32>();
        product(&new, &new) + product(old, old) - 2.0 * product(&new, old)
    }

    /// Tries a new helper, or a pair, where most is to be gained. Returns false if there is no such place.
    fn add_helper(&mut self, moments: &mut Moments, tries: &mut Tries, rotations: &Rotations<'_>) -> bool {
        let floor = (EXACT * EXACT) as f32 * self.samples.frames as f32;
        let first = self.helpers.len();
        let search = Search {
            samples: self.samples,
            prior: &self.prior,
            symmetry: self.symmetry,
            errors: &moments.errors,
            floor,
        };
        let Some(place) = search.best(tries, self.options.count - first) else { return false };
        let old_weights = self.weights.clone();
        let old_bones = self.bones.clone();
        let old_allowed = self.prior.allowed.clone();
        let old_error = moments.error;
        for patch in &place.patches {
            let bone = self.bones.count();
            self.bones.resize(bone + 1);
            self.bones.copy(patch.bones[0], bone);
            self.helpers.push(Helper {
                parent: patch.bones[0],
                rest: DAffine3::IDENTITY,
                driver: None,
                tie: patch.tie,
            });
            let has_bone_of_patch = |bones: &&mut Vec<usize>| bones.iter().any(|bone| patch.bones.contains(bone));
            self.prior.allowed.iter_mut().filter(has_bone_of_patch).for_each(|bones| bones.push(bone));
            for &(vertex, share) in &patch.vertices {
                self.weights[vertex] = self.weights[vertex].with_added_bone(bone, share, self.options.influences);
            }
        }
        for search in [BoneSearch::None, BoneSearch::All] {
            *moments = self.pass(search);
            self.fit_freely(first, moments);
        }
        (0..first).for_each(|helper| self.refine(helper, moments));
        *moments = self.pass(BoneSearch::All);
        // It is judged as driven, since a free helper also explains what no driver can.
        self.choose_drivers(first, moments, rotations);
        *moments = self.pass(BoneSearch::All);
        self.refine(first, moments);
        *moments = self.pass(BoneSearch::All);

        if tries.accepts(&place, old_error, moments.error) {
            self.rms_history.extend(vec![self.rms(moments); place.patches.len()]);
        } else {
            self.helpers.truncate(first);
            self.bones = old_bones;
            self.weights = old_weights;
            self.prior.allowed = old_allowed;
            *moments = self.pass(BoneSearch::None);
        }
        true
    }

    /// The symmetry and the helper's mirror image, if this helper is fitted for both.
    fn image(&self, helper: usize) -> Option<(&'a Symmetry, usize)> {
        match self.helpers[helper].tie {
            Tie::Middle => Some((self.symmetry?, helper)),
            Tie::Leads => Some((self.symmetry?, helper + 1)),
            Tie::None | Tie::Follows => None,
        }
    }

    fn own_quadric(&self, helper: usize, moments: &Moments) -> Quadric {
        let bone = self.first_helper() + helper;
        let frame = |frame| (top_rows(self.bones.get(bone, frame)), top_rows(moments.residuals.get(helper, frame)));
        Quadric {
            second_moment: moments.pair(helper, helper).as_dmat4(),
            frames: (0..self.samples.frames).map(frame).collect_vec(),
        }
    }

    /// The error of a helper's vertices, and of its mirror image's as if they were on this side.
    fn quadric(&self, helper: usize, moments: &Moments) -> Quadric {
        let mut quadric = self.own_quadric(helper, moments);
        let Some((symmetry, image)) = self.image(helper) else { return quadric };
        let other = self.own_quadric(image, moments);
        let reflection = DMat4::from(symmetry.reflection);
        let parent = self.helpers[helper].parent;
        let twin = symmetry.twin(parent).unwrap_or(parent);
        quadric.second_moment += reflection * other.second_moment * reflection.transpose();
        for (frame, (_, residual)) in quadric.frames.iter_mut().enumerate() {
            let [own, twin] =
                [(parent, frame), (twin, mirrored_frame(frame))].map_each(|(j, f)| self.bones.get(j, f).matrix3);
            let back = own * symmetry.reflection.matrix3 * twin.inverse();
            if back.is_finite() {
                *residual += DMat4::from_mat3(back) * other.frames[mirrored_frame(frame)].1 * reflection.transpose();
            }
        }
        quadric
    }

    /// Whether a joint can be the parent of a helper, or a source its driver, and leave it symmetric.
    fn suits(&self, helper: usize, joint: usize) -> bool {
        let Some((symmetry, image)) = self.image(helper) else { return true };
        symmetry.twin(joint).is_some_and(|twin| image != helper || twin == joint)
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
        let held = held.iter().filter(|&(bone, share)| share > 0.02 && self.suits(helper, bone));
        let source_bones: Vec<usize> = held.map(|(bone, _)| bone).collect_vec();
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
        DAffine3::from_mat3_translation(unit_axes(bind[parent].matrix3), pivot.unwrap_or(centre))
    }

    fn under_parent<'q>(&self, quadric: &'q Quadric, parent: usize, rest: DAffine3) -> ParentedHelper<'q> {
        ParentedHelper::new(quadric, rest, |frame| self.bones.get(parent, frame), self.options.freedom())
    }

    /// Sets a helper's motion, and makes its twin the mirror image of it.
    fn apply(
        &mut self,
        helper: usize,
        parented: &ParentedHelper<'_>,
        parameters: &[Parameters],
        moments: &mut Moments,
    ) {
        self.set_motion(helper, parented, parameters, moments);
        let Some((symmetry, twin)) = self.image(helper).filter(|(_, twin)| *twin != helper) else { return };
        let own = &self.helpers[helper];
        self.helpers[twin] = Helper {
            parent: symmetry.twin(own.parent).unwrap_or(own.parent),
            rest: symmetry.rest(own.rest),
            driver: own.driver.as_ref().map(|driver| driver.mirrored(symmetry)),
            tie: Tie::Follows,
        };
        let quadric = self.own_quadric(twin, moments);
        let parented = self.under_parent(&quadric, self.helpers[twin].parent, self.helpers[twin].rest);
        let mirrored = |frame: usize| parameters[mirrored_frame(frame)].component_mul(&PARAMETER_SIGNS);
        self.set_motion(twin, &parented, &(0..parameters.len()).map(mirrored).collect_vec(), moments);
    }

    /// Sets one helper's motion, and updates the residuals of the helpers that share its vertices.
    fn set_motion(
        &mut self,
        helper: usize,
        parented: &ParentedHelper<'_>,
        parameters: &[Parameters],
        moments: &mut Moments,
    ) {
        let pairs = (0..self.helpers.len()).map(|other| (other, moments.pair(helper, other).as_dmat4()));
        let overlapping = pairs.filter(|(_, pair)| pair.w_axis.w > 0.0).collect_vec();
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
    fn fit_freely(&mut self, helper: usize, moments: &mut Moments) {
        if self.helpers[helper].tie == Tie::Follows {
            return;
        }
        let quadric = self.quadric(helper, moments);
        let source_bones = self.source_bones(helper);
        self.helpers[helper].parent = source_bones[0];
        self.helpers[helper].rest = self.rest_under(source_bones[0], &source_bones, &quadric.second_moment);
        let parented = self.under_parent(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
        self.apply(helper, &parented, &parented.fit_each_frame(parented.current_parameters(), 3), moments);
    }

    fn refine(&mut self, helper: usize, moments: &mut Moments) {
        if self.helpers[helper].tie == Tie::Follows {
            return;
        }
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

    /// Gives each helper from `first` on a parent, drivers and keys.
    fn choose_drivers(&mut self, first: usize, moments: &mut Moments, rotations: &Rotations<'_>) {
        let fit = &*self;
        let seen = &*moments;
        let mesh = fit.mesh;
        let bones = &fit.bones;
        let freedom = fit.options.freedom();
        let max_keys = fit.options.keys;
        let prepare = |helper: usize| {
            let quadric = fit.quadric(helper, seen);
            let source_bones = fit.source_bones(helper);
            let parents = source_bones
                .iter()
                .take(3)
                .map(|&p| (p, fit.rest_under(p, &source_bones, &quadric.second_moment)))
                .collect_vec();
            let mut candidates = candidates(mesh, &source_bones, rotations);
            candidates.retain(|&source| fit.suits(helper, source));
            (quadric, parents, candidates, fit.helpers[helper].tie)
        };
        let symmetry = fit.symmetry;
        let leading =
            (first..fit.helpers.len()).filter(|&helper| fit.helpers[helper].tie != Tie::Follows).collect_vec();
        let chosen = fit.workers.map(leading.iter().copied().map(prepare), |(quadric, parents, candidates, tie)| {
            let parented = |&(parent, rest): &(usize, DAffine3)| {
                let parented = ParentedHelper::new(&quadric, rest, |frame| bones.get(parent, frame), freedom);
                (parented.fit_each_frame(parented.current_parameters(), 3), parented)
            };
            let parent_options = parents.iter().map(parented).collect_vec();
            let choice = choose(&parent_options, &candidates, rotations);
            let (parent, rest) = parents[choice.0];
            let (free, parented) = &parent_options[choice.0];
            let driver = Some(choice.1).filter(|sources| !sources.is_empty());
            let symmetry = symmetry.filter(|_| tie == Tie::Middle);
            let fitted = |sources| Driver::fit(parented, free, rotations, sources, max_keys, symmetry);
            Helper { parent, rest, driver: driver.and_then(fitted), tie }
        });
        for (helper, chosen) in leading.into_iter().zip(chosen) {
            self.helpers[helper] = chosen;
        }
        for helper in first..self.helpers.len() {
            self.refine(helper, moments);
        }
    }

    /// The bones on other examples, or on these, with each helper moved freely from where `bones` has it.
    pub fn refit_without_drivers(&self, samples: &Samples, bones: Bones) -> Bones {
        let still = |helper: &Helper| Helper { driver: None, tie: Tie::None, ..*helper };
        let prior = WeightPrior { repeats: Vec::new(), ..self.prior.clone() };
        let mut other = Fit::new(self.mesh, samples, bones, prior, self.options, self.workers);
        other.weights = self.weights.clone();
        other.helpers = self.helpers.iter().map(still).collect_vec();
        let mut moments = other.pass(BoneSearch::None);
        for helper in (0..4).flat_map(|_| 0..self.helpers.len()) {
            let quadric = other.quadric(helper, &moments);
            let parented = other.under_parent(&quadric, self.helpers[helper].parent, self.helpers[helper].rest);
            other.apply(helper, &parented, &parented.fit_each_frame(parented.current_parameters(), 1), &mut moments);
        }
        other.bones
    }
}
