//! Imported VRM rigs, against three-vrm.

use std::path::Path;

use kinerig::glam::{Quat, Vec3};
use kinerig::io::{LoadOptions, Model};
use kinerig::tools::import_vrm;
use kinerig::{BindOptions, Document, Instance, Rig, Transform};
use serde_json::{Value, json};

use crate::common::data;
use crate::common::gltf::ask;
use crate::fixture::Random;
use crate::scene::{DT, assert_below};

fn import(file: &Path) -> kinerig::Result<(Model, Document)> {
    let model = Model::load(file, &LoadOptions::default())?;
    let document = import_vrm("avatar.vrm", &model)?.unwrap().document;
    Ok((model, document))
}

/// For each frame the host's pose, ours and three-vrm's. `moved` gives the nodes that a frame moves, where the number
/// after the last one's is the whole model.
fn both(
    file: &Path,
    frames: usize,
    mut moved: impl FnMut(&Model, usize) -> Vec<(usize, Transform)>,
) -> (Model, Vec<[Vec<Transform>; 3]>) {
    let (model, document) = import(file).unwrap();
    let mut character = Instance::new(&Rig::bind(&document, &model.skeleton, &BindOptions::default()).unwrap());
    let moves: Vec<_> = (0..frames).map(|frame| moved(&model, frame)).collect();
    let plain = |frame: &Vec<(usize, Transform)>| frame.iter().map(|(node, local)| (*node, local.0)).collect();
    let question = json!({ "file": file, "frames": moves.iter().map(plain).collect::<Vec<Vec<_>>>() });
    character.evaluate(0.0, &model.skeleton.rest_pose()).unwrap();
    let poses = moves.iter().zip(ask::<Vec<Vec<[f32; 4]>>>("vrm.mjs", &question)).map(|(moves, rotations)| {
        let mut pose = model.skeleton.rest_pose();
        for &(node, local) in moves {
            match pose.get_mut(node) {
                Some(own) => *own = local,
                None => character.set_root(local),
            }
        }
        character.evaluate(DT, &pose).unwrap();
        let theirs = pose.iter().zip(rotations).map(|(local, q)| local.with_rotation(Quat::from_array(q))).collect();
        [pose, character.local_pose().to_vec(), theirs]
    });
    let poses = poses.collect();
    (model, poses)
}

fn degrees(a: &Transform, b: &Transform) -> f64 {
    let change = a.rotation().as_dquat().normalize().inverse() * b.rotation().as_dquat().normalize();
    2.0 * change.xyz().length().atan2(change.w.abs()).to_degrees()
}

fn write(folder: &tempfile::TempDir, mut gltf: Value) -> std::path::PathBuf {
    let file = folder.path().join("avatar.gltf");
    gltf["asset"] = json!({ "version": "2.0" });
    gltf["scenes"] = json!([{ "nodes": [0] }]);
    gltf["extensionsUsed"] = json!(["VRMC_node_constraint", "VRMC_springBone"]);
    std::fs::write(&file, gltf.to_string()).unwrap();
    file
}

/// Each kind, axis and weight, with random rest poses. Each one's source is node 1, or the constraint before it.
fn constraints(random: &mut Random) -> Value {
    let axes = |signs: &[&str]| signs.iter().flat_map(|sign| ["X", "Y", "Z"].map(|x| format!("{sign}{x}"))).collect();
    let kinds: [(&str, Vec<String>); 3] =
        [("rotation", vec![String::new()]), ("roll", axes(&[""])), ("aim", axes(&["Positive", "Negative"]))];
    let mut node = || json!({ "translation": random.vector().to_array(), "rotation": random.rotation().to_array() });
    let mut nodes = vec![node(), node()];
    for (kind, axes) in kinds {
        for (axis, weight) in axes.iter().flat_map(|axis| [(axis, 1.0), (axis, 0.35)]) {
            let source = if weight == 1.0 { 1 } else { nodes.len() - 1 };
            let constraint = json!({ kind: { "source": source, "weight": weight, format!("{kind}Axis"): axis } });
            let mut own = node();
            own["extensions"] = json!({ "VRMC_node_constraint": { "specVersion": "1.0", "constraint": constraint } });
            nodes.push(own);
        }
    }
    nodes[0]["children"] = json!((1..nodes.len()).collect::<Vec<_>>());
    json!({ "nodes": nodes })
}

#[test]
#[ignore = "needs three-vrm and the test data"]
fn constraints_agree_with_three_vrm() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = Random(3);
    for file in [data("vrm/three-vrm/cubes.gltf"), write(&folder, constraints(&mut random))] {
        let nodes: Value = serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap()["nodes"].take();
        let (_, frames) = both(&file, 200, |model, _| {
            let free = model.skeleton.rest_pose().into_iter().enumerate();
            let free = free.filter(|(node, _)| nodes[node].get("extensions").is_none());
            free.map(|(node, rest)| (node, rest.with_rotation(random.rotation()))).collect()
        });
        let worst = |other: usize| {
            let angles = frames.iter().flat_map(|poses| poses[2].iter().zip(&poses[other]).map(|(a, b)| degrees(a, b)));
            angles.fold(0.0, f64::max)
        };
        println!("{}: within {:.4}°", file.display(), worst(1));
        assert!(worst(0) > 30.0, "the constraints do nothing");
        assert_below(worst(1), 0.01);
    }
}

