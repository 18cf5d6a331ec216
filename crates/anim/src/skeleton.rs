//! A named hierarchy of joints with a rest pose.

use glam::{Affine3A, Quat, Vec3};

use crate::collect::CollectVec;
use crate::diagnostic::{Diagnostic, Result};
use crate::part::Part;
use crate::transform::Transform;

/// Follows a compensated joint's name, in that of the node that stands for the compensation in a written file.
pub const COMPENSATOR_SUFFIX: &str = "_compensator";

/// One joint of a [`Skeleton`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Joint {
    /// Its full name. Names may repeat; a rig cannot use one that does.
    pub name: String,
    /// Index of its parent, which may come before or after it.
    pub parent: Option<usize>,
    /// Its rest pose, relative to its parent.
    pub rest: Transform,
    /// Whether the parent's local scale moves this joint without stretching it: its matrix is `T · S_parent⁻¹ · R · S`.
    /// Default false.
    pub compensated: bool,
    /// The part of the body that the file says it is, as a VRM's `humanBones` does. Default none.
    pub part: Option<Part>,
}

impl Joint {
    /// A joint that inherits its parent's scale.
    pub fn new(name: impl Into<String>, parent: Option<usize>, rest: Transform) -> Self {
        Self { name: name.into(), parent, rest, compensated: false, part: None }
    }
}

/// One morph weight of a [`Skeleton`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Morph {
    /// Its name. Several meshes may share one, and a rig then drives them together.
    pub name: String,
    /// Its weight at rest.
    pub rest: f32,
}

impl Morph {
    /// A morph with this weight at rest.
    pub fn new(name: impl Into<String>, rest: f32) -> Self {
        Self { name: name.into(), rest }
    }
}

/// Joints and morph weights, in the host's own order. A pose is one [`Transform`] for each joint, in that order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skeleton {
    joints: Vec<Joint>,
    morphs: Vec<Morph>,
    order: Vec<usize>,
}

impl Skeleton {
    /// Checks that the joints form trees and that every number is finite.
    pub fn new(joints: Vec<Joint>, morphs: Vec<Morph>) -> Result<Self> {
        let refuse = |joint: &Joint, cause: &str| Diagnostic::error(format!("joint `{}` {cause}", joint.name)).into();
        let mut children = vec![Vec::new(); joints.len()];
        let mut pending = Vec::new();
        for (index, joint) in joints.iter().enumerate().rev() {
            if !joint.rest.is_finite() {
                return Err(refuse(joint, "has a rest pose that is not finite"));
            }
            match joint.parent.map(|parent| children.get_mut(parent)) {
                None => pending.push(index),
                Some(Some(siblings)) => siblings.push(index),
                Some(None) => return Err(refuse(joint, "has a parent that is not in the skeleton")),
            }
        }
        let mut order = Vec::with_capacity(joints.len());
        while let Some(index) = pending.pop() {
            order.push(index);
            pending.append(&mut children[index]);
        }
        if let Some(unreached) = children.iter().position(|children| !children.is_empty()) {
            return Err(refuse(&joints[unreached], "has no root above it: its ancestors form a loop"));
        }
        if let Some(morph) = morphs.iter().find(|morph| !morph.rest.is_finite()) {
            return Err(Diagnostic::error(format!("morph `{}` has a weight that is not finite", morph.name)).into());
        }
        Ok(Self { joints, morphs, order })
    }

    /// The joints.
    pub fn joints(&self) -> &[Joint] {
        &self.joints
    }

    /// The morph weights.
    pub fn morphs(&self) -> &[Morph] {
        &self.morphs
    }

    /// Every joint's index, depth first, so that parents come before their children.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The index of the first joint of this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.joints.iter().position(|joint| joint.name == name)
    }

    /// A joint, and then those above it, from its parent up.
    pub fn ancestry(&self, joint: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(joint), |&joint| self.joints[joint].parent)
    }

    /// The names from the root down to `joint`, separated by `/`.
    pub fn path(&self, joint: usize) -> String {
        let mut names: Vec<&str> = self.ancestry(joint).map(|joint| self.joints[joint].name.as_str()).collect_vec();
        names.reverse();
        names.join("/")
    }

    /// What a rig calls a joint: its name, or its path if the name repeats.
    #[doc(hidden)]
    pub fn unique_name(&self, joint: usize) -> String {
        let name = &self.joints[joint].name;
        let repeats = self.joints.iter().filter(|other| other.name == *name).count() > 1;
        if repeats { self.path(joint) } else { name.clone() }
    }

    /// The local rest pose.
    pub fn rest_pose(&self) -> Vec<Transform> {
        self.joints.iter().map(|joint| joint.rest).collect_vec()
    }

    /// The morph weights at rest.
    pub fn rest_morphs(&self) -> Vec<f32> {
        self.morphs.iter().map(|morph| morph.rest).collect_vec()
    }

    /// Each joint's model-space matrix, scale compensation included.
    ///
    /// # Panics
    /// If `local_pose` has fewer transforms than there are joints.
    pub fn model_matrices(&self, local_pose: &[Transform]) -> Vec<Affine3A> {
        let mut matrices = vec![Affine3A::IDENTITY; self.joints.len()];
        for &index in &self.order {
            let joint = &self.joints[index];
            let mut local = local_pose[index].to_affine();
            if let Some(parent) = joint.parent {
                if joint.compensated {
                    let undo = inverse_scale(local_pose[parent].scale());
                    local.matrix3 = glam::Mat3A::from_diagonal(undo) * local.matrix3;
                }
                local = matrices[parent] * local;
            }
            matrices[index] = local;
        }
        matrices
    }

    /// Each joint's model-space rotation: the product of the local rotations above it, whatever their scales.
    ///
    /// # Panics
    /// If `local_pose` has fewer transforms than there are joints.
    pub fn model_rotations(&self, local_pose: &[Transform]) -> Vec<Quat> {
        self.products(|joint| local_pose[joint].rotation())
    }

    /// A joint's local rotation with the half turn of a negative scale in it, so that what is left of the scale has one
    /// sign on all axes.
    #[doc(hidden)]
    pub fn rotation_with_half_turn(&self, local_pose: &[Transform], joint: usize) -> Quat {
        let Joint { parent, compensated, .. } = self.joints[joint];
        let undone = parent.filter(|_| compensated).and_then(|parent| local_pose[parent].half_turn());
        let rotation = local_pose[joint].rotation();
        let rotation = undone.map_or(rotation, |turn| Quat::from(turn.conjugate()) * rotation);
        local_pose[joint].half_turn().map_or(rotation, |turn| rotation * Quat::from(turn))
    }

    /// Like [`Skeleton::model_rotations`], but each turns as the joint's matrix does, also under a mirror.
    #[doc(hidden)]
    pub fn model_rotations_with_half_turns(&self, local_pose: &[Transform]) -> Vec<Quat> {
        self.products(|joint| self.rotation_with_half_turn(local_pose, joint))
    }

    /// For each joint, the product of the local rotations down to it.
    fn products(&self, local_rotation: impl Fn(usize) -> Quat) -> Vec<Quat> {
        let mut rotations = vec![Quat::IDENTITY; self.joints.len()];
        for &index in &self.order {
            let local = local_rotation(index);
            rotations[index] = self.joints[index].parent.map_or(local, |parent| rotations[parent] * local);
        }
        rotations
    }
}

/// `S⁻¹` for scale compensation. An axis scaled to nothing cannot be undone, and stays collapsed.
pub fn inverse_scale(scale: Vec3) -> Vec3 {
    scale.map(|s| if s.abs() > 1e-12 { 1.0 / s } else { 1.0 })
}
