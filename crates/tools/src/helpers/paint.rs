//! Gives a rig's twist and volume joints the weights that a rigger would paint.

use std::collections::BTreeMap;

use glam::{Quat, Vec3};
use kinerig_anim::{CollectVec, MapEach, Result, TrackTarget, portable};
use kinerig_fitting::skinning::Weights;
use kinerig_formats::Model;
use kinerig_host::Rig;

use super::roles::{MIN_SHARE, Role, Roles};
use super::root_weights::without_root_weights;
use super::welded_mesh::WeldedMesh;
use crate::audit::report::BrokenSkin;

/// A joint lies on a bone if it is within this share of the bone's length from it.
const ON_BONE: f32 = 0.1;
/// A weight under this is rounding.
const ROUNDING: f32 = 1e-5;
/// A weight under this may go to a related joint.
const SLIGHT: f32 = 0.05;

/// What [`paint_weights`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PaintedWeights {
    /// The model with the rig's joints and the new weights.
    pub model: Model,
    /// The joints that got weights.
    pub painted: Vec<String>,
    /// How many vertices of the body lost their weight on a root joint, which stays behind when the hips travel.
    pub freed_vertices: usize,
}

/// Adds a rig's joints to a skinned model, and gives weights to those of its twist and volume joints that have none.
///
/// Twist joints take over their bone's weight along its length, and a volume joint takes the weight where its two bones
/// blend. No vertex gets more than four bones, or than it had. A vertex of the body loses its weight on a root joint
/// at the feet. `rig` is bound to the model's skeleton.
pub fn paint_weights(model: &Model, rig: &Rig) -> Result<PaintedWeights> {
    paint_weights_sparing(model, rig, &[])
}

/// The same, but around the broken skin that each of some audits has found, more of the model's own weights stay.
pub fn paint_weights_sparing(model: &Model, rig: &Rig, audits: &[Vec<BrokenSkin>]) -> Result<PaintedWeights> {
    if rig.host_joints() != model.skeleton.joints().len() {
        return Err(kinerig_anim::Diagnostic::error("the rig is bound to another skeleton than the model's").into());
    }
    let mut mesh = WeldedMesh::new(model, rig)?;
    let freed = without_root_weights(&mesh);
    freed.iter().for_each(|&(vertex, weights)| mesh.unwelded_weights[vertex] = weights);
    let painter = Painter::new(&mesh);
    let spared = spared_shares(&mesh, audits);
    let paint = |(vertex, old): (usize, &Weights)| {
        let limit = old.iter().len().max(4);
        let new = painter.paint(vertex, limit);
        if spared[vertex] == 0.0 || new == *old {
            return new;
        }
        let mut blend = new.iter().map(|(bone, weight)| (bone, weight * (1.0 - spared[vertex]))).collect_vec();
        blend.extend(old.iter().map(|(bone, weight)| (bone, weight * spared[vertex])));
        painter.limited(blend, limit)
    };
    let weights: Vec<Weights> = mesh.unwelded_weights.iter().enumerate().map(paint).collect_vec();
    let is_weighted = weighted_joints(&mesh, &weights);
    let painted = painter.joints().filter(|&joint| is_weighted[joint]);
    Ok(PaintedWeights {
        freed_vertices: freed.len(),
        painted: painted.map(|joint| rig.skeleton().joints()[joint].name.clone()).collect_vec(),
        model: mesh.reskin(rig.skeleton(), &mesh.bind, |vertex| weights[vertex]),
    })
}

/// For each vertex, the share of its own weights that it keeps.
fn spared_shares(mesh: &WeldedMesh<'_>, audits: &[Vec<BrokenSkin>]) -> Vec<f32> {
    /// What one audit adds on the broken skin, and the share of the mesh's radius over which that fades.
    const STEP: f32 = 0.25;
    const FADE: f32 = 0.1;
    let points = mesh.deform_vertices(&mesh.model.skeleton.rest_pose(), None);
    let mut shares = vec![0f32; points.len()];
    for broken in audits {
        let mut nearness = vec![0.0; points.len()];
        broken.iter().for_each(|own| own.mark_near(&points, FADE * mesh.sphere.radius, &mut nearness));
        shares.iter_mut().zip(nearness).for_each(|(share, near)| *share = (*share + STEP * near).min(1.0));
    }
    shares
}

