//! Where the next helper starts: the vertices around the worst error.

use std::collections::BTreeMap;

use glam::Vec3;
use kinerig_anim::CollectVec;
use kinerig_fitting::skinning::{Samples, WeightPrior};

use super::symmetry::Symmetry;

/// The other side gets a twin if it has at least this share of the error.
const MIN_TWIN_ERROR: f32 = 0.1;

/// The share of a place's error that its first helper is expected to remove.
const FIRST_YIELD: f32 = 0.8;
/// A further helper at a place is expected to remove this much of the share that the last one did.
const NEXT_YIELD: f32 = 0.5;

/// How a helper is tied to its mirror image.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tie {
    None,
    /// It is its own.
    Middle,
    /// It is fitted for both sides, and the next helper copies it.
    Leads,
    Follows,
}

/// Where one helper starts.
pub(super) struct Patch {
    /// The two bones that hold most of its vertices.
    pub bones: [usize; 2],
    /// Vertices, each with its first weight on the new helper.
    pub vertices: Vec<(usize, f32)>,
    pub tie: Tie,
}

pub(super) struct Place {
    /// One, or one on each side.
    pub patches: Vec<Patch>,
    /// The squared error of the first.
    error: f32,
    /// What a helper is expected to remove at the next best place.
    runner_up: f32,
}

/// What the helpers that were tried have shown.
pub(super) struct Tries {
    /// The vertices at which one gained nothing.
    is_exhausted: Vec<bool>,
    /// For each place, the share of its error that one more helper is expected to remove.
    yields: BTreeMap<[usize; 2], f32>,
    /// How many more may be taken back for a place that promises more.
    retries: usize,
}

impl Tries {
    pub fn new(vertices: usize, helpers: usize) -> Self {
        Self { is_exhausted: vec![false; vertices], yields: BTreeMap::new(), retries: helpers / 2 }
    }

    /// Notes what a try did to the whole squared error, and says whether to keep it.
    pub fn accepts(&mut self, place: &Place, before: f64, after: f64) -> bool {
        let gain = (before - after) as f32 / place.patches.len() as f32;
        let has_failed = after.is_nan() || after >= 0.999 * before;
        let is_outdone = !has_failed && self.retries > 0 && gain < 0.7 * place.runner_up;
        self.retries -= usize::from(is_outdone);
        let share = if has_failed { 0.01 } else { (gain / place.error).clamp(0.01, 1.0) };
        for patch in &place.patches {
            self.yields.insert(sorted(patch.bones), if is_outdone { share } else { NEXT_YIELD * share });
            patch.vertices.iter().for_each(|&(vertex, _)| self.is_exhausted[vertex] |= has_failed);
        }
        !has_failed && !is_outdone
    }
}

/// The vertices that the same two bones hold most.
#[derive(Default)]
struct Group {
    error: f32,
    members: Vec<usize>,
}

pub(super) struct Search<'a> {
    pub samples: &'a Samples,
    pub prior: &'a WeightPrior,
    pub symmetry: Option<&'a Symmetry>,
    /// Each vertex's squared error, times its mass.
    pub errors: &'a [f32],
    /// A vertex with no more error than this needs no helper.
    pub floor: f32,
}

impl Search<'_> {
    /// The place that promises most, for at most `room` helpers. With room for one, that goes on one side only if the
    /// middle has next to no error.
    pub fn best(&self, tries: &Tries, room: usize) -> Option<Place> {
        let WeightPrior { weights, locked_vertices, locked_bones, .. } = self.prior;
        let is_free = |&v: &usize| !locked_vertices[v] && !weights[v].iter().any(|(bone, _)| locked_bones[bone]);
        let is_open = |&vertex: &usize| self.errors[vertex] > self.floor && !tries.is_exhausted[vertex];
        let mut groups = BTreeMap::<[usize; 2], Group>::new();
        for vertex in (0..self.errors.len()).filter(is_open).filter(is_free) {
            let group = groups.entry(sorted(weights[vertex].two_heaviest())).or_default();
            group.error += self.errors[vertex];
            group.members.push(vertex);
        }
        let twins = |bones: [usize; 2]| Some([self.symmetry?.twin(bones[0])?, self.symmetry?.twin(bones[1])?]);
        let other_side = |bones: [usize; 2]| {
            let twins = twins(bones).filter(|twins| sorted(*twins) != bones)?;
            let group = groups.get(&sorted(twins))?;
            (group.error > MIN_TWIN_ERROR * groups[&bones].error).then_some((twins, group))
        };
        let score = |bones: [usize; 2]| {
            let expected = groups[&bones].error * tries.yields.get(&bones).unwrap_or(&FIRST_YIELD);
            if room < 2 && other_side(bones).is_some() { 1e-3 * expected } else { expected }
        };
        let (&bones, group) = groups.iter().max_by(|a, b| score(*a.0).total_cmp(&score(*b.0)))?;
        let others = groups.keys().filter(|&&other| other != bones && Some(other) != twins(bones).map(sorted));
        let runner_up = others.map(|&other| score(other)).fold(0.0, f32::max);

        let rest = &self.samples.rest;
        let worst = group.members.iter().copied().max_by(|&a, &b| self.error(a).total_cmp(&self.error(b)))?;
        let centre = rest[worst];
        let image = self.symmetry.map_or(centre, |own| own.reflection.transform_point3(centre.as_dvec3()).as_vec3());
        let patch = |bones, group, centres: &[Vec3], tie| Patch {
            bones,
            vertices: self.first_weights(group, centres, self.error(worst)),
            tie,
        };
        let patches = match other_side(bones).filter(|_| room >= 2) {
            Some((twins, other)) => {
                vec![patch(bones, group, &[centre], Tie::Leads), patch(twins, other, &[image], Tie::Follows)]
            }
            None if twins(bones) == Some(bones) => vec![patch(bones, group, &[centre, image], Tie::Middle)],
            None => vec![patch(bones, group, &[centre], Tie::None)],
        };
        Some(Place { patches, error: group.error, runner_up })
    }

    fn error(&self, vertex: usize) -> f32 {
        self.errors[vertex] / self.samples.masses[vertex]
    }

    fn first_weights(&self, group: &Group, centres: &[Vec3], worst: f32) -> Vec<(usize, f32)> {
        let squared_distance = |vertex: usize| {
            centres.iter().map(|centre| centre.distance_squared(self.samples.rest[vertex])).fold(f32::MAX, f32::min)
        };
        let spread = group.members.iter().map(|&v| squared_distance(v) * self.errors[v]).sum::<f32>() / group.error;
        let share =
            |v: usize| 0.7 * (self.error(v) / worst).min(1.0).sqrt() / (1.0 + squared_distance(v) / (spread + 1e-9));
        let shares = group.members.iter().map(|&vertex| (vertex, share(vertex)));
        shares.filter(|(_, share)| *share > 0.05).collect_vec()
    }
}

fn sorted([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}
