//! Turns emitted steps into passes: drops what nothing reads, and packs the rest into rows.

mod order;

use std::collections::{HashMap, HashSet};

use kinerig_runtime::executor::emit::{Draft, Origin, Store};
use kinerig_runtime::executor::pass::Segment;
use kinerig_runtime::executor::step::Batch;
use kinerig_runtime::executor::transfer::Move;
use kinerig_runtime::executor::{AddedJoints, Emitter, Linked, StoreKind};

use order::{Plan, Uses, segments};

/// The passes must be in the order in which they run. `loaded` holds the offsets that something else reads. If it
/// `is_timed`, each step is a batch of its own.
pub(crate) fn link(emitters: Vec<Emitter>, added: AddedJoints, mut loaded: HashSet<u32>, is_timed: bool) -> Linked {
    let mut charged = is_timed.then(|| loaded.clone());
    let mut graphs: Vec<_> =
        emitters.into_iter().rev().map(|e| Graph::new(e.draft.into_inner(), &mut loaded, charged.as_mut())).collect();
    graphs.reverse();

    let mut constants = Vec::new();
    let mut pool = HashMap::new();
    let mut places: Vec<Vec<u32>> = Vec::new();
    for Graph { draft, is_live, .. } in &graphs {
        let place = |(value, &is_live): (&kinerig_runtime::executor::emit::Allocation, &bool)| {
            if !is_live || value.origin != Origin::Constant {
                return 0;
            }
            let floats = &draft.at_rest[value.first as usize..][..value.width];
            *pool.entry(floats.iter().map(|x| x.to_bits()).collect::<Vec<_>>()).or_insert_with(|| {
                constants.extend_from_slice(floats);
                (constants.len() - floats.len()) as u32
            })
        };
        places.push(draft.values.iter().zip(is_live).map(place).collect());
    }

    let steps = graphs.iter().flat_map(|graph| &graph.plans).map(|plan| plan.steps.len()).sum();
    let stored = graphs.iter().flat_map(|graph| &graph.draft.stores).map(|store| store.offset).collect();
    let mut rows = constants.len() as u32;
    let passes = graphs.into_iter().zip(places).map(|(graph, places)| {
        let mut packer = Packer { end: constants.len() as u32, free: HashMap::new() };
        let mut pass = graph.pack(places, &mut packer, is_timed);
        pass.iter_mut().for_each(|segment| segment.channels.pad(&added, &stored));
        rows = rows.max(packer.end);
        pass
    });
    Linked { passes: passes.collect(), added, rows: rows as usize, constants, steps }
}

/// Which values and which steps are needed. `loaded` gains the offsets that they read.
fn needs(draft: &Draft, uses: &[Uses], loaded: &mut HashSet<u32>, with_readings: bool) -> (Vec<bool>, Vec<bool>) {
    let source = |store: &Store| draft.owners[store.wire.row as usize];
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
            Origin::Step(step) if !std::mem::replace(&mut runs[step], true) => pending.extend(&uses[step][0]),
            Origin::Load(offset) if loaded.insert(offset) => pending.extend(stored.get(&offset)),
            _ => {}
        }
    }
    (is_live, runs)
}

struct Graph {
    draft: Draft,
    uses: Vec<Uses>,
    is_live: Vec<bool>,
    plans: Vec<Plan>,
}

impl Graph {
    /// `loaded` holds the offsets that later passes read, and gains those that this one reads. `charged` is the
    /// same as it would be with no readings.
    fn new(mut draft: Draft, loaded: &mut HashSet<u32>, charged: Option<&mut HashSet<u32>>) -> Self {
        let uses_of = |step: &mut Box<dyn Batch>| {
            let mut uses = [Vec::new(), Vec::new()];
            step.visit(&mut |row, writes| uses[usize::from(writes)].push(draft.owners[*row as usize]));
            for values in &mut uses {
                values.sort_unstable();
                values.dedup();
            }
            uses
        };
        let uses: Vec<Uses> = draft.steps.iter_mut().map(uses_of).collect();

        if let Some(charged) = charged {
            let (_, runs) = needs(&draft, &uses, charged, false);
            draft
                .profile_tags
                .iter_mut()
                .zip(runs)
                .filter(|(_, runs)| !runs)
                .for_each(|(charge, _)| charge.operator = None);
        }
        let (is_live, _) = needs(&draft, &uses, loaded, true);
        draft.stores.retain(|store| store.kind != StoreKind::Internal || loaded.contains(&store.offset));
        let plans = segments(&draft, &uses, &is_live);
        Self { draft, uses, is_live, plans }
    }

    /// `places` holds the first row of each constant, and gets those of the other values.
    fn pack(self, mut places: Vec<u32>, packer: &mut Packer, is_timed: bool) -> Vec<Segment> {
        let Self { draft: Draft { values, owners, steps, profile_tags, stores, .. }, uses, plans, .. } = self;
        let source = |store: usize| owners[stores[store].wire.row as usize];
        // A value's rows are free once this has counted down to zero.
        let mut users = vec![0usize; values.len()];
        for plan in &plans {
            let of_steps = plan.steps.iter().flat_map(|&step| uses[step].iter().flatten().copied());
            of_steps.chain(plan.stores.iter().map(|&store| source(store))).for_each(|value| users[value] += 1);
        }
        let mut release = |value: usize, places: &[u32], packer: &mut Packer| {
            users[value] -= 1;
            if users[value] == 0 && values[value].origin != Origin::Constant {
                packer.free.entry(values[value].width).or_default().push(places[value]);
            }
        };
        let placed = |places: &[u32], row: u32| {
            let value = owners[row as usize];
            places[value] + (row - values[value].first)
        };
        let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
        let segment_of = |plan: &Plan| {
            let mut segment = Segment::default();
            for &index in &plan.loads {
                let Origin::Load(offset) = values[index].origin else { continue };
                places[index] = packer.take(values[index].width);
                segment.loads.push(values[index].width, Move { row: places[index], offset });
            }
            for &index in &plan.steps {
                let Some(mut step) = steps[index].take() else { continue };
                uses[index][1].iter().for_each(|&value| places[value] = packer.take(values[value].width));
                step.visit(&mut |row, _| *row = placed(&places, *row));
                uses[index].iter().flatten().for_each(|&value| release(value, &places, packer));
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
                moves.push(store.wire.ty.width(), Move { row: placed(&places, store.wire.row), offset: store.offset });
                release(source(index), &places, packer);
            }
            segment
        };
        plans.iter().map(segment_of).collect()
    }
}

/// Hands out rows, the most recently freed first, since those are still in the cache.
struct Packer {
    end: u32,
    free: HashMap<usize, Vec<u32>>,
}

impl Packer {
    fn take(&mut self, width: usize) -> u32 {
        self.free.get_mut(&width).and_then(Vec::pop).unwrap_or_else(|| {
            self.end += width as u32;
            self.end - width as u32
        })
    }
}