/// Whether each joint of the rig has any of these weights.
pub(super) fn weighted_joints(mesh: &WeldedMesh<'_>, weights: &[Weights]) -> Vec<bool> {
    let mut is_weighted = vec![false; mesh.bind.len()];
    let own = weights.iter().flat_map(Weights::iter).filter(|(joint, _)| *joint < mesh.bind.len());
    own.for_each(|(joint, _)| is_weighted[joint] = true);
    is_weighted
}

fn sum_of(weights: &Weights, bones: &[usize]) -> f32 {
    weights.iter().filter(|(bone, _)| bones.contains(bone)).map(|(_, weight)| weight).sum()
}

fn ramp([from, to]: [f32; 2], x: f32) -> f32 {
    ((x - from) / (to - from)).clamp(0.0, 1.0)
}

/// Joints at ascending places between 0 and 1, among which weight is shared linearly.
type Knots = Vec<(f32, usize)>;

/// The two knots around a place, each with its share. Beyond the last knot, that takes all.
fn shares_at(knots: &Knots, place: f32) -> [(usize, f32); 2] {
    let next = knots.partition_point(|knot| knot.0 <= place);
    let (from, before) = knots[next.saturating_sub(1)];
    let (to, after) = knots[next.min(knots.len() - 1)];
    let share = if to > from { (place - from) / (to - from) } else { 0.0 };
    [(before, 1.0 - share), (after, share)]
}

/// The twist joints of one bone. A place is a share of its length.
struct Chain {
    line: Line,
    /// The bone, and the model's own joints that move with it.
    sources: Vec<usize>,
    child: usize,
    /// Whether it takes the child's roll.
    follows: bool,
    knots: Knots,
}

impl Chain {
    /// Skin that the child shares must roll nearly as that does, or their blend would wring it.
    fn place(&self, mesh: &WeldedMesh<'_>, vertex: usize) -> f32 {
        let pull = if self.follows { ramp([0.0, 0.7], mesh.unwelded_weights[vertex].of(self.child)) } else { 0.0 };
        let place = self.line.place(mesh.positions[vertex]).clamp(0.0, 1.0);
        place + (1.0 - place) * pull
    }

    /// Automatic weights let a hand reach far up the forearm, where the twist joints do that better. What the child
    /// holds alone, such as a cuff or a weapon, stays with it.
    fn stray_weight(&self, point: Vec3, weights: &Weights) -> f32 {
        let shared = weights.of(self.child).min(sum_of(weights, &self.sources));
        if self.follows { shared * (1.0 - ramp([0.3, 0.7], self.line.place(point))) } else { 0.0 }
    }
}

/// The volume joints at one joint of the body. A place is the share of the blend that the lower bone has.
struct Bend {
    /// The lower bone.
    line: Line,
    /// The bones above and below it, each with the model's own joints that move with it.
    sources: [Vec<usize>; 2],
    knots: Knots,
}

/// A bone in the bind pose.
struct Line([Vec3; 2]);

impl Line {
    fn new(mesh: &WeldedMesh<'_>, ends: [usize; 2]) -> Self {
        Self(ends.map_each(|joint| mesh.bind[joint].translation.as_vec3()))
    }

    fn place(&self, point: Vec3) -> f32 {
        let [from, to] = self.0;
        (point - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE)
    }

    fn is_near(&self, point: Vec3) -> bool {
        let [from, to] = self.0;
        point.distance(from.lerp(to, self.place(point).clamp(0.0, 1.0))) <= ON_BONE * from.distance(to)
    }
}

pub(super) struct Painter<'a> {
    mesh: &'a WeldedMesh<'a>,
    chains: Vec<Chain>,
    bends: Vec<Bend>,
    /// For each vertex, the share of the blend that volume joints take.
    strengths: Vec<f32>,
    /// The joints that it paints.
    pub twist_joints: Vec<usize>,
    volume_joints: Vec<usize>,
}

