//! How much of the model each joint and morph moves, which turns a change of a channel into metres.

use glam::{Affine3A, Vec3};
use kinerig_anim::{Body, CollectVec, Mesh, Skeleton, portable};
use kinerig_formats::Model;

use super::pose::Channel;

/// All lengths are in metres, and in the rest pose.
pub(super) struct Extents {
    /// The body's height, or if it has no legs the skeleton's longest side.
    pub size: f32,
    /// Each joint's model-space matrix, in the model's unit.
    pub rest: Vec<Affine3A>,
    /// For each joint, the mean position of the vertices that mostly follow it, in its own space.
    pub skin_centres: Vec<Option<Vec3>>,
    /// For each joint, the distance to the farthest of what it carries.
    reach: Vec<f32>,
    /// For each joint, the length of one unit of its local translation.
    translation_units: Vec<f32>,
    /// For each joint, the size of its rest scale.
    rest_scales: Vec<f32>,
    /// For each morph, its largest displacement.
    morphs: Vec<f32>,
}

/// The joint that a vertex mostly follows.
pub(super) fn main_joint(mesh: &Mesh, vertex: usize) -> usize {
    let Some(skin) = &mesh.skin else { return mesh.joint };
    let heaviest = skin.vertex(vertex).iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
    heaviest.map_or(mesh.joint, |influence| skin.joints[influence.bone as usize])
}

fn mean_scale(matrix: &Affine3A) -> f32 {
    (matrix.x_axis.length() + matrix.y_axis.length() + matrix.z_axis.length()) / 3.0
}

impl Extents {
    /// `skeleton` is the rig's, which starts with the model's joints.
    pub fn new(skeleton: &Skeleton, body: &Body, model: &Model) -> Self {
        let joints = skeleton.joints();
        let rest = skeleton.model_matrices(&skeleton.rest_pose());
        let position = |joint: usize| Vec3::from(rest[joint].translation);
        let mut reach = vec![0f32; joints.len()];
        let mut sums = vec![(Vec3::ZERO, 0.0); joints.len()];
        let mut morphs = vec![0f32; skeleton.morphs().len()];
        let mut bounds = [Vec3::INFINITY, Vec3::NEG_INFINITY];
        let mut include = |point: Vec3| bounds = [bounds[0].min(point), bounds[1].max(point)];
        (0..joints.len()).for_each(|joint| include(position(joint)));
        for mesh in &model.meshes {
            for (vertex, point) in mesh.deform(&rest, &[]).0.into_iter().enumerate() {
                let joint = main_joint(mesh, vertex);
                reach[joint] = reach[joint].max(point.distance(position(joint)) * model.unit);
                sums[joint] = (sums[joint].0 + point, sums[joint].1 + 1.0);
                include(point);
            }
            let first_bone = mesh.skin.as_ref().and_then(|skin| skin.joints.first().zip(skin.inverse_bind.first()));
            let placement = first_bone.map_or(rest[mesh.joint], |(&joint, inverse_bind)| rest[joint] * *inverse_bind);
            for target in &mesh.morph_targets {
                let largest = target.offsets.iter().map(|offset| offset.length()).fold(0.0, f32::max);
                morphs[target.morph] = morphs[target.morph].max(largest * mean_scale(&placement) * model.unit);
            }
        }
        let size = if body.legs.is_empty() { (bounds[1] - bounds[0]).max_element() } else { body.height };
        let size = Some(size * model.unit).filter(|size| size.is_normal() && *size > 0.0).unwrap_or(1.0);
        for &joint in skeleton.order().iter().rev() {
            // What has no skin and no children may carry a prop.
            reach[joint] = reach[joint].clamp(0.03 * size, size);
            if let Some(parent) = joints[joint].parent {
                reach[parent] =
                    reach[parent].max(reach[joint] + position(joint).distance(position(parent)) * model.unit);
            }
        }
        let centre = |(&(sum, count), matrix): (&(Vec3, f32), &Affine3A)| {
            Some(portable::inverse(*matrix).transform_point3(sum / count)).filter(|centre| centre.is_finite())
        };
        let parent_scale = |parent: Option<usize>| parent.map_or(1.0, |parent| mean_scale(&rest[parent]));
        Self {
            size,
            skin_centres: sums.iter().zip(&rest).map(centre).collect_vec(),
            reach,
            translation_units: joints.iter().map(|joint| parent_scale(joint.parent) * model.unit).collect_vec(),
            rest_scales: joints.iter().map(|joint| joint.rest.scale().abs().max_element().max(1e-9)).collect_vec(),
            morphs,
            rest,
        }
    }

    /// About how far a change of 1 in a channel moves the model.
    pub fn metres(&self, channel: Channel) -> f32 {
        match channel {
            Channel::Translation(joint) => self.translation_units[joint],
            Channel::Rotation(joint) => self.reach[joint],
            Channel::Scale(joint) => self.reach[joint] / self.rest_scales[joint],
            // A morph that no mesh here has may be the host's.
            Channel::Morph(morph) => self.morphs[morph].max(0.006 * self.size),
        }
    }
}
