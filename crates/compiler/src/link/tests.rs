//! The linker, on three tiny step types and against a plain interpreter.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashSet;
use kinerig_anim::Value;
use kinerig_math::{InstructionSet, LANES, Lane8, Random};
use kinerig_runtime::executor::transfer::PADDING;
use kinerig_runtime::executor::{
    Access, AddedJoints, Emitter, Executor, Float, Frame, HostContext, Linked, Packing, Slot, Step, StoreKind, Typed,
    Visit, kernel,
};

use super::{PassGraph, link};

kernel! {
    /// Not commutative, so that exchanged operands show.
    fn mix(a: Float, b: Float) -> Float {
        a * L::splat(0.75) - b * L::splat(0.25)
    }
}

fn plain_mix(a: f32, b: f32) -> f32 {
    a * 0.75 - b * 0.25
}

/// Has two results, of three rows and of one. It reads `a` and `b` again after each write, so it goes wrong if a
/// result shares a row with an operand.
#[derive(Clone)]
struct Split {
    a: u32,
    b: u32,
    vector: u32,
    scalar: u32,
}

impl Step for Split {
    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.a, Access::Read(1));
        visit(&mut self.b, Access::Read(1));
        visit(&mut self.vector, Access::Write(3));
        visit(&mut self.scalar, Access::Write(1));
    }

    fn packing(&self) -> Packing {
        Packing::Shared(String::new())
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        let rows = &mut frame.rows;
        rows.set(self.scalar, (rows.get(self.a) + rows.get(self.b)) * L::splat(0.5));
        rows.set(self.vector, rows.get(self.b));
        rows.set(self.vector + 1, rows.get(self.a));
        rows.set(self.vector + 2, L::splat(1.0) - rows.get(self.b));
    }
}

fn split(code: &Emitter, a: Float, b: Float) -> [Float; 4] {
    let vector = code.allocate(3);
    let scalar = code.allocate(1);
    code.step(Split { a: a.row(), b: b.row(), vector, scalar });
    [scalar, vector, vector + 1, vector + 2].map(Float::at)
}

fn plain_split(a: f32, b: f32) -> [f32; 4] {
    [(a + b) * 0.5, b, a, 1.0 - b]
}

/// An impure step with no operands, which gives how often it has run.
#[derive(Clone)]
struct CountRuns {
    runs: Arc<AtomicU32>,
    result: u32,
}

impl Step for CountRuns {
    const IS_PURE: bool = false;

    fn visit(&mut self, visit: &mut Visit<'_>) {
        visit(&mut self.result, Access::Write(1));
    }

    fn packing(&self) -> Packing {
        Packing::EveryLane
    }

    #[inline(always)]
    fn run<L: Lane8>(&self, frame: &mut Frame<'_, L>) {
        let runs = self.runs.fetch_add(1, Ordering::Relaxed) + 1;
        frame.rows.set(self.result, L::splat(runs as f32));
    }
}

fn load(code: &Emitter, offset: u32) -> Float {
    Float::at(code.load(offset, Value::Float(0.0)).row)
}

fn output(code: &Emitter, value: Float, offset: u32) {
    code.store(value.wire(), offset, StoreKind::Output);
}

fn link_passes(passes: Vec<Emitter>, loaded: &[u32], is_timed: bool) -> Linked {
    let added = AddedJoints { offset: 0, rest: Vec::new() };
    link(passes, added, HashSet::from_iter(loaded.iter().copied()), is_timed)
}

fn link_one(code: Emitter) -> Linked {
    link_passes(vec![code], &[], false)
}

fn run_frame(linked: &Linked, executor: &mut Executor, characters: &mut [&mut [f32]]) {
    let weights = vec![1.0; characters.len()];
    for pass in 0..linked.crowd.segments.len() {
        executor.run(linked, pass, characters, &weights, &HostContext::default());
    }
}

/// One character's data after a frame.
fn run<const N: usize>(linked: &Linked, data: [f32; N]) -> [f32; N] {
    let mut padded = [&data[..], &[0.0; PADDING]].concat();
    run_frame(linked, &mut Executor::new(linked), &mut [&mut padded[..]]);
    std::array::from_fn(|offset| padded[offset])
}

