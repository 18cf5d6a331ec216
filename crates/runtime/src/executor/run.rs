//! Runs passes.

use std::time::Instant;

use kinerig_anim::Transform;
use kinerig_math::{InstructionSet, LANES, Lane8, Lane8Task, Prefetch, PrefetchRange, Row, Rows, phase};

use super::pass::{Linked, Segment};
use super::step::{BatchContext, HostContext};
use super::transfer::Destination;

/// Most steps are quicker than reading the clock, so those that are pure are timed over this many further runs.
const REPEATS: u32 = 16;
/// A step that takes at least this many seconds is timed well enough by one run.
const MIN_MEASURABLE_SECONDS: f32 = 2e-6;

/// Runs passes, and owns the rows that they work in. Rows carry nothing from one pass to the next, so characters can
/// share them.
#[derive(Clone)]
pub struct Executor {
    pub set: InstructionSet,
    /// The memory of the next group, which is prefetched while this one computes.
    pub prefetch: Prefetch,
    /// The seconds that each operator has taken. Empty unless it is timing them.
    pub costs: Box<[f32]>,
    packed_rows: Box<[Row]>,
    /// Empty if it runs only one character at a time.
    crowd_rows: Box<[Row]>,
}

impl Executor {
    /// For one character at a time.
    pub fn new(code: &Linked) -> Self {
        Self {
            set: InstructionSet::best(),
            prefetch: Prefetch::default(),
            costs: Box::default(),
            packed_rows: code.packed.new_rows(),
            crowd_rows: Box::default(),
        }
    }

    /// For groups of up to [`LANES`] characters.
    pub fn for_crowd(code: &Linked, set: InstructionSet) -> Self {
        Self { set, crowd_rows: code.crowd.new_rows(), ..Self::new(code) }
    }

    /// For one character, whose steps it leaves unpacked and adds to the [costs](Executor::costs) of their operators.
    pub fn timing(code: &Linked, operators: usize) -> Self {
        Self { costs: vec![0.0; operators].into(), ..Self::for_crowd(code, InstructionSet::best()) }
    }

    /// Runs a pass on the data of at least one character and at most a group, each with its stage weight.
    pub fn run(
        &mut self,
        code: &Linked,
        pass: usize,
        characters: &mut [&mut [f32]],
        weights: &[f32],
        host: &HostContext<'_>,
    ) {
        let Self { set, prefetch, costs, packed_rows, crowd_rows } = self;
        let added = &code.added;
        if characters.len() > code.max_packed[pass] || !costs.is_empty() {
            let mut weight = Row::splat(1.0);
            weight.0[..weights.len()].copy_from_slice(weights);
            let active = characters.len();
            let context =
                &mut BatchContext { rows: crowd_rows, set: *set, active, host, prefetch: PrefetchRange::default() };
            for segment in &code.crowd.segments[pass] {
                let to = Destination { characters, added, prefetch, flushes: false };
                set.run8(SegmentTask { segment, to, weight: &weight, context, costs });
            }
            return;
        }
        for (first, characters) in characters.chunks_mut(1).enumerate() {
            let host = &HostContext { first, ..*host };
            let context =
                &mut BatchContext { rows: packed_rows, set: *set, active: 1, host, prefetch: PrefetchRange::default() };
            for segment in &code.packed.segments[pass] {
                let to = Destination { characters, added, prefetch, flushes: false };
                set.run8(SegmentTask { segment, to, weight: &Row::splat(weights[first]), context, costs });
            }
        }
    }

    /// Whether all of a pose's floats are finite.
    pub fn is_finite(&self, pose: &[Transform]) -> bool {
        struct Task<'a>(&'a [f32], &'a mut bool);
        impl Lane8Task for Task<'_> {
            #[inline(always)]
            fn run<L: Lane8>(self) {
                // Zero times a number is zero only if the number is finite. Four joints fill five rows.
                let mut products = [L::splat(0.0); 5];
                let (rows, rest) = self.0.as_chunks::<LANES>();
                let (blocks, rows) = rows.as_chunks::<5>();
                for block in blocks {
                    for i in 0..5 {
                        products[i] = products[i] * L::load(&Row(block[i]));
                    }
                }
                let mut product = (products[0] * products[1]) * (products[2] * products[3]) * products[4];
                for row in rows {
                    product = product * L::load(&Row(*row));
                }
                *self.1 = L::all(product.equals(L::splat(0.0))) && rest.iter().all(|x| x.is_finite());
            }
        }
        let mut is_finite = false;
        self.set.run8(Task(bytemuck::cast_slice(pose), &mut is_finite));
        is_finite
    }
}

impl<const N: usize> Segment<N> {
    #[inline(always)]
    fn run_batches<L: Lane8>(&self, context: &mut BatchContext<'_>, prefetch: &mut Prefetch) {
        if N > 1 {
            let mut batches = self.batches.iter();
            let mut shuffles = self.shuffles.iter();
            let mut count = self.batches_before_shuffles;
            loop {
                for batch in batches.by_ref().take(count) {
                    batch.run(context);
                }
                let rows = &mut Rows::<L> { rows: context.rows };
                count = 0;
                while count == 0 {
                    let Some(shuffle) = shuffles.next() else { return };
                    shuffle.apply(rows);
                    count = shuffle.batches_after as usize;
                }
            }
        }
        for batch in &self.batches {
            context.prefetch = prefetch.resume();
            batch.run(context);
            prefetch.pause(context.prefetch);
        }
    }

    #[inline(always)]
    fn store<L: Lane8>(&self, mut to: Destination<'_, '_>, rows: &Rows<'_, L>, weight: L) {
        let is_full = L::all(!weight.below(1.0));
        if !is_full {
            self.channels.blend(&mut to, rows, weight);
        }
        for &(moves, flushes) in &[(&self.values, true), (&self.channels, false)][..1 + usize::from(is_full)] {
            to.flushes = flushes;
            if !moves.is_empty() {
                moves.store(&mut to, rows);
            }
        }
    }

    #[cold]
    fn time_batches(&self, context: &mut BatchContext<'_>, costs: &mut [f32]) {
        for (index, batch) in self.batches.iter().enumerate() {
            let mut seconds = |times: u32| {
                let start = Instant::now();
                (0..times).for_each(|_| batch.run(context));
                start.elapsed().as_secs_f32() / times as f32
            };
            let once = seconds(1);
            let tag = self.profile_tags.get(index);
            if let Some((operator, is_pure)) = tag.and_then(|tag| Some((tag.operator?, tag.is_pure))) {
                costs[operator] +=
                    if is_pure && once < MIN_MEASURABLE_SECONDS { seconds(REPEATS).min(once) } else { once };
            }
        }
    }
}

struct SegmentTask<'a, 'b, 'c, const N: usize> {
    segment: &'a Segment<N>,
    to: Destination<'a, 'b>,
    weight: &'a Row,
    context: &'a mut BatchContext<'c>,
    costs: &'a mut [f32],
}

impl<const N: usize> Lane8Task for SegmentTask<'_, '_, '_, N> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        let Self { segment, to, weight, context, costs } = self;
        phase!(L, segment.loads.load(to.characters, &mut Rows::<L> { rows: context.rows }));
        if N == 1 && !costs.is_empty() {
            segment.time_batches(context, costs);
        } else {
            phase!(L, segment.run_batches::<L>(context, to.prefetch));
        }
        phase!(L, segment.store(to, &Rows::<L> { rows: context.rows }, L::load(weight)));
    }
}
