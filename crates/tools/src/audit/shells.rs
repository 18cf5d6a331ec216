//! Separate shells of the mesh that the rig moves off the body. They stretch no edge, so the skin's probes miss them.

use glam::Vec3;
use kinerig_anim::{CollectVec, Mesh, portable};
use kinerig_host::Character;
use kinerig_runtime::Driven;

use super::fault::{Comparison, Fault, Faults, Scene};
use super::pose::{Channel, Pose};
use super::report::{FindingKind, Size};
use super::skin_sample::influences;
use super::subject::Subject;

/// An edge stretches if a joint carries one of its ends by this much more than the other.
const MIN_CONTRAST: f32 = 0.1;

/// A joint that the rig translates, and whose skin touches other skin without being joined to it.
pub(super) struct Shell<'a> {
    joint: usize,
    /// The middle of that skin, in the joint's own space.
    centre: Vec3,
    /// How far it has been moved at most, in metres, and when.
    worst: Option<(f32, Character, Scene<'a>)>,
}

/// Whether a write translates a joint, other than to carry a prop about, as constraints and chains do.
fn displaces(subject: &Subject<'_>, write: &Driven, joint: usize) -> bool {
    let kind = subject.operator(write.operator).kind;
    let is_part = || subject.body.parts().any(|(_, part)| part == joint);
    Channel::of(write) == Channel::Translation(joint)
        && subject.is_added(write)
        && (kind.starts_with("target-") || kind.starts_with("constraint-") && is_part())
}

/// The middle of the shell that a joint carries, if it has one. `positions` are those of each mesh at rest.
fn shell_centre(subject: &Subject<'_>, joint: usize, positions: &[Vec<Vec3>]) -> Option<Vec3> {
    let skeleton = subject.skeleton();
    let is_below = |own: usize| skeleton.ancestry(own).any(|above| above == joint);
    let is_carried: Vec<bool> = (0..skeleton.joints().len()).map(is_below).collect_vec();
    if subject.body.hips.is_some_and(|hips| is_carried[hips]) {
        return None;
    }
    let share = |mesh: &Mesh, vertex: usize| -> f32 {
        influences(mesh, vertex).filter(|&(own, _)| is_carried[own]).map(|(_, weight)| weight).sum()
    };
    let mut bounds = [Vec3::INFINITY, Vec3::NEG_INFINITY];
    let mut others = Vec::new();
    for (mesh, positions) in subject.model.meshes.iter().zip(positions) {
        for triangle in &mesh.triangles {
            let first = share(mesh, triangle[0] as usize);
            for &vertex in triangle {
                let position = positions[vertex as usize];
                if (share(mesh, vertex as usize) - first).abs() > MIN_CONTRAST {
                    return None;
                } else if first > 1.0 - MIN_CONTRAST {
                    bounds = [bounds[0].min(position), bounds[1].max(position)];
                } else {
                    others.push(position);
                }
            }
        }
    }
    let margin = 0.5 * subject.thresholds.skin_spike / subject.model.unit;
    let touches = |other: &Vec3| other.cmpge(bounds[0] - margin).all() && other.cmple(bounds[1] + margin).all();
    let centre = portable::inverse(subject.extents.rest[joint]).transform_point3(bounds[0].midpoint(bounds[1]));
    others.iter().any(touches).then_some(centre)
}

impl<'a> Shell<'a> {
    pub fn all(subject: &Subject<'_>) -> Vec<Self> {
        let mut positions = Vec::new();
        let mut shells = Vec::new();
        for joint in 0..subject.skeleton().joints().len() {
            if !subject.rig.driven().iter().any(|write| displaces(subject, write, joint)) {
                continue;
            }
            for mesh in &subject.model.meshes[positions.len()..] {
                positions.push(mesh.deform(&subject.extents.rest, &[]).0);
            }
            if let Some(centre) = shell_centre(subject, joint, &positions) {
                shells.push(Self { joint, centre, worst: None });
            }
        }
        shells
    }

    fn plain_pose(&self, subject: &Subject<'_>, character: &Character) -> Pose {
        Pose::without(character, |write| write.joint == Some(self.joint) && subject.is_added(write))
    }

    pub fn observe(&mut self, subject: &Subject<'_>, character: &Character, scene: &dyn Fn() -> Scene<'a>) {
        let plain = self.plain_pose(subject, character).locals[self.joint].to_affine();
        let rigged = character.local_pose()[self.joint].to_affine();
        let moved = |point: Vec3| rigged.transform_point3(point).distance(plain.transform_point3(point));
        // A shell that swings about its joint is meant to, and so is a joint that moves to turn the shell in its place.
        let distance = moved(Vec3::ZERO).min(moved(self.centre));
        let metres = (distance * subject.extents.metres(Channel::Translation(self.joint))).min(1e15);
        if metres > self.worst.as_ref().map_or(subject.thresholds.skin_spike, |worst| worst.0) {
            self.worst = Some((metres, character.clone(), scene()));
        }
    }

    pub fn finish(&mut self, subject: &Subject<'_>, faults: &mut Faults<'a>) {
        let Some((metres, character, scene)) = self.worst.take() else { return };
        let writes = subject.rig.driven().iter().filter(|write| displaces(subject, write, self.joint));
        let poses = [self.plain_pose(subject, &character), Pose::of(&character)];
        faults.add(Fault {
            kind: FindingKind::SkinSpike,
            size: Size::length(metres),
            severity: metres / subject.thresholds.skin_spike,
            message: format!("the skin at `{}` comes away from the rest of the body", subject.joint_name(self.joint)),
            culprits: subject.culprits(&subject.with_upstream(writes.map(|write| write.operator).collect_vec())),
            stage: None,
            comparison: Comparison::of_rig(poses, character.root(), Some(self.joint)),
            scene,
        });
    }
}
