//! Databases that lack starts, stops, turns, speeds, directions or an idle.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Joint, Skeleton, Transform};

use super::MotionDatabases;
use crate::motion::{Player, assert_close, character};

const LOOPS: [&str; 3] = ["idle", "walk", "run"];

fn clips_xml(names: &[&str]) -> String {
    names.iter().map(|clip| format!(r#"<clip src="character.glb" clip="{clip}"/>"#)).collect()
}

fn databases(names: &[&str]) -> MotionDatabases {
    MotionDatabases::demo(|_| clips_xml(names))
}

fn joint(player: &Player, name: &str) -> Vec3 {
    player.joints()[player.0.rig().skeleton().find(name).unwrap()]
}

/// The mean velocity and the number of jumps in three seconds, from two seconds after the goal is set.
fn settled(player: &mut Player, goal: Vec3) -> (Vec3, f32) {
    let from = player.set("velocity", goal).play(2.0, 60.0).position();
    let jumps = (0..180).map(|_| player.step(1.0 / 60.0).output("the_jumped")).sum();
    ((player.position() - from) / 3.0, jumps)
}

#[track_caller]
fn assert_meets(player: &mut Player, goal: Vec3) {
    let (velocity, jumps) = settled(player, goal);
    assert!(velocity.distance(goal) < 0.01 + 0.04 * goal.length() && jumps == 0.0, "{velocity}, {jumps} for {goal}");
}

#[test]
fn three_loops_meet_any_speed_in_any_direction_and_play_on() {
    let mut player = databases(&LOOPS).player("", "");
    for (speed, degrees, clip) in [
        (1.2, 0.0, "walk"),
        (1.2, 90.0, "walk"),
        (4.0, 90.0, "run"),
        (0.0, 0.0, "idle"),
        (0.5, -90.0, "walk"),
        (2.0, 45.0, "walk"),
        (2.6, 180.0, "run"),
        (6.0, 180.0, "run"),
        (1.3, 0.0, "walk"),
        (0.0, 0.0, "idle"),
    ] {
        assert_meets(&mut player, Quat::from_rotation_y(f32::to_radians(degrees)) * Vec3::Z * speed);
        assert!(player.states()[0].starts_with(clip), "{:?} at {speed} m/s", player.states());
    }
}

#[test]
fn a_speed_between_two_gaits_does_not_alternate_them() {
    let mut player = databases(&LOOPS).player("", "");
    let between = f32::sqrt(1.3 * 3.8);
    player.set("velocity", Vec3::Z * between).play(2.0, 60.0);
    let wavering = |frame: usize| Vec3::Z * between * (1.0 + 0.04 * (frame as f32 / 10.0).sin());
    assert!((0..300).all(|frame| player.set("velocity", wavering(frame)).step(1.0 / 60.0).output("the_jumped") == 0.0));
}

#[test]
fn limits_that_the_rig_sets_hold() {
    let databases = databases(&LOOPS);
    let mut player = databases.player(r#"min-rate="0.9" max-rate="1.1""#, "");
    assert_close(settled(&mut player, Vec3::Z * 2.0).0.z, 1.3 * 1.1, 0.02);
    assert_close(settled(&mut player, Vec3::Z * 0.6).0.z, 1.3 * 0.9, 0.02);
    assert_close(settled(&mut databases.player(r#"turn-adjust="0""#, ""), Vec3::new(0.9, 0.0, 0.9)).0.x, 0.0, 0.01);
}

#[test]
fn a_walk_alone_plays_on_and_stands_on_both_feet() {
    let databases = databases(&["walk"]);
    let rest = databases.skeleton.model_matrices(&databases.skeleton.rest_pose());
    let sole = rest[databases.skeleton.find("toe.L").unwrap()].translation.y;
    let mut player = databases.player("", "");
    assert_eq!(player.states(), ["standing"]);
    for goal in [Vec3::Z * 1.2, Vec3::X * 1.6, Vec3::ZERO] {
        assert_meets(&mut player, goal);
    }
    let [left, right, hips] = ["toe.L", "toe.R", "hips"].map(|name| joint(&player, name));
    assert!((left.y - sole).abs() < 0.01 && (right.y - sole).abs() < 0.01, "{left} {right}");
    assert!((left.x - right.x).abs() < 0.05 && (left.x - hips.x).abs() < 0.15, "{left} {right} {hips}");
    assert_eq!([player.output("the_left_planted"), player.output("the_right_planted")], [1.0; 2]);
}

#[test]
fn the_hips_never_go_back_in_a_start_a_turn_or_a_stop_at_any_moment_of_the_stride() {
    for clips in [&LOOPS[..], &["walk"], &["idle", "start", "walk", "walk_left", "walk_corner"]] {
        let databases = databases(clips);
        for delay in 0..12 {
            let mut player = databases.player("", "");
            for (goal, way) in [(Vec3::Z * 1.2, Vec3::Z), (Vec3::X * 1.2, Vec3::X), (Vec3::ZERO, Vec3::X)] {
                player.set("velocity", goal);
                let mut furthest = f32::MIN;
                for _ in 0..150 + 5 * delay {
                    let along = joint(player.step(1.0 / 60.0), "hips").dot(way);
                    furthest = furthest.max(along);
                    // The walk sways the hips by this much, which a turn brings into the line of travel.
                    assert!(furthest - along < 0.03, "{clips:?}, {delay}, {goal}: {}", furthest - along);
                }
            }
            assert!(["idle", "standing"].iter().any(|idle| player.states()[0].starts_with(idle)), "{clips:?}");
        }
    }
}

#[test]
fn no_jump_jerks_the_hips() {
    let databases = databases(&["idle", "walk", "run", "walk_corner"]);
    for delay in 0..12 {
        let mut player = databases.player("", "");
        let mut path = Vec::new();
        for goal in [Vec3::Z * 1.2, Vec3::X * 3.0, Vec3::X * -1.2, Vec3::ZERO] {
            player.set("velocity", goal);
            path.extend((0..70 + 5 * delay).map(|_| joint(player.step(1.0 / 60.0), "hips").with_y(0.0)));
        }
        let sharpest = path.windows(3).map(|at| (at[0] - 2.0 * at[1] + at[2]).length() * 60.0).fold(0.0, f32::max);
        assert!(sharpest < 1.0, "their velocity changes by {sharpest} m/s in a frame, after {delay}");
    }
}

#[test]
fn no_blend_bends_a_knee_backwards() {
    let databases = databases(&LOOPS);
    for delay in 0..20 {
        let mut player = databases.player("", "");
        for speed in [3.8, 1.3, 3.8, 0.0] {
            player.set("velocity", Vec3::Z * speed);
            for _ in 0..60 + 2 * delay {
                player.step(1.0 / 60.0);
                let [hip, knee, ankle] = ["thigh.L", "shin.L", "foot.L"].map(|name| joint(&player, name));
                let across = (hip - joint(&player, "thigh.R")).normalize();
                let sine = (knee - hip).normalize().cross((ankle - knee).normalize()).dot(across);
                assert!(sine > -0.05, "{sine} after {delay} at {speed} m/s");
            }
        }
    }
}

#[test]
fn a_facing_is_met_on_the_spot_and_given_up_for_a_direction_that_no_clip_has() {
    let mut player = databases(&LOOPS).player(r#"facing="1 0 0""#, "");
    assert!((player.play(2.5, 60.0).0.root().rotation() * Vec3::Z).angle_between(Vec3::X) < 0.05);
    assert_meets(&mut player, Vec3::Z * 1.3);
}

#[test]
fn the_frame_rate_does_not_change_where_it_goes() {
    let databases = databases(&LOOPS);
    let [slow, fast] = [20.0, 240.0].map(|fps| {
        let mut player = databases.player("", "");
        [Vec3::Z * 1.2, Vec3::X * 2.6, Vec3::ZERO].map(|goal| player.set("velocity", goal).play(3.0, fps).position())
    });
    slow.into_iter().zip(fast).for_each(|(slow, fast)| assert_close(slow.distance(fast), 0.0, 0.1));
}

/// The character under a further top joint.
fn under(top: Transform) -> MotionDatabases {
    let model = character();
    let count = model.skeleton.joints().len();
    let mut joints = model.skeleton.joints().to_vec();
    joints.iter_mut().for_each(|joint| joint.parent = joint.parent.or(Some(count)));
    joints.push(Joint::new("top", None, top));
    let skeleton = Skeleton::new(joints, model.skeleton.morphs().to_vec()).unwrap();
    MotionDatabases::of(&skeleton, model.clips).with("moves", "", &clips_xml(&["idle", "walk", "walk_corner"]))
}

#[test]
fn a_model_that_is_turned_or_mirrored_moves_as_the_image_of_the_plain_one() {
    let plain = under(Transform::IDENTITY);
    let turned = |degrees: f32| Transform::IDENTITY.with_rotation(Quat::from_rotation_y(degrees.to_radians()));
    for top in [turned(180.0), turned(90.0), Transform::IDENTITY.with_scale(Vec3::new(-1.0, 1.0, 1.0))] {
        let image = |point: Vec3| top.to_affine().transform_point3(point);
        let mut other = under(top);
        for has_own_database in [true, false] {
            let mut players = [&plain, &other].map(|databases| databases.player("", ""));
            // Not straight ahead, where a clip and its mirror would tie.
            let goal = Vec3::new(0.9, 0.0, 0.8);
            players[0].set("velocity", goal).play(3.0, 60.0);
            players[1].set("velocity", image(goal)).play(3.0, 60.0);
            for name in ["hips", "head", "toe.L", "hand.R"] {
                let gap = image(joint(&players[0], name)).distance(joint(&players[1], name));
                assert!(gap < 0.01, "{name} is off by {gap} under {top:?}, own database {has_own_database}");
            }
            other = other.with_moves_of(&plain);
        }
    }
}
