//! Each version of each stored format still opens, and means what it meant.
//!
//! The files in `v1/` to `v4/` never change. A `.txt` file has the results of the release that wrote them. Methods may
//! improve between releases, so today's results need only be within the tolerances below.

use kinerig::anim::Take;
use kinerig::io::Model;
use kinerig::tools::{SpeechOptions, analyse_speech};
use kinerig::{BindOptions, Character, Cooked, Document, Instance, Limits, Recording, Replay, Rig};

use crate::samples::{RIG, bind, path, path_in, play, read};

/// A millimetre, in the samples' centimetres.
const TRANSLATION_TOLERANCE: f32 = 0.1;
/// Of a quaternion's components, which makes about a quarter of a degree.
const ROTATION_TOLERANCE: f32 = 0.002;
/// Of an output or a morph weight; of a larger number, as a share of it.
const VALUE_TOLERANCE: f32 = 0.005;

fn text(name: &str) -> String {
    String::from_utf8(read(name)).unwrap()
}

fn is_close(a: f32, b: f32) -> bool {
    (a - b).abs() <= VALUE_TOLERANCE * b.abs().max(1.0)
}

/// A line has a name, a value or both, or a joint's name with its translation and its rotation.
fn line_matches(found: &str, wanted: &str) -> bool {
    let [found, wanted] = [found, wanted].map(|line| {
        let words = line.split([' ', ',', '[', ']']).filter(|word| !word.is_empty());
        let numbers = Vec::from_iter(words.clone().filter_map(|word| word.parse::<f32>().ok()));
        (Vec::from_iter(words.filter(|word| word.parse::<f32>().is_err())), numbers)
    });
    let is_within = |index: usize| match (wanted.1.len(), index) {
        (7, 0..3) => (found.1[index] - wanted.1[index]).abs() <= TRANSLATION_TOLERANCE,
        (7, _) => (found.1[index] - wanted.1[index]).abs() <= ROTATION_TOLERANCE,
        _ => is_close(found.1[index], wanted.1[index]),
    };
    found.0 == wanted.0 && found.1.len() == wanted.1.len() && (0..wanted.1.len()).all(is_within)
}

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
    let wanted = text(name);
    assert_eq!(results.lines().count(), wanted.lines().count());
    for (found, wanted) in results.lines().zip(wanted.lines()) {
        assert!(line_matches(found, wanted), "{name} has `{wanted}`, and today gives `{found}`");
    }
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
fn a_database_of_version_2() {
    let database = std::fs::read(path_in(2, "moves.kmdb")).unwrap();
    assert_gives(after_45_frames(&bind(&RIG, Some(&database)).unwrap()), "../v2/rig.txt");
}

#[test]
fn assembly() {
    let compiled = text("compiled.xml");
    assert!(compiled.contains("asm 1;"));
    assert_gives(after_45_frames(&bind(&compiled, None).unwrap()), "rig.txt");
}

#[test]
fn a_learned_model() {
    assert_gives(after_45_frames(&bind(&RIG.replace(".kmdb", ".kmlm"), None).unwrap()), "learned.txt");
}

