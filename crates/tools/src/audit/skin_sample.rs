//! The vertices that stand for a model's skin, each with a neighbour and the bone that it lies around.

use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, Mat3A, Vec3};
use kinerig_anim::Mesh;

use super::extent::main_joint;
use super::pose::{Channel, Pose};
use super::subject::Subject;

/// For each joint and morph that deforms the skin, this many vertices are taken of those that it moves most, and as many
/// from the border of what it moves.
const VERTICES_EACH: usize = 28;

/// One vertex. Its neighbour comes after it in its mesh.
pub(super) struct Probe {
    mesh: usize,
    vertex: usize,
    /// The joints at the ends of its bone.
    bone: [usize; 2],
    /// That bone, and those that meet it.
    near_bones: Vec<[usize; 2]>,
    /// The channel for which it was taken.
    pub owner: Channel,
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

pub(super) struct SkinSample<'a> {
    subject: &'a Subject<'a>,
    /// Only the probes and their neighbours.
    meshes: Vec<Mesh>,
    pub probes: Vec<Probe>,
}

fn distance_to_segment(point: Vec3, from: Vec3, to: Vec3) -> f32 {
    let along = (point - from).dot(to - from) / (to - from).length_squared().max(1e-20);
    point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
}

/// The joints that a vertex follows, with their weights.
fn influences(mesh: &Mesh, vertex: usize) -> impl Iterator<Item = (usize, f32)> {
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
    let mut all: Vec<Vec<(Channel, Moved)>> = mesh.positions.iter().map(|_| Vec::new()).collect();
    let mut add = |vertex: usize, owner: Channel, share: f32| match all[vertex].iter_mut().find(|own| own.0 == owner) {
        Some((_, moved)) => moved.share += share,
        None => all[vertex].push((owner, Moved { mesh: index, edge: [vertex; 2], share, contrast: -1.0 })),
    };
    for vertex in 0..mesh.positions.len() {
        let owned = influences(mesh, vertex).filter_map(|(joint, weight)| Some((owners[joint]?, weight)));
        owned.for_each(|(owner, weight)| add(vertex, owner, weight));
    }
    for target in mesh.morph_targets.iter().filter(|own| channels.contains(&Channel::Morph(own.morph))) {
        let offsets = target.offsets.iter().enumerate().filter(|(_, offset)| **offset != Vec3::ZERO);
        offsets.for_each(|(vertex, offset)| add(vertex, Channel::Morph(target.morph), offset.length()));
    }
    for &[a, b, c] in &mesh.triangles {
        for [from, to] in [[a, b], [b, c], [c, a], [b, a], [c, b], [a, c]].map(|edge| edge.map(|end| end as usize)) {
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

/// A mesh of only these vertices.
fn reduced(mesh: &Mesh, vertices: &[usize]) -> Mesh {
    let pick = |values: &[Vec3]| vertices.iter().map(|&vertex| values[vertex]).collect::<Vec<_>>();
    let mut small = mesh.clone();
    small.positions = pick(&mesh.positions);
    small.normals = Vec::new();
    small.colors = Vec::new();
    small.triangles = Vec::new();
    if let Some((small, whole)) = small.skin.as_mut().zip(mesh.skin.as_ref()) {
        small.influences = vertices.iter().flat_map(|&vertex| whole.vertex(vertex)).copied().collect();
        small.dual_quaternion =
            vertices.iter().filter_map(|&vertex| whole.dual_quaternion.get(vertex)).copied().collect();
    }
    for target in &mut small.morph_targets {
        target.offsets = pick(&target.offsets);
        target.in_betweens.iter_mut().for_each(|(_, offsets)| *offsets = pick(offsets));
    }
    small
}

impl<'a> SkinSample<'a> {
    /// Takes vertices that these channels move.
    pub fn new(subject: &'a Subject<'a>, channels: &BTreeSet<Channel>) -> Self {
        let skeleton = subject.skeleton();
        let meshes = &subject.model.meshes;
        let mut owners: Vec<Option<Channel>> = vec![None; skeleton.joints().len()];
        for &joint in skeleton.order() {
            let own = Channel::of_joint(joint).into_iter().find(|channel| channels.contains(channel));
            owners[joint] = own.or_else(|| owners[skeleton.joints()[joint].parent?]);
        }
        let mut moved = BTreeMap::<Channel, Vec<Moved>>::new();
        for (index, mesh) in meshes.iter().enumerate() {
            moved_vertices(mesh, index, &owners, channels).for_each(|(owner, own)| moved.entry(owner).or_default().push(own));
        }
        let mut chosen = vec![BTreeSet::new(); meshes.len()];
        for (owner, mut vertices) in moved {
            for key in [|own: &Moved| own.share, |own: &Moved| own.contrast] {
                vertices.sort_by(|a, b| key(b).total_cmp(&key(a)));
                let count = vertices.partition_point(|own| key(own) > 0.0);
                // Squaring takes more of the first.
                let ranks = (0..VERTICES_EACH).map(|number| count * number.pow(2) / VERTICES_EACH.pow(2));
                for own in ranks.map(|rank| &vertices[rank]) {
                    chosen[own.mesh].insert((own.edge, owner));
                }
            }
        }
        let mut sample = Self { subject, meshes: Vec::new(), probes: Vec::new() };
        let bones = body_bones(subject, channels);
        for (mesh, edges) in meshes.iter().zip(chosen).filter(|(_, edges)| !edges.is_empty()) {
            sample.add_mesh(mesh, &Vec::from_iter(edges), &bones);
        }
        sample
    }

    /// Each of `edges` is a vertex and its neighbour.
    fn add_mesh(&mut self, mesh: &Mesh, edges: &[([usize; 2], Channel)], bones: &[[usize; 2]]) {
        let skeleton = self.subject.skeleton();
        let rest = &self.subject.extents.rest;
        let small = reduced(mesh, &Vec::from_iter(edges.iter().flat_map(|(edge, _)| *edge)));
        let positions = small.deform(rest, &[]).0;
        for (index, &([vertex, _], owner)) in edges.iter().enumerate() {
            let joint = main_joint(mesh, vertex);
            // The nearest bone that touches the body's joint, so that an arm's skin does not take the ribs' bone.
            let is_body = |joint: &usize| bones.iter().any(|bone| bone.contains(joint));
            let anchor = super::extent::ancestry(skeleton, joint).find(is_body).unwrap_or(joint);
            let distance = |bone: &[usize; 2]| {
                let [from, to] = bone.map(|joint| Vec3::from(rest[joint].translation));
                distance_to_segment(positions[2 * index], from, to)
            };
            let near = bones.iter().copied().filter(|bone| bone.contains(&anchor));
            let bone = near.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or([anchor; 2]);
            let meeting = bones.iter().copied().filter(|other| other.iter().any(|end| bone.contains(end)));
            let near_bones = meeting.chain([bone]).collect();
            self.probes.push(Probe { mesh: self.meshes.len(), vertex: 2 * index, bone, near_bones, owner, joint });
        }
        self.meshes.push(small);
    }

    pub fn measure(&self, pose: &Pose) -> Vec<Measure> {
        let unit = self.subject.model.unit;
        let matrices = self.subject.skeleton().model_matrices(&pose.locals);
        let positions: Vec<Vec<Vec3>> = self.meshes.iter().map(|mesh| mesh.deform(&matrices, &pose.morphs).0).collect();
        let bones: Vec<Vec<Mat3A>> = self.meshes.iter().map(|mesh| bone_matrices(mesh, &matrices)).collect();
        let measure = |probe: &Probe| {
            let mesh = &self.meshes[probe.mesh];
            let position = positions[probe.mesh][probe.vertex];
            let distance = |bone: &[usize; 2]| {
                let [from, to] = bone.map(|joint| Vec3::from(matrices[joint].translation));
                distance_to_segment(position, from, to) * unit
            };
            let blended = mesh.skin.as_ref().map_or(matrices[mesh.joint].matrix3, |skin| {
                let parts = skin.vertex(probe.vertex).iter();
                parts.fold(Mat3A::ZERO, |sum, own| sum + bones[probe.mesh][own.bone as usize] * own.weight)
            });
            Measure {
                position: position * unit,
                radius: distance(&probe.bone),
                clearance: probe.near_bones.iter().map(distance).fold(f32::MAX, f32::min),
                edge: position.distance(positions[probe.mesh][probe.vertex + 1]) * unit,
                volume: blended.determinant(),
            }
        };
        self.probes.iter().map(measure).collect()
    }
}

fn bone_matrices(mesh: &Mesh, matrices: &[Affine3A]) -> Vec<Mat3A> {
    let bones = mesh.skin.iter().flat_map(|skin| skin.joints.iter().zip(&skin.inverse_bind));
    bones.map(|(&joint, inverse_bind)| matrices[joint].matrix3 * inverse_bind.matrix3).collect()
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
