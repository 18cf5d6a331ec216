//! The units of a frame's work.

use std::any::Any;

use kinerig_anim::Take;
use kinerig_expr::Code;
use kinerig_math::{InstructionSet, Lane, LaneTask, Prefetch, Rows, WideRow};

use super::slot::Slots;
use crate::ground::Ground;

/// The takes that characters have been given.
pub trait Takes {
    /// The one with this id that a lane's character holds for an asset input.
    fn find(&self, lane: usize, input: usize, id: [f32; 2]) -> Option<&Take>;
}

/// What is borrowed for one pass.
#[derive(Default)]
pub struct HostContext<'a> {
    /// The host's ground, if it gave one, and the place in the crowd of each lane's character.
    pub ground: Option<(&'a dyn Ground, &'a [usize])>,
    pub takes: Option<&'a dyn Takes>,
}

/// What a step works on.
pub struct Frame<'a, L: Lane> {
    pub rows: Rows<'a, L>,
    /// The lanes that hold a character, from lane 0 up. The rest copy lane 0, and their results are dropped.
    pub active: usize,
    pub host: &'a HostContext<'a>,
}

/// Takes a row, which it may renumber, and whether the step writes it.
pub type Visit<'a> = dyn FnMut(&mut u32, bool) + 'a;

/// Work on rows, written once for every lane type. Most steps are a [`kernel!`]; those with a varying number of
/// operands implement this themselves.
pub trait Step: Sized + Send + Sync + 'static {
    /// Whether it may run at bind: its results depend on its operands alone.
    const IS_PURE: bool = true;

    /// Visits a row of each value that it reads or writes.
    fn visit(&mut self, visit: &mut Visit<'_>);

    /// Moves further steps to the end of a batch. A type whose steps can be merged does that here.
    fn extend_batch(batch: &mut Vec<Self>, steps: &mut Vec<Self>) {
        batch.append(steps);
    }

    /// Must be `#[inline(always)]`, as must all that it calls.
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>);
}

impl Step for Code {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.visit_rows(visit);
    }

    fn extend_batch(batch: &mut Vec<Self>, steps: &mut Vec<Self>) {
        for mut step in steps.drain(..) {
            if !batch.last_mut().is_some_and(|last| last.append(&mut step)) {
                batch.push(step);
            }
        }
    }

    #[inline(always)]
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        Code::run(self, &mut frame.rows);
    }
}

/// A pure function of slots.
pub trait Kernel: Send + Sync + 'static {
    type In: Slots;
    type Out: Slots;

    fn run<L: Lane>(&self, input: <Self::In as Slots>::Value<L>) -> <Self::Out as Slots>::Value<L>;
}

pub(super) struct Call<K: Kernel> {
    pub kernel: K,
    pub input: K::In,
    pub output: K::Out,
}

impl<K: Kernel> Step for Call<K> {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.input.each_row(&mut |row| visit(row, false));
        self.output.each_row(&mut |row| visit(row, true));
    }

    #[inline(always)]
    fn run<L: Lane>(&self, frame: &mut Frame<'_, L>) {
        let value = self.kernel.run::<L>(self.input.get(&frame.rows));
        self.output.set(&mut frame.rows, value);
    }
}

/// A [`Frame`] of any wide lane type.
pub struct Group<'a> {
    pub rows: &'a mut [WideRow],
    pub constants: &'a [f32],
    pub active: usize,
    pub host: &'a HostContext<'a>,
    pub prefetch: &'a mut Prefetch,
}

/// Steps of one type in a row: one indirect call serves them all, and the processor overlaps their latencies.
pub trait Batch: Any + Send + Sync {
    fn visit(&mut self, visit: &mut Visit<'_>);
    /// Appends `other` if it is of the same type, else gives it back.
    fn absorb(&mut self, other: Box<dyn Batch>) -> Option<Box<dyn Batch>>;
    fn run_scalar(&self, set: InstructionSet, rows: &mut [f32], host: &HostContext<'_>);
    fn run_wide(&self, set: InstructionSet, group: Group<'_>);
}

impl<S: Step> Batch for Vec<S> {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        self.iter_mut().for_each(|step| step.visit(visit));
    }

    fn absorb(&mut self, mut other: Box<dyn Batch>) -> Option<Box<dyn Batch>> {
        match (other.as_mut() as &mut dyn Any).downcast_mut::<Self>() {
            Some(steps) => S::extend_batch(self, steps),
            None => return Some(other),
        }
        None
    }

    fn run_scalar(&self, set: InstructionSet, rows: &mut [f32], host: &HostContext<'_>) {
        set.run_scalar(
            #[inline(always)]
            move || {
                let mut frame = Frame::<f32> { rows: Rows { rows, constants: &[] }, active: 1, host };
                for step in self {
                    step.run(&mut frame);
                }
            },
        );
    }

    fn run_wide(&self, set: InstructionSet, group: Group<'_>) {
        struct Task<'a, S>(&'a [S], Group<'a>);
        impl<S: Step> LaneTask for Task<'_, S> {
            #[inline(always)]
            fn run<L: Lane<Row = WideRow>>(self) {
                let Task(steps, Group { rows, constants, active, host, prefetch }) = self;
                let mut frame = Frame::<L> { rows: Rows { rows, constants }, active, host };
                for step in steps {
                    prefetch.advance();
                    step.run(&mut frame);
                }
            }
        }
        set.run(Task(self, group));
    }
}