impl<'a> Painter<'a> {
    pub fn new(mesh: &'a WeldedMesh<'a>) -> Self {
        let roles = Roles::new(mesh.rig);
        let is_weighted = weighted_joints(mesh, &mesh.unwelded_weights);
        let mut twists = BTreeMap::<[usize; 2], Vec<Twist>>::new();
        let mut volumes = vec![Knots::new(); is_weighted.len()];
        for &helper in mesh.rig.helpers().iter().filter(|&&joint| !is_weighted[joint] && roles.is_helper(joint)) {
            match roles.of(helper) {
                Some(Role::Twist { bone, child, child_share, own_share }) => {
                    twists.entry([bone, child]).or_default().push(Twist { joint: helper, child_share, own_share });
                }
                Some(Role::Volume { joint, share }) => volumes[joint].push((share, helper)),
                None => {}
            }
        }
        let mut painter = Self {
            mesh,
            chains: Vec::new(),
            bends: Vec::new(),
            strengths: Vec::new(),
            twist_joints: Vec::new(),
            volume_joints: Vec::new(),
        };
        for (ends, twists) in twists {
            let line = Line::new(mesh, ends);
            let knots = twist_knots(mesh, &line, ends[0], &twists);
            painter.twist_joints.extend(knots.iter().map(|knot| knot.1).filter(|&joint| joint != ends[0]));
            let sources = moving_with(mesh, &roles, ends[0], Some(ends[1]));
            let follows = twists.iter().any(Twist::follows);
            painter.chains.push(Chain { line, sources, child: ends[1], follows, knots });
        }
        for (joint, mut knots) in volumes.into_iter().enumerate().filter(|(_, knots)| !knots.is_empty()) {
            let is_part = |above: &usize| mesh.is_part(*above);
            let with = |bone: usize| moving_with(mesh, &roles, bone, roles.ends(bone).first().copied());
            let above = || mesh.skeleton().ancestry(joint).skip(1);
            let Some(parent) = above().find(|&above| is_weighted[above]) else { continue };
            // The limb's weight may be on twist bones, either between its joints or beside them.
            let holds_blend = |&bone: &usize| {
                let is_nearer = above().take_while(|&own| own != parent).any(|own| own == bone);
                with(bone).iter().any(|&own| own == parent || is_nearer && is_weighted[own])
            };
            let upper = above().find(is_part).filter(holds_blend).unwrap_or(parent);
            // A hand has no one bone, and its blend is short anyway.
            let is_limb_end = mesh.rig.body().arms.iter().chain(&mesh.rig.body().legs).any(|limb| limb.end == joint);
            let end = roles.ends(joint).first().copied().filter(|_| !is_limb_end).unwrap_or(joint);
            sort_knots(&mut knots);
            painter.volume_joints.extend(knots.iter().map(|knot| knot.1));
            let knots = [(0.0, upper)].into_iter().chain(knots).chain([(1.0, joint)]).collect_vec();
            let mut sources = [with(upper), with(joint)];
            let [upper_bones, lower_bones] = &mut sources;
            upper_bones.retain(|bone| !lower_bones.contains(bone));
            painter.bends.push(Bend { line: Line::new(mesh, [joint, end]), sources, knots });
        }
        if !painter.bends.is_empty() {
            painter.strengths = painter.find_strengths();
        }
        painter
    }

    pub fn joints(&self) -> impl Iterator<Item = usize> {
        self.twist_joints.iter().chain(&self.volume_joints).copied()
    }

    /// A vertex's new weights, on at most `limit` bones if they change.
    pub fn paint(&self, vertex: usize, limit: usize) -> Weights {
        self.spread_twist(vertex, &self.fill_bends(vertex, limit), limit)
    }

    /// Where a bend's blend is so steep that it already stretches the skin, its volume joint takes only half as much.
    fn find_strengths(&self) -> Vec<f32> {
        const STEEP: [f32; 2] = [0.8, 1.6];
        let mesh = self.mesh;
        let (welding, surface) = mesh.weld(&[]);
        let points = welding.select_welded(&mesh.positions);
        let weights = welding.select_welded(&mesh.unwelded_weights);
        let mut strengths = vec![1f32; points.len()];
        for bend in &self.bends {
            let below: Vec<f32> = weights.iter().map(|own| sum_of(own, &bend.sources[1])).collect_vec();
            for (vertex, &point) in points.iter().enumerate().filter(|(vertex, _)| below[*vertex] > 0.0) {
                for other in surface.neighbours(vertex).iter().map(|&other| other as usize) {
                    let slope = (below[vertex] - below[other]).abs() / point.distance(points[other]).max(1e-20);
                    let strength = 1.0 - 0.5 * ramp(STEEP, slope * point.distance(bend.line.0[0]));
                    strengths[vertex] = strengths[vertex].min(strength);
                    strengths[other] = strengths[other].min(strength);
                }
            }
        }
        for _ in 0..3 {
            let smoothed = |(vertex, &own): (usize, &f32)| {
                let around = surface.neighbours(vertex);
                let sum: f32 = around.iter().map(|&other| strengths[other as usize]).sum();
                own.min((own + sum) / (1 + around.len()) as f32)
            };
            strengths = strengths.iter().enumerate().map(smoothed).collect_vec();
        }
        welding.welded_index.iter().map(|&vertex| strengths[vertex as usize]).collect_vec()
    }

