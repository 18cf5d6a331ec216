//! Written GLBs.

use kinerig::anim::{Bake, TrackTarget};
use kinerig::glam::{DVec3, Mat4, Quat, Vec3, Vec4, vec3};
use kinerig::io::{Model, write_glb};
use kinerig::{Joint, Skeleton};
use serde_json::json;

use super::fixture::{File, arm, centres, load, plain_bake, reload, rigged_bake, sample, save};
use crate::common::gltf::{Request, assert_valid, chunks, largest_gaps, three};

/// Asserts that the last clip of `written` gives the bake's matrices and morphs.
fn assert_plays(written: &Model, bake: &Bake) {
    for (index, frame) in bake.frames.iter().enumerate() {
        let (pose, morphs) = sample(&written.skeleton, written.clips.last(), (index as f64 / bake.fps) as f32);
        let matrices = written.skeleton.model_matrices(&pose);
        for (ours, read) in bake.skeleton.model_matrices(&frame.local_pose).into_iter().zip(matrices) {
            assert!(ours.abs_diff_eq(read, 2e-6), "frame {index}: {ours} became {read}");
        }
        assert_eq!(morphs, frame.morphs);
    }
}

#[test]
fn a_model_from_no_file_keeps_its_shape_in_metres() {
    let arm = arm();
    let written = reload(&arm, None);
    assert_eq!(written.skeleton.morphs(), arm.skeleton.morphs());
    assert_eq!(written.skeleton.path(0), "upper arm/左腕/hand");
    // The prop's joint is a bone, so the prop gets a node of its own, which comes last and repeats no name.
    assert_eq!(written.skeleton.path(4), "upper arm/左腕/hand/hand.2");
    let reordered = || [1, 2, 0].iter().map(|&mesh| &arm.meshes[mesh]);
    assert!(written.meshes.iter().map(|mesh| &mesh.colors).eq(reordered().map(|mesh| &mesh.colors)));
    for time in [0.0, 0.3, 0.59, 0.6, 0.85, 2.0] {
        let read = centres(&written, written.meshes.iter(), written.clips.first(), time);
        assert_eq!(read.len(), 6);
        for (ours, read) in centres(&arm, reordered(), arm.clips.first(), time).into_iter().zip(read) {
            assert!(read.abs_diff_eq(ours * 0.01, 2e-6), "at {time} s, {ours} cm became {read} m");
        }
    }
}

#[test]
fn compensated_joints_read_back_as_they_were_and_are_written_once() {
    let model = reload(&arm(), None);
    let bake = rigged_bake(&model, 2);
    let first = write_glb(&model, Some(&bake)).unwrap();
    let written = Model::from_glb("first", &first).unwrap();
    assert_eq!(written.skeleton, bake.skeleton);
    assert_eq!(written.clips[0], model.clips[0]);
    assert_plays(&written, &bake);

    let second = write_glb(&written, Some(&rigged_bake(&written, 2))).unwrap();
    assert_eq!(chunks(&first).0["nodes"].as_array().unwrap().len(), bake.skeleton.joints().len() + 2);
    assert_eq!(chunks(&second).0["nodes"], chunks(&first).0["nodes"]);
    assert_eq!(chunks(&second).0["skins"], chunks(&first).0["skins"]);
    let again = Model::from_glb("second", &second).unwrap();
    assert_eq!(again.clips.iter().map(|clip| &clip.name).collect::<Vec<_>>(), ["wave", "wave_2", "wave_3"]);
    assert_plays(&again, &bake);
}

