//! Runs one character, and measures each operator's steps.

use std::time::Instant;

use kinerig_math::{InstructionSet, Prefetch, Rows};

use super::pass::{Backend, Linked, ScalarBackend};
use super::step::HostContext;
use super::transfer::Destination;

/// Most steps are quicker than reading the clock, so those that are pure are run again this often.
const REPEATS: u32 = 16;
/// A step that takes at least this many seconds is timed well enough by one run.
const MIN_MEASURABLE_SECONDS: f32 = 2e-6;

pub struct TimedBackend<'a> {
    pub scalar: &'a mut ScalarBackend,
    /// For each operator, in seconds.
    pub costs: &'a mut [f32],
}

fn seconds(times: u32, mut work: impl FnMut()) -> f32 {
    let start = Instant::now();
    (0..times).for_each(|_| work());
    start.elapsed().as_secs_f32() / times as f32
}

impl Backend for TimedBackend<'_> {
    fn set(&self) -> InstructionSet {
        self.scalar.set()
    }

    fn run(
        &mut self,
        code: &Linked,
        pass: usize,
        characters: &mut [&mut [f32]],
        weights: &[f32],
        host: &HostContext<'_>,
    ) {
        let set = self.set();
        let rows = &mut *self.scalar.rows;
        let prefetch = &mut Prefetch::default();
        for segment in &code.passes[pass] {
            segment.loads.load::<f32>(characters, &mut Rows { rows, constants: &[] });
            for (index, batch) in segment.batches.iter().enumerate() {
                let mut run = || batch.run_scalar(set, rows, host);
                let once = seconds(1, &mut run);
                let tag = segment.profile_tags.get(index);
                if let Some((operator, is_pure)) = tag.and_then(|tag| Some((tag.operator?, tag.is_pure))) {
                    self.costs[operator] +=
                        if is_pure && once < MIN_MEASURABLE_SECONDS { seconds(REPEATS, run).min(once) } else { once };
                }
            }
            let to = &mut Destination { characters, added: &code.added, prefetch };
            segment.store::<f32>(to, &Rows { rows, constants: &[] }, weights);
        }
    }
}
