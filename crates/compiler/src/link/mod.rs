//! Turns emitted steps into passes: drops what nothing reads, and packs the rest into rows.

mod order;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use kinerig_runtime::executor::emit::{Allocation, Draft, Origin, Store};
use kinerig_runtime::executor::pass::Segment;
use kinerig_runtime::executor::step::Batch;
use kinerig_runtime::executor::transfer::Move;
use kinerig_runtime::executor::{AddedJoints, Emitter, Linked, StoreKind};

use order::{SegmentPlan, Uses, segments};

/// Links one emitter for each pass, in the order in which the passes run. `loaded` holds the offsets that something
/// other than these passes reads. If `is_timed`, each step is a batch of its own, so that it can be timed.
pub(crate) fn link(emitters: Vec<Emitter>, added: AddedJoints, mut loaded: HashSet<u32>, is_timed: bool) -> Linked {
    let mut loaded_without_readings = is_timed.then(|| loaded.clone());
    let mut graphs: Vec<_> = emitters
        .into_iter()
        .rev()
        .map(|e| PassGraph::new(e.draft.into_inner(), &mut loaded, loaded_without_readings.as_mut()))
        .collect();
    graphs.reverse();

    let mut constants = Vec::new();
    let mut pool = HashMap::new();
    let mut first_rows: Vec<Vec<u32>> = Vec::new();
    for PassGraph { draft, is_live, .. } in &graphs {
        let place = |(value, &is_live): (&Allocation, &bool)| {
            if !is_live || value.origin != Origin::Constant {
                return 0;
            }
            let floats = &draft.at_rest[value.first as usize..][..value.width];
            *pool.entry(floats.iter().map(|x| x.to_bits()).collect::<Vec<_>>()).or_insert_with(|| {
                constants.extend_from_slice(floats);
                (constants.len() - floats.len()) as u32
            })
        };
        first_rows.push(draft.values.iter().zip(is_live).map(place).collect());
    }

    let steps = graphs.iter().flat_map(|graph| &graph.plans).map(|plan| plan.steps.len()).sum();
    let stored = graphs.iter().flat_map(|graph| &graph.draft.stores).map(|store| store.offset).collect();
    let mut rows = constants.len() as u32;
    let passes = graphs.into_iter().zip(first_rows).map(|(graph, first_rows)| {
        let mut allocator = RowAllocator { end: constants.len() as u32, free: HashMap::new() };
        let mut pass = graph.pack(first_rows, &mut allocator, is_timed);
        pass.iter_mut().for_each(|segment| segment.channels.pad(&added, &stored));
        rows = rows.max(allocator.end);
        pass
    });
    Linked { passes: passes.collect(), added, rows: rows as usize, constants, steps }
}

/// Whether each value and each step is live: needed by a store that is kept. `loaded` gains the offsets that the live
/// values are loaded from.
fn find_live(draft: &Draft, uses: &[Uses], loaded: &mut HashSet<u32>, with_readings: bool) -> (Vec<bool>, Vec<bool>) {
    let source = |store: &Store| draft.value_of_row[store.wire.row as usize];
    let is_needed = |store: &&Store| match store.kind {
        StoreKind::Internal => loaded.contains(&store.offset),
        StoreKind::Reading => with_readings,
        StoreKind::Channel | StoreKind::Output => true,
    };
    let stored: HashMap<u32, usize> = draft.stores.iter().map(|store| (store.offset, source(store))).collect();
    let mut pending: Vec<usize> = draft.stores.iter().filter(is_needed).map(source).collect();
    let mut is_live = vec![false; draft.values.len()];
    let mut runs = vec![false; uses.len()];
    while let Some(value) = pending.pop() {
        match draft.values[value].origin {
            _ if std::mem::replace(&mut is_live[value], true) => {}
            Origin::Step(step) if !std::mem::replace(&mut runs[step], true) => pending.extend(&uses[step].reads),
            Origin::Load(offset) if loaded.insert(offset) => pending.extend(stored.get(&offset)),
            _ => {}
        }
    }
    (is_live, runs)
}

/// One pass with its dependencies, its live values and its order.
struct PassGraph {
    draft: Draft,
    uses: Vec<Uses>,
    is_live: Vec<bool>,
    plans: Vec<SegmentPlan>,
}

