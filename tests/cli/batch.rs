//! `kinerig batch`: paths, dependencies, staleness, and what a job may overwrite.

use std::path::Path;

use serde_json::{Value, json};

use crate::folder::{Folder, KINERIG};
use crate::speech::{noise, wav};

/// With `empty.xml` and the character in `work/`, which is not the current folder, and `jobs` in `work/jobs.xml`.
fn folder(jobs: &str) -> Folder {
    let folder = Folder::new();
    folder.write_rig("work/empty.xml", "");
    folder.write("work/hero.glb", folder.bytes("hero.glb"));
    folder.write("work/jobs.xml", format!("<batch version=\"1\">\n{jobs}\n</batch>"));
    folder
}

fn results(folder: &Folder, flags: &str) -> Vec<Value> {
    let output = folder.output(&format!("batch work/jobs.xml --json {flags}"), &[]);
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["jobs"].as_array().unwrap().clone()
}

fn column(results: &[Value], key: &str) -> Value {
    results.iter().map(|result| result[key].clone()).collect()
}

#[track_caller]
fn assert_statuses(folder: &Folder, expected: &str) -> Vec<Value> {
    let results = results(folder, "");
    assert_eq!(column(&results, "status"), json!(Vec::from_iter(expected.split(' '))), "{results:#?}");
    results
}

fn says(result: &Value, phrase: &str) -> bool {
    result["messages"].to_string().contains(phrase)
}

const CHAIN: &str = r#"
    <run rig="empty.xml" model="hero.glb" clip="walk" fps="30" output="clips/slow/walk.bvh"/>
    <run rig="empty.xml" model="hero.glb" clip="idle" fps="30" output="idle.bvh"/>
    <motion-build clips="clips" model="hero.glb" output="made/moves.kmdb"/>
    <speech audio="line.wav" output="made/line.json"/>
    <run rig="rigs/main.xml" model="hero.glb" seconds="0.2" asset="voice@0.1s=made/line.json" ground="floor.obj"
         output="out.json" record="out.krec"/>
    <run rig="empty.xml" model="hero.glb" clip="idle.bvh" seconds="0.1" output="idle.csv"/>"#;

/// Its rig names the database through an include and a template's parameter.
fn chain() -> Folder {
    let folder = folder(CHAIN);
    folder.write("work/line.wav", wav(noise(4000)));
    folder.write("work/floor.obj", "v -9 0 -9\nv 0 0 9\nv 9 0 -9\nf 1 2 3\n");
    folder.write_rig(
        "work/rigs/parts/moves.xml",
        r#"<template name="moves"><param name="name"/>
             <motion-matching id="m" database="../../made/{name}.kmdb" velocity="0 0 1"/><set-pose pose="m"/>
           </template>
           <use id="moves" template="moves" name="moves"/>"#,
    );
    folder.write_rig(
        "work/rigs/main.xml",
        r#"<include src="parts/moves.xml"/><input name="voice" type="asset"/><lip-sync id="lips" asset="voice"/>"#,
    );
    folder
}

#[test]
fn a_job_waits_for_every_file_that_it_leads_to_and_runs_again_when_one_changes() {
    let folder = chain();
    assert_eq!(column(&results(&folder, "--list"), "needs"), json!([[], [], [1], [], [3, 4], [2]]));
    assert_statuses(&folder, "done done done done done done");
    assert_statuses(&folder, "skipped skipped skipped skipped skipped skipped");
    folder.write("work/floor.obj", "v -9 1 -9\nv 0 1 9\nv 9 1 -9\nf 1 2 3\n");
    assert_statuses(&folder, "skipped skipped skipped skipped done skipped");
    std::fs::remove_file(folder.path("work/out.krec")).unwrap();
    assert_statuses(&folder, "skipped skipped skipped skipped done skipped");
    folder.write("work/clips/slow/._walk.bvh", "");
    assert_statuses(&folder, "skipped skipped skipped skipped skipped skipped");

    // The database of the last run is still there, and must not be used.
    folder.write("work/clips/slow/broken.bvh", "HIERARCHY");
    let results = assert_statuses(&folder, "skipped skipped failed skipped failed skipped");
    assert!(says(&results[4], "a job that it needs has failed"));
}

#[test]
fn tasks_give_the_same_bytes_without_the_file_of_jobs_and_from_another_folder() {
    let local = chain();
    assert!(
        local.program(KINERIG).current_dir(local.path("work")).args(["batch", "jobs.xml"]).status().unwrap().success()
    );
    let remote = chain();
    let jobs = remote.path("work/jobs.xml");
    let listed: Value = serde_json::from_str(&remote.run_on("batch % --list --json", &[&jobs])).unwrap();
    std::fs::remove_file(&jobs).unwrap();
    for job in listed["jobs"].as_array().unwrap() {
        remote.run_on("batch % --task %", &[&jobs, Path::new(job["task"].as_str().unwrap())]);
    }
    for name in ["work/made/moves.kmdb", "work/made/line.json", "work/out.json", "work/out.krec", "work/idle.csv"] {
        assert!(local.bytes(name) == remote.bytes(name), "{name}");
    }
}

