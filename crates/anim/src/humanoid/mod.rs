//! Which joints of a skeleton are the parts of a human body.

mod limb;
mod names;
mod shape;
mod tree;

use glam::Vec3;

use crate::skeleton::Skeleton;
use names::Names;

pub(crate) use limb::Limb;
pub(crate) use names::without_namespace;
pub(crate) use tree::Tree;

/// Joints by body part. Pairs are left, then right; chains run away from the hips.
#[derive(Clone, Debug)]
pub struct Humanoid {
    /// The joint that carries the whole body.
    pub root: usize,
    /// The joint that the legs hang from, often the root itself.
    pub pelvis: usize,
    pub spine: Vec<usize>,
    pub neck: Vec<usize>,
    pub head: Option<usize>,
    pub clavicles: [Option<usize>; 2],
    pub arms: [Limb; 2],
    /// From thumb to little finger, with up to three joints each.
    pub fingers: [[Vec<usize>; 5]; 2],
    pub legs: [Limb; 2],
    pub toes: [Option<usize>; 2],
}

impl Humanoid {
    /// Finds the limbs by `names`, one for each joint.
    pub fn by_names(skeleton: &Skeleton, names: &[&str]) -> Option<Self> {
        let tree = Tree::new(skeleton);
        let names = Names::new(names);
        let (arms, legs) = names.limbs(&tree)?;
        Self::from_limbs(&tree, &names, arms, legs)
    }

    /// Finds the limbs by how the skeleton branches, given its model-space rest positions.
    pub fn by_shape(skeleton: &Skeleton, positions: &[Vec3]) -> Option<Self> {
        let names: Vec<&str> = skeleton.joints().iter().map(|joint| joint.name.as_str()).collect();
        let tree = Tree::new(skeleton);
        let (arms, legs) = shape::limbs(&tree, positions)?;
        Self::from_limbs(&tree, &Names::new(&names), arms, legs)
    }

    /// Finds the rest of the body from its limbs. The trunk is whatever joins them.
    fn from_limbs(tree: &Tree, names: &Names, arms: [Limb; 2], legs: [Limb; 2]) -> Option<Self> {
        let leg_fork = tree.common_ancestor(legs[0].upper, legs[1].upper)?;
        let arm_fork = tree.common_ancestor(arms[0].upper, arms[1].upper)?;
        let waist = tree.common_ancestor(leg_fork, arm_fork)?;
        // A 3ds Max Biped hangs its legs from the first spine joint, and its arms from the neck.
        let biped_pelvis =
            tree.parent(waist).filter(|&above| names.is(waist, &["spine"]) && names.is(above, names::PELVIS));
        let (root, pelvis) = biped_pelvis.map_or((waist, leg_fork), |pelvis| (pelvis, pelvis));

        let named_head = tree.descendants(arm_fork).find(|&joint| names.is(joint, names::HEAD));
        let head = named_head.or_else(|| shape::head(tree, arm_fork, arms));
        let mut spine = tree.path(waist, head.and_then(|head| tree.parent(head)).unwrap_or(arm_fork));
        let above_arms = spine.iter().position(|&joint| joint == arm_fork).map_or(0, |index| index + 1);
        let named_neck = spine.iter().position(|&joint| names.is(joint, names::NECK));
        let neck = spine.split_off(named_neck.unwrap_or(above_arms));

        let clavicle = |arm: Limb| {
            let path = tree.path(arm_fork, arm.upper);
            path.into_iter().find(|&joint| joint != arm.upper && !names.is_spacer(joint))
        };
        Some(Self {
            root,
            pelvis,
            spine,
            neck,
            head,
            clavicles: arms.map(clavicle),
            arms,
            fingers: arms.map(|arm| names.fingers(tree, arm.end)),
            legs,
            toes: legs.map(|leg| names.toes(tree, leg.end)),
        })
    }

    /// The top of the spine.
    pub fn chest(&self) -> usize {
        self.spine.last().copied().unwrap_or(self.root)
    }
}
