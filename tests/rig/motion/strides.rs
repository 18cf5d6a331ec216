//! Loops that hold different numbers of strides.

use kinerig::anim::{Clip, Track, TrackTarget};

use super::{Player, assert_close, character, try_bind};
use crate::fixture::document;

/// A loop played so many times over as one clip, which travels on.
fn repeated(clip: &Clip, name: &str, count: usize) -> Clip {
    let repeat = |track: &Track| {
        let width = track.target().width();
        let (first, last) = (&track.values()[..width], &track.values()[track.values().len() - width..]);
        let travels = matches!(track.target(), TrackTarget::Translation(_));
        let mut times = vec![track.times()[0]];
        let mut values = first.to_vec();
        for cycle in (0..count).map(|cycle| cycle as f32) {
            let travel = |i: usize| if travels { (last[i % width] - first[i % width]) * cycle } else { 0.0 };
            times.extend(track.times()[1..].iter().map(|time| time + cycle * clip.duration()));
            values.extend(track.values()[width..].iter().enumerate().map(|(i, value)| value + travel(i)));
        }
        Track::new(track.target().clone(), track.interpolation(), times, values).unwrap()
    };
    Clip::new(name, clip.tracks.iter().map(repeat).collect())
}

/// Plays the pose `p`. `{N id}` stands for a clip of N strides of the walk.
fn player(body: &str) -> Player {
    let model = character();
    let mut clips = vec![model.clip("idle").unwrap().clone()];
    let mut body = format!(r#"{body}<set-pose pose="p"/>"#);
    for count in 1..=6 {
        clips.push(repeated(model.clip("walk").unwrap(), &format!("walk{count}"), count));
        body = body
            .replace(&format!("{{{count} "), &format!(r#"<clip clip="walk{count}" loop="true" root-motion="true" "#));
    }
    Player::of(&document(&body.replace('}', "/>")), &model.skeleton, &clips)
}

/// The furthest that any joint gets in four seconds from where the plain walk has it.
fn distance_from_the_walk(body: &str) -> f32 {
    let mut walk = player(r#"{1 id="p"}"#);
    let mut other = player(body);
    let mut furthest = 0f32;
    for _ in 0..120 {
        let pairs = walk.step(1.0 / 30.0).joints().into_iter().zip(other.step(1.0 / 30.0).joints());
        furthest = pairs.map(|(a, b)| a.distance(b)).fold(furthest, f32::max);
    }
    furthest
}

#[test]
fn an_even_blend_of_a_walk_with_more_strides_of_itself_is_that_walk() {
    let blend = |id: &str, a: &str, b: &str| {
        format!(r#"<blend id="{id}" sync="true"><sample pose="{a}"/><sample pose="{b}"/></blend>"#)
    };
    for (first, second) in [(1, 2), (2, 1), (2, 3), (4, 6), (1, 5)] {
        let body = format!(r#"{{{first} id="a"}}{{{second} id="b"}}{}"#, blend("p", "a", "b"));
        assert_close(distance_from_the_walk(&body), 0.0, 2e-3);
    }
    // One that starts on the other foot, and one blend inside another.
    let mirrored = format!(r#"{{1 id="a"}}{{3 id="b" mirrored="true"}}{}"#, blend("p", "a", "b"));
    assert_close(distance_from_the_walk(&mirrored), 0.0, 0.02);
    let nested =
        format!(r#"{{4 id="a"}}{{6 id="b"}}{{1 id="c"}}{}{}"#, blend("inner", "a", "b"), blend("p", "inner", "c"));
    assert_close(distance_from_the_walk(&nested), 0.0, 2e-3);
}

#[test]
fn a_sample_that_joins_later_and_a_state_that_keeps_the_phase_are_in_step() {
    let joining = r#"{1 id="a"}{2 id="b"}<clip id="idle" clip="idle" loop="true"/>
        <blend-space id="p" x="1 + max(0, time - 1.4)"><sample pose="idle" x="0"/><sample pose="a" x="1"/><sample pose="b" x="2"/></blend-space>"#;
    assert_close(distance_from_the_walk(joining), 0.0, 2e-3);
    let machine = r#"{2 id="a"}{3 id="b"}<state-machine id="p"><state name="a" pose="a"/><state name="b" pose="b"/>
        <transition from="a" to="b" when="time gt 1.4" start="phase"/></state-machine>"#;
    assert_close(distance_from_the_walk(machine), 0.0, 2e-3);
}

#[test]
fn strides_can_be_stated() {
    let blend = |strides: &str| {
        format!(r#"<blend id="p" sync="true"><sample pose="a"/><sample pose="b" strides="{strides}"/></blend>"#)
    };
    assert!(distance_from_the_walk(&format!(r#"{{1 id="a"}}{{2 id="b"}}{}"#, blend("1"))) > 0.1);
    let model = character();
    let body = format!(r#"<clip id="a" clip="walk"/><clip id="b" clip="run"/>{}<set-pose pose="p"/>"#, blend("0"));
    let error = try_bind(&document(&body), &model.skeleton, &model.clips).unwrap_err();
    assert!(error.to_string().contains("`strides` must be at least 1"), "{error}");
}
