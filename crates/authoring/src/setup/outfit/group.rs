//! The chains of one kind, with colliders that leave them room in the rest pose.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;
use kinerig_anim::CollectVec;

use super::chains::{Bone, Chain, nearest_on};
use super::colliders::Capsule;
use super::kind::Kind;
use crate::setup::survey::{HUMAN_SIZE, Survey};

/// A chain is buried where it lies deeper in a collider than this share of the radius.
const BURIED: f32 = 0.4;
/// The gap between a chain at rest and a collider, as a share of the body's size.
const GAP: f32 = 0.0015;

/// Two last bones are nearly the same if they differ by less than this share of their length.
const SIMILAR_END: f32 = 0.2;

/// One `dynamics`.
pub(super) struct Group {
    pub kind: Kind,
    /// The chains' thickness.
    pub radius: f32,
    pub chains: Vec<Chain>,
    /// The roots of chains that share one piece of cloth.
    pub links: Vec<[usize; 2]>,
    pub colliders: Vec<Capsule>,
    pub meets_ground: bool,
}

/// The points of a chain that colliders must leave alone. Its root may be inside one.
fn samples(survey: &Survey<'_>, chain: &Chain) -> Vec<Vec3> {
    let mut points = Vec::new();
    for Bone { from, to, .. } in chain.bones(survey) {
        let shares: &[f32] = if from == survey.positions[chain.root()] { &[1.0] } else { &[0.25, 0.5, 0.75, 1.0] };
        points.extend(shares.iter().map(|&share| from.lerp(to, share)));
    }
    points
}

fn is_buried(survey: &Survey<'_>, chain: &Chain, colliders: &[Capsule]) -> bool {
    let is_deep = |own: &Capsule, point: Vec3| own.depth(point).0 > BURIED * own.radii[0].midpoint(own.radii[1]);
    samples(survey, chain).into_iter().any(|point| colliders.iter().any(|own| is_deep(own, point)))
}

impl Group {
    pub fn new(survey: &Survey<'_>, chains: &[Chain], body: &[Capsule]) -> Self {
        let kind = chains[0].kind;
        let proportion = survey.size / HUMAN_SIZE;
        let proportion = if (0.7..1.4).contains(&proportion) { 1.0 } else { proportion };
        let radius = proportion * if kind == Kind::Ears { 0.01 } else { kind.preset().1 };
        let mut group =
            Self { kind, radius, chains: Vec::new(), links: Vec::new(), colliders: Vec::new(), meets_ground: false };
        if kind == Kind::SoftTissue {
            group.chains = chains.to_vec();
            return group;
        }
        for chain in &with_shared_ends(survey, chains) {
            // A chain that starts deep in the body swings from where it comes out.
            let shortened = std::iter::successors(Some(chain.clone()), |own| own.without_root(survey));
            match shortened.take(chain.joints.len().div_ceil(2)).find(|own| !is_buried(survey, own, body)) {
                Some(free) => group.chains.push(free),
                None => group.chains.push(Chain { is_buried: true, ..chain.clone() }),
            }
        }
        if matches!(kind, Kind::Skirt | Kind::Cape) {
            group.links = links(survey, &group.chains);
        }
        let points = group.points(survey);
        for capsule in
            body.iter().filter(|own| group.chains.iter().any(|chain| !chain.is_buried && can_touch(survey, chain, own)))
        {
            group.colliders.extend(cleared(*capsule, &points, radius + GAP * survey.size));
        }
        let lowest = points.iter().map(|point| point.y).fold(f32::MAX, f32::min);
        let reaches_floor = |own: &Chain| own.reach(survey) > 0.6 * survey.positions[own.root()].y;
        group.meets_ground = survey.body.up == Vec3::Y
            && !survey.body.legs.is_empty()
            && lowest > radius
            && group.chains.iter().any(reaches_floor);
        group
    }

    /// The points of its chains and links that colliders must leave alone.
    fn points(&self, survey: &Survey<'_>) -> Vec<Vec3> {
        let mut points =
            self.chains.iter().filter(|chain| !chain.is_buried).flat_map(|chain| samples(survey, chain)).collect_vec();
        let bones: HashMap<usize, _> = self.chains.iter().map(|chain| (chain.root(), chain.bones(survey))).collect();
        for [from, to] in &self.links {
            for (a, b) in bones[from].iter().zip(&bones[to]) {
                points.extend([0.2, 0.35, 0.5, 0.65, 0.8].map(|share| a.to.lerp(b.to, share)));
            }
        }
        points
    }
}

