//! Each feature of the format, in a file small enough to work out by hand.

use std::f32::consts::FRAC_PI_2;

use kinerig::anim::TrackTarget;
use kinerig::glam::{Mat4, Quat, Vec3, Vec4, vec3};
use kinerig::io::{LoadOptions, Model, write_glb};
use serde_json::json;

use super::fixture::{F32, File, I8, I16, U8, U16, reload, sample};

fn warns(model: &Model, text: &str) -> bool {
    model.warnings.iter().any(|warning| warning.message.contains(text))
}

#[test]
fn dense_sparse_and_viewless_morph_targets_load_in_order() {
    let mut file = File::triangle();
    let dense = file.floats("VEC3", &[1., 2., 3., 4., 5., 6., 7., 8., 9.]);
    let mut empty = json!({"componentType": F32, "type": "VEC3", "count": 3});
    let viewless = file.push("accessors", empty.clone());
    let indices = file.view(&[2u8]);
    let values = file.view(&[0f32, 0.5, 0.]);
    empty["sparse"] =
        json!({"count": 1, "indices": {"bufferView": indices, "componentType": U8}, "values": {"bufferView": values}});
    let sparse = file.push("accessors", empty);
    file.primitive()["targets"] = json!([{"POSITION": dense}, {"POSITION": sparse}, {"POSITION": viewless}]);
    file.primitive()["extras"] = json!({"targetNames": ["smile", "frown"]});
    file.json["meshes"][0]["weights"] = json!([0, 0.5, 0]);
    file.push("nodes", json!({"mesh": 0, "weights": [1, 0, 0]}));
    file.json["scenes"][0]["nodes"] = json!([0, 1]);

    let model = reload(&file.load().unwrap(), None);
    let targets = &model.meshes[0].morph_targets;
    assert_eq!(targets[0].offsets, [vec3(1., 2., 3.), vec3(4., 5., 6.), vec3(7., 8., 9.)]);
    assert_eq!(targets[1].offsets, [Vec3::ZERO, Vec3::ZERO, vec3(0., 0.5, 0.)]);
    assert_eq!(targets[2].offsets, [Vec3::ZERO; 3]);
    let names: Vec<&str> = model.skeleton.morphs().iter().map(|morph| morph.name.as_str()).collect();
    assert_eq!(names, ["smile", "frown", "body_2", "smile", "frown", "node_1_2"]);
    assert_eq!(model.skeleton.rest_morphs(), [0., 0.5, 0., 1., 0., 0.]);
    assert_eq!(model.meshes[1].morph_targets[0].morph, 3);

    let written = write_glb(&model, None).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&::gltf::Glb::from_slice(&written).unwrap().json).unwrap();
    assert_eq!(json["meshes"][0]["extras"]["targetNames"], json!(["smile", "frown"]));
}

#[test]
fn matrices_that_mirror_or_collapse_keep_their_effect() {
    let scales = [vec3(1., -2., 3.), vec3(-1., -1., -1.), vec3(2., 0., -1.), vec3(0., 0., 3.), Vec3::ZERO];
    for scale in scales {
        let turn = Quat::from_scaled_axis(vec3(0.3, 2.0, -1.0));
        let matrix = Mat4::from_scale_rotation_translation(scale, turn, vec3(1., 2., 3.));
        let mut file = File::triangle();
        file.json["nodes"][0]["matrix"] = json!(matrix.to_cols_array());
        let model = file.load().unwrap();
        assert!(Mat4::from(model.skeleton.joints()[0].rest.to_affine()).abs_diff_eq(matrix, 1e-5), "{scale}");
        assert!(model.warnings.is_empty());
    }
    let mut file = File::triangle();
    file.json["nodes"][0]["matrix"] = json!([1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]);
    assert!(warns(&file.load().unwrap(), "`nodes[0].matrix` has shear"));
}

#[test]
fn strips_and_fans_of_interleaved_quantized_vertices() {
    let mut file = File::triangle();
    let corners = file.normalized(I16, "VEC3", &[0i16, 0, 0, 9, 32767, 0, 0, 9, 0, -32768, 0, 9, 0, 0, 32767, 9]);
    file.json["accessors"][corners]["count"] = 4.into();
    file.json["bufferViews"][corners]["byteStride"] = 8.into();
    file.primitive()["attributes"]["POSITION"] = corners.into();
    for (mode, triangles) in [(5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]])] {
        file.primitive()["mode"] = mode.into();
        let mesh = &file.load().unwrap().meshes[0];
        assert_eq!(mesh.positions, [Vec3::ZERO, Vec3::X, Vec3::NEG_Y, Vec3::Z]);
        assert_eq!(mesh.triangles, triangles);
    }
}

