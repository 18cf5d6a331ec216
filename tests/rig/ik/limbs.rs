//! `two-bone-ik`, and the targets that it shares with `fabrik`.

use kinerig::glam::{DQuat, DVec3, Quat, Vec3};
use kinerig::{Joint, Skeleton, Transform};

use super::{DT, Scene, assert_below, frame_rate_difference, max_distance, random_chain};
use crate::fixture::Random;

const LIMB: &str = r#"<two-bone-ik id="ik" root="j0" tip="j2" target="goal""#;
const ARM: &str = r#"root="upper_arm.L" tip="hand.L""#;

fn lengths(scene: &Scene, pose: &[Transform], [root, mid, tip]: [&str; 3]) -> [f64; 2] {
    [(root, mid), (mid, tip)].map(|(a, b)| scene.at_in(pose, a).distance(scene.at_in(pose, b)))
}

/// The direction in which the middle joint sticks out.
fn elbow(scene: &Scene) -> DVec3 {
    (scene.at("j1") - scene.at("j0")).reject_from(scene.at("j2") - scene.at("j0")).normalize()
}

/// Bones of 40 and 30 cm along x from the origin, with the second bent by `bend` towards y.
fn plain(bend: f32, attributes: &str) -> Scene {
    let joints = [("j0", 0.0, 0.0), ("j1", 0.4, bend), ("j2", 0.3, 0.0)].into_iter().zip(0usize..).map(
        |((name, x, turn), i)| {
            Joint::new(name, i.checked_sub(1), Transform::new(Vec3::X * x, Quat::from_rotation_z(turn), Vec3::ONE))
        },
    );
    let body = format!(r#"{LIMB} {attributes}/><output name="gap" value="ik.gap"/>"#);
    Scene::new(&Skeleton::new(joints.collect(), Vec::new()).unwrap(), &body)
}

#[test]
fn it_lands_within_a_hundredth_of_a_millimetre_and_keeps_its_lengths() {
    for seed in 0..200 {
        // Every other limb has a twist joint in each bone, and every third a pole.
        let random = &mut Random(seed);
        let has_twists = seed % 2 == 1;
        let names @ [root, mid, tip] = if has_twists { ["j0", "j2", "j4"] } else { ["j0", "j1", "j2"] };
        let pole = if seed % 3 == 0 { r#"pole="other""# } else { "" };
        let body = format!(r#"<two-bone-ik root="{root}" mid="{mid}" tip="{tip}" target="goal" {pole}/>"#);
        let mut scene = Scene::new(&random_chain(random, if has_twists { 4 } else { 2 }), &body);
        for trial in 0..25 {
            for local in &mut scene.pose {
                *local = local.with_rotation(random.rotation()).with_scale(Vec3::splat(1.0 + 0.2 * random.signed()));
            }
            scene.character.teleport(Transform::new(random.vector(), random.rotation(), Vec3::ONE));
            let [a, b] = lengths(&scene, &scene.pose, names);
            let start = scene.at_in(&scene.pose, root);
            let share = [0.0, 1.0, 1e-4, 0.9999].get(trial).copied().unwrap_or(0.5 + 0.5 * f64::from(random.signed()));
            let goal = start + random.vector().normalize().as_dvec3() * ((a - b).abs() + 2.0 * a.min(b) * share);
            let other = start + 2.0 * random.vector().as_dvec3();
            assert_below(scene.aim(goal).set("other", other.as_vec3()).step(DT).at(tip).distance(goal), 1e-5);
            let [c, d] = lengths(&scene, scene.character.local_pose(), names);
            assert_below((a - c).abs() + (b - d).abs(), 1e-6);
            if !pole.is_empty() && trial > 3 {
                let [knee, pole] = [scene.at(mid), other].map(|point| (point - start).reject_from(goal - start));
                assert_below(knee.angle_between(pole), 2e-3);
            }
        }
    }
}

#[test]
fn uneven_scales_above_the_limb_do_not_make_it_miss() {
    let random = &mut Random(5);
    let mut scene = Scene::new(&random_chain(random, 2), &format!("{LIMB}/>"));
    scene.pose[0] = scene.pose[0].with_scale(Vec3::new(2.0, 0.7, -1.2));
    for _ in 0..100 {
        let mut reached = scene.pose.clone();
        (1..3).for_each(|joint| reached[joint] = reached[joint].with_rotation(random.rotation()));
        let goal = scene.at_in(&reached, "j2");
        assert_below(scene.aim(goal).step(DT).at("j2").distance(goal), 1e-5);
    }
}

#[test]
fn with_no_pole_it_bends_as_it_is_posed() {
    for bend in [0.03, 0.8, -0.03, -2.0] {
        let mut scene = plain(0.0, "");
        scene.pose[1] = scene.pose[1].with_rotation(Quat::from_rotation_z(bend));
        let posed = scene.at_in(&scene.pose, "j2");
        assert_below(scene.aim(posed).step(DT).at("j1").distance(DVec3::X * 0.4), 1e-5);
        // A 3-4-5 triangle.
        let knee = scene.aim(DVec3::X * 0.5).step(DT).at("j1");
        assert_below(knee.distance(DVec3::new(0.32, -0.24 * f64::from(bend.signum()), 0.0)), 1e-6);
    }
}

/// A leg of two bones of 45 cm that hangs from `j0`, with its knee bent at rest by this rotation.
fn leg(knee: Quat, body: &str) -> Scene {
    let bone = Transform::IDENTITY.with_translation(Vec3::NEG_Y * 0.45);
    let rests = [Transform::IDENTITY.with_translation(Vec3::Y), bone.with_rotation(knee), bone];
    let joints = rests.into_iter().zip(0usize..).map(|(rest, i)| Joint::new(format!("j{i}"), i.checked_sub(1), rest));
    Scene::new(&Skeleton::new(joints.collect(), Vec::new()).unwrap(), body)
}

/// Brings the tip 20 cm nearer to the root from where it is posed, in steps of 0.2 mm. The middle joint must never
/// jump, and must end up bent towards `outwards`, with the root rolled by nothing much.
#[track_caller]
fn assert_folds(mut scene: Scene, [root, mid, tip]: [&str; 3], outwards: DVec3) {
    let [top, posed] = [root, tip].map(|joint| scene.at_in(&scene.pose, joint));
    let line = (top - posed).normalize();
    scene.set("other", (top + outwards * 2.0).as_vec3());
    let mut last = scene.aim(posed).step(DT).at(mid);
    for step in 1..=1000 {
        let goal = posed + line * 2e-4 * f64::from(step);
        let now = scene.aim(goal).step(DT).at(mid);
        assert_below(scene.at(tip).distance(goal), 1e-4);
        // A limb that is nearly straight bows by the square root of its slack, in steps of up to 1 cm.
        assert_below(now.distance(std::mem::replace(&mut last, now)), if step < 100 { 0.05 } else { 0.002 });
        assert_below((scene.turned(root) * line.cross(outwards)).angle_between(line.cross(outwards)), 0.3);
    }
    assert_below((last - top).reject_from(line).angle_between(outwards), 0.3);
}

#[test]
fn a_knee_that_is_past_straight_or_bowed_bends_forwards() {
    let operators =
        [r#"<two-bone-ik root="j0" tip="j2" target="goal"/>"#, r#"<fabrik root="j0" tip="j2" target="goal"/>"#];
    let knees =
        [Vec3::NEG_X * 2.0, Vec3::NEG_X * 5.0, Vec3::Z * 3.0].map(|v| Quat::from_scaled_axis(v * 1f32.to_radians()));
    for (body, knee) in operators.into_iter().flat_map(|body| knees.map(|knee| (body, knee))) {
        // As it is modelled, and as it is posed from a rest that is straight or bent.
        assert_folds(leg(knee, body), ["j0", "j1", "j2"], DVec3::Z);
        for rest in [0.0, 0.4] {
            let mut scene = leg(Quat::from_rotation_x(rest), body);
            scene.pose[1] = scene.pose[1].with_rotation(knee);
            assert_folds(scene, ["j0", "j1", "j2"], DVec3::Z);
        }
    }
}

#[test]
fn so_do_the_knee_and_the_elbow_of_a_body_with_a_pole_or_without() {
    let limbs = [(["thigh.L", "shin.L", "foot.L"], DVec3::Z), (["upper_arm.R", "forearm.R", "hand.R"], DVec3::NEG_Z)];
    for (names @ [root, mid, tip], outwards) in limbs {
        for pole in ["", r#"pole="other""#] {
            let mut scene = Scene::hero(&format!(r#"<two-bone-ik root="{root}" tip="{tip}" target="goal" {pole}/>"#));
            let [top, middle, end] = names.map(|joint| scene.at_in(&scene.pose, joint));
            let upper = (middle - top).normalize();
            let past_straight = upper + outwards.reject_from(upper).normalize() * 2f64.to_radians();
            let turn = DQuat::from_rotation_arc((end - middle).normalize(), past_straight.normalize());
            let joint = scene.joint(mid);
            let own = scene.world(&scene.pose, Some(joint)).1;
            let rotation = scene.pose[joint].rotation() * (own.inverse() * turn * own).as_quat();
            scene.pose[joint] = scene.pose[joint].with_rotation(rotation);
            assert_folds(scene, names, outwards);
        }
    }
}

#[test]
fn a_leg_that_is_clearly_bent_backwards_as_a_birds_is_keeps_that_bend() {
    let scene = leg(Quat::from_rotation_x(-0.4), r#"<two-bone-ik root="j0" tip="j2" target="goal"/>"#);
    assert_folds(scene, ["j0", "j1", "j2"], DVec3::NEG_Z);
}

#[test]
fn sweeps_through_the_pole_and_beyond_reach_have_no_jump() {
    let random = &mut Random(1);
    for trial in 0..300 {
        let mut scene = plain(0.9, if trial % 2 == 0 { "" } else { r#"pole="other""# });
        let posed = scene.at_in(&scene.pose, "j2").normalize();
        let pole = random.vector().as_dvec3().normalize();
        // Through the direction that is singular, or past it ever more narrowly.
        let miss = random.vector().as_dvec3() * [0.0, 1e-3, 0.02, 0.1, 0.5][trial / 2 % 5];
        let through = (if trial % 2 == 0 { -posed } else { pole } + miss).normalize();
        let axis = through.cross(random.vector().as_dvec3()).normalize();
        let reach = if trial % 3 == 0 { 0.9 } else { 0.55 };
        let mut last: Option<(DVec3, DQuat)> = None;
        for degrees in -90..270 {
            let goal = DQuat::from_axis_angle(axis, f64::from(degrees).to_radians()) * through * reach;
            scene.aim(goal).set("other", pole.as_vec3()).step(DT);
            assert_below(scene.at("j2").distance(goal.clamp_length_max(0.7)), 1e-5);
            let now = (elbow(&scene), scene.turned("j0"));
            let (way, turn) = last.replace(now).unwrap_or(now);
            assert_below(turn.angle_between(now.1).to_degrees(), 5.0);
            assert!(reach > 0.7 || way.angle_between(now.0).to_degrees() < 5.0);
        }
        // Once still, it is where it would have gone at once.
        let settled = scene.play(3.5).joints();
        scene.character.teleport(Transform::IDENTITY);
        assert_below(max_distance(&settled, &scene.step(DT).joints()), 1e-5);
    }
}

#[test]
fn softness_and_stretch_follow_their_formulas() {
    let mut hard = plain(0.5, "");
    let mut soft = plain(0.5, r#"softness="0.1""#);
    let mut stretchy = plain(0.5, r#"softness="0.1" stretch="0.2""#);
    let mut knees = Vec::new();
    for distance in (500..1000).map(|mm| f64::from(mm) / 1000.0) {
        let reach = if distance < 0.63 { distance } else { 0.7 - 0.07 * ((0.63 - distance) / 0.07).exp() };
        for (scene, wanted) in
            [(&mut hard, distance.min(0.7)), (&mut soft, reach), (&mut stretchy, distance.min(1.2 * reach))]
        {
            assert_below(scene.aim(DVec3::X * distance).step(DT).at("j2").distance(DVec3::X * wanted), 1e-5);
            assert_below(scene.output("gap") - (distance - wanted) / 0.7, 1e-5);
        }
        knees.push([hard.at("j1").y, soft.at("j1").y]);
    }
    let fastest =
        |which: usize| knees.windows(2).map(|pair| (pair[1][which] - pair[0][which]).abs()).fold(0.0, f64::max);
    assert!(fastest(0) > 0.015 && fastest(1) < 0.0012, "{} and {}", fastest(0), fastest(1));
}

#[test]
fn degenerate_limbs_have_their_stated_results() {
    // Nearer than it can fold, and on the root itself.
    assert_below(plain(0.5, "").aim(DVec3::Y * 0.02).step(DT).at("j2").distance(DVec3::Y * 0.1), 1e-6);
    assert_below(plain(0.5, "").aim(DVec3::ZERO).step(DT).at("j2").length() - 0.1, 1e-6);
    // Straight at rest, it folds forwards.
    assert!(plain(0.0, "").aim(DVec3::X * 0.5).step(DT).at("j1").z < -0.23);
    // Right behind, and with the pole on the line.
    for attributes in ["", r#"pole="goal""#, r#"pole="0 0 0""#] {
        assert_below(plain(0.0, attributes).aim(DVec3::X * -0.5).step(DT).at("j2").distance(DVec3::X * -0.5), 1e-6);
    }
    // A bone of no length leaves the other to point.
    for (joint, length) in [(1, 0.3), (2, 0.4)] {
        let mut scene = plain(0.5, "");
        scene.pose[joint] = scene.pose[joint].with_translation(Vec3::ZERO);
        assert_below(scene.aim(DVec3::Z).step(DT).at("j2").distance(DVec3::Z * length), 1e-6);
    }
    let quarter = plain(0.5, r#"swivel="90deg""#).aim(DVec3::X * 0.5).step(DT).at("j1");
    assert_below(quarter.distance(DVec3::new(0.32, 0.0, -0.24)), 1e-6);
}

#[test]
fn the_tip_takes_a_rotation_in_the_world_or_keeps_its_own() {
    for operator in ["two-bone-ik", "fabrik"] {
        let mut given =
            Scene::hero(&format!(r#"<{operator} {ARM} target="goal" target-rotation="euler(1rad, 0, 0)"/>"#));
        given.place(Vec3::X, 0.5).aim(DVec3::new(1.3, 1.2, 0.1)).step(DT);
        let hand = given.world(given.character.local_pose(), Some(given.joint("hand.L"))).1;
        assert_below(hand.angle_between(DQuat::from_rotation_x(1.0)), 1e-5);
        let mut kept = Scene::hero(&format!(r#"<{operator} {ARM} target="goal" orient="1"/>"#));
        assert_below(
            kept.aim(DVec3::new(0.3, 1.2, 0.3)).step(DT).turned("hand.L").angle_between(DQuat::IDENTITY),
            1e-5,
        );
    }
}

#[test]
fn a_hand_follows_a_socket_on_the_very_frame_that_an_aim_moves_it() {
    let parts = [
        r#"<two-bone-ik root="upper_arm.L" tip="hand.L" target-joint="forearm.R" target="0 3cm 0"/>"#,
        r#"<constraint-aim joint="upper_arm.R" target="goal"/>"#,
    ];
    for body in [parts.concat(), [parts[1], parts[0]].concat()] {
        let mut scene = Scene::hero(&body);
        for goal in [DVec3::new(1.0, 1.3, 1.0), DVec3::new(0.5, 0.5, 1.0)] {
            scene.aim(goal).step(DT);
            let socket = scene.world(scene.character.local_pose(), Some(scene.joint("forearm.R"))).0;
            assert_below(scene.at("hand.L").distance(socket.transform_point3(DVec3::Y * 0.03)), 1e-5);
        }
    }
}

#[test]
fn a_hand_stays_where_it_was_before_an_earlier_stage() {
    let body = |operator: &str, hold: &str| {
        format!(
            r#"<input name="bow" default="1"/>
               <stage name="pose"><two-bone-ik {ARM} target="0.15 1.15 0.25"/><two-bone-ik root="upper_arm.R" tip="hand.R" target="0 1.2 0.25"/></stage>
               <stage name="bow" weight="bow"><target-expmap joint="spine" expmap="6deg 9deg 0"/></stage>
               <stage name="dip"><target-translate joint="hips" offset="0 -3cm 0"/></stage>
               <stage name="hand"><{operator} {ARM} before="bow" {hold}/></stage>"#
        )
    };
    for operator in ["two-bone-ik", "fabrik"] {
        let mut posed = Scene::hero(&body(operator, ""));
        posed.character.evaluate_stages(..1, DT, &[]).unwrap();
        let relative = |scene: &Scene| scene.turned("hand.R").inverse() * (scene.at("hand.L") - scene.at("hand.R"));
        // The stage that it names may be off.
        for bow in [1.0, 0.4, 0.0] {
            let mut still = Scene::hero(&body(operator, ""));
            assert_below(still.set("bow", bow).step(DT).at("hand.L").distance(posed.at("hand.L")), 3e-5);
            assert_below(still.turned("hand.L").angle_between(posed.turned("hand.L")), 1e-5);
            let mut carried = Scene::hero(&body(operator, r#"relative-to="hand.R""#));
            assert_below(relative(carried.set("bow", bow).step(DT)).distance(relative(&posed)), 3e-5);
            assert!(carried.at("hand.L").distance(posed.at("hand.L")) > 0.02);
            let mut other = Scene::hero(&body(operator, r#"target-joint="hand.R""#));
            assert_below(other.set("bow", bow).step(DT).at("hand.L").distance(posed.at("hand.R")), 3e-5);
        }
    }
}

#[test]
fn limbs_move_the_same_at_30_and_144_hz() {
    for operator in ["two-bone-ik", "fabrik"] {
        let body =
            format!(r#"<{operator} {ARM} target="vec3(0.3 + 0.2 * sin(3 * time), 1.2 + 0.3 * cos(2 * time), 0.3)"/>"#);
        assert_below(frame_rate_difference(|| Scene::hero(&body), 4, |scene, _, dt| _ = scene.step(dt)), 1e-4);
    }
}
