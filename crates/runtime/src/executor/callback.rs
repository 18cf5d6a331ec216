//! The step that runs plain code, with branches, for one character at a time.

use std::sync::Arc;

use kinerig_anim::Take;
use kinerig_math::{LANES, Lane8, Row};

use super::emit::Emitter;
use super::slot::{Float, Slot, Wire};
use super::step::{Access, Frame, HostContext, Packer, Packing, Step, Takes, Visit, boxed, visit_float};

/// The most floats that [`per_lane`] can read, and the most that it can write.
pub const MAX_FLOATS: usize = 80;

/// Gives a callback access to the takes of its character.
#[derive(Clone, Copy)]
pub struct LaneAssets<'a>(Option<&'a dyn Takes>, usize);

impl<'a> LaneAssets<'a> {
    pub fn take(self, input: usize, id: [f32; 2]) -> Option<&'a Take> {
        self.0?.find(self.1, input, id)
    }
}

/// One character's operands of a callback.
pub struct Operands<'a> {
    /// All rows, from the character's lane on.
    floats: &'a mut [f32],
    inputs: &'a [u32],
    outputs: &'a [u32],
    pub assets: LaneAssets<'a>,
}

impl Operands<'_> {
    #[inline]
    pub fn input(&self, index: usize) -> f32 {
        self.floats[self.inputs[index] as usize]
    }

    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = f32> {
        self.inputs.iter().map(|&float| self.floats[float as usize])
    }

    /// Sets outputs from the one with this index on. A callback must set them all.
    #[inline]
    pub fn set_outputs(&mut self, first: usize, values: impl IntoIterator<Item = f32>) {
        self.outputs[first..].iter().zip(values).for_each(|(&float, value)| self.floats[float as usize] = value);
    }
}

type Work = dyn Fn(Operands<'_>) + Send + Sync;

/// Its operands are indices of floats: a row's first in a crowd, and any for one character.
#[derive(Clone)]
struct Callback<const IS_PURE: bool> {
    inputs: Vec<u32>,
    outputs: Vec<u32>,
    work: Arc<Work>,
}

/// Emits a step that calls `work` for each character, on the floats in the rows `inputs`. It gives the first of the
/// `outputs` rows. If `is_pure`, the results depend on the inputs alone.
pub fn callback(code: &Emitter, inputs: &[u32], outputs: usize, is_pure: bool, work: Arc<Work>) -> u32 {
    let first = code.allocate(outputs);
    let inputs = inputs.iter().map(|row| row * LANES as u32).collect();
    let outputs = (first..first + outputs as u32).map(|row| row * LANES as u32).collect();
    match is_pure {
        true => code.step(Callback::<true> { inputs, outputs, work }),
        false => code.step(Callback::<false> { inputs, outputs, work }),
    }
    first
}

type ArrayWork = dyn Fn(&[f32], &mut [f32], LaneAssets<'_>) + Send + Sync;

/// Emits a pure [`callback`]. `work` gets the inputs' floats, each clamped to ±1e12, and writes `outputs` floats.
pub fn per_lane(code: &Emitter, inputs: Vec<Wire>, outputs: usize, work: Box<ArrayWork>) -> Vec<Float> {
    let rows = Vec::from_iter(inputs.iter().flat_map(|wire| wire.row..wire.row + wire.ty.width() as u32));
    let count = rows.len();
    debug_assert!(outputs <= MAX_FLOATS && count <= MAX_FLOATS);
    let on_arrays = move |mut operands: Operands<'_>| {
        let mut inputs = [0.0; MAX_FLOATS];
        let mut results = [0.0; MAX_FLOATS];
        for (input, x) in inputs.iter_mut().zip(operands.inputs()) {
            *input = if x.abs() <= 1e12 { x } else { bounded(x) };
        }
        work(&inputs[..count], &mut results[..outputs], operands.assets);
        operands.set_outputs(0, results.iter().copied());
    };
    (callback(code, &rows, outputs, true, Arc::new(on_arrays))..).take(outputs).map(Float::at).collect()
}

#[cold]
fn bounded(x: f32) -> f32 {
    if x.is_nan() { 0.0 } else { x.clamp(-1e12, 1e12) }
}

impl<const IS_PURE: bool> Callback<IS_PURE> {
    #[inline(never)]
    fn call(&self, rows: &mut [Row], active: usize, host: &HostContext<'_>) {
        let Self { inputs, outputs, work } = self;
        for lane in 0..active {
            let floats = &mut bytemuck::cast_slice_mut(rows)[lane..];
            work(Operands { floats, inputs, outputs, assets: LaneAssets(host.takes, host.first + lane) });
        }
    }
}

impl<const IS_PURE: bool> Step for Callback<IS_PURE> {
    const IS_PURE: bool = IS_PURE;

    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.inputs.iter_mut().for_each(|float| visit_float(float, Access::Read(1), visit));
        self.outputs.iter_mut().for_each(|float| visit_float(float, Access::Write(1), visit));
    }

    fn packing(&self) -> Packing {
        Packing::Spread
    }

    fn spread(&self, packer: &mut dyn Packer) {
        let rows = Vec::from_iter(self.inputs.iter().map(|float| float / LANES as u32));
        let inputs = packer.locate(&rows);
        let first = packer.allocate(self.outputs.len().div_ceil(LANES));
        for (index, float) in self.outputs.iter().enumerate() {
            packer.place(float / LANES as u32, first + (index / LANES) as u32, index % LANES);
        }
        let outputs = (first * LANES as u32..).take(self.outputs.len()).collect();
        packer.push(boxed(Self { inputs, outputs, work: Arc::clone(&self.work) }));
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        self.call(frame.rows.rows, frame.active, frame.host);
    }
}
