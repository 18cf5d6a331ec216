//! BVH and FBX files as Blender reads them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use glam::Vec3;
use kinerig::io::{LoadOptions, Model};
use serde::Deserialize;

use super::{Random, bvh, files_under, load};
use crate::common::data;

#[derive(Deserialize)]
struct Frame {
    index: usize,
    seconds: f32,
    joints: BTreeMap<String, [f32; 3]>,
    meshes: BTreeMap<String, Vec<[f32; 3]>>,
}

/// The greatest distance between our points and Blender's, as a fraction of the extent of Blender's.
fn worst_error(path: &Path, frame: &Frame) -> f32 {
    let model = Model::load(path, &LoadOptions::default()).unwrap();
    let is_bvh = path.extension().unwrap() == "bvh";
    let mut pose = model.skeleton.rest_pose();
    let mut morphs = model.skeleton.rest_morphs();
    if let Some(clip) = model.clips.first() {
        clip.sample(if is_bvh { clip.tracks[0].times()[frame.index] } else { frame.seconds }, &mut pose, &mut morphs);
    }
    let matrices = model.skeleton.model_matrices(&pose);
    let mut points: Vec<(Vec3, Vec3)> = Vec::new();
    // We fold away the joints that only hold a child's offset.
    for (name, &theirs) in frame.joints.iter().filter(|(name, _)| !name.ends_with("_rest_offset")) {
        // Blender puts underscores for the spaces in a BVH name.
        let joint =
            model.skeleton.joints().iter().position(|joint| joint.name.replace(' ', "_") == name.replace(' ', "_"));
        points.push((
            matrices[joint.unwrap_or_else(|| panic!("{path:?} lacks {name}"))].translation.into(),
            theirs.into(),
        ));
    }
    for (name, theirs) in &frame.meshes {
        let (ours, _) = model.meshes.iter().find(|mesh| mesh.name == *name).unwrap().deform(&matrices, &morphs);
        assert_eq!(ours.len(), theirs.len());
        points.extend(ours.into_iter().zip(theirs.iter().map(|&point| Vec3::from(point))));
    }
    let theirs = points.iter().map(|&(_, theirs)| theirs);
    let size = theirs.clone().fold(Vec3::MIN, Vec3::max).distance(theirs.fold(Vec3::MAX, Vec3::min));
    let unit = if is_bvh { 1.0 } else { model.unit };
    points.iter().map(|&(ours, theirs)| (ours * unit).distance(theirs) / size).max_by(f32::total_cmp).unwrap()
}

#[test]
#[ignore = "needs the test data and Blender's `bpy`"]
fn positions_agree_with_blender() {
    let folder = tempfile::tempdir().unwrap();
    let mut files = [files_under(&data(""), "bvh"), files_under(&data(""), "fbx")].concat();
    // Blender reads only joints with no rotation channels or three.
    let sample = bvh::SAMPLE.replace("1 Zrotation", "3 Zrotation Yrotation Xrotation");
    let sample = sample.replace("30 0 0 0 0 0\n", "30 0 0 0 0 0 0 0\n").replace("15\n", "15 25 35\n");
    for (name, text) in [("sample.bvh", sample), ("written.bvh", bvh::written(&bvh::random_bake()).0)] {
        files.push(folder.path().join(name));
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let python = std::env::var_os("KINERIG_TEST_PYTHON").unwrap_or("python3".into());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/oracles/blender_joints.py");
    let output = Command::new(python).arg(script).arg(folder.path()).args(&files).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let results: BTreeMap<String, Vec<Frame>> =
        serde_json::from_slice(&std::fs::read(folder.path().join("blender.json")).unwrap()).unwrap();
    assert_eq!(results.len(), files.len() + 2);
    let worst = |path: &str, frames: &[Frame]| {
        frames.iter().map(|frame| worst_error(path.as_ref(), frame)).max_by(f32::total_cmp)
    };
    let mut errors: Vec<(f32, &String)> =
        results.iter().map(|(path, frames)| (worst(path, frames).unwrap(), path)).collect();
    errors.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("{} files; the worst: {:#?}", errors.len(), &errors[..6]);
    assert!(errors[0].0 < 1e-4);
}

#[test]
#[ignore = "needs the test data"]
fn damaged_binary_fbx_loads_or_is_refused_by_name() {
    let original = std::fs::read(data("mesh-sequences/dem-bones/Bone_All.fbx")).unwrap();
    let mut random = Random(5);
    for _ in 0..300 {
        let mut bytes = original.clone();
        bytes[random.below(original.len())] = random.below(256) as u8;
        match load("a.fbx", bytes) {
            Ok(model) => {
                let matrices = model.skeleton.model_matrices(&model.skeleton.rest_pose());
                assert!(model.meshes.iter().all(|mesh| mesh.deform(&matrices, &[]).0.len() == mesh.positions.len()));
            }
            Err(error) => assert!(error.to_string().contains("a.fbx"), "{error}"),
        }
    }
    super::assert_refused(load("a.fbx", &original[..original.len() / 2]), &["cut off"]);
}
