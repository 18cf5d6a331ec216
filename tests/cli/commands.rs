//! Each subcommand, doing its job.

use kinerig::glam::{DQuat, DVec3};
use serde_json::json;

use crate::folder::{Folder, frames, joint, numbers};

const TWIST: &str = r#"<input name="share" default="0.5"/>
<!-- Spreads the roll. -->
<joint name="twist.L" parent="forearm.L" translate="0 12cm 0"/>
<source-rotate id="wrist" joint="hand.L" aim="+y"/>
<target-bend-roll joint="twist.L" aim="+y" roll="wrist.roll * share"/>
<output name="doubled" value="share * 2"/>"#;

const RUN: &str = "--model hero.glb --clip range_of_motion --fps 10";

fn with_rig() -> Folder {
    let folder = Folder::new();
    folder.write_rig("twist.xml", TWIST);
    folder
}

#[test]
fn run_bakes_each_frame_with_its_inputs_and_watched_ports() {
    let folder = with_rig();
    folder.write("inputs.csv", "time,share\n0,0\n1,1\n");
    folder.run(&format!("run twist.xml {RUN} --seconds 1.5 --inputs inputs.csv --watch wrist.roll -o out.json"));
    let bake = folder.json("out.json");
    assert_eq!((bake["fps"].as_f64(), frames(&bake).len()), (Some(10.0), 16));
    let twist = joint(&bake, "twist.L");
    let forearm = joint(&bake, "forearm.L");
    assert_eq!(bake["parents"][twist], forearm);
    for (index, frame) in frames(&bake).iter().enumerate() {
        let share = (index as f64 / 10.0).min(1.0);
        let roll = frame["values"]["wrist.roll"].as_f64().unwrap();
        assert!((frame["values"]["doubled"].as_f64().unwrap() - 2.0 * share).abs() < 1e-6);
        let rotation = DQuat::from_slice(&numbers(&frame["local"][twist])[3..]);
        assert!(rotation.abs_diff_eq(DQuat::from_rotation_y(roll * share), 1e-6));
        let [own, above] = [twist, forearm].map(|joint| numbers(&frame["world"][joint]));
        let wanted = DVec3::from_slice(&above) + DQuat::from_slice(&above[3..]) * DVec3::Y * 0.12;
        assert!(DVec3::from_slice(&own).distance(wanted) < 1e-6);
    }
    assert!(frames(&bake).iter().any(|frame| frame["values"]["wrist.roll"].as_f64().unwrap().abs() > 1.0));

    folder.run("run twist.xml --model hero.glb --inputs inputs.csv --set share=3 -o set.json");
    let bake = folder.json("set.json");
    assert!(frames(&bake).len() == 61 && frames(&bake).iter().all(|frame| frame["values"]["doubled"] == 6.0));
}

#[test]
fn run_writes_every_format() {
    let folder = with_rig();
    let starts: [(&str, &[u8]); 5] =
        [("glb", b"glTF"), ("bvh", b"HIERARCHY"), ("csv", b"time,"), ("gif", b"GIF89a"), ("png", b"\x89PNG")];
    for (format, start) in starts {
        folder.run(&format!("run twist.xml {RUN} --seconds 0.3 -o new/out.{format}"));
        assert!(folder.bytes(&format!("new/out.{format}")).starts_with(start), "{format}");
    }
    for written in ["new/out.glb", "new/out.bvh"] {
        assert!(folder.run(&format!("inspect {written}")).contains("twist.L"));
    }
}

#[test]
fn a_glb_carries_its_rig_and_runs_on_its_own() {
    let folder = with_rig();
    folder.run(&format!("run twist.xml {RUN} --embed -o rigged.glb"));
    folder.run(&format!("run twist.xml {RUN} -o first.json"));
    folder.run("run rigged.glb --clip range_of_motion --fps 10 -o second.json");
    let [first, second] = ["first.json", "second.json"].map(|name| folder.json(name));
    assert_eq!(first["joints"], second["joints"]);
    assert_eq!(frames(&first), frames(&second));
    assert!(folder.run("convert rigged.glb").contains("wrist.roll * share"));
}

