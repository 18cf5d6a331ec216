//! Checking, scheduling and stages.

use kinerig_anim::{Error, Joint, Result, Skeleton, Transform};
use kinerig_math::Random;
use kinerig_runtime::executor::{Executor, HostContext};
use kinerig_runtime::{Program, StagePass};

use super::{assert_errors, rig_text};
use crate::document::Document;
use crate::{BindOptions, compile};

/// Compiles for the chain `hips`, `arm`, `hand` and the separate top joint `prop`, all at the origin.
fn compile_text(text: &str) -> Result<Program> {
    let joints = [("hips", None), ("arm", Some(0)), ("hand", Some(1)), ("prop", None)];
    let joints = joints.map(|(name, parent)| Joint::new(name, parent, Transform::IDENTITY));
    let skeleton = Skeleton::new(joints.into(), Vec::new())?;
    Ok(compile(&Document::parse("test.xml", text)?, Some(&skeleton), &BindOptions::default())?.0)
}

/// The rig has one input, the float `x`.
fn program(body: &str) -> Program {
    compile_text(&rig_text(&format!("<input name='x'/>{body}"))).unwrap()
}

#[track_caller]
fn assert_bind_errors(marked: &str, causes: &[&str]) -> Error {
    assert_errors(&rig_text(marked), causes, compile_text)
}

/// A character's data after some frames of every pass, at full weight.
fn run(program: &Program, x: f32, frames: usize) -> Vec<f32> {
    let mut data = program.layout.initial.clone();
    data[program.inputs[0].offset as usize] = x;
    data[program.offsets.dt as usize] = 0.1;
    let mut executor = Executor::new(&program.code);
    for pass in (0..frames).flat_map(|_| 0..program.code.crowd.segments.len()) {
        executor.run(&program.code, pass, &mut [&mut data[..]], &[1.0], &HostContext::default());
    }
    data
}

/// The first float of an output.
fn output(program: &Program, data: &[f32], name: &str) -> f32 {
    data[program.outputs.iter().find(|output| output.name == name).unwrap().offset as usize]
}

fn shuffled(random: &mut Random, mut elements: Vec<String>) -> String {
    (1..elements.len()).for_each(|index| elements.swap(index, random.below(index + 1)));
    elements.concat()
}

#[test]
fn random_graphs_of_wires_give_their_values_in_any_file_order() {
    for seed in 0..30 {
        let mut random = Random(seed);
        // Small whole numbers, so that every sum is exact.
        let mut expected = vec![3.0];
        let mut elements = vec!["<expr id='n0'>x</expr>".to_owned()];
        for node in 1..12 {
            let [a, b] = [(); 2].map(|()| random.below(node));
            expected.push(2.0 * expected[a] - expected[b] + node as f32);
            elements.push(format!("<expr id='n{node}'>2 * n{a} - n{b} + {node}</expr>"));
        }
        elements.extend((0..expected.len()).map(|node| format!("<output name='n{node}' value='n{node}'/>")));

        let program = program(&shuffled(&mut random, elements));
        let data = run(&program, 3.0, 1);
        let found = (0..expected.len()).map(|node| output(&program, &data, &format!("n{node}")));
        assert_eq!(Vec::from_iter(found), expected, "seed {seed}");
    }
}

#[test]
fn a_model_space_read_waits_for_the_writers_of_every_ancestor() {
    let elements = [
        "<target-translate joint='hips' offset='vec3(x, 0, 0)'/>",
        "<target-translate joint='arm' offset='vec3(10 * x, 0, 0)'/>",
        "<source-translate id='after' joint='hand' base='model'/>",
        "<source-translate id='before' joint='hand' base='model' read='input'/>",
        "<output name='after' value='after.position.x'/>",
        "<output name='before' value='before.position.x'/>",
    ];
    for seed in 0..20 {
        let program = program(&shuffled(&mut Random(seed), elements.map(String::from).into()));
        let data = run(&program, 2.0, 1);
        assert_eq!(["after", "before"].map(|name| output(&program, &data, name)), [22.0, 0.0], "seed {seed}");
    }
}

#[test]
fn writers_of_one_channel_run_from_the_lowest_layer_up() {
    let writers = [2, -1, 5, 0].map(|layer| format!("<target-translate joint='prop' layer='{layer}'/>"));
    let order = Vec::from_iter(program(&writers.concat()).driven.iter().map(|write| write.operator));
    assert_eq!(order, [1, 3, 0, 2]);
}

