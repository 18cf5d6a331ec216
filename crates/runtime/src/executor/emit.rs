//! Collects the steps of one pass.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use kinerig_anim::Value;
use kinerig_expr::{Bytecode, Lowered, Register};
use kinerig_math::{Affine, InstructionSet, PrefetchRange, Q, Row, Rows};

use super::slot::{Quat, Slot, Typed, Vec3, Wire};
use super::step::{Access, Batch, BatchContext, HostContext, Step, boxed};

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Constant,
    /// Read from this offset in a character's data.
    Load(u32),
    /// Written by the step with this index.
    Step(u32),
}

/// One value: `width` consecutive virtual rows.
pub struct Allocation {
    pub first: u32,
    pub width: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreKind {
    /// Part of the pose, blended by the stage's weight.
    Channel,
    /// Read by the host.
    Output,
    /// State, or a wire to a later stage: dropped unless a step that is kept loads it.
    Internal,
    /// Read only by tools. Steps that nothing else needs count towards no operator's cost.
    Reading,
}

/// Tells the profiler which operator emitted a step, and whether the step may be repeated to time it.
#[derive(Clone, Copy)]
pub struct ProfileTag {
    pub operator: Option<usize>,
    pub is_pure: bool,
}

pub struct Store {
    pub wire: Wire,
    pub offset: u32,
    pub kind: StoreKind,
}

/// The values, steps and stores of one pass, before linking.
#[derive(Default)]
pub struct Draft {
    pub values: Vec<Allocation>,
    /// For each row, the index of its value.
    value_of_row: Vec<u32>,
    /// Each row's value in the rest pose: every step runs once as it is emitted.
    pub at_rest: Vec<f32>,
    pub steps: Vec<Box<dyn Batch>>,
    /// One for each step.
    pub profile_tags: Vec<ProfileTag>,
    pub stores: Vec<Store>,
}

impl Draft {
    /// Adds a value, and gives its first row.
    pub fn allocate(&mut self, width: usize, origin: Origin) -> u32 {
        let first = self.value_of_row.len();
        self.value_of_row.resize(first + width, self.values.len() as u32);
        self.at_rest.resize(first + width, 0.0);
        self.values.push(Allocation { first: first as u32, width, origin });
        first as u32
    }

    /// The index of the value that a row is part of.
    #[inline]
    pub fn index_of(&self, row: u32) -> usize {
        self.value_of_row[row as usize] as usize
    }

    #[inline]
    pub fn value(&self, row: u32) -> &Allocation {
        &self.values[self.index_of(row)]
    }
}

/// Where a step runs as it is emitted. It has rows for that step's operands alone, since a row is eight times as large as
/// the one float that is kept of it.
#[derive(Default)]
struct Scratch {
    rows: Vec<Row>,
    /// The step's operands, as rows of the draft.
    operands: Vec<u32>,
    /// For each row of the draft that the step writes, one more than its index here. An expression reads those again.
    places: Vec<u32>,
}

impl Scratch {
    /// Runs a step on the rows' values at rest, and keeps its results there.
    fn run(&mut self, step: &mut dyn Batch, at_rest: &mut [f32]) {
        let Self { rows, operands, places } = self;
        places.resize(at_rest.len(), 0);
        step.visit(&mut |row, access| {
            let (Access::Read(width) | Access::Write(width)) = access;
            let own = *row as usize;
            operands.push(*row);
            *row = places.get(own).and_then(|place| place.checked_sub(1)).unwrap_or(rows.len() as u32);
            if *row as usize == rows.len() {
                rows.extend(at_rest[own..][..width].iter().map(|&float| Row::splat(float)));
            }
            if access == Access::Write(1) {
                places[own] = *row + 1;
            }
        });
        let host = &HostContext::default();
        let prefetch = PrefetchRange::default();
        step.run(&mut BatchContext { rows, set: InstructionSet::best(), active: 1, host, prefetch });
        let mut originals = operands.drain(..);
        step.visit(&mut |row, access| {
            let own = originals.next().unwrap_or_default() as usize;
            if let Access::Write(width @ 1..) = access {
                at_rest[own..][..width]
                    .iter_mut()
                    .zip(&rows[*row as usize..])
                    .for_each(|(float, row)| *float = row.0[0]);
                places[own] = 0;
            }
            *row = own as u32;
        });
        rows.clear();
        rows.shrink_to(256);
    }
}

/// The most rows that a [`Slot`] has.
const MAX_WIDTH: usize = 12;

type FactoredRotation = (Q<f32>, Quat, Q<f32>);

/// Builds one pass. Rows are virtual until the compiler's linker packs them.
#[derive(Default)]
pub struct Emitter {
    pub draft: RefCell<Draft>,
    /// The operator that is emitting.
    pub operator: Cell<Option<usize>>,
    /// Rotations known to be `left · operand · right` with constant `left` and `right`. A further constant factor is
    /// folded into those, and costs no step.
    pub factored_rotations: RefCell<HashMap<Quat, FactoredRotation>>,
    /// Maps a quaternion to another that differs at most in sign. A kernel that ignores the sign reads that one, so the
    /// step that chose the sign can be dropped.
    pub sign_aliases: RefCell<HashMap<Quat, Quat>>,
    /// Vectors known to be a constant matrix times an operand.
    pub factored_vectors: RefCell<HashMap<Vec3, (Affine<f32>, Vec3)>>,
    /// By kernel and settings.
    pub(super) signatures: RefCell<HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>>,
    scratch: RefCell<Scratch>,
}

impl Emitter {
    /// Rows for the next [`Emitter::step`] to write.
    pub fn allocate(&self, width: usize) -> u32 {
        self.draft.borrow_mut().allocate(width, Origin::Constant)
    }

