//! Long hair on a running body, against three-vrm. It needs `node`, with three-vrm on `NODE_PATH`.

use std::f32::consts::TAU;
use std::fmt::Write as _;
use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use criterion::Criterion;
use kinerig::glam::{Quat, Vec3};
use kinerig::io::{LoadOptions, Model};
use kinerig::tools::import_vrm;
use kinerig::{BindOptions, Crowd, InstructionSet, Rig, Transform};
use serde_json::{Value, json};

use crate::ratio::compare;
use crate::{DT, alone, subject};

const FRAMES: usize = 240;
const LINKS: usize = 5;
/// Each one's name, parent and place.
const BODY: [(&str, usize, [f32; 3]); 5] = [
    ("hips", 0, [0.0, 1.0, 0.0]),
    ("chest", 0, [0.0, 0.3, 0.0]),
    ("head", 1, [0.0, 0.25, 0.0]),
    ("arm.L", 1, [0.18, 0.12, 0.0]),
    ("arm.R", 1, [-0.18, 0.12, 0.0]),
];
/// A joint, an offset, a radius, and the other end of a capsule.
type Collider = (usize, [f32; 3], f32, Option<[f32; 3]>);
const COLLIDERS: [Collider; 8] = [
    (2, [0.0, 0.1, 0.0], 0.09, None),
    (3, [0.0; 3], 0.06, None),
    (4, [0.0; 3], 0.06, None),
    (0, [0.0; 3], 0.14, None),
    (1, [0.0, 0.15, 0.0], 0.05, Some([0.0, 0.27, 0.0])),
    (1, [0.0, -0.1, 0.0], 0.12, Some([0.0, 0.05, 0.0])),
    (3, [0.0; 3], 0.045, Some([0.06, -0.28, 0.0])),
    (4, [0.0; 3], 0.045, Some([-0.06, -0.28, 0.0])),
];

