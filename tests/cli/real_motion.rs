//! Primary animation on captured and authored clips.

use std::path::Path;

use kinerig::glam::DVec3;
use serde_json::Value;

use crate::common::data;
use crate::folder::{Folder, frames, joint, numbers};

pub const QUATERNIUS: &str = "gltf/quaternius/AnimationLibrary_Godot_Standard.gltf";
const WALK: &str = "locomotion/accad-male1/Male1_B3_Walk.bvh";

/// `paths` are the rig, the model, and any others that `flags` has a `%` for.
pub fn bake(folder: &Folder, paths: &[&Path], flags: &str) -> Value {
    folder.run_on(&format!("run % --model % -o out.json {flags}"), paths);
    folder.json("out.json")
}

pub fn joint_positions(bake: &Value, joint: usize) -> Vec<DVec3> {
    frames(bake).iter().map(|frame| DVec3::from_slice(&numbers(&frame["world"][joint]))).collect()
}

fn horizontal_steps(path: &[DVec3]) -> Vec<f64> {
    path.windows(2).map(|pair| (pair[1] - pair[0]).with_y(0.0).length()).collect()
}

#[test]
#[ignore = "needs the test data"]
fn the_paced_walk_settles_and_keeps_its_surge_and_its_footing() {
    const CYCLE: f64 = 1.1333;
    let folder = Folder::new();
    let walk = data(WALK);
    let rig = data("../examples/pace.xml");
    folder.write_rig("empty.xml", "");
    // From a time on: how far the toes slide in a step while they are slow, and how much the speed varies.
    let measure = |bake: &Value, frames: std::ops::Range<usize>, rate: f64| {
        let fps = bake["fps"].as_f64().unwrap();
        let steps = |name| horizontal_steps(&joint_positions(bake, joint(bake, name))[frames.clone()]);
        let slid: f64 =
            ["LeftToeBase", "RightToeBase"].into_iter().flat_map(steps).filter(|step| step * fps / rate < 0.3).sum();
        let hips = steps("Hips");
        let count = frames.len() as f64 - 1.0;
        let mean = hips.iter().sum::<f64>() / count;
        let surge = (hips.iter().map(|step| (step / mean - 1.0).powi(2)).sum::<f64>() / count).sqrt();
        (slid / (count / fps * rate / CYCLE * 2.0), surge)
    };
    let source = bake(&folder, &[Path::new("empty.xml"), &walk, &walk], "--clip %");
    let hips = joint_positions(&source, joint(&source, "Hips"));
    let own = (hips[194] - hips[126]).with_y(0.0).length() / CYCLE;
    let (slide, surge) = measure(&source, 126..195, 1.0);
    for (fps, rate) in [60, 10].into_iter().flat_map(|fps| [0.6, 0.8, 1.0, 1.25, 1.5].map(|rate| (fps, rate))) {
        let paced = bake(&folder, &[&rig, &walk], &format!("--set speed={} --fps {fps} --seconds 10", own * rate));
        let hips = joint_positions(&paced, joint(&paced, "Hips"));
        let at = |time: f64| {
            hips[(time * fps as f64) as usize].lerp(hips[(time * fps as f64) as usize + 1], (time * fps as f64).fract())
        };
        let errors = (30..99)
            .map(|tenth| f64::from(tenth) / 10.0)
            .map(|time| (at(time).distance(at(time - CYCLE / rate)) / CYCLE / own - 1.0).abs());
        let worst = errors.fold(0.0, f64::max);
        let (slid, surged) = measure(&paced, 3 * fps..10 * fps + 1, rate);
        println!(
            "{rate} at {fps} Hz: off by {:.2}%, slide {:.2}×, surge {:.2}×",
            worst * 100.0,
            slid / slide,
            surged / surge
        );
        assert!(worst < 0.02 && slid < 1.1 * slide && surged > 0.7 * surge);
        assert!(hips.iter().all(|position| (position.y - 1.02).abs() < 0.04));
    }
}

