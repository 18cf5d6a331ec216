//! Bad input and bad usage.

use crate::folder::{Folder, KINERIG};

#[test]
fn a_faulty_rig_names_its_place_and_cause_and_writes_nothing() {
    let folder = Folder::new();
    let cases: [(&str, &[&str]); 5] = [
        (r#"<source-rotate id="a" joint="forarm.L"/>"#, &["rig.xml:2:30", "no joint named `forarm.L`", "`forearm.L`"]),
        (r#"<source-rotate id="a" joint="hand.L"/><output name="o" value="a.rol"/>"#, &["no port named `rol`"]),
        (r#"<target-rotate joint="hand.L" quat="time"/>"#, &["takes a quat", "float"]),
        (r#"<target-rotate joint="hand.L" amont="1"/>"#, &["`amont`", "`amount`"]),
        (r#"<expr id="a">b</expr><expr id="b">a</expr>"#, &["cycle", "\"a\"", "\"b\""]),
    ];
    for (body, phrases) in cases {
        folder.write_rig("rig.xml", body);
        for line in ["run rig.xml --model hero.glb -o out.glb", "check rig.xml --model hero.glb"] {
            folder.refuses(line, &[phrases, &["rig.xml:2:"]].concat());
        }
    }
}

#[test]
fn files_that_are_empty_cut_off_or_missing_are_named() {
    let folder = Folder::new();
    folder.write_rig("rig.xml", "");
    folder.write("empty.xml", "");
    folder.write("cut.xml", "<rig version=\"2\">\n<stage name=\"a\">");
    folder.write("empty.glb", "");
    folder.write("cut.glb", &folder.bytes("hero.glb")[..5000]);
    for (rig, model, phrases) in [
        ("empty.xml", "hero.glb", ["empty.xml", "empty"]),
        ("cut.xml", "hero.glb", ["cut.xml:2:", "stage"]),
        ("gone.xml", "hero.glb", ["gone.xml", "cannot"]),
        ("rig.xml", "empty.glb", ["empty.glb", "empty"]),
        ("rig.xml", "cut.glb", ["cut.glb", "cut off"]),
    ] {
        folder.refuses(&format!("run {rig} --model {model} -o out.json"), &phrases);
    }
    folder.refuses("run rig.xml --model hero.glb --clip range -o out.json", &["no clip named `range`"]);
    folder.refuses("run rig.xml --model hero.glb --set effort=1 -o out.json", &["`effort`"]);
}

#[test]
fn an_output_never_replaces_an_input_and_a_failure_keeps_the_old_output() {
    let folder = Folder::new();
    folder.write_rig("part.xml", "");
    folder.write_rig("rig.xml", r#"<include src="part.xml"/>"#);
    let before = ["hero.glb", "rig.xml", "part.xml"].map(|name| folder.bytes(name));
    for line in
        ["run rig.xml --model hero.glb -o ./hero.glb", "convert rig.xml -o rig.xml", "mirror rig.xml -o part.xml"]
    {
        folder.refuses(line, &["would replace the input"]);
    }
    assert_eq!(["hero.glb", "rig.xml", "part.xml"].map(|name| folder.bytes(name)), before);

    folder.write("out.json", "old");
    folder.refuses("run rig.xml --model hero.glb --seconds 1e9 -o out.json", &["`baked_transforms` limit"]);
    assert_eq!(folder.text("out.json"), "old");
}

#[test]
fn bad_usage_exits_with_two() {
    let folder = Folder::new();
    for line in
        ["", "rnu", "run rig.xml", "run rig.xml -o out.txt", "run rig.xml -o a.json --fps 0", "ops --limit size=1"]
    {
        assert_eq!(folder.output(line, &[]).status.code(), Some(2), "{line}");
    }
    folder.write_rig("rig.xml", "");
    let without_model = folder.output("run rig.xml -o out.json", &[]);
    assert_eq!(without_model.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&without_model.stderr).contains("`--model <FILE>` is required"));
}

#[test]
fn a_failure_is_json_too_and_every_limit_can_be_set() {
    let folder = Folder::new();
    folder.write_rig("rig.xml", r#"<target-rotate joint="hand.L" amount="1" weight="1"/>"#);
    let output = folder.output("check rig.xml --json --limit attributes=2", &[]);
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["ok"] == false && report["diagnostics"][0].to_string().contains("`attributes` limit of 2"));

    let fields = format!("{:#?}", kinerig::Limits::default());
    for (name, _) in fields.lines().filter_map(|line| line.split_once(':')) {
        folder.run(&format!("check rig.xml --limit {}=100000", name.trim()));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn files_that_would_grow_without_bound_are_refused_within_a_gigabyte() {
    let folder = Folder::new();
    folder.write_rig("a.xml", r#"<include src="b.xml"/>"#);
    folder.write_rig("b.xml", r#"<include src="a.xml"/>"#);
    let twice = r#"<use template="t" id="a"/><use template="t" id="b"/>"#;
    folder.write_rig("endless.xml", &format!(r#"<template name="t">{twice}</template>{twice}"#));
    folder.write_rig("brackets.xml", &format!("<expr>{}1{}</expr>", "(".repeat(100_000), ")".repeat(100_000)));
    folder.write_rig("elements.xml", &("<stage>".repeat(100_000) + &"</stage>".repeat(100_000)));
    let hierarchy = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 3 Xrotation Yrotation Zrotation\n}\n";
    folder.write("long.bvh", format!("{hierarchy}MOTION\nFrames: 4000000000\nFrame Time: 0.03\n0 0 0\n"));
    for (file, cause) in [
        ("a.xml", "cycle"),
        ("endless.xml", "`nesting` limit"),
        ("brackets.xml", "`expression_depth` limit"),
        ("elements.xml", "`nesting` limit"),
        ("long.bvh", "4000000000"),
    ] {
        let capped = r#"ulimit -v 1048576 && exec "$0" inspect "$1""#;
        let output = folder.program("sh").args(["-c", capped, KINERIG, file]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(cause) && message.contains(file),
            "{message:.2000}"
        );
    }
}
