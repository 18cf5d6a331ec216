//! The tools on models that are scaled or mirrored at rest, and on rigs of version 1 for such models.

use std::path::Path;

use kinerig::glam::Vec3;
use kinerig::io::{Model, write_glb};
use kinerig::{Joint, Skeleton, Transform};
use serde_json::{Value, json};

use crate::folder::{Folder, load, numbers, project, sample};

/// Each joint's place in the world, by name, with the arm bent.
fn places(folder: &Folder, rig: &str, model: &Path) -> Vec<(String, Vec3)> {
    folder.run_on(&format!("run {rig} --model % --clip ArmatureAction --no-loop --seconds 0.4 -o out.json"), &[model]);
    last_places(folder)
}

/// Each joint's place in the last frame of `out.json`.
fn last_places(folder: &Folder) -> Vec<(String, Vec3)> {
    let bake = folder.json("out.json");
    let world = &bake["frames"].as_array().unwrap().last().unwrap()["world"];
    let place = |(index, name): (usize, &Value)| {
        let floats = numbers(&world[index]);
        (name.as_str().unwrap().to_owned(), Vec3::new(floats[0] as f32, floats[1] as f32, floats[2] as f32))
    };
    bake["joints"].as_array().unwrap().iter().enumerate().map(place).collect()
}

/// Every joint that is wanted is found there, within `tolerance` metres.
#[track_caller]
fn assert_has(found: &[(String, Vec3)], wanted: &[(String, Vec3)], tolerance: f32) {
    for (name, place) in wanted {
        let own = found.iter().find(|own| own.0 == *name).expect(name).1;
        assert!(own.distance(*place) < tolerance, "`{name}` is at {own}, not at {place}");
    }
}

#[test]
fn helpers_writes_true_lengths_so_its_rig_fits_the_model_without_the_scale_too() {
    let folder = Folder::new();
    let scaled = sample("armature_001.glb");
    folder.run_on("helpers --model % --target dual-quaternion --count 2 --poses 40 -o made", &[&scaled]);
    let rig = folder.text("made/rig.xml");
    assert!(rig.starts_with(r#"<rig version="2">"#) && !rig.contains("lengths"), "{rig}");
    let errors = &folder.json("made/report.json")["training"];
    assert!(errors["driven"]["rms"].as_f64().unwrap() < 0.2 * errors["plain"]["rms"].as_f64().unwrap(), "{errors}");
    assert_has(
        &places(&folder, "made/rig.xml", &sample("loop24.glb")),
        &places(&folder, "made/rig.xml", &scaled),
        1e-5,
    );
}

#[test]
fn every_tool_that_rewrites_a_rig_of_version_1_writes_version_2_and_keeps_its_results() {
    let folder = Folder::new();
    let model = sample("armature_001.glb");
    folder.write("old.xml", std::fs::read(project("tests/stored/v1/scaled.xml")).unwrap());
    let wanted = places(&folder, "old.xml", &model);
    let rewrites = [
        ("convert old.xml -o new.xml --model %", "new.xml"),
        ("convert old.xml --expand -o new.xml --model %", "new.xml"),
        ("convert old.xml --compile -o new.xml --model %", "new.xml"),
        ("mirror old.xml -o new.xml --model %", "new.xml"),
        ("helpers --rig old.xml --target dual-quaternion --count 1 --poses 20 -o made --model %", "made/rig.xml"),
        ("run old.xml --embed -o new.glb --model %", "new.glb"),
    ];
    for (command, written) in rewrites {
        folder.run_on(command, &[&model]);
        let text = String::from_utf8_lossy(&folder.bytes(written)).replace('\\', "");
        assert!(text.contains(r#"<rig version="2""#), "{command}");
        assert_has(&places(&folder, written, &model), &wanted, 1e-6);
    }
}

#[test]
fn converting_a_rig_with_no_lengths_changes_only_its_version() {
    let folder = Folder::new();
    let text = "<!-- A note. -->\n<rig version=\"1\">\n  <target-euler joint=\"head\" angles=\"0 10deg 0\"/>\n</rig>\n";
    folder.write("old.xml", text);
    assert_eq!(folder.run("convert old.xml"), text.replace("\"1\"", "\"2\""));
}

#[test]
fn a_vrm_under_a_scale_is_imported_in_true_lengths() {
    let folder = Folder::new();
    let nodes = json!([
        { "name": "top", "scale": [0.25, 0.25, 0.25], "children": [1] },
        { "name": "hair", "children": [2] },
        { "name": "tip", "translation": [0, -1, 0] },
    ]);
    let springs = json!({
        "specVersion": "1.0",
        "colliders": [{ "node": 0, "shape": { "capsule": { "offset": [2, 0, 0], "tail": [2, 1, 0], "radius": 0.1 } } }],
        "colliderGroups": [{ "colliders": [0] }],
        "springs": [{ "joints": [{ "node": 1, "hitRadius": 0.02 }, { "node": 2 }], "colliderGroups": [0] }],
    });
    let gltf = json!({ "asset": { "version": "2.0" }, "nodes": nodes, "extensions": { "VRMC_springBone": springs } });
    folder.write("avatar.gltf", gltf.to_string());
    let rig = folder.run("convert avatar.gltf");
    for wanted in
        [r#"<rig version="2">"#, r#"radius="0.02""#, r#"offset="0.5 0 0" to-offset="0.5 0.25 0" radius="0.1""#]
    {
        assert!(rig.contains(wanted), "{rig}");
    }
}

#[test]
fn a_mirrored_model_bakes_to_the_mirror_image_in_a_loop_and_as_bvh() {
    let folder = Folder::new();
    let plain = load(&folder.path("hero.glb"));
    let mirror = Vec3::new(-1.0, 1.0, 1.0);
    let mut joints = plain.skeleton.joints().to_vec();
    let top = joints.len();
    joints.iter_mut().for_each(|joint| joint.parent = joint.parent.or(Some(top)));
    joints.push(Joint::new("top", None, Transform::IDENTITY.with_scale(mirror)));
    let skeleton = Skeleton::new(joints, plain.skeleton.morphs().to_vec()).unwrap();
    let turn = plain.clips.iter().filter(|clip| clip.name == "walk_left").cloned().collect();
    folder.write("mirrored.glb", write_glb(&Model::new(skeleton, Vec::new(), turn), None).unwrap());
    folder.write_rig("hair.xml", r#"<dynamics><chain root="ponytail1" end="0 7cm 0"/></dynamics>"#);
    folder.write_rig("none.xml", "");

    let [plain, mirrored] = ["hero", "mirrored"].map(|name| {
        folder.run(&format!("run hair.xml --model {name}.glb --clip walk_left --fps 30 -o {name}.bvh"));
        // A leaf's End Site shows its rotation.
        folder.run(&format!("run none.xml --model {name}.bvh --model-unit m --clip {name} --seconds 0.2 -o out.json"));
        last_places(&folder)
    });
    let reflected = plain.into_iter().filter(|(name, _)| mirrored.iter().any(|own| own.0 == *name));
    let reflected = Vec::from_iter(reflected.map(|(name, place)| (name, place * mirror)));
    assert!(reflected.len() > top);
    assert_has(&mirrored, &reflected, 1e-3);
}
