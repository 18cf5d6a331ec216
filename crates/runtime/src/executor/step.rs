//! The units of a frame's work.

use std::any::{Any, TypeId};

use kinerig_anim::Take;
use kinerig_expr::Code;
use kinerig_math::{InstructionSet, LANES, Lane, Lane8, Lane8Task, PrefetchRange, Row, Rows};

use crate::ground::Ground;
use crate::world::RayFrame;

/// The takes that characters have been given.
pub trait Takes {
    /// The one with this id that a character of the group holds for an asset input.
    fn find(&self, character: usize, input: usize, id: [f32; 2]) -> Option<&Take>;
}

/// What is borrowed for one pass.
#[derive(Clone, Copy, Default)]
pub struct HostContext<'a> {
    /// The host's ground, if it gave one, and the place in the crowd of each character of the group.
    pub ground: Option<(&'a dyn Ground, &'a [usize])>,
    /// One for each character of the group, or none if all are [level](RayFrame::is_level).
    pub ray_frames: &'a [RayFrame],
    pub takes: Option<&'a dyn Takes>,
    /// The character of the group that is in lane 0.
    pub first: usize,
}

/// What a step works on.
pub struct Frame<'a, L: Lane> {
    pub rows: Rows<'a, L>,
    /// How many characters there are, from lane 0 up. A step that works on each in turn can leave the other lanes out.
    pub active: usize,
    pub host: &'a HostContext<'a>,
}

/// What a step does with an operand, and its number of rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read(usize),
    Write(usize),
}

/// Takes the first row of an operand, which it may renumber.
pub type Visit<'a> = dyn FnMut(&mut u32, Access) + 'a;

/// Visits the row of a float, given its index among the floats of all rows.
pub fn visit_float(index: &mut u32, access: Access, visit: &mut Visit<'_>) {
    let mut row = *index / LANES as u32;
    visit(&mut row, access);
    *index = row * LANES as u32 + *index % LANES as u32;
}

/// How a step uses the lanes when one character runs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Packing {
    /// Each lane does one step of this type and key. Such a step is pure.
    Shared(String),
    /// It runs alone, with its operands in every lane, since a lane that differed could keep its loops running.
    EveryLane,
    /// It spreads its own work over the lanes, in [`Step::spread`].
    Spread,
}

/// The linker, as a step sees it that spreads itself over the lanes. It maps the rows of the step's draft to the lanes
/// of packed rows.
pub trait Packer {
    /// Packed rows that hold, in each lane, the `width` rows from the one that `lanes` gives. Other lanes hold anything.
    fn read(&mut self, lanes: [Option<u32>; LANES], width: usize) -> u32;
    /// For each of these rows, the index of a float that holds it among those of all packed rows.
    fn locate(&mut self, rows: &[u32]) -> Vec<u32>;
    fn allocate(&mut self, width: usize) -> u32;
    /// Says where the next step leaves a row of the draft.
    fn place(&mut self, row: u32, packed_row: u32, lane: usize);
    fn push(&mut self, step: Box<dyn Batch>);
}

/// Work on rows, written once for every instruction set, for a crowd and for one character. It is for steps with a
/// varying number of operands. The others are a [`kernel!`](super::kernel).
pub trait Step: Clone + Send + Sync + 'static {
    /// Whether it may run at bind: its results depend on its operands alone.
    const IS_PURE: bool = true;

    /// Visits all that it reads, and then all that it writes.
    fn visit(&mut self, visit: &mut Visit<'_>);

    fn packing(&self) -> Packing;

    /// See [`Packing::Spread`].
    fn spread(&self, _: &mut dyn Packer) {}

    /// Smaller steps that do the same work, if it is they that should be packed.
    fn parts(&self) -> Option<Vec<Box<dyn Batch>>> {
        None
    }

    /// Moves further steps to the end of a batch. A type whose steps can be merged does that here.
    fn extend_batch(batch: &mut Vec<Self>, steps: &mut Vec<Self>) {
        batch.append(steps);
    }

    /// Must be `#[inline(always)]`, as must all that it calls.
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>);
}

