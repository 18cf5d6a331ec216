//! The parts that a file or a rig states.

use std::collections::HashMap;

use glam::Vec3;

use super::limb::{Limb, Limbs};
use super::tree::Tree;
use crate::collect::MapEach;
use crate::part::Part;
use crate::side::{SIDES, Side};
use crate::skeleton::Skeleton;

/// What a rig says of a body, which comes before all else.
#[derive(Clone, Debug, Default)]
pub struct BodyOverrides {
    /// Each part's joint, or `None` if the body lacks that part.
    pub parts: Vec<(Part, Option<usize>)>,
    /// Of unit length.
    pub up: Option<Vec3>,
    pub forward: Option<Vec3>,
}

/// The constructors of a limb's upper, lower and end parts.
type LimbParts = [fn(Side) -> Part; 3];

const ARM: LimbParts = [Part::UpperArm, Part::LowerArm, Part::Hand];
const LEG: LimbParts = [Part::UpperLeg, Part::LowerLeg, Part::Foot];

pub(super) struct Table(HashMap<Part, Option<usize>>);

impl Table {
    pub fn new(skeleton: &Skeleton, overrides: &BodyOverrides) -> Self {
        let is_free = |joint: usize| overrides.parts.iter().all(|&(_, stated)| stated != Some(joint));
        let in_file = skeleton.joints().iter().enumerate().filter_map(|(index, joint)| Some((joint.part?, index)));
        // Of two characters in one skeleton, the first is described.
        let in_file = in_file.rev().filter(|&(_, joint)| is_free(joint)).map(|(part, joint)| (part, Some(joint)));
        Self(in_file.chain(overrides.parts.iter().copied()).collect())
    }

    pub fn joint(&self, part: Part) -> Option<usize> {
        self.0.get(&part).copied().flatten()
    }

    /// Whether the body is said to have no such part.
    pub fn lacks(&self, part: Part) -> bool {
        self.0.get(&part) == Some(&None)
    }

    /// The stated joint if it `fits`, else what `find` gives.
    pub fn joint_or(
        &self,
        part: Part,
        fits: impl Fn(usize) -> bool,
        find: impl FnOnce() -> Option<usize>,
    ) -> Option<usize> {
        if self.lacks(part) { None } else { self.joint(part).filter(|&joint| fits(joint)).or_else(find) }
    }

    /// Whether it gives all three joints of both arms and both legs.
    pub fn has_all_limbs(&self) -> bool {
        ARM.iter().chain(&LEG).all(|part| SIDES.iter().all(|&side| self.joint(part(side)).is_some()))
    }

    /// `found` with the stated joints in place of its own.
    pub fn limbs(&self, tree: &Tree, found: &Limbs) -> Limbs {
        let pair = |parts: LimbParts, found: Option<[Limb; 2]>| {
            let limb = |index: usize| self.limb(tree, SIDES[index], parts, found.map(|pair| pair[index]));
            let stated = limb(0).zip(limb(1)).map(<[Limb; 2]>::from);
            let is_sound = |[a, b]: &[Limb; 2]| !tree.contains(a.upper, b.upper) && !tree.contains(b.upper, a.upper);
            stated.filter(is_sound).or(found)
        };
        let mut limbs = found.clone();
        if let Some(hind) = pair(LEG, found.legs.first().copied()) {
            limbs.legs.splice(..found.legs.len().min(1), [hind]);
        }
        match (pair(ARM, found.front()), &mut limbs.legs[..]) {
            (Some(pair), [_, .., front]) => *front = pair,
            (arms, _) => limbs.arms = arms,
        }
        limbs
    }

    /// A joint that is not stated is the one that was found, if that still fits, or else the parent of the next.
    fn limb(&self, tree: &Tree, side: Side, parts: LimbParts, found: Option<Limb>) -> Option<Limb> {
        let [upper, lower, end] = parts.map_each(|part| self.joint(part(side)));
        let above = |joint: usize, stated: Option<usize>, found: Option<usize>| {
            let fits = |&candidate: &usize| tree.is_above(candidate, joint);
            stated.or(found.filter(fits)).or(tree.parent(joint)).filter(fits)
        };
        let end = end.or(found.map(|limb| limb.end))?;
        let lower = above(end, lower, found.map(|limb| limb.lower))?;
        let upper = above(lower, upper, found.map(|limb| limb.upper))?;
        Some(Limb::new(side, [upper, lower, end]))
    }

    /// `found` with the stated fingers in place of its own. What a table leaves out of a hand that it has fingers for
    /// stays only if it uses none of their joints.
    pub fn fingers(&self, tree: &Tree, arm: Limb, found: [Vec<usize>; 5]) -> [Vec<usize>; 5] {
        let part = |finger: usize, segment: u8| Part::Finger(arm.side, finger as u8, segment);
        let stated: [Vec<usize>; 5] = std::array::from_fn(|finger| {
            let mut chain = vec![arm.end];
            for joint in (0..3).filter_map(|segment| self.joint(part(finger, segment))) {
                if tree.is_above(chain[chain.len() - 1], joint) {
                    chain.push(joint);
                }
            }
            chain.split_off(1)
        });
        let taken = stated.concat();
        std::array::from_fn(|finger| {
            let is_free = !self.lacks(part(finger, 0)) && !found[finger].iter().any(|joint| taken.contains(joint));
            if stated[finger].is_empty() && is_free { found[finger].clone() } else { stated[finger].clone() }
        })
    }
}
