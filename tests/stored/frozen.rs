//! Each stored format, as its first release wrote it, still gives what it gave then.
//!
//! The files in `v1/` never change. A new version of a format gets a folder beside it.

use kinerig::anim::Take;
use kinerig::tools::{SpeechOptions, analyse_speech};
use kinerig::{Character, Instance, Limits, Recording, Replay, Rig};

use crate::samples::{RIG, bind, path, play, read};

fn results(character: &Character) -> String {
    let joints =
        character.rig().skeleton().joints().iter().map(|joint| joint.name.as_str()).zip(character.local_pose());
    let root = character.root();
    let lines = joints
        .chain([("root", &root)])
        .map(|(name, local)| format!("{name} {} {}\n", local.translation(), local.rotation()));
    let values = character.outputs().map(|value| value.floats()[0]).chain(character.morphs().iter().copied());
    lines.chain(values.map(|value| format!("{value}\n"))).collect()
}

#[track_caller]
fn assert_gives(results: String, name: &str) {
    assert_eq!(results, String::from_utf8(read(name)).unwrap());
}

fn after_45_frames(rig: &Rig) -> String {
    let mut character = Instance::new(rig);
    play(&mut character, 45);
    results(&character)
}

#[test]
fn a_rig_with_its_database_and_take() {
    assert_gives(after_45_frames(&bind(&RIG, None).unwrap()), "rig.txt");
}

#[test]
fn assembly() {
    let compiled = String::from_utf8(read("compiled.xml")).unwrap();
    assert!(compiled.contains("asm 1;"));
    assert_gives(after_45_frames(&bind(&compiled, None).unwrap()), "rig.txt");
}

#[test]
fn a_learned_model() {
    assert_gives(after_45_frames(&bind(&RIG.replace(".kmdb", ".kmlm"), None).unwrap()), "learned.txt");
}

#[test]
fn a_take() {
    let take = Take::parse("line.json", &String::from_utf8(read("line.json")).unwrap()).unwrap();
    assert_eq!(
        (take.fps(), Vec::from_iter(take.track("aa").unwrap())),
        (4.0, vec![0.0, 1.0, 0.2, 0.7, 0.0, 0.4, 1.0, 0.0])
    );
}

#[test]
fn a_snapshot() {
    let mut character = Instance::new(&bind(&RIG, None).unwrap());
    character.restore(&read("state.snap")).unwrap();
    play(&mut character, 25);
    assert_gives(results(&character), "rig.txt");
}

#[test]
fn a_recording() {
    let recording = Recording::parse("run.krec", &read("run.krec")).unwrap();
    let document = recording.document(&Limits::default()).unwrap();
    let rig = Rig::bind(&document, recording.skeleton(), &recording.bind_options()).unwrap();
    let mut replay = Replay::new(&recording, &rig).unwrap();
    recording.frames().for_each(|frame| replay.seek(frame).unwrap());
    assert_eq!(replay.first_difference(), None);
    assert_gives(results(&replay), "rig.txt");
}

#[test]
fn a_speech_model() {
    let mut options = SpeechOptions::default();
    options.models = vec![path("emotion.model")];
    let take = analyse_speech(Some(&path("hum.wav")), &options).unwrap().take;
    let line = |name: &str| format!("{name} {}\n", take.track(name).unwrap().sum::<f32>());
    assert_gives(["joy", "anger", "sorrow", "excitement"].map(line).concat(), "emotion.txt");
}
