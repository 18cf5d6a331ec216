//! A rig's finished code.

use kinerig_math::{LANES, Row};

use super::emit::ProfileTag;
use super::shuffle::Shuffle;
use super::step::LinkedBatch;
use super::transfer::{AddedJoints, Moves};

/// The linker's result: every pass of a rig, in two forms that share their kernels.
pub struct Linked {
    /// Each lane is a character.
    pub crowd: Passes<1>,
    /// Each lane is a step of one character.
    pub packed: Passes<LANES>,
    /// For each pass, the most characters that run faster one by one, in its packed form.
    pub max_packed: Vec<usize>,
    pub added: AddedJoints,
    /// How many steps remain after folding constants and dropping dead steps.
    pub steps: usize,
}

impl Linked {
    pub fn is_idle(&self, pass: usize) -> bool {
        self.crowd.segments[pass].is_empty()
    }
}

/// One form of a rig's passes. `N` is as in [`Moves`].
pub struct Passes<const N: usize> {
    /// Those of each pass.
    pub segments: Vec<Vec<Segment<N>>>,
    /// The pooled constants, which are the first rows of every pass.
    pub constants: Vec<Row>,
    /// Rows that the largest pass needs, constants included.
    pub rows: usize,
}

impl<const N: usize> Passes<N> {
    pub(super) fn new_rows(&self) -> Box<[Row]> {
        let mut rows = Vec::with_capacity(self.rows);
        rows.extend_from_slice(&self.constants);
        rows.resize(self.rows, Row::default());
        rows.into()
    }
}

/// Loads from characters' data, steps over rows, and stores back. `B` is a batch.
pub struct Segment<const N: usize, B = LinkedBatch> {
    pub loads: Moves<N>,
    pub batches: Vec<B>,
    /// Those of a packed pass. Each says how many batches follow it, and the other batches come first.
    pub shuffles: Vec<Shuffle>,
    pub batches_before_shuffles: usize,
    /// One for each batch, if the rig can be timed.
    pub profile_tags: Vec<ProfileTag>,
    /// Stores that the stage's weight blends.
    pub channels: Moves<N>,
    pub values: Moves<N>,
}

impl<const N: usize, B> Default for Segment<N, B> {
    fn default() -> Self {
        Self {
            loads: Moves::default(),
            batches: Vec::new(),
            shuffles: Vec::new(),
            batches_before_shuffles: 0,
            profile_tags: Vec::new(),
            channels: Moves::default(),
            values: Moves::default(),
        }
    }
}
