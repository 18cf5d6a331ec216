//! Models and sound from other tools, and FBX files for them.

use kinerig::glam::{Vec2, Vec3};
use kinerig::io::{LoadOptions, Model, Sequence, SequenceOptions};
use kinerig::{BindOptions, Document, Instance, Rig};

use crate::common::gltf::chunks;
use crate::folder::{Folder, frames, joint, load, numbers, project, sample};
use crate::poses::vertices_at;
use crate::speech::{noise, wav};

/// The UV at each triangle's corner of a GLB, with the corner's position and the bytes of its colour texture. It is read
/// by the `gltf` crate.
fn textured_corners(glb: &[u8]) -> Vec<([i32; 3], [i32; 2], Vec<u8>)> {
    let file = gltf::Gltf::from_slice(glb).unwrap();
    let blob = file.blob.as_deref().unwrap();
    let mut corners = Vec::new();
    for primitive in file.meshes().flat_map(|mesh| mesh.primitives()) {
        let texture = primitive.material().pbr_metallic_roughness().base_color_texture().unwrap().texture();
        let gltf::image::Source::View { view, .. } = texture.source().source() else { panic!("it is not embedded") };
        let reader = primitive.reader(|_| Some(blob));
        let positions = Vec::from_iter(reader.read_positions().unwrap());
        let uvs = Vec::from_iter(reader.read_tex_coords(0).unwrap().into_f32());
        for vertex in reader.read_indices().unwrap().into_u32().map(|index| index as usize) {
            let [position, uv] = [Vec3::from(positions[vertex]), Vec2::from(uvs[vertex]).extend(0.0)]
                .map(|v| (v * 1e3).round().as_ivec3());
            corners.push((position.to_array(), [uv.x, uv.y], blob[view.offset()..][..view.length()].to_vec()));
        }
    }
    corners.sort();
    corners
}

#[test]
fn an_fbxs_uvs_materials_and_textures_survive_each_way_through() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    folder.write("source.fbx", std::fs::read(sample("textured.fbx")).unwrap());
    folder.run("helpers --model source.fbx --target dual-quaternion --count 1 --poses 20 -o made");
    for (from, to) in [("source.fbx", "a.glb"), ("made/model.fbx", "b.glb"), ("a.glb", "c.fbx"), ("c.fbx", "c.glb")] {
        folder.run(&format!("run none.xml --model {from} --seconds 0 -o {to}"));
    }
    let corners = textured_corners(&folder.bytes("a.glb"));
    assert!(corners.len() == 3 * 156 && corners.iter().all(|corner| corner.2.starts_with(b"\x89PNG")));
    // Blender finds 432 corners in the upper half of the image, which in glTF has v below a half.
    assert_eq!(corners.iter().filter(|corner| corner.1[1] <= 500).count(), 432);
    assert!(
        textured_corners(&folder.bytes("made/model.glb")) == corners
            && textured_corners(&folder.bytes("b.glb")) == corners
    );
    let uvs = |corners: &[([i32; 3], [i32; 2], Vec<u8>)]| {
        std::collections::BTreeSet::from_iter(corners.iter().map(|own| (own.1, own.2.clone())))
    };
    assert!(uvs(&textured_corners(&folder.bytes("c.glb"))) == uvs(&corners));
    let (json, _) = chunks(&folder.bytes("c.glb"));
    assert_eq!([&json["materials"][0]["name"], &json["materials"][1]["name"]], ["Skin", "Cloth"]);
}

