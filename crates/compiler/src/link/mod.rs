//! Turns emitted steps into passes: drops what nothing reads, and lays the rest out for a crowd and for one character.

mod duplicates;
mod lanes;
mod order;
mod pack;
mod rows;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};
use kinerig_anim::CollectVec;
use kinerig_math::LANES;
use kinerig_runtime::executor::emit::{Draft, Origin, Store};
use kinerig_runtime::executor::pass::{Passes, Segment};
use kinerig_runtime::executor::transfer::Move;
use kinerig_runtime::executor::{Access, AddedJoints, Emitter, Linked, Packing, StoreKind};

use duplicates::merge_duplicates;
use order::{SegmentPlan, Uses, segments};
use pack::pack;
use rows::{Ordered, assign_rows};

/// Links one emitter for each pass, in the order in which the passes run. `loaded` holds the offsets that something
/// other than these passes reads. If `is_timed`, each step of a crowd is a batch of its own, so that it
/// can be timed.
pub(crate) fn link(emitters: Vec<Emitter>, added: AddedJoints, mut loaded: HashSet<u32>, is_timed: bool) -> Linked {
    let mut loaded_without_readings = is_timed.then(|| loaded.clone());
    let mut graphs = emitters
        .into_iter()
        .rev()
        .map(|e| PassGraph::new(e.draft.into_inner(), &mut loaded, loaded_without_readings.as_mut()))
        .collect_vec();
    graphs.reverse();

    let steps = graphs.iter().flat_map(|graph| &graph.plans).map(|plan| plan.steps.len()).sum();
    let stored = graphs.iter().flat_map(|graph| &graph.draft.stores).map(|store| store.offset).collect();
    let mut packed = graphs.iter().map(PassGraph::for_one_character).collect_vec();
    let mut crowd = graphs.into_iter().map(PassGraph::for_crowd).collect_vec();
    // A group that is not full stores more slowly, and the estimate is rough, so it must win clearly.
    let max_packed =
        crowd.iter_mut().zip(&mut packed).map(|(crowd, one)| (cost(crowd) * 5 / 4 / cost(one)).clamp(1, LANES - 1));
    Linked {
        max_packed: max_packed.collect_vec(),
        crowd: padded(assign_rows(crowd, is_timed), &added, &stored),
        packed: padded(assign_rows(packed, false), &added, &stored),
        added,
        steps,
    }
}

fn padded<const N: usize>(mut passes: Passes<N>, added: &AddedJoints, stored: &HashSet<u32>) -> Passes<N> {
    passes.segments.iter_mut().flatten().for_each(|segment| segment.channels.pad(added, stored));
    passes
}

/// An estimate of a pass's time, in rows read and written. It is at least 1.
fn cost<const N: usize>(pass: &mut Ordered<N>) -> usize {
    const MOVE: usize = 12;
    /// A solver goes over its rows many times.
    const SOLVER_ROW: usize = 16;
    let mut cost = 1;
    for Segment { loads, batches, channels, values, .. } in &mut pass.segments {
        [loads, channels, values].into_iter().for_each(|moves| moves.visit(&mut |_| cost += MOVE));
        for step in batches {
            let is_solver = matches!(step.packing(), Packing::Spread | Packing::EveryLane);
            step.visit(&mut |_, access| match access {
                Access::Write(width) if is_solver && width > 4 => cost += SOLVER_ROW * width,
                Access::Read(width) | Access::Write(width) => cost += width,
            });
        }
    }
    cost
}

/// Whether each value and each step is live: needed by a store that is kept. `loaded` gains the offsets that the live
/// values are loaded from.
fn find_live(draft: &Draft, uses: &Uses, loaded: &mut HashSet<u32>, with_readings: bool) -> (Vec<bool>, Vec<bool>) {
    let source = |store: &Store| draft.index_of(store.wire.row) as u32;
    let is_needed = |store: &&Store| match store.kind {
        StoreKind::Internal => loaded.contains(&store.offset),
        StoreKind::Reading => with_readings,
        StoreKind::Channel | StoreKind::Output => true,
    };
    let stored: HashMap<u32, u32> = draft.stores.iter().map(|store| (store.offset, source(store))).collect();
    let mut pending: Vec<u32> = draft.stores.iter().filter(is_needed).map(source).collect_vec();
    let mut is_live = vec![false; draft.values.len()];
    let mut runs = vec![false; draft.steps.len()];
    while let Some(value) = pending.pop() {
        match draft.values[value as usize].origin {
            _ if std::mem::replace(&mut is_live[value as usize], true) => {}
            Origin::Step(step) if !std::mem::replace(&mut runs[step as usize], true) => {
                pending.extend_from_slice(uses.reads(step))
            }
            Origin::Load(offset) if loaded.insert(offset) => pending.extend(stored.get(&offset)),
            _ => {}
        }
    }
    (is_live, runs)
}

/// One pass, with its live steps in the order for a crowd.
struct PassGraph {
    draft: Draft,
    plans: Vec<SegmentPlan>,
}

impl PassGraph {
    /// `loaded` holds the offsets that later passes read, and gains those that this one reads.
    /// `loaded_without_readings` is the same set without what only debug readings need; if it is given, steps that only
    /// they need count for no operator.
    fn new(mut draft: Draft, loaded: &mut HashSet<u32>, loaded_without_readings: Option<&mut HashSet<u32>>) -> Self {
        draft.values.shrink_to_fit();
        draft.at_rest.shrink_to_fit();
        merge_duplicates(&mut draft);
        let uses = Uses::of(&mut draft);

        if let Some(loaded_without_readings) = loaded_without_readings {
            let (_, runs) = find_live(&draft, &uses, loaded_without_readings, false);
            draft.profile_tags.iter_mut().zip(runs).filter(|(_, runs)| !runs).for_each(|(tag, _)| tag.operator = None);
        } else {
            draft.profile_tags.clear();
        }
        let (is_live, _) = find_live(&draft, &uses, loaded, true);
        draft.stores.retain(|store| store.kind != StoreKind::Internal || loaded.contains(&store.offset));
        let plans = segments(&draft, &uses, &is_live);
        Self { draft, plans }
    }

    fn for_one_character(&self) -> Ordered<LANES> {
        pack(&self.draft, self.plans.iter().flat_map(|plan| plan.steps.iter().copied()).collect_vec())
    }

    fn for_crowd(self) -> Ordered<1> {
        let Self { mut draft, plans } = self;
        let mut steps = std::mem::take(&mut draft.steps).into_iter().map(Some).collect_vec();
        let segment_of = |plan: &SegmentPlan| {
            let mut segment = Segment::default();
            for value in plan.loads.iter().map(|&index| &draft.values[index]) {
                let Origin::Load(offset) = value.origin else { continue };
                segment.loads.push(value.width, Move { row: value.first, offsets: [offset] });
            }
            segment.batches = plan.steps.iter().filter_map(|&index| steps[index].take()).collect_vec();
            segment.profile_tags =
                plan.steps.iter().filter_map(|&index| draft.profile_tags.get(index).copied()).collect_vec();
            for store in plan.stores.iter().map(|&index| &draft.stores[index]) {
                let moves = if store.kind == StoreKind::Channel { &mut segment.channels } else { &mut segment.values };
                moves.push(store.wire.ty.width(), Move { row: store.wire.row, offsets: [store.offset] });
            }
            segment
        };
        let segments = plans.iter().map(segment_of).collect_vec();
        Ordered { draft, constants: HashMap::default(), segments }
    }
}