/// Whether a chain may come to a collider.
fn can_touch(survey: &Survey<'_>, chain: &Chain, capsule: &Capsule) -> bool {
    let body = &survey.body;
    let joint = capsule.joints[0];
    let root = survey.positions[chain.root()];
    // An arm goes anywhere around its shoulder. It would only crush what hangs at the hips against them.
    if let Some(arm) = body.arms.iter().find(|arm| joint == arm.upper || joint == arm.lower) {
        if matches!(chain.kind, Kind::Skirt | Kind::Tail) {
            return chain.anchor == joint;
        }
        let shoulder = survey.positions[arm.upper];
        return root.distance(shoulder)
            < chain.reach(survey) + capsule.centres[1].distance(shoulder) + capsule.radii[1];
    }
    let travel = if body.legs.iter().any(|leg| joint == leg.lower) { 0.06 } else { 0.02 };
    // What hangs does not swing far above its root.
    let hangs = chain.span(survey).dot(body.up) < 0.0;
    let rise = if hangs { (nearest_on(capsule.centres, root).0 - root).dot(body.up).max(0.0) } else { 0.0 };
    2.0 * rise - capsule.depth(root).0 < chain.reach(survey) + travel * survey.size
}

/// Gives chains whose last bones are nearly the same, or nearly mirror images, the same `end`, so that one element can
/// stand for them.
fn with_shared_ends(survey: &Survey<'_>, chains: &[Chain]) -> Vec<Chain> {
    let mut shared: Vec<Chain> = Vec::new();
    for chain in chains {
        let last = chain.joints[chain.joints.len() - 1];
        let twin = shared.iter().find(|other| survey.twin(chain.root()) == Some(other.root()));
        let image =
            twin.and_then(|twin| twin.end_in_model(survey)).map(|end| survey.in_axes(last, survey.reflected(end)));
        let mut others = image.into_iter().chain(shared.iter().filter_map(|other| other.end));
        let end =
            chain.end.map(|own| others.find(|other| other.distance(own) < SIMILAR_END * own.length()).unwrap_or(own));
        shared.push(Chain { end, ..chain.clone() });
    }
    shared
}

/// A capsule that has withdrawn until all points are `margin` outside it. `None` if little is left of it.
fn cleared(mut capsule: Capsule, points: &[Vec3], margin: f32) -> Option<Capsule> {
    const MAX_STEPS: usize = 200;
    let least = capsule.radii.map(|radius| 0.25 * radius);
    for _ in 0..MAX_STEPS {
        let depths = points.iter().map(|&point| (capsule.depth(point).0 + margin, point));
        let (depth, point) = depths.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if depth < 0.02 * margin {
            return Some(capsule);
        }
        capsule.withdraw(point, depth);
        if capsule.radii[0] < least[0] || capsule.radii[1] < least[1] {
            break;
        }
    }
    None
}

/// Joins each chain to the two, at most, that it shares the most skin with.
fn links(survey: &Survey<'_>, chains: &[Chain]) -> Vec<[usize; 2]> {
    let mut chain_of = HashMap::new();
    for (index, chain) in chains.iter().enumerate().filter(|(_, chain)| !chain.is_buried) {
        chain_of.extend(chain.joints.iter().map(|&joint| (joint, index)));
    }
    let mut shared = BTreeMap::<[usize; 2], usize>::new();
    for ([a, b], count) in &survey.seams {
        if let Some((&a, &b)) = chain_of.get(a).zip(chain_of.get(b)).filter(|(a, b)| a != b) {
            *shared.entry([a.min(b), a.max(b)]).or_default() += count;
        }
    }
    let mut pairs = Vec::from_iter(shared);
    tiny_sort::stable::sort_by_key(&mut pairs, |(_, count)| std::cmp::Reverse(*count));
    let mut neighbours = vec![0; chains.len()];
    let mut links = Vec::new();
    for ([a, b], _) in pairs {
        // Links go row by row, so the rows must be alike.
        let [rows, other_rows] = [a, b].map(|index| chains[index].bones(survey).len());
        if neighbours[a] < 2 && neighbours[b] < 2 && rows == other_rows {
            neighbours[a] += 1;
            neighbours[b] += 1;
            links.push([chains[a].root(), chains[b].root()]);
        }
    }
    links.sort_unstable();
    links
}
