//! One clip: its error, its loop, its events and its root motion.

use std::collections::HashMap;

use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::{Axis, BindOptions, Instance, Joint, Rig, Skeleton, Transform};

use super::{ARM, HAND, Player, assert_close, character, hand_clip, root_motion_clip, three_joint_arm, track};
use crate::fixture::document;

/// The farthest that a point 5 cm from a joint is from where the source clip has it.
fn largest_error(skeleton: &Skeleton, clip: &Clip, attributes: &str) -> f32 {
    let rig = document(&format!(r#"<clip id="c" clip="{}" {attributes}/><set-pose pose="c"/>"#, clip.name));
    let mut player = Player::of(&rig, skeleton, std::slice::from_ref(clip));
    let mut worst = 0f32;
    for _ in 0..(clip.duration() * 97.0) as usize + 5 {
        let mut pose = skeleton.rest_pose();
        clip.sample(player.step(1.0 / 97.0).0.time() as f32, &mut pose, &mut []);
        for (a, b) in skeleton.model_matrices(&pose).iter().zip(skeleton.model_matrices(player.0.local_pose())) {
            let apart = |axis: Vec3| a.transform_point3(axis * 0.05).distance(b.transform_point3(axis * 0.05));
            worst = Vec3::AXES.map(apart).into_iter().fold(worst, f32::max);
        }
    }
    worst
}

#[test]
fn packing_keeps_within_its_bound() {
    let model = character();
    for clip in ["range_of_motion", "run", "walk_about"].map(|name| model.clip(name).unwrap()) {
        assert!(largest_error(&model.skeleton, clip, "") <= 1e-4, "{}", clip.name);
        assert!(largest_error(&model.skeleton, clip, r#"error="0.02mm""#) <= 2e-5, "{}", clip.name);
        assert!((1e-4..=5e-3).contains(&largest_error(&model.skeleton, clip, r#"error="5mm""#)), "{}", clip.name);
    }
    let turns = [0.0, 3.0].map(|angle| Quat::from_rotation_z(angle).to_array()).concat();
    let spline = [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 4.0, 0.0, 0.0, 4.0, 9.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    let tracks = vec![
        track(TrackTarget::Rotation(ARM), 1.0, &turns),
        Track::new(TrackTarget::Translation(HAND), Interpolation::Cubic, vec![0.2, 0.9], spline.to_vec()).unwrap(),
        Track::new(TrackTarget::Scale(0), Interpolation::Step, vec![0.0, 0.5], [[1.0; 3], [1.2; 3]].concat()).unwrap(),
    ];
    assert!(largest_error(&three_joint_arm(), &Clip::new("sparse", tracks), "") <= 1e-4);
}

#[test]
fn a_range_plays_at_its_rate_and_holds() {
    let body = r#"<input name="rate" default="2"/><clip id="c" clip="a" from="1s" to="3s" rate="rate"/><set-pose pose="c"/>
        <output name="time" value="c.time"/><output name="finished" value="c.finished"/>"#;
    let mut player = Player::new(body, &[hand_clip("a", 4.0, &[0.0, 4.0])]);
    assert_close(player.x(), 1.0, 1e-4);
    assert_close(player.step(0.25).x(), 1.5, 1e-4);
    assert_eq!([player.output("time"), player.output("finished")], [1.5, 0.0]);
    assert_close(player.step(5.0).x(), 3.0, 1e-4);
    assert_eq!(player.output("finished"), 1.0);
    assert_close(player.set("rate", -1.0).step(0.5).x(), 2.5, 1e-4);
}

#[test]
fn a_loop_spreads_its_seam_and_gains_no_height() {
    let mut clip = hand_clip("a", 1.0, &[0.0, 1.0, 0.2]);
    clip.tracks.push(track(TrackTarget::Translation(0), 1.0, &[3.0, 1.0, 3.0, 3.0, 1.1, 5.0]));
    let mut player =
        Player::new(r#"<clip id="c" clip="a" loop="true" root-motion="true"/><set-pose pose="c"/>"#, &[clip]);
    assert_close(player.step(0.5).x(), 0.9, 1e-4);
    assert_close(player.step(0.4999).x(), 0.0, 1e-3);
    assert!(player.step(9.0001).joints()[0].abs_diff_eq(Vec3::new(0.0, 1.0, 20.0), 1e-3), "{:?}", player.joints());
}

#[test]
fn root_motion_and_pose_add_up_to_the_source() {
    let model = character();
    for name in ["walk_about", "run_start", "turn_right"] {
        let rig = document(&format!(r#"<clip id="c" clip="{name}" root-motion="true"/><set-pose pose="c"/>"#));
        let mut player = Player::of(&rig, &model.skeleton, &model.clips);
        let mut pose = model.skeleton.rest_pose();
        for _ in 0..200 {
            model.clip(name).unwrap().sample(player.step(0.017).0.time() as f32, &mut pose, &mut []);
            let source = model.skeleton.model_matrices(&pose);
            // The last node holds the mesh, and stands beside the root.
            assert!(
                source[..source.len() - 1]
                    .iter()
                    .zip(player.joints())
                    .all(|(a, b)| b.distance(a.translation.into()) < 2e-4),
                "{name}"
            );
            assert!(player.0.local_pose()[0].to_affine().abs_diff_eq(Default::default(), 1e-4), "{name}");
        }
    }
}

/// Rigs whose events and root motion must not depend on the frame rate.
const STEADY: [&str; 4] = [
    r#"<set-pose pose="a"/>"#,
    r#"<clip id="b" clip="run_right" loop="true" root-motion="true"><event name="step" time="0.1s"/></clip>
       <blend-space id="m" x="0.3"><sample pose="a" x="0"/><sample pose="b" x="1"/></blend-space><set-pose pose="m"/>"#,
    r#"<speed-control id="s" pose="a" speed="1.8"/><set-pose pose="s"/>"#,
    r#"<clip id="b" clip="run_start" root-motion="true"><event name="go" time="2.4s"/></clip>
       <state-machine id="m"><state name="a" pose="a"/><state name="b" pose="b"/>
         <transition from="a" to="b" when="state_time gt 2.345"/>
         <transition from="b" to="a" when="finished" duration="333ms" blend="spring"/>
       </state-machine><set-pose pose="m"/>"#,
];

#[test]
fn the_frame_rate_changes_neither_events_nor_root_motion() {
    let model = character();
    let walk = r#"<clip id="a" clip="walk_left" loop="true" root-motion="true">
        <event name="step" time="0"/><event name="step" time="0.54s"/><event name="blip" time="0.3s" until="0.301s"/></clip>"#;
    for (index, body) in STEADY.iter().enumerate() {
        let runs = [30.0, 60.0, 144.0].map(|fps| {
            let mut player = Player::of(&document(&format!("{walk}{body}")), &model.skeleton, &model.clips);
            let mut counts = HashMap::<String, usize>::new();
            for frame in 0..=10 * fps as usize {
                let events = if frame == 0 { player.0.events() } else { player.step(1.0 / fps).0.events() };
                events.for_each(|event| *counts.entry(event.to_owned()).or_default() += 1);
            }
            (counts, player.position())
        });
        println!("rig {index}: {:.3} mm", runs[0].1.distance(runs[2].1) * 1000.0);
        assert!(runs.iter().all(|run| run.0 == runs[0].0 && run.1.distance(runs[0].1) < 1e-3), "{body}: {runs:?}");
        // Ten seconds hold 9.26 cycles of 1.08 s.
        assert!(index > 0 || (runs[0].0["step"], runs[0].0["blip"]) == (19, 9), "{runs:?}");
    }
}

#[test]
fn events_and_curves_drive_stage_weights() {
    let body = r#"<stage name="motion">
          <clip id="c" clip="a" loop="true">
            <event name="quiet" time="0.8s" until="0.2s"/>
            <curve name="grip"><key time="0" value="0"/><key time="1" value="1"/></curve>
          </clip>
          <set-pose pose="c"/>
          <source-curve id="grip" name="grip"/>
        </stage>
        <stage name="nod" weight="c.quiet ? 0 : 1"><target-morph name="bulge" value="1"/></stage>
        <stage name="hold" weight="grip"><target-morph name="smile" value="2"/></stage>"#;
    let mut player = Player::new(body, &[hand_clip("a", 1.0, &[0.0, 0.0])]);
    for (dt, expected) in [(0.125, [0.0, 0.25]), (0.375, [1.0, 1.0]), (0.375, [0.0, 1.75]), (0.375, [1.0, 0.5])] {
        assert_eq!(player.step(dt).0.morphs(), expected);
    }
}

#[test]
fn morphs_that_no_clip_has_stay_the_hosts() {
    let clip = Clip::new("a", vec![track(TrackTarget::Morph(0), 1.0, &[0.0, 1.0])]);
    let mut player = Player::new(r#"<clip id="c" clip="a"/><set-pose pose="c"/>"#, &[clip]);
    player.0.set_morphs(&[0.9, 0.7]).unwrap();
    assert_eq!(player.step(0.5).0.morphs(), [0.5, 0.7]);
}

#[test]
fn a_mirrored_turn_is_the_turn_to_the_other_side() {
    let model = character();
    let rig = |more| {
        document(&format!(
            r#"<clip id="c" clip="walk_left" loop="true" root-motion="true" {more}/><set-pose pose="c"/>"#
        ))
    };
    let [mut plain, mut mirrored] =
        ["", r#"mirrored="true""#].map(|more| Player::of(&rig(more), &model.skeleton, &model.clips));
    for _ in 0..20 {
        let ours = plain.step(0.13).joints();
        let theirs = mirrored.step(0.13).joints();
        for (joint, position) in model.skeleton.joints().iter().zip(ours) {
            let twin = joint.name.replace(".L", ".l").replace(".R", ".L").replace(".l", ".R");
            assert!(
                theirs[model.skeleton.find(&twin).unwrap()].distance(position * Vec3::new(-1.0, 1.0, 1.0)) < 5e-4,
                "{twin}"
            );
        }
    }
    assert!(plain.position().x > 1.0);
}

#[test]
fn root_motion_is_in_the_hosts_conventions() {
    // Centimetres, Z up, facing +X and left-handed, so the character's left is −Y.
    let rest = Transform::IDENTITY.with_translation(Vec3::Z * 100.0);
    let skeleton = Skeleton::new(vec![Joint::new("hips", None, rest)], Vec::new()).unwrap();
    let clips =
        [Clip::new("a", vec![track(TrackTarget::Translation(0), 1.0, &[0.0, 0.0, 100.0, 150.0, -90.0, 120.0])])];
    let mut options = BindOptions::default();
    let host = &mut options.conventions;
    host.unit = 0.01;
    host.up = Axis::Z;
    host.forward = Axis::X;
    host.left_handed = true;
    options.clips = &clips;
    let body = r#"<clip id="c" clip="a" root-motion="true"/><set-pose pose="c"/>"#;
    let mut character = Instance::new(&Rig::bind(&document(body), &skeleton, &options).unwrap());
    character.evaluate(0.5, &[]).unwrap();
    assert!(character.root_motion().translation().abs_diff_eq(Vec3::new(75.0, -45.0, 0.0), 1e-3));
    assert!(character.local_pose()[0].translation().abs_diff_eq(Vec3::Z * 110.0, 1e-2));
}

#[test]
fn the_root_goes_on_from_where_the_host_puts_it_and_a_teleport_restarts_nothing() {
    let body = r#"<clip id="c" clip="a" root-motion="true"/><set-pose pose="c"/><output name="time" value="c.time"/>"#;
    let mut player = Player::new(body, &[root_motion_clip("a", 4.0, 2.0)]);
    player.step(1.0).0.set_root(Transform::IDENTITY.with_rotation(Quat::from_rotation_y(90f32.to_radians())));
    assert!(player.step(1.0).position().abs_diff_eq(Vec3::X * 2.0, 1e-5));
    player.0.teleport(Transform::IDENTITY);
    assert!(player.step(0.5).position().abs_diff_eq(Vec3::Z, 1e-5) && player.output("time") == 2.5);
}

#[test]
fn a_body_that_tumbles_or_turns_at_once_travels_where_its_clip_does() {
    let model = character();
    let [root, hips] = ["root", "hips"].map(|name| model.skeleton.find(name).unwrap());
    let turns = [
        ("cartwheel", Vec3::NEG_Z, 360f32, 1.5),
        ("somersault", Vec3::X, 360.0, 1.5),
        ("slanted roll", Vec3::new(0.6, 0.0, -0.8), 360.0, 1.5),
        ("spin", Vec3::Y, 180.0, 0.5),
    ];
    for ((name, axis, degrees, seconds), joint) in turns.into_iter().flat_map(|turn| [(turn, hips), (turn, root)]) {
        let rest = model.skeleton.joints()[joint].rest;
        let times = || (0..=45).map(|key| key as f32 / 30.0);
        let turn = |time: f32| Quat::from_axis_angle(axis, degrees.to_radians() * (time / seconds).min(1.0));
        let rotations: Vec<f32> = times().flat_map(|time| (turn(time) * rest.rotation()).to_array()).collect();
        let places = [rest.translation(), rest.translation() + Vec3::X * 2.0].map(|place| place.to_array());
        let tracks = vec![
            track(TrackTarget::Rotation(joint), 1.5, &rotations),
            track(TrackTarget::Translation(joint), 1.5, places.as_flattened()),
        ];
        let rig = document(r#"<clip id="c" clip="tumble" root-motion="true"/><set-pose pose="c"/>"#);
        let mut player = Player::of(&rig, &model.skeleton, &[Clip::new("tumble", tracks)]);
        // Where the hips also turn sideways, the first facing is known only to within their swing in a stride.
        let tolerance = if axis.abs().max_element() == 1.0 && axis.y == 0.0 { 0.02 } else { 0.36 };
        for step in 1..=6 {
            let position = player.play(0.25, 60.0).position();
            let gap = position.with_y(0.0).distance(Vec3::X * step as f32 / 3.0);
            assert!(gap < tolerance, "the {name} of joint {joint} is at {position}");
        }
    }
}
