//! `look-at` and `aim`.

use kinerig::glam::{DQuat, DVec3, Vec3};

use super::{DT, Scene, assert_below, frame_rate_difference};

const BONES: &str = r#"<bone joint="chest"/><bone joint="neck"/><bone joint="head" share="2"/>"#;
const HEAD: &str = r#"<bone joint="head"/>"#;

fn looking(operator: &str, attributes: &str, children: &str) -> Scene {
    Scene::hero(&format!(
        r#"<{operator} id="o" target="goal" {attributes}>{children}</{operator}><output name="yaw" value="o.yaw"/>"#
    ))
}

/// A far point at these angles in degrees.
fn far(yaw: f64, pitch: f64) -> DVec3 {
    DQuat::from_rotation_y(yaw.to_radians()) * DQuat::from_rotation_x(-pitch.to_radians()) * DVec3::Z * 1e4
}

fn angles(scene: &Scene, joint: &str) -> [f64; 2] {
    let facing = scene.turned(joint) * DVec3::Z;
    [facing.x.atan2(facing.z).to_degrees(), facing.y.asin().to_degrees()]
}

fn error(scene: &Scene, goal: DVec3) -> f64 {
    (scene.turned("head") * DVec3::Z).angle_between(goal - scene.at("head")).to_degrees()
}