#[test]
fn compensators_do_their_job_for_a_reader_that_does_not_know_them() {
    let model = reload(&arm(), None);
    let glb = write_glb(&model, Some(&rigged_bake(&model, 2))).unwrap();
    let (json, binary) = chunks(&glb);
    let mut file = File { json, buffer: binary.to_vec() };
    // Another program appends a node, so that the compensators are no longer last.
    file.push("nodes", json!({"name": "lamp"}));
    let folded = file.load().unwrap();
    file.json["nodes"].as_array_mut().unwrap().iter_mut().for_each(|node| node["extras"] = json!({}));
    let plain = file.load().unwrap();
    assert!(folded.skeleton.joints()[0].compensated && !plain.skeleton.joints()[0].compensated);
    for (clip, time) in [(0, 0.0), (0, 0.37), (0, 0.81), (1, 0.45), (1, 1.0)] {
        let [a, b] =
            [&folded, &plain].map(|m| m.skeleton.model_matrices(&sample(&m.skeleton, m.clips.get(clip), time).0));
        for joint in [0, model.skeleton.joints().len()] {
            assert!(a[joint].abs_diff_eq(b[joint], 1e-4), "clip {clip} at {time} s: {} and {}", a[joint], b[joint]);
        }
    }
}

#[test]
fn added_joints_are_bones_bound_at_rest() {
    let model = reload(&arm(), None);
    for written in [reload(&model, Some(&rigged_bake(&model, 2))), reload(&arm(), Some(&rigged_bake(&arm(), 2)))] {
        let skin = written.meshes[0].skin.as_ref().unwrap();
        let rest = written.skeleton.model_matrices(&written.skeleton.rest_pose());
        assert_eq!(skin.joints[3..], ["helper", "tip"].map(|name| written.skeleton.find(name).unwrap()));
        for bone in 3..5 {
            assert!(Mat4::from(rest[skin.joints[bone]] * skin.inverse_bind[bone]).abs_diff_eq(Mat4::IDENTITY, 1e-5));
        }
    }
}

#[test]
fn a_baked_clip_has_only_the_keys_that_it_needs() {
    let mut file = File::triangle();
    file.json["nodes"][0]["matrix"] = json!(Mat4::from_scale(vec3(-1., 2., 1.)).to_cols_array());
    let model = file.load().unwrap();
    let mut bake = plain_bake(&model, model.skeleton.clone());
    assert_eq!(reload(&model, Some(&bake)).clips[0].duration(), 1.0);

    for (index, frame) in bake.frames.iter_mut().enumerate() {
        let turn = Quat::from_rotation_y(index as f32) * if index % 2 == 0 { 1.001 } else { -1.0 };
        frame.local_pose[0] = frame.local_pose[0].with_translation(Vec3::X).with_rotation(turn);
    }
    let glb = write_glb(&model, Some(&bake)).unwrap();
    assert_eq!(chunks(&glb).0["nodes"][0], json!({"name": "body", "mesh": 0, "scale": [-1.0, 2.0, 1.0]}));
    let written = Model::from_glb("baked", &glb).unwrap();
    let [shift, turn] = &written.clips[0].tracks[..] else { panic!("{:?}", written.clips) };
    assert_eq!((shift.target(), shift.times()), (&TrackTarget::Translation(0), &[0.0, 1.0][..]));
    for (index, key) in turn.values().chunks(4).enumerate() {
        assert!(Vec4::from_slice(key).abs_diff_eq(Quat::from_rotation_y(index as f32).into(), 1e-6), "{key:?}");
    }
}

#[test]
fn a_changed_rest_and_a_rig_are_stored() {
    let mut json = File::triangle().finished();
    json["extras"] = json!({"author": "someone"});
    let mut model = load(&json).unwrap();
    model.rig = Some("<rig version=\"2\">\n<!-- 左 --></rig>".to_owned());
    let moved = Joint::new("body", None, model.skeleton.joints()[0].rest.with_translation(Vec3::Y));
    let bake = plain_bake(&model, Skeleton::new(vec![moved], Vec::new()).unwrap());
    let mut written = reload(&model, Some(&bake));
    assert_eq!((&written.rig, &written.skeleton), (&model.rig, &bake.skeleton));
    written.rig = None;
    assert_eq!(reload(&written, None).rig, None);
    assert_eq!(chunks(&write_glb(&written, None).unwrap()).0["extras"]["author"], "someone");
}