    /// Moves weight to the volume joints, if the vertex has room for them. A bone under several bends, as the hips are,
    /// serves each in proportion.
    fn fill_bends(&self, vertex: usize, limit: usize) -> Weights {
        /// Between these shares of the lower bone's length, a volume joint fades out.
        const REACH: [f32; 2] = [0.25, 0.5];
        let old = &self.mesh.unwelded_weights[vertex];
        let mut new: Vec<(usize, f32)> = old.iter().collect_vec();
        for bend in &self.bends {
            let [above, below] = bend.sources.each_ref().map_each(|bones| sum_of(old, bones));
            if above == 0.0 || below == 0.0 {
                continue;
            }
            let siblings = self.bends.iter().filter(|other| other.knots[0] == bend.knots[0]);
            let own_above = above * below / siblings.map(|other| sum_of(old, &other.sources[1])).sum::<f32>();
            let strength = self.strengths[vertex] * (1.0 - ramp(REACH, bend.line.place(self.mesh.positions[vertex])));
            let mut changes = [-own_above * strength, -below * strength];
            for (joint, share) in shares_at(&bend.knots, below / (own_above + below)) {
                let weight = share * (own_above + below) * strength;
                match bend.sources.iter().position(|bones| bones.contains(&joint)) {
                    Some(side) => changes[side] += weight,
                    None => new.push((joint, weight)),
                }
            }
            for ((bones, total), change) in bend.sources.iter().zip([above, below]).zip(changes) {
                let own = new.iter_mut().filter(|(bone, _)| bones.contains(bone));
                own.for_each(|(bone, weight)| *weight += change * old.of(*bone) / total);
            }
        }
        if new.len() == old.iter().len() {
            return *old;
        }
        // A bone with next to no weight is not worth the volume joint's place.
        let has_room = new.iter().filter(|(_, weight)| *weight > SLIGHT).count() <= limit;
        if has_room { self.limited(new, limit) } else { *old }
    }

    /// Moves each bone's weight to its twist joints.
    pub fn spread_twist(&self, vertex: usize, old: &Weights, limit: usize) -> Weights {
        let mut moved: Vec<(usize, f32)> = old.iter().collect_vec();
        for chain in &self.chains {
            let stray = chain.stray_weight(self.mesh.positions[vertex], old);
            if let Some(child) = moved.iter_mut().find(|own| own.0 == chain.child && stray > 0.0) {
                child.1 -= stray;
                moved.push((chain.sources[0], stray));
            }
        }
        let mut new = Vec::new();
        for (bone, weight) in moved {
            let chains = || self.chains.iter().filter(|chain| chain.sources.contains(&bone));
            for chain in chains() {
                let shares = shares_at(&chain.knots, chain.place(self.mesh, vertex));
                new.extend(shares.map_each(|(joint, share)| (joint, weight * share / chains().count() as f32)));
            }
            new.extend(chains().next().is_none().then_some((bone, weight)));
        }
        if new.len() == old.iter().len() { *old } else { self.limited(new, limit) }
    }

