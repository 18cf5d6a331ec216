//! One pass of a stage while its operators are emitted.

use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;
use kinerig_runtime::executor::{Emitter, Matrix, Wire};

use super::origin_trace::Provenance;
use super::pose_draft::PoseDraft;

/// One pass as it is being built.
#[derive(Default)]
pub(super) struct PassDraft {
    pub code: Emitter,
    pub pose: RefCell<PoseDraft>,
    /// The root's matrix in the world, and in upright space.
    pub roots: [OnceCell<Matrix>; 2],
    /// What is known of the values in these rows, for shifts of the origin.
    pub provenance: RefCell<HashMap<u32, Provenance>>,
    /// What has been loaded and converted, by its offset in the character's data.
    pub loaded: RefCell<HashMap<u32, Wire>>,
    /// The offsets at which a tree can read the values in these rows.
    pub offsets: RefCell<HashMap<u32, u32>>,
    /// Delayed ports, which are compiled when all else has been: an operator, its port, and the state that keeps it.
    pub delayed: RefCell<Vec<(usize, &'static str, State)>>,
}

/// A value that lasts from frame to frame. It goes back to its initial value when its stage stops.
#[derive(Clone, Copy)]
pub struct State {
    /// The value that the last frame stored.
    pub wire: Wire,
    /// Its offset in the character's data.
    pub offset: u32,
}