#[test]
fn check_and_inspect_describe_files() {
    let folder = with_rig();
    let checked = folder.report("check twist.xml --model hero.glb");
    assert_eq!(checked, json!({"operators": 3, "added_joints": 1, "model": true, "ok": true, "diagnostics": []}));
    let rig = folder.report("inspect twist.xml");
    assert_eq!((&rig["added_joints"], &rig["needed_joints"]), (&json!(["twist.L"]), &json!(["forearm.L", "hand.L"])));
    assert_eq!(
        folder.report("inspect hero.glb")["clips"][0],
        json!({"name": "range_of_motion", "seconds": 6.0, "curves": []})
    );
    assert!(folder.run("inspect kinerig:exprs/muscle.expr").contains("swell("));
    folder.write("inputs.csv", "time;share\n0;0\n1,5;1\n");
    assert_eq!(folder.report("inspect inputs.csv")["last_time"], 1.5);

    folder.write_rig("bare.xml", r#"<target-bend-roll joint="hand.L" roll="45"/>"#);
    assert_eq!(folder.report("check bare.xml")["diagnostics"].as_array().unwrap().len(), 1);
    folder.refuses("check bare.xml --strict", &["bare.xml:2:", "45deg"]);
}

#[test]
fn ops_lists_and_explains() {
    let folder = Folder::new();
    let list = folder.run("ops");
    assert!(kinerig::Registry::default().descriptors().all(|descriptor| list.contains(descriptor.name)));
    assert!(folder.run("ops source-rotate").contains("bend_angle"));
    folder.refuses("ops source-rotat", &["`source-rotate`"]);
}

#[test]
fn expr_prints_values_and_assembly_that_runs() {
    let folder = Folder::new();
    assert_eq!(folder.run("expr -2^2+7%-4"), "-5\n");
    assert_eq!(folder.run("expr cross(v,vec3(0,1,0))*k --set v=1,0,0 --set k=2"), "0 0 2\n");
    let assembly = folder.run("expr a*3+1 --set a=0 --asm");
    assert_eq!(folder.run_on("expr % --set a=2", &[assembly.as_ref()]), "7\n");
    folder.refuses("expr 1+nobody", &["expression:1:3", "`nobody`"]);
}

#[test]
fn bench_reports_an_instance_or_a_crowd() {
    let folder = with_rig();
    for (characters, runner) in [(1, "instance"), (40, "crowd")] {
        let report = folder.report(&format!("bench twist.xml --model hero.glb --characters {characters} --frames 5"));
        assert_eq!((&report["runner"], &report["threads"], &report["frames"]), (&json!(runner), &json!(1), &json!(5)));
        let [each, frame] = ["ns_per_character", "ns_per_frame"].map(|key| report[key].as_f64().unwrap());
        assert!((each * f64::from(characters) - frame).abs() < 1e-3);
    }
}

#[test]
fn bench_goes_to_skinning_matrices_unless_told_otherwise_and_takes_what_a_run_does() {
    let folder = with_rig();
    let bench = |flags: &str| format!("bench twist.xml --model hero.glb --characters 9 --frames 2 {flags}");
    folder.write("take.csv", "time,share\n0,0\n0.5,1\n");
    assert_eq!(folder.report(&bench("--inputs take.csv --ground slope:20 --lod 1"))["until"], "skinning");
    assert_eq!(folder.report(&bench("--set share=0.2 --until local"))["until"], "local");
    assert!(folder.run(&bench("--until model")).contains("to model matrices"));
    folder.refuses(&bench("--set shar=1"), &["`shar`"]);
}

#[test]
fn graph_shows_operators_and_wires() {
    let folder = with_rig();
    folder.run("graph twist.xml -o graph.svg");
    for drawing in [folder.run("graph twist.xml"), folder.text("graph.svg")] {
        assert!(
            ["wrist", "target-bend-roll", "twist.L", "share"].iter().all(|word| drawing.contains(word)),
            "{drawing}"
        );
    }
}

#[test]
fn convert_keeps_comments_compiles_to_the_same_bits_and_scales() {
    let folder = with_rig();
    assert_eq!(folder.run("convert twist.xml"), folder.text("twist.xml"));
    folder.run("convert twist.xml --compile -o compiled.xml");
    assert!(folder.text("compiled.xml").contains("asm 1;"));
    folder.run("convert twist.xml --scale 100 -o scaled.xml");
    assert!(folder.text("scaled.xml").contains("Spreads the roll"));
    for name in ["twist", "compiled", "scaled"] {
        folder.run(&format!("run {name}.xml {RUN} -o {name}.json"));
    }
    assert_eq!(folder.bytes("twist.json"), folder.bytes("compiled.json"));
    let scaled = folder.json("scaled.json");
    assert!((numbers(&frames(&scaled)[0]["local"][joint(&scaled, "twist.L")])[1] - 12.0).abs() < 1e-4);
}

#[test]
fn convert_keeps_includes_reachable_from_another_folder() {
    let folder = Folder::new();
    folder.write("rigs/parts/half.expr", "fn half(x) = x / 2;");
    folder.write_rig("rigs/main.xml", r#"<include src="parts/half.expr"/><output name="o" value="half(time)"/>"#);
    folder.run("convert rigs/main.xml -o elsewhere/deep/main.xml");
    assert_eq!(folder.report("check elsewhere/deep/main.xml")["operators"], 1);
}

#[test]
fn mirror_adds_the_other_side_once() {
    let folder = with_rig();
    folder.run("mirror twist.xml --model hero.glb -o both.xml");
    assert_eq!(folder.report("inspect both.xml")["added_joints"], json!(["twist.L", "twist.R"]));
    assert_eq!(folder.run("mirror both.xml"), folder.text("both.xml"));
}

#[test]
fn verify_passes_a_rigs_own_bake_and_names_a_changed_operator() {
    let folder = with_rig();
    folder.run(&format!("run twist.xml {RUN} -o baked.glb"));
    let report = folder.report("verify twist.xml --model hero.glb --against baked.glb");
    assert!(report["passed"] == true && report["compared"] == 1 && report["frames"] == 61, "{report}");

    folder.write_rig("twist.xml", &TWIST.replace("* share", "* share * 1.01"));
    let output = folder.output("verify twist.xml --model hero.glb --against baked.glb", &[]);
    let message = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1) && message.contains("`twist.L`") && message.contains("twist.xml:6"),
        "{message}"
    );
}