    /// Keeps to `limit` bones. Of the two whose merging moves the vertex least, the lighter gives its weight to the other.
    fn limited(&self, mut all: Vec<(usize, f32)>, limit: usize) -> Weights {
        all.retain(|(_, weight)| *weight > ROUNDING);
        let mut kept: Vec<(usize, f32)> = Vec::new();
        for (bone, weight) in all {
            match kept.iter_mut().find(|own| own.0 == bone) {
                Some(own) => own.1 += weight,
                None => kept.push((bone, weight)),
            }
        }
        while kept.len() > limit {
            tiny_sort::stable::sort_by(&mut kept, |a, b| a.1.total_cmp(&b.1));
            let cost = |&(from, to): &(usize, usize)| kept[from].1 * self.unlikeness(kept[from].0, kept[to].0);
            let pairs = (0..kept.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
            let Some((from, to)) = pairs.min_by(|a, b| cost(a).total_cmp(&cost(b))) else { break };
            kept[to].1 += kept[from].1;
            kept.remove(from);
        }
        Weights::heaviest(kept, limit)
    }

    /// How differently two joints move the skin, in joints of the body between them.
    fn unlikeness(&self, a: usize, b: usize) -> f32 {
        let neighbours =
            |knots: &Knots| knots.windows(2).any(|pair| [[a, b], [b, a]].contains(&[pair[0].1, pair[1].1]));
        if self.chains.iter().any(|chain| neighbours(&chain.knots)) {
            return 0.25;
        }
        let is_own = |joint: &usize| !self.joints().any(|painted| painted == *joint);
        let [a, b] = [a, b].map_each(|joint| {
            [joint].into_iter().chain(self.mesh.skeleton().ancestry(joint).skip(1)).filter(is_own).collect_vec()
        });
        let shared = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        ((a.len() + b.len() - 2 * shared) as f32).max(0.5)
    }
}

/// Of joints at one place, the first stays.
fn sort_knots(knots: &mut Knots) {
    tiny_sort::stable::sort_by_key(knots, |knot| (knot.0 * 100.0).round() as i32);
    knots.dedup_by(|later, earlier| later.0 - earlier.0 < 0.02);
}

struct Twist {
    joint: usize,
    child_share: f32,
    own_share: f32,
}

impl Twist {
    fn follows(&self) -> bool {
        self.child_share > MIN_SHARE
    }
}

/// Each twist joint has all of the weight where it lies. If they do not lie in the order of their rolls, as when all
/// are at the bone's origin, each has it where its roll would be if that grew evenly along the bone.
fn twist_knots(mesh: &WeldedMesh<'_>, line: &Line, bone: usize, twists: &[Twist]) -> Knots {
    let follows = twists.iter().any(Twist::follows);
    let by_roll = |twist: &Twist| if twist.follows() { twist.child_share } else { 1.0 + twist.own_share };
    let mut knots: Knots = twists.iter().map(|twist| (by_roll(twist).clamp(0.0, 1.0), twist.joint)).collect_vec();
    sort_knots(&mut knots);
    let place_of = |knot: &(f32, usize)| (line.place(mesh.bind[knot.1].translation.as_vec3()).clamp(0.0, 1.0), knot.1);
    let mut placed: Knots = knots.iter().map(place_of).collect_vec();
    // The bone itself has none of the child's roll, and all of its own.
    let add_bone = |knots: &mut Knots, is_needed: bool| {
        if is_needed {
            knots.insert(if follows { 0 } else { knots.len() }, (f32::from(!follows), bone));
        }
    };
    let is_needed = if follows { knots[0].0 > 0.03 } else { knots[knots.len() - 1].0 < 0.97 };
    add_bone(&mut knots, is_needed);
    add_bone(&mut placed, is_needed);
    if placed.windows(2).all(|pair| pair[1].0 - pair[0].0 > 0.1 / placed.len() as f32) { placed } else { knots }
}

/// A bone, and the model's own twist bones in it: those below it and not below its `end` that lie on it with all that
/// they carry, and that neither the rig drives nor a clip bends.
fn moving_with(mesh: &WeldedMesh<'_>, roles: &Roles<'_>, bone: usize, end: Option<usize>) -> Vec<usize> {
    let skeleton = &mesh.model.skeleton;
    let Some(end) = end else { return vec![bone] };
    let line = Line::new(mesh, [bone, end]);
    let is_body = |joint: usize| joint == end || mesh.is_part(joint);
    let mut found = vec![bone];
    for &joint in skeleton.order() {
        let is_inside = skeleton.joints()[joint].parent.is_some_and(|parent| found.contains(&parent));
        if !is_inside || is_body(joint) || roles.is_helper(joint) {
            continue;
        }
        let children = (0..skeleton.joints().len()).filter(|&child| skeleton.joints()[child].parent == Some(joint));
        let lies_on = children.chain([joint]).all(|own| line.is_near(mesh.bind[own].translation.as_vec3()));
        if lies_on && !is_bent_by_clips(mesh, joint, line.0[1] - line.0[0]) {
            found.push(joint);
        }
    }
    found
}

fn is_bent_by_clips(mesh: &WeldedMesh<'_>, joint: usize, along: Vec3) -> bool {
    const MIN_COSINE: f32 = 0.985;
    let along = mesh.bind[joint].inverse().transform_vector3(along.as_dvec3()).as_vec3().normalize_or_zero();
    let rest = mesh.skeleton().joints()[joint].rest.rotation();
    let tracks = mesh.model.clips.iter().flat_map(|clip| &clip.tracks);
    let tracks = tracks.filter(|track| *track.target() == TrackTarget::Rotation(joint));
    let mut keys = tracks.flat_map(|track| track.times().iter().map(|&time| Quat::from_vec4(track.sample(time))));
    keys.any(|key| portable::rotate(rest.conjugate() * key, along).dot(along) < MIN_COSINE)
}