#[test]
#[ignore = "needs the test data"]
fn a_capture_whose_zero_pose_is_no_rest_pose_mirrors() {
    let folder = Folder::new();
    let walk = data("locomotion/accad-male1/Male1_B9_WalkToTurnLeft90.bvh");
    let [plain, mirrored] = [false, true].map(|mirrors| {
        let clip = format!(r#"<clip id="c" src="{}" root-motion="true" mirrored="{mirrors}"/>"#, walk.display());
        folder.write_rig("rig.xml", &format!(r#"{clip}<set-pose pose="c"/>"#));
        bake(&folder, &[Path::new("rig.xml"), &walk], "--fps 10")
    });
    for (ours, theirs) in [("LeftHand", "RightHand"), ("RightToeBase", "LeftToeBase"), ("Head", "Head")] {
        let pairs = joint_positions(&plain, joint(&plain, ours))
            .into_iter()
            .zip(joint_positions(&mirrored, joint(&mirrored, theirs)));
        let worst = pairs.map(|(a, b)| a.distance(b * DVec3::new(-1.0, 1.0, 1.0))).fold(0.0, f64::max);
        assert!(worst < 0.03, "{ours} is off by {worst}");
    }
}

#[test]
#[ignore = "needs the test data"]
fn the_combat_example_stops_nodding_while_it_swings() {
    let folder = Folder::new();
    let model = data(QUATERNIUS);
    folder.write("in.csv", "time,speed,attack\n0,0,0\n1,3,0\n2,3,1\n3,0,0\n5,0,0\n");
    let combat = bake(&folder, &[&data("../examples/combat.xml"), &model], "--inputs in.csv --watch slash.swinging");
    let mut states: Vec<&str> = frames(&combat).iter().map(|frame| frame["states"][0].as_str().unwrap()).collect();
    states.dedup();
    assert_eq!(states, ["idle", "move", "attack", "idle"]);
    assert_eq!(frames(&combat).iter().filter(|frame| frame["values"]["slash.swinging"] == true).count(), 30);
    assert_eq!(frames(&combat).iter().filter(|frame| frame["events"][0] == "swinging").count(), 1);
}

#[test]
#[ignore = "needs the test data"]
fn no_joint_of_the_fighter_outruns_its_clips_in_a_transition() {
    let folder = Folder::new();
    let model = data(QUATERNIUS);
    let graphs = Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs");
    let speeds = |bake: &Value| -> Vec<Vec<f64>> {
        let of_joint =
            |joint| joint_positions(bake, joint).windows(2).map(|pair| pair[0].distance(pair[1]) * 60.0).collect();
        (0..bake["joints"].as_array().unwrap().len()).map(of_joint).collect()
    };
    folder.write_rig("empty.xml", "");
    let clips = [
        ("idle", "Idle_Loop"),
        ("walk", "Walk_Loop"),
        ("jog", "Jog_Fwd_Loop"),
        ("slash", "Sword_Attack"),
        ("punch", "Punch_Cross"),
    ];
    let peaks = std::collections::HashMap::from(clips.map(|(state, clip)| {
        let own = speeds(&bake(&folder, &[Path::new("empty.xml"), &model], &format!("--clip {clip}")));
        (state, own.into_iter().map(|joint| joint.into_iter().fold(1e-4, f64::max)).collect::<Vec<_>>())
    }));
    let run = bake(&folder, &[&graphs.join("fighter.xml"), &model, &graphs.join("fighter.csv")], "--inputs %");
    let states: Vec<&str> =
        frames(&run).iter().map(|f| f["states"].as_array().unwrap().last().unwrap().as_str().unwrap()).collect();
    let speeds = speeds(&run);
    let mut seen = vec![states[0]];
    for frame in (1..states.len()).filter(|&frame| states[frame] != states[frame - 1]) {
        let from = states[frame - 1];
        let to = states[frame];
        let length = states[frame..].iter().take(60).take_while(|s| **s == states[frame]).count();
        let share = |joint: usize, speed: f64| speed / peaks[from][joint].max(peaks[to][joint]);
        let of_joint = |joint: usize| {
            speeds[joint][frame - 1..][..length].iter().map(|&speed| share(joint, speed)).fold(0.0, f64::max)
        };
        let first =
            (0..speeds.len()).map(|j| share(j, speeds[j][frame - 1] - speeds[j][frame - 2])).fold(0.0, f64::max);
        let worst = (0..speeds.len()).map(of_joint).fold(0.0, f64::max);
        println!("{from} to {to}: {worst:.2}× the peak, and {first:.2}× more on the first frame");
        assert!(worst <= 1.5 && first <= 0.5);
        seen.push(to);
    }
    assert_eq!(seen, ["idle", "walk", "jog", "walk", "idle", "slash", "punch", "idle"]);
}

#[test]
fn clips_come_from_files_and_from_the_command_line() {
    let folder = Folder::new();
    folder.write_rig("empty.xml", "");
    folder.run("run empty.xml --model hero.glb --clip run -o clips/run.bvh");
    folder.write_rig(
        "lib/gait.xml",
        r#"<clip id="c" src="../clips/run.bvh" unit="1cm" set="style" loop="true" root-motion="true"/>"#,
    );
    folder
        .write_rig("rig.xml", r#"<include src="lib/gait.xml"/><input name="style" type="asset"/><set-pose pose="c"/>"#);
    folder.run("convert rig.xml --expand -o elsewhere/rig.xml");
    folder.run("run empty.xml --model hero.glb --clip walk -o clips/walk.bvh");
    let run =
        bake(&folder, &[Path::new("elsewhere/rig.xml"), Path::new("hero.glb")], "--asset style@2s=clips/walk.bvh");
    let hips = joint_positions(&run, joint(&run, "hips"));
    assert!(
        ((hips[86] - hips[0]).z / (86.0 / 60.0) - 3.8).abs() < 0.05
            && ((hips[300] - hips[172]).z / (128.0 / 60.0) - 1.3).abs() < 0.03
    );
    folder.refuses("run rig.xml --model hero.glb --asset stile=hero.glb -o x.json", &["the rig has `style`"]);
    folder.refuses("run rig.xml --model hero.glb -o clips/run.bvh", &["would replace the input"]);
}

#[test]
#[ignore = "needs the test data"]
fn a_gallop_in_place_travels_as_its_pushing_feet_do_and_not_as_one_that_lingers() {
    let folder = Folder::new();
    let fox = data("gltf/khronos/Fox.glb");
    folder.run_on("motion build % --model-unit cm -o fox.kmdb", &[&fox]);
    let report = folder.report("inspect fox.kmdb");
    let clips = report["clips"].as_array().unwrap();
    let speed = |name: &str| clips.iter().find(|clip| clip["name"] == name).unwrap()["speed"].as_f64().unwrap();
    // In the run's keys the hind feet push back by 8 to 12 cm in a twenty-fourth of a second.
    assert!((1.0..1.3).contains(&speed("Walk")) && (1.9..2.9).contains(&speed("Run")), "{report:#}");
}
