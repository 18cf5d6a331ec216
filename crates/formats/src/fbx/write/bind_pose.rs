//! Where bones and meshes are when skins are bound.

use std::collections::HashSet;

use glam::{Affine3A, DAffine3, DVec3, Mat4};
use kinerig_anim::{CollectVec, TrackTarget};

use super::objects::{Id, Objects};
use super::record::{Record, int, text};
use super::scene::Scene;

pub(super) fn to_f32(matrix: DAffine3) -> Affine3A {
    Affine3A::from_cols_array(&matrix.to_cols_array().map(|x| x as f32))
}

pub(super) fn matrix_record(name: &'static str, matrix: DAffine3) -> Record {
    Record::new(name).doubles(&Mat4::from(to_f32(matrix)).to_cols_array())
}

/// Blender drops the scale that bones have within their armature when they are bound, as under hips scaled by 0.01. This
/// resizes a bind pose, whose mesh is at `place`, about its first bone, so that most have none.
fn unscaling(armature: DAffine3, place: DAffine3, bones: &[(usize, DAffine3)]) -> DAffine3 {
    let within = (armature.inverse() * place).matrix3.determinant();
    let mut scales: Vec<f64> =
        bones.iter().map(|(_, inverse)| libm::cbrt((within / inverse.matrix3.determinant()).abs())).collect_vec();
    tiny_sort::stable::sort_by(&mut scales, f64::total_cmp);
    match scales[scales.len() / 2] {
        scale if scale.is_normal() && (scale - 1.0).abs() > 1e-4 => {
            let centre = DAffine3::from_translation((place * bones[0].1.inverse()).translation);
            centre * DAffine3::from_scale(DVec3::splat(1.0 / scale)) * centre.inverse()
        }
        _ => DAffine3::IDENTITY,
    }
}

/// Blender takes one bind pose for a skeleton, and three.js takes a mesh to be bound where its node is. glTF's inverse
/// bind matrices promise neither.
pub(super) struct BindPose {
    /// Each node in the world at rest.
    pub rest: Vec<DAffine3>,
    /// Of the bones that a skin has placed.
    known: Vec<Option<DAffine3>>,
    /// Whether each bone needs the [`BindPose::nudge`].
    leaves_tail: Vec<bool>,
    parents: Vec<Option<usize>>,
}

impl BindPose {
    pub fn new(scene: &Scene) -> Self {
        let nodes = &scene.nodes;
        let rest: Vec<DAffine3> =
            nodes.model_matrices(&nodes.rest_pose()).iter().map(Affine3A::as_daffine3).collect_vec();
        let mut leaves_tail = vec![false; rest.len()];
        for track in scene.clips.iter().flat_map(|clip| &clip.tracks) {
            if let TrackTarget::Translation(node) = *track.target() {
                let offset = nodes.joints()[node].rest.translation();
                let leaves = track
                    .values()
                    .chunks(3)
                    .any(|key| !offset.abs_diff_eq(glam::Vec3::from_slice(key), 1e-5 * offset.y));
                leaves_tail[node] |= leaves && offset.x.abs().max(offset.z.abs()) < 1e-4 * offset.y;
            }
        }
        Self {
            known: vec![None; rest.len()],
            rest,
            leaves_tail,
            parents: nodes.joints().iter().map(|node| node.parent).collect_vec(),
        }
    }

    /// Binds the mesh of `node` to `bones`, which are nodes with inverse bind matrices. It returns the matrix that the
    /// vertices must go through first. If `is_in_place`, they are bound where the node is, unless another skin disagrees.
    pub fn bind(&mut self, node: usize, bones: &[(usize, DAffine3)], is_in_place: bool, scene: &Scene) -> DAffine3 {
        let shared = bones.iter().find_map(|&(bone, inverse)| Some(self.known[bone]? * inverse));
        let from_first = bones.first().filter(|_| !is_in_place).map(|&(bone, inverse)| {
            let place = self.rest[bone] * inverse;
            unscaling(self.armature(scene, bone), place, bones) * place
        });
        let change = self.rest[node].inverse() * shared.or(from_first).unwrap_or(self.rest[node]);
        let is_usable = change.is_finite() && change.inverse().is_finite();
        let change =
            if is_usable && !change.abs_diff_eq(DAffine3::IDENTITY, 1e-5) { change } else { DAffine3::IDENTITY };
        for &(bone, inverse) in bones {
            let link = self.rest[node] * change * inverse.inverse();
            self.known[bone] = self.known[bone].or(link.is_finite().then_some(link));
        }
        change
    }

    /// Where the node above a bone's skeleton is. Without it, Blender misplaces a skin whose armature has a turned parent.
    pub fn armature(&self, scene: &Scene, bone: usize) -> DAffine3 {
        let mut above = std::iter::successors(self.parents[bone], |&node| self.parents[node]);
        above.find(|&node| !scene.is_bone[node]).map_or(DAffine3::IDENTITY, |node| self.rest[node])
    }

    /// Blender connects a bone that lies on its parent's tail, and then ignores its translation. Moving such a bone aside
    /// by five millionths of its distance from the origin prevents that.
    pub fn nudge(&self, bone: usize, mut link: DAffine3) -> DAffine3 {
        if let Some(parent) = self.parents[bone].filter(|_| self.leaves_tail[bone]) {
            let above = self.known[parent].unwrap_or(self.rest[parent]);
            let size = link.translation.length().max(link.translation.distance(above.translation));
            link.translation += above.matrix3.x_axis.normalize_or_zero() * (5e-6 * size);
        }
        link
    }

    /// Adds the `Pose` of the bones, the skinned meshes and all above them. A bone in no skin keeps its place under its
    /// parent.
    pub fn write(&mut self, objects: &mut Objects, scene: &Scene, ids: &[Id], skinned: &HashSet<usize>) {
        let order = scene.nodes.order();
        let mut is_listed: Vec<bool> =
            (0..ids.len()).map(|node| scene.is_bone[node] || skinned.contains(&node)).collect_vec();
        for &node in order.iter().rev() {
            self.parents[node].into_iter().for_each(|parent| is_listed[parent] |= is_listed[node]);
        }
        let mut poses = Vec::new();
        for &node in order.iter().filter(|&&node| is_listed[node]) {
            let under = |parent: usize| Some(self.known[parent]? * self.rest[parent].inverse() * self.rest[node]);
            let inherited =
                self.parents[node].and_then(under).filter(|link| link.is_finite() && !skinned.contains(&node));
            self.known[node] = self.known[node].or(inherited);
            let link = self.nudge(node, self.known[node].unwrap_or(self.rest[node]));
            poses.push(
                Record::new("PoseNode").with(vec![Record::new("Node").long(ids[node]), matrix_record("Matrix", link)]),
            );
        }
        if !poses.is_empty() {
            let header = [text("Type", "BindPose"), int("Version", 100), int("NbPoseNodes", poses.len() as i32)];
            objects.add("Pose", "bind", "BindPose", header.into_iter().chain(poses).collect_vec());
        }
    }
}
