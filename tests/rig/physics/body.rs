//! A spine on a path, and hit reactions.

use std::f64::consts::TAU;

use kinerig::glam::{DVec3, Vec3};

use super::{joints, points, started};
use crate::stand::{DT, Stand, apart, below, between_rates};

fn fish(more: &str) -> Stand {
    started(&format!(
        r#"{}{more}<follow-path root="c0" tip="c8" layer="1"/>"#,
        joints("c", Vec3::ZERO, Vec3::NEG_Z * 0.15, 8)
    ))
}

/// Swims a slalom at about `speed`, facing along it.
fn slalom(stand: &mut Stand, z: f32, dt: f32) {
    stand.place(Vec3::new(0.25 * (1.0 - (2.5 * z).cos()), 0.0, z), (0.625 * (2.5 * z).sin()).atan()).step(dt);
}

#[test]
fn a_spine_lies_on_the_path_that_its_head_took() {
    for speed in [0.5, 4.0] {
        let mut stand = fish("");
        for frame in 1..300 {
            slalom(&mut stand, speed * frame as f32 * DT, DT);
            for point in points(&stand) {
                below(point.x - 0.25 * (1.0 - (2.5 * point.z.max(0.0)).cos()), 0.004);
            }
        }
    }
    below(between_rates(|| fish(""), 3, |stand, time, dt| slalom(stand, 1.5 * time, dt)), 0.002);
}

#[test]
fn a_spine_keeps_its_animation_and_its_shape_when_it_backs_up() {
    let mut stand = fish(r#"<target-expmap joint="c4" expmap="0 20deg 0"/>"#);
    let start = points(&stand);
    below(start[8].x + 0.6 * 20f64.to_radians().sin(), 1e-5);
    for z in (0..100).map(|frame| 1.0 - (frame as f32 * 0.06 - 1.0).abs()) {
        let moved: Vec<DVec3> =
            points(stand.place(Vec3::Z * z, 0.0).step(DT)).iter().map(|p| p - DVec3::Z * f64::from(z)).collect();
        below(apart(&moved, &start), 1e-4);
    }
}

fn flinching(attributes: &str) -> Stand {
    let hits = r#"<hit joint="upper_chest" offset="0 10cm 0" when="hit" impulse="goal"/><hit joint="head" when="false" impulse="goal"/>"#;
    let mut stand = Stand::hero(&format!(
        r#"<input name="hit" type="trigger"/><hit-reaction root="spine" {attributes}>{hits}</hit-reaction>"#
    ));
    stand.place(Vec3::X, 1.0).step(0.0);
    stand
}

#[test]
fn a_hit_gives_its_point_the_velocity_and_dies_down_as_an_oscillator() {
    let point = |stand: &Stand| {
        stand.world(stand.character.local_pose(), Some(stand.joint("upper_chest"))).0.transform_point3(DVec3::Y * 0.1)
    };
    let mut stand = flinching(r#"frequency="2" damping-ratio="0.3""#);
    let push = Vec3::new(0.12, 0.0, -0.16);
    let start = point(&stand);
    let rest = stand.joints();
    assert_eq!(stand.set("goal", push).set("hit", true).step(DT).joints(), rest);
    let fade = 0.3 * 2.0 * TAU;
    let ringing = 2.0 * TAU * 0.91f64.sqrt();
    for time in (1..=60).map(|frame| f64::from(frame) / 60.0) {
        let theory = push.as_dvec3() * (-fade * time).exp() * (ringing * time).sin() / ringing;
        below((point(stand.step(DT)) - start).distance(theory), 4e-4);
        assert_eq!(stand.at("thigh.L"), rest[stand.joint("thigh.L")]);
    }
    below(apart(&stand.play(3.0).joints(), &rest), 1e-6);
}

#[test]
fn a_flinch_is_limited_lets_the_head_lag_and_ignores_the_frame_rate() {
    let angle = |stand: &Stand, name: &str| stand.turned(name).angle_between(flinching("").turned(name));
    let mut stand = flinching(r#"max-angle="10deg""#);
    stand.set("goal", Vec3::X * 50.0).set("hit", true).play(0.1);
    assert!((9.0..10.0).contains(&angle(&stand, "spine").to_degrees()));
    let mut stand = flinching("");
    stand.set("goal", Vec3::X).set("hit", true).play(0.1);
    assert!(angle(&stand, "head") < 0.6 * angle(&stand, "upper_chest"));
    below(
        between_rates(
            || flinching(""),
            1,
            |stand, time, dt| _ = stand.set("goal", Vec3::X * 3.0).set("hit", time == 0.5).step(dt),
        ),
        1e-5,
    );
}
