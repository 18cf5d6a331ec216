//! The vertices that stand for a model's skin, each with a neighbour and the bone that it lies around.

use std::collections::BTreeSet;

use glam::{Affine3A, Mat3A, Vec3, Vec3A};
use kinerig_anim::{CollectVec, MapEach, Mesh, MorphTarget, Skin, portable};

use super::extent::main_joint;
use super::pose::{Channel, Pose};
use super::subject::Subject;

/// For each joint and morph that deforms the skin, this many vertices are taken of those that it moves directly, of
/// all that it moves, and from the border of that.
const VERTICES_EACH: usize = 24;
const MAX_NEAR_BONES: usize = 4;

/// One vertex.
pub(super) struct Probe {
    /// The joints at the ends of its bone.
    bone: [usize; 2],
    /// That bone, and those that meet it.
    near_bones: Vec<[usize; 2]>,
    /// The joint that it mostly follows.
    pub joint: usize,
}

/// One probe in one pose, in metres.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub position: Vec3,
    /// The distance from its bone.
    pub radius: f32,
    /// The distance from the nearest of that and the bones that meet it.
    pub clearance: f32,
    /// The distance to its neighbour.
    pub edge: f32,
    /// The determinant of its skinning matrix.
    pub volume: f32,
}

/// The probes of one mesh that were taken for one joint or morph.
pub(super) struct Patch {
    /// Each probe's vertex, and then its neighbour.
    mesh: Mesh,
    pub probes: Vec<Probe>,
    /// The deforming channels that move them.
    pub channels: Vec<Channel>,
}

/// A pose, ready for skinning.
pub(super) struct Skinned {
    matrices: Vec<Affine3A>,
    morphs: Vec<f32>,
    /// Metres in the model's unit.
    unit: f32,
}

impl Skinned {
    pub fn new(subject: &Subject<'_>, pose: &Pose) -> Self {
        let matrices = subject.skeleton().model_matrices(&pose.locals);
        Self { matrices, morphs: pose.morphs.clone(), unit: subject.model.unit }
    }
}

fn distance_to_bone(point: Vec3, matrices: &[Affine3A], [from, to]: [usize; 2]) -> f32 {
    let point = Vec3A::from(point);
    let from = matrices[from].translation;
    let to = matrices[to].translation;
    let along = (point - from).dot(to - from) / (to - from).length_squared().max(1e-20);
    point.distance(from + (to - from) * along.clamp(0.0, 1.0))
}

/// The joints that a vertex follows, with their weights.
pub(super) fn influences(mesh: &Mesh, vertex: usize) -> impl Iterator<Item = (usize, f32)> {
    let skinned = mesh.skin.iter().flat_map(move |skin| {
        let used = skin.vertex(vertex).iter().filter(|influence| influence.weight > 0.0);
        used.map(|influence| (skin.joints[influence.bone as usize], influence.weight))
    });
    skinned.chain(mesh.skin.is_none().then_some((mesh.joint, 1.0)))
}

/// A vertex that a channel moves.
struct Moved {
    mesh: usize,
    /// The vertex, and the neighbour that the channel moves most differently, where skin tears first.
    edge: [usize; 2],
    /// How much the channel moves the vertex.
    share: f32,
    /// The part of that which does not come through a joint further down.
    direct_share: f32,
    /// How much more or less it moves the neighbour.
    contrast: f32,
}

/// `owners` has, for each joint, a channel of the nearest deforming joint at or above it.
fn moved_vertices(
    mesh: &Mesh,
    index: usize,
    owners: &[Option<Channel>],
    channels: &BTreeSet<Channel>,
) -> impl Iterator<Item = (Channel, Moved)> {
    let mut all: Vec<Vec<(Channel, Moved)>> = mesh.positions.iter().map(|_| Vec::new()).collect_vec();
    let mut add = |vertex: usize, owner: Channel, share: f32, is_direct: bool| {
        let direct_share = if is_direct { share } else { 0.0 };
        let new = Moved { mesh: index, edge: [vertex; 2], share, direct_share, contrast: -1.0 };
        match all[vertex].iter_mut().find(|own| own.0 == owner) {
            Some((_, moved)) => {
                moved.share += share;
                moved.direct_share += direct_share;
            }
            None => all[vertex].push((owner, new)),
        }
    };
    for vertex in 0..mesh.positions.len() {
        for (joint, weight) in influences(mesh, vertex) {
            owners[joint].into_iter().for_each(|owner| add(vertex, owner, weight, owner.joint() == Some(joint)));
        }
    }
    for target in mesh.morph_targets.iter().filter(|own| channels.contains(&Channel::Morph(own.morph))) {
        let offsets = target.offsets.iter().enumerate().filter(|(_, offset)| **offset != Vec3::ZERO);
        offsets.for_each(|(vertex, offset)| add(vertex, Channel::Morph(target.morph), offset.length(), true));
    }
    for &[a, b, c] in &mesh.triangles {
        for [from, to] in [[a, b], [b, c], [c, a], [b, a], [c, b], [a, c]].map(|edge| edge.map_each(|end| end as usize))
        {
            let Ok([own, other]) = all.get_disjoint_mut([from, to]) else { continue };
            for (owner, moved) in own {
                let there = other.iter().find(|other| other.0 == *owner).map_or(0.0, |other| other.1.share);
                if (moved.share - there).abs() > moved.contrast {
                    moved.contrast = (moved.share - there).abs();
                    moved.edge = [from, to];
                }
            }
        }
    }
    all.into_iter().flatten()
}