#[test]
fn primitives_that_share_vertices_keep_only_their_own() {
    let mut file = File::triangle();
    let positions = file.floats("VEC3", &[0., 0., 0., 1., 0., 0., 2., 0., 0., 3., 0., 0., 4., 0., 0.]);
    let mut part = |indices: &[u16]| json!({"attributes": {"POSITION": positions}, "indices": file.accessor(U16, "SCALAR", indices)});
    file.json["meshes"][0]["primitives"] = json!([part(&[0, 1, 2]), part(&[4, 1, 3])]);
    let mesh = &file.load().unwrap().meshes[1];
    assert_eq!(mesh.positions, [Vec3::X, 3.0 * Vec3::X, 4.0 * Vec3::X]);
    assert_eq!(mesh.triangles, [[2, 0, 1]]);
}

#[test]
fn eight_influences_without_inverse_binds() {
    let mut file = File::triangle();
    let joints: Vec<usize> = (0..8).map(|x| file.push("nodes", json!({"translation": [x, 0, 0]}))).collect();
    file.json["nodes"][0]["skin"] = file.push("skins", json!({"joints": joints})).into();
    for (set, bones) in [[0u8, 1, 2, 3], [4, 5, 6, 7]].iter().enumerate() {
        file.primitive()["attributes"][format!("JOINTS_{set}")] = file.accessor(U8, "VEC4", &bones.repeat(3)).into();
        file.primitive()["attributes"][format!("WEIGHTS_{set}")] = file.normalized(U8, "VEC4", &[32u8; 12]).into();
    }
    let read = file.load().unwrap();
    // Written from scratch, these bones also need a common root.
    let rewritten = reload(&Model::new(read.skeleton.clone(), read.meshes.clone(), Vec::new()), None);
    assert_eq!(rewritten.skeleton.path(8), "skeleton/node_8");
    for model in [read, rewritten] {
        let (positions, _) = model.meshes[0].deform(&model.skeleton.model_matrices(&model.skeleton.rest_pose()), &[]);
        assert!(positions[1].abs_diff_eq(vec3(3.5, 1., 0.), 1e-6), "{positions:?}");
    }
}

#[test]
fn meshopt_data_is_decoded_and_survives_writing() {
    let read = File::meshopt().load().unwrap();
    for model in [reload(&read, None), read] {
        assert_eq!(model.meshes[0].positions, [1.5 * Vec3::X, 2.5 * Vec3::Y, 3.5 * Vec3::Z]);
        assert_eq!(model.meshes[0].triangles, [[0, 1, 2]]);
        let turn = model.clips[0].tracks[0].sample(1.0);
        assert!(turn.abs_diff_eq(Quat::from_rotation_y(FRAC_PI_2 / 2.0).into(), 1e-4), "{turn}");
    }
    let renamed = File::meshopt().finished().to_string().replace("EXT_meshopt", "KHR_meshopt");
    assert_eq!(Model::from_glb("khr", renamed.as_bytes()).unwrap().meshes[0].positions[0].x, 1.5);
}

#[test]
fn keys_of_every_kind() {
    let mut file = File::triangle();
    file.primitive()["targets"] = json!([{"POSITION": 0}, {"POSITION": 0}]);
    let turns = file.normalized(I8, "VEC4", &[0i8, 0, 0, 127, 0, 0, -128, 0]);
    file.animate(json!({"node": 0, "path": "rotation"}), "STEP", turns);
    // Each key holds both in-tangents, both weights, then both out-tangents.
    let weights = file.floats("SCALAR", &[0., 0., 0., 1., 2., 0., 0., 0., 1., 0., 0., 0.]);
    file.animate(json!({"node": 0, "path": "weights"}), "CUBICSPLINE", weights);

    let model = file.load().unwrap();
    let step = &model.clip("animation_0").unwrap().tracks[0];
    assert_eq!((step.sample(1.9), step.sample(2.0)), (Vec4::W, Vec4::NEG_Z));
    // Halfway, a Hermite spline is the mean of its keys plus an eighth of the span times the difference of its tangents.
    assert_eq!(sample(&model.skeleton, model.clips.last(), 1.0).1, [0.5 + 2.0 * 2.0 / 8.0, 0.5]);
    let error = model.clip("animaton_1").unwrap_err().to_string();
    assert!(error.contains("no clip named `animaton_1`") && error.contains("the model has `animation_1`"), "{error}");
}

