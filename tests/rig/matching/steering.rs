//! How the embedded character moves.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Assets, Axis, BindOptions, Crowd, Document, Instance, Joint, MirrorMode, Rig, Skeleton, Transform};

use super::{GOAL_VELOCITIES, MotionDatabases, play_goals, rig};
use crate::fixture::document;
use crate::motion::{Player, assert_close, character};

/// Plays each goal velocity, and gives the worst error of its last second, as a share of the tolerance for that speed.
fn worst_error(player: &mut Player, fps: f32) -> f32 {
    let mut error = |goal: Vec3| {
        let from = player.set("velocity", goal).play(3.0, fps).position();
        (player.play(1.0, fps).position() - from).distance(goal) / if goal.length() > 2.0 { 0.6 } else { 0.3 }
    };
    GOAL_VELOCITIES.into_iter().map(&mut error).fold(0.0, f32::max)
}

#[test]
fn it_meets_its_goals_with_every_kind_of_blend_query_and_search() {
    let databases = MotionDatabases::demo(str::to_owned);
    for (attributes, children, fps) in [
        ("", "", 60.0),
        ("", "", 10.0),
        ("", "", 144.0),
        (r#"blend="inertial" query="character""#, "", 60.0),
        (r#"blend="fade" curve="ease-out" max-blends="1" mirror-duration="200ms""#, "", 60.0),
        (r#"blend="fade""#, r#"<profile joint="thigh.L" share="0.5"/>"#, 60.0),
        (r#"search="approximate" components="6" leaf-size="16" neighbours="20""#, "", 60.0),
    ] {
        let error = worst_error(&mut databases.player(attributes, children), fps);
        assert!(error < 1.0, "{error} with {attributes} at {fps} Hz");
    }
}

#[test]
fn no_jump_shows_as_a_pop() {
    let databases = MotionDatabases::demo(str::to_owned);
    let sharpest = |player: &mut Player| {
        let mut frames = Vec::new();
        play_goals(player, |player| frames.push(player.joints()));
        let bends =
            frames.windows(3).flat_map(|f| (0..f[0].len()).map(|j| (f[0][j] + f[2][j] - 2.0 * f[1][j]).length()));
        bends.fold(0.0, f32::max)
    };
    let run = document(
        r#"<input name="velocity" type="direction"/><clip id="c" clip="run" loop="true" root-motion="true"/><set-pose pose="c"/>"#,
    );
    let model = character();
    let cut = sharpest(&mut databases.player(r#"duration="0""#, ""));
    let own = sharpest(&mut Player::of(&run, &model.skeleton, &model.clips));
    for blend in [r#""spring""#, r#""inertial""#, r#""fade""#, r#""fade" max-blends="1""#] {
        let found = sharpest(&mut databases.player(&format!("blend={blend}"), ""));
        assert!(found < 2.0 * own && cut > 3.0 * own, "{blend}: {found}, {own} in the run and {cut} with cuts");
    }
}

#[test]
fn a_planted_foot_stays_through_the_change_from_a_walk_to_a_stop() {
    let clips = ["walk", "stop", "idle"].map(|clip| format!(r#"<clip src="character.glb" clip="{clip}"/>"#)).concat();
    let databases = MotionDatabases::demo(|_| clips);
    let toes = ["toe.L", "toe.R"].map(|name| databases.skeleton.find(name).unwrap());
    for delay in 0..12 {
        let mut player = databases.player("", "");
        player.set("velocity", Vec3::Z * 1.3).play(4.0 + delay as f32 * 0.09, 60.0).set("velocity", Vec3::ZERO);
        let mut frame = || {
            let joints = player.step(1.0 / 60.0).joints();
            let feet = [("the_left_planted", toes[0]), ("the_right_planted", toes[1])];
            (
                player.states()[0].starts_with("stop"),
                feet.map(|(port, toe)| (player.output(port) == 1.0).then_some(joints[toe])),
            )
        };
        let frames: Vec<_> = (0..120).map(|_| frame()).collect();
        let change = frames.iter().position(|(is_stopping, _)| *is_stopping).unwrap();
        let drift = |foot: usize| {
            let planted: Vec<Vec3> = frames[change..].iter().map_while(|(_, feet)| feet[foot]).collect();
            // In a contact's last two poses the clip itself lifts the toe.
            let held = planted.iter().take(planted.len().saturating_sub(4));
            held.map(|at| (at - planted[0]).with_y(0.0).length()).reduce(f32::max)
        };
        let worst = [0, 1].into_iter().filter_map(drift).reduce(f32::max).unwrap();
        assert!(worst < 0.005, "{worst} m after {delay}");
    }
}

#[test]
fn it_composes_with_a_masked_layer_and_a_look_at() {
    let databases = MotionDatabases::demo(str::to_owned);
    let model = character();
    let layered = document(
        r#"<input name="velocity" type="direction"/>
           <stage name="motion">
             <motion-matching id="m" database="moves.kmdb" velocity="velocity"/>
             <clip id="arms" clip="range_of_motion" loop="true"/>
             <layer id="both" pose="m" over="arms"><mask joint="chest"/></layer><set-pose pose="both"/>
           </stage>
           <stage name="look"><look-at target="30 1.5 40"><bone joint="neck"/><bone joint="head"/></look-at></stage>"#,
    );
    let mut options = BindOptions::default();
    options.assets = Some(&databases as &dyn Assets);
    options.clips = &model.clips;
    let mut plain = databases.player("", "");
    let mut layered = Player(Instance::new(&Rig::bind(&layered, &model.skeleton, &options).unwrap()));
    let [head, left, right] = ["head", "toe.L", "toe.R"].map(|name| model.skeleton.find(name).unwrap());
    layered.step(0.0);
    let mut is_in_front = true;
    for frame in 0..600 {
        let [a, b] = [&mut plain, &mut layered]
            .map(|player| player.set("velocity", GOAL_VELOCITIES[frame / 100]).step(1.0 / 60.0).joints());
        assert_eq!([a[left], a[right]], [b[left], b[right]]);
        let facing =
            layered.0.root().rotation() * model.skeleton.model_rotations(layered.0.local_pose())[head] * Vec3::Z;
        // A target behind the body is out of the head's range.
        let way = (Vec3::new(30.0, 1.5, 40.0) - b[head]).normalize();
        is_in_front &= (layered.0.root().rotation() * Vec3::Z).dot(way) > -0.3;
        assert!(!is_in_front || facing.dot(way) > 0.9999, "{frame}");
        assert!(is_in_front || frame > 200);
    }
}

#[test]
fn it_follows_the_hosts_position_facing_and_trajectory() {
    let databases = MotionDatabases::demo(str::to_owned);
    let mut held = databases.player(r#"position="place" max-distance="10cm""#, "");
    for frame in 1..400 {
        // The host sets off at once, and faster than it says.
        let place = Vec3::new(1.1, 0.0, 1.1) * frame as f32 / 60.0;
        assert!(
            held.set("place", place)
                .set("velocity", Vec3::new(1.0, 0.0, 1.0))
                .step(1.0 / 60.0)
                .position()
                .distance(place)
                < 0.101
        );
    }

    let mut turned = databases.player(r#"facing="1 0 0" max-angle="10deg""#, "");
    assert!((turned.play(1.5, 60.0).0.root().rotation() * Vec3::Z).angle_between(Vec3::X) < 11f32.to_radians());

    let points = [0.5, 1.0].map(|ahead| format!(r#"<point time="{ahead}" position="vec3(5 - 5 * cos((time + {ahead}) / 4), 0, 5 * sin((time + {ahead}) / 4))"/>"#));
    let mut led = databases.player("", &points.concat());
    for second in 4..20 {
        let angle = second as f32 / 4.0;
        let at = led.play(if second == 4 { 4.0 } else { 1.0 }, 60.0).position();
        assert!(at.distance(Vec3::new(5.0 - 5.0 * angle.cos(), 0.0, 5.0 * angle.sin())) < 0.4, "{at} at {second} s");
    }
}

#[test]
fn searches_are_spread_over_a_crowd_thinned_by_lod_and_forced_by_a_sharp_change() {
    let databases = MotionDatabases::demo(str::to_owned);
    let rig = databases.bind(&rig("", "")).unwrap();
    let mut crowd = Crowd::new(&rig, 600);
    let searched = rig.output("the_searched").unwrap();
    crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
    crowd.evaluate(0.0, &[]).unwrap();
    let searches = |crowd: &mut Crowd| {
        crowd.evaluate(1.0 / 60.0, &[]).unwrap();
        crowd.iter().map(|character| character.output(searched).unwrap().floats()[0]).sum::<f32>()
    };
    (0..12).for_each(|_| _ = searches(&mut crowd));
    (0..30).for_each(|_| assert_close(searches(&mut crowd), 100.0, 35.0));
    crowd.iter_mut().for_each(|character| character.set_lod(2));
    (0..24).for_each(|_| _ = searches(&mut crowd));
    assert_close((0..48).map(|_| searches(&mut crowd)).sum(), 1200.0, 60.0);
    crowd.iter_mut().for_each(|character| character.set_input(rig.input("velocity").unwrap(), Vec3::Z).unwrap());
    assert_eq!(searches(&mut crowd), 600.0);
}

#[test]
fn a_host_with_z_up_and_centimetres_gets_the_same_motion() {
    let databases = MotionDatabases::demo(str::to_owned);
    let turn = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let convert = |joint: &Joint| {
        let rest = Transform::new(
            turn * joint.rest.translation() * 100.0,
            turn * joint.rest.rotation() * turn.inverse(),
            joint.rest.scale(),
        );
        Joint::new(&joint.name, joint.parent, rest)
    };
    let skeleton = Skeleton::new(databases.skeleton.joints().iter().map(convert).collect(), Vec::new()).unwrap();
    let mut options = BindOptions::default();
    options.assets = Some(&databases as &dyn Assets);
    options.conventions.unit = 0.01;
    options.conventions.up = Axis::Z;
    options.conventions.forward = Axis::NegativeY;
    let mut own = databases.player("", "");
    let mut host = Player(Instance::new(&Rig::bind(&rig("", ""), &skeleton, &options).unwrap()));
    host.step(0.0);
    // Not straight ahead, where a clip and its mirror would tie.
    let goal = Vec3::new(0.7, 0.0, 1.1);
    own.set("velocity", goal).play(2.0, 60.0);
    host.set("velocity", turn * goal * 100.0).play(2.0, 60.0);
    own.joints()
        .into_iter()
        .zip(host.joints())
        .for_each(|(own, host)| assert_close((turn * own * 100.0).distance(host), 0.0, 0.1));
}

#[test]
fn flipping_swaps_its_profiles() {
    let profiled = |(side, more)| rig(more, &format!(r#"<profile joint="thigh.{side}" share="0.5"/>"#));
    let [left, right] = [("L", ""), ("R", r#"mirrored="true""#)].map(profiled);
    let [flipped, wanted] =
        [left.mirrored(MirrorMode::Flip, &BindOptions::default()), right.expanded(&BindOptions::default())];
    let matcher =
        |rig: kinerig::Result<Document>| rig.unwrap().to_string().split_once("<set-pose").unwrap().0.to_owned();
    assert_eq!(matcher(flipped), matcher(wanted));
}
