//! Steps that call a kernel. Only the loop that runs them is compiled for each kernel, since there are hundreds.

use std::any::{Any, TypeId};
use std::sync::Arc;

use kinerig_math::{Lane, Lane8, Lane8Task, Rows};

use super::emit::Emitter;
use super::slot::Slots;
use super::step::{Access, Batch, BatchContext, LinkedBatch, Packer, Packing, Routine, Visit};

/// A pure function of slots.
pub trait Kernel: Clone + Send + Sync + 'static {
    type In: Slots;
    type Out: Slots;

    fn run<L: Lane>(&self, input: <Self::In as Slots>::Value<L>) -> <Self::Out as Slots>::Value<L>;
}

impl Emitter {
    /// Emits a call. Only calls whose `settings` are equal share a batch or a vector.
    #[inline]
    pub fn apply<K: Kernel>(&self, kernel: K, settings: String, mut input: K::In) -> K::Out {
        let mut output = self.allocate_slots::<K::Out>();
        self.call(
            Box::new(Compiled(kernel)),
            TypeId::of::<K>(),
            settings,
            K::In::COUNT + K::Out::COUNT,
            [&mut input, &mut output],
        );
        output
    }

    #[inline(never)]
    fn allocate_slots<S: Slots>(&self) -> S {
        S::allocate(&mut |width| self.allocate(width))
    }

    fn call(
        &self,
        routine: Box<dyn KernelRoutine>,
        kernel: TypeId,
        settings: String,
        count: usize,
        [input, output]: [&mut dyn AnySlots; 2],
    ) {
        let mut visit = |visit: &mut Visit<'_>| {
            input.visit_rows(visit, Access::Read);
            output.visit_rows(visit, Access::Write);
        };
        let mut operands = Vec::with_capacity(count);
        visit(&mut |row, _| operands.push(*row));
        let mut signatures = self.signatures.borrow_mut();
        let signature = signatures.entry((kernel, settings.clone())).or_insert_with(|| {
            let mut accesses = Vec::with_capacity(count);
            visit(&mut |_, access| accesses.push(access));
            Arc::new(Signature { routine, kernel, settings, accesses })
        });
        let signature = Arc::clone(signature).downcast().expect("only signatures are kept");
        self.push(Box::new(Calls { signature, operands }), true);
    }
}

trait AnySlots {
    fn visit_rows(&mut self, visit: &mut Visit<'_>, access: fn(usize) -> Access);
}

impl<S: Slots> AnySlots for S {
    fn visit_rows(&mut self, visit: &mut Visit<'_>, access: fn(usize) -> Access) {
        self.visit(visit, access);
    }
}

struct Signature {
    routine: Box<dyn KernelRoutine>,
    kernel: TypeId,
    settings: String,
    /// One for each operand.
    accesses: Vec<Access>,
}

/// A batch of calls of one kernel, with the same settings.
struct Calls {
    signature: Arc<Signature>,
    /// The first row of each operand of each call.
    operands: Vec<u32>,
}

impl Batch for Calls {
    fn kind(&self) -> (TypeId, &str) {
        (self.signature.kernel, &self.signature.settings)
    }

    fn visit(&mut self, visit: &mut Visit<'_>) {
        for (row, &access) in self.operands.iter_mut().zip(self.signature.accesses.iter().cycle()) {
            visit(row, access);
        }
    }

    fn packing(&self) -> Packing {
        Packing::Shared(self.signature.settings.clone())
    }

    fn spread(&self, _: &mut dyn Packer) {}

    fn parts(&self) -> Option<Vec<Box<dyn Batch>>> {
        None
    }

    fn copy_of_first(&self) -> Box<dyn Batch> {
        let operands = self.operands[..self.signature.accesses.len()].to_vec();
        Box::new(Self { signature: Arc::clone(&self.signature), operands })
    }

    fn absorb(&mut self, other: &mut dyn Any) -> bool {
        let Some(other) = other.downcast_mut::<Self>().filter(|other| other.kind() == self.kind()) else {
            return false;
        };
        self.operands.append(&mut other.operands);
        true
    }

    fn run(&self, context: &mut BatchContext<'_>) {
        self.signature.routine.run(&self.operands, context);
    }

    fn link(self: Box<Self>) -> LinkedBatch {
        LinkedBatch { routine: self.signature.routine.copy(), operands: self.operands.into() }
    }
}

trait KernelRoutine: Routine {
    fn copy(&self) -> Box<dyn Routine>;
}

struct Compiled<K>(K);

impl<K: Kernel> KernelRoutine for Compiled<K> {
    fn copy(&self) -> Box<dyn Routine> {
        Box::new(Self(self.0.clone()))
    }
}

impl<K: Kernel> Routine for Compiled<K> {
    fn run(&self, operands: &[u32], context: &mut BatchContext<'_>) {
        context.set.run8(Call { kernel: &self.0, operands, context });
    }
}

struct Call<'a, 'b, K> {
    kernel: &'a K,
    operands: &'a [u32],
    context: &'a mut BatchContext<'b>,
}

impl<K: Kernel> Lane8Task for Call<'_, '_, K> {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        let Self { kernel, mut operands, context } = self;
        let mut rows = Rows::<L> { rows: context.rows };
        let mut prefetch = context.prefetch;
        while let Some((own, later)) = operands.split_at_checked(K::In::COUNT + K::Out::COUNT) {
            prefetch.advance();
            let value = kernel.run::<L>(K::In::from_rows(own, 0).get(&rows));
            K::Out::from_rows(own, K::In::COUNT).set(&mut rows, value);
            operands = later;
        }
        context.prefetch = prefetch;
    }
}