fn batches(linked: &Linked) -> usize {
    linked.crowd.segments.iter().flatten().map(|segment| segment.batches.len()).sum()
}

#[test]
fn steps_on_constants_fold_and_only_their_result_is_kept() {
    let code = Emitter::default();
    let first = mix(&code, code.constant(8.0), code.constant(4.0));
    let folded = mix(&code, first, code.constant(12.0));
    output(&code, mix(&code, folded, load(&code, 0)), 1);

    let linked = link_one(code);
    assert_eq!(linked.steps, 1);
    assert_eq!(Vec::from_iter(linked.crowd.constants.iter().map(|row| row.0)), [[0.75; LANES]]);
    assert_eq!(run(&linked, [1.0, 0.0]), [1.0, 0.3125]);
}

#[test]
fn constants_are_shared_between_passes_only_if_their_bits_are_equal() {
    let passes = [2.0, 0.0, -0.0, 2.0].map(|constant: f32| {
        let code = Emitter::default();
        output(&code, mix(&code, load(&code, 0), code.constant(constant)), 0);
        code
    });
    let linked = link_passes(passes.into(), &[], false);
    let bits = Vec::from_iter(linked.crowd.constants.iter().map(|constant| constant.0[0].to_bits()));
    assert_eq!(bits, [2.0, 0.0, -0.0].map(f32::to_bits));
}

#[test]
fn an_impure_step_does_not_fold_and_runs_once_in_each_frame() {
    let runs = Arc::new(AtomicU32::new(0));
    let code = Emitter::default();
    let count = Float::at(code.allocate(1));
    code.step(CountRuns { runs: Arc::clone(&runs), result: count.row() });
    output(&code, count, 0);
    output(&code, mix(&code, count, code.constant(0.0)), 1);

    let linked = link_one(code);
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_eq!(run(&linked, [0.0; 2]), [1.0, 0.75]);
    assert_eq!(run(&linked, [0.0; 2]), [2.0, 1.5]);
}

#[test]
fn steps_that_no_store_needs_are_dropped() {
    let code = Emitter::default();
    let input = load(&code, 0);
    let live = mix(&code, input, input);
    let [dead, ..] = split(&code, live, load(&code, 2));
    mix(&code, dead, code.constant(7.0));
    output(&code, live, 1);

    let linked = link_one(code);
    assert_eq!(linked.steps, 1);
    assert_eq!(linked.crowd.rows, 2);
    assert_eq!(run(&linked, [4.0, 0.0, 9.0]), [4.0, 2.0, 9.0]);
}

#[test]
fn an_internal_store_is_kept_only_if_something_live_loads_it() {
    let frame = |is_reader_live: bool, loaded: &[u32]| {
        let writer = Emitter::default();
        let input = load(&writer, 0);
        writer.store(mix(&writer, input, input).wire(), 1, StoreKind::Internal);
        let reader = Emitter::default();
        let wire = load(&reader, 1);
        if is_reader_live {
            output(&reader, wire, 2);
        }
        run(&link_passes(vec![writer, reader], loaded, false), [4.0, 0.0, 0.0])
    };
    assert_eq!(frame(true, &[]), [4.0, 2.0, 2.0]);
    assert_eq!(frame(false, &[1]), [4.0, 2.0, 0.0]);
    assert_eq!(frame(false, &[]), [4.0, 0.0, 0.0]);
}

#[test]
fn state_that_feeds_only_itself_is_dropped() {
    let steps = |is_read: bool| {
        let code = Emitter::default();
        let state = load(&code, 0);
        code.store(mix(&code, state, code.constant(1.0)).wire(), 0, StoreKind::Internal);
        if is_read {
            output(&code, state, 1);
        }
        link_one(code).steps
    };
    assert_eq!([true, false].map(steps), [1, 0]);
}

