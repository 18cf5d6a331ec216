//! Dragging things in the viewport.

use eframe::egui::{Key, vec2};

use crate::user::{ARM, User, folder_with, project};

const REACH: &str = r#"<rig version="2">
  <input name="grip" type="position" default="-0.3 1.2 0.3"/>
  <two-bone-ik root="upper_arm.L" tip="hand.L" target="0.3 1.2 0.3"/>
  <two-bone-ik root="upper_arm.R" tip="hand.R" target="grip"/>
</rig>
"#;

#[test]
fn a_target_follows_the_pointer_and_the_hand_follows_the_target() {
    let (_folder, path) = folder_with(REACH);
    let mut user = User::edits(&path);
    user.picks("Clip", "Rest pose");
    user.clicks("Side by side");
    user.clicks("Rig on");
    for (knob, joint) in [("Move grip", "bone forearm.R"), ("Move hand.L target", "bone forearm.L")] {
        user.picks("Find", joint);
        let start = user.position_of(knob);
        let bend = user.number_after("Turned");
        user.drags(start, vec2(0.0, -40.0));
        assert!(user.position_of(knob).distance(start - vec2(0.0, 40.0)) < 2.0, "{knob}");
        assert!(user.number_after("Turned") > bend + 5.0, "nearer to the shoulder, the elbow bends more");
    }
    // Just beside the knob, a click finds a joint of that hand.
    user.drags(user.position_of("Move grip") + vec2(0.0, 15.0), vec2(0.0, 0.0));
    assert!(user.screen().iter().any(|text| text.starts_with("bone ") && text.ends_with(".R")));
    assert!(user.finds("grip y").value().unwrap().parse::<f32>().unwrap() > 1.3);
    assert!(!user.source().contains("target=\"0.3 1.2 0.3\""));
    user.clicks("Undo");
    assert_eq!(user.source(), REACH);
}

#[test]
fn a_ring_turns_its_joint_about_its_axis() {
    let (_folder, path) = folder_with(ARM);
    let mut user = User::edits(&path);
    user.picks("Clip", "Rest pose");
    user.picks("Find", "bone head");
    user.drags(user.position_of("Ring y"), vec2(24.0, 0.0));
    let angle = |axis: &str| {
        user.finds(&format!("Turn about {axis}")).value().unwrap().trim_end_matches('°').parse::<f32>().unwrap()
    };
    assert!((angle("y") - 30.0).abs() < 2.0 && angle("x") == 0.0 && angle("z") == 0.0, "{}", angle("y"));
    assert!((user.number_after("Turned") - angle("y")).abs() < 0.1);
    user.clicks("Unpose");
    assert_eq!(user.number_after("Turned"), 0.0);
}

#[test]
fn steering_has_the_same_speed_on_a_model_in_centimetres() {
    let rig = r#"<rig version="2"><input name="velocity" type="direction"/><output name="pace" value="length(velocity)"/></rig>"#;
    let (_folder, path) = folder_with(rig);
    let mut user = User::opens(&[path.to_str().unwrap(), "--model", &project("tests/stored/v1/body.bvh")]);
    user.0.key_down(Key::W);
    user.waits(3);
    let screen = user.screen();
    assert!(screen.windows(2).any(|pair| pair == ["output pace", "1.30"]), "{screen:?}");
}