#[test]
fn a_texture_beside_an_fbx_is_embedded_and_one_elsewhere_or_of_another_kind_is_not() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    let mut fbx = std::fs::read(sample("textured.fbx")).unwrap();
    let find = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).position(|window| window == part);
    let start = find(&fbx, b"\x89PNG").unwrap();
    let png = fbx[start..find(&fbx, b"IEND").unwrap() + 8].to_vec();
    let content = find(&fbx, b"Content").unwrap();
    fbx[content..][..7].copy_from_slice(b"Ignored");
    while let Some(at) = find(&fbx, b"textured.fbm/") {
        fbx[at..][..13].copy_from_slice(b"../012345678/");
    }
    folder.write("model/a.fbx", &fbx);
    folder.write("012345678/skin.png", &png);
    let has = |flags: &str, bytes: &[u8]| {
        let report = |format: &str| {
            folder.report(&format!("run none.xml --model model/a.fbx --seconds 0 {flags} -o a.{format}"))
        };
        let results = ["glb", "fbx"].map(|format| {
            (report(format)["diagnostics"].to_string(), find(&folder.bytes(&format!("a.{format}")), bytes).is_some())
        });
        assert!(
            results
                .iter()
                .all(|(warnings, is_there)| warnings.contains("skin.png") != *is_there && *is_there == results[0].1)
        );
        results[0].1
    };
    assert!(!has("", &png) && has("--allow-folder 012345678", &png));
    folder.write("model/textures/skin.png", "a private note");
    assert!(!has("", b"a private note"));
    folder.write("model/textures/skin.png", &png);
    assert!(has("", &png));

    folder.write(
        "jobs.xml",
        r#"<batch version="1"><run rig="none.xml" model="model/a.fbx" seconds="0" output="job.fbx"/></batch>"#,
    );
    let status = || folder.report("batch jobs.xml")["jobs"][0]["status"].clone();
    assert_eq!([status(), status()], ["done", "skipped"]);
    folder.write("model/textures/skin.png", [&png[..], &[0]].concat());
    assert_eq!(status(), "done");
}