#[test]
fn a_step_runs_after_its_operands_even_if_that_splits_a_batch() {
    let code = Emitter::default();
    let input = load(&code, 3);
    let first = mix(&code, input, input);
    let [second, ..] = split(&code, first, input);
    let third = mix(&code, second, first);
    // The linker starts from the lowest offset, which here is the last step's.
    output(&code, third, 0);
    output(&code, second, 1);
    output(&code, first, 2);

    let linked = link_one(code);
    assert_eq!(batches(&linked), 3);
    assert_eq!(run(&linked, [0.0, 0.0, 0.0, 8.0]), [3.5, 6.0, 4.0, 8.0]);
}

#[test]
fn independent_steps_of_one_type_form_one_batch_unless_they_are_timed() {
    let count_batches = |is_timed: bool| {
        let code = Emitter::default();
        for offset in (0..10).step_by(2) {
            let input = load(&code, offset);
            output(&code, mix(&code, input, input), offset);
            output(&code, split(&code, input, input)[0], offset + 1);
        }
        batches(&link_passes(vec![code], &[], is_timed))
    };
    assert_eq!([false, true].map(count_batches), [2, 10]);
}

#[test]
fn one_character_runs_eight_like_chains_of_steps_as_one_with_no_shuffle() {
    let emit = || {
        let code = Emitter::default();
        for offset in 0..3 * LANES as u32 {
            let first = mix(&code, load(&code, offset), code.constant(offset as f32));
            output(&code, mix(&code, split(&code, first, first)[0], first), offset);
        }
        code
    };
    let linked = link_one(emit());
    let mut packed = PassGraph::new(emit().draft.into_inner(), &mut HashSet::default(), None).for_one_character();
    let mut results = 0;
    for batch in &mut packed.segments[0].batches {
        batch.visit(&mut |_, access| results += usize::from(matches!(access, Access::Write(_))));
    }
    // Three vectors, each through two steps of one result and one of two.
    assert_eq!(results, 3 * 4);
    let expected: [f32; 3 * LANES] = std::array::from_fn(|offset| plain_mix(8.0, offset as f32) * 0.5);
    assert_eq!(run(&linked, [8.0; 3 * LANES]), expected);
}

#[test]
fn a_step_that_only_a_reading_needs_counts_for_no_operator() {
    let code = Emitter::default();
    let input = load(&code, 0);
    code.operator.set(Some(5));
    let needed = mix(&code, input, input);
    output(&code, needed, 1);
    code.store(mix(&code, needed, input).wire(), 2, StoreKind::Reading);

    let linked = link_passes(vec![code], &[], true);
    let operators = Vec::from_iter(linked.crowd.segments[0][0].profile_tags.iter().map(|tag| tag.operator));
    assert_eq!(operators, [Some(5), None]);
    assert_eq!(run(&linked, [8.0, 0.0, 0.0]), [8.0, 4.0, 1.0]);
}

#[test]
fn a_row_is_reused_after_its_last_reader_and_not_before() {
    let code = Emitter::default();
    let input = load(&code, 0);
    let early = mix(&code, input, input);
    let late = (0..20).fold(early, |value, _| mix(&code, value, input));
    output(&code, mix(&code, late, early), 1);

    let linked = link_one(code);
    // `input` and `early` stay alive, and the chain takes turns in two more rows.
    assert_eq!(linked.crowd.rows, 4);
    let late = (0..20).fold(4.0, |value, _| plain_mix(value, 8.0));
    assert_eq!(run(&linked, [8.0, 0.0]), [8.0, plain_mix(late, 4.0)]);
}

/// Operands are indices into the values that the pass has produced so far.
#[derive(Clone, Copy)]
enum Instruction {
    Constant(f32),
    Load(usize),
    Mix(usize, usize),
    Split(usize, usize),
    Store(usize, usize, StoreKind),
}

/// A pass that stores to the next `stores` offsets from `first_offset`, and loads from those and from all below.
fn random_pass(random: &mut Random, first_offset: usize, stores: usize) -> Vec<Instruction> {
    let end = first_offset + stores;
    let mut pass = vec![Instruction::Load(0)];
    let mut values = 1;
    let mut offset = first_offset;
    while offset < end {
        // Recent operands make long chains, and old ones make values that live long.
        let [a, b] = [values.min(6), values].map(|reach: usize| values - 1 - random.below(reach));
        let (instruction, results) = match random.below(12) {
            0 => (Instruction::Constant(random.below(5) as f32), 1),
            1..4 => (Instruction::Load(random.below(end)), 1),
            4..7 => (Instruction::Mix(a, b), 1),
            7..9 => (Instruction::Split(b, a), 4),
            _ => {
                let kind = [StoreKind::Output, StoreKind::Channel, StoreKind::Internal][random.below(3)];
                offset += 1;
                (Instruction::Store(a, offset - 1, kind), 0)
            }
        };
        pass.push(instruction);
        values += results;
    }
    pass
}