    fn allocate_with(&self, floats: &[f32], origin: Origin) -> u32 {
        let draft = &mut *self.draft.borrow_mut();
        let first = draft.allocate(floats.len(), origin);
        draft.at_rest[first as usize..].copy_from_slice(floats);
        first
    }

    /// The first of consecutive rows that hold constants.
    pub fn constants(&self, floats: &[f32]) -> u32 {
        self.allocate_with(floats, Origin::Constant)
    }

    pub fn constant<S: Slot>(&self, value: S::Value<f32>) -> S {
        let mut floats = [0.0; MAX_WIDTH];
        S::at(0).set(&mut Rows::<f32> { rows: &mut floats }, value);
        S::at(self.constants(&floats[..S::WIDTH]))
    }

    fn floats_at_rest(&self, first: u32) -> [f32; MAX_WIDTH] {
        let rows = &self.draft.borrow().at_rest[first as usize..];
        std::array::from_fn(|index| rows.get(index).copied().unwrap_or(0.0))
    }

    pub fn constant_wire(&self, value: Value) -> Wire {
        Wire { row: self.constants(value.floats()), ty: value.ty() }
    }

    /// The value at `offset` in the character's data when the pass starts.
    pub fn load(&self, offset: u32, at_rest: Value) -> Wire {
        Wire { row: self.allocate_with(at_rest.floats(), Origin::Load(offset)), ty: at_rest.ty() }
    }

    /// Writes to the character's data. Every load of the pass sees the data as it was before.
    pub fn store(&self, wire: Wire, offset: u32, kind: StoreKind) {
        self.draft.borrow_mut().stores.push(Store { wire, offset, kind });
    }

    pub fn is_constant(&self, row: u32) -> bool {
        self.draft.borrow().value(row).origin == Origin::Constant
    }

    /// Whether a row starts the value that is loaded from this offset.
    pub fn is_loaded_from(&self, row: u32, offset: u32) -> bool {
        self.draft.borrow().value(row).origin == Origin::Load(offset)
    }

    /// Its value in the rest pose, with default inputs.
    pub fn at_rest<S: Slot>(&self, slot: S) -> S::Value<f32> {
        S::at(0).get(&Rows::<f32> { rows: &mut self.floats_at_rest(slot.row()) })
    }

    pub fn wire_at_rest(&self, wire: Wire) -> Value {
        let value = Value::from_floats(wire.ty, &self.floats_at_rest(wire.row));
        if value.floats().iter().all(|x| x.is_finite()) { value } else { wire.ty.zero() }
    }

    /// Its value, if that never changes.
    pub fn known<S: Slot>(&self, slot: S) -> Option<S::Value<f32>> {
        self.is_constant(slot.row()).then(|| self.at_rest(slot))
    }

    pub fn zero<S: Typed>(&self) -> S {
        S::at(self.constant_wire(S::TYPE.zero()).row)
    }

    /// Adds a step, or folds it away if all that it reads is constant.
    pub fn step<S: Step>(&self, step: S) {
        self.push(boxed(step), S::IS_PURE);
    }

    pub(super) fn push(&self, mut step: Box<dyn Batch>, is_pure: bool) {
        let draft = &mut *self.draft.borrow_mut();
        let mut varies = !is_pure;
        step.visit(&mut |row, access| {
            varies |= matches!(access, Access::Read(_)) && draft.value(*row).origin != Origin::Constant;
        });
        if is_pure {
            self.scratch.borrow_mut().run(&mut *step, &mut draft.at_rest);
        }
        if varies {
            step.visit(&mut |row, access| {
                if let Access::Write(_) = access {
                    let value = draft.index_of(*row);
                    draft.values[value].origin = Origin::Step(draft.steps.len() as u32);
                }
            });
            draft.steps.push(step);
            draft.profile_tags.push(ProfileTag { operator: self.operator.get(), is_pure });
        }
    }

    /// Runs an expression on the VM, unless it is a plain wire.
    pub fn expression(&self, bytecode: &Bytecode, inputs: &[Wire]) -> Wire {
        if let Some(input) = bytecode.as_wire() {
            return inputs[input];
        }
        let known = |input: usize| self.is_constant(inputs[input].row).then(|| self.wire_at_rest(inputs[input]));
        let lowered = Lowered::new(bytecode, known);
        let result = Wire { row: self.allocate(bytecode.ty().width()), ty: bytecode.ty() };
        let temporaries = self.allocate(lowered.temporaries());
        self.step(lowered.assign_rows(|register| match register {
            Register::Constant(value) => self.constants(&[value]),
            Register::Input { input, component } => inputs[input].row + component as u32,
            Register::Temporary(index) => temporaries + index as u32,
            Register::Result(component) => result.row + component as u32,
        }));
        result
    }
}
