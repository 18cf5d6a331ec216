//! `foot-ik`, the ground that it asks for, and the humanoid template.

use std::sync::Mutex;

use kinerig::glam::{DQuat, DVec3, Quat, Vec3};
use kinerig::{Axis, BindOptions, Crowd, Ground, GroundRay, Instance, InstructionSet, Joint, Rig, Skeleton, Transform};

use super::{DT, Scene, assert_below, frame_rate_difference, max_distance};
use crate::allocator::without_allocating;
use crate::fixture::document;

const LEGS: &str = r#"<leg name="left" foot="foot.L" toe="toe.L"/><leg foot="foot.R" toe="toe.R"/>"#;
const WALK: &str = r#"<stage name="motion"><clip id="walk" clip="walk" loop="true" root-motion="true"/><set-pose pose="walk"/></stage>"#;
const TOES: [&str; 2] = ["toe.L", "toe.R"];

fn ground(under: impl Fn(Vec3) -> (f32, Vec3) + Sync) -> impl Ground {
    move |rays: &mut [GroundRay]| {
        for ray in rays {
            let (height, normal) = under(ray.origin);
            ray.hit = Some((ray.origin.y - height, normal));
        }
    }
}

/// Through the origin. It rises towards +z, or with a heading of 90° towards +x.
pub fn slope(degrees: f32, heading: f32) -> impl Ground {
    let normal = normal(degrees, heading);
    ground(move |at| (-(normal.x * at.x + normal.z * at.z) / normal.y, normal))
}

fn normal(degrees: f32, heading: f32) -> Vec3 {
    Quat::from_rotation_y(heading.to_radians()) * Quat::from_rotation_x(-degrees.to_radians()) * Vec3::Y
}

fn stair(z: f32) -> f32 {
    0.15 * ((z - 0.7) / 0.3).floor().max(0.0)
}

fn standing(before: &str, attributes: &str) -> Scene {
    Scene::hero(&format!(
        r#"{before}<foot-ik id="feet" pelvis="hips" {attributes}>{LEGS}</foot-ik>
           <output name="left" value="feet.left"/><output name="lift" value="feet.lift"/>"#
    ))
}

/// Puts the root on the ground, and runs a frame.
fn walk(scene: &mut Scene, ground: &dyn Ground, dt: f32) {
    let root = scene.character.root();
    let mut ray = [GroundRay::default()];
    ray[0].origin = root.translation();
    ground.cast(&mut ray);
    scene.character.set_root(root.with_translation(root.translation() - Vec3::Y * ray[0].hit.unwrap().0));
    scene.step_on(Some(ground), dt);
}