fn emit(pass: &[Instruction]) -> Emitter {
    let code = Emitter::default();
    let mut values = Vec::<Float>::new();
    for &instruction in pass {
        match instruction {
            Instruction::Constant(value) => values.push(code.constant(value)),
            Instruction::Load(offset) => values.push(load(&code, offset as u32)),
            Instruction::Mix(a, b) => values.push(mix(&code, values[a], values[b])),
            Instruction::Split(a, b) => values.extend(split(&code, values[a], values[b])),
            Instruction::Store(value, offset, kind) => code.store(values[value].wire(), offset as u32, kind),
        }
    }
    code
}

/// Runs every instruction in order. Loads see the data as it was before the pass.
fn interpret(pass: &[Instruction], data: &mut [f32]) {
    let before = data.to_vec();
    let mut values = Vec::new();
    for &instruction in pass {
        match instruction {
            Instruction::Constant(value) => values.push(value),
            Instruction::Load(offset) => values.push(before[offset]),
            Instruction::Mix(a, b) => values.push(plain_mix(values[a], values[b])),
            Instruction::Split(a, b) => values.extend(plain_split(values[a], values[b])),
            Instruction::Store(value, offset, _) => data[offset] = values[value],
        }
    }
}

/// Links three random passes, and compares several frames of them with the interpreter in both forms.
fn assert_matches_interpreter(seed: u64, stores: usize, is_timed: bool) -> Linked {
    const INPUTS: usize = 4;
    const FRAMES: usize = 3;
    let mut random = Random(seed);
    let passes = [0, 1, 2].map(|index| random_pass(&mut random, INPUTS + index * stores, stores));
    let mut linked = link_passes(passes.iter().map(|pass| emit(pass)).collect(), &[], is_timed);
    linked.max_packed.fill(1);
    let initial = [(); LANES].map(|()| Vec::from_iter((0..INPUTS + 3 * stores + PADDING).map(|_| random.uniform())));

    let mut expected = initial.clone();
    for data in &mut expected {
        (0..FRAMES).flat_map(|_| &passes).for_each(|pass| interpret(pass, data));
    }
    let compare = |found: &[Vec<f32>], backend: &str| {
        for &instruction in passes.iter().flatten() {
            // An internal store may be dropped.
            let Instruction::Store(_, offset, StoreKind::Output | StoreKind::Channel) = instruction else { continue };
            for (found, expected) in found.iter().zip(&expected) {
                assert_eq!(found[offset], expected[offset], "seed {seed}, offset {offset}, {backend}");
            }
        }
    };

    let mut alone = initial.clone();
    let mut executor = Executor::new(&linked);
    for data in &mut alone {
        (0..FRAMES).for_each(|_| run_frame(&linked, &mut executor, &mut [&mut data[..]]));
    }
    compare(&alone, "packed");
    for set in InstructionSet::available() {
        let mut group = initial.clone();
        let mut wide = Executor::for_crowd(&linked, set);
        (0..FRAMES).for_each(|_| run_frame(&linked, &mut wide, &mut group.each_mut().map(Vec::as_mut_slice)));
        compare(&group, set.name());
    }
    linked
}

#[test]
fn random_graphs_give_the_values_of_an_interpreter() {
    for seed in 0..200 {
        assert_matches_interpreter(seed, 1 + seed as usize % 20, seed % 7 == 0);
    }
}

#[test]
fn a_graph_of_several_segments_gives_the_values_of_an_interpreter() {
    let linked = assert_matches_interpreter(1, 4000, false);
    assert!(linked.crowd.segments.iter().all(|segments| segments.len() > 1));
}