#[test]
fn a_model_or_bake_that_does_not_hold_together_is_refused() {
    let refusal = |model: &Model, bake| write_glb(model, bake).unwrap_err().to_string();
    let mut model = arm();
    let mut bake = rigged_bake(&arm(), 2);
    bake.frames[3].local_pose.pop();
    assert!(refusal(&model, Some(&bake)).contains("frame 3 of the bake"));
    model.meshes[0].positions[0].x = f32::NAN;
    assert!(refusal(&model, None).contains("not finite"));
    model.meshes[0].triangles[0][0] = 4;
    assert!(refusal(&model, None).contains("mesh `hand` has a triangle"));
}

#[test]
#[ignore = "needs node"]
fn the_validator_and_three_accept_what_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let arm = arm();
    let mut bare = Model::new(arm.skeleton.clone(), Vec::new(), arm.clips.clone());
    bare.unit = arm.unit;
    let mut scattered = arm.clone();
    scattered.meshes[1].skin.as_mut().unwrap().joints = vec![2, 2, 3];
    let own_output = reload(&arm, Some(&rigged_bake(&arm, 2)));
    let models = [("arm", &arm, 2), ("bare", &bare, 1), ("scattered", &scattered, 2), ("again", &own_output, 2)];
    let mut saved = models.map(|(name, m, parent)| save(folder.path(), name, m, &rigged_bake(m, parent))).to_vec();
    let compressed = File::meshopt().load().unwrap();
    saved.push(save(folder.path(), "compressed", &compressed, &rigged_bake(&compressed, 0)));

    assert_valid(&saved.iter().map(|(glb, _)| glb).collect::<Vec<_>>());
    let gaps = largest_gaps(&saved);
    assert!(gaps.iter().all(|&gap| gap < 1e-5), "{gaps:?}");

    let request = Request { file: saved[0].0.clone(), samples: vec![(Some(-1), 0.5)], surfaces: true };
    let theirs = three(&[request])[0].poses[0].surfaces.concat();
    let ours = centres(&own_output, own_output.meshes.iter(), own_output.clips.last(), 0.5);
    assert_eq!((ours.len(), theirs.len()), (6, 6));
    assert!(
        ours.iter().zip(&theirs).all(|(a, &b)| a.as_dvec3().distance(DVec3::from(b)) < 1e-5),
        "{ours:?} {theirs:?}"
    );
}

/// Bevy reads models with the `gltf` crate, which refuses some files that the Khronos validator accepts.
#[test]
fn bevys_reader_finds_the_morphs_that_were_written() {
    let character = Model::from_glb("character.glb", include_bytes!("../../../assets/character.glb")).unwrap();
    let bytes = write_glb(&Model::new(character.skeleton.clone(), character.meshes.clone(), Vec::new()), None).unwrap();
    let file = gltf::Gltf::from_slice(&bytes).unwrap();
    let primitives: Vec<_> = file.meshes().flat_map(|mesh| mesh.primitives()).collect();
    assert_eq!(primitives.len(), character.meshes.len());
    let mut still = 0;
    for (primitive, mesh) in primitives.iter().zip(&character.meshes) {
        let reader = primitive.reader(|_| file.blob.as_deref());
        assert_eq!(reader.read_morph_targets().len(), character.skeleton.morphs().len());
        for (morph, (offsets, ..)) in reader.read_morph_targets().enumerate() {
            let read: Vec<Vec3> = offsets.unwrap().map(Vec3::from).collect();
            let target = mesh.morph_targets.iter().find(|target| target.morph == morph);
            assert!(read == target.map_or(vec![Vec3::ZERO; mesh.positions.len()], |target| target.offsets.clone()));
            still += usize::from(read.iter().all(|offset| *offset == Vec3::ZERO));
        }
    }
    assert!(still > 0, "the character has no morph that leaves a whole mesh alone");
}
