//! Gives a draft's values their real rows, and merges neighbouring steps into batches.

use std::any::Any;

use foldhash::HashMap;
use kinerig_anim::CollectVec;
use kinerig_math::Row;
use kinerig_runtime::executor::emit::{Draft, Origin};
use kinerig_runtime::executor::pass::{Passes, Segment};
use kinerig_runtime::executor::shuffle::Shuffle;
use kinerig_runtime::executor::step::Batch;

/// One pass whose rows are still those of its draft, with one step in each batch.
pub(super) struct Ordered<const N: usize> {
    pub draft: Draft,
    /// The constants whose lanes differ, by their first row. Others are in the draft.
    pub constants: HashMap<u32, Vec<Row>>,
    pub segments: Vec<Segment<N, Box<dyn Batch>>>,
}

impl<const N: usize> Ordered<N> {
    /// Visits each operand in the order in which the pass uses them, and `None` after each move and each step.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&Draft, Option<&mut u32>)) {
        let draft = &self.draft;
        for Segment { loads, batches, channels, values, .. } in &mut self.segments {
            loads.visit(&mut |row| visit(draft, Some(row)));
            visit(draft, None);
            for batch in batches {
                batch.visit(&mut |row, _| visit(draft, Some(row)));
                visit(draft, None);
            }
            channels.visit(&mut |row| visit(draft, Some(row)));
            values.visit(&mut |row| visit(draft, Some(row)));
            visit(draft, None);
        }
    }
}

/// Where a value is, and how often it is still to be used.
#[derive(Clone, Default)]
struct Placement {
    first_row: Option<u32>,
    uses_left: u32,
}

/// Steps keep batches of their own if `is_timed`.
pub(super) fn assign_rows<const N: usize>(mut passes: Vec<Ordered<N>>, is_timed: bool) -> Passes<N> {
    let mut pool = ConstantPool::default();
    let mut count_uses = |pass: &mut Ordered<N>| {
        let mut placements = vec![Placement::default(); pass.draft.values.len()];
        let mut constants = std::mem::take(&mut pass.constants);
        pass.visit(&mut |draft, row| {
            let Some(&mut row) = row else { return };
            let value = draft.value(row);
            let placement = &mut placements[draft.index_of(row)];
            placement.uses_left += 1;
            if placement.first_row.is_none() && value.origin == Origin::Constant {
                let floats = &draft.at_rest[value.first as usize..][..value.width];
                let rows = constants
                    .remove(&value.first)
                    .unwrap_or_else(|| floats.iter().map(|&x| Row::splat(x)).collect_vec());
                placement.first_row = Some(pool.place(&rows));
            }
        });
        placements
    };
    let placements = passes.iter_mut().map(&mut count_uses).collect_vec();

    let mut rows = pool.rows.len();
    for (pass, mut placements) in passes.iter_mut().zip(placements) {
        let mut allocator = RowAllocator { end: pool.rows.len() as u32, free: HashMap::default() };
        // Rows are freed only after the step, so that its results never share them with its operands.
        let mut ended = Vec::new();
        pass.visit(&mut |draft, row| {
            let Some(row) = row else {
                return ended.drain(..).for_each(|(width, first)| allocator.free.entry(width).or_default().push(first));
            };
            let value = draft.value(*row);
            let placement = &mut placements[draft.index_of(*row)];
            let first = *placement.first_row.get_or_insert_with(|| allocator.take(value.width));
            *row = first + (*row - value.first);
            placement.uses_left -= 1;
            if placement.uses_left == 0 && value.origin != Origin::Constant {
                ended.push((value.width, first));
            }
        });
        rows = rows.max(allocator.end as usize);
    }
    let finished = |pass: Ordered<N>| pass.segments.into_iter().map(|segment| finish(segment, is_timed)).collect_vec();
    Passes { segments: passes.into_iter().map(finished).collect_vec(), constants: pool.rows, rows }
}

fn finish<const N: usize>(draft: Segment<N, Box<dyn Batch>>, is_timed: bool) -> Segment<N> {
    let Segment { loads, batches: steps, profile_tags, channels, values, .. } = draft;
    let mut segment = Segment { loads, profile_tags, channels, values, ..Segment::default() };
    let mut batches = Vec::<Box<dyn Batch>>::new();
    for mut step in steps {
        if is_timed || !batches.last_mut().is_some_and(|batch| batch.absorb(step.as_mut())) {
            batches.push(step);
        }
    }
    for batch in batches {
        if let Some(shuffles) = (batch.as_ref() as &dyn Any).downcast_ref::<Vec<Shuffle>>() {
            segment.shuffles.extend_from_slice(shuffles);
            continue;
        }
        match segment.shuffles.last_mut() {
            Some(shuffle) => shuffle.batches_after += 1,
            None => segment.batches_before_shuffles += 1,
        }
        segment.batches.push(batch.link());
    }
    segment
}

/// Holds constants with equal bits once.
#[derive(Default)]
struct ConstantPool {
    rows: Vec<Row>,
    known: HashMap<Vec<u32>, u32>,
}

impl ConstantPool {
    fn place(&mut self, value: &[Row]) -> u32 {
        *self.known.entry(bytemuck::cast_slice(value).to_vec()).or_insert_with(|| {
            self.rows.extend_from_slice(value);
            (self.rows.len() - value.len()) as u32
        })
    }
}

/// Hands out rows, the most recently freed first, since those are still in the cache.
struct RowAllocator {
    end: u32,
    free: HashMap<usize, Vec<u32>>,
}

impl RowAllocator {
    fn take(&mut self, width: usize) -> u32 {
        self.free.get_mut(&width).and_then(Vec::pop).unwrap_or_else(|| {
            self.end += width as u32;
            self.end - width as u32
        })
    }
}