#[test]
fn it_is_on_a_near_target_with_no_roll_and_shares_the_turn() {
    for goal in [DVec3::new(0.3, 1.4, 0.4), DVec3::new(-0.5, 2.0, 0.3), DVec3::new(0.0, 1.2, 0.35)] {
        let mut scene = looking("look-at", "", BONES);
        assert_below(error(scene.aim(goal).step(0.0), goal), 0.2);
        assert_below((scene.turned("head") * DVec3::X).y, 1e-5);
        for axis in 0..2 {
            let [chest, neck, head] = ["chest", "neck", "head"].map(|joint| angles(&scene, joint)[axis]);
            assert_below((chest - head / 4.0).abs() + (neck - head / 2.0).abs(), 1e-3);
        }
    }
    let mut scene = looking("look-at", r#"eye="0 10cm 8cm""#, HEAD);
    let goal = DVec3::new(0.4, 1.5, 0.6);
    let turn = scene.aim(goal).step(0.0).turned("head");
    assert_below(
        (turn * DVec3::Z).angle_between(goal - scene.at("head") - turn * DVec3::new(0.0, 0.1, 0.08)).to_degrees(),
        0.1,
    );
}

#[test]
fn yaw_and_pitch_have_their_own_limits_about_the_body() {
    for (goal, wanted) in [
        ([30.0, 20.0], [30.0, 20.0]),
        ([120.0, 20.0], [70.0, 20.0]),
        ([-30.0, 70.0], [-30.0, 40.0]),
        ([-100.0, -60.0], [-70.0, -25.0]),
    ] {
        let mut scene = looking("look-at", r#"yaw-limit="70deg" pitch-limit="40deg" down-limit="25deg""#, BONES);
        scene.place(Vec3::X, 0.5).aim(far(goal[0] + 0.5f64.to_degrees(), goal[1])).step(0.0);
        let [yaw, pitch] = angles(&scene, "head");
        assert_below((yaw - 0.5f64.to_degrees() - wanted[0]).abs() + (pitch - wanted[1]).abs(), 0.02);
        assert_below(scene.output("yaw").to_degrees() - goal[0], 0.02);
    }
}

#[test]
fn it_stays_on_a_target_that_is_still_or_comes_along_however_the_body_moves() {
    for comes_along in [false, true] {
        let mut scene = Scene::hero(&format!(
            r#"<stage name="motion"><clip id="run" clip="run" loop="true"/><set-pose pose="run"/></stage><look-at target="goal">{BONES}</look-at>"#
        ));
        for frame in 0..60 {
            let root = Vec3::Z * frame as f32 * 0.05;
            let goal = DVec3::new(1.0, 1.5, 2.0) + root.as_dvec3() * f64::from(comes_along);
            assert_below(error(scene.place(root, 0.0).aim(goal).step(DT), goal), 0.05);
        }
    }
}

#[test]
fn each_easing_follows_its_curve() {
    let spring: fn(f64) -> f64 = |t| (1.0 + 6.638 * t) * (-6.638 * t).exp();
    let curves = [
        ("look-at", "inertial", spring),
        ("look-at", "linear", |t| (1.0 - t).max(0.0)),
        ("aim", "linear", |t| (1.0 - t).max(0.0)),
        ("aim", "ease-out", |t| 0.01f64.powf(t)),
    ];
    for (operator, easing, left) in curves {
        let mut scene = looking(operator, &format!(r#"easing="{easing}" time="500ms""#), HEAD);
        // While time stands still the gaze does too.
        assert_below(angles(scene.aim(far(0.0, 0.0)).step(0.0).aim(far(40.0, 0.0)).step(0.0), "head")[0], 1e-4);
        for frame in 1..=700 {
            assert_below(angles(scene.step(0.001), "head")[0] - 40.0 * (1.0 - left(f64::from(frame) / 500.0)), 0.1);
        }
    }
}

#[test]
fn arrival_times_are_spread_over_characters_and_over_shifts() {
    let mut times = Vec::new();
    for seed in 0..20 {
        let mut scene = looking("look-at", r#"easing="linear" time="300ms" spread="400ms""#, HEAD);
        scene.character.set_seed(seed);
        scene.aim(far(0.0, 0.0)).step(0.0);
        for yaw in [30.0, 0.0, 30.0, 0.0] {
            scene.aim(far(yaw, 0.0));
            times.push((1..200).find(|_| (angles(scene.step(0.005), "head")[0] - yaw).abs() < 0.01).unwrap() * 5);
            scene.play(0.2);
        }
    }
    assert!(
        times.iter().all(|time| (300..=715).contains(time))
            && times.windows(2).filter(|pair| pair[0] == pair[1]).count() < 3
    );
    assert_below(f64::from(times.iter().sum::<i32>()) / 80.0 - 505.0, 25.0);
}

#[test]
fn a_slow_joint_keeps_its_top_speed_and_the_head_makes_up_for_it() {
    let mut scene = looking(
        "look-at",
        r#"time="0" max-speed="200deg""#,
        r#"<bone joint="chest" max-speed="20deg"/><bone joint="head"/>"#,
    );
    scene.aim(far(0.0, 0.0)).step(0.0).aim(far(60.0, 0.0));
    for frame in 1..120 {
        let time = f64::from(frame) / 60.0;
        assert_below(angles(scene.step(DT), "head")[0] - (200.0 * time).min(60.0), 0.01);
        assert_below(angles(&scene, "chest")[0] - (20.0 * time).min(30.0), 0.01);
    }
}

#[test]
fn a_held_joint_keeps_its_rotation_in_model_space() {
    let mut scene = looking(
        "look-at",
        "",
        &format!(r#"{BONES}<hold joint="upper_arm.L"/><hold joint="upper_arm.R" weight="0.25"/>"#),
    );
    scene.aim(far(80.0, 0.0)).step(0.0);
    assert_below(scene.turned("hand.L").angle_between(DQuat::IDENTITY), 1e-5);
    assert_below(angles(&scene, "hand.R")[0] - 15.0, 0.01);
}

#[test]
fn a_target_that_passes_behind_or_overhead_does_not_flip_it() {
    let paths: [fn(f64) -> DVec3; 3] = [|t| far(90.0 * t, 10.0), |t| far(-500.0 * t, -20.0), |t| far(0.0, 90.0 * t)];
    for (operator, most, path) in
        [("look-at", 6.1), ("aim", 9.1)].into_iter().flat_map(|(o, m)| paths.map(|path| (o, m, path)))
    {
        let mut scene = looking(operator, r#"yaw-limit="80deg" pitch-limit="60deg""#, BONES);
        let mut last = scene.aim(path(0.0)).step(0.0).turned("head");
        for frame in 1..500 {
            let now = scene.aim(path(f64::from(frame) / 60.0)).step(DT).turned("head");
            assert_below(std::mem::replace(&mut last, now).angle_between(now).to_degrees(), most);
            let [yaw, pitch] = angles(&scene, "head");
            assert!(yaw.abs() < 80.01 && pitch.abs() < 60.01);
        }
    }
    // One that wavers right behind leaves it on one side.
    let mut scene = looking("look-at", r#"yaw-limit="80deg""#, BONES);
    for frame in 0..200 {
        assert_below(
            angles(scene.aim(far(180.0 - 9.0 * (f64::from(frame) * 0.1).cos(), 0.0)).step(DT), "head")[0] - 80.0,
            0.01,
        );
    }
}

#[test]
fn a_clips_events_choose_an_aims_joints_and_limits_or_turn_it_off() {
    let mut scene = Scene::hero(
        r#"<stage name="motion">
             <clip id="idle" clip="idle"><event name="stiff" time="1s" until="2s"/><event name="reload" time="2s" until="3s"/></clip>
             <set-pose pose="idle"/>
           </stage>
           <aim target="goal" joint="head" base="model" active="not idle.reload" yaw-limit="90deg">
             <bone joint="spine"/><bone joint="chest"/>
             <group name="stiff" when="idle.stiff" yaw-limit="25deg"><bone joint="neck"/></group>
             <group name="free"/>
           </aim>"#,
    );
    let mut plain = Scene::hero(r#"<clip id="idle" clip="idle"/><set-pose pose="idle"/>"#);
    let mut last = angles(scene.aim(far(60.0, 0.0)).step(0.0), "head")[0];
    for frame in 1..240 {
        let [head, chest] = ["head", "chest"].map(|joint| angles(scene.step(DT / 2.0), joint)[0]);
        let posed = angles(plain.step(DT), "chest")[0];
        assert_below(std::mem::replace(&mut last, head) - head, 6.5);
        match frame {
            30 | 230 => assert!((head - 60.0).abs() < 0.05 && chest > 50.0),
            100 => assert!((head - 25.0).abs() < 0.05 && (chest - posed).abs() < 0.05),
            160 => assert_below(head - angles(&plain, "head")[0], 0.1),
            _ => {}
        }
    }
}

#[test]
fn a_lid_follows_the_eye_on_the_same_frame_in_any_order() {
    let parts = [
        r#"<look-at target="goal" time="0" max-speed="1e6rad"><bone joint="eye"/></look-at>"#,
        r#"<source-rotate id="eye" joint="eye"/>"#,
        r#"<target-rotate joint="lid" quat="eye.quat" amount="0.5"/>"#,
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let joints =
            r#"<joint name="eye" parent="head" space="model"/><joint name="lid" parent="head" space="model"/>"#;
        let mut scene = Scene::hero(&format!("{joints}{}", order.map(|part| parts[part]).concat()));
        scene.aim(far(0.0, 0.0)).step(DT).aim(far(0.0, 20.0)).step(DT);
        let rig = scene.character.rig().skeleton();
        let lid = scene.pose.len() + 1;
        let turn = rig.joints()[lid]
            .rest
            .rotation()
            .as_dquat()
            .angle_between(scene.character.local_pose()[lid].rotation().as_dquat());
        assert_below(turn.to_degrees() - 10.0, 0.02);
    }
}

#[test]
fn the_gaze_moves_the_same_at_30_and_144_hz() {
    for (operator, easing) in [("look-at", "inertial"), ("look-at", "linear"), ("aim", "ease-out")] {
        let make = || looking(operator, &format!(r#"easing="{easing}" yaw-limit="80deg""#), BONES);
        let frame = |scene: &mut Scene, time: f32, dt| {
            _ = scene.aim(far(f64::from(time) * 70.0, f64::from(time * 3.0).sin() * 30.0)).step(dt)
        };
        // The hands are furthest from the chest. There, 5 mm is half a degree.
        assert_below(frame_rate_difference(make, 6, frame), 0.005);
    }
}