#[test]
fn a_scaled_prop_does_not_change_a_blender_files_unit_here_or_in_the_fbx_written_from_it() {
    let folder = Folder::new();
    folder.write_rig("twist.xml", r#"<joint name="twist" parent="fore" translate="0 12cm 0"/>"#);
    folder.write_rig("none.xml", "");
    folder.run_on("run none.xml --model % --seconds 0 -o again.fbx", &[&sample("with_prop.fbx")]);
    for model in [sample("with_prop.fbx"), folder.path("again.fbx")] {
        folder.run_on("run twist.xml --model % --seconds 0 -o a.json", &[&model]);
        let bake = folder.json("a.json");
        let [twist, fore] = ["twist", "fore"].map(|name| numbers(&frames(&bake)[0]["world"][joint(&bake, name)])[1]);
        assert!((twist - fore - 0.12).abs() < 1e-6, "{twist} {fore}");
    }
}

#[test]
fn a_rig_binds_to_the_compensators_that_an_engines_loader_keeps() {
    let text = r#"<rig version="2"><input name="size" default="3"/>
        <joint name="bulge" parent="fore"/><joint name="tip" parent="bulge" translate="0 10cm 0"/>
        <target-scale joint="bulge" scale="vec3(size, 2, size)" compensate="true"/>
        <target-translate joint="tip" offset="1cm 0 0"/><target-bend-roll joint="tip" aim="+y" roll="30deg"/>
        <joint name="follower" parent="upper"/><constraint-parent joint="follower" keep-offset="false"><from joint="tip"/></constraint-parent></rig>"#;
    let [with_nodes, with_flag] = ["compensator_without_extras.glb", "loop24.glb"].map(|name| {
        let model = load(&sample(name));
        let rig =
            Rig::bind(&Document::parse("rig.xml", text).unwrap(), &model.skeleton, &BindOptions::default()).unwrap();
        let mut character = Instance::new(&rig);
        let mut pose = model.skeleton.rest_pose();
        model.clips.last().unwrap().sample(0.3, &mut pose, &mut []);
        character.evaluate(0.0, &pose).unwrap();
        assert_eq!(rig.skeleton().joints().iter().any(|joint| joint.compensated), name == "loop24.glb");
        let matrices = rig.skeleton().model_matrices(character.local_pose());
        let [fore, tip, follower] =
            ["fore", "tip", "follower"].map(|name| matrices[rig.skeleton().find(name).unwrap()]);
        assert!(follower.abs_diff_eq(tip, 1e-5));
        fore.inverse() * tip
    });
    let expected = kinerig::glam::Affine3A::from_rotation_translation(
        kinerig::glam::Quat::from_rotation_y(30f32.to_radians()),
        Vec3::new(0.03, 0.2, 0.0),
    );
    assert!(with_nodes.abs_diff_eq(expected, 1e-5) && with_flag.abs_diff_eq(expected, 1e-5), "{with_nodes}");
}

#[test]
fn a_mesh_that_two_skins_share_keeps_its_place_on_each_through_helpers() {
    let folder = Folder::new();
    folder.run_on(
        "helpers --model % --target dual-quaternion --count 2 --poses 20 -o made",
        &[&sample("shared_mesh_two_skins.glb")],
    );
    let [before, after] = [sample("shared_mesh_two_skins.glb"), folder.path("made/model.glb")].map(|path| {
        let model = load(&path);
        vertices_at(&model, &kinerig::anim::Clip::new("rest", Vec::new()), 0.0)
    });
    assert!(before.len() == 352 && before.iter().zip(after).all(|(before, after)| before.distance(after) < 1e-4));
}

#[test]
fn a_draco_mesh_is_its_plain_twin_within_the_rounding() {
    let [plain, draco] = ["loop24.glb", "draco.glb"].map(|name| load(&sample(name)));
    assert_eq!(draco.meshes[0].triangles.len(), plain.meshes[0].triangles.len());
    let [plain, draco] = [plain, draco].map(|model| vertices_at(&model, &model.clips[0], 0.5));
    assert!(draco.iter().all(|point| plain.iter().any(|other| other.distance(*point) < 1e-3)));
}

#[test]
fn an_alembic_mesh_follows_its_transforms_and_faces_outwards() {
    // In Blender, with Z up: a square that stretches along x, 2 m up a pole that makes a quarter turn.
    let sequence = Sequence::load(&sample("flag.abc"), &[], &SequenceOptions::default()).unwrap();
    assert_eq!((sequence.frames().len(), sequence.fps()), (5, Some(24.0)));
    for (frame, found) in sequence.frames().iter().enumerate() {
        let (share, angle) = (frame as f32 / 4.0, frame as f32 * std::f32::consts::PI / 8.0);
        let expected = Vec3::new((1.0 + share) * angle.cos(), 3.0, -(1.0 + share) * angle.sin());
        assert!(found[2].distance(expected) < 1e-5, "{frame}: {}", found[2]);
    }
    for [a, b, c] in sequence.triangles().iter().map(|triangle| triangle.map(|vertex| sequence.rest()[vertex as usize]))
    {
        assert!((b - a).cross(c - a).abs_diff_eq(Vec3::Z, 1e-5));
    }
    let folder = Folder::new();
    folder.write("cut.abc", &std::fs::read(sample("flag.abc")).unwrap()[..3000]);
    folder.refuses("decompose --rest cut.abc --bones 1 -o a.glb", &["cut.abc", "cut off"]);
    folder.write("old.abc", b"\x89HDF\r\n\x1a\n");
    folder.refuses("decompose --rest old.abc --bones 1 -o a.glb", &["old.abc", "HDF5", "Ogawa"]);
}

#[test]
fn a_decomposed_fbx_has_the_size_and_the_textures_that_a_run_writes() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    // This is in centimetres.
    folder.run_on("run none.xml --model % --all-clips -o a.glb", &[&sample("textured.fbx")]);
    folder.run("run none.xml --model a.glb --all-clips -o source.fbx");
    let source = load(&folder.path("a.glb"));
    for name in ["b.glb", "b.fbx"] {
        folder.run(&format!("decompose --rest source.fbx --bones 4 -o {name}"));
        let [found, expected] =
            [&load(&folder.path(name)), &source].map(|model| vertices_at(model, &model.clips[0], 0.5));
        assert!(found.iter().all(|point| expected.iter().any(|other| other.distance(*point) < 0.01)), "{name}");
    }
    let mut options = LoadOptions::default();
    options.colors = true;
    let colors = &Model::load(folder.path("b.fbx"), &options).unwrap().meshes[0].colors;
    assert!(colors.iter().any(|color| *color != colors[0]));
}

