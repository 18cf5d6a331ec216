//! Chains keep the shape that was modelled.

use std::f64::consts::TAU;

use kinerig::Transform;
use kinerig::glam::{DVec3, Quat, Vec3};

use super::{G, chain, period, points, started, tip};
use crate::scene::{DT, Scene, assert_below, max_distance};

/// The chain `c0` …, whose first link has this direction and whose others each turn further about z.
fn curl(first: Vec3, turn: f32, links: usize, [dynamics, chain]: [&str; 2]) -> Scene {
    let mut joints = r#"<joint name="c0" parent="base"/>"#.to_owned();
    for link in 0..links {
        let Vec3 { x, y, z } = Quat::from_rotation_z(turn * link as f32) * first;
        joints += &format!(r#"<joint name="c{}" parent="c{link}" translate="vec3({x}, {y}, {z})"/>"#, link + 1);
    }
    started(&format!(r#"{joints}<dynamics {dynamics}><chain root="c0" {chain}/></dynamics>"#))
}

#[test]
fn every_preset_rests_as_modelled_at_any_rate() {
    let shapes = [
        ("bangs", Vec3::new(0.03, 0.01, 0.0), -0.6, 4),
        ("cowlick", Vec3::Y * 0.03, 0.4, 3),
        ("ear", Vec3::Y * 0.1, 0.0, 3),
        ("tail", Vec3::X * 0.1, 0.1, 8),
        ("ponytail", Vec3::new(0.04, 0.04, 0.01), -0.25, 10),
        ("ringlet", Vec3::X * 0.02, -0.5, 12),
    ];
    for (name, first, turn, links) in shapes {
        for preset in ["hair", "skirt", "cape", "tail", "accessory"] {
            for rate in [60, 120] {
                let mut scene =
                    curl(first, turn, links, [&format!(r#"rate="{rate}""#), &format!(r#"preset="{preset}""#)]);
                let modelled = points(&scene);
                let moved = max_distance(&points(scene.play(6.0)), &modelled);
                let share = moved / f64::from(first.length() * links as f32);
                assert!(share < if rate == 60 { 0.05 } else { 0.025 }, "{name} as {preset} at {rate} Hz: {share}");
            }
        }
    }
}

#[test]
fn a_styled_chain_returns_after_a_shake() {
    let mut scene = curl(Vec3::new(0.03, 0.02, 0.0), -0.5, 4, ["", ""]);
    let modelled = points(&scene);
    let mut farthest = 0f64;
    for frame in 0..=60 {
        let at = Vec3::new(1.0, 0.5, 0.7) * 0.2 * (frame as f32 * DT * std::f32::consts::TAU).sin().powi(2);
        scene.place(at, 0.0).step(DT);
        farthest = farthest.max((tip(&scene) - at.as_dvec3()).distance(modelled[4]));
    }
    assert!(farthest > 0.02, "{farthest}");
    assert_below(max_distance(&points(scene.play(4.0)), &modelled), 0.02 * 4.0 * 0.036);
}

#[test]
fn a_link_swings_about_its_pose_as_a_pendulum_with_a_spring() {
    for direction in [Vec3::Y, Vec3::Z, Vec3::NEG_Y] {
        let mut scene = chain(direction * 0.25, 1, [r#"rate="1000""#, r#"stiffness="0.5" damping="0""#, ""]);
        scene.place(Vec3::X * 0.002, 0.0).step(DT);
        let xs = Vec::from_iter((0..300).map(|_| tip(scene.step(DT)).x - 0.002));
        let theory = TAU / (G / 0.25 + (TAU * 0.5).powi(2)).sqrt();
        assert_below(period(&xs, DT) / theory - 1.0, 0.005);
    }
}

#[test]
fn a_chain_that_hangs_at_rest_still_hangs_when_the_body_leans() {
    let mut scene = chain(Vec3::NEG_Y * 0.1, 3, ["", r#"stiffness="0.01""#, ""]);
    scene.character.set_root(Transform::IDENTITY.with_rotation(Quat::from_rotation_x(1.0)));
    assert_below(tip(scene.play(6.0)).distance(DVec3::NEG_Y * 0.3), 1e-3);
}

#[test]
fn sag_gives_the_droop_of_a_mass_on_a_spring() {
    let spring = (TAU * 4.0).powi(2);
    let droop = |dynamics: &str, attributes: &str| {
        let tip = tip(chain(Vec3::X * 0.5, 1, [dynamics, &format!(r#"stiffness="4" {attributes}"#), ""]).play(4.0));
        -tip.y / tip.x
    };
    // At an angle a, the spring's torque is k L² sin a, the weight's is g L cos a, and the shape's pull has g L sin a.
    for (attributes, sag) in [(r#"sag="1""#, 1.0), (r#"sag="0.25""#, 0.25), (r#"one-way="true""#, 1.0), ("", 0.0)] {
        assert_below(droop("", attributes) - sag * G / (spring * 0.5 + (1.0 - sag) * G), 1e-4);
    }
    assert!(droop(r#"stiffness-scale="0""#, "").abs() > 100.0);
}
