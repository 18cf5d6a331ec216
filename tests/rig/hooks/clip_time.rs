//! The `time` and `start` ports of `<clip>`.

use kinerig::Crowd;
use kinerig::anim::Clip;

use crate::fixture::document;
use crate::motion::{HAND, Player, assert_close, hand_clip, root_motion_clip, three_joint_arm, try_bind};

fn clips() -> [Clip; 3] {
    [hand_clip("ramp", 4.0, &[0.0, 4.0]), root_motion_clip("walk", 1.0, 2.0), hand_clip("saw", 2.0, &[0.0, 1.0, 0.0])]
}

fn player(body: &str) -> Player {
    Player::new(&format!(r#"<input name="t"/>{body}<set-pose pose="c"/>"#), &clips())
}

#[test]
fn time_is_the_clips_own_and_holds_at_its_ends() {
    let mut player = player(r#"<clip id="c" clip="ramp" from="1s" time="t"/><output name="done" value="c.finished"/>"#);
    for (time, dt, x, done) in
        [(2.5, 0.1, 2.5, 0.0), (2.5, 5.0, 2.5, 0.0), (1.5, 0.0, 1.5, 0.0), (9.0, 0.1, 4.0, 1.0), (0.0, 0.1, 1.0, 0.0)]
    {
        assert_close(player.set("t", time).step(dt).x(), x, 1e-3);
        assert_eq!(player.output("done"), done);
    }
}

#[test]
fn the_root_follows_the_time_and_events_fire_only_forwards() {
    let body =
        r#"<clip id="c" clip="walk" loop="true" root-motion="true" time="t"><event name="step" time="0.5s"/></clip>"#;
    let mut scrubbed = player(body);
    for (time, steps) in [(0.2, 0), (0.8, 1), (3.1, 2), (0.4, 0), (0.4, 0), (0.6, 1)] {
        assert_close(scrubbed.set("t", time).step(1.0 / 60.0).position().z, 2.0 * time, 1e-3);
        assert_eq!(scrubbed.0.timed_events().count(), steps, "at {time}");
    }

    // A server may send the time within the loop.
    let mut wrapped = player(body);
    let steps: usize =
        (1..=100).map(|frame| wrapped.set("t", frame as f32 * 0.03 % 1.0).step(0.03).0.events().count()).sum();
    assert_close(wrapped.position().z, 6.0, 1e-3);
    assert_eq!(steps, 3);
}

#[test]
fn a_clip_that_becomes_active_at_a_time_does_not_travel_there() {
    let mut player = player(
        r#"<clip id="idle" clip="saw" loop="true"/><clip id="walk" clip="walk" loop="true" root-motion="true" time="t"/>
           <state-machine id="c"><state name="idle" pose="idle"/><state name="walk" pose="walk"/>
             <transition from="idle" to="walk" when="t gt 5" duration="0"/></state-machine>"#,
    );
    assert_eq!(player.set("t", 7.25).step(0.1).position().z, 0.0);
    assert_close(player.set("t", 7.35).step(0.1).position().z, 0.2, 1e-3);
}

#[test]
fn a_synced_blend_follows_the_sample_whose_time_is_set() {
    let mut player = player(
        r#"<clip id="lead" clip="walk" loop="true" time="t"/><clip id="saw" clip="saw" loop="true"/>
           <blend id="c" sync="true"><sample pose="lead" phase="0" strides="1"/><sample pose="saw" phase="0" strides="1"/></blend>
           <output name="follower" value="saw.phase"/>"#,
    );
    for (time, dt) in [(0.1, 0.1), (0.1, 0.3), (0.7, 0.0), (1.05, 0.02), (0.3, 0.02)] {
        assert_close(player.set("t", time).step(dt).output("follower"), time % 1.0, 1e-5);
    }
}

#[test]
fn start_is_read_once_and_a_loop_wraps_it() {
    let mut once = player(r#"<clip id="c" clip="ramp" start="1.5 + t"/>"#);
    assert_close(once.x(), 1.5, 1e-3);
    assert_close(once.set("t", 1.0).step(0.5).x(), 2.0, 1e-3);
    let walker = player(
        r#"<clip id="c" clip="walk" loop="true" root-motion="true" start="7.25"/><output name="at" value="c.time"/>"#,
    );
    assert_eq!((walker.output("at"), walker.position().z), (0.25, 0.0));
}

#[test]
fn a_random_start_puts_a_crowd_out_of_step_also_in_a_blend_space() {
    let space = r#"<clip id="b" clip="saw" loop="true"/>
        <blend-space id="c" x="0.5"><sample pose="b" x="0"/><sample pose="a" x="1"/></blend-space>"#;
    for (rest, played) in [("", "a"), (space, "c")] {
        let body = format!(
            r#"<random id="offset" max="2"/><clip id="a" clip="saw" loop="true" start="offset"/>{rest}
               <set-pose pose="{played}"/><output name="offset" value="offset"/>"#
        );
        let rig = try_bind(&document(&body), &three_joint_arm(), &clips()).unwrap();
        let mut crowd = Crowd::new(&rig, 20);
        crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
        crowd.evaluate(0.25, &[]).unwrap();
        for character in crowd.iter() {
            let time = (character.outputs().next().unwrap().floats()[0] + 0.25) % 2.0;
            assert_close(character.local_pose()[HAND].translation().x, 1.0 - (time - 1.0).abs(), 1e-3);
        }
    }
}

#[test]
fn time_excludes_rate_and_start() {
    let body = r#"<clip id="c" clip="saw" time="1" rate="2"/><set-pose pose="c"/>"#;
    let error = try_bind(&document(body), &three_joint_arm(), &clips()).unwrap_err();
    assert!(error.to_string().contains("a clip whose `time` is set has no `rate`"), "{error}");
}
