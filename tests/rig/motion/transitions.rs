//! State machines, actions, inertialization and pose matching.

use kinerig::anim::{Clip, TrackTarget};
use kinerig::glam::{Quat, Vec3};

use super::{ARM, HAND, Player, assert_close, character, hand_clip, root_motion_clip};
use crate::fixture::document;

/// Goes from `a` to `b` on the trigger `go`, and from there to `c` on `on`.
fn machine(how: &str) -> String {
    format!(
        r#"<input name="go" type="trigger"/><input name="on" type="trigger"/>
        <clip id="a" clip="a"/><clip id="b" clip="b"/><clip id="c" clip="c"/>
        <state-machine id="m"><state name="a" pose="a"/><state name="b" pose="b"/><state name="c" pose="c"/>
          <transition from="a" to="b" when="go" {how}/><transition from="b" to="c" when="on" {how}/>
        </state-machine><set-pose pose="m"/><output name="outgoing" value="a.time"/>"#
    )
}

/// After half a second, leaves an offset of 1 with this velocity, in a translation, a rotation and a morph weight.
fn leaving(velocity: f32, how: &str) -> Player {
    let values = [1.0 - 0.05 * velocity, 1.0, 1.0 + 0.05 * velocity];
    let keyed = |target, value: &dyn Fn(f32) -> Vec<f32>| {
        let keys = values.iter().flat_map(|&x| value(x)).collect();
        kinerig::anim::Track::new(target, kinerig::anim::Interpolation::Linear, vec![0.45, 0.5, 0.55], keys).unwrap()
    };
    let tracks = vec![
        keyed(TrackTarget::Translation(HAND), &|x| vec![x, 1.0, 0.0]),
        keyed(TrackTarget::Rotation(ARM), &|x| Quat::from_rotation_y(x).to_array().to_vec()),
        keyed(TrackTarget::Morph(0), &|x| vec![x]),
    ];
    let mut player = Player::new(
        &machine(how),
        &[Clip::new("a", tracks), hand_clip("b", 9.0, &[0.0; 2]), hand_clip("c", 9.0, &[-1.0; 2])],
    );
    player.step(0.5).set("go", true);
    player
}

fn offsets(player: &Player) -> [f32; 3] {
    [player.x(), player.0.local_pose()[ARM].rotation().to_scaled_axis().y, player.0.morphs()[0]]
}

