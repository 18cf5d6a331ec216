//! `motion-warp`, `stride-warp` and `orientation-warp`.

use kinerig::Transform;
use kinerig::anim::{Clip, TrackTarget};
use kinerig::glam::{EulerRot, Quat, Vec3};
use kinerig::io::Model;

use super::{Player, assert_close, character, track, try_bind};
use crate::fixture::document;

fn play(model: &Model, clip: &str, warp: &str) -> Player {
    let inputs = r#"<input name="goal" type="position"/><input name="way" type="direction"/>"#;
    let body = format!(r#"{inputs}<clip id="c" root-motion="true" {clip}/>{warp}<set-pose pose="w"/>"#);
    Player::of(&document(&format!(r#"{body}<output name="gap" value="w.gap"/>"#)), &model.skeleton, &model.clips)
}

fn yaw(player: &Player) -> f32 {
    player.0.root().rotation().to_euler(EulerRot::YXZ).0
}

fn at(player: &Player, joint: &str) -> Vec3 {
    player.joints()[player.0.rig().skeleton().find(joint).unwrap()]
}

/// The embedded character with the clip `leap`: it stands for 0.5 s, flies 2 m in the next, and stands again.
fn with_leap() -> Model {
    let mut model = character();
    let hips = model.skeleton.find("hips").unwrap();
    let place = |key: u8| {
        let flown = (f32::from(key) / 15.0 - 1.0).clamp(0.0, 1.0);
        (model.skeleton.joints()[hips].rest.translation() + Vec3::new(0.0, flown * (1.0 - flown), 2.0 * flown))
            .to_array()
    };
    let values = Vec::from_iter((0..=45).flat_map(place));
    model.clips.push(Clip::new("leap", vec![track(TrackTarget::Translation(hips), 1.5, &values)]));
    model
}

const TO_GOAL: &str = r#"<motion-warp id="w" pose="c" target="goal" facing="way"/>"#;

#[test]
fn a_warp_lands_on_its_target_from_any_start_at_any_frame_rate() {
    let model = with_leap();
    for clip in ["leap", "walk", "run"] {
        let seconds = model.clips.iter().find(|own| own.name == clip).unwrap().duration();
        let clip = format!(r#"clip="{clip}""#);
        let own = play(&model, &clip, r#"<motion-warp id="w" pose="c" target="goal" active="false"/>"#)
            .play(3.0, 60.0)
            .position();
        for (share, fps, turn) in
            [(0.5, 24.0, -1.0), (0.8, 60.0, 0.3), (1.0, 144.0, 2.5), (1.5, 47.0, 0.0), (1.5, 0.3, 1.0)]
        {
            let mut player = play(&model, &clip, TO_GOAL);
            let start = Transform::new(Vec3::new(3.0, 1.0, -2.0), Quat::from_rotation_y(0.4), Vec3::ONE);
            let goal = start.to_affine().transform_point3(own * share + Vec3::new(0.3, 0.4, 0.0));
            player.0.teleport(start);
            player.set("goal", goal).set("way", Quat::from_rotation_y(turn) * Vec3::Z).play(seconds + 2.0, fps);
            assert!(player.position().distance(goal) < 1e-3, "{clip} at {share}: {} for {goal}", player.position());
            assert_close(yaw(&player), turn, 0.1f32.to_radians());
            assert_close(player.output("gap"), 0.0, 1e-3);
        }
    }
}

#[test]
fn the_correction_is_spent_in_the_air_and_follows_a_target_that_moves() {
    let mut player = play(&with_leap(), r#"clip="leap""#, TO_GOAL);
    let toe = at(&player, "toe.L");
    player.set("goal", Vec3::new(0.5, 0.6, 3.0)).set("way", Vec3::X).play(0.4, 60.0);
    assert!(at(&player, "toe.L").distance(toe) < 2e-3, "{}", at(&player, "toe.L") - toe);
    let goal = Vec3::new(0.2, 0.6, 2.8);
    player.play(0.3, 60.0).set("goal", goal).play(0.45, 60.0);
    assert!(player.position().distance(goal) < 2e-3, "{}", player.position());
}

#[test]
fn a_window_ends_where_it_says_and_a_target_too_far_is_reported() {
    let model = with_leap();
    let mut player =
        play(&model, r#"clip="leap""#, r#"<motion-warp id="w" pose="c" target="1 0 1" from="0.6s" to="0.8s"/>"#);
    assert_close(player.play(0.6, 60.0).position().x, 0.0, 1e-4);
    assert!(player.play(0.2, 60.0).position().distance(Vec3::new(1.0, 0.0, 1.0)) < 1e-3);

    let mut player = play(&model, r#"clip="leap""#, r#"<motion-warp id="w" pose="c" target="0 0 50" max-speed="4"/>"#);
    let reached = player.play(2.0, 60.0).position().z;
    assert!((4.0..8.01).contains(&reached), "{reached}");
    assert_close(player.output("gap"), 50.0 - reached, 1e-3);
}

/// The mean velocity over two seconds, and the speed that the slower toe stays under in three quarters of them.
fn velocity_and_slide(player: &mut Player) -> (Vec3, f32) {
    let start = player.play(2.0, 60.0).position();
    let mut slides = Vec::new();
    for _ in 0..120 {
        let before = ["toe.L", "toe.R"].map(|toe| at(player, toe));
        player.step(1.0 / 60.0);
        let after = ["toe.L", "toe.R"].map(|toe| at(player, toe));
        slides.push(60.0 * before[0].distance(after[0]).min(before[1].distance(after[1])));
    }
    slides.sort_by(f32::total_cmp);
    ((player.position() - start) / 2.0, slides[90])
}

const WALK: &str = r#"clip="walk" loop="true""#;

#[test]
fn a_stride_fits_its_speed_with_no_more_slide() {
    let model = character();
    let (own, own_slide) = velocity_and_slide(&mut play(&model, WALK, r#"<stride-warp id="w" pose="c" scale="1"/>"#));
    for share in [0.5, 0.8, 1.4] {
        let mut player = play(&model, WALK, &format!(r#"<stride-warp id="w" pose="c" speed="{}"/>"#, own.z * share));
        let (velocity, slide) = velocity_and_slide(&mut player);
        assert_close(velocity.z / own.z, share, 0.01);
        assert!(slide < share.max(1.0) * own_slide + 0.01, "{slide} against {own_slide} at {share}");
    }
    let mut player = play(&model, WALK, &format!(r#"<stride-warp id="w" pose="c" speed="{}"/>"#, own.z * 2.0));
    assert_close(player.play(3.0, 60.0).output("gap"), 0.5 * own.z, 0.03);
}

fn chest_yaw(player: &Player) -> f32 {
    let across = at(player, "upper_arm.L") - at(player, "upper_arm.R");
    (-across.z).atan2(across.x)
}

#[test]
fn the_legs_go_the_given_way_while_the_chest_faces_on() {
    let model = character();
    let warp = r#"<orientation-warp id="w" pose="c" direction="way"/>"#;
    let mut plain = play(&model, WALK, warp);
    let (own, own_slide) = velocity_and_slide(&mut plain);
    for angle in [-1.5, 0.7, 1.57] {
        let mut player = play(&model, WALK, warp);
        let way = Quat::from_rotation_y(angle);
        let (velocity, slide) = velocity_and_slide(player.set("way", way * Vec3::Z));
        assert!(velocity.distance(way * own) < 0.02, "{velocity}");
        assert!(slide < own_slide + 0.08, "{slide} against {own_slide}");
        assert_close(yaw(&player), 0.0, 0.01);
        assert_close(chest_yaw(&player), chest_yaw(&plain), 0.05);
    }
    let mut player = play(&model, WALK, warp);
    assert_close(player.set("way", Vec3::new(1.0, 0.0, -1.0)).play(2.0, 60.0).output("gap").to_degrees(), 35.0, 1.0);
}

#[test]
fn faults_are_named() {
    let model = character();
    let faults = [
        (r#"<motion-warp id="w" pose="c" target="0 0 1" to="9s"/>"#, "`to` lies outside the clip's range"),
        (r#"<motion-warp id="w" pose="c" target="0 0 1" from="0.5s" to="0.2s"/>"#, "the window is empty"),
        (r#"<input-pose id="i"/><motion-warp id="w" pose="i" target="0 0 1"/>"#, "led by no clip"),
        (r#"<stride-warp id="w" pose="c"/>"#, "either `speed` or `scale`"),
        (r#"<stride-warp id="w" pose="c" scale="1" max-scale="0.5"/>"#, "within 1…4"),
        (r#"<orientation-warp id="w" pose="c"/>"#, "either `direction` or `facing`"),
    ];
    for (warp, message) in faults {
        let rig = document(&format!(r#"<clip id="c" clip="walk"/>{warp}<set-pose pose="w"/>"#));
        let error = try_bind(&rig, &model.skeleton, &model.clips).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