#[test]
fn no_job_replaces_the_file_of_jobs_or_what_an_earlier_job_reads() {
    let folder = folder(
        r#"<check rig="main.xml" model="model/a.gltf"/>
           <motion-build clips="clips" output="moves.kmdb"/>
           <convert rig="empty.xml" output="./jobs.xml"/>
           <convert rig="empty.xml" output="main.xml"/>
           <convert rig="empty.xml" output="part.xml"/>
           <run rig="empty.xml" model="hero.glb" time="0" output="model/skin.png"/>
           <helpers model="hero.glb" target="delta-mush" count="1" output="."/>
           <run rig="empty.xml" model="hero.glb" output="clips/new/a.bvh"/>
           <convert rig="empty.xml" output="copy.xml"/>
           <mirror rig="empty.xml" output="copy.xml"/>"#,
    );
    folder.write_rig("work/main.xml", r#"<include src="part.xml"/><include src="rig.xml"/>"#);
    ["work/part.xml", "work/rig.xml"].into_iter().for_each(|name| folder.write_rig(name, "<!-- mine -->"));
    folder
        .write("work/model/a.gltf", r#"{"asset": {"version": "2.0"}, "nodes": [{}], "images": [{"uri": "skin.png"}]}"#);
    folder.write("work/model/skin.png", b"\x89PNG");
    let sources = ["jobs.xml", "main.xml", "part.xml", "rig.xml", "model/skin.png"];
    let contents = || sources.map(|name| folder.bytes(&format!("work/{name}")));
    let before = contents();
    let results = assert_statuses(&folder, "done failed failed failed failed failed failed failed done failed");
    assert!(says(&results[2], "would replace this file of jobs"));
    assert!(results[3..7].iter().all(|result| says(result, "would replace an input of job 1")), "{results:#?}");
    assert!(says(&results[7], "would become an input of job 2") && says(&results[9], "job 9 writes `copy.xml`"));
    assert_eq!(contents(), before);
}

#[test]
fn a_job_succeeds_where_its_stamp_cannot_be_written() {
    let folder = folder(r#"<convert rig="empty.xml" output="../copy.xml"/>"#);
    // Unlike a read-only folder, this stops the superuser too.
    folder.write("work/.jobs.xml.done", "");
    assert!(says(&assert_statuses(&folder, "done")[0], "will run again"));
    assert_eq!(folder.text("copy.xml"), folder.text("work/empty.xml"));
}

#[test]
fn what_a_killed_job_left_is_removed() {
    let folder = folder(r#"<convert rig="empty.xml" output="copy.xml"/>"#);
    assert_statuses(&folder, "done");
    let stamp = folder.path("work/.jobs.xml.done").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(stamp, "").unwrap();
    folder.write("work/.copy.xml.kinerigAb12Cd", "<ri");
    assert_statuses(&folder, "done");
    assert!(!folder.path("work/.copy.xml.kinerigAb12Cd").exists());
}

#[test]
#[cfg(unix)]
fn a_take_is_made_again_when_its_phonemiser_changes_or_its_text_was_saved_meanwhile() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder(r#"<speech audio="line.wav" text-file="line.txt" output="line.json"/>"#);
    folder.write("work/line.wav", wav(noise(4000)));
    folder.write("work/line.txt", "hello");
    let run = || {
        let mut command = folder.program(KINERIG);
        let output =
            command.env("PATH", folder.path("bin")).args(["batch", "work/jobs.xml", "--json"]).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["jobs"][0].clone()
    };
    let missing = run();
    assert!(missing["status"] == "failed" && says(&missing, "`espeak-ng` is not installed"), "{missing}");
    assert!(!folder.path("work/line.json").exists());

    // A shell writes the script, since a file that this process has had open may still be busy.
    let install = |version: u32, side_effect: &str| {
        let script = format!("#!/bin/sh\n[ \"$1\" = --version ] && echo {version} && exit\n{side_effect}\necho h_a\n");
        folder.write("bin/script", script);
        assert!(folder.program("cp").args(["bin/script", "bin/espeak-ng"]).status().unwrap().success());
        std::fs::set_permissions(folder.path("bin/espeak-ng"), PermissionsExt::from_mode(0o755)).unwrap();
    };
    install(1, "echo goodbye > work/line.txt");
    assert_eq!([(); 3].map(|()| run()["status"].clone()), ["done", "done", "skipped"]);
    install(2, "");
    assert_eq!([(); 2].map(|()| run()["status"].clone()), ["done", "skipped"]);
}