#[test]
#[ignore = "needs three-vrm and the test data"]
fn springs_swing_as_in_three_vrm() {
    let files =
        ["sphere-collider.gltf", "inside-collider.gltf", "plane-collider.gltf", "../godette/Godette_vrm_v4.vrm"];
    for name in files {
        // The model sways and turns, and so does a body's spine, since springs may be relative to its root.
        let (model, frames) = both(&data(&format!("vrm/three-vrm/{name}")), 360, |model, frame| {
            let wave = |rate: f32| (frame as f32 * DT * rate).sin() * (frame as f32 * DT).min(1.0);
            let turn = Quat::from_scaled_axis(Vec3::new(0.2 * wave(4.0), 0.5 * wave(3.0), 0.2 * wave(5.0)));
            let shift = Vec3::new(0.3 * wave(4.5), 0.05 * wave(9.0), 0.2 * wave(2.0));
            let joints = model.skeleton.joints();
            let spine = joints.iter().enumerate().filter(|(_, joint)| joint.name.to_lowercase().starts_with("spine"));
            let spine = spine.map(|(node, joint)| (node, joint.rest.with_rotation(turn * joint.rest.rotation())));
            spine.chain([(joints.len(), Transform::IDENTITY.with_rotation(turn).with_translation(shift))]).collect()
        });
        // Of how far the springs take each joint from the pose: the sums of ours², theirs² and the difference².
        let mut sums = [0.0; 3];
        let mut count = 0.0;
        let mut worst = 0f32;
        for poses in &frames {
            let [posed, ours, theirs] = poses.each_ref().map(|pose| model.skeleton.model_matrices(pose));
            for joint in 0..posed.len() {
                let [ours, theirs] = [&ours, &theirs].map(|own| own[joint].translation - posed[joint].translation);
                if ours.length().max(theirs.length()) > 1e-5 {
                    sums.iter_mut().zip([ours, theirs, ours - theirs]).for_each(|(sum, v)| *sum += v.length_squared());
                    count += 1.0;
                    worst = worst.max(ours.distance(theirs));
                }
            }
        }
        let [ours, theirs, apart] = sums.map(|sum: f32| (sum / count).sqrt() * 1e3);
        println!("{name}: swings {ours:.1} mm against {theirs:.1}, {apart:.1} mm apart, at most {:.1}", worst * 1e3);
        // A chain that meets a ball head on may go round either side of it.
        let most = if name.starts_with("sphere") { 0.2 } else { 0.15 };
        assert!(theirs > 5.0 && (ours / theirs - 1.0).abs() < 0.05 && apart < most * theirs, "{name}");
    }
}

#[test]
fn a_faulty_vrm_is_refused_with_the_place() {
    let folder = tempfile::tempdir().unwrap();
    let nodes = json!([{ "children": [1, 2] }, {}, {}]);
    let springs = |springs: Value| json!({ "nodes": nodes, "extensions": { "VRMC_springBone": springs } });
    let joints = |joints: Value| springs(json!({ "springs": [{ "joints": joints }] }));
    let constraint = |constraint: Value| json!({ "nodes": [{ "extensions": { "VRMC_node_constraint": { "constraint": constraint } } }] });
    let faults = [
        (springs(json!({ "specVersion": "2.0" })), "specVersion", "only 1"),
        (springs(json!({ "colliders": [{ "node": 0, "shape": {} }] })), "shape", "a `sphere`"),
        (joints(json!([{ "node": 1 }, { "node": 2 }])), "joints", "not below"),
        (joints(json!([{ "node": 0 }, { "node": 9 }])), "joints", "9"),
        (joints(json!([{ "node": 0, "dragForce": -1 }])), "dragForce", "negative"),
        (constraint(json!({ "roll": { "source": 0, "rollAxis": "W" } })), "rollAxis", "an axis"),
        (constraint(json!({})), "constraint", "one of"),
    ];
    for (gltf, place, cause) in faults {
        let said = import(&write(&folder, gltf)).unwrap_err().to_string();
        assert!(["avatar.vrm", place, cause].iter().all(|phrase| said.contains(phrase)), "{said}");
    }
}

/// A strand of `links` bones that hangs from node 1, as it has settled under a VRM's extensions. Gives the local pose.
fn settled(links: usize, extensions: Value) -> Vec<Transform> {
    let mut nodes: Vec<Value> = (0..links + 2).map(|_| json!({ "translation": [0, -0.1, 0] })).collect();
    (0..=links).for_each(|node| nodes[node]["children"] = json!([node + 1]));
    let folder = tempfile::tempdir().unwrap();
    let (model, document) = import(&write(&folder, json!({ "nodes": nodes, "extensions": extensions }))).unwrap();
    let mut character = Instance::new(&Rig::bind(&document, &model.skeleton, &BindOptions::default()).unwrap());
    (0..300).for_each(|_| character.evaluate(DT, &model.skeleton.rest_pose()).unwrap());
    character.local_pose().to_vec()
}

