//! Steps that run one character at a time, as plain code with branches.

use kinerig_anim::Take;
use kinerig_math::Lane;

use super::emit::Emitter;
use super::slot::{Float, Slot, Wire};
use super::step::{Frame, Step, Takes, Visit};

/// The most floats that a per-lane step can read, and the most that it can write.
const MAX_FLOATS: usize = 80;

/// Gives a per-lane step access to the takes of the character in one lane.
#[derive(Clone, Copy)]
pub struct LaneAssets<'a>(Option<&'a dyn Takes>, usize);

impl<'a> LaneAssets<'a> {
    pub fn take(self, input: usize, id: [f32; 2]) -> Option<&'a Take> {
        self.0?.find(self.1, input, id)
    }
}

type Work = dyn Fn(&[f32], &mut [f32], LaneAssets<'_>) + Send + Sync;

struct PerLaneStep {
    inputs: Vec<Wire>,
    outputs: Vec<u32>,
    work: Box<Work>,
}

/// Emits a step that calls `work` for each character. `work` gets the inputs' floats, each clamped to ±1e12, and writes
/// `outputs` floats.
pub fn per_lane(code: &Emitter, inputs: Vec<Wire>, outputs: usize, work: Box<Work>) -> Vec<Float> {
    debug_assert!(outputs <= MAX_FLOATS && inputs.iter().map(|wire| wire.ty.width()).sum::<usize>() <= MAX_FLOATS);
    let outputs: Vec<u32> = (0..outputs).map(|_| code.allocate(1)).collect();
    code.step(PerLaneStep { inputs, outputs: outputs.clone(), work });
    outputs.into_iter().map(Float::at).collect()
}

impl PerLaneStep {
    #[inline(never)]
    fn run_lanes<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        let mut inputs = [0.0; MAX_FLOATS];
        let mut results = [0.0; MAX_FLOATS];
        let mut rows = [0; MAX_FLOATS];
        let mut count = 0;
        for row in self.inputs.iter().flat_map(|wire| wire.row..wire.row + wire.ty.width() as u32) {
            rows[count] = row;
            count += 1;
        }
        for lane in 0..frame.active {
            for (slot, &row) in inputs.iter_mut().zip(&rows[..count]) {
                *slot = frame.rows.lane(row, lane);
            }
            inputs[..count].iter_mut().for_each(|x| *x = if x.is_nan() { 0.0 } else { x.clamp(-1e12, 1e12) });
            (self.work)(&inputs[..count], &mut results[..self.outputs.len()], LaneAssets(frame.host.takes, lane));
            for (&row, &x) in self.outputs.iter().zip(&results) {
                let floats = L::floats_mut(&mut frame.rows.rows[row as usize]);
                // Idle lanes copy the first.
                floats[lane..if lane == 0 { L::WIDTH } else { lane + 1 }].fill(x);
            }
        }
    }
}

impl Step for PerLaneStep {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.inputs.iter_mut().for_each(|wire| visit(&mut wire.row, false));
        self.outputs.iter_mut().for_each(|row| visit(row, true));
    }

    #[inline(always)]
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        self.run_lanes(frame);
    }
}
