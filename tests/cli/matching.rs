//! `kinerig motion`.

use std::path::Path;

use kinerig::glam::DVec3;

use crate::common::data;
use crate::folder::{Folder, frames, joint};
use crate::real_motion::{QUATERNIUS, bake, joint_positions};

/// With BVH clips in `clips`, their database in `moves.kmdb`, and the demo's rig and inputs.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write_rig("empty.xml", "");
    for clip in ["idle", "start", "walk", "walk_corner", "stop"] {
        folder.run(&format!("run empty.xml --model hero.glb --clip {clip} -o clips/{clip}.bvh"));
    }
    folder.write("steer.xml", include_str!("../../assets/steer.xml"));
    folder.write("steer.csv", include_str!("../../assets/steer.csv"));
    let message = folder.run("motion build clips --model hero.glb -o moves.kmdb");
    assert!(
        ["the hips are `hips`", "`toe.L`, `toe.R`", "a unit is 1 m", "also mirrored"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
    folder
}

const RUN: &str = "run steer.xml --model hero.glb -o out.json";

#[test]
fn a_folder_builds_the_same_bytes_again_and_is_stale_after_an_edit() {
    let folder = folder();
    let json = folder.report("inspect moves.kmdb");
    let labels: std::collections::BTreeSet<_> =
        json["columns"].as_array().unwrap().iter().map(|c| c["label"].as_str().unwrap()).collect();
    assert!(labels.len() == 27 && labels.contains("foot.L velocity z") && json["stale"] == false);
    folder.run("motion build clips --model hero.glb -o again.kmdb");
    assert!(folder.bytes("again.kmdb") == folder.bytes("moves.kmdb"));

    folder.write("clips/stop.bvh", folder.text("clips/stop.bvh") + "\n");
    assert_eq!(folder.report("inspect moves.kmdb")["changed"][0], "clips/stop.bvh");
    assert!(String::from_utf8_lossy(&folder.output(RUN, &[]).stderr).contains("stale: `clips/stop.bvh`"));
    folder.write("clips/more.bvh", folder.bytes("clips/walk.bvh"));
    assert_eq!(folder.report("inspect moves.kmdb")["changed"].as_array().unwrap().len(), 2);

    folder
        .write("plan.xml", r#"<database version="1" rate="10"><clip src="clips/idle.bvh" mirror="false"/></database>"#);
    assert_eq!(folder.report("inspect plan.xml")["poses"], 41);
}

#[test]
fn faulty_clips_and_databases_are_refused_by_name() {
    let folder = folder();
    folder.write("none/notes.txt", "");
    folder.refuses("motion build none -o x.kmdb", &["there are no clips in `none`"]);
    folder.run("run empty.xml --model hero.glb --clip walk --seconds 0 -o still.bvh");
    folder.refuses("motion build still.bvh -o x.kmdb", &["`still` is only one frame long"]);
    folder.write("other.bvh", folder.text("clips/walk.bvh").replace("shin", "calf"));
    folder
        .refuses("run steer.xml --model other.bvh -o out.json", &["the model lacks `shin.L`", "motion build --model"]);

    let whole = folder.bytes("moves.kmdb");
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for (bytes, phrase) in [
        (with(whole.len() / 2, !whole[whole.len() / 2]), "damaged"),
        (whole[..whole.len() - 100].to_vec(), "damaged"),
        (whole[..10].to_vec(), "cut off"),
        (with(8, 3), "has version 3, and this release reads up to 2"),
        (Vec::new(), "no motion database"),
    ] {
        folder.write("moves.kmdb", bytes);
        for line in [RUN, "inspect moves.kmdb", "motion train moves.kmdb -o x.kmlm"] {
            folder.refuses(line, &["moves.kmdb", phrase]);
        }
    }
}

#[test]
fn explain_tells_of_a_frame_and_of_the_whole_run() {
    let folder = folder();
    let line = "motion explain steer.xml --model hero.glb --inputs steer.csv --seconds 2.5 --frame 100 --pose stop@2.1";
    let json = folder.report(line);
    let text = folder.run(line);
    let search = &json["searches"][0];
    let run =
        bake(&folder, &[Path::new("steer.xml"), Path::new("hero.glb")], "--inputs steer.csv --watch matched.cost");
    let frame = &frames(&run)[search["frame"].as_u64().unwrap() as usize];
    assert_eq!(search["winner"]["clip"], frame["states"][0]);
    assert!(
        (search["winner"]["cost"].as_f64().unwrap() - frame["values"]["matched.cost"].as_f64().unwrap()).abs() < 1e-6
    );
    assert!(json["usage"][0]["never_chosen"].as_array().unwrap().contains(&"stop".into()));
    assert!(
        ["continuing", "trajectory-facing", "trimmed", "Clips never chosen"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    folder.refuses(&line.replace("stop@", "stpo@"), &["no clip named `stpo`", "`stop`"]);
}

#[test]
fn training_resumes_to_the_same_bytes_and_the_model_walks_without_its_database() {
    let folder = folder();
    let train = "motion train moves.kmdb --effort 0.03 -o";
    let error = folder.report(&format!("{train} whole.kmlm"))["error"].as_f64().unwrap();
    assert!(error < 0.015, "{error}");

    let mut stopped = folder
        .program(crate::folder::KINERIG)
        .args(train.split(' '))
        .arg("moves.kmlm")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !folder.path("moves.kmlm.checkpoint").exists() {
        assert!(stopped.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    stopped.kill().and_then(|()| stopped.wait()).unwrap();
    folder
        .refuses(&format!("{train} moves.kmlm --seed 1"), &["moves.kmlm.checkpoint", "another database, effort, seed"]);
    folder.run(&format!("{train} moves.kmlm --threads 1"));
    assert!(folder.bytes("moves.kmlm") == folder.bytes("whole.kmlm") && !folder.path("moves.kmlm.checkpoint").exists());

    std::fs::remove_file(folder.path("moves.kmdb")).unwrap();
    folder.write("steer.xml", folder.text("steer.xml").replace(r#""moves.kmdb""#, r#""moves.kmlm""#));
    let run = bake(&folder, &[Path::new("steer.xml"), Path::new("hero.glb")], "--set velocity=0,0,1.3 --seconds 10");
    let hips = joint_positions(&run, joint(&run, "hips"));
    assert!((((hips[600] - hips[300]) / 5.0).z - 1.3).abs() < 0.3, "{}", hips[600] - hips[300]);
}

#[test]
fn a_batch_builds_a_database_once() {
    let folder = folder();
    folder.write(
        "jobs.xml",
        r#"<batch version="1"><motion-build clips="clips" model="hero.glb" output="batch.kmdb"/></batch>"#,
    );
    assert_eq!(
        ["done", "skipped"].map(|_| folder.report("batch jobs.xml")["jobs"][0]["status"].clone()),
        ["done", "skipped"]
    );
    assert!(folder.bytes("batch.kmdb") == folder.bytes("moves.kmdb"));
}

/// A database XML of some of the embedded character's clips.
fn write_plan(folder: &Folder, attributes: &str, clips: &[&str]) {
    let clips: String = clips.iter().map(|clip| format!(r#"<clip src="hero.glb" clip="{clip}"/>"#)).collect();
    folder.write("plan.xml", format!(r#"<database version="1" {attributes}>{clips}</database>"#));
}

const BUILD: &str = "motion build plan.xml -o moves.kmdb";

#[test]
fn a_build_says_what_its_clips_cover_and_lack() {
    let folder = Folder::new();
    let coverage = |clips: &[&str]| {
        write_plan(&folder, "", clips);
        let coverage = folder.report(BUILD)["coverage"].clone();
        let missing = coverage["missing"].as_array().unwrap().iter().map(|missing| missing["kind"].as_str().unwrap());
        let missing = missing.collect::<Vec<_>>().join(" ");
        let output = folder.output(BUILD, &[]);
        (coverage, missing, [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap()))
    };
    let (_, missing, [text, messages]) = coverage(&["idle", "walk", "run"]);
    assert_eq!(missing, "speeds directions starts stops turns");
    for part in ["an idle, for 4.0 s", "forward at 1.30, 3.80 m/s", "speeds from 1.30 to 3.80", "stops from walking"] {
        assert!(text.contains(part), "{text}");
    }
    assert!(!messages.contains("warning"), "{messages}");

    let (_, missing, [_, messages]) = coverage(&["walk"]);
    assert!(missing.starts_with("idle") && messages.contains("warning: the database has no idle"), "{messages}");

    let (json, missing, _) = coverage(&["idle", "walk", "start", "stop", "walk_corner", "turn_left"]);
    assert_eq!(missing, "directions");
    for pace in json["turns"].as_array().unwrap() {
        assert!(["left", "right"].iter().all(|side| (pace[side].as_f64().unwrap() - 90.0).abs() < 3.0), "{pace}");
    }
}

#[test]
fn a_forward_that_the_data_contradicts_is_reported_at_its_place() {
    let folder = Folder::new();
    for (forward, is_wrong) in [("+z", false), ("-z", true), ("+x", true), ("+y", true)] {
        for root in ["", r#"derive-root="true""#] {
            write_plan(&folder, &format!(r#"forward="{forward}" {root}"#), &["idle", "walk"]);
            let messages = String::from_utf8(folder.output(BUILD, &[]).stderr).unwrap();
            let parts = ["the data contradicts `forward`", "along `+z`", "plan.xml:1:"];
            assert!(parts.iter().all(|part| messages.contains(part) == is_wrong), "{forward}: {messages}");
        }
    }
}

/// Each actor's first database on several humans: it starts, turns, stops and stays.
#[test]
#[ignore = "needs the test data"]
fn first_databases_work_on_other_bodies() {
    let folder = Folder::new();
    let clip = |path: &str, more: &str| format!(r#"<clip src="{}" {more}/>"#, data(path).display());
    let loops = ["Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop"].map(|name| clip(QUATERNIUS, &format!(r#"clip="{name}""#)));
    let walks = ["A1_Stand", "B3_Walk", "B9_WalkToTurnLeft90", "B13_WalkTurnRight45"]
        .map(|name| clip(&format!("locomotion/accad-male1/Male1_{name}.bvh"), ""));
    folder.write_rig(
        "rig.xml",
        r#"<input name="velocity" type="direction"/>
           <motion-matching id="m" database="moves.kmdb" velocity="velocity"/><set-pose pose="m"/>"#,
    );
    let rows = "0,0,0,0\n1,0,0,0\n1.01,0,0,1.2\n6,0,0,1.2\n6.01,1.2,0,0\n11,1.2,0,0\n11.01,0,0,0\n16,0,0,0\n";
    folder.write("in.csv", format!("time,velocity.x,velocity.y,velocity.z\n{rows}"));
    for (clips, model) in [
        (loops.concat(), "vrm/godette/Godette_vrm_v4.vrm"),
        (loops[1].clone(), "gltf/kaykit/Knight.glb"),
        (walks.concat(), "gltf/mesh2motion/human-female.glb"),
        (walks[1].clone(), QUATERNIUS),
        (clip("../fbx/o3de/WalkStopTurn1.fbx", ""), "gltf/valid/White_M_1_Casual.glb"),
    ] {
        folder.write(
            "plan.xml",
            format!(r#"<database version="1" model="{}">{clips}</database>"#, data(model).display()),
        );
        let built = folder.report(BUILD);
        let run = bake(&folder, &[Path::new("rig.xml"), &data(model)], "--inputs in.csv --fps 30 --watch m.jumped");
        let hips = joint_positions(&run, joint(&run, built["hips"].as_str().unwrap()));
        for (start, goal) in [(30, DVec3::Z * 1.2), (180, DVec3::X * 1.2), (330, DVec3::ZERO)] {
            let velocity = (hips[start + 150] - hips[start + 60]) / 3.0;
            let steady = &frames(&run)[start + 75..start + 150];
            let jumps = steady.iter().filter(|frame| frame["values"]["m.jumped"] == true).count();
            assert!(velocity.distance(goal) < 0.1 && jumps <= 3, "{model}: {velocity} with {jumps} jumps for {goal}");
        }
        let mut furthest = f64::MIN;
        for position in &hips[180..] {
            furthest = furthest.max(position.x);
            assert!(furthest - position.x < 0.06, "{model}: the hips go back by {}", furthest - position.x);
        }
    }
}
