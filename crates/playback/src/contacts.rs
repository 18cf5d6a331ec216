//! Foot contacts, which a pose carries as scalars: 1 for a planted foot, −1 for one in the air, and 0 where the pose's
//! source does not say. A mix of poses that disagree thus says little, and leaves the matter to the foot's own motion.

use kinerig_anim::{CollectVec, Skeleton};

use super::pose::PoseRows;

/// A leg whose contact a rig reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContactLeg {
    pub hip: usize,
    pub ankle: usize,
    /// The joint that stays put: the ankle, or one below it.
    pub toe: usize,
}

/// The contact of a foot that is `planted`, within 0…1.
#[inline]
pub(super) fn signed_contact(planted: f32) -> f32 {
    2.0 * planted - 1.0
}

/// For each of a pose's contacts, which of a source's labelled feet gives it.
#[derive(Clone, Default)]
pub struct ContactMap(Vec<Option<usize>>);

impl ContactMap {
    /// `labelled` has a joint for each foot of the source. It may be anywhere between the hip and the tip of a leg.
    pub fn new(skeleton: &Skeleton, legs: &[ContactLeg], labelled: &[usize]) -> Self {
        let is_within = |joint: usize, top: usize| skeleton.ancestry(joint).any(|above| above == top);
        Self(legs.iter().map(|leg| labelled.iter().position(|&joint| is_within(joint, leg.hip))).collect_vec())
    }

    /// Overwrites a pose's contacts. `planted` gives a labelled foot's, within 0…1.
    #[inline]
    pub fn write(&self, out: &mut PoseRows, planted: impl Fn(usize) -> f32) {
        for (contact, foot) in out.contacts_mut().iter_mut().zip(&self.0) {
            *contact = foot.map_or(0.0, |foot| signed_contact(planted(foot)));
        }
    }
}