impl Step for Code {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.visit_rows(&mut |row, writes| visit(row, if writes { Access::Write(1) } else { Access::Read(1) }));
    }

    fn packing(&self) -> Packing {
        Packing::Shared(self.operations())
    }

    fn parts(&self) -> Option<Vec<Box<dyn Batch>>> {
        Some(self.each_instruction().map(boxed).collect())
    }

    fn extend_batch(batch: &mut Vec<Self>, steps: &mut Vec<Self>) {
        for mut step in steps.drain(..) {
            if !batch.last_mut().is_some_and(|last| last.append(&mut step)) {
                batch.push(step);
            }
        }
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        Code::run(self, &mut frame.rows);
    }
}

/// Values as one text, which is equal only if they are.
pub fn debug_text(values: &[&dyn std::fmt::Debug]) -> String {
    if values.is_empty() { String::new() } else { format!("{values:?}") }
}

/// What the batches of a pass share.
pub struct BatchContext<'a> {
    pub rows: &'a mut [Row],
    pub set: InstructionSet,
    pub active: usize,
    pub host: &'a HostContext<'a>,
    pub prefetch: PrefetchRange,
}

/// Steps of one type in a row: one indirect call serves them all, and the processor overlaps their latencies. Until the
/// linker merges batches, each has one step.
pub trait Batch: Any + Send + Sync {
    /// The type of its steps, and whatever else they must share to be in one batch.
    fn kind(&self) -> (TypeId, &str);
    fn visit(&mut self, visit: &mut Visit<'_>);
    fn packing(&self) -> Packing;
    fn spread(&self, packer: &mut dyn Packer);
    fn parts(&self) -> Option<Vec<Box<dyn Batch>>>;
    /// A new batch with a copy of its first step.
    fn copy_of_first(&self) -> Box<dyn Batch>;
    /// Takes the steps of `other` if it is a batch of the same type, and says whether it did.
    fn absorb(&mut self, other: &mut dyn Any) -> bool;
    fn run(&self, context: &mut BatchContext<'_>);
    fn link(self: Box<Self>) -> LinkedBatch;
}

/// The code of a batch.
pub(super) trait Routine: Send + Sync {
    fn run(&self, operands: &[u32], context: &mut BatchContext<'_>);
}

/// A batch that the linker has finished with.
pub struct LinkedBatch {
    pub(super) routine: Box<dyn Routine>,
    /// For a kernel, the first row of each operand of each step.
    pub operands: Box<[u32]>,
}

impl LinkedBatch {
    #[inline(always)]
    pub(super) fn run(&self, context: &mut BatchContext<'_>) {
        self.routine.run(&self.operands, context);
    }
}

/// A batch of one step.
pub fn boxed<S: Step>(step: S) -> Box<dyn Batch> {
    Box::new(vec![step])
}

impl<S: Step> Batch for Vec<S> {
    fn kind(&self) -> (TypeId, &str) {
        (TypeId::of::<S>(), "")
    }

    fn visit(&mut self, visit: &mut Visit<'_>) {
        for step in self {
            step.visit(visit);
        }
    }

    fn packing(&self) -> Packing {
        self[0].packing()
    }

    fn spread(&self, packer: &mut dyn Packer) {
        self[0].spread(packer);
    }

    fn parts(&self) -> Option<Vec<Box<dyn Batch>>> {
        self[0].parts()
    }

    fn copy_of_first(&self) -> Box<dyn Batch> {
        boxed(self[0].clone())
    }

    fn absorb(&mut self, other: &mut dyn Any) -> bool {
        let Some(steps) = other.downcast_mut::<Self>() else { return false };
        S::extend_batch(self, steps);
        true
    }

    fn run(&self, context: &mut BatchContext<'_>) {
        Routine::run(self, &[], context);
    }

    fn link(self: Box<Self>) -> LinkedBatch {
        LinkedBatch { routine: self, operands: Box::default() }
    }
}

impl<S: Step> Routine for Vec<S> {
    fn run(&self, _: &[u32], context: &mut BatchContext<'_>) {
        struct Task<'a, 'b, S>(&'a Vec<S>, &'a mut BatchContext<'b>);
        impl<S: Step> Lane8Task for Task<'_, '_, S> {
            #[inline(always)]
            fn run<L: Lane8>(self) {
                let Task(steps, context) = self;
                let mut frame =
                    Frame::<L> { rows: Rows { rows: context.rows }, active: context.active, host: context.host };
                let mut prefetch = context.prefetch;
                for step in steps {
                    prefetch.advance();
                    step.run(&mut frame);
                }
                context.prefetch = prefetch;
            }
        }
        context.set.run8(Task(self, context));
    }
}