/// A mesh of only these vertices, with only the bones and morphs that move them.
fn reduced(mesh: &Mesh, vertices: &[usize]) -> Mesh {
    let pick = |values: &[Vec3]| vertices.iter().map(|&vertex| values[vertex]).collect_vec();
    let mut small = Mesh::default();
    small.joint = mesh.joint;
    small.positions = pick(&mesh.positions);
    small.skin = mesh.skin.as_ref().map(|whole| {
        let mut skin = Skin::default();
        skin.influences_per_vertex = whole.influences_per_vertex;
        skin.influences = vertices.iter().flat_map(|&vertex| whole.vertex(vertex)).copied().collect_vec();
        let weighted = skin.influences.iter().filter(|influence| influence.weight != 0.0);
        let bones = weighted.map(|influence| influence.bone).collect_sorted_set();
        skin.influences.iter_mut().for_each(|own| own.bone = bones.binary_search(&own.bone).unwrap_or(0) as u32);
        skin.joints = bones.iter().map(|&bone| whole.joints[bone as usize]).collect_vec();
        skin.inverse_bind = bones.iter().map(|&bone| whole.inverse_bind[bone as usize]).collect_vec();
        skin.dual_quaternion = vertices.iter().filter_map(|&own| whole.dual_quaternion.get(own)).copied().collect_vec();
        skin
    });
    for whole in &mesh.morph_targets {
        let mut target = MorphTarget::default();
        target.morph = whole.morph;
        target.offsets = pick(&whole.offsets);
        target.in_betweens = whole.in_betweens.iter().map(|(weight, offsets)| (*weight, pick(offsets))).collect_vec();
        small.morph_targets.extend(Some(target).filter(|own| own.offsets.iter().any(|offset| *offset != Vec3::ZERO)));
    }
    small
}

/// Takes vertices that these channels move.
pub(super) fn patches(subject: &Subject<'_>, channels: &BTreeSet<Channel>) -> Vec<Patch> {
    let skeleton = subject.skeleton();
    let meshes = &subject.model.meshes;
    let mut owners: Vec<Option<Channel>> = vec![None; skeleton.joints().len()];
    for &joint in skeleton.order() {
        let own = Channel::of_joint(joint).into_iter().find(|channel| channels.contains(channel));
        owners[joint] = own.or_else(|| owners[skeleton.joints()[joint].parent?]);
    }
    let mut moved: Vec<(Channel, Moved)> = Vec::new();
    for (index, mesh) in meshes.iter().enumerate().filter(|_| !channels.is_empty()) {
        moved.extend(moved_vertices(mesh, index, &owners, channels));
    }
    tiny_sort::stable::sort_by(&mut moved, |a, b| a.0.cmp(&b.0));
    let bones = body_bones(subject, channels);
    let mut patches = Vec::new();
    for vertices in moved.chunk_by_mut(|a, b| a.0 == b.0) {
        // A mesh, a vertex and its neighbour.
        let mut chosen: Vec<[usize; 3]> = Vec::new();
        for key in [|own: &Moved| own.direct_share, |own: &Moved| own.share, |own: &Moved| own.contrast] {
            tiny_sort::stable::sort_by(vertices, |a, b| key(&b.1).total_cmp(&key(&a.1)));
            let count = vertices.partition_point(|own| key(&own.1) > 0.0);
            // Squaring takes more of the first.
            let ranks = (0..VERTICES_EACH).map(|number| count * number.pow(2) / VERTICES_EACH.pow(2));
            for (_, own) in ranks.filter_map(|rank| vertices[..count].get(rank)) {
                chosen.push([own.mesh, own.edge[0], own.edge[1]]);
            }
        }
        for edges in chosen.into_iter().collect_sorted_set().chunk_by(|a, b| a[0] == b[0]) {
            let mut ends = Vec::new();
            edges.iter().for_each(|edge| ends.extend_from_slice(&edge[1..]));
            patches.push(Patch::new(subject, reduced(&meshes[edges[0][0]], &ends), &bones, channels));
        }
    }
    patches
}