#[test]
fn pointers_become_tracks_curves_or_warnings() {
    let mut file = File::triangle();
    file.primitive()["targets"] = json!([{"POSITION": 0}, {"POSITION": 0}]);
    let vectors = file.floats("VEC3", &[0., 0., 0., 2., 4., 6.]);
    let numbers = file.floats("SCALAR", &[0., 1.]);
    let roughness = "/materials/0/pbrMetallicRoughness/roughnessFactor";
    let pointers = [
        ("/nodes/0/translation", vectors),
        ("/nodes/0/weights/1", numbers),
        (roughness, numbers),
        ("/materials/0/emissiveFactor", vectors),
    ];
    for (index, (pointer, output)) in pointers.into_iter().enumerate() {
        let target = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}});
        file.animate(target, "LINEAR", output);
        file.json["animations"][index]["name"] = "take".into();
    }
    let model = file.load().unwrap();
    let targets: Vec<_> =
        model.clips.iter().flat_map(|clip| &clip.tracks).map(|track| track.target().clone()).collect();
    assert_eq!(targets, [TrackTarget::Translation(0), TrackTarget::Morph(1), TrackTarget::Curve(roughness.into())]);
    assert_eq!(model.clip("take_3").unwrap().curve(roughness).unwrap().sample(1.0).x, 0.5);
    assert!(warns(&model, "`animations[3].channels[0]` is not played"));
}

#[test]
fn every_scene_gives_joints_and_the_default_one_gives_meshes() {
    let mut file = File::triangle();
    let other = file.push("nodes", json!({"mesh": 0}));
    file.json["scene"] = file.push("scenes", json!({"nodes": [other]})).into();
    let model = file.load().unwrap();
    assert_eq!(model.skeleton.find("node_1"), Some(1));
    assert_eq!(model.meshes.iter().map(|mesh| mesh.joint).collect::<Vec<_>>(), [other]);
    assert!(warns(&model, "`nodes[0]` is not in the default scene"));
}

#[test]
fn other_files_are_found_sampled_and_embedded() {
    let folder = tempfile::tempdir().unwrap();
    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, 2, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[255, 255, 255, 188, 0, 255]).unwrap();
    std::fs::write(folder.path().join("左 skin.png"), &image).unwrap();
    std::fs::write(folder.path().join("u v.bin"), bytemuck::cast_slice(&[0.25f32, 0., 0.75, 0., -0.25, 0.])).unwrap();

    let mut file = File::triangle();
    let buffer = file.push("buffers", json!({"uri": "u%20v.bin", "byteLength": 24}));
    let view = file.push("bufferViews", json!({"buffer": buffer, "byteLength": 24}));
    let uv = file.push("accessors", json!({"bufferView": view, "componentType": F32, "type": "VEC2", "count": 3}));
    let tint = file.floats("VEC3", &[1., 1., 1., 1., 1., 1., 1., 1., 0.5]);
    *file.primitive() = json!({"attributes": {"POSITION": 0, "TEXCOORD_0": uv, "COLOR_0": tint}, "material": 0});
    file.json["images"] = json!([{"uri": "%E5%B7%A6%20skin.png"}, {"uri": "lost.png"}]);
    file.json["textures"] = json!([{"source": 0}]);
    let surface = json!({"baseColorFactor": [1, 0.5, 0.5, 1], "baseColorTexture": {"index": 0}});
    file.json["materials"] = json!([{"pbrMetallicRoughness": surface}]);

    let mut options = LoadOptions::default();
    let plain = file.load_in(folder.path(), &options).unwrap();
    assert_eq!(plain.meshes[0].colors, [vec3(1., 0.5, 0.5), vec3(1., 0.5, 0.5), vec3(1., 0.5, 0.25)]);
    assert!(warns(&plain, "`images[1].uri` names `lost.png`"));

    // Away from the other files, the GLB has what it needs. 188 is half brightness in sRGB.
    let elsewhere = tempfile::tempdir().unwrap();
    let glb = elsewhere.path().join("no extension");
    std::fs::write(&glb, kinerig::io::write_glb(&plain, None).unwrap()).unwrap();
    options.colors = true;
    let colors = &Model::load(glb, &options).unwrap().meshes[0].colors;
    for (color, expected) in colors.iter().zip([vec3(1., 0.5, 0.5), vec3(0.5, 0., 0.5), vec3(0.5, 0., 0.25)]) {
        assert!(color.abs_diff_eq(expected, 4e-3), "{colors:?}");
    }
}
