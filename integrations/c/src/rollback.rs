//! Saved states, for rollback.

use std::mem::MaybeUninit;

use kinerig::Character;

use crate::pointers::{non_null, write_out};
use crate::status::{Status, free, guard};

/// All that a character held at one moment, with its assets. It costs only a copy, and fits only the rig that it was
/// saved from.
pub struct SavedState(kinerig::SavedState);

/// Saves a character's state in new memory.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_saved_state_new(
    character: Option<&Character>,
    out: Option<&mut MaybeUninit<Box<SavedState>>>,
) -> Status {
    guard(|| write_out(out, || Ok(Box::new(SavedState(non_null(character, "character")?.save())))))
}

/// Frees a saved state.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_saved_state_free(state: Option<Box<SavedState>>) {
    free(state);
}

/// Saves its state over another of the same rig.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_save_into(character: Option<&Character>, state: Option<&mut SavedState>) -> Status {
    guard(|| Ok(non_null(character, "character")?.save_into(&mut non_null(state, "state")?.0)?))
}

/// Goes back to a state that any character of the same rig has saved. The same frames then give the same bits.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_character_roll_back(character: Option<&mut Character>, state: Option<&SavedState>) -> Status {
    guard(|| Ok(non_null(character, "character")?.roll_back(&non_null(state, "state")?.0)?))
}
