//! The past, and why things happened in it.

use eframe::egui::{Key, Modifiers};

use crate::user::{ARM, User, folder_with, kinerig, project};

#[test]
fn steering_and_rewinding_tells_why_a_pose_was_chosen() {
    let mut user = User::opens(&[]);
    user.waits(30);
    assert!(user.reads("Search ").contains("idle"));
    let start = user.clock();
    user.0.key_down(Key::W);
    user.waits(120);
    user.0.key_up(Key::W);
    user.clicks("Pause");
    let end = user.clock();

    user.scrubs(0.05);
    assert!(user.clock() < start);
    user.clicks("Next jump");
    assert!((start..start + 0.1).contains(&user.clock()), "the stick forces a search");
    let verdict = user.reads("jumped to");
    assert!(user.number_after("which cost") < user.number_after("against"), "{verdict}");
    assert!(verdict.contains("It gains most in trajectory"), "{verdict}");

    // The chosen row's cost is the sum of its bias and channels.
    let row = Vec::from_iter(
        user.screen().into_iter().skip_while(|text| text != "chosen").take_while(|text| text != "playing"),
    );
    let numbers = Vec::from_iter(row.iter().filter_map(|text| text.parse::<f32>().ok()));
    assert!(numbers.len() > 4 && (numbers[0] - numbers[1..].iter().sum::<f32>()).abs() < 0.06, "{row:?}");
    assert_eq!(numbers[0], user.number_after("which cost"));

    user.clicks("Last frame");
    assert_eq!(user.clock(), end);
    user.clicks("Costs");
    assert!(user.reads(" in all").split(' ').next().unwrap().parse::<f32>().unwrap() > 0.0);
}

#[test]
fn a_past_frame_shows_its_own_values_and_a_change_goes_on_from_it() {
    let (_folder, path) = folder_with(&ARM.replace("effort * 2", "effort * time"));
    let mut user = User::edits(&path);
    user.waits(200);
    user.clicks("Pause");
    user.scrubs(0.4);
    assert_eq!((user.clock(), user.value("output strain")), (2.0, "1.00".into()));
    (0..6).for_each(|_| user.presses(Modifiers::NONE, Key::ArrowLeft));
    assert_eq!((user.clock(), user.value("output strain")), (1.9, "0.95".into()));

    user.clicks("expr double");
    user.clicks("Plot expr double: value");
    user.reads("Stop plotting expr double: value");
    user.enters("effort value", "2");
    user.clicks("Last frame");
    assert_eq!((user.clock(), user.value("output strain")), (1.9, "3.80".into()));
    user.scrubs(0.2);
    assert_eq!((user.clock(), user.value("output strain")), (1.0, "0.50".into()));
}

#[test]
fn the_oldest_frames_make_way_within_the_memory_bound() {
    let mut user = User::opens(&[&project("graphs/demo.xml"), "--memory", "1"]);
    user.waits(450);
    user.clicks("Pause");
    let end = user.clock();
    user.scrubs(0.0);
    assert!((1.0..end - 0.2).contains(&user.clock()), "{} of {end}", user.clock());
}

#[test]
fn a_recording_of_the_command_replays_to_the_same_bits_and_so_does_the_editors_own() {
    let folder = tempfile::tempdir().unwrap();
    let [rig, inputs] = ["graphs/hero.xml", "graphs/hero.csv"].map(project);
    // A recording finds its model by a relative path.
    std::fs::copy(project("assets/character.glb"), folder.path().join("hero.glb")).unwrap();
    let run = ["run", &rig, "--model", "hero.glb", "--inputs", &inputs, "--seconds", "6", "--ground", "slope:8"];
    kinerig(folder.path(), &[&run[..], &["--record", "run.krec", "-o", "run.json"]].concat());

    let mut user = User::edits(&folder.path().join("run.krec"));
    user.waits(10);
    user.reads("Every frame replays to the recorded bits");
    user.scrubs(0.75);
    assert_eq!(user.clock(), 4.5);
    assert_eq!(user.finds("velocity z").value().unwrap().parse::<f32>().unwrap(), 1.3);
    assert!(!user.reads("Search ").contains("idle"));

    // The user takes over from there.
    user.0.key_down(Key::A);
    user.waits(60);
    user.0.key_up(Key::A);
    user.clicks("File");
    user.clicks("Save the recording…");
    user.enters("Path", folder.path().join("mine.krec").to_str().unwrap());
    kinerig(folder.path(), &["inspect", "mine.krec"]);
    let mut user = User::edits(&folder.path().join("mine.krec"));
    user.waits(10);
    user.reads("Every frame replays to the recorded bits");
    assert!((4.5..4.6).contains(&user.clock()));
}
