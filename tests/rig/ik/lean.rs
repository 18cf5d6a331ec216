//! `balance` and `lean`.

use kinerig::glam::{DQuat, DVec3, Vec3};

use super::feet::slope;
use super::{DT, Scene, assert_below, frame_rate_difference};

const BONES: &str = r#"<bone joint="spine"/><bone joint="chest" share="3"/><hold joint="head"/>"#;

fn leaning(operator: &str, attributes: &str) -> Scene {
    Scene::hero(&format!("<{operator} {attributes}>{BONES}</{operator}>"))
}

/// The chest leans forwards and to the left by these degrees, the spine by a quarter, and the head not at all.
#[track_caller]
fn leans(scene: &Scene, forward: f64, left: f64) {
    let root = scene.character.root().rotation().as_dquat();
    for (joint, share) in [("chest", 1.0f64), ("spine", 0.25), ("head", 0.0)] {
        let wanted = DQuat::from_scaled_axis(DVec3::new(forward, 0.0, -left) * share.to_radians());
        assert_below((root * wanted).normalize().angle_between(scene.turned(joint)).to_degrees(), 0.05);
    }
}

#[test]
fn balance_leans_by_the_pitch_its_size_and_the_roll() {
    let ground = slope(20.0, 0.0);
    for (yaw, forward, left) in [(0.0, 14.0, 0.0), (180.0, -6.0, 0.0), (90.0, 0.0, -6.0), (-90.0, 0.0, 6.0f32)] {
        for normal in ["", r#"normal="vec3(0, cos(20deg), -sin(20deg))""#] {
            let mut scene = leaning("balance", &format!(r#"pitch="0.5" abs-pitch="0.2" roll="0.3" {normal}"#));
            leans(scene.place(Vec3::ZERO, f32::to_radians(yaw)).step_on(Some(&ground), DT), forward, left.into());
        }
    }
    leans(leaning("balance", r#"pitch="2" max-angle="25deg""#).step_on(Some(&ground), DT), 25.0, 0.0);
    leans(leaning("balance", "").step(DT), 0.0, 0.0);
}

#[test]
fn lean_follows_the_input_on_a_spring() {
    let mut scene = leaning("lean", r#"input="goal" max-angle="10deg" half-life="200ms""#);
    scene.place(Vec3::ZERO, std::f32::consts::FRAC_PI_2).step(0.0).aim(DVec3::X * 0.8).step(0.0);
    leans(scene.play(0.2), 4.0, 0.0);
    leans(scene.play(2.0), 8.0, 0.0);
    leans(scene.aim(DVec3::Z * -3.0).play(2.0), 0.0, 10.0);
}

#[test]
fn lean_balances_the_acceleration_that_is_given_or_that_the_root_has() {
    let angle = 0.5 * (3.0f64 / 9.81).atan().to_degrees();
    leans(leaning("lean", r#"acceleration="0 5 3" amount="0.5""#).step(DT), angle, 0.0);

    // A circle of 3 m at 3 m/s, turning left. A spring that turns with it trails by a known angle.
    let mut scene = leaning("lean", r#"amount="0.5" half-life="10ms""#);
    for frame in 0..200 {
        let turn = frame as f32 * DT / 4.0;
        scene.place(Vec3::new(3.0 - 3.0 * turn.cos(), 0.0, 3.0 * turn.sin()), turn).step(DT / 4.0);
    }
    let up = scene.character.root().rotation().as_dquat().inverse() * scene.turned("chest") * DVec3::Y;
    assert_below(up.x.asin().to_degrees() - angle, 0.4);

    // Neither a running start nor a teleport is an acceleration.
    let mut scene = leaning("lean", "");
    for frame in 0..60 {
        if frame == 30 {
            scene.character.teleport(kinerig::Transform::IDENTITY);
        }
        leans(scene.place(Vec3::new((frame / 30 * 50) as f32, 0.0, frame as f32 * 0.0625), 0.0).step(DT), 0.0, 0.0);
    }
}

#[test]
fn leaning_is_the_same_at_30_and_144_hz() {
    let ground = slope(25.0, 0.0);
    for (operator, attributes) in
        [("balance", ""), ("lean", ""), ("lean", r#"input="vec3(sin(3 * time), 0, cos(time))""#)]
    {
        let frame = |scene: &mut Scene, time: f32, dt| {
            scene.place(Vec3::X * (1.0 - (2.0 * time).cos()), 2.0 * time).step_on(Some(&ground), dt);
        };
        assert_below(frame_rate_difference(|| leaning(operator, attributes), 4, frame), 0.01);
    }
}
