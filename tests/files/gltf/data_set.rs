//! Every glTF, GLB and VRM of the public data set, against three.js and the Khronos validator.

use std::path::{Path, PathBuf};

use kinerig::glam::{DVec3, Vec3};
use kinerig::io::{LoadOptions, Model};
use serde_json::Value;

use super::fixture::{centres, rigged_bake, sample, save};
use crate::common::data;
use crate::common::gltf::{Request, chunks, largest_gaps, three, validate};

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path] };
    entries.flat_map(|entry| files_under(entry.unwrap().path())).collect()
}

fn models(options: &LoadOptions) -> Vec<(PathBuf, Model)> {
    let mut files = [files_under(data("gltf")), files_under(data("vrm"))].concat();
    files.retain(|file| file.extension().is_some_and(|end| ["gltf", "glb", "vrm", "vrma"].iter().any(|e| end == *e)));
    files.sort();
    assert!(files.len() >= 50, "only {} files", files.len());
    files.into_iter().map(|file| (file.clone(), Model::load(file, options).unwrap())).collect()
}

/// The diagonal of the points' bounding box, or 1 if they coincide.
fn size(points: &[Vec3]) -> f64 {
    let (low, high) = points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    if points.is_empty() || low == high { 1.0 } else { low.distance(high).into() }
}

fn largest_gap(ours: &[Vec3], theirs: &[[f64; 3]]) -> f64 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(a, &b)| a.as_dvec3().distance(DVec3::from(b))).fold(0.0, f64::max)
}

/// Poses each model at rest and at these fractions of its first `clips` clips, and hands `compare` both results.
fn compare_with_three(
    (clips, fractions, surfaces): (usize, &[f32], bool),
    compare: impl Fn(&Model, Option<&kinerig::anim::Clip>, f32, &crate::common::gltf::Pose) -> f64,
) {
    let models = models(&LoadOptions::default());
    let request = |(file, model): &(PathBuf, Model)| {
        let timed = model.clips.iter().take(clips).zip(0..).flat_map(|(clip, index)| {
            fractions.iter().map(move |fraction| (Some(index), f64::from(fraction * clip.duration())))
        });
        Request { file: file.clone(), samples: timed.chain([(None, 0.0)]).collect(), surfaces }
    };
    let requests: Vec<Request> = models.iter().map(request).collect();
    let mut worst = 0.0;
    for (((file, model), request), posed) in models.iter().zip(&requests).zip(three(&requests)) {
        assert!(model.skeleton.joints().iter().map(|joint| &joint.name).eq(&posed.names));
        for (&(clip, time), pose) in request.samples.iter().zip(&posed.poses) {
            let gap = compare(model, clip.map(|clip| &model.clips[clip as usize]), time as f32, pose);
            assert!(gap < 1e-4, "{}, clip {clip:?} at {time} s: off by {gap} of its size", file.display());
            worst = gap.max(worst);
        }
    }
    println!("{} files, off by at most {worst:e} of their size", models.len());
}

#[test]
#[ignore = "needs the data set and node"]
fn joint_positions_agree_with_three() {
    compare_with_three((usize::MAX, &[0.0, 0.137, 0.491, 0.873, 1.0], false), |model, clip, time, theirs| {
        let positions = |clip| -> Vec<Vec3> {
            let matrices = model.skeleton.model_matrices(&sample(&model.skeleton, clip, time).0);
            matrices.iter().map(|matrix| matrix.translation.into()).collect()
        };
        largest_gap(&positions(clip), &theirs.positions) / size(&positions(None))
    });
}

#[test]
#[ignore = "needs the data set and node"]
fn deformed_meshes_agree_with_three() {
    compare_with_three((2, &[0.387], true), |model, clip, time, theirs| {
        let ours = centres(model, model.meshes.iter(), clip, time);
        largest_gap(&ours, &theirs.surfaces.concat()) / size(&ours)
    });
}