#[test]
fn a_cycle_is_one_error_that_names_exactly_the_operators_on_it() {
    for length in 1..6 {
        let ring = (0..length).map(|node| format!("<expr id='n{node}'>n{} + source</expr>", (node + 1) % length));
        let marked = format!("<expr id='source'>1</expr><expr id='reader'>n0</expr>§{}", String::from_iter(ring));
        let error = assert_bind_errors(&marked, &["cycle"]);
        let notes = &error.diagnostics()[0].notes;
        assert_eq!(notes.len(), length, "{error}");
        // Each operator on the ring is at the start of one wire and at the end of one.
        assert!((0..length).all(|node| notes.concat().matches(&format!("\"n{node}\"")).count() == 2), "{error}");
    }
}

#[test]
fn a_later_stage_breaks_a_cycle_through_the_hierarchy() {
    let reader = "<source-translate id='tip' joint='hand' base='model'/>";
    let writer = "<target-translate joint='hips' offset='tip.offset + vec3(x, 0, 0)'/>";
    let error = assert_bind_errors(&format!("<input name='x'/>§{reader}{writer}"), &["cycle"]);
    assert!(error.diagnostics()[0].notes.iter().any(|note| note.contains("through the hierarchy")), "{error}");

    let staged = program(&format!("<stage name='read'>{reader}</stage>{writer}"));
    assert_eq!([1, 2].map(|frames| run(&staged, 4.0, frames)[0]), [4.0, 8.0]);
}

#[test]
fn a_delay_turns_a_cycle_into_a_recurrence() {
    let program =
        program("<expr id='next'>2 * last + x</expr><delay id='last' x='next'/><output name='y' value='next'/>");
    assert_eq!([1, 2, 3, 4].map(|frames| output(&program, &run(&program, 1.0, frames), "y")), [1.0, 3.0, 7.0, 15.0]);
}

#[test]
fn a_type_error_points_at_the_value_and_names_both_types() {
    let cases = [
        ("<event name='e' when='§x'/>", "takes a bool, but this is a float"),
        ("<target-translate joint='arm'\n  offset='§flag'/>", "takes a vec3, but this is a bool"),
        ("<random id='r' min='§vec3(x, x, x)'/>", "takes a float, but this is a vec3"),
        ("<stage name='s' weight='§x gt 0'/>", "takes a float, but this is a bool"),
    ];
    for (marked, cause) in cases {
        assert_bind_errors(&format!("<input name='x'/><input name='flag' type='bool'/>\n{marked}"), &[cause]);
    }
}

#[test]
fn independent_faults_are_all_reported_and_their_readers_add_none() {
    let marked = "<expr id='sum'>§first + §second</expr>
        <output name='a' value='sum * 2'/>
        <source-translate id='s' joint='§tail'/>
        <output name='b' value='s.distance'/>
        §<no-such-operator id='n'/>
        <output name='c' value='n.port'/>
        <target-translate joint='prop' §ofset='1 0 0'/>
        <event name='e' when='§1'/>";
    let causes = ["`first`", "`second`", "no joint named `tail`", "unknown element", "`ofset`", "takes a bool"];
    assert_bind_errors(marked, &causes);
}

#[test]
fn stages_of_one_name_merge_and_loose_operators_run_last() {
    let program = program(
        "<output name='y' value='second + 1'/>
         <stage name='a' lod='2'/>
         <stage name='b' weight='x'><expr id='second'>first * 10</expr></stage>
         <stage name='a'><expr id='first'>x + 2</expr></stage>",
    );
    let stages = Vec::from_iter(program.stages.iter().map(|stage| (stage.name.as_str(), stage.lod)));
    assert_eq!(stages, [("a", 2), ("b", u32::MAX), ("", u32::MAX)]);
    assert_eq!(Vec::from_iter(program.operators.iter().map(|operator| operator.stage)), [2, 1, 0]);
    assert_eq!([0, 1, 2].map(|stage| program.code.is_idle(StagePass::Weight.pass(stage))), [true, false, true]);
    assert_eq!(output(&program, &run(&program, 1.0, 1), "y"), 31.0);
}

#[test]
fn faults_between_stages_are_reported() {
    let marked = "<stage name='a' lod='1'><expr id='early'>§late</expr></stage>
        <stage name='b' weight='§late'><expr id='late'>1</expr></stage>
        <stage name='a' lod='§2'/>";
    assert_bind_errors(marked, &["in the later stage `b`", "cannot read its own `late`", "differ in `lod`"]);
}

#[test]
fn constant_and_unread_operators_cost_no_steps() {
    let steps = |value: &str| {
        let stage = "<stage name='a'><expr id='fixed'>2 + 3</expr><expr id='varying'>x * fixed</expr></stage>";
        program(&format!("{stage}<output name='y' value='{value}'/>")).code.steps
    };
    assert_eq!(["fixed * 2", "varying"].map(steps), [0, 1]);
}
