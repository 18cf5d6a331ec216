//! The lock of `foot-ik` where the root and the animation disagree, and on moving ground.

use kinerig::glam::{DVec3, Quat, Vec3};
use kinerig::{BindOptions, Document, Instance, Rig};

use super::{DT, Scene, assert_below, max_distance};

const TOES: [&str; 2] = ["toe.L", "toe.R"];

fn feet(attributes: &str) -> String {
    format!(
        r#"<stage name="feet"><foot-ik pelvis="hips" lock="true" {attributes}>
           <leg foot="foot.L" toe="toe.L"/><leg foot="foot.R" toe="toe.R"/></foot-ik></stage>"#
    )
}

/// Plays a clip, and moves the root on by `push` metres a second beyond the clip's own travel.
fn pushed(clip: &str, push: f32) -> String {
    format!(
        r#"<stage name="motion"><clip id="c" clip="{clip}" loop="true" root-motion="true"/><set-pose pose="c"/></stage>
           <stage name="push"><move-root velocity="0 0 {push}"/></stage>"#
    )
}

#[test]
fn the_hips_keep_their_height_and_the_knees_their_calm_however_wrong_the_pace_is() {
    for (clip, push) in [("walk", 0.3), ("walk", 1.0), ("walk", -0.5), ("run", 1.5), ("run", -1.5), ("idle", 0.3)] {
        let mut plain = Scene::hero(&pushed(clip, push));
        let mut locked = Scene::hero(&(pushed(clip, push) + &feet("")));
        let mut knees = [Vec::new(), Vec::new()];
        for _ in 0..240 {
            assert_below(plain.step(DT).at("hips").distance(locked.step(DT).at("hips")), 1e-4);
            assert!(TOES.iter().all(|toe| locked.at(toe).y > plain.at(toe).y - 1e-3), "{clip} at {push}");
            knees[0].push(plain.at("shin.L"));
            knees[1].push(locked.at("shin.L"));
        }
        let [own, found] =
            knees.map(|path| path.windows(3).map(|at| (at[0] - at[1] * 2.0 + at[2]).length()).fold(0.0, f64::max));
        assert!(found < own + 0.015, "{clip} at {push}: {found} against {own}");
    }
}

#[test]
fn a_standing_body_that_is_moved_or_turned_steps_with_one_foot_at_a_time() {
    for (velocity, turn) in [(Vec3::X * 0.1, 0.0), (Vec3::X * -0.1, 0.0), (Vec3::Z * -0.1, 0.0), (Vec3::ZERO, 0.8)] {
        let mut scene = Scene::hero(&feet(""));
        let mut last = TOES.map(|toe| scene.step(0.0).at(toe));
        let rest = last;
        let mut highest = 0.0f64;
        for frame in 1..=360 {
            let time = frame as f32 * DT;
            scene.place(velocity * time, turn * time).step(DT);
            let now = TOES.map(|toe| scene.at(toe));
            let is_moving = [0, 1].map(|foot| (now[foot] - last[foot]).with_y(0.0).length() > 2e-4);
            let heights = [0, 1].map(|foot| now[foot].y.max(last[foot].y) - rest[foot].y);
            assert!(is_moving != [true; 2], "both feet move in frame {frame} at {velocity} and {turn}");
            assert!((0..2).all(|foot| !is_moving[foot] || heights[foot] > 1e-3), "a foot slides in frame {frame}");
            assert!(turn != 0.0 || now[0].x - now[1].x > 0.1, "the legs cross in frame {frame} at {velocity}");
            highest = highest.max(heights[0].min(0.1));
            last = now;
        }
        assert!((0.03..0.08).contains(&highest), "{highest}");
        assert!(TOES.iter().all(|toe| scene.at(toe).distance(scene.at_in(&scene.pose, toe)) < 0.22));
    }
}

