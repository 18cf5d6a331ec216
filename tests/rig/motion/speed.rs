//! Closed-loop control of speed and turn.

use kinerig::Document;
use kinerig::glam::EulerRot;

use super::{Player, assert_close, character};
use crate::fixture::document;

const SPEED_CONTROLLED: &str = r#"<input name="speed" default="1.3"/><clip id="c" clip="walk" loop="true" root-motion="true"/>
    <speed-control id="s" pose="c" speed="speed"/><set-pose pose="s"/>
    <output name="rate" value="s.rate"/><output name="limited" value="s.limited"/>"#;

/// The mean speed and turn rate over the whole frames nearest to a whole number of strides.
fn measured_motion(player: &mut Player, stride: f32, fps: f32) -> (f32, f32) {
    let frames = (2.0 * stride / player.output("rate") * fps).round();
    let mut distance = 0.0;
    let mut turn = 0.0;
    for _ in 0..frames as usize {
        let step = player.step(1.0 / fps).0.root_motion();
        distance += step.translation().length();
        turn += step.rotation().to_euler(EulerRot::YXZ).0;
    }
    (distance * fps / frames, turn * fps / frames)
}

#[test]
fn speed_and_turn_settle_through_a_change_of_gait() {
    let model = character();
    let rig = Document::parse("stroll.xml", include_str!("../../../graphs/stroll.xml")).unwrap();
    for fps in [10.0, 60.0] {
        let mut player = Player::of(&rig, &model.skeleton, &model.clips);
        player.play(2.0, fps);
        let goals = [
            (0.78, 0.3, 1.08),
            (1.95, -0.9, 1.08),
            (4.4, 0.6, 0.72),
            (2.5, 0.0, 0.72),
            (5.7, -1.2, 0.72),
            (1.0, 0.2, 1.08),
        ];
        for (speed, turn, stride) in goals {
            let start = player.set("speed", speed).set("turn", turn).output("rate");
            let rates: Vec<f32> = (0..3 * fps as usize).map(|_| player.step(1.0 / fps).output("rate")).collect();
            let (found, turned) = measured_motion(&mut player, stride, fps);
            assert_close(found / speed, 1.0, 0.02);
            assert_close(turned, turn, 0.05 * turn.abs().max(0.1));
            // Ringing would carry the rate well past where it ends.
            let end = rates[rates.len() - 1];
            let travel = rates.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>();
            assert!(
                travel < (end - start).abs() + 0.35 && player.output("limited") == 0.0,
                "{speed} at {fps}: {rates:?}"
            );
        }
    }
}

#[test]
fn against_a_wall_it_stays_within_limits_says_so_and_recovers() {
    let model = character();
    for fps in [10.0, 60.0] {
        let mut player = Player::of(&document(SPEED_CONTROLLED), &model.skeleton, &model.clips);
        let wall = player.play(3.0, fps).0.root();
        for _ in 0..3 * fps as usize {
            player.step(1.0 / fps).0.set_root(wall);
            assert!((0.5..=2.0).contains(&player.output("rate")));
        }
        assert_eq!(player.output("limited"), 1.0);
        assert_close(player.play(1.0, fps).output("rate"), 1.0, 0.02);
        assert_eq!(player.output("limited"), 0.0);
    }
}

#[test]
fn it_makes_up_for_a_host_that_lets_only_part_of_each_step_through() {
    let model = character();
    let mut player = Player::of(&document(SPEED_CONTROLLED), &model.skeleton, &model.clips);
    for _ in 0..240 {
        let before = player.position();
        let root = player.step(1.0 / 60.0).0.root();
        player.0.set_root(root.with_translation(before.lerp(root.translation(), 0.8)));
    }
    assert_close(player.output("rate"), 1.25, 0.02);
}

#[test]
fn an_in_place_clip_plays_as_it_is_and_says_so() {
    let model = character();
    let mut player = Player::of(&document(&SPEED_CONTROLLED.replace("walk", "idle")), &model.skeleton, &model.clips);
    assert_eq!([player.play(3.0, 60.0).output("rate"), player.output("limited")], [1.0, 1.0]);
    assert_eq!(player.set("speed", 0.0).play(0.1, 60.0).output("limited"), 0.0);
}
