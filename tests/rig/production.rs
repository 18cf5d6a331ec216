//! The production-size rig against the hand-written code that the benchmarks compare it with, and its memory.

#[path = "../../benches/runtime/by_hand.rs"]
mod by_hand;
#[path = "../../benches/runtime/subject.rs"]
mod subject;

use kinerig::{Crowd, Instance, InstructionSet};

use crate::allocator::bytes_of;

#[test]
fn matches_the_hand_written_rig_alone_and_in_a_crowd() {
    let model = subject::character();
    let rig = subject::bind(&subject::text(1), &model);
    let poses = subject::poses(&model, 100);
    assert!(
        rig.operators().len() >= 300 && rig.skeleton().joints().len() >= 150 && rig.warnings().is_empty(),
        "{rig:?}"
    );
    let crowds = InstructionSet::available().into_iter().map(|set| {
        let mut crowd = Crowd::new(&rig, 100);
        crowd.set_instruction_set(set);
        crowd.evaluate(0.0, &poses).unwrap();
        crowd
    });
    let crowds: Vec<Crowd> = crowds.collect();

    let by_hand = by_hand::ByHand::new(rig.skeleton());
    let mut instance = Instance::new(&rig);
    let mut expected = rig.skeleton().rest_pose();
    for (index, pose) in poses.chunks(rig.host_joints()).enumerate() {
        let outputs = by_hand.evaluate(0.5, pose, &mut expected);
        instance.evaluate(0.0, pose).unwrap();
        for ((ours, theirs), joint) in instance.local_pose().iter().zip(&expected).zip(rig.skeleton().joints()) {
            let turn = (ours.rotation().inverse() * theirs.rotation()).xyz().length();
            let apart = (ours.translation() - theirs.translation()).length() + (ours.scale() - theirs.scale()).length();
            assert!(turn < 1e-5 && apart < 1e-5, "{} in pose {index}: {ours:?} is not {theirs:?}", joint.name);
        }
        assert!(
            instance
                .outputs()
                .zip(outputs.as_flattened())
                .all(|(ours, theirs)| (ours.floats()[0] - theirs).abs() < 1e-5)
        );
        assert!(crowds.iter().all(|crowd| crowd[index].snapshot() == instance.snapshot()), "pose {index}");
    }
}

#[test]
fn memory_is_small_and_grows_linearly() {
    let model = subject::character();
    let texts = [1, 10].map(subject::text);
    let rigs = texts.each_ref().map(|text| subject::bind(text, &model));
    let loading = texts.each_ref().map(|text| bytes_of(|| subject::bind(text, &model)));
    let instances = rigs.each_ref().map(|rig| bytes_of(|| Instance::new(rig))[0]);
    let crowds = rigs.each_ref().map(|rig| bytes_of(|| Crowd::new(rig, 100))[0]);
    let sizes = [
        ("a rig, by operators", loading.map(|bytes| bytes[0])),
        ("the peak of loading, by operators", loading.map(|bytes| bytes[1])),
        ("an instance, by operators", instances),
        ("a crowd of 100, by operators", crowds),
        ("a crowd of 100, by characters", [crowds[0], bytes_of(|| Crowd::new(&rigs[0], 1000))[0]]),
    ];
    println!("{:?} in {} steps", rigs[0], rigs[0].steps());
    for (what, [one, ten]) in sizes {
        println!("{what}: {one} bytes, and {ten} at ten times");
        assert!(ten <= 12 * one, "{what}");
    }
    assert!(instances[0] < 32_000);
}