#[test]
fn the_quintic_has_bollos_values_and_does_not_play_the_outgoing_pose() {
    for (velocity, expected) in [(0.0, 0.94208), (-2.0, 0.77824), (-6.0, 0.49152), (-20.0, 0.07776), (3.0, 0.94208)] {
        let mut player = leaving(velocity, r#"duration="500ms""#);
        offsets(player.step(0.1)).into_iter().for_each(|offset| assert_close(offset, expected, 3e-4));
        assert_eq!(player.output("outgoing"), 0.0);
        assert!((0..60).all(|_| offsets(player.step(0.01)).iter().all(|&offset| offset >= -1e-6)), "it overshoots");
        assert_eq!(offsets(&player), [0.0; 3]);
    }
}

#[test]
fn the_spring_is_critically_damped_and_keeps_the_velocity() {
    let rate = 6.638_352 / 0.5f32;
    for velocity in [0.0, 3.0, -20.0] {
        let mut player = leaving(velocity, r#"duration="500ms" blend="spring""#);
        for time in (1..=10).map(|step| 0.05 * step as f32) {
            let expected = (1.0 + (velocity + rate) * time) * (-rate * time).exp();
            offsets(player.step(0.05)).into_iter().for_each(|offset| assert_close(offset, expected, 1e-3));
        }
    }
}

#[test]
fn a_transition_interrupts_another_without_a_jump() {
    for blend in ["inertial", "spring", "fade"] {
        let mut player = leaving(0.0, &format!(r#"duration="500ms" blend="{blend}""#));
        let before = player.play(0.2, 1000.0).x();
        let speed = (player.step(0.001).x() - before) / 0.001;
        let before = player.x();
        assert_close((player.set("on", true).step(0.001).x() - before) / 0.001, speed, 0.2);
        assert!(speed < -1.0 && player.states() == ["c"], "{blend}: {speed}");
        assert_close(player.play(1.5, 60.0).x(), -1.0, 1e-5);
    }
}

#[test]
fn root_velocity_is_inertialized() {
    let clips = [root_motion_clip("a", 9.0, 4.0), root_motion_clip("b", 9.0, 1.0), root_motion_clip("c", 9.0, 0.0)];
    for (blend, lag) in [("inertial", 0.25), ("fade", 0.25), ("spring", 2.0 * 0.5 / 6.638_352)] {
        let body =
            machine(&format!(r#"duration="500ms" blend="{blend}""#)).replace("<clip ", r#"<clip root-motion="true" "#);
        let mut player = Player::new(&body, &clips);
        assert_close(player.step(1.0).set("go", true).step(0.001).0.root_motion().translation().z, 0.004, 1e-5);
        assert_close(player.play(2.0, 30.0).position().z, 4.0 + 2.001 + 3.0 * lag, 1e-4);
    }
}

#[test]
fn the_first_true_transition_wins_and_a_held_condition_restarts_nothing() {
    let body = r#"<input name="hit" type="trigger"/><input name="mood" type="choice"><option name="well"/><option name="dead"/></input>
        <clip id="idle" clip="a" loop="true"/><clip id="flinch" clip="a"/><clip id="fall" clip="a"/>
        <state-machine id="m"><state name="idle" pose="idle"/><state name="flinch" pose="flinch"/><state name="dead" pose="fall"/>
          <transition from="*" to="dead" when="mood.dead" duration="0"/>
          <transition from="*" to="flinch" when="hit" duration="0"/>
          <transition from="flinch" to="idle" when="finished" duration="0"/>
        </state-machine><set-pose pose="m"/><output name="time" value="m.state_time"/><output name="dead" value="m.dead"/>"#;
    let mut player = Player::new(body, &[hand_clip("a", 1.0, &[0.0, 1.0, 0.0])]);
    assert_eq!(player.states(), ["idle"]);
    assert_eq!(player.set("hit", true).step(0.0).states(), ["flinch"]);
    assert_close(player.step(0.4).set("hit", true).step(0.1).output("time"), 0.1, 1e-6);
    assert_eq!(player.step(1.0).states(), ["idle"]);
    assert_close(player.output("time"), 0.1, 1e-6);
    player.set("mood", 1.0).set("hit", true).step(0.1).set("hit", true).play(2.0, 60.0);
    assert_eq!((player.states(), player.output("dead")), (vec!["dead"], 1.0));
    assert_close(player.output("time"), 2.1, 1e-5);
}

#[test]
fn a_state_starts_at_the_old_phase_or_where_it_was_left() {
    let body = r#"<input name="go" type="trigger"/><clip id="a" clip="a"/><clip id="b" clip="b"/>
        <state-machine id="m"><state name="a" pose="a"/><state name="b" pose="b"/>
          <transition from="a" to="b" when="go" duration="0" start="phase"/>
          <transition from="b" to="a" when="go" duration="0" start="resume"/>
        </state-machine><speed-control id="s" pose="m" speed="0"/><set-pose pose="s"/>"#;
    let mut player = Player::new(body, &[hand_clip("a", 1.0, &[0.0, 1.0]), hand_clip("b", 4.0, &[0.0, -4.0])]);
    // The controller cuts each of these frames into several, and a trigger must still count once.
    assert_close(player.step(0.25).set("go", true).step(0.5).x(), -1.5, 1e-4);
    assert_close(player.set("go", true).step(0.5).x(), 0.75, 1e-4);
}

#[test]
fn a_loop_of_instant_transitions_ends_its_frame() {
    let body = r#"<clip id="a" clip="a" to="1ms"/><clip id="b" clip="a" to="0"/>
        <state-machine id="m"><state name="a" pose="a"/><state name="b" pose="b"/>
          <transition from="a" to="b" when="finished"/><transition from="b" to="a" when="state_time gt 0"/>
        </state-machine><set-pose pose="m"/>"#;
    assert!(Player::new(body, &[hand_clip("a", 1.0, &[0.0, 1.0])]).step(1e30).x().abs() < 0.01);
}

#[test]
fn a_new_action_replaces_the_one_in_its_slot() {
    let body = r#"<input name="one" type="trigger"/><input name="two" type="bool"/>
        <clip id="base" clip="base" loop="true" root-motion="true"/><clip id="a" clip="a"/><clip id="b" clip="b" loop="true"/>
        <action-slot id="s" pose="base">
          <action name="one" pose="a" when="one" enter="0" leave="0"/>
          <action name="two" pose="b" when="two" until="not two" enter="0" leave="0"/>
          <mask joint="arm"/>
        </action-slot><set-pose pose="s"/><output name="busy" value="s.busy"/>"#;
    let mut player = Player::new(
        body,
        &[root_motion_clip("base", 1.0, 2.0), hand_clip("a", 1.0, &[1.0, 2.0]), hand_clip("b", 1.0, &[-1.0; 2])],
    );
    assert_close(player.set("one", true).step(0.5).x(), 1.5, 1e-4);
    assert_eq!((player.set("two", true).step(3.0).x(), player.states()), (-1.0, vec!["two"]));
    assert_close(player.set("one", true).step(0.25).x(), 1.25, 1e-4);
    assert_eq!((player.step(1.0).x(), player.output("busy"), player.states().len()), (0.0, 0.0, 0));
    assert!(player.position().abs_diff_eq(Vec3::Z * 9.5, 1e-4));
}

#[test]
fn an_action_neither_begins_nor_goes_on_beyond_its_level_of_detail() {
    let body = r#"<input name="go" type="trigger"/><clip id="base" clip="base"/><clip id="a" clip="a"/>
        <action-slot id="s" pose="base"><action name="a" pose="a" when="go" enter="0" leave="0" lod="1"/></action-slot>
        <set-pose pose="s"/>"#;
    let mut player = Player::new(body, &[hand_clip("base", 9.0, &[0.0; 2]), hand_clip("a", 9.0, &[1.0; 2])]);
    for (lod, go, x) in
        [(2, true, 0.0), (1, false, 0.0), (1, true, 1.0), (0, false, 1.0), (2, false, 0.0), (0, false, 0.0)]
    {
        player.0.set_lod(lod);
        assert_close(player.set("go", go).step(0.1).x(), x, 1e-4);
    }
}

#[test]
fn pose_matching_finds_the_clip_and_time_among_those_that_events_allow() {
    let model = character();
    let body = r#"<input name="go" type="trigger"/>
        <clip id="from" clip="walk" loop="true" root-motion="true"><event name="late" time="0.8s" until="1s"/></clip>
        <clip id="run" clip="run" loop="true" root-motion="true"><event name="never" time="0.01s"/></clip>
        <clip id="walk" clip="walk" loop="true" root-motion="true"/>
        <pose-match id="p"><candidate pose="run"/><candidate pose="walk" when="not from.late"/></pose-match>
        <state-machine id="m"><state name="a" pose="from"/><state name="b" pose="p"/><transition from="a" to="b" when="go"/></state-machine>
        <set-pose pose="m"/><output name="choice" value="p.choice"/><output name="time" value="walk.time"/>"#;
    for (time, choice) in [(0.13, 1.0), (0.41, 1.0), (0.77, 1.0), (0.9, 0.0)] {
        let mut player = Player::of(&document(body), &model.skeleton, &model.clips);
        assert_eq!(player.step(time).set("go", true).step(0.0).output("choice"), choice);
        assert_close(player.output("time"), time * choice, 0.01);
        assert_eq!(player.0.events().count(), 0);
    }
}

#[test]
fn a_transition_from_the_hosts_pose_keeps_its_velocity() {
    let body =
        machine(r#"duration="1s" blend="spring""#).replace(r#"<clip id="a" clip="a"/>"#, r#"<input-pose id="a"/>"#);
    let mut player =
        Player::new(&body.replace("a.time", "0"), &[hand_clip("b", 1.0, &[0.0; 2]), hand_clip("c", 1.0, &[0.0; 2])]);
    let mut pose = player.0.rig().skeleton().rest_pose();
    for frame in 1..=10 {
        pose[HAND].0[0] = 0.03 * frame as f32;
        player.0.evaluate(0.01, &pose).unwrap();
    }
    assert_close(player.set("go", true).step(0.001).x(), 0.303, 1e-4);
}
