//! `kinerig cook`, and cooked files in place of a rig.

use crate::folder::{Folder, project};

/// A rig with an include, a database, a clip of the model and a clip from a file, all in `source/`.
fn folder_with_rig() -> Folder {
    let folder = Folder::new();
    folder.write("source/moves.kmdb", std::fs::read(project("assets/moves.kmdb")).unwrap());
    folder.write_rig("source/empty.xml", "");
    folder.run("run source/empty.xml --model hero.glb --clip wave -o source/gesture.bvh");
    folder.write_rig("source/parts/twist.xml", r#"<joint name="twist" parent="forearm.L"/>"#);
    let body = r#"<include src="parts/twist.xml"/>
        <input name="velocity" type="direction" default="0 0 1"/><input name="style" type="asset"/>
        <motion-matching id="matched" database="moves.kmdb" velocity="velocity"/>
        <clip id="gesture" src="gesture.bvh"/><clip id="walk" clip="walk" set="style" loop="true"/>
        <layer id="armed" pose="matched" over="gesture"><mask joint="shoulder.R"/></layer>
        <layer id="all" pose="armed" over="walk"><mask joint="shoulder.L"/></layer><set-pose pose="all"/>"#;
    folder.write_rig("source/rig.xml", body);
    folder
}

#[test]
fn every_command_takes_a_cooked_rig_whose_sources_are_gone() {
    let folder = folder_with_rig();
    folder.run("run source/rig.xml --model hero.glb --seconds 1 -o source.json");
    let cooked = folder.report("cook source/rig.xml --model hero.glb -o rig.krig");
    let has = |file: &str, text: &str| folder.bytes(file).windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(
        has("source/moves.kmdb", "character.glb") && !has("rig.krig", "character.glb") && !has("rig.krig", "source/")
    );
    std::fs::remove_dir_all(folder.path("source")).unwrap();
    folder.run("run rig.krig --model hero.glb --seconds 1 --record run.krec -o cooked.json");
    folder.run("run rig.krig --seconds 1 -o bare.json");
    for bake in ["cooked.json", "bare.json"] {
        assert!(folder.json(bake)["frames"] == folder.json("source.json")["frames"], "{bake}");
    }
    assert!(folder.run("inspect run.krec").contains("the same bits"));
    assert_eq!(folder.report("check rig.krig --strict")["added_joints"], 1);
    for line in
        ["graph rig.krig", "bench rig.krig --characters 2", "motion explain rig.krig --seconds 0.2", "mirror rig.krig"]
    {
        folder.run(line);
    }
    assert!(folder.output("audit rig.krig --model hero.glb --seconds 0.2 --json", &[]).stdout.starts_with(b"{"));
    assert!(folder.run("convert rig.krig").contains(r#"<joint name="twist""#));
    folder.refuses("run rig.krig --model hero.glb --embed -o all.glb", &["gesture.bvh", "only its compressed clips"]);

    let report = folder.report("inspect rig.krig");
    assert_eq!(report["cooked"]["contents"], cooked["contents"]);
    let parts = cooked["contents"].as_array().unwrap();
    assert_eq!(
        parts.iter().map(|part| part["bytes"].as_u64().unwrap()).sum::<u64>(),
        folder.bytes("rig.krig").len() as u64
    );
    let mut kinds = Vec::from_iter(parts.iter().map(|part| part["kind"].as_str().unwrap()));
    kinds.sort_unstable();
    assert_eq!(kinds, ["clip", "clip", "database", "header", "include", "index", "rig"]);
}

#[test]
fn a_batch_cooks_a_rig_and_a_set_which_play_as_their_sources() {
    let folder = folder_with_rig();
    folder.run("run source/empty.xml --model hero.glb --clip run -o source/walk.bvh");
    let jobs = r#"<batch version="1"><cook rig="source/rig.xml" model="hero.glb" output="rig.krig"/>
        <cook rig="rig.krig" model="hero.glb" asset="style=source/walk.bvh" output="hasty.krig"/>
        <run rig="rig.krig" asset="style=hasty.krig" seconds="1" output="cooked.json"/></batch>"#;
    folder.write("jobs.xml", jobs);
    folder.run("batch jobs.xml");
    folder.run("run source/rig.xml --model hero.glb --asset style=source/walk.bvh --seconds 1 -o source.json");
    folder.run("run rig.krig --seconds 1 -o plain.json");
    let [cooked, source, plain] =
        ["cooked", "source", "plain"].map(|name| folder.json(&format!("{name}.json"))["frames"].take());
    assert!(cooked == source && cooked != plain);
    assert!(folder.run("inspect hasty.krig").contains("a set of 1 clip"));
    folder.refuses("check hasty.krig", &["hasty.krig", "a set of clips"]);
}

#[test]
fn helpers_start_from_a_rig_that_names_files_whether_or_not_it_is_cooked() {
    let folder = folder_with_rig();
    folder.run("cook source/rig.xml --model hero.glb -o source/rig.krig");
    for rig in ["source/rig.xml", "source/rig.krig"] {
        folder.run(&format!("helpers --model hero.glb --rig {rig} --count 0 --poses 2 -o out"));
        folder.run("check out/rig.xml --model out/model.glb");
    }
}

#[test]
fn a_faulty_rig_is_not_cooked_and_a_faulty_file_is_named() {
    let folder = folder_with_rig();
    folder.write_rig("bad.xml", r#"<clip id="c" clip="wlak"/><set-pose pose="c"/>"#);
    folder.refuses("cook bad.xml --model hero.glb -o bad.krig", &["bad.xml:2", "no clip named `wlak`"]);
    folder.run("cook source/rig.xml --model hero.glb -o rig.krig");
    folder.refuses("cook rig.krig -o rig.krig", &["would replace the input"]);
    folder.write("cut.krig", &folder.bytes("rig.krig")[..5000]);
    folder.write("text.krig", "<rig version=\"2\"/>");
    for command in ["check", "inspect"] {
        folder.refuses(&format!("{command} cut.krig"), &["cut.krig", "cut off after 5000"]);
        folder.refuses(&format!("{command} text.krig"), &["text.krig", "no cooked file"]);
    }
    folder.refuses("check rig.krig --limit file_bytes=1000", &["rig.krig", "file_bytes"]);
}
