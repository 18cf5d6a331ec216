//! `full-body-ik`.

use kinerig::anim::Body;
use kinerig::glam::{DVec3, Quat, Vec3};
use kinerig::io::Model;
use kinerig::{Skeleton, Transform};

use super::chains::Limit;
use super::{DT, Scene, assert_below, frame_rate_difference, max_distance};
use crate::fixture::Random;
use crate::motion::character;

/// A rig with an effector on each of these joints, whose targets are the inputs `t0`, `t1` and so on.
fn scene(skeleton: &Skeleton, tips: &[String], attributes: &str, children: &str) -> Scene {
    let inputs = String::from_iter((0..tips.len()).map(|i| format!(r#"<input name="t{i}" type="position"/>"#)));
    let effector = |(i, tip)| format!(r#"<effector joint="{tip}" target="t{i}"/>"#);
    let effectors = String::from_iter(tips.iter().enumerate().map(effector));
    let operator = format!(r#"<full-body-ik id="ik" {attributes}>{effectors}{children}</full-body-ik>"#);
    Scene::new(skeleton, &format!(r#"{inputs}{operator}<output name="gap" value="ik.gap"/>"#))
}

fn limb_ends(skeleton: &Skeleton) -> Vec<String> {
    let body = Body::of(skeleton);
    body.arms.iter().chain(&body.legs).map(|limb| skeleton.joints()[limb.end].name.clone()).collect()
}

/// Solves from the pose alone for the places that `goal` gives the tips, and gives the largest miss.
fn reach(scene: &mut Scene, tips: &[String], goal: &[Transform]) -> f64 {
    let places = Vec::from_iter(tips.iter().map(|tip| scene.at_in(goal, tip)));
    places.iter().enumerate().for_each(|(i, place)| _ = scene.set(&format!("t{i}"), place.as_vec3()));
    scene.character.teleport(Transform::IDENTITY);
    scene.step(DT);
    let miss = max_distance(&places, &Vec::from_iter(tips.iter().map(|tip| scene.at(tip))));
    assert_below(scene.output("gap") - miss, 1e-4 * places[0].length().max(1.0));
    miss
}

/// A pose that a body can take, with its pelvis anywhere nearby and turned any way round.
fn random_pose(random: &mut Random, skeleton: &Skeleton, body: &Body) -> Vec<Transform> {
    let mut pose = skeleton.rest_pose();
    let rest = skeleton.model_matrices(&pose);
    let rotations = skeleton.model_rotations(&pose);
    let mut turn = |joint: usize, degrees: Vec3| {
        let turn = Quat::from_scaled_axis(rotations[joint].inverse() * degrees.map(f32::to_radians));
        pose[joint] = pose[joint].with_rotation(pose[joint].rotation() * turn);
    };
    let place = |joint: usize| Vec3::from(rest[joint].translation);
    let hips = body.hips.unwrap();
    turn(hips, body.up * 180.0 * random.signed());
    turn(hips, random.vector() * 25.0);
    body.spine.iter().for_each(|&joint| turn(joint, random.vector() * 50.0 / body.spine.len() as f32));
    for (limb, fold) in body.arms.iter().map(|arm| (arm, 1.0)).chain(body.legs.iter().map(|leg| (leg, -1.0))) {
        let upper = (place(limb.lower) - place(limb.upper)).normalize();
        let lower = (place(limb.end) - place(limb.lower)).normalize();
        let at_rest = upper.angle_between(lower).to_degrees();
        let hinge = if at_rest > 15.0 { upper.cross(lower) } else { upper.cross(body.forward * fold) }.normalize();
        turn(limb.lower, hinge * (70.0 - at_rest + 65.0 * random.signed()));
        let swing = upper.cross(body.forward).normalize() * (30.0 + 60.0 * random.signed());
        turn(limb.upper, swing + body.forward * random.signed() * if fold > 0.0 { 60.0 } else { 25.0 });
        turn(limb.upper, upper * 35.0 * random.signed());
        limb.shoulder.into_iter().for_each(|joint| turn(joint, random.vector() * 12.0));
    }
    let above = skeleton.joints()[hips].parent.map(|parent| rest[parent]).unwrap_or_default();
    let shift = above.inverse().transform_vector3(random.vector() * 0.5 * body.leg_length);
    pose[hips] = pose[hips].with_translation(pose[hips].translation() + shift);
    pose
}

/// In how many random poses a limb's end misses by more than a millimetre in each metre of `unit`.
fn misses(skeleton: &Skeleton, poses: usize, unit: f32) -> usize {
    let body = Body::of(skeleton);
    let tips = limb_ends(skeleton);
    let mut scene = scene(skeleton, &tips, &format!(r#"tolerance="{}""#, 1e-4 / unit), "");
    let random = &mut Random(1);
    let is_missed =
        |_: &usize| reach(&mut scene, &tips, &random_pose(random, skeleton, &body)) * f64::from(unit) > 1e-3;
    (0..poses).filter(is_missed).count()
}

#[test]
fn four_effectors_are_met_in_random_poses() {
    let missed = misses(&character().skeleton, 10_000, 1.0);
    println!("{missed} of 10,000 are missed");
    assert!(missed <= 10);
}

#[test]
#[ignore = "needs KINERIG_TEST_DATA"]
fn four_effectors_are_met_on_real_humans_and_animals() {
    let data = std::path::PathBuf::from(std::env::var_os("KINERIG_TEST_DATA").unwrap());
    let humans = [
        "mesh2motion/human-female.glb",
        "mesh2motion/human-bunny.glb",
        "kaykit/Knight.glb",
        "valid/White_M_1_Casual.glb",
    ];
    let animals = ["mesh2motion/horse-animations.glb", "khronos/Fox.glb"];
    for file in humans.into_iter().chain(animals) {
        let model = Model::load(data.join("gltf").join(file), &Default::default()).unwrap();
        let missed = misses(&model.skeleton, 2000, if file.contains("Fox") { 0.01 } else { 1.0 });
        println!("{file}: {missed} of 2,000 are missed");
        assert!(missed <= 2, "{file}");
    }
}

#[test]
fn given_limits_always_hold_and_targets_within_them_are_met() {
    let skeleton = character().skeleton;
    let tips = limb_ends(&skeleton);
    let hips = skeleton.find("hips").unwrap();
    let mut limited =
        Vec::from_iter(tips.iter().flat_map(|tip| skeleton.ancestry(skeleton.find(tip).unwrap()).skip(1)));
    limited.retain(|&joint| skeleton.ancestry(joint).skip(1).any(|above| above == hips));
    limited.sort();
    limited.dedup();
    let random = &mut Random(2);
    let mut missed = 0;
    for _ in 0..20 {
        let limits = Vec::from_iter(limited.iter().map(|&joint| (joint, Limit::random(random))));
        let bones = String::from_iter(limits.iter().map(|(joint, limit)| limit.xml(&skeleton.joints()[*joint].name)));
        let mut scene = scene(&skeleton, &tips, "", &bones);
        for _ in 0..500 {
            let mut goal = skeleton.rest_pose();
            goal[hips] = Transform::new(random.vector(), Quat::from_scaled_axis(random.vector()), Vec3::ONE);
            for &(joint, limit) in &limits {
                goal[joint] = goal[joint].with_rotation(goal[joint].rotation() * limit.sample(random));
            }
            missed += usize::from(reach(&mut scene, &tips, &goal) > 1e-3);
            for &(joint, limit) in &limits {
                let turn = scene.pose[joint].rotation().inverse() * scene.character.local_pose()[joint].rotation();
                assert!(limit.excess(turn.as_dquat().normalize()) < 1e-4);
            }
        }
    }
    println!("{missed} of 10,000 are missed");
    assert!(missed <= 10);
}

const HAND: &str = r#"<full-body-ik id="ik"><effector joint="@left-hand" target="goal"/></full-body-ik>
    <output name="gap" value="ik.gap"/>"#;

fn knee_bend(scene: &Scene) -> f64 {
    let thigh = scene.at("shin.L") - scene.at("thigh.L");
    let shin = scene.at("foot.L") - scene.at("shin.L");
    thigh.angle_between(shin).to_degrees().copysign(thigh.cross(shin).x)
}

#[test]
fn a_target_on_the_pose_changes_nothing_and_a_near_one_moves_only_the_limb() {
    let mut scene = Scene::hero(HAND);
    let hand = scene.at_in(&scene.pose, "hand.L");
    let posed = scene.aim(hand).step(DT).joints();
    let rest = Vec::from_iter(scene.skeleton.joints().iter().map(|joint| scene.at_in(&scene.pose, &joint.name)));
    assert_below(max_distance(&posed, &rest), 1e-5);

    let goal = DVec3::new(0.25, 1.25, 0.3);
    scene.aim(goal).play(1.0);
    assert_below(scene.at("hand.L").distance(goal), 2e-4);
    assert_below(scene.at("head").distance(scene.at_in(&scene.pose, "head")), 0.01);
    // The elbow folds forwards, so it lies behind the line from the shoulder to the hand.
    assert!(scene.at("forearm.L").z < 0.5 * (scene.at("upper_arm.L") + goal).z);
}

#[test]
fn the_body_follows_a_hand_to_the_floor_and_the_feet_stay() {
    let mut scene = Scene::hero(HAND);
    let goal = DVec3::new(0.2, 0.1, 0.4);
    scene.aim(goal).play(1.0);
    assert_below(scene.at("hand.L").distance(goal), 2e-4);
    for toe in ["toe.L", "toe.R", "foot.L", "foot.R"] {
        assert_below(scene.at(toe).distance(scene.at_in(&scene.pose, toe)), 3e-4);
    }
    assert!(knee_bend(&scene) > 20.0, "{}", knee_bend(&scene));
}

#[test]
fn a_lifted_foot_bends_a_straight_knee_and_stays_level() {
    let mut scene = Scene::hero(r#"<full-body-ik><effector joint="foot.L" target="goal"/></full-body-ik>"#);
    let foot = scene.at_in(&scene.pose, "foot.L");
    scene.aim(foot + DVec3::Y * 0.1).play(0.5);
    assert!(knee_bend(&scene) > 45.0, "{}", knee_bend(&scene));
    assert_below(scene.at("hips").distance(scene.at_in(&scene.pose, "hips")), 0.005);
    assert_below(scene.turned("foot.L").to_scaled_axis().length(), 1e-3);
}

#[test]
fn out_of_reach_it_leans_on_planted_feet_and_holds_still() {
    for goal in
        [DVec3::new(0.0, 1.5, 3.0), DVec3::new(0.3, 4.0, 0.2), DVec3::new(-50.0, 1.0, 9.0), DVec3::new(2.0, 0.0, -2.0)]
    {
        let mut scene = Scene::hero(HAND);
        let before = scene.aim(goal).play(2.0).joints();
        assert_below(max_distance(&before, &scene.step(DT).joints()), 5e-4);
        let gap = scene.at("hand.L").distance(goal);
        assert_below(scene.output("gap") - gap, 1e-3);
        // Further than the arm alone could reach.
        let arm = scene.at("hand.L").distance(scene.at("upper_arm.L"));
        assert!(gap < scene.at_in(&scene.pose, "upper_arm.L").distance(goal) - arm - 0.05, "{goal}: {gap}");
        assert_below(scene.at("foot.R").distance(scene.at_in(&scene.pose, "foot.R")), 2e-3);
    }
}

/// Around the body, down to the knees, and in and out of reach.
fn path(time: f32) -> DVec3 {
    Vec3::new(0.3 + 0.5 * (1.3 * time).sin(), 1.2 + 0.7 * (0.9 * time).sin(), 0.9 - 0.6 * (0.7 * time).cos()).as_dvec3()
}

#[test]
fn it_follows_a_moving_target_smoothly_at_any_frame_rate() {
    let mut scene = Scene::hero(HAND);
    scene.aim(path(0.0)).play(1.0);
    let frames = Vec::from_iter((0..1200).map(|frame| scene.aim(path(frame as f32 * DT)).step(DT).joints()));
    let bend = |three: &[Vec<DVec3>]| {
        (0..three[0].len()).map(|j| (three[0][j] - 2.0 * three[1][j] + three[2][j]).length()).fold(0.0, f64::max)
    };
    // Only at the edge of the body's reach, where it straightens and stops, does a step differ much from the last.
    let mut changes = Vec::from_iter(frames.windows(3).map(bend));
    changes.sort_by(f64::total_cmp);
    let change = changes[changes.len() * 99 / 100];
    let step = frames.windows(2).map(|two| max_distance(&two[0], &two[1])).fold(0.0, f64::max);
    let apart = frame_rate_difference(|| Scene::hero(HAND), 10, |scene, time, dt| _ = scene.aim(path(time)).step(dt));
    println!("largest step {step:.4}, change of step {change:.4}, between frame rates {apart:.4}");
    assert_below(step, 0.06);
    assert_below(change, 0.01);
    assert_below(apart, 0.1);
}

#[test]
fn rotations_are_met_with_a_position_or_alone() {
    let mut scene = Scene::hero(
        r#"<input name="palm" type="quat"/><input name="gaze" type="quat"/>
           <full-body-ik id="ik">
             <effector joint="hand.L" target="goal" target-rotation="palm"/>
             <effector joint="head" target-rotation="gaze"/>
           </full-body-ik><output name="angle" value="ik.angle"/>"#,
    );
    let rest = scene.skeleton.model_rotations(&scene.pose);
    let turns = [("hand.L", "palm", Quat::from_rotation_y(-1.3)), ("head", "gaze", Quat::from_rotation_y(2.0))];
    for (joint, input, turn) in turns {
        let rotation = turn * rest[scene.joint(joint)];
        scene.set(input, rotation);
    }
    let goal = DVec3::new(0.2, 1.2, 0.45);
    scene.aim(goal).play(0.5);
    assert_below(scene.at("hand.L").distance(goal), 2e-4);
    for (joint, _, turn) in turns {
        assert_below((scene.turned(joint) * turn.as_dquat().inverse()).xyz().length(), 1e-3);
    }
    assert_below(scene.output("angle"), 1e-3);
}

#[test]
fn an_effector_fades_in_and_out_with_no_jump_and_at_zero_holds_nothing() {
    let mut scene = Scene::hero(
        r#"<input name="grip"/><full-body-ik><effector joint="hand.L" target="0.2 0.4 0.5"/>
           <effector joint="hand.R" target="-0.3 0.7 0.6" weight="grip"/></full-body-ik>"#,
    );
    let mut last = scene.play(1.0).joints();
    let shoulder = scene.joint("upper_arm.R");
    assert!(scene.character.local_pose()[shoulder].rotation().abs_diff_eq(scene.pose[shoulder].rotation(), 1e-4));
    for frame in 0..240 {
        let grip = (2.0 - (frame as f32 / 60.0 - 2.0).abs() - 0.5).clamp(0.0, 1.0);
        let joints = scene.set("grip", grip).step(DT).joints();
        assert_below(max_distance(&joints, &last), 0.1);
        if grip == 1.0 {
            assert_below(scene.at("hand.R").distance(DVec3::new(-0.3, 0.7, 0.6)), 2e-4);
        }
        last = joints;
    }
}

#[test]
fn stiffness_shares_the_work_and_a_preferred_bend_chooses_the_side() {
    let joint = |index: usize| {
        kinerig::Joint::new(
            format!("j{index}"),
            index.checked_sub(1),
            Transform::IDENTITY.with_translation(Vec3::X * 0.3),
        )
    };
    let skeleton = Skeleton::new((0..5).map(joint).collect(), Vec::new()).unwrap();
    let solved = |bones: &str, goal: DVec3| {
        let tips = ["j4".to_owned()];
        let mut scene = scene(&skeleton, &tips, r#"pelvis="j0" pelvis-stiffness="1""#, bones);
        scene.set("t0", goal.as_vec3()).play(1.0);
        assert_below(scene.at("j4").distance(goal), 2e-4);
        assert_below(scene.at("j0").distance(DVec3::X * 0.3), 1e-6);
        scene
    };
    for sign in [-1.0, 1.0] {
        let bone = format!(r#"<bone joint="j2" aim="+x" up="+y" preferred-bend-v="{}deg"/>"#, 20.0 * sign);
        assert!(solved(&bone, DVec3::X * 1.3).at("j2").y * sign < -0.1);
    }
    let bend = |stiffness: f32| {
        let scene = solved(&format!(r#"<bone joint="j1" stiffness="{stiffness}"/>"#), DVec3::new(1.1, 0.5, 0.0));
        scene.character.local_pose()[1].rotation().xyz().length()
    };
    assert!(bend(1.0) == 0.0 && bend(0.7) < 0.5 * bend(0.0), "{} {}", bend(0.7), bend(0.0));
}
