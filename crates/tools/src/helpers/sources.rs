//! The rotations that can drive a helper.

use glam::{Quat, Vec3};
use kinerig_anim::{BodyKind, CollectVec, MapEach, Skeleton, Transform};

use super::poses::rotation_from_rest;
use super::root_weights::roots;
use super::welded_mesh::WeldedMesh;

/// Several joints together can pass the half turn, where a rotation vector jumps. So between these angles, in degrees,
/// the rotation against a base fades to nothing.
pub(super) const FADE: [f32; 2] = [140.0, 180.0];

/// A joint's rotation from rest, against its parent or against another bone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub joint: usize,
    pub base: Option<usize>,
}

impl Source {
    /// Each joint against its parent, at the joint's own index. Then each two bones that share skin and are not parent
    /// and child, such as the fingers of a wing, against each other. No one joint tells how that skin is bent.
    pub fn all(mesh: &WeldedMesh<'_>) -> Vec<Self> {
        let joints = mesh.skeleton().joints();
        let roots = roots(mesh);
        let mut pairs = Vec::new();
        for weights in &mesh.unwelded_weights {
            let [a, b] = weights.two_heaviest();
            let are_apart = a != b && joints[a].parent != Some(b) && joints[b].parent != Some(a);
            if are_apart && !roots.contains(&a) && !roots.contains(&b) {
                pairs.push(Self { joint: a, base: Some(b) });
                pairs.push(Self { joint: b, base: Some(a) });
            }
        }
        let mut pairs = pairs.into_iter().collect_sorted_set();
        // In a human's body one joint does most of each bend, and holds better on motion that the fit never saw.
        if mesh.rig.body().kind == BodyKind::Humanoid {
            pairs.retain(|pair| !mesh.is_part(pair.place(mesh)));
        }
        let mut all = (0..joints.len()).map(|joint| Self { joint, base: None }).collect_vec();
        all.extend(pairs);
        all
    }

    /// The joint that bends: a part of the body on the way from the joint to the base, or else the joint.
    pub fn place(self, mesh: &WeldedMesh<'_>) -> usize {
        let Some(base) = self.base else { return self.joint };
        let [own, other] = [self.joint, base].map_each(|joint| mesh.skeleton().ancestry(joint).collect_vec());
        let is_between = |joint: usize| own.contains(&joint) != other.contains(&joint);
        own.iter().chain(&other).copied().find(|&joint| is_between(joint) && mesh.is_part(joint)).unwrap_or(self.joint)
    }

    /// Its rotation vector, as the written rig reads it.
    pub fn read(self, skeleton: &Skeleton, pose: &[Transform]) -> Vec3 {
        let Some(base) = self.base else { return rotation_from_rest(skeleton, pose, self.joint) };
        let neutral = rotation_in(skeleton, &skeleton.rest_pose(), self.joint, base);
        let turn = kinerig_math::Q::from(neutral.inverse() * rotation_in(skeleton, pose, self.joint, base));
        let vector = Vec3::from(turn.normalized().expmap());
        let kept = ((FADE[1] - vector.length().to_degrees()) / (FADE[1] - FADE[0])).clamp(0.0, 1.0);
        vector * (kept * kept * (3.0 - 2.0 * kept))
    }
}

/// What the sources read in the examples.
pub(super) struct Rotations<'a> {
    pub sources: &'a [Source],
    /// For each source, its rotation vector in each frame.
    pub vectors: Vec<Vec<Vec3>>,
}

/// A joint's rotation in the space of `base`, as `source-rotate` measures it.
pub(super) fn rotation_in(skeleton: &Skeleton, pose: &[Transform], joint: usize, base: usize) -> Quat {
    let in_model = |joint: usize| {
        let turns = skeleton.ancestry(joint).map(|above| skeleton.rotation_with_half_turn(pose, above));
        turns.fold(Quat::IDENTITY, |below, turn| turn * below)
    };
    let half_turn = pose[joint].half_turn().map_or(Quat::IDENTITY, Quat::from);
    in_model(base).inverse() * in_model(joint) * half_turn.inverse()
}
