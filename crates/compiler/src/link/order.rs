//! The order of a pass's steps: segments that fit the second-level cache, and within each, runs of one type.

use foldhash::HashMap;
use kinerig_anim::CollectVec;
use kinerig_runtime::executor::Access;
use kinerig_runtime::executor::emit::{Draft, Origin};

/// A segment ends once its values fill this many rows.
const MAX_SEGMENT_ROWS: usize = 4096;

/// The values that each step reads and writes, as indices into its draft's values.
#[derive(Default)]
pub(super) struct Uses {
    values: Vec<u32>,
    /// For each step, where in `values` its reads start, its writes start, and those end.
    bounds: Vec<[u32; 3]>,
}

impl Uses {
    pub fn of(draft: &mut Draft) -> Self {
        let mut uses = Self::default();
        let mut steps = std::mem::take(&mut draft.steps);
        let mut own = [Vec::new(), Vec::new()];
        for step in &mut steps {
            step.visit(&mut |row, access| {
                own[usize::from(matches!(access, Access::Write(_)))].push(draft.index_of(*row) as u32)
            });
            let mut bounds = [uses.values.len() as u32; 3];
            for (values, end) in own.iter_mut().zip(&mut bounds[1..]) {
                values.sort_unstable();
                values.dedup();
                uses.values.append(values);
                *end = uses.values.len() as u32;
            }
            uses.bounds.push(bounds);
        }
        draft.steps = steps;
        uses
    }

    pub fn reads(&self, step: u32) -> &[u32] {
        let [start, end, _] = self.bounds[step as usize];
        &self.values[start as usize..end as usize]
    }

    fn writes(&self, step: u32) -> &[u32] {
        let [_, start, end] = self.bounds[step as usize];
        &self.values[start as usize..end as usize]
    }
}

/// The work of one segment, as indices into a draft's values, steps and stores.
#[derive(Default)]
pub(super) struct SegmentPlan {
    pub loads: Vec<usize>,
    pub steps: Vec<usize>,
    pub stores: Vec<usize>,
}

/// Splits a pass into segments. It takes the stores in the order of their offsets, each with whatever it needs that has
/// not been computed yet.
pub(super) fn segments(draft: &Draft, uses: &Uses, is_live: &[bool]) -> Vec<SegmentPlan> {
    let loads = draft.values.iter().enumerate().filter_map(|(index, value)| match value.origin {
        Origin::Load(offset) if is_live[index] => Some((offset, index as u32)),
        _ => None,
    });
    let mut loads_of = HashMap::<u32, Vec<u32>>::default();
    loads.for_each(|(offset, index)| loads_of.entry(offset).or_default().push(index));
    let mut stores: Vec<usize> = (0..draft.stores.len()).collect_vec();
    tiny_sort::stable::sort_by_key(&mut stores, |&store| draft.stores[store].offset);

    let mut plans = Vec::<SegmentPlan>::new();
    let mut is_placed = vec![false; draft.values.len()];
    let mut rows = usize::MAX;
    for index in stores {
        if rows >= MAX_SEGMENT_ROWS {
            plans.push(SegmentPlan::default());
            rows = 0;
        }
        let store = &draft.stores[index];
        let last = plans.len() - 1;
        let plan = &mut plans[last];
        plan.stores.push(index);
        // What a store overwrites is loaded first, whoever reads it.
        let mut pending = loads_of.remove(&store.offset).unwrap_or_default();
        pending.push(draft.index_of(store.wire.row) as u32);
        while let Some(value) = pending.pop() {
            let placed = match draft.values[value as usize].origin {
                _ if is_placed[value as usize] => continue,
                Origin::Constant => continue,
                Origin::Load(_) => {
                    plan.loads.push(value as usize);
                    std::slice::from_ref(&value)
                }
                Origin::Step(step) => {
                    plan.steps.push(step as usize);
                    pending.extend_from_slice(uses.reads(step));
                    uses.writes(step)
                }
            };
            for &value in placed {
                is_placed[value as usize] = true;
                rows += draft.values[value as usize].width;
            }
        }
    }
    let mut depths = vec![0; draft.steps.len()];
    plans.iter_mut().for_each(|plan| sort_into_batches(&mut plan.steps, draft, uses, &mut depths));
    plans
}

/// Sorts steps by their depth among themselves, and then by type. `depths` is scratch, all zero before and after.
fn sort_into_batches(steps: &mut [usize], draft: &Draft, uses: &Uses, depths: &mut [usize]) {
    let mut types = HashMap::default();
    let mut keys = Vec::with_capacity(steps.len());
    steps.sort_unstable();
    for &step in &*steps {
        for &value in uses.reads(step as u32) {
            if let Origin::Step(earlier) = draft.values[value as usize].origin {
                depths[step] = depths[step].max(depths[earlier as usize]);
            }
        }
        depths[step] += 1;
        let next_type = types.len();
        keys.push((depths[step], *types.entry(draft.steps[step].kind()).or_insert(next_type), step));
    }
    tiny_sort::stable::sort(&mut keys);
    for (slot, (.., step)) in steps.iter_mut().zip(keys) {
        *slot = step;
        depths[step] = 0;
    }
}
