//! The runtime against hand-written code, against other libraries, and against itself at ten times the size.
//! Each benchmark prints a line that starts with `ratio`.

mod by_hand;
mod expressions;
mod hero;
mod limbs;
mod loading;
mod motion;
mod ratio;
mod skin;
mod speech;
mod springs;
mod subject;

use std::hint::black_box;
use std::time::Duration;

use by_hand::ByHand;
use criterion::Criterion;
use kinerig::io::Model;
use kinerig::{Crowd, Instance, InstructionSet, Registry, Rig, Transform};
use ratio::compare;
use skin::SkinByHand;

const DT: f32 = 1.0 / 60.0;
const CROWD: usize = 1000;
/// Enough poses that a branch predictor cannot learn them, and few enough to stay in the cache.
const POSES: usize = 64;

/// Evaluates one character on each of `poses` in turn.
fn alone<'a>(rig: &Rig, poses: &'a [Transform]) -> impl FnMut() + use<'a> {
    let mut instance = Instance::new(rig);
    let joints = rig.host_joints();
    move || {
        for pose in poses.chunks(joints) {
            instance.evaluate(DT, pose).unwrap();
            black_box(instance.local_pose());
        }
    }
}

/// Evaluates a crowd of one character for each of `poses`.
fn together<'a>(rig: &Rig, poses: &'a [Transform], set: InstructionSet, threads: usize) -> impl FnMut() + use<'a> {
    let mut crowd = Crowd::new(rig, poses.len() / rig.host_joints());
    crowd.set_instruction_set(set);
    crowd.set_threads(threads);
    move || black_box(&mut crowd).evaluate(DT, poses).unwrap()
}

fn against_hand_written(criterion: &mut Criterion, rig: &Rig, poses: &[Transform]) {
    let host_joints = rig.host_joints();
    let joints = rig.skeleton().joints().len();
    let by_hand = ByHand::new(rig.skeleton());
    let few = &poses[..POSES * host_joints];
    let mut results = vec![Transform::IDENTITY; CROWD * joints];

    // In every case the hand-written code runs one character that stays in the cache, which is its best.
    let mut baseline = || {
        for pose in few.chunks(host_joints) {
            black_box(by_hand.evaluate(black_box(0.5), pose, black_box(&mut results[..joints])));
        }
    };
    compare(criterion, "rig/instance", [POSES; 2], alone(rig, few), &mut baseline);
    for set in InstructionSet::available() {
        let many = || (0..CROWD / POSES).for_each(|_| baseline());
        let units = [CROWD, CROWD / POSES * POSES];
        compare(criterion, &format!("rig/crowd/{}", set.name()), units, together(rig, poses, set, 1), many);
    }
    let whole_crowd = || {
        for (pose, result) in poses.chunks(host_joints).zip(results.chunks_mut(joints)) {
            black_box(by_hand.evaluate(black_box(0.5), pose, black_box(result)));
        }
    };
    let best = InstructionSet::best();
    compare(
        criterion,
        "rig/crowd/against a hand-written crowd",
        [CROWD; 2],
        together(rig, poses, best, 1),
        whole_crowd,
    );
    compare(criterion, "rig/two threads", [CROWD; 2], together(rig, poses, best, 2), together(rig, poses, best, 1));
}

/// Both sides take the same characters to skinning matrices.
fn to_skinning_matrices(criterion: &mut Criterion, rig: &Rig, poses: &[Transform]) {
    let skin = skin::palette(rig);
    let mut crowd = Crowd::new(rig, CROWD);
    let mut ours = vec![[0.0; 16]; CROWD * skin.len()];
    let subject = || crowd.evaluate_into(None, .., &[DT], poses, &skin, black_box(&mut ours)).unwrap();

    let by_hand = ByHand::new(rig.skeleton());
    let mut skin_by_hand = SkinByHand::new(rig.skeleton());
    let mut local_pose = rig.skeleton().rest_pose();
    let mut theirs = vec![[0.0; 16]; CROWD * skin.len()];
    let baseline = || {
        for (pose, matrices) in poses.chunks(rig.host_joints()).zip(theirs.chunks_mut(skin.len())) {
            black_box(by_hand.evaluate(black_box(0.5), pose, &mut local_pose));
            skin_by_hand.write(&local_pose, black_box(matrices));
        }
    };
    compare(criterion, "rig/crowd/to skinning matrices", [CROWD; 2], subject, baseline);
}

fn small_crowds(criterion: &mut Criterion, rig: &Rig, poses: &[Transform]) {
    for count in [1, 2, 3, 5, 7, 9] {
        let poses = &poses[..count * rig.host_joints()];
        let mut instances = vec![Instance::new(rig); count];
        let one_by_one = || {
            for (instance, pose) in instances.iter_mut().zip(poses.chunks(rig.host_joints())) {
                black_box(instance).evaluate(DT, pose).unwrap();
            }
        };
        let crowd = together(rig, poses, InstructionSet::best(), 1);
        compare(criterion, &format!("rig/crowd of {count} against instances"), [count; 2], crowd, one_by_one);
    }
}

