//! A skeleton at rest, as the search for its parts sees it.

use glam::Vec3;

use super::limb::Limb;
use super::names::Names;
use super::tree::Tree;
use crate::collect::CollectVec;
use crate::portable;
use crate::skeleton::Skeleton;

/// The six directions along the axes, with the likeliest to be up first.
pub(super) const AXES: [Vec3; 6] = [Vec3::Y, Vec3::Z, Vec3::X, Vec3::NEG_Z, Vec3::NEG_X, Vec3::NEG_Y];

pub(super) struct RestPose<'a> {
    pub tree: Tree<'a>,
    pub names: Names,
    /// In model space.
    pub positions: Vec<Vec3>,
    /// For each joint, whether negative scales mirror it.
    pub is_reflected: Vec<bool>,
    /// For each joint, the length of the longest chain of bones below it.
    pub reach: Vec<f32>,
}

impl<'a> RestPose<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        let tree = Tree::new(skeleton);
        let matrices = skeleton.model_matrices(&skeleton.rest_pose());
        let positions: Vec<Vec3> = matrices.iter().map(|matrix| matrix.translation.into()).collect_vec();
        let is_reflected = matrices.iter().map(|matrix| portable::determinant(matrix.matrix3) < 0.0).collect_vec();
        let mut reach = vec![0f32; positions.len()];
        for &joint in tree.order().iter().rev() {
            if let Some(parent) = tree.parent(joint) {
                reach[parent] = reach[parent].max(reach[joint] + positions[joint].distance(positions[parent]));
            }
        }
        Self { tree, names: Names::new(skeleton), positions, is_reflected, reach }
    }

    pub fn offset(&self, from: usize, to: usize) -> Vec3 {
        self.positions[to] - self.positions[from]
    }

    pub fn distance(&self, from: usize, to: usize) -> f32 {
        self.offset(from, to).length()
    }

    /// The unit vector from one joint to another, or zero.
    pub fn direction(&self, from: usize, to: usize) -> Vec3 {
        self.offset(from, to).normalize_or_zero()
    }

    pub fn middle(&self, [a, b]: [usize; 2]) -> Vec3 {
        self.positions[a].midpoint(self.positions[b])
    }

    pub fn chain_length(&self, chain: &[usize]) -> f32 {
        chain.windows(2).map(|bone| self.distance(bone[0], bone[1])).sum()
    }

    /// From a limb's top to its end, along its bones.
    pub fn limb_length(&self, limb: Limb) -> f32 {
        self.chain_length(&[vec![limb.upper], self.tree.path(limb.upper, limb.end)].concat())
    }

    /// The longest chain of bones from a joint down.
    pub fn longest_chain(&self, joint: usize) -> Vec<usize> {
        let next = |&parent: &usize| {
            let through = |&child: &usize| self.reach[child] + self.distance(parent, child);
            self.tree.children(parent).iter().copied().max_by(|a, b| through(a).total_cmp(&through(b)))
        };
        std::iter::successors(Some(joint), next).collect_vec()
    }
}
