//! What a finding says, and the files and flags around it.

use kinerig::glam::Quat;
use kinerig::{Limits, Recording, Replay, Rig};

use super::{audit, findings};
use crate::folder::Folder;

/// A joint that moves by 2 cm as the wrist's roll passes 33.3°.
const STEP: &str = r#"<joint name="pad" parent="forearm.L"/>
<source-rotate id="wrist" joint="hand.L" aim="+y"/>
<expr id="gate">wrist.roll gt 33.3deg ? 1 : 0</expr>
<target-translate joint="pad" offset="vec3(2cm * gate, 0, 0)"/>"#;

fn folder_with(rig: &str) -> Folder {
    let folder = Folder::new();
    folder.write_rig("rig.xml", rig);
    folder
}

#[test]
fn a_step_has_its_size_its_exact_pose_and_its_lines() {
    let folder = folder_with(STEP);
    let report = audit(&folder, "rig.xml --model hero.glb", &[]);
    let [finding] = findings(&report) else { panic!("{report:#}") };
    assert!((finding["size"].as_f64().unwrap() - 20.0).abs() < 1e-3 && finding["unit"] == "mm");
    assert_eq!(finding["when"], "with `hand.L` rolled 33.30°");
    assert_eq!(finding["operators"], serde_json::json!(["gate", r#"<target-translate joint="pad"> at rig.xml:5"#]));
    assert_eq!((&finding["places"][0]["file"], &finding["places"][0]["line"]), (&"rig.xml".into(), &4.into()));
    let text = String::from_utf8(folder.output("audit rig.xml --model hero.glb", &[]).stdout).unwrap();
    assert!(text.contains("step, 20 mm") && text.contains(r#"<expr id="gate"> at rig.xml:4"#), "{text}");
}

/// A joint's local transform in the frame before a recording's bookmark, and in that frame.
fn around_bookmark(folder: &Folder, name: &str, joint: &str) -> [kinerig::Transform; 2] {
    let recording = Recording::parse(name, &folder.bytes(name)).unwrap();
    assert_eq!(recording.model.as_deref(), Some("../hero.glb"));
    let document = recording.document(&Limits::default()).unwrap();
    let rig = Rig::bind(&document, recording.skeleton(), &recording.bind_options()).unwrap();
    let mut replay = Replay::new(&recording, &rig).unwrap();
    [1, 0].map(|earlier| {
        replay.seek(recording.bookmark.unwrap() - earlier).unwrap();
        replay.local_pose()[rig.skeleton().find(joint).unwrap()]
    })
}

#[test]
fn the_report_has_pictures_and_recordings_at_the_faults_and_keeps_text_as_text() {
    let nod = r#"<target-euler joint="head" mode="add" angles="vec3(time gt 1 ? 20deg : 0, 0, 0)"/>"#;
    let folder = folder_with(&format!("{}\n{nod}", STEP.replace("pad", "&lt;script&gt;&amp;&quot;")));
    std::fs::create_dir(folder.path("out")).unwrap();
    let report = audit(&folder, "rig.xml --model hero.glb --seconds 2 -o out/a#1.html", &[]);
    assert_eq!(findings(&report).len(), 2);
    assert_eq!(findings(&report)[1]["recording"], "out/a#1-2.krec");
    let page = folder.text("out/a#1.html");
    assert!(page.contains("&lt;script&gt;&amp;&quot;") && !page.contains("<script"));
    assert!(page.contains("href=\"a%231%2D1%2Ekrec\"") && page.matches("data:image/png;base64,").count() == 2);
    assert!(folder.bytes("out/a#1-1.png").starts_with(b"\x89PNG"));

    let [before, after] = around_bookmark(&folder, "out/a#1-1.krec", "<script>&\"");
    assert!((before.translation().distance(after.translation()) - 0.02).abs() < 1e-6);
    let [before, after] = around_bookmark(&folder, "out/a#1-2.krec", "head");
    assert!((Quat::angle_between(before.rotation(), after.rotation()).to_degrees() - 20.0).abs() < 0.1);
    assert!(folder.run("inspect out/a#1-2.krec").contains("the same bits"));
}

#[test]
fn no_file_of_a_report_replaces_an_input() {
    let folder = folder_with(STEP);
    folder.write("report-1.krec", "time\n0\n1\n");
    folder
        .refuses("audit rig.xml --model hero.glb --inputs report-1.krec -o report.html", &["would replace the input"]);
}

#[test]
fn thresholds_scale_with_the_body_and_can_be_set() {
    let folder = folder_with(&STEP.replace("2cm", "1mm"));
    let count = |flags: &str| findings(&audit(&folder, &format!("rig.xml --model hero.glb {flags}"), &[])).len();
    assert_eq!([count(""), count("--threshold step=0.5mm"), count("--model-unit in")], [0, 1, 1]);
    folder.refuses("audit rig.xml --model hero.glb --threshold stp=1mm", &["no threshold is named `stp`", "`step`"]);
    assert_eq!(folder.output("audit rig.xml --model hero.glb --threshold step=3", &[]).status.code(), Some(2));
}

#[test]
fn drivers_stay_in_their_ranges() {
    let count = |rig: String, flags: &str| {
        findings(&audit(&folder_with(&rig), &format!("rig.xml --model hero.glb {flags}"), &[])).len()
    };
    // The knee bends about its −x, and no more than 5° the other way. The ponytail is no known part.
    let of_joint = |joint: &str, test: &str| STEP.replace("hand.L", joint).replace("wrist.roll gt 33.3deg", test);
    assert_eq!(count(of_joint("shin.L", "wrist.expmap.x lt -130deg"), ""), 1);
    assert_eq!(count(of_joint("shin.L", "wrist.expmap.x gt 30deg"), ""), 0);
    assert_eq!(count(of_joint("ponytail2", "wrist.roll lt -118deg"), ""), 1);
    assert_eq!(count(of_joint("ponytail2", "wrist.roll lt -122deg"), ""), 0);
    let of_input = format!(r#"<input name="lean"/>{}"#, of_joint("hand.L", "lean lt -0.5"));
    assert_eq!([count(of_input.clone(), ""), count(of_input, "--range lean=-1..1")], [0, 1]);
}

#[test]
fn a_jump_that_the_rig_smooths_or_unwraps_is_none() {
    let smoothed = STEP.replace("2cm * gate", "2cm * eased") + r#"<smooth id="eased" x="gate" half-life="100ms"/>"#;
    let unwrapped = STEP.replace(r#"aim="+y""#, r#"aim="+y" roll-seam="60deg" unwrap="true""#);
    for rig in [smoothed, unwrapped.replace("wrist.roll gt 33.3deg ? 1 : 0", "wrist.roll")] {
        assert!(findings(&audit(&folder_with(&rig), "rig.xml --model hero.glb", &[])).is_empty(), "{rig}");
    }
}

#[test]
fn faults_of_the_clip_and_of_the_host_are_notes() {
    let folder =
        folder_with(r#"<target-euler joint="forearm.L" mode="add" angles="vec3(0, 0, time gt 1 ? 60deg : 0)"/>"#);
    folder.run("run rig.xml --model hero.glb --clip walk --seconds 2 -o glitch.glb");
    let helper = r#"<input name="effort"/><joint name="half" parent="forearm.L"/><joint name="pad" parent="hips"/>
        <source-rotate id="elbow" joint="forearm.L"/><target-rotate joint="half" quat="elbow.quat" amount="-0.5"/>
        <target-translate joint="pad" offset="vec3(5cm * effort, 0, 0)"/>"#;
    folder.write_rig("rig.xml", helper);
    let report = audit(&folder, "rig.xml --model glitch.glb --clip walk_rigged --set effort=time>0.5?1:0", &[]);
    let notes = report["notes"].to_string();
    assert!(findings(&report).is_empty(), "{report:#}");
    assert!(notes.contains("the clip itself pops") && notes.contains("the input `effort` jumps"), "{notes}");
}

#[test]
fn a_misspelt_kind_is_an_error_at_loading() {
    let folder = folder_with(&STEP.replace(r#"id="gate""#, r#"id="gate" allow="step pops""#));
    folder.refuses("check rig.xml", &["`pops` is no kind of finding", "rig.xml:4"]);
}

#[test]
fn it_is_a_batch_job() {
    let folder = folder_with(STEP);
    folder.write_rig("sound.xml", "");
    let job = |rig: &str| {
        format!(
            r#"<audit rig="{rig}.xml" model="hero.glb" output="{rig}.html"><clip>walk</clip><clip>run</clip></audit>"#
        )
    };
    folder.write("jobs.xml", format!(r#"<batch version="1">{}{}</batch>"#, job("sound"), job("rig")));
    for first in ["done", "skipped"] {
        let report: serde_json::Value =
            serde_json::from_slice(&folder.output("batch jobs.xml --json", &[]).stdout).unwrap();
        assert_eq!([&report["jobs"][0]["status"], &report["jobs"][1]["status"]], [first, "failed"], "{report:#}");
    }
    assert!(folder.text("sound.html").contains("no findings") && folder.text("rig.html").contains("step, 20 mm"));
}