impl Patch {
    fn new(subject: &Subject<'_>, mesh: Mesh, bones: &[[usize; 2]], deforming: &BTreeSet<Channel>) -> Self {
        let skeleton = subject.skeleton();
        let rest = &subject.extents.rest;
        let positions = mesh.deform(rest, &[]).0;
        let probe = |vertex: usize| {
            let joint = main_joint(&mesh, vertex);
            // The nearest bone that touches the body's joint, so that an arm's skin does not take the ribs' bone.
            let is_body = |joint: &usize| bones.iter().any(|bone| bone.contains(joint));
            let anchor = skeleton.ancestry(joint).find(is_body).unwrap_or(joint);
            let distance = |bone: &[usize; 2]| distance_to_bone(positions[vertex], rest, *bone);
            let touching = bones.iter().copied().filter(|bone| bone.contains(&anchor));
            let bone = touching.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or([anchor; 2]);
            let mut near_bones =
                bones.iter().copied().filter(|own| own.iter().any(|end| bone.contains(end))).collect_vec();
            tiny_sort::stable::sort_by(&mut near_bones, |a, b| distance(a).total_cmp(&distance(b)));
            near_bones.truncate(MAX_NEAR_BONES);
            Probe { bone, near_bones, joint }
        };
        let probes = (0..positions.len()).step_by(2).map(probe).collect_vec();
        let joints = mesh.skin.as_ref().map_or(std::slice::from_ref(&mesh.joint), |skin| &skin.joints);
        let above = joints.iter().flat_map(|&joint| skeleton.ancestry(joint)).flat_map(Channel::of_joint);
        let all: BTreeSet<Channel> =
            above.chain(mesh.morph_targets.iter().map(|own| Channel::Morph(own.morph))).collect();
        Self { channels: all.intersection(deforming).copied().collect_vec(), mesh, probes }
    }

    pub fn measure(&self, Skinned { matrices, morphs, unit }: &Skinned) -> Vec<Measure> {
        let positions = self.mesh.deform(matrices, morphs).0;
        let bones = self.mesh.skin.iter().flat_map(|skin| skin.joints.iter().zip(&skin.inverse_bind));
        let bones: Vec<Mat3A> =
            bones.map(|(&joint, inverse_bind)| matrices[joint].matrix3 * inverse_bind.matrix3).collect_vec();
        let measure = |(index, probe): (usize, &Probe)| {
            let position = positions[2 * index];
            let radius = distance_to_bone(position, matrices, probe.bone);
            let near = probe.near_bones.iter().map(|&bone| distance_to_bone(position, matrices, bone));
            let blended = self.mesh.skin.as_ref().map_or(matrices[self.mesh.joint].matrix3, |skin| {
                let parts = skin.vertex(2 * index).iter().filter(|own| own.weight != 0.0);
                parts.fold(Mat3A::ZERO, |sum, own| sum + bones[own.bone as usize] * own.weight)
            });
            Measure {
                position: position * *unit,
                radius: radius * unit,
                clearance: near.fold(radius, f32::min) * unit,
                edge: position.distance(positions[2 * index + 1]) * unit,
                volume: portable::determinant(blended),
            }
        };
        self.probes.iter().enumerate().map(measure).collect_vec()
    }
}

/// Each bone between two joints that are no helpers. A helper is a joint that the rig declares or deforms the skin with,
/// unless it is a part of the body or has other joints below it.
fn body_bones(subject: &Subject<'_>, channels: &BTreeSet<Channel>) -> Vec<[usize; 2]> {
    let joints = subject.skeleton().joints();
    let mut is_body = vec![true; joints.len()];
    let helpers = channels.iter().filter_map(|channel| channel.joint()).chain(subject.declared_joints());
    helpers.for_each(|joint| is_body[joint] = false);
    subject.body.parts().for_each(|(_, joint)| is_body[joint] = true);
    let mut bones = Vec::new();
    for &joint in subject.skeleton().order().iter().rev() {
        if let Some(parent) = joints[joint].parent.filter(|_| is_body[joint]) {
            is_body[parent] = true;
            bones.push([parent, joint]);
        }
    }
    bones
}