#[test]
fn feet_stay_put_on_a_turntable() {
    const RATE: f32 = 0.5;
    for (radius, fps) in [(0.0, 60.0), (2.0, 60.0), (2.0, 10.0)] {
        let mut scene = Scene::hero(&feet(&format!(r#"ground-velocity="other" ground-angular-velocity="0 {RATE} 0""#)));
        let start = TOES.map(|toe| scene.place(Vec3::X * radius, 0.0).step(0.0).at(toe));
        for frame in 1..=(10.0 * fps) as usize {
            let time = frame as f32 / fps;
            let table = Quat::from_rotation_y(RATE * time);
            // The root also shuffles on the table, which the feet must not follow.
            let root = table * Vec3::new(radius, 0.0, 0.05 * time.min(1.0));
            scene.set("other", (Vec3::Y * RATE).cross(root)).place(root, RATE * time).step(1.0 / fps);
            for (toe, start) in TOES.iter().zip(start) {
                assert_below(scene.at(toe).distance(table.as_dquat() * start), 2e-3);
            }
        }
    }
}

#[test]
fn a_body_that_walks_in_place_or_is_carried_off_is_left_as_it_is() {
    for (clip, push, tolerance) in [("walk", -1.3, 0.03), ("idle", 3.0, 1e-3)] {
        let mut plain = Scene::hero(&pushed(clip, push));
        let mut locked = Scene::hero(&(pushed(clip, push) + &feet("")));
        for _ in 0..180 {
            assert_below(max_distance(&plain.step(DT).joints(), &locked.step(DT).joints()), tolerance);
        }
    }
}

#[test]
fn a_heel_lifts_where_the_leg_cannot_reach_a_held_toe() {
    let mut scene = Scene::hero(&feet(r#"release-distance="30cm""#));
    let [toe, ankle] = ["toe.L", "foot.L"].map(|joint| scene.step(0.0).at(joint));
    (1..=200).for_each(|frame| _ = scene.place(Vec3::Z * frame as f32 * 0.001, 0.0).step(DT));
    assert_below(scene.at("toe.L").distance(toe), 1e-3);
    assert!((scene.at("foot.L") - ankle).dot(DVec3::Y) > 0.01);
}

#[test]
fn feet_lock_by_default_but_not_in_a_rig_of_version_1() {
    for (version, slide) in [(1, 0.05), (2, 0.0)] {
        let mut scene = Scene::hero("");
        let document = Document::parse("rig.xml", &format!(r#"<rig version="{version}"><foot-ik/></rig>"#)).unwrap();
        scene.character = Instance::new(&Rig::bind(&document, &scene.skeleton, &BindOptions::default()).unwrap());
        let start = scene.step(0.0).at("toe.L");
        (1..=50).for_each(|frame| _ = scene.place(Vec3::X * frame as f32 * 0.001, 0.0).step(DT));
        assert_below(scene.at("toe.L").distance(start) - slide, 1e-3);
    }
}

#[test]
fn a_knee_that_is_posed_past_straight_bends_for_the_lock_without_a_jump() {
    for degrees in [0.0, 1.0, 2.5] {
        let mut scene = Scene::hero(&feet(""));
        // The thigh is raised, so that a root that moves on brings the held foot nearer to the hip.
        let [thigh, shin] = ["thigh.L", "shin.L"].map(|name| scene.joint(name));
        let [upper, lower] = [["thigh.L", "shin.L"], ["shin.L", "foot.L"]]
            .map(|[from, to]| (scene.at_in(&scene.pose, to) - scene.at_in(&scene.pose, from)).as_vec3().normalize());
        let rotations = scene.skeleton.model_rotations(&scene.pose);
        let straighten = Quat::from_rotation_x(-f32::to_radians(degrees)) * Quat::from_rotation_arc(lower, upper);
        for (joint, turn) in [(thigh, Quat::from_rotation_x(-0.25)), (shin, straighten)] {
            let local = scene.pose[joint];
            scene.pose[joint] =
                local.with_rotation(local.rotation() * rotations[joint].inverse() * turn * rotations[joint]);
        }
        scene.step(0.0);
        let mut last = scene.turned("thigh.L").inverse() * scene.turned("shin.L");
        for frame in 1..=120 {
            scene.place(Vec3::Z * frame as f32 * 0.2 / 480.0, 0.0).step(1.0 / 480.0);
            let knee = scene.turned("thigh.L").inverse() * scene.turned("shin.L");
            assert_below(std::mem::replace(&mut last, knee).angle_between(knee).to_degrees(), 1.5);
        }
        let [hip, knee, ankle] = ["thigh.L", "shin.L", "foot.L"].map(|joint| scene.at(joint));
        assert!((knee - hip).reject_from(ankle - hip).z > 0.03, "{degrees}°");
    }
}
