//! The rigs in `graphs/` have no faults, but for a skirt that its wearer falls on.

use std::path::Path;

use serde_json::Value;

use super::{audit, findings};
use crate::common::data;
use crate::folder::{Folder, project};

#[track_caller]
fn assert_sound(rig: &str, model: &Path, flags: &str) {
    let path = project(&format!("graphs/{rig}.xml"));
    let table = path.with_extension("csv");
    let inputs = if table.is_file() { "--inputs %" } else { "" };
    let report = audit(&Folder::new(), &format!("% --model % {inputs} {flags}"), &[&path, model, &table]);
    let is_known = |finding: &Value| {
        let is_simulated = finding["places"].as_array().unwrap().iter().all(|place| place["label"] == "<dynamics>");
        is_simulated && finding["message"].as_str().unwrap().contains("`skirt")
    };
    assert!(findings(&report).iter().all(is_known), "{rig}: {:#}", report["findings"]);
}

#[test]
fn the_embedded_characters_helpers_are_sound() {
    for rig in ["production", "demo", "gaze"] {
        assert_sound(rig, &project("assets/character.glb"), "--clip range_of_motion --clip run");
    }
}

#[test]
fn the_rigs_that_play_their_own_motion_are_sound() {
    for rig in ["hero", "hike", "knock-down", "stroll", "talk"] {
        assert_sound(rig, &project("assets/character.glb"), "");
    }
    assert_sound("hike", &project("assets/character.glb"), "--ground slope:20");
    assert_sound("hike", &project("assets/character.glb"), "--ground stairs:12cm,35cm");
    assert_sound("hike", &project("assets/character.glb"), "--ground stairs:-12cm,35cm");
    assert_sound("fish", &project("graphs/fish.bvh"), "");
}

#[test]
#[ignore = "needs the test data"]
fn the_rigs_for_real_characters_are_sound() {
    let mannequin = data("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf");
    assert_sound("quaternius", &mannequin, "--all-clips");
    assert_sound("quaternius-skirt", &mannequin, "--clip Walk_Loop --clip Jog_Fwd_Loop");
    assert_sound("fighter", &mannequin, "");
    assert_sound("valid-face", &data("gltf/valid/White_M_1_Casual.glb"), "");
}