#[test]
fn an_obj_may_have_any_bytes_in_its_comments_and_continue_its_lines() {
    let folder = Folder::new();
    let variants: [&[u8]; 3] = [
        b"# ge\xe4ndert\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
        b"v 0 0 0\r\nv 1 \\\r\n0 0\r\nv 0 1 0\r\nf 1\\\r\n 2 \\\r\n 3\r\n",
        b"g \x95\x5c\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3",
    ];
    for bytes in variants {
        folder.write("a.obj", bytes);
        let sequence =
            Sequence::load(&folder.path("a.obj"), &[folder.path("a.obj")], &SequenceOptions::default()).unwrap();
        assert_eq!((sequence.rest(), sequence.triangles()), (&[Vec3::ZERO, Vec3::X, Vec3::Y][..], &[[0, 1, 2]][..]));
    }
}

#[test]
fn an_rf64_is_its_wav_and_an_opus_has_the_length_of_its_own() {
    let folder = Folder::new();
    let plain = wav(noise(16_000).zip(0..).map(|(x, index)| x * (index as f32 * 6e-4).sin().powi(2)));
    let sizes = [0u64, 32_000, 16_000].map(u64::to_le_bytes).concat();
    let long = [
        b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0",
        &sizes[..],
        &[0; 4],
        &plain[12..40],
        &[0xff; 4],
        &plain[44..],
        b"LIST\x04\0\0\0INFO",
    ]
    .concat();
    folder.write("plain.wav", &plain);
    folder.write("long.wav", &long);
    ["plain", "long"].iter().for_each(|name| drop(folder.run(&format!("speech {name}.wav -o {name}.json"))));
    assert_eq!(folder.json("long.json"), folder.json("plain.json"));
    folder.write("cut.wav", &long[..20_000]);
    folder.refuses("speech cut.wav -o cut.json", &["cut.wav", "cut off"]);

    let [opus, master] =
        [sample("hum.opus"), project("tests/stored/v1/hum.wav")].map(|path| folder.run_on("inspect %", &[&path]));
    assert!(opus.contains("audio of 1.20 s") && master.contains("audio of 1.20 s"), "{opus}");
}

#[test]
fn a_frame_time_that_is_a_rate_is_refused_with_the_likely_value() {
    let folder = Folder::new();
    let bvh = std::fs::read_to_string(project("tests/stored/v1/body.bvh")).unwrap();
    let time = bvh.lines().find(|line| line.starts_with("Frame Time")).unwrap();
    folder.write("slow.bvh", bvh.replace(time, "Frame Time: 120"));
    folder.refuses("motion build slow.bvh -o a.kmdb", &["`frame_seconds` limit", "Frame Time: 0.008333"]);
}

#[test]
fn numbers_in_the_wrong_unit_are_named_and_flags_may_have_capitals() {
    let folder = Folder::new();
    let check = |body: &str| {
        folder.write_rig("rig.xml", &format!(r#"<input name="effort"/><joint name="own" parent="hand.L"/>{body}"#));
        let output = folder.output("check rig.xml --model hero.glb --strict", &[]);
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let faults = [
        (r#"<target-bend-roll joint="own" roll="30 * effort"/>"#, "`30deg`"),
        (r#"<joint name="far" parent="hand.L" translate="0 12 0"/>"#, "`12cm`"),
        (r#"<target-translate joint="own" offset="vec3(0.1, 8 * effort, 0)"/>"#, "`8cm`"),
        (r#"<dynamics><chain root="ponytail1" radius="9"/></dynamics>"#, "`9cm`"),
        (r#"<smooth id="s" x="effort" half-life="80"/><output name="o" value="s"/>"#, "`80ms`"),
        (r#"<joint name="far" parent="hand.L" translate="0 12,5cm 0"/>"#, "`12,5cm` has a decimal comma"),
    ];
    for (body, cause) in faults {
        let (passes, message) = check(body);
        assert!(!passes && message.contains(cause), "{body}: {message}");
    }
    let sound = r#"<input name="on" type="bool" default="True"/><joint name="far" parent="hand.L" translate="0 12m 0.12"/>
        <target-scale joint="own" scale="on ? vec3(2, 2, 2) : vec3(1, 1, 1)" compensate="TRUE"/>
        <look-at target="0 2 40"><bone joint="head"/></look-at>"#;
    let (passes, message) = check(sound);
    assert!(passes, "{message}");
}
