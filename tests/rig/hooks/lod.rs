//! Levels of detail fade.

use std::sync::atomic::{AtomicUsize, Ordering};

use kinerig::{GroundRay, Instance, Transform};

use super::{Plane, furthest, joints_in_model, walker};
use crate::motion::{Player, assert_close, hand_clip, root_motion_clip};
use crate::scene::DT;

fn player(attributes: &str) -> Player {
    let body = format!(
        r#"<input name="strain"/><stage name="a" lod="0" {attributes}><target-translate joint="hand" offset="1 0 0"/>
           <expr id="wire">strain</expr><output name="wrinkle" value="strain"/></stage><output name="later" value="wire"/>"#
    );
    let mut player = Player::new(&body, &[]);
    player.set("strain", 1.0).step(0.0);
    player
}

fn eased(t: f32) -> f32 {
    t * t * (3.0 - 2.0 * t)
}

#[test]
fn a_stage_fades_out_and_in_at_any_frame_rate_with_its_outputs() {
    for fps in [20.0, 240.0] {
        let mut player = player("");
        for (lod, seconds, level) in
            [(1, 0.1, 2.0 / 3.0), (1, 0.1, 1.0 / 3.0), (0, 0.05, 0.5), (1, 0.15, 0.0), (0, 0.3, 1.0)]
        {
            player.0.set_lod(lod);
            player.play(seconds, fps);
            for value in [player.x(), player.output("wrinkle"), player.output("later")] {
                assert_close(value, eased(level), if level == 0.0 || level == 1.0 { 0.0 } else { 1e-5 });
            }
        }
    }
}

#[test]
fn lod_fade_sets_the_time() {
    for (attribute, x) in [(r#"lod-fade="1s""#, eased(0.75)), (r#"lod-fade="0""#, 0.0)] {
        let mut player = player(attribute);
        player.0.set_lod(1);
        assert_close(player.step(0.25).x(), x, 1e-6);
    }
}

#[test]
fn there_is_no_fade_at_the_start_or_after_a_teleport_or_a_reset() {
    let starts: [fn(&mut Instance); 3] = [
        |character| *character = Instance::new(character.rig()),
        |character| character.teleport(Transform::IDENTITY),
        |character| character.reset(),
    ];
    for start in starts {
        let mut player = player("");
        for (lod, x) in [(1, 0.0), (0, 1.0)] {
            start(&mut player.0);
            player.0.set_lod(lod);
            assert_eq!(player.step(DT).x(), x);
        }
    }
}

#[test]
fn the_hero_changes_level_on_a_slope_without_a_pop() {
    let mut hero = walker();
    let mut history = Vec::new();
    let mut jerks = [0f32; 2];
    for frame in 0..660 {
        // The last changes come in the middle of a fade.
        for (at, lod) in [(240, 1), (280, 2), (340, 0), (400, 2), (460, 1), (520, 2), (529, 0), (535, 2)] {
            if frame == at {
                hero.set_lod(lod);
            }
        }
        Plane::SLOPE.step(&mut hero);
        history.push(joints_in_model(&hero));
        if let [.., a, b, c] = &history[history.len().min(120)..] {
            let expected = Vec::from_iter(a.iter().zip(b).map(|(a, b)| 2.0 * *b - *a));
            let jerk = &mut jerks[usize::from(frame >= 240)];
            *jerk = jerk.max(furthest(&expected, c));
        }
    }
    let [steady, changing] = jerks;
    assert!(changing < steady + 0.025, "a joint leaves its course by {changing} m in a frame, and else by {steady}");
}

#[test]
fn a_stage_that_has_faded_out_does_not_run() {
    let mut hero = walker();
    let rays = AtomicUsize::new(0);
    let ground = |asked: &mut [GroundRay]| _ = rays.fetch_add(asked.len(), Ordering::Relaxed);
    hero.evaluate(DT, &[]).unwrap();
    hero.set_lod(2);
    let casts = Vec::from_iter((1..=20).map(|_| {
        hero.evaluate_on(Some(&ground), .., DT, &[]).unwrap();
        rays.swap(0, Ordering::Relaxed) > 0
    }));
    assert_eq!(casts, [&[true; 17][..], &[false; 3]].concat());
}

#[test]
fn a_stage_that_plays_a_clip_fades_with_its_root_motion() {
    let body = r#"<stage name="a" lod="0"><clip id="c" clip="walk" loop="true" root-motion="true"/><set-pose pose="c"/></stage>"#;
    let mut walk = root_motion_clip("walk", 1.0, 2.0);
    walk.tracks.extend(hand_clip("", 1.0, &[1.0; 2]).tracks);
    let mut player = Player::new(body, &[walk]);
    player.0.set_lod(1);
    assert_close(player.play(0.15, 1000.0).x(), 0.5, 1e-3);
    assert_eq!(player.play(0.2, 1000.0).x(), 0.0);
    // The mean of the easing is a half.
    assert_close(player.position().z, 2.0 * 0.3 * 0.5, 2e-3);
}
