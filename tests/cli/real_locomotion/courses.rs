//! `kinerig audit` finds nothing on random courses and stairs, with defaults only.

use std::f32::consts::{FRAC_PI_2, PI};
use std::path::{Path, PathBuf};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::audit::{audit, findings};
use crate::common::data;
use crate::folder::{Folder, project};

const SECONDS: f32 = 12.0;
const FRAME_RATES: [u32; 3] = [30, 60, 120];

fn between(random: &mut TestRunner, low: f32, high: f32) -> f32 {
    (low..high).new_tree(random).unwrap().current()
}

/// A table of velocities, with starts, stops, turns and reversals.
fn course(random: &mut TestRunner, top_speed: f32) -> String {
    let mut table = "time,velocity.x,velocity.z\n".to_owned();
    let mut time = 0.0;
    let mut heading = 0.0;
    while time < SECONDS {
        let speed = if between(random, 0.0, 1.0) < 0.2 { 0.0 } else { between(random, 0.5, top_speed) };
        heading += [0.0, PI, FRAC_PI_2, -FRAC_PI_2, between(random, -PI, PI)][between(random, 0.0, 5.0) as usize];
        for pause in [between(random, 0.3, 3.0), [0.001, 0.1, 0.4][between(random, 0.0, 3.0) as usize]] {
            table += &format!("{time},{},{}\n", speed * heading.sin(), speed * heading.cos());
            time += pause;
        }
    }
    table
}

#[track_caller]
fn assert_clean(folder: &Folder, motion: &str, model: &Path, flags: &str) {
    folder.write_rig(
        "rig.xml",
        &format!(
            r#"<input name="velocity" type="direction"/>
<stage name="motion">{motion}<set-pose pose="m"/></stage><stage name="feet"><foot-ik/></stage>"#
        ),
    );
    let report = audit(folder, &format!("rig.xml --model % --seconds {SECONDS} {flags}"), &[model]);
    assert!(findings(&report).is_empty(), "{flags}: {:#}", report["findings"]);
}

/// Steers the folder's `moves.kmdb` through a course at each frame rate.
#[track_caller]
fn assert_clean_courses(folder: &Folder, model: &Path, top_speed: f32, random: &mut TestRunner) {
    for fps in FRAME_RATES {
        folder.write("course.csv", course(random, top_speed));
        let motion = r#"<motion-matching id="m" database="moves.kmdb" velocity="velocity"/>"#;
        assert_clean(folder, motion, model, &format!("--inputs course.csv --fps {fps}"));
    }
}

#[test]
fn three_loops_and_a_walk_alone() {
    let folder = Folder::new();
    let mut random = TestRunner::deterministic();
    for (clips, top_speed) in [(&["idle", "walk", "run"][..], 4.5), (&["walk"], 2.0)] {
        let clips = String::from_iter(clips.iter().map(|clip| format!(r#"<clip src="hero.glb" clip="{clip}"/>"#)));
        folder.write("moves.xml", format!(r#"<database version="1">{clips}</database>"#));
        folder.run("motion build moves.xml -o moves.kmdb");
        assert_clean_courses(&folder, &folder.path("hero.glb"), top_speed, &mut random);
    }
}

#[test]
fn stairs_up_and_down() {
    let folder = Folder::new();
    let mut random = TestRunner::deterministic();
    for (index, fps) in FRAME_RATES.repeat(2).into_iter().enumerate() {
        let rise = between(&mut random, 0.06, 0.18) * [1.0, -1.0][index % 2];
        let run = between(&mut random, 0.26, 0.5);
        let motion = r#"<clip id="m" clip="walk" loop="true" root-motion="true"/>"#;
        let flags = format!("--ground stairs:{rise},{run} --fps {fps}");
        assert_clean(&folder, motion, &project("assets/character.glb"), &flags);
    }
}

#[test]
#[ignore = "needs the test data"]
fn all_of_an_actors_walks_and_runs() {
    let folder = Folder::new();
    let is_locomotion = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy().to_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        has_any(&["stand", "walk", "run"]) && !has_any(&["crouch", "hop", "leap", "jump", "skip", "box", "lie"])
    };
    let files = std::fs::read_dir(data("locomotion/accad-male1")).unwrap().map(|entry| entry.unwrap().path());
    let mut clips = Vec::from_iter(files.filter(is_locomotion));
    clips.sort();
    let model = data("gltf/mesh2motion/human-male.glb");
    let paths = Vec::from_iter(clips.iter().chain([&model]).map(PathBuf::as_path));
    folder.run_on(&format!("motion build {} --model % -o moves.kmdb", "% ".repeat(clips.len())), &paths);

    // The turn into the run jumps to a pose that plants the swinging foot.
    let velocity = "time lt 2 ? vec3(0, 0, 1.2) : time lt 4 ? vec3(3, 0, 0) : vec3(0, 0, 0)";
    let motion = format!(r#"<motion-matching id="m" database="moves.kmdb" velocity="{velocity}"/>"#);
    assert_clean(&folder, &motion, &model, "");
    assert_clean_courses(&folder, &model, 4.5, &mut TestRunner::deterministic());
}

#[test]
#[ignore = "needs the test data"]
fn an_actor_who_only_goes_forward_strafes_through_a_warp() {
    let folder = Folder::new();
    let model = data("gltf/mesh2motion/human-male.glb");
    folder.run_on("motion build % --model % -o moves.kmdb", &[&data("../fbx/o3de"), &model]);
    let motion = r#"<motion-matching id="matched" database="moves.kmdb" velocity="velocity" facing="0 0 1"/>
        <orientation-warp id="m" pose="matched" facing="0 0 1"/>"#;
    for [x, z] in [[1.2, 0.0], [-1.2, 0.0], [0.85, 0.85f32]] {
        let flags = format!("--set velocity={x},0,{z} --fps 30");
        assert_clean(&folder, motion, &model, &flags);
        folder.run_on(&format!("run rig.xml --model % {flags} --seconds 8 -o strafe.csv"), &[&model]);
        let table = folder.text("strafe.csv");
        let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
        let value = |row: usize, name: &str| {
            rows[row][rows[0].iter().position(|own| *own == name).unwrap()].parse::<f32>().unwrap()
        };
        for row in [61, 121, 181] {
            let [across, along] =
                ["Armature.tx", "Armature.tz"].map(|name| (value(row + 60, name) - value(row, name)) / 2.0);
            assert!((across - x).hypot(along - z) < 0.12, "{across}, {along} for {x}, {z}");
            assert!(value(row, "Armature.qy").abs() < 0.05, "the root has turned");
        }
    }
}
