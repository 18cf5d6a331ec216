//! Simulated chains that go into the body, or leave their modelled shape at rest.

use std::collections::BTreeSet;

use glam::{Affine3A, Vec3};
use kinerig_anim::{CollectVec, Mesh, portable};
use kinerig_host::Character;

use super::extent::main_joint;
use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose};
use super::report::{FindingKind, Size};
use super::subject::Subject;
use super::volume::Volume;

/// A point of a chain: the far end of a bone.
struct Particle {
    operator: usize,
    /// The joint that turns the bone.
    joint: usize,
    /// In that joint's space.
    offset: Vec3,
}

pub(super) struct ChainCheck<'a> {
    subject: &'a Subject<'a>,
    particles: Vec<Particle>,
    /// The skin, without the triangles that chains move.
    body: Vec<Mesh>,
    /// The deepest point of each operator: how much deeper than given, its particle, the character and the scene.
    deepest: Vec<Option<(f32, usize, Character, Scene<'a>)>>,
}

fn particles(subject: &Subject<'_>) -> Vec<Particle> {
    let joints = subject.skeleton().joints();
    let mut children = vec![Vec::new(); joints.len()];
    for joint in joints {
        joint.parent.into_iter().for_each(|parent| children[parent].push(joint.rest.translation()));
    }
    let mut particles = Vec::new();
    for write in subject.rig.driven().iter().filter(|write| subject.operator(write.operator).kind == "dynamics") {
        let Channel::Rotation(joint) = Channel::of(write) else { continue };
        // A last bone ends about twice as far out as the middle of its skin.
        let own_bone = portable::rotate(joints[joint].rest.rotation().conjugate(), joints[joint].rest.translation());
        let end = subject.extents.skin_centres[joint].map_or(own_bone, |centre| 2.0 * centre);
        let offsets = if children[joint].is_empty() { &[end] } else { &children[joint][..] };
        particles.extend(offsets.iter().map(|&offset| Particle { operator: write.operator, joint, offset }));
    }
    particles
}

/// The triangles that no chain moves. Of a model that is no more than its chains, none.
fn body(subject: &Subject<'_>, particles: &[Particle]) -> Vec<Mesh> {
    let skeleton = subject.skeleton();
    let turned: BTreeSet<usize> = particles.iter().map(|particle| particle.joint).collect();
    let joints = 0..skeleton.joints().len();
    let is_moved: Vec<bool> =
        joints.map(|joint| skeleton.ancestry(joint).any(|own| turned.contains(&own))).collect_vec();
    let without_chains = |mesh: &Mesh| {
        let mut mesh = mesh.clone();
        let is_still = (0..mesh.positions.len()).map(|vertex| !is_moved[main_joint(&mesh, vertex)]).collect_vec();
        mesh.triangles.retain(|triangle| triangle.iter().all(|&corner| is_still[corner as usize]));
        mesh.normals = Vec::new();
        mesh.morph_targets = Vec::new();
        Some(mesh).filter(|mesh| !mesh.triangles.is_empty())
    };
    subject.model.meshes.iter().filter(|_| !particles.is_empty()).filter_map(without_chains).collect_vec()
}

impl<'a> ChainCheck<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let particles = particles(subject);
        Self { subject, body: body(subject, &particles), particles, deepest: vec![None; subject.rig.operators().len()] }
    }

    fn unsimulated(&self, character: &Character) -> Pose {
        Pose::without(character, |write| self.subject.operator(write.operator).kind == "dynamics")
    }

    fn matrices(&self, pose: &Pose) -> Vec<Affine3A> {
        self.subject.skeleton().model_matrices(&pose.locals)
    }

    fn points(&self, matrices: &[Affine3A]) -> Vec<Vec3> {
        self.particles.iter().map(|particle| matrices[particle.joint].transform_point3(particle.offset)).collect_vec()
    }

    /// Looks for particles that are deeper in the body than they would be if the chains were stiff.
    pub fn observe(&mut self, character: &Character, scene: &dyn Fn() -> Scene<'a>) {
        if self.body.is_empty() {
            return;
        }
        let subject = self.subject;
        let matrices = self.matrices(&Pose::of(character));
        let rigged = self.points(&matrices);
        let given = self.points(&self.matrices(&self.unsimulated(character)));
        let threshold = subject.thresholds.chain_inside;
        let worst = |index: usize| self.deepest[self.particles[index].operator].as_ref().map_or(threshold, |own| own.0);
        // A particle cannot get deeper by more than it has moved.
        let moved =
            (0..rigged.len()).filter(|&index| rigged[index].distance(given[index]) * subject.model.unit > worst(index));
        let moved: Vec<usize> = moved.collect_vec();
        for group in moved.chunk_by(|&a, &b| self.particles[a].operator == self.particles[b].operator) {
            let points: Vec<Vec3> = group.iter().flat_map(|&index| [rigged[index], given[index]]).collect_vec();
            let volume = Volume::new(&self.body, &matrices, &points);
            for &index in group {
                let operator = self.particles[index].operator;
                let worst = self.deepest[operator].as_ref().map_or(threshold, |own| own.0);
                let depth = volume.depth(rigged[index]) * subject.model.unit;
                if depth <= worst {
                    continue;
                }
                let added = depth - volume.depth(given[index]) * subject.model.unit;
                if added > worst {
                    self.deepest[operator] = Some((added, index, character.clone(), scene()));
                }
            }
        }
    }

    fn fault(
        &self,
        kind: FindingKind,
        metres: f32,
        particle: usize,
        character: &Character,
        scene: Scene<'a>,
    ) -> Fault<'a> {
        let subject = self.subject;
        let Particle { operator, joint, .. } = self.particles[particle];
        let (threshold, what) = match kind {
            FindingKind::ChainRest => (subject.thresholds.chain_rest, "leaves its modelled shape at rest"),
            _ => (subject.thresholds.chain_inside, "is inside the body"),
        };
        let poses = [self.unsimulated(character), Pose::of(character)];
        Fault {
            kind,
            size: Size::length(metres),
            severity: metres / threshold,
            message: format!("the chain at `{}` {what}", subject.joint_name(joint)),
            culprits: subject.culprits(&subject.with_upstream(vec![operator])),
            stage: None,
            scene,
            comparison: Comparison::of_rig(poses, character.root(), Some(joint)),
        }
    }

    /// Takes a character that has stood in the rest pose long enough to settle.
    pub fn check_rest_shape(&self, character: &Character, scene: &Scene<'a>, faults: &mut Faults<'a>) {
        let settled = self.points(&self.matrices(&Pose::of(character)));
        let modelled = self.points(&self.matrices(&self.unsimulated(character)));
        for (particle, (settled, modelled)) in settled.into_iter().zip(modelled).enumerate() {
            let metres = settled.distance(modelled) * self.subject.model.unit;
            if metres > self.subject.thresholds.chain_rest {
                faults.add(self.fault(FindingKind::ChainRest, metres, particle, character, scene.clone()));
            }
        }
    }

    pub fn finish(mut self, faults: &mut Faults<'a>) {
        if self.subject.model.meshes.is_empty() && !self.particles.is_empty() {
            faults.note("the model has no mesh, so nothing says whether its chains are inside it".to_owned());
        }
        for (metres, particle, character, scene) in std::mem::take(&mut self.deepest).into_iter().flatten() {
            faults.add(self.fault(FindingKind::ChainInside, metres, particle, &character, scene));
        }
    }
}
