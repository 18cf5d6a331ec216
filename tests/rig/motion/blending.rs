//! Blends, blend spaces, layers, and how a tree sits in its stage.

use kinerig::Transform;
use kinerig::anim::{Clip, TrackTarget};
use kinerig::glam::{Quat, Vec3};

use super::{ARM, HAND, Player, arm_pose_clip, assert_close, character, hand_clip, root_motion_clip, track};
use crate::fixture::document;

const WEIGHTS: &str = r#"<clip id="a" clip="a"/><clip id="b" clip="b"/>
    <blend id="m"><sample pose="a" weight="1"/><sample pose="b" weight="3"/></blend><set-pose pose="m"/>"#;

#[test]
fn case_31_signs_of_keys_do_not_matter_and_the_shorter_arc_is_taken() {
    let turning = |name: &str, axis: Vec3, flips: bool| {
        let key = |k: usize| Quat::from_axis_angle(axis, 0.1 * k as f32) * if flips && k % 2 == 1 { -1.0 } else { 1.0 };
        Clip::new(
            name,
            vec![track(TrackTarget::Rotation(ARM), 1.0, &(1..12).flat_map(|k| key(k).to_array()).collect::<Vec<_>>())],
        )
    };
    let [mut clean, mut alternating] =
        [false, true].map(|flips| Player::new(WEIGHTS, &[turning("a", Vec3::X, flips), turning("b", Vec3::Z, flips)]));
    for _ in 0..30 {
        let [ours, theirs] =
            [&mut clean, &mut alternating].map(|player| player.step(0.031).0.local_pose()[ARM].rotation());
        assert!(ours.dot(theirs).abs() > 1.0 - 1e-6);
    }
    for (degrees, shorter) in [(179f32, 179f32), (181.0, -179.0)] {
        let player = Player::new(
            WEIGHTS,
            &[arm_pose_clip("a", Quat::IDENTITY), arm_pose_clip("b", Quat::from_rotation_z(degrees.to_radians()))],
        );
        let mean = (Quat::IDENTITY + Quat::from_rotation_z(shorter.to_radians()) * 3.0).normalize();
        assert!(player.0.local_pose()[ARM].rotation().dot(mean).abs() > 1.0 - 1e-6);
    }
}

#[test]
fn case_1_a_constraint_runs_after_the_blend() {
    let body = format!(
        r#"{WEIGHTS}<joint name="foot" parent="hips"/>
        <constraint-position joint="foot" keep-offset="false"><from joint="hand"/></constraint-position>"#
    );
    let joints =
        Player::new(&body, &[arm_pose_clip("a", Quat::IDENTITY), arm_pose_clip("b", Quat::from_rotation_x(1.57))])
            .joints();
    assert!(joints[HAND].distance(joints[3]) < 1e-5 && joints[HAND].z > 0.9);
}