/// A VRM whose chains hang round the back and the sides of the head, and a rig for it with default values.
fn scene(chains: usize) -> (Value, String) {
    let mut nodes: Vec<(String, usize, [f32; 3])> = BODY.map(|(name, parent, at)| (name.into(), parent, at)).into();
    let mut springs = Vec::new();
    let mut rig = String::new();
    for chain in 0..chains {
        let out = Quat::from_rotation_y((chain as f32 / (chains - 1) as f32 - 0.5) * 3.6) * Vec3::NEG_Z;
        let first = nodes.len();
        nodes.push((format!("hair{chain}.0"), 2, (out * 0.105 + Vec3::Y * 0.13).into()));
        let step = (out * 0.01 + Vec3::NEG_Y * 0.07).into();
        nodes.extend((0..LINKS).map(|link| (format!("hair{chain}.{}", link + 1), first + link, step)));
        let joint =
            |node| json!({ "node": node, "hitRadius": 0.01, "stiffness": 0.5, "gravityPower": 0.2, "dragForce": 0.4 });
        springs.push(json!({ "joints": (first..nodes.len()).map(joint).collect::<Vec<_>>(), "colliderGroups": [0] }));
        _ = write!(rig, r#"<chain root="hair{chain}.0"/>"#);
    }
    let colliders = COLLIDERS.map(|(node, offset, radius, tail)| {
        let kind = if tail.is_some() { "capsule" } else { "sphere" };
        let text = |[x, y, z]: [f32; 3]| format!("{x} {y} {z}");
        let end = tail.map(|tail| format!(r#"to-offset="{}""#, text(tail))).unwrap_or_default();
        _ = write!(rig, r#"<{kind} joint="{}" offset="{}" radius="{radius}" {end}/>"#, BODY[node].0, text(offset));
        json!({ "node": node, "shape": { kind: { "offset": offset, "radius": radius, "tail": tail } } })
    });
    let children = |node| (1..nodes.len()).filter(|&child| nodes[child].1 == node).collect::<Vec<_>>();
    let node =
        |index: usize| json!({ "name": nodes[index].0, "translation": nodes[index].2, "children": children(index) });
    let groups = json!([{ "colliders": (0..colliders.len()).collect::<Vec<_>>() }]);
    let extension =
        json!({ "specVersion": "1.0", "colliders": colliders, "colliderGroups": groups, "springs": springs });
    let gltf = json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }],
        "nodes": (0..nodes.len()).map(node).collect::<Vec<_>>(),
        "extensionsUsed": ["VRMC_springBone"], "extensions": { "VRMC_springBone": extension },
    });
    (gltf, format!(r#"<rig version="2"><dynamics>{rig}</dynamics></rig>"#))
}

/// A frame of a loop in which the body bobs, sways and looks about.
fn pose(model: &Model, frame: usize) -> Vec<Transform> {
    let mut pose = model.skeleton.rest_pose();
    let wave = |cycles: f32| (frame as f32 / FRAMES as f32 * cycles * TAU).sin();
    pose[0] = pose[0].with_translation(Vec3::new(0.3 * wave(1.0), 1.0 + 0.03 * wave(10.0), 0.5 * wave(2.0)));
    let turns =
        [[0.0, 0.4 * wave(1.0), 0.0], [0.1 * wave(3.0), 0.2 * wave(5.0), 0.0], [0.2 * wave(2.0), 0.5 * wave(3.0), 0.0]];
    for (joint, turn) in turns.into_iter().chain([0.7, -0.7].map(|swing| [swing * wave(5.0), 0.0, 0.0])).enumerate() {
        pose[joint] = pose[joint].with_rotation(Quat::from_scaled_axis(turn.into()));
    }
    pose
}

fn load(file: &Path, chains: usize) -> (Model, Rig) {
    let (gltf, rig) = scene(chains);
    std::fs::write(file, gltf.to_string()).unwrap();
    let model = Model::load(file, &LoadOptions::default()).unwrap();
    let rig = subject::bind(&rig, &model);
    (model, rig)
}

/// Plays the loop on a crowd in which no two of a group are at the same frame.
fn crowd(model: &Model, rig: &Rig, count: usize, set: InstructionSet) -> impl FnMut() + use<> {
    const SPACING: usize = 13;
    let mut crowd = Crowd::new(rig, count);
    let joints = rig.host_joints();
    crowd.set_instruction_set(set);
    crowd.set_threads(1);
    // Frame f + 13 is frame f with each character one place on, so the poses of all frames stay in the cache.
    let row = |first: usize| (0..count + FRAMES / SPACING).flat_map(|i| pose(model, first + i * SPACING)).collect();
    let rows: Vec<Vec<Transform>> = (0..SPACING).map(row).collect();
    move || {
        for frame in 0..FRAMES {
            black_box(&mut crowd)
                .evaluate(DT, &rows[frame % SPACING][frame / SPACING * joints..][..count * joints])
                .unwrap();
        }
    }
}

pub fn run(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("hair.gltf");
    let (model, rig) = load(&file, 12);
    let poses: Vec<Transform> = (0..FRAMES).flat_map(|frame| pose(&model, frame)).collect();
    let hundred = crowd(&model, &rig, 100, InstructionSet::best());
    compare(criterion, "springs/100 characters of 60 particles", [100 * FRAMES, FRAMES], hundred, alone(&rig, &poses));

    let (model, rig) = load(&file, 20);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/three_vrm.mjs");
    let node = Command::new("node").args([&script, &file]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Ok(mut node) = node else { return println!("springs: skipped, since `node` is not installed") };
    let mut asked = node.stdin.take().unwrap();
    let mut answers = BufReader::new(node.stdout.take().unwrap()).lines();
    let mut ask =
        move |line: &str| writeln!(asked, "{line}").is_ok() && answers.next().is_some_and(|n| n.unwrap() == "100");
    let frames: Vec<_> = (0..FRAMES).map(|frame| pose(&model, frame)).collect();
    let moved = |pose: &Vec<Transform>| pose[..BODY.len()].iter().map(|local| local.0).enumerate().collect();
    if ask(&json!(frames.iter().map(moved).collect::<Vec<Vec<_>>>()).to_string()) {
        let poses = frames.concat();
        let mut three_vrm = || assert!(ask(""));
        (0..20).for_each(|_| three_vrm());
        compare(criterion, "springs/instance", [FRAMES; 2], alone(&rig, &poses), &mut three_vrm);
        // An import does what three-vrm does: one step a frame, and only joints collide.
        let imported = import_vrm("hair.gltf", &model).unwrap().unwrap().document;
        let imported = Rig::bind(&imported, &model.skeleton, &BindOptions::default()).unwrap();
        compare(criterion, "springs/imported/instance", [FRAMES; 2], alone(&imported, &poses), &mut three_vrm);
        let many = crowd(&model, &imported, 64, InstructionSet::best());
        compare(criterion, "springs/imported/crowd", [64 * FRAMES, FRAMES], many, &mut three_vrm);
        for set in InstructionSet::available() {
            let name = format!("springs/crowd/{}", set.name());
            let many = crowd(&model, &rig, 64, set);
            compare(criterion, &name, [64 * FRAMES, FRAMES], many, &mut three_vrm);
        }
    } else {
        println!("springs: skipped, since three-vrm is not on NODE_PATH");
    }
    drop(ask);
    node.wait().unwrap();
}