fn ten_times(criterion: &mut Criterion, model: &Model, rig: &Rig, poses: &[Transform]) {
    let texts = [10, 1].map(subject::text);
    let best = InstructionSet::best();
    let [load_large, load] = texts.each_ref().map(|text| move || drop(black_box(subject::bind(text, model))));
    compare(criterion, "tenfold/operators/loading", [1; 2], load_large, load);

    let large = subject::bind(&texts[0], model);
    let few = &poses[..POSES * rig.host_joints()];
    compare(criterion, "tenfold/operators/instance", [POSES; 2], alone(&large, few), alone(rig, few));
    compare(
        criterion,
        "tenfold/operators/crowd",
        [CROWD; 2],
        together(&large, poses, best, 1),
        together(rig, poses, best, 1),
    );

    // Ten small crowds are held at once, or the allocator would hand one the same warm pages again and again.
    let create_many = || drop(black_box(Crowd::new(rig, 10 * CROWD)));
    let create = || drop(black_box([CROWD; 10].map(|count| Crowd::new(rig, count))));
    compare(criterion, "tenfold/characters/creating", [1, 10], create_many, create);
    let tenth = &poses[..poses.len() / 10];
    let many = poses.repeat(10);
    compare(
        criterion,
        "tenfold/characters/100 to 1,000",
        [1; 2],
        together(rig, poses, best, 1),
        together(rig, tenth, best, 1),
    );
    compare(
        criterion,
        "tenfold/characters/1,000 to 10,000",
        [1; 2],
        together(rig, &many, best, 1),
        together(rig, poses, best, 1),
    );
}

/// Each operator in a crowd, on the best instruction set against the baseline. A kernel that has lost its inlining
/// shows here as slower than the baseline.
fn each_operator(criterion: &mut Criterion, model: &Model, poses: &[Transform]) {
    let mut model = model.clone();
    let mut joints = model.skeleton.joints().to_vec();
    for (old, new) in [("upper_arm.L", "arm"), ("forearm.L", "forearm"), ("hand.L", "hand"), ("biceps.L", "helper")] {
        joints[model.skeleton.find(old).unwrap()].name = new.to_owned();
    }
    model.skeleton = kinerig::Skeleton::new(joints, vec![kinerig::Morph::new("bulge", 0.0)]).unwrap();
    let few = &poses[..POSES * model.skeleton.joints().len()];
    // Copies of these two examples would clash, on their joints and their morph. `springs` and `hero` time them.
    let can_be_copied = |name| !["dynamics", "blink"].contains(&name);
    for descriptor in Registry::default().descriptors().filter(|it| !it.gives_pose() && can_be_copied(it.name)) {
        // Enough copies that the operator outweighs the pose going in and out.
        let (before, own) = descriptor.example.split_once(&format!("<{} ", descriptor.name)).unwrap();
        let weight = descriptor.attribute("weight").filter(|_| !own.contains("weight=\"0.")).map(|_| r#"weight="0.9""#);
        let layer = descriptor.attribute("layer").map(|_| format!(r#"layer="{{n}}" {} "#, weight.unwrap_or_default()));
        let layer = layer.unwrap_or_default();
        let id = own.strip_prefix("id=\"").and_then(|rest| rest.split('"').next());
        let reader = id.map(|id| format!(r#"<output name="{{id}}" value="{id}"/>"#)).unwrap_or_default();
        if !layer.is_empty() || id.is_some() {
            let template = format!(
                r#"<template name="t"><param name="n"/>{before}<{} {layer}{own}{reader}</template>"#,
                descriptor.name
            );
            let uses = r#"<repeat count="50"><use template="t" id="copy{i}" n="{i}"/></repeat>"#;
            let rig = subject::bind(&format!(r#"<rig version="2">{template}{uses}</rig>"#), &model);
            let name = format!("operator/{}", descriptor.name);
            compare(
                criterion,
                &name,
                [50 * POSES; 2],
                together(&rig, few, InstructionSet::best(), 1),
                together(&rig, few, InstructionSet::available()[0], 1),
            );
        }
    }
}

fn main() {
    let criterion = Criterion::default().sample_size(40).warm_up_time(Duration::from_millis(200));
    let mut criterion = criterion.measurement_time(Duration::from_secs(1)).configure_from_args();
    let model = subject::character();
    let rig = subject::bind(&subject::text(1), &model);
    let poses = subject::poses(&model, CROWD);
    against_hand_written(&mut criterion, &rig, &poses);
    to_skinning_matrices(&mut criterion, &rig, &poses);
    small_crowds(&mut criterion, &rig, &poses);
    expressions::run(&mut criterion);
    motion::run(&mut criterion, &model);
    limbs::run(&mut criterion, &model, &poses);
    springs::run(&mut criterion);
    speech::run(&mut criterion);
    hero::run(&mut criterion);
    loading::run(&mut criterion);
    ten_times(&mut criterion, &model, &rig, &poses);
    each_operator(&mut criterion, &model, &poses);
    criterion.final_summary();
}
