//! A skeleton and its conventions as cooked files and recordings store them. A change to these types takes a new
//! version of both formats.

use kinerig_anim::{CollectVec, Joint, Morph, Skeleton, Transform};
use serde::{Deserialize, Serialize};

use crate::conventions::{Axis, Conventions};

#[derive(Serialize, Deserialize)]
pub struct StoredSkeleton {
    /// The name, the parent, the rest pose, and whether it is compensated.
    joints: Vec<(String, Option<usize>, [f32; 10], bool)>,
    morphs: Vec<(String, f32)>,
}

impl StoredSkeleton {
    pub fn of(skeleton: &Skeleton) -> Self {
        let joints =
            skeleton.joints().iter().map(|j| (j.name.clone(), j.parent, j.rest.0, j.compensated)).collect_vec();
        Self { joints, morphs: skeleton.morphs().iter().map(|morph| (morph.name.clone(), morph.rest)).collect_vec() }
    }

    /// `parts` is from [`stored_parts`].
    pub fn checked(self, parts: Vec<(usize, String)>) -> Option<Skeleton> {
        let joint = |(name, parent, rest, compensated): (String, _, _, _)| {
            let mut joint = Joint::new(name, parent, Transform(rest));
            joint.compensated = compensated;
            joint
        };
        let mut joints: Vec<Joint> = self.joints.into_iter().map(joint).collect_vec();
        for (index, name) in parts {
            joints.get_mut(index)?.part = Some(name.parse().ok()?);
        }
        let morphs = self.morphs.into_iter().map(|(name, rest)| Morph::new(name, rest));
        Skeleton::new(joints, morphs.collect_vec()).ok()
    }
}

/// The skeleton's table of parts: a joint, and the name of its part.
pub fn stored_parts(skeleton: &Skeleton) -> Vec<(usize, String)> {
    let joints = skeleton.joints().iter().enumerate();
    joints.filter_map(|(index, joint)| Some((index, joint.part?.to_string()))).collect_vec()
}

/// The unit, the indices in [`AXES`] of up and forward, and whether it is left-handed.
#[derive(Serialize, Deserialize)]
pub struct StoredConventions(f32, usize, usize, bool);

const AXES: [Axis; 6] = [Axis::X, Axis::Y, Axis::Z, Axis::NegativeX, Axis::NegativeY, Axis::NegativeZ];

impl StoredConventions {
    pub fn of(conventions: &Conventions) -> Self {
        let index = |axis: Axis| AXES.iter().position(|&other| other == axis).unwrap_or(usize::MAX);
        Self(conventions.unit, index(conventions.up), index(conventions.forward), conventions.left_handed)
    }

    pub fn checked(self) -> Option<Conventions> {
        let Self(unit, up, forward, left_handed) = self;
        let is_sound = unit.is_normal() && unit > 0.0 && up % 3 != forward % 3;
        Some(Conventions { unit, up: *AXES.get(up)?, forward: *AXES.get(forward)?, left_handed }).filter(|_| is_sound)
    }
}
