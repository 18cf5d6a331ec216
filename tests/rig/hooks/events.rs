//! Events as a list with times.

use crate::motion::{Player, assert_close, hand_clip, root_motion_clip};

const STEPS: &str = r#"<event name="right" time="0.7s"/><event name="left" time="0.2s"/>"#;

#[track_caller]
fn assert_events(player: &Player, wanted: &[(&str, f32)]) {
    let found = Vec::from_iter(player.0.timed_events());
    assert_eq!(
        Vec::from_iter(found.iter().map(|event| event.name)),
        Vec::from_iter(wanted.iter().map(|event| event.0))
    );
    for (event, (_, time)) in found.iter().zip(wanted) {
        assert_close(event.time, *time, 1e-5);
        assert_eq!(player.0.rig().events().nth(event.index), Some(event.name));
    }
}

fn walker(attributes: &str) -> Player {
    let body = format!(
        r#"<clip id="c" clip="walk" loop="true" {attributes}>{STEPS}</clip><set-pose pose="c"/><event name="late" when="time gt 1"/>"#
    );
    Player::new(&body, &[root_motion_clip("walk", 1.0, 1.0)])
}

#[test]
fn each_footstep_of_a_long_frame_is_an_event_with_its_time() {
    let mut player = walker("");
    assert_events(player.step(0.1), &[]);
    assert_events(player.step(1.5), &[("left", 0.1), ("right", 0.6), ("left", 1.1), ("late", 1.5)]);
    assert_eq!(Vec::from_iter(player.0.events()), ["right", "left", "late"]);
    assert_events(player.step(0.0), &[]);
    assert_events(walker(r#"rate="-2""#).step(0.7), &[("right", 0.15), ("left", 0.4), ("right", 0.65)]);
}

#[test]
fn times_count_from_the_frames_start_across_transitions_and_actions() {
    let body = r#"<clip id="a" clip="short"><event name="first" time="0.1s"/></clip>
        <clip id="b" clip="short" loop="true"><event name="begun" time="0"/><event name="second" time="0.25s"/></clip>
        <state-machine id="m"><state name="a" pose="a"/><state name="b" pose="b"/><transition from="a" to="b" when="finished"/></state-machine>
        <clip id="act" clip="short" to="0.05s"/>
        <action-slot id="s" pose="m"><action name="act" pose="act" when="true"/></action-slot><set-pose pose="s"/>"#;
    let mut player = Player::new(body, &[hand_clip("short", 0.4, &[0.0, 1.0, 0.0])]);
    assert_events(player.step(0.9), &[("first", 0.1), ("begun", 0.4), ("second", 0.65), ("begun", 0.8)]);
}

#[test]
fn a_frame_of_an_hour_lists_the_first_and_every_name() {
    let mut player = walker("");
    let events = Vec::from_iter(player.step(3600.0).0.timed_events());
    assert_eq!(events.len(), 65);
    assert_close(events[63].time, 31.7, 1e-4);
    assert_eq!(events[64].name, "late");
}
