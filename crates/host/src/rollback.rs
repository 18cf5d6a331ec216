//! A character's state as a plain copy, for rollback within one process.

use std::sync::Arc;

use crate::character::Character;
use crate::usage_error::UsageError;

/// All that a [`Character`] held at one moment, with its assets. Unlike a [snapshot](Character::snapshot) it has no
/// names and no checksum, so it costs only a copy, and fits only the [`Rig`](crate::Rig) that it was saved from.
#[derive(Clone, Debug)]
pub struct SavedState(Character);

impl Character {
    /// Saves its state in new memory, which [`Character::save_into`] can use again.
    pub fn save(&self) -> SavedState {
        SavedState(self.clone())
    }

    /// Saves its state over another of the same rig, without allocating.
    pub fn save_into(&self, state: &mut SavedState) -> Result<(), UsageError> {
        state.0.copy_from(self)
    }

    /// Goes back to a state that any character of the same rig has saved. The same frames then give the same bits.
    pub fn roll_back(&mut self, state: &SavedState) -> Result<(), UsageError> {
        self.copy_from(&state.0)
    }

    fn copy_from(&mut self, other: &Self) -> Result<(), UsageError> {
        let Self { rig, data, assets, time, seed, lod, non_finite, recorder: _, activity, running_lod } = other;
        if !Arc::ptr_eq(&self.rig.program, &rig.program) {
            return Err(UsageError::OtherRig);
        }
        self.data.copy_from_slice(data);
        for (own, slot) in self.assets.iter_mut().zip(assets) {
            for (own, asset) in own.0.iter_mut().zip(&slot.0) {
                // A clone writes a count that all characters share.
                if !own.as_ref().zip(asset.as_ref()).is_some_and(|(own, asset)| own.ptr_eq(asset)) {
                    own.clone_from(asset);
                }
            }
        }
        self.time = *time;
        self.seed = *seed;
        self.lod = *lod;
        self.non_finite = *non_finite;
        self.activity = *activity;
        self.running_lod = *running_lod;
        Ok(())
    }
}
