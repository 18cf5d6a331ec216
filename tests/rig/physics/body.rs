//! A spine on a path, and hit reactions.

use std::f64::consts::TAU;

use kinerig::glam::{DVec3, Vec3};

use super::{joints, points, started};
use crate::scene::{DT, Scene, assert_below, frame_rate_difference, max_distance};

fn fish(more: &str) -> Scene {
    started(&format!(
        r#"{}{more}<follow-path root="c0" tip="c8" layer="1"/>"#,
        joints("c", Vec3::ZERO, Vec3::NEG_Z * 0.15, 8)
    ))
}

/// Swims a slalom at about `speed`, facing along it.
fn slalom(scene: &mut Scene, z: f32, dt: f32) {
    scene.place(Vec3::new(0.25 * (1.0 - (2.5 * z).cos()), 0.0, z), (0.625 * (2.5 * z).sin()).atan()).step(dt);
}

#[test]
fn a_spine_lies_on_the_path_that_its_head_took() {
    for speed in [0.5, 4.0] {
        let mut scene = fish("");
        for frame in 1..300 {
            slalom(&mut scene, speed * frame as f32 * DT, DT);
            for point in points(&scene) {
                assert_below(point.x - 0.25 * (1.0 - (2.5 * point.z.max(0.0)).cos()), 0.004);
            }
        }
    }
    assert_below(frame_rate_difference(|| fish(""), 3, |scene, time, dt| slalom(scene, 1.5 * time, dt)), 0.002);
}

#[test]
fn a_spine_keeps_its_animation_and_its_shape_when_it_backs_up() {
    let mut scene = fish(r#"<target-expmap joint="c4" expmap="0 20deg 0"/>"#);
    let start = points(&scene);
    assert_below(start[8].x + 0.6 * 20f64.to_radians().sin(), 1e-5);
    for z in (0..100).map(|frame| 1.0 - (frame as f32 * 0.06 - 1.0).abs()) {
        let moved: Vec<DVec3> =
            points(scene.place(Vec3::Z * z, 0.0).step(DT)).iter().map(|p| p - DVec3::Z * f64::from(z)).collect();
        assert_below(max_distance(&moved, &start), 1e-4);
    }
}

#[test]
fn a_spine_slides_round_a_collider_that_drifts_into_its_path() {
    let spine = joints("c", Vec3::ZERO, Vec3::NEG_Z * 0.15, 8);
    let rock = r#"<sphere offset="goal" radius="30cm"/>"#;
    let mut scene = started(&format!(r#"{spine}<follow-path root="c0" tip="c8" radius="5cm">{rock}</follow-path>"#));
    let mut widest = 0f64;
    for frame in 0..240 {
        let centre = DVec3::new((1.0 - f64::from(frame) * 0.01).max(0.25), 0.0, 0.3);
        for point in points(scene.aim(centre).place(Vec3::Z * 0.01 * frame as f32, 0.0).step(DT)) {
            assert!(point.distance(centre) > 0.335, "frame {frame}: {}", point.distance(centre));
            widest = widest.max(-point.x);
        }
    }
    assert_below(widest - 0.1, 0.015);
}

fn flinching(attributes: &str) -> Scene {
    let hits = r#"<hit joint="upper_chest" offset="0 10cm 0" when="hit" impulse="goal"/><hit joint="head" when="false" impulse="goal"/>"#;
    let mut scene = Scene::hero(&format!(
        r#"<input name="hit" type="trigger"/><hit-reaction root="spine" {attributes}>{hits}</hit-reaction>"#
    ));
    scene.place(Vec3::X, 1.0).step(0.0);
    scene
}

#[test]
fn a_hit_gives_its_point_the_velocity_and_dies_down_as_an_oscillator() {
    let point = |scene: &Scene| {
        scene.world(scene.character.local_pose(), Some(scene.joint("upper_chest"))).0.transform_point3(DVec3::Y * 0.1)
    };
    let mut scene = flinching(r#"frequency="2" damping-ratio="0.3""#);
    let push = Vec3::new(0.12, 0.0, -0.16);
    let start = point(&scene);
    let rest = scene.joints();
    assert_eq!(scene.set("goal", push).set("hit", true).step(DT).joints(), rest);
    let fade = 0.3 * 2.0 * TAU;
    let ringing = 2.0 * TAU * 0.91f64.sqrt();
    for time in (1..=60).map(|frame| f64::from(frame) / 60.0) {
        let theory = push.as_dvec3() * (-fade * time).exp() * (ringing * time).sin() / ringing;
        assert_below((point(scene.step(DT)) - start).distance(theory), 4e-4);
        assert_eq!(scene.at("thigh.L"), rest[scene.joint("thigh.L")]);
    }
    assert_below(max_distance(&scene.play(3.0).joints(), &rest), 1e-6);
}

#[test]
fn a_flinch_is_limited_lets_the_head_lag_and_ignores_the_frame_rate() {
    let angle = |scene: &Scene, name: &str| scene.turned(name).angle_between(flinching("").turned(name));
    let mut scene = flinching(r#"max-angle="10deg""#);
    scene.set("goal", Vec3::X * 50.0).set("hit", true).play(0.1);
    assert!((9.0..10.0).contains(&angle(&scene, "spine").to_degrees()));
    let mut scene = flinching("");
    scene.set("goal", Vec3::X).set("hit", true).play(0.1);
    assert!(angle(&scene, "head") < 0.6 * angle(&scene, "upper_chest"));
    assert_below(
        frame_rate_difference(
            || flinching(""),
            1,
            |scene, time, dt| _ = scene.set("goal", Vec3::X * 3.0).set("hit", time == 0.5).step(dt),
        ),
        1e-5,
    );
}