#[test]
fn a_take() {
    let take = Take::parse("line.json", &text("line.json")).unwrap();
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

/// The snapshots of the face were taken after this many frames, and its recordings began there.
const FACE_FRAMES: usize = 47;

#[test]
fn a_snapshot_of_the_face_restores_every_field() {
    let rig = bind(&text("face.xml"), None).unwrap();
    let mut played = Instance::new(&rig);
    play(&mut played, FACE_FRAMES);
    for version in [1, 2] {
        let mut restored = Instance::new(&rig);
        restored.restore(&std::fs::read(path_in(version, "face.snap")).unwrap()).unwrap();
        // Up to its checksum a snapshot is made of 32-bit words, of which the fields' floats may differ a little.
        let [found, wanted] = [&restored, &played].map(|character| character.snapshot());
        let words = found[..found.len() - 8].as_chunks::<4>().0.iter().zip(wanted.as_chunks::<4>().0);
        for (index, (a, b)) in words.enumerate() {
            assert!(a == b || is_close(f32::from_le_bytes(*a), f32::from_le_bytes(*b)), "v{version}, word {index}");
        }
        play(&mut restored, 5);
        assert_gives(results(&restored), "face.txt");
    }
}

fn at_end_of(recording: &Recording) -> String {
    at_end_with(recording, &recording.document(&Limits::default()).unwrap())
}

/// The results of a recording that is played with this rig.
fn at_end_with(recording: &Recording, document: &Document) -> String {
    let rig = Rig::bind(document, recording.skeleton(), &recording.bind_options()).unwrap();
    let mut replay = Replay::new(recording, &rig).unwrap();
    recording.frames().for_each(|frame| replay.seek(frame).unwrap());
    results(&replay)
}

#[test]
fn a_recording() {
    let recording = Recording::parse("run.krec", &read("run.krec")).unwrap();
    assert!(!recording.is_from_this_release());
    assert_gives(at_end_of(&recording), "rig.txt");
}

#[test]
fn a_recording_of_the_face_also_after_it_is_saved_again() {
    for version in [1, 2] {
        let recording = Recording::parse("face.krec", &std::fs::read(path_in(version, "face.krec")).unwrap()).unwrap();
        assert_gives(at_end_of(&recording), "face.txt");
        let saved_again = Recording::parse("face.krec", &recording.to_bytes()).unwrap();
        assert_eq!(saved_again.is_from_this_release(), recording.is_from_this_release());
        assert_gives(at_end_of(&saved_again), "face.txt");
    }
}

/// `helpers` wrote the rig of version 1, in the units of an armature that is scaled by 0.01. That of version 2 is the
/// same in true lengths.
#[test]
fn a_rig_for_a_scaled_armature_in_a_recording_a_file_and_a_model() {
    let recording = Recording::parse("scaled.krec", &read("scaled.krec")).unwrap();
    assert_gives(at_end_of(&recording), "scaled.txt");
    let embedded = Model::from_glb("scaled.glb", &read("scaled.glb")).unwrap().rig.unwrap();
    let files = [1, 2].map(|version| std::fs::read_to_string(path_in(version, "scaled.xml")).unwrap());
    for text in files.iter().chain([&embedded]) {
        let document = Document::parse("scaled.xml", text).unwrap();
        let options = recording.bind_options();
        for document in [document.upgraded(&options), document.expanded(&options).unwrap(), document] {
            assert_gives(at_end_with(&recording, &document), "scaled.txt");
        }
    }
}

#[test]
fn a_recording_with_a_bookmark() {
    let recording = Recording::parse("face.krec", &std::fs::read(path_in(3, "face.krec")).unwrap()).unwrap();
    assert_eq!(recording.bookmark, Some(2));
    assert_gives(at_end_of(&recording), "face.txt");
}

/// Both are of a character on a leaning root after a shift of the origin, in the middle of a fade and of an update
/// interval. The recording has a sleep too.
#[test]
fn a_snapshot_and_a_recording_between_two_updates() {
    let mut character = Instance::new(&bind(&RIG, None).unwrap());
    character.restore(&std::fs::read(path_in(3, "state.snap")).unwrap()).unwrap();
    assert_eq!((character.update_interval(), character.lod()), (3, 2));
    play(&mut character, 3);
    assert_gives(results(&character), "../v3/state.txt");
    let recording = Recording::parse("run.krec", &std::fs::read(path_in(4, "run.krec")).unwrap()).unwrap();
    assert_gives(at_end_of(&recording), "../v3/state.txt");
}

#[test]
fn a_speech_model() {
    let mut options = SpeechOptions::default();
    options.models = vec![path("emotion.model")];
    let take = analyse_speech(Some(&path("hum.wav")), &options).unwrap().take;
    let line = |name: &str| format!("{name} {}\n", take.track(name).unwrap().sum::<f32>());
    assert_gives(["joy", "anger", "sorrow", "excitement"].map(line).concat(), "emotion.txt");
}

#[test]
fn a_cooked_rig_and_set() {
    let [rig, set] = ["rig.krig", "set.krig"].map(|name| Cooked::parse(name, read(name)).unwrap());
    let mut options = BindOptions::default();
    options.conventions = rig.conventions();
    let rig = Rig::bind(&Document::from_cooked(&rig, &Limits::default()).unwrap(), rig.skeleton(), &options).unwrap();
    let source = bind(&text("cooked.xml"), None).unwrap();
    assert_gives(after_45_frames(&rig), "cooked.txt");
    assert_gives(after_45_frames(&source), "cooked.txt");

    // The set has the same clip.
    let style = rig.input("style").unwrap();
    let mut character = Instance::new(&rig);
    character.set_asset(style, Some(&rig.prepare_cooked(style, &set).unwrap())).unwrap();
    play(&mut character, 45);
    assert_gives(results(&character), "cooked.txt");
}