impl PassGraph {
    /// `loaded` holds the offsets that later passes read, and gains those that this one reads.
    /// `loaded_without_readings` is the same set without what only debug readings need; if it is given, steps that only
    /// they need count for no operator.
    fn new(mut draft: Draft, loaded: &mut HashSet<u32>, loaded_without_readings: Option<&mut HashSet<u32>>) -> Self {
        let uses_of = |step: &mut Box<dyn Batch>| {
            let mut uses = Uses::default();
            step.visit(&mut |row, writes| {
                let values = if writes { &mut uses.writes } else { &mut uses.reads };
                values.push(draft.value_of_row[*row as usize]);
            });
            for values in [&mut uses.reads, &mut uses.writes] {
                values.sort_unstable();
                values.dedup();
            }
            uses
        };
        let uses: Vec<Uses> = draft.steps.iter_mut().map(uses_of).collect();

        if let Some(loaded_without_readings) = loaded_without_readings {
            let (_, runs) = find_live(&draft, &uses, loaded_without_readings, false);
            draft.profile_tags.iter_mut().zip(runs).filter(|(_, runs)| !runs).for_each(|(tag, _)| tag.operator = None);
        }
        let (is_live, _) = find_live(&draft, &uses, loaded, true);
        draft.stores.retain(|store| store.kind != StoreKind::Internal || loaded.contains(&store.offset));
        let plans = segments(&draft, &uses, &is_live);
        Self { draft, uses, is_live, plans }
    }

    /// Assigns rows to values and merges neighbouring steps into batches. `first_rows` holds the first row of each
    /// constant, and gets those of the other values.
    fn pack(self, mut first_rows: Vec<u32>, allocator: &mut RowAllocator, is_timed: bool) -> Vec<Segment> {
        let Self { draft: Draft { values, value_of_row, steps, profile_tags, stores, .. }, uses, plans, .. } = self;
        let source = |store: usize| value_of_row[stores[store].wire.row as usize];
        // A value's rows are free once this has counted down to zero.
        let mut uses_left = vec![0usize; values.len()];
        for plan in &plans {
            let of_steps = plan.steps.iter().flat_map(|&step| uses[step].all());
            of_steps.chain(plan.stores.iter().map(|&store| source(store))).for_each(|value| uses_left[value] += 1);
        }
        let mut release = |value: usize, first_rows: &[u32], allocator: &mut RowAllocator| {
            uses_left[value] -= 1;
            if uses_left[value] == 0 && values[value].origin != Origin::Constant {
                allocator.free.entry(values[value].width).or_default().push(first_rows[value]);
            }
        };
        let placed = |first_rows: &[u32], row: u32| {
            let value = value_of_row[row as usize];
            first_rows[value] + (row - values[value].first)
        };
        let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
        let segment_of = |plan: &SegmentPlan| {
            let mut segment = Segment::default();
            for &index in &plan.loads {
                let Origin::Load(offset) = values[index].origin else { continue };
                first_rows[index] = allocator.take(values[index].width);
                segment.loads.push(values[index].width, Move { row: first_rows[index], offset });
            }
            for &index in &plan.steps {
                let Some(mut step) = steps[index].take() else { continue };
                uses[index].writes.iter().for_each(|&value| first_rows[value] = allocator.take(values[value].width));
                step.visit(&mut |row, _| *row = placed(&first_rows, *row));
                uses[index].all().for_each(|value| release(value, &first_rows, allocator));
                let unmerged = match segment.batches.last_mut() {
                    Some(batch) if !is_timed => batch.absorb(step),
                    _ => Some(step),
                };
                segment.profile_tags.extend(is_timed.then_some(profile_tags[index]));
                segment.batches.extend(unmerged);
            }
            for &index in &plan.stores {
                let store = &stores[index];
                let moves = if store.kind == StoreKind::Channel { &mut segment.channels } else { &mut segment.values };
                moves.push(
                    store.wire.ty.width(),
                    Move { row: placed(&first_rows, store.wire.row), offset: store.offset },
                );
                release(source(index), &first_rows, allocator);
            }
            segment
        };
        plans.iter().map(segment_of).collect()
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