#[test]
fn on_level_ground_and_over_none_it_changes_nothing_with_no_lock() {
    let nothing = |_: &mut [GroundRay]| {};
    for (ground, height) in [(None, 0.0), (Some(&nothing as &dyn Ground), 7.0), (None, 7.0)] {
        let mut plain = Scene::hero(WALK);
        let mut fitted = standing(WALK, r#"lock="false" tilt="1""#);
        [&mut plain, &mut fitted].into_iter().for_each(|scene| _ = scene.place(Vec3::Y * height, 1.0));
        for _ in 0..150 {
            assert_below(max_distance(&plain.step(DT).joints(), &fitted.step_on(ground, DT).joints()), 2e-4);
        }
    }
}

#[test]
fn with_no_names_it_takes_the_bodys_hips_and_legs() {
    let ground = slope(15.0, 40.0);
    let mut named = standing(WALK, r#"lock="true""#);
    let mut found =
        Scene::hero(&format!(r#"{WALK}<foot-ik id="feet" lock="true"/><output name="left" value="feet.left"/>"#));
    for _ in 0..100 {
        [&mut named, &mut found].into_iter().for_each(|scene| walk(scene, &ground, DT));
        assert_eq!((named.joints(), named.output("left")), (found.joints(), found.output("left")));
    }
}

#[test]
fn the_hips_come_back_up_soon_after_the_last_stair() {
    let stairs = ground(|at| (-stair(at.z.min(4.0)), Vec3::Y));
    let mut plain = Scene::hero(WALK);
    let mut fitted = standing(WALK, r#"lock="true""#);
    while plain.step(DT).at("hips").z < 6.5 {
        walk(&mut fitted, &stairs, DT);
    }
    walk(&mut fitted, &stairs, DT);
    assert_below(fitted.at("hips").y + f64::from(stair(4.0)) - plain.at("hips").y, 0.005);
}

#[test]
fn the_hips_go_down_stairs_without_lurching() {
    for (rise, run) in [(0.12, 0.35), (0.15, 1.5)] {
        let stairs = ground(|at| (-rise * ((at.z - 0.7) / run).floor().max(0.0), Vec3::Y));
        let mut scene = standing(WALK, "");
        let mut heights = Vec::new();
        for _ in 0..600 {
            walk(&mut scene, &stairs, DT);
            heights.push(scene.at("hips").y);
        }
        let fastest = heights.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max);
        // The speed of a free fall down the two stairs that one step takes at most.
        assert_below(fastest / f64::from(DT), (2.0 * 9.81 * 0.24f64).sqrt());
    }
}

#[test]
fn on_a_slope_feet_keep_their_height_and_soles_turn_to_it() {
    for (degrees, heading, attributes) in
        [(25.0, 0.0, ""), (25.0, 90.0, r#"look-ahead="false""#), (-25.0, 30.0, r#"tilt="0.5""#)]
    {
        let ground = slope(degrees, heading);
        let normal = normal(degrees, heading).as_dvec3();
        let mut plain = Scene::hero(WALK);
        let mut fitted = standing(WALK, &format!(r#"lock="false" {attributes}"#));
        for _ in 0..200 {
            plain.step(DT);
            walk(&mut fitted, &ground, DT);
            for joint in ["toe.L", "foot.L", "toe.R", "foot.R"] {
                assert_below(fitted.at(joint).dot(normal) - plain.at(joint).y, 0.005);
            }
            let sole = plain.turned("foot.L").inverse() * DVec3::Y;
            assert_below((fitted.turned("foot.L") * sole).angle_between(normal), 1e-3);
        }
    }
}

#[test]
fn the_hips_go_down_to_the_lowest_foot_and_on_by_their_offset() {
    let rest = Scene::hero("").step(DT).joints();
    let step = ground(|at| (if at.x > 0.0 { 0.1 } else { -0.2 }, Vec3::Y));
    for (attributes, lower) in [("", 0.0), (r#"hip-offset="0 -10cm 0""#, 0.1)] {
        let mut scene = standing("", attributes);
        scene.step_on(Some(&step), DT);
        let rise = |joint: &str| (scene.at(joint) - rest[scene.joint(joint)]).y;
        assert_below(rise("toe.L") - 0.1, 1e-4);
        assert_below(rise("toe.R") + 0.2, 1e-4);
        // They keep the lower knee from locking.
        assert!((-0.225..-0.1999).contains(&(rise("hips") + lower)), "{}", rise("hips"));
        assert_below(scene.output("lift") - rise("hips") - lower, 1e-5);
    }
}

#[test]
fn the_body_tilts_and_the_soles_turn_by_their_shares() {
    for (heading, attributes, body, sole) in [
        (0.0, r#"tilt="0.4" align="1""#, 8.0, 20.0),
        (90.0, r#"tilt="1" side-tilt="0.25""#, 5.0, 20.0),
        (40.0, r#"align="0.5""#, 0.0, 10.0),
    ] {
        let mut scene = standing("", attributes);
        scene.step_on(Some(&slope(20.0, heading)), DT);
        for (joint, degrees) in [("hips", body), ("foot.R", sole)] {
            assert_below((scene.turned(joint) * DVec3::Y).angle_between(normal(degrees, heading).as_dvec3()), 1e-3);
        }
    }
}

#[test]
fn heights_and_normals_as_inputs_give_what_the_hosts_ground_does() {
    let rest = Scene::hero("").step(DT).joints();
    let mut asked = standing("", r#"tilt="0.5""#);
    let normal = normal(20.0, 50.0).as_dvec3();
    let toes = TOES.map(|toe| rest[asked.joint(toe)]);
    let leg = |(side, toe): (&str, DVec3)| {
        let height = -toe.with_y(0.0).dot(normal) / normal.y;
        let DVec3 { x, y, z } = normal;
        format!(r#"<leg foot="foot.{side}" toe="toe.{side}" height="{height}" normal="vec3({x}, {y}, {z})"/>"#)
    };
    let legs: String = ["L", "R"].into_iter().zip(toes).map(leg).collect();
    let mut given = Scene::hero(&format!(r#"<foot-ik pelvis="hips" tilt="0.5">{legs}</foot-ik>"#));
    let never = |_: &mut [GroundRay]| panic!("it has its ground");
    assert_below(
        max_distance(&given.step_on(Some(&never), DT).joints(), &asked.step_on(Some(&slope(20.0, 50.0)), DT).joints()),
        0.005,
    );
}

#[test]
fn a_planted_foot_is_held_while_the_root_slips_and_steps_after_it_in_the_end() {
    let mut scene = standing("", r#"lock="true" release-distance="20cm""#);
    let start = scene.step(0.0).at("toe.L");
    let mut last = scene.at("toe.L");
    for frame in 1..=400 {
        let slip = frame as f32 * 0.001;
        let toe = scene.place(Vec3::X * slip, 0.0).step(DT).at("toe.L");
        assert!(scene.output("left") == 1.0 && (slip > 0.199 || toe.distance(start) < 1e-3), "{toe} at {slip}");
        assert_below(f64::from(slip) - (toe - start).x, 0.201);
        assert_below(std::mem::replace(&mut last, toe).distance(toe), 0.03);
    }
    assert!(last.x - start.x > 0.19);

    // On a platform it goes along, and a teleport leaves nothing behind.
    let mut riding = standing("", r#"lock="true" ground-velocity="0.06 0 0""#);
    for frame in 0..100 {
        let place = Vec3::X * frame as f32 * 0.001;
        assert_below(riding.place(place, 0.0).step(DT).at("toe.L").distance(start + place.as_dvec3()), 1e-4);
    }
    scene.character.teleport(Transform::IDENTITY.with_translation(Vec3::Z * 0.1));
    assert_below(scene.step(DT).at("toe.L").distance(start + DVec3::Z * 0.1), 1e-4);
}

#[test]
fn the_lock_cancels_the_slide_of_a_walk_that_is_too_fast() {
    let hurried = format!(r#"{WALK}<stage name="push"><move-root velocity="0 0 0.25"/></stage>"#);
    let mut plain = Scene::hero(WALK);
    let mut locked = standing(&hurried, r#"lock="true""#);
    let mut last = [plain.step(0.0).at("toe.L"), locked.step(0.0).at("toe.L")];
    let mut slid = 0.0;
    let mut planted = 0;
    for _ in 0..300 {
        let now = [plain.step(DT).at("toe.L"), locked.step(DT).at("toe.L")];
        if now[0].distance(last[0]) < 5e-4 {
            slid += (now[1] - last[1]).with_y(0.0).length();
            planted += 1;
        }
        last = now;
    }
    assert!(planted > 100 && slid / f64::from(planted) * 60.0 < 0.01, "{slid} m in {planted} frames");
}

#[test]
fn on_stairs_each_foot_lands_on_a_tread_with_its_tip_clear() {
    let stairs = ground(|at| (stair(at.z), Vec3::Y));
    let mut plain = Scene::hero(WALK);
    let mut fitted = standing(WALK, r#"lock="true""#);
    let mut last = plain.step(0.0).at("toe.L");
    let mut planted = 0;
    for frame in 0..600 {
        let posed = plain.step(DT).at("toe.L");
        walk(&mut fitted, &stairs, DT);
        if std::mem::replace(&mut last, posed).distance(posed) < 5e-4 && frame > 60 {
            let toe = fitted.at("toe.L");
            assert_below(toe.y - f64::from(stair(toe.z as f32)) - posed.y, 0.01);
            assert_eq!(stair(toe.z as f32), stair(toe.z as f32 + 0.04));
            planted += 1;
        }
    }
    assert!(planted > 200 && fitted.at("hips").y > 6.0);
}

#[test]
fn feet_move_the_same_at_30_and_144_hz() {
    let stairs = ground(|at| (stair(at.z), Vec3::Y));
    // A foot that lands at an edge may take the next stair.
    for (ground, tolerance) in [(&slope(25.0, 0.0) as &dyn Ground, 0.03), (&slope(25.0, 90.0), 0.03), (&stairs, 0.18)] {
        assert_below(
            frame_rate_difference(
                || standing(WALK, r#"lock="true" tilt="0.3""#),
                4,
                |scene, _, dt| walk(scene, ground, dt),
            ),
            tolerance,
        );
    }
}

fn humanoid(parameters: &str) -> String {
    format!(
        r#"<include src="kinerig:graphs/lib/humanoid.xml"/>{WALK}
           <use template="humanoid-ik" id="body" hips="hips" spine="spine" chest="chest" neck="neck" head="head" {parameters}/>"#
    )
}

#[test]
fn the_template_fits_a_whole_body() {
    let mut scene = Scene::hero(&humanoid(
        r#"look="goal" looks="true" right-goal="other" right-reach="1" left-hold="1" crouch="5cm""#,
    ));
    let ground = slope(3.0, 90.0);
    let mut plain = Scene::hero(WALK);
    for _ in 0..100 {
        let root = plain.step(DT).character.root().translation();
        let goal = DVec3::new(30.0, 1.5, 40.0);
        let grip = root + Vec3::new(-0.2, 1.2, 0.3);
        walk(scene.aim(goal).set("other", grip), &ground, DT);
        assert_below((scene.turned("head") * DVec3::Z).angle_between(goal - scene.at("head")), 1e-3);
        assert_below(scene.at("hand.R").distance(grip.as_dvec3()), 1e-4);
        assert_below(scene.at("hand.L").distance(plain.at("hand.L")), 0.005);
        assert!(scene.at("hips").y < plain.at("hips").y - 0.045);
        // A frame with no time in it changes nothing.
        let joints = scene.joints();
        assert_below(max_distance(&joints, &scene.step_on(Some(&ground), 0.0).joints()), 1e-4);
    }
}

#[test]
fn a_crowd_asks_in_batches_and_gets_the_bits_of_instances() {
    let rig = Scene::hero(&humanoid("")).character.rig().clone();
    let hills = |first: usize| {
        move |rays: &mut [GroundRay]| {
            for ray in rays {
                // Each has its own ground, with holes and with answers that make no sense.
                let height = stair(ray.origin.z) * (first + ray.character) as f32 * 0.01;
                let odd = [None, Some((f32::NAN, Vec3::Y)), Some((0.3, Vec3::NAN)), Some((-1.0, Vec3::ZERO))];
                ray.hit = odd
                    .get((ray.origin.z * 100.0) as usize % 40)
                    .copied()
                    .unwrap_or(Some((ray.origin.y - height, Vec3::NEG_Y)));
            }
        }
    };
    let alone = |place: usize| {
        let mut instance = Instance::new(&rig);
        instance.set_stage_weight(2, f32::from(place % 5 != 1)).unwrap();
        instance.warm_up_on(Some(&hills(place)), 0.1, &[]).unwrap();
        (0..90).for_each(|_| instance.evaluate_on(Some(&hills(place)), .., DT, &[]).unwrap());
        assert!(instance.local_pose().iter().flat_map(|local| local.0).all(f32::is_finite));
        instance.snapshot()
    };
    let wanted: Vec<_> = (0..37).map(alone).collect();
    for set in InstructionSet::available() {
        let mut crowd = Crowd::new(&rig, 37);
        let most = Mutex::new(0);
        crowd.set_instruction_set(set);
        crowd.set_threads(2);
        crowd.iter_mut().skip(1).step_by(5).for_each(|character| character.set_stage_weight(2, 0.0).unwrap());
        let ground = |rays: &mut [GroundRay]| {
            most.lock().map(|mut most| *most = rays.len().max(*most)).unwrap();
            hills(0)(rays);
        };
        crowd.warm_up_on(Some(&ground), 0.1, &[]).unwrap();
        (0..90).for_each(|_| without_allocating(|| crowd.evaluate_on(Some(&ground), .., &[DT], &[]).unwrap()));
        assert!(crowd.iter().zip(&wanted).all(|(character, wanted)| character.snapshot() == *wanted), "{}", set.name());
        assert_eq!(*most.lock().unwrap(), 7 * 6);
    }
}

#[test]
fn a_host_with_z_up_and_centimetres_is_asked_in_those() {
    let mut own = standing("", r#"tilt="0.5""#);
    let turn = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let convert = |joint: &Joint| {
        let translation = turn * joint.rest.translation() * 100.0;
        let rotation = turn * joint.rest.rotation() * turn.inverse();
        Joint::new(&joint.name, joint.parent, Transform::new(translation, rotation, Vec3::ONE))
    };
    let skeleton = Skeleton::new(own.skeleton.joints().iter().map(convert).collect(), Vec::new()).unwrap();
    let mut options = BindOptions::default();
    options.conventions.unit = 0.01;
    options.conventions.up = Axis::Z;
    options.conventions.forward = Axis::NegativeY;
    let rig =
        Rig::bind(&document(&format!(r#"<foot-ik pelvis="hips" tilt="0.5">{LEGS}</foot-ik>"#)), &skeleton, &options)
            .unwrap();
    let normal = turn * normal(20.0, 50.0);
    let plane = |rays: &mut [GroundRay]| {
        for ray in rays {
            assert!(ray.direction.abs_diff_eq(Vec3::NEG_Z, 1e-6) && ray.length > 50.0);
            ray.hit = Some((ray.origin.dot(normal) / normal.z, normal));
        }
    };
    let mut host = Scene { pose: skeleton.rest_pose(), skeleton, character: Instance::new(&rig) };
    let back: DQuat = turn.as_dquat().inverse();
    let found: Vec<_> = host.step_on(Some(&plane), DT).joints().into_iter().map(|joint| back * joint / 100.0).collect();
    assert_below(max_distance(&found, &own.step_on(Some(&slope(20.0, 50.0)), DT).joints()), 1e-4);
}
