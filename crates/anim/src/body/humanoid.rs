//! A body that is known to have two arms and two legs.

use super::description::Body;
use super::limb::Limb;
use crate::collect::MapEach;

/// The parts of a humanoid [`Body`]. Pairs are left, then right; chains run away from the hips.
#[derive(Clone, Debug)]
pub struct Humanoid {
    /// The joint that carries the whole body.
    pub root: usize,
    /// The joint that the legs hang from, often the root itself.
    pub pelvis: usize,
    pub spine: Vec<usize>,
    pub neck: Vec<usize>,
    pub head: Option<usize>,
    pub arms: [Limb; 2],
    /// From thumb to little finger, with up to three joints each.
    pub fingers: [[Vec<usize>; 5]; 2],
    pub legs: [Limb; 2],
    pub toes: [Option<usize>; 2],
}

impl Humanoid {
    pub fn of(body: &Body) -> Option<Self> {
        let legs: [Limb; 2] = body.legs.as_slice().try_into().ok()?;
        Some(Self {
            root: body.hips?,
            pelvis: body.pelvis?,
            spine: body.spine.clone(),
            neck: body.neck.clone(),
            head: body.head,
            arms: body.arms.as_slice().try_into().ok()?,
            fingers: body.fingers.clone(),
            legs,
            toes: legs.map_each(|leg| leg.toes),
        })
    }

    /// The top of the spine.
    pub fn chest(&self) -> usize {
        self.spine.last().copied().unwrap_or(self.root)
    }
}