#[test]
fn a_blend_space_reproduces_a_linear_function_and_clamps_outside() {
    let places = [(0.0, 0.0), (4.0, 0.0), (0.0, 90.0), (4.0, 90.0), (1.0, 30.0)];
    let linear = |x: f32, y: f32| 0.25 * x - 0.01 * y;
    let clips: Vec<Clip> =
        (0..5).map(|i| hand_clip(&format!("c{i}"), 1.0, &[linear(places[i].0, places[i].1); 2])).collect();
    let samples: String =
        (0..5).map(|i| format!(r#"<sample pose="c{i}" x="{}" y="{}"/>"#, places[i].0, places[i].1)).collect();
    let body = format!(
        r#"<input name="x"/><input name="y"/><repeat count="5"><clip id="c{{i}}" clip="c{{i}}"/></repeat>
        <blend-space id="m" x="x" y="y" half-life="0">{samples}</blend-space><set-pose pose="m"/>"#
    );
    let mut player = Player::new(&body, &clips);
    for (x, y) in (-2..12).flat_map(|i| (-2..12).map(move |j| (0.43 * i as f32, 9.7 * j as f32))) {
        assert_close(player.set("x", x).set("y", y).step(0.0).x(), linear(x.clamp(0.0, 4.0), y.clamp(0.0, 90.0)), 1e-4);
    }
}

#[test]
fn a_blend_space_keeps_phase_and_blends_root_motion() {
    let body = r#"<input name="x" default="1"/>
        <clip id="a" clip="a" loop="true" root-motion="true"/><clip id="b" clip="b" loop="true" root-motion="true"/>
        <blend-space id="m" x="x"><sample pose="a" x="1"/><sample pose="b" x="3"/></blend-space><set-pose pose="m"/>
        <output name="a" value="a.phase"/><output name="b" value="b.phase"/>"#;
    let mut player = Player::new(body, &[root_motion_clip("a", 1.2, 1.0), root_motion_clip("b", 0.6, 3.0)]);
    player.play(0.7, 60.0).set("x", 2.0).play(3.0, 60.0);
    assert_close(player.output("a"), player.output("b"), 1e-6);
    // Strides of 1.2 m and 1.8 m, in 1.2 s and 0.6 s.
    assert_close(player.step(0.01).0.root_motion().translation().z / 0.01, 1.5 / 0.9, 1e-4);
}

#[test]
fn cycles_that_start_on_opposite_feet_are_lined_up() {
    let model = character();
    let stride = |phase: &str| {
        let body = format!(
            r#"<clip id="a" clip="walk" loop="true"/><clip id="b" clip="walk" loop="true" mirrored="true"/>
            <blend-space id="m" x="0.5"><sample pose="a" x="0"/><sample pose="b" x="1" {phase}/></blend-space><set-pose pose="m"/>"#
        );
        let joints = Player::of(&document(&body), &model.skeleton, &model.clips).joints();
        joints[model.skeleton.find("foot.L").unwrap()].z - joints[model.skeleton.find("foot.R").unwrap()].z
    };
    assert!(stride("") > 0.6 && stride(r#"phase="0""#).abs() < 0.01);
}

#[test]
fn a_masked_layer_leaves_the_rest_of_the_body_to_the_bit() {
    let model = character();
    let walk = r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/>"#;
    let over = r#"<clip id="arms" clip="range_of_motion"/>"#;
    let layer = r#"<layer id="l" pose="walk" over="arms"><mask joint="spine"/><mask joint="neck" weight="0"/></layer>"#;
    let bodies = [
        format!(r#"{walk}<set-pose pose="walk"/>"#),
        format!(r#"{over}<set-pose pose="arms"/>"#),
        format!(r#"{walk}{over}{layer}<set-pose pose="l"/>"#),
    ];
    let [below, above, both] = bodies.map(|body| {
        let mut player = Player::of(&document(&body), &model.skeleton, &model.clips);
        player.play(1.7, 60.0).0.clone()
    });
    let joint = |name| model.skeleton.find(name).unwrap();
    assert!(["hips", "shin.L", "head"].map(joint).iter().all(|&j| both.local_pose()[j] == below.local_pose()[j]));
    assert!(
        both.local_pose()[joint("forearm.R")]
            .rotation()
            .abs_diff_eq(above.local_pose()[joint("forearm.R")].rotation(), 1e-6)
    );
    assert_eq!(both.root(), below.root());
}

#[test]
fn an_additive_layer_adds_the_difference_from_its_reference() {
    let [a, from, to] = [Quat::from_rotation_x(0.7), Quat::from_rotation_y(0.2), Quat::from_rotation_y(1.0)];
    let body = r#"<clip id="a" clip="a"/><clip id="from" clip="from"/><clip id="to" clip="to"/>
        <layer id="l" pose="a" over="to" reference="from" mode="add" weight="-0.5"/><set-pose pose="l"/>"#;
    let player = Player::new(body, &[arm_pose_clip("a", a), arm_pose_clip("from", from), arm_pose_clip("to", to)]);
    assert!(player.0.local_pose()[ARM].rotation().abs_diff_eq(a * Quat::from_rotation_y(-0.4), 1e-6));
}

#[test]
fn a_cutscene_fades_over_gameplay_which_keeps_time_unheard() {
    let body = r#"<input name="cut" type="bool"/>
        <clip id="game" clip="game" loop="true" root-motion="true"><event name="step" time="0.5s"/></clip>
        <clip id="scene" clip="scene"/>
        <layer id="l" pose="game" over="scene" weight="cut ? 1 : 0" fade="1s"/><set-pose pose="l"/>
        <output name="time" value="game.time"/>"#;
    let mut player = Player::new(body, &[root_motion_clip("game", 1.0, 2.0), hand_clip("scene", 10.0, &[1.0, 11.0])]);
    assert_close(player.play(2.0, 60.0).set("cut", true).play(0.25, 60.0).x(), 1.25 * 0.15625, 1e-3);
    // A smoothstep lets half of a second's travel through.
    assert_close(player.play(0.75, 60.0).position().z, 5.0, 1e-3);
    assert_eq!(player.step(0.75).0.events().count(), 0);
    assert_close(player.output("time"), 0.75, 1e-4);
    assert_close(player.set("cut", false).play(1.1, 60.0).x(), 0.0, 0.0);
}

#[test]
fn a_cached_pose_plays_once_for_all_its_readers() {
    let body = r#"<clip id="a" clip="a" root-motion="true"/><cache-pose id="c" pose="a"/>
        <blend id="m"><sample pose="c"/><sample pose="c" weight="2"/></blend><set-pose pose="m"/>"#;
    let mut clip = hand_clip("a", 4.0, &[0.0, 4.0]);
    clip.tracks.extend(root_motion_clip("", 4.0, 2.0).tracks);
    let mut player = Player::new(body, &[clip]);
    assert_close(player.play(1.0, 60.0).x(), 1.0, 1e-4);
    assert_close(player.position().z, 2.0, 1e-4);
}

#[test]
fn a_stage_blends_its_tree_and_orders_operators_around_it() {
    let body = r#"<stage name="clips"><clip id="a" clip="a" rate="before.offset.x"/></stage>
        <stage name="motion" weight="0.5">
          <source-translate id="after" joint="hand"/>
          <source-translate id="early" joint="hand" read="input"/>
          <set-pose pose="a"/>
          <source-translate id="before" joint="hand" read="input"/>
        </stage>
        <output name="after" value="after.offset.x"/><output name="early" value="early.offset.x"/>"#;
    let mut player = Player::new(body, &[hand_clip("a", 10.0, &[0.0, 10.0])]);
    let mut pose = player.0.rig().skeleton().rest_pose();
    pose[HAND] = Transform::IDENTITY.with_translation(Vec3::new(2.0, 1.0, 0.0));
    player.0.evaluate(3.0, &pose).unwrap();
    assert_close(player.output("after"), (2.0 + 6.0) / 2.0, 1e-4);
    assert_eq!(player.output("early"), 2.0);
}
