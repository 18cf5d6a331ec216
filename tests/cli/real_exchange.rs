//! FBX, BVH and Alembic files against Maya, Blender, three.js and ufbx.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kinerig::glam::Vec3;
use kinerig::io::{LoadOptions, Model, Sequence, SequenceOptions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::data;
use crate::common::gltf::{ask, assert_valid};
use crate::folder::{Folder, frames, load, numbers, project, sample};
use crate::poses::{joints_at, vertices_at};

#[derive(Serialize)]
struct Request {
    file: PathBuf,
    take: String,
    times: Vec<f64>,
}

#[derive(Deserialize)]
struct Answer {
    poses: Vec<Pose>,
    #[serde(default)]
    images: usize,
}

#[derive(Deserialize)]
struct Pose {
    joints: BTreeMap<String, [f32; 3]>,
    #[serde(default)]
    meshes: BTreeMap<String, Vec<[f32; 3]>>,
}

fn blender(folder: &Folder, requests: &[Request]) -> Vec<Answer> {
    folder.write("requests.json", serde_json::to_vec(requests).unwrap());
    let python = std::env::var_os("KINERIG_TEST_PYTHON").unwrap_or("python3".into());
    let script = project("tests/oracles/blender_fbx.py");
    let output = folder.program(python).arg(script).args(["requests.json", "results.json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&folder.bytes("results.json")).unwrap()
}

fn size(points: &[Vec3]) -> f32 {
    points.iter().fold(Vec3::MIN, |a, b| a.max(*b)).distance(points.iter().fold(Vec3::MAX, |a, b| a.min(*b)))
}

/// The largest distance from a point of either set to the nearest of the other.
fn hausdorff(a: &[Vec3], b: &[Vec3]) -> f32 {
    let nearest = |point: &Vec3, all: &[Vec3]| all.iter().map(|other| other.distance(*point)).fold(f32::MAX, f32::min);
    a.iter().map(|point| nearest(point, b)).chain(b.iter().map(|point| nearest(point, a))).fold(0.0, f32::max)
}

#[test]
#[ignore = "needs the test data and the Khronos validator"]
fn mayas_own_meshes_are_matched_as_read_and_as_written() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    let all = Vec::from_iter(data("../fbx/ufbx").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    let stem = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let mut worst = Vec::new();
    // The constraints' scene has neither a take nor OBJ files.
    for fbx in all.iter().filter(|path| path.extension().unwrap() == "fbx" && !stem(path).contains("constraint")) {
        let name = stem(fbx);
        let warnings =
            folder.output(&format!("run none.xml --model % --all-clips --fps 24 -o {name}.glb"), &[fbx]).stderr;
        folder.run_on(&format!("run none.xml --model % --all-clips --fps 24 -o {name}.fbx"), &[fbx]);
        let is_dual = name.contains("dq");
        assert_eq!(String::from_utf8_lossy(&warnings).contains("kinerig helpers"), is_dual, "{name}");
        let [source, as_fbx, as_glb] =
            [fbx, &folder.path(&format!("{name}.fbx")), &folder.path(&format!("{name}.glb"))].map(|path| load(path));
        assert_valid(&[folder.path(&format!("{name}.glb"))]);
        for obj in all.iter().filter(|path| path.extension().unwrap() == "obj") {
            let obj_name = stem(obj);
            let (scene, frame) = obj_name.rsplit_once('_').unwrap();
            if !name.starts_with(scene) {
                continue;
            }
            let mayas = Sequence::load(obj, std::slice::from_ref(obj), &SequenceOptions::default()).unwrap();
            let mayas = Vec::from_iter(mayas.rest().iter().map(|point| *point * 0.01));
            let time = (frame.parse::<f32>().unwrap() - 1.0) / 24.0;
            for model in [&source, &as_fbx].into_iter().chain((!is_dual).then_some(&as_glb)) {
                worst.push((
                    hausdorff(&vertices_at(model, &model.clips[0], time), &mayas) / size(&mayas),
                    obj_name.clone(),
                ));
            }
        }
    }
    worst.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("{} comparisons; the worst: {:?}", worst.len(), &worst[..4]);
    assert!(worst.len() == 2 * (3 * 12 + 2 * 2) && worst[0].0 < 1e-3);

    let old = load(&data("../fbx/ufbx/maya_blend_shape_cube_7100_binary.fbx"));
    assert_eq!((old.clips[0].tracks.len(), old.clips[0].duration()), (2, 119.0 / 24.0));
    assert!((load(&data("../fbx/ozz_run.fbx")).clips[0].duration() - 2.0 / 3.0).abs() < 1e-6);
    // Its take says 120 frames, and has keys on 400.
    assert_eq!(load(&data("mesh-sequences/dem-bones/Bone_Helpers.fbx")).clips[0].duration(), 399.0 / 24.0);
}

/// Where a reader puts the joint of a name in one of the sampled frames.
type Finder<'a> = &'a dyn Fn(usize, &str) -> Option<Vec3>;

/// The largest distance from a JSON bake's joints to those that a reader `found`, in the frames of these `indices`.
fn largest_gap(bake: &Value, indices: &[usize], found: Finder) -> (f32, String) {
    let mut worst = (0.0, String::new());
    for (sample, &index) in indices.iter().enumerate() {
        for (joint, name) in bake["joints"].as_array().unwrap().iter().enumerate() {
            let name = name.as_str().unwrap();
            let ours = Vec3::from_slice(&Vec::from_iter(
                numbers(&frames(bake)[index]["world"][joint]).iter().map(|&x| x as f32),
            ));
            let gap = found(sample, name).unwrap_or_else(|| panic!("no `{name}`")).distance(ours);
            if gap >= worst.0 {
                worst = (gap, format!("`{name}` in frame {index}"));
            }
        }
    }
    worst
}

fn in_three(answer: &Answer, sample: usize, name: &str) -> Option<Vec3> {
    let spelt = name.replace(' ', "_").replace(['[', ']', '.', ':', '/'], "");
    answer.poses[sample].joints.get(&spelt).map(|&position| position.into())
}

#[test]
#[ignore = "needs the test data, Blender's `bpy` and three.js"]
fn a_written_fbx_gives_the_runs_joints_and_skin_in_blender_three_js_and_ufbx() {
    let folder = Folder::new();
    folder.write_rig("none.xml", "");
    folder.write_rig(
        "bulge.xml",
        r#"<joint name="bulge" parent="fore"/><joint name="tip" parent="bulge" translate="0 10cm 0"/>
           <target-scale joint="bulge" scale="vec3(2, 1 + time, 2)" compensate="true"/>
           <target-translate joint="hand" offset="vec3(time * 5cm, 0, 0)"/><output name="Flex X" value="time"/>"#,
    );
    let hero = format!(
        "{} --inputs {} --seconds 3",
        project("graphs/hero.xml").display(),
        project("graphs/hero.csv").display()
    );
    // The run, its model, the name of its take, and how many images it has.
    let runs = [
        (&*hero, folder.path("hero.glb"), "rigged", 0),
        ("bulge.xml --clip Armature|ArmatureAction", sample("textured.fbx"), "Armature|ArmatureAction_rigged", 1),
        ("none.xml --clip Walk --root-joint travel", data("gltf/khronos/Fox.glb"), "Walk_rigged", 1),
        ("none.xml --clip animation_0", data("gltf/khronos/CesiumMan.glb"), "animation_0_rigged", 1),
        ("none.xml --clip Square", data("gltf/khronos/AnimatedMorphCube.glb"), "Square_rigged", 0),
        ("none.xml --clip run --fps 30", data("../fbx/ozz_run.fbx"), "run_rigged", 0),
        ("none.xml --clip hero.glb --take run", data("gltf/valid/White_M_1_Casual.glb"), "run_rigged", 2),
        ("none.xml --clip animation_0", data("gltf/khronos/SimpleSkin.gltf"), "animation_0_rigged", 0),
    ];
    let mut bakes = Vec::new();
    let mut requests = Vec::new();
    for (index, (line, model, take, _)) in runs.iter().enumerate() {
        ["fbx", "json"]
            .iter()
            .for_each(|format| drop(folder.run_on(&format!("run {line} --model % -o {index}.{format}"), &[model])));
        let bake = folder.json(&format!("{index}.json"));
        let indices = [0, 1, 2, 3].map(|part| (frames(&bake).len() - 2) * part / 3);
        let times = indices.iter().map(|&frame| frames(&bake)[frame]["time"].as_f64().unwrap()).collect();
        requests.push(Request { file: folder.path(&format!("{index}.fbx")), take: (*take).to_owned(), times });
        bakes.push((bake, indices));
    }
    let answers = blender(&folder, &requests).into_iter().zip(ask::<Vec<Answer>>("three_joints.mjs", &requests));
    let mut misses = Vec::new();
    for (((request, (bake, indices)), (blender, three)), run) in requests.iter().zip(&bakes).zip(answers).zip(&runs) {
        let written = Model::load(&request.file, &LoadOptions::default()).unwrap();
        assert!(written.warnings.is_empty(), "{:?}", written.warnings);
        assert_eq!(written.clips.len(), load(&run.1).clips.len() + 1);
        let take = written.clip(&request.take).unwrap();
        let by_ufbx = |sample: usize, name: &str| {
            Some(joints_at(&written, take, request.times[sample] as f32)[written.skeleton.find(name)?])
        };
        let by_blender =
            |sample: usize, name: &str| blender.poses[sample].joints.get(name).map(|&position| position.into());
        let by_three = |sample: usize, name: &str| in_three(&three, sample, name);
        let readers: [Finder; 3] = [&by_ufbx, &by_blender, &by_three];
        let gaps = readers.map(|reader| largest_gap(bake, indices, reader));
        let skins = blender.poses.iter().zip(&request.times).map(|(pose, &time)| {
            let theirs = Vec::from_iter(pose.meshes.values().flatten().map(|&point| Vec3::from(point)));
            let ours = vertices_at(&written, take, time as f32);
            let some = Vec::from_iter(ours.iter().copied().step_by(ours.len() / 200 + 1));
            let nearest = |point: &Vec3| theirs.iter().map(|other| other.distance(*point)).fold(f32::MAX, f32::min);
            some.iter().map(nearest).fold(0.0, f32::max)
        });
        let skin = skins.fold(0.0, f32::max);
        println!("{}: joints {gaps:?}, skin {skin}", run.1.display());
        if gaps.iter().any(|gap| gap.0 > 1e-4) || skin > 1e-4 || blender.images != run.3 {
            misses.push(&request.take);
        }
    }
    assert!(misses.is_empty(), "{misses:?}");
}

#[test]
#[ignore = "needs three.js"]
fn a_written_bvh_gives_the_runs_joints_in_three_js() {
    let folder = Folder::new();
    let rig = project("graphs/demo.xml");
    ["bvh", "json"]
        .iter()
        .for_each(|format| drop(folder.run_on(&format!("run % --model hero.glb --clip run -o a.{format}"), &[&rig])));
    let request = Request { file: folder.path("a.bvh"), take: String::new(), times: vec![0.0, 0.5] };
    let answer = ask::<Vec<Answer>>("three_joints.mjs", &[request]).remove(0);
    let gap = largest_gap(&folder.json("a.json"), &[0, 30], &|sample, name| in_three(&answer, sample, name));
    assert!(gap.0 < 1e-5, "{gap:?}");
}

#[test]
#[ignore = "needs the test data and Blender's `bpy`"]
fn an_alembic_cache_has_blenders_frames_and_is_decomposed_in_its_rest_meshs_unit() {
    let folder = Folder::new();
    let [cache, rest] = ["Bone_Anim.abc", "Bone_Geom.fbx"].map(|name| data("mesh-sequences/dem-bones").join(name));
    let sequence = Sequence::load(&cache, &[], &SequenceOptions::default()).unwrap();
    assert_eq!((sequence.frames().len(), sequence.fps()), (400, Some(24.0)));
    let indices = [0, 57, 200, 399];
    let request =
        Request { file: cache.clone(), take: String::new(), times: indices.map(|frame| frame as f64 / 24.0).into() };
    for (pose, frame) in blender(&folder, &[request])[0].poses.iter().zip(indices) {
        let theirs = pose.meshes.values().next().unwrap();
        assert_eq!(theirs.len(), sequence.rest().len());
        assert!(
            theirs.iter().zip(&sequence.frames()[frame]).all(|(&theirs, ours)| ours.distance(theirs.into()) < 1e-5)
        );
    }

    for format in ["glb", "fbx"] {
        folder.run_on(&format!("decompose --rest % % --bones 6 -o out.{format}"), &[&rest, &cache]);
        let written = load(&folder.path(&format!("out.{format}")));
        let in_metres = Vec::from_iter(sequence.frames()[200].iter().map(|point| *point * 0.01));
        let gap = hausdorff(&vertices_at(&written, &written.clips[0], 200.0 / 24.0), &in_metres);
        assert!(gap < 0.02 * size(&in_metres), "{format}: {gap}");
    }
}

#[test]
#[ignore = "needs the Khronos validator"]
fn glbs_from_awkward_models_are_valid() {
    let folder = Folder::new();
    let mut files = Vec::new();
    for name in ["textured.fbx", "shared_mesh_two_skins.glb", "draco.glb"] {
        folder.run_on(
            &format!("helpers --model % --target dual-quaternion --count 2 --poses 20 -o {name}"),
            &[&sample(name)],
        );
        files.push(folder.path(name).join("model.glb"));
    }
    folder.run_on("run % --model hero.glb --embed --seconds 0.5 -o embedded.glb", &[&project("graphs/hero.xml")]);
    folder.run_on(
        "run % --model hero.glb --all-clips --fps 10 --root-joint root -o all.glb",
        &[&project("graphs/demo.xml")],
    );
    folder.write_rig("none.xml", "");
    folder.run_on("run none.xml --model % --all-clips --root-joint motion -o added.glb", &[&sample("loop24.glb")]);
    files.extend(["embedded.glb", "all.glb", "added.glb"].map(|name| folder.path(name)));
    assert_valid(&files);
}