fn spring(joints: Value) -> Value {
    json!({ "VRMC_springBone": { "specVersion": "1.0", "springs": [{ "joints": joints }] } })
}

#[test]
fn limits_hold_a_bone_where_the_specification_says() {
    // The bone points down, so a limit's x, y and z are the node's x, −y and −z.
    let quarter = Quat::from_rotation_z(-0.25).to_array();
    let from_angles = |pitch: f32, yaw: f32| Vec3::new(yaw.sin(), -yaw.cos() * pitch.cos(), -yaw.cos() * pitch.sin());
    let cases = [
        (json!({ "cone": { "angle": 0.0873 } }), [1, 0, 0], from_angles(0.0, 0.0873)),
        (json!({ "cone": { "angle": 0.2, "rotation": quarter } }), [1, 0, 0], from_angles(0.0, 0.45)),
        (json!({ "cone": { "angle": 0.2, "rotation": quarter } }), [-1, 0, 0], from_angles(0.0, 0.05)),
        (json!({ "hinge": { "angle": 0.5 } }), [1, 0, 1], from_angles(-0.5, 0.0)),
        (json!({ "spherical": { "pitch": 0.3, "yaw": 0.1 } }), [-1, 0, -1], from_angles(0.3, -0.1)),
    ];
    for (limit, gravity, expected) in cases {
        let extensions = json!({ "VRMC_springBone_limit": { "specVersion": "1.0", "limit": limit } });
        let first =
            json!({ "node": 1, "stiffness": 0.1, "gravityPower": 1, "gravityDir": gravity, "extensions": extensions });
        let bone = settled(1, spring(json!([first, { "node": 2 }])))[1].rotation() * Vec3::NEG_Y;
        assert!(bone.distance(expected) < 1e-3, "{limit}: {bone} is not {expected}");
    }
}

#[test]
fn a_limit_wins_over_a_collider() {
    let pushed = |angle: f32| {
        let limit =
            json!({ "VRMC_springBone_limit": { "specVersion": "1.0", "limit": { "cone": { "angle": angle } } } });
        let mut extensions = spring(json!([{ "node": 1, "extensions": limit }, { "node": 2 }]));
        let own = &mut extensions["VRMC_springBone"];
        own["colliders"] = json!([{ "node": 0, "shape": { "sphere": { "offset": [-100, 0, 0], "radius": 100.05 } } }]);
        own["colliderGroups"] = json!([{ "colliders": [0] }]);
        own["springs"][0]["colliderGroups"] = json!([0]);
        (settled(1, extensions)[1].rotation() * Vec3::NEG_Y).x.asin()
    };
    assert!(pushed(1.0) > 0.2, "{}", pushed(1.0));
    assert!((pushed(0.1) - 0.1).abs() < 1e-3, "{}", pushed(0.1));
}

#[test]
fn skipped_nodes_stay_rigid_and_the_rest_swing_as_one_bone() {
    let joint = |node: usize| json!({ "node": node, "stiffness": 0.5, "gravityPower": 0.5, "gravityDir": [1, 0, 0] });
    let pose = settled(4, spring(json!([joint(1), joint(4), joint(5)])));
    assert_eq!([pose[2].rotation(), pose[3].rotation()], [Quat::IDENTITY; 2]);
    // At rest a bone points along `stiffness` times its rest direction, plus gravity.
    let first = pose[1].rotation() * Vec3::NEG_Y;
    let second = pose[1].rotation() * pose[4].rotation() * Vec3::NEG_Y;
    assert!(first.distance(Vec3::new(1.0, -1.0, 0.0).normalize()) < 0.02, "{first}");
    assert!(second.distance((first + Vec3::X).normalize()) < 0.02, "{second}");
}

#[test]
fn version_0_has_its_gravity_in_unitys_axes() {
    let group = json!({ "stiffiness": 0.1, "gravityPower": 1, "gravityDir": { "x": 1, "y": 0, "z": 1 }, "bones": [1] });
    let pose = settled(1, json!({ "VRM": { "secondaryAnimation": { "boneGroups": [group] } } }));
    let bone = pose[1].rotation() * Vec3::NEG_Y;
    assert!(bone.distance(Vec3::new(1.0, -0.1, -1.0).normalize()) < 0.02, "{bone}");
}

#[test]
fn a_joint_with_no_settings_has_the_schemas_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let nodes = json!([{ "children": [1] }, { "translation": [0, -0.1, 0] }]);
    let stated = json!({ "node": 0, "dragForce": 0.5, "stiffness": 1, "gravityPower": 0, "hitRadius": 0 });
    let [bare, stated] = [json!({ "node": 0 }), stated].map(|joint| {
        let gltf = json!({ "nodes": nodes, "extensions": spring(json!([joint, { "node": 1 }])) });
        import(&write(&folder, gltf)).unwrap().1.to_string()
    });
    assert_eq!(bare, stated);
}