#[test]
fn graph_links_only_operators_that_share_a_channel() {
    let folder = Folder::new();
    let targets = r#"<target-rotate joint="hand.L"/><target-scale joint="hand.L"/>"#;
    for (reader, links) in [("", 0), (r#"<source-rotate id="s" joint="hand.L"/><output name="o" value="s.angle"/>"#, 1)]
    {
        folder.write_rig("rig.xml", &format!("{targets}{reader}"));
        folder.run("graph rig.xml --model hero.glb -o rig.dot");
        assert_eq!(
            folder.text("rig.dot").lines().filter(|line| line.contains("->") && line.contains("dashed")).count(),
            links
        );
    }
}

#[test]
fn a_further_database_is_still_found_from_a_rig_that_has_moved() {
    let folder = Folder::new();
    let body = r#"<motion-matching id="m"><database src="moves.kmdb"/></motion-matching><set-pose pose="m"/>"#;
    folder.write_rig("parts/moves.xml", body);
    folder.write_rig("main.xml", r#"<include src="parts/moves.xml"/>"#);
    folder.run("convert main.xml --expand -o out/main.xml");
    assert!(folder.text("out/main.xml").contains(r#"src="../parts/moves.kmdb""#), "{}", folder.text("out/main.xml"));
}

#[test]
fn inspect_prints_the_body_and_a_rig_corrects_it_for_a_retargeted_clip() {
    let folder = Folder::new();
    let vrm = crate::folder::sample("vrm1_numbered_bones.vrm");
    folder.write("numbered.vrm", std::fs::read(vrm).unwrap());
    assert!(folder.run("inspect numbered.vrm").contains("@left-index-distal: Bone.007"));
    let body = &folder.report("inspect numbered.vrm")["body"];
    assert_eq!((&body["source"], &body["parts"]["head"]), (&json!("table"), &json!("Bone.002")));
    assert_eq!(numbers(&body["forward"]), [0.0, 0.0, 1.0]);

    let knuckle_moves = |rig: &str| {
        folder.write_rig("rig.xml", rig);
        folder.run("run rig.xml --model numbered.vrm --clip hero.glb --take walk --fps 1 -o out.json");
        let bake = folder.json("out.json");
        let local = numbers(&frames(&bake)[0]["local"][joint(&bake, "Bone.008")]);
        local[3..6].iter().any(|component| component.abs() > 0.01)
    };
    assert!(knuckle_moves(""));
    let fingers =
        ["proximal", "intermediate", "distal"].map(|segment| format!(r#"<part name="left-index-{segment}"/>"#));
    assert!(!knuckle_moves(&format!("<anatomy>{}</anatomy>", fingers.concat())));
}