#[test]
#[ignore = "needs the data set"]
fn textures_of_every_format_give_colours() {
    let mut options = LoadOptions::default();
    options.colors = true;
    for file in ["khronos/Fox.glb", "khronos/CesiumMan.glb", "valid/White_M_1_Casual.glb"] {
        let model = Model::load(data("gltf").join(file), &options).unwrap();
        assert_eq!(model.warnings, []);
        assert!(
            model
                .meshes
                .iter()
                .any(|mesh| size(&mesh.colors) > 0.2 && !mesh.colors.iter().all(|c| *c == mesh.colors[0]))
        );
    }
    let model = Model::load(data("gltf/khronos/interpolation_test.gltf"), &options).unwrap();
    assert!(matches!(&model.warnings[..], [warning] if warning.message.contains("images[0]")), "{:?}", model.warnings);
}

/// Asserts that `after` has all that `before` has, but for the members that embedding and compensation change.
fn assert_kept(before: &Value, after: &Value, place: &str) {
    const CHANGED: [&str; 9] =
        ["buffers", "buffer", "byteOffset", "uri", "inverseBindMatrices", "children", "matrix", "translation", "node"];
    match before {
        Value::Object(members) => {
            let patched =
                ["bufferViews", "images", "skins", "nodes", "animations"].iter().any(|p| place.starts_with(p));
            let kept =
                members.iter().filter(|(key, _)| !(CHANGED.contains(&key.as_str()) && (patched || place.is_empty())));
            kept.for_each(|(key, value)| assert_kept(value, &after[key], &format!("{place}{key}/")));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, item)| assert_kept(item, &after[i], &format!("{place}{i}/")));
        }
        _ => assert_eq!(before, after, "{place}"),
    }
}

fn assert_nothing_lost(file: &Path, model: &Model, glb: &Path, options: &LoadOptions) {
    let [before, after] = [file, glb].map(|path| chunks(&std::fs::read(path).unwrap()).0);
    assert_kept(&before, &after, "");
    let written = Model::load(glb, options).unwrap();
    assert!(written.clips[..written.clips.len() - 1] == model.clips, "{}", file.display());
    assert_eq!(written.meshes.len(), model.meshes.len());
    for (mut mesh, original) in written.meshes.into_iter().zip(&model.meshes) {
        if let (Some(skin), Some(original)) = (&mut mesh.skin, &original.skin) {
            skin.joints.truncate(original.joints.len());
            skin.inverse_bind.truncate(original.joints.len());
        }
        assert!(mesh == *original, "{}: mesh `{}`", file.display(), mesh.name);
    }
    for (joint, original) in written.skeleton.joints().iter().zip(model.skeleton.joints()) {
        assert_eq!((&joint.name, joint.parent, joint.rest), (&original.name, original.parent, original.rest));
    }
}

#[test]
#[ignore = "needs the data set and node"]
fn a_bake_keeps_the_file_valid_and_whole_and_agrees_with_its_json() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = LoadOptions::default();
    options.colors = true;
    let models = models(&options);
    let mut saved = Vec::new();
    for (index, (file, model)) in models.iter().enumerate() {
        let skins = model.meshes.iter().filter_map(|mesh| mesh.skin.as_ref());
        let parent = skins.map(|skin| skin.joints[skin.joints.len() / 3]).next().unwrap_or(0);
        saved.push(save(folder.path(), &index.to_string(), model, &rigged_bake(model, parent)));
        assert_nothing_lost(file, model, &saved[index].0, &options);
    }
    let before = validate(&models.iter().map(|(file, _)| file).collect::<Vec<_>>());
    let after = validate(&saved.iter().map(|(glb, _)| glb).collect::<Vec<_>>());
    let mut worst = 0.0;
    for ((((file, model), before), mut after), gap) in models.iter().zip(before).zip(after).zip(largest_gaps(&saved)) {
        after.retain(|error| !before.iter().any(|old| (&old.code, &old.pointer) == (&error.code, &error.pointer)));
        assert!(after.is_empty(), "{}: {after:#?}", file.display());
        // Some files are in centimetres, although glTF says metres.
        let rest = model.skeleton.model_matrices(&model.skeleton.rest_pose());
        let unit = if size(&rest.iter().map(|m| m.translation.into()).collect::<Vec<_>>()) > 50.0 { 0.01 } else { 1.0 };
        assert!(gap * unit < 1e-5, "{}: three.js is {gap} from our JSON", file.display());
        worst = (gap * unit).max(worst);
    }
    println!("three.js is at most {worst:e} m from our JSON");
}
