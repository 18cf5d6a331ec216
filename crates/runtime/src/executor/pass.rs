//! A stage's finished code, and the two ways to run it.

use bytemuck::Zeroable;
use kinerig_anim::Transform;
use kinerig_math::{InstructionSet, Lane, LaneTask, Prefetch, Rows, WIDTH, WideRow};

use super::emit::ProfileTag;
use super::step::{Batch, Group, HostContext};
use super::transfer::{AddedJoints, Destination, Moves};

/// The linker's result: every pass of a rig, ready to run.
pub struct Linked {
    pub passes: Vec<Vec<Segment>>,
    pub added: AddedJoints,
    /// The pooled constants, which are the first rows of every pass.
    pub constants: Vec<f32>,
    /// Rows that the largest pass needs, constants included.
    pub rows: usize,
    /// How many steps remain after folding constants and dropping dead steps.
    pub steps: usize,
}

impl Linked {
    pub fn is_idle(&self, pass: usize) -> bool {
        self.passes[pass].is_empty()
    }
}

/// Loads from characters' data, steps over rows, and stores back. A pass is a list of these.
#[derive(Default)]
pub struct Segment {
    pub loads: Moves,
    pub batches: Vec<Box<dyn Batch>>,
    /// One for each batch, if the rig can be timed.
    pub profile_tags: Vec<ProfileTag>,
    /// Stores that the stage's weight blends.
    pub channels: Moves,
    pub values: Moves,
}

impl Segment {
    #[inline(always)]
    pub(super) fn store<L: Lane>(&self, to: &mut Destination<'_, '_>, rows: &Rows<'_, L>, weights: &[f32]) {
        if weights.iter().all(|&weight| weight >= 1.0) {
            self.channels.store(to, rows);
        } else {
            let mut row = L::Row::zeroed();
            L::floats_mut(&mut row)[..weights.len()].copy_from_slice(weights);
            self.channels.blend(to, rows, L::load(&row));
        }
        if !self.values.is_empty() {
            self.values.store_each(to, rows);
        }
    }
}

/// Runs passes, and owns the rows that they work in. Rows carry nothing from one pass to the next, so characters can
/// share them.
pub trait Backend {
    fn set(&self) -> InstructionSet;

    /// Runs a pass on the data of at least one character and at most a group, each with its stage weight.
    fn run(
        &mut self,
        code: &Linked,
        pass: usize,
        characters: &mut [&mut [f32]],
        weights: &[f32],
        host: &HostContext<'_>,
    );

    /// Copies joints while they are finite, and gives how many. It may stop a few joints early.
    fn copy_finite(&self, from: &[Transform], to: &mut [f32]) -> usize {
        self.set().run_scalar(
            #[inline(always)]
            || copy_finite(from, to),
        )
    }
}

#[inline(always)]
fn copy_finite(from: &[Transform], to: &mut [f32]) -> usize {
    // Four joints fill whole vectors, and are few enough to be copied without a call.
    const JOINTS: usize = 4;
    #[inline(always)]
    fn copy(from: &[f32; 10 * JOINTS], to: &mut [f32]) -> bool {
        // With no early exit the loop vectorises. A full exponent carries into the sign bit.
        let mut carries = 0;
        for x in from {
            carries |= (x.to_bits() & 0x7f80_0000) + 0x0080_0000;
        }
        let is_finite = carries >> 31 == 0;
        if is_finite {
            to[..10 * JOINTS].copy_from_slice(from);
        }
        is_finite
    }
    let floats: &[f32] = bytemuck::cast_slice(from);
    for (index, chunk) in floats.as_chunks().0.iter().enumerate() {
        if !copy(chunk, &mut to[10 * JOINTS * index..]) {
            return JOINTS * index;
        }
    }
    match floats.last_chunk() {
        Some(last) if copy(last, &mut to[floats.len() - last.len()..]) => from.len(),
        _ => from.len() - from.len() % JOINTS,
    }
}

#[derive(Clone)]
pub struct ScalarBackend {
    set: InstructionSet,
    pub(super) rows: Box<[f32]>,
}

impl ScalarBackend {
    pub fn new(code: &Linked) -> Self {
        let mut rows = code.constants.clone();
        rows.resize(code.rows, 0.0);
        Self { set: InstructionSet::best(), rows: rows.into() }
    }
}

impl Backend for ScalarBackend {
    fn set(&self) -> InstructionSet {
        self.set
    }

    fn run(
        &mut self,
        code: &Linked,
        pass: usize,
        characters: &mut [&mut [f32]],
        weights: &[f32],
        host: &HostContext<'_>,
    ) {
        let set = self.set;
        let rows = &mut *self.rows;
        let data = &mut *characters[0];
        set.run_scalar(
            #[inline(always)]
            move || {
                let characters = &mut [data];
                let prefetch = &mut Prefetch::default();
                for segment in &code.passes[pass] {
                    segment.loads.load::<f32>(characters, &mut Rows { rows, constants: &[] });
                    for batch in &segment.batches {
                        batch.run_scalar(set, rows, host);
                    }
                    let to = &mut Destination { characters, added: &code.added, prefetch };
                    segment.store::<f32>(to, &Rows { rows, constants: &[] }, weights);
                }
            },
        );
    }
}

pub struct WideBackend {
    pub set: InstructionSet,
    /// The memory of the next group, which is prefetched while this one computes.
    pub prefetch: Prefetch,
    rows: Box<[WideRow]>,
}

impl WideBackend {
    pub fn new(code: &Linked, set: InstructionSet) -> Self {
        Self { set, prefetch: Prefetch::default(), rows: vec![WideRow::zeroed(); code.rows].into() }
    }
}

impl Backend for WideBackend {
    fn set(&self) -> InstructionSet {
        self.set
    }

    fn run(
        &mut self,
        code: &Linked,
        pass: usize,
        characters: &mut [&mut [f32]],
        weights: &[f32],
        host: &HostContext<'_>,
    ) {
        struct Transfer<'a, 'b, const STORES: bool> {
            segment: &'a Segment,
            code: &'a Linked,
            rows: &'a mut [WideRow],
            characters: &'a mut [&'b mut [f32]],
            weights: &'a [f32],
            prefetch: &'a mut Prefetch,
        }
        impl<const STORES: bool> LaneTask for Transfer<'_, '_, STORES> {
            #[inline(always)]
            fn run<L: Lane<Row = WideRow>>(self) {
                let Self { segment, code, rows, characters, weights, prefetch } = self;
                let mut rows = Rows::<L> { rows, constants: &code.constants };
                if STORES {
                    segment.store(&mut Destination { characters, added: &code.added, prefetch }, &rows, weights);
                } else {
                    segment.loads.load(characters, &mut rows);
                }
            }
        }
        let set = self.set;
        let rows = &mut *self.rows;
        let prefetch = &mut self.prefetch;
        let active = characters.len().min(WIDTH);
        for segment in &code.passes[pass] {
            set.run(Transfer::<false> { segment, code, rows, characters, weights, prefetch });
            for batch in &segment.batches {
                batch.run_wide(set, Group { rows, constants: &code.constants, active, host, prefetch });
            }
            set.run(Transfer::<true> { segment, code, rows, characters, weights, prefetch });
        }
    }
}
