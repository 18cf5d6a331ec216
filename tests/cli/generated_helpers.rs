//! Generated helpers on motion that they were not fitted to, measured on the files that the command writes.

use std::path::Path;

use kinerig::anim::{Body, Clip, Influence, RetargetOptions, Skeleton, retarget};
use kinerig::glam::{Quat, Vec3};
use kinerig::io::{Model, write_glb};
use kinerig::{Document, Instance, Rig, Transform};

use crate::common::data;
use crate::folder::{Folder, load};

/// A model, the same with dual-quaternion skinning, and what `helpers` wrote to `out`.
struct Helped {
    plain: Model,
    goal: Model,
    helped: Model,
    rig: Rig,
}

/// The sum of squared distances, and the largest of them.
#[derive(Clone, Copy, Default)]
struct Error {
    sum: f64,
    worst: f32,
}

impl Helped {
    fn new(folder: &Folder, source: &Path) -> Self {
        let plain = load(source);
        let mut goal = plain.clone();
        for mesh in &mut goal.meshes {
            mesh.skin.iter_mut().for_each(|skin| skin.dual_quaternion = vec![1.0; mesh.positions.len()]);
        }
        let helped = load(&folder.path("out/model.glb"));
        let document = Document::parse("rig.xml", &folder.text("out/rig.xml")).unwrap();
        let rig = Rig::bind(&document, &helped.skeleton, &Default::default()).unwrap();
        Self { plain, goal, helped, rig }
    }

    /// The rig's result for a pose of the plain model.
    fn rigged(&self, pose: &[Transform]) -> Vec<Transform> {
        let mut whole = self.helped.skeleton.rest_pose();
        for (joint, &local) in self.plain.skeleton.joints().iter().zip(pose) {
            whole[self.helped.skeleton.find(&joint.name).unwrap()] = local;
        }
        let mut character = Instance::new(&self.rig);
        character.evaluate(0.0, &whole).unwrap();
        character.local_pose().to_vec()
    }

    /// The helpers' RMS and worst error over all vertices, as shares of plain skinning's.
    fn shares(&self, poses: &[Vec<Transform>]) -> [f32; 2] {
        let mut errors = [Error::default(); 2];
        for pose in poses {
            let goal = vertices(&self.goal, pose);
            let both = [vertices(&self.plain, pose), vertices(&self.helped, &self.rigged(pose))];
            for (error, found) in errors.iter_mut().zip(both) {
                for vertex in 0..goal.len() {
                    let squared = found[vertex].distance_squared(goal[vertex]);
                    *error = Error { sum: error.sum + f64::from(squared), worst: error.worst.max(squared) };
                }
            }
        }
        [(errors[1].sum / errors[0].sum).sqrt() as f32, (errors[1].worst / errors[0].worst).sqrt()]
    }

    fn shares_on(&self, clip: &Clip) -> [f32; 2] {
        let sample = |index: u8| {
            let mut pose = self.plain.skeleton.rest_pose();
            clip.sample(clip.duration() * (f32::from(index) + 0.5) / 6.0, &mut pose, &mut []);
            pose
        };
        self.shares(&Vec::from_iter((0..6).map(sample)))
    }

    /// The rest pose with one joint turned about an axis of model space.
    fn turned(&self, joint: &str, turn: Quat) -> Vec<Transform> {
        let skeleton = &self.plain.skeleton;
        let joint = skeleton.find(joint).unwrap();
        let mut pose = skeleton.rest_pose();
        let own = skeleton.model_rotations(&pose)[joint];
        pose[joint] = pose[joint].with_rotation(pose[joint].rotation() * own.inverse() * turn * own);
        pose
    }
}

fn vertices(model: &Model, pose: &[Transform]) -> Vec<Vec3> {
    let matrices = model.skeleton.model_matrices(pose);
    model.meshes.iter().flat_map(|mesh| mesh.deform(&matrices, &[]).0).collect()
}

/// Writes the embedded character as `bare.glb`, with no clips.
fn write_bare(folder: &Folder) {
    let hero = load(&folder.path("hero.glb"));
    folder.write("bare.glb", write_glb(&Model::new(hero.skeleton, hero.meshes, Vec::new()), None).unwrap());
}

#[test]
fn a_symmetric_model_gets_mirrored_helpers_that_are_named_for_their_place_and_stay_in_bounds() {
    let folder = Folder::new();
    write_bare(&folder);
    let report = folder.report("helpers --model bare.glb --count 6 --poses 120 --rounds 3 -o out");
    let made = Helped::new(&folder, &folder.path("bare.glb"));
    let skeleton = &made.helped.skeleton;
    let names = Vec::from_iter(report["helpers"].as_array().unwrap().iter().map(|own| own["name"].as_str().unwrap()));
    assert!(names.len() == 6 && names.contains(&"shoulder.L.1") && names.contains(&"shoulder.R.1"), "{names:?}");
    let parts = |model: &Model| {
        let body = Body::of(&model.skeleton);
        Vec::from_iter(body.parts().map(|(part, joint)| (part, model.skeleton.joints()[joint].name.clone())))
    };
    assert_eq!(parts(&made.helped), parts(&made.plain));

    let mirror = Vec3::new(-1.0, 1.0, 1.0);
    let rest = skeleton.model_matrices(&skeleton.rest_pose());
    let turn = Vec3::new(0.5, -0.6, -0.9);
    for bone in ["upper_arm", "forearm", "thigh", "shin"] {
        let [left, right] = [("L", turn), ("R", -turn * mirror)].map(|(side, turn)| {
            skeleton.model_matrices(&made.rigged(&made.turned(&format!("{bone}.{side}"), Quat::from_scaled_axis(turn))))
        });
        for name in &names {
            let own = skeleton.find(name).unwrap();
            let twin = skeleton.find(&name.replace(".L.", ".r.").replace(".R.", ".L.").replace(".r.", ".R.")).unwrap();
            for point in Vec3::AXES {
                let moved = (left[own] * rest[own].inverse()).transform_point3(point);
                let image = (right[twin] * rest[twin].inverse()).transform_point3(point * mirror);
                assert!(image.abs_diff_eq(moved * mirror, 1e-3), "{name} with {bone}: {moved} and {image}");
            }
        }
    }

    for axis in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z] {
        let pose = made.turned("upper_arm.L", Quat::from_axis_angle(axis, 175f32.to_radians()));
        assert!(made.rigged(&pose).iter().all(|local| local.scale().max_element() < 2.5));
        let [_, worst] = made.shares(&[pose]);
        assert!(worst <= 1.2, "about {axis}: {worst}");
    }
}

#[test]
fn a_clip_from_another_file_is_fitted_on_unless_it_is_held_out() {
    let folder = Folder::new();
    write_bare(&folder);
    folder.write_rig("none.xml", "");
    folder.run("run none.xml --model hero.glb --clip range_of_motion --fps 5 -o take.bvh");
    let errors = |flags: &str| {
        let report = folder.report(&format!("helpers --model bare.glb --count 0 --poses 40 -o out {flags}"));
        (report["held_out_clips"].clone(), report["training"]["plain"]["rms"].as_f64().unwrap())
    };
    let (_, built_in) = errors("");
    let (none, with_clip) = errors("--clip take.bvh");
    folder.run("run none.xml --model bare.glb --seconds 0.05 -o still.glb");
    let still = folder.report("helpers --model still.glb --count 0 --poses 40 -o out");
    assert!((still["training"]["plain"]["rms"].as_f64().unwrap() / built_in - 1.0).abs() < 1e-3);
    assert!(none == serde_json::json!([]) && with_clip != built_in);
    assert_eq!(errors("--clip take.bvh --hold-out take").0, serde_json::json!(["take"]));
    folder.refuses("helpers --model bare.glb --clip missing.bvh -o other", &["missing.bvh"]);
}

/// Writes the embedded character as `stray.glb`, with a fifth of the left foot's weight on the root. Gives the number
/// of those vertices.
fn write_stray(folder: &Folder) -> usize {
    let mut model = load(&folder.path("hero.glb"));
    let [root, foot] = ["root", "foot.L"].map(|name| model.skeleton.find(name).unwrap());
    let skin = model.meshes.iter_mut().find_map(|mesh| mesh.skin.as_mut()).unwrap();
    let [root_bone, foot_bone] =
        [root, foot].map(|joint| skin.joints.iter().position(|&own| own == joint).unwrap() as u32);
    let mut count = 0;
    for influences in skin.influences.chunks_mut(skin.influences_per_vertex) {
        if influences[0].bone == foot_bone && influences[influences.len() - 1].weight == 0.0 {
            influences.iter_mut().for_each(|own| own.weight *= 0.8);
            influences[influences.len() - 1] = Influence { bone: root_bone, weight: 0.2 };
            count += 1;
        }
    }
    folder.write("stray.glb", write_glb(&Model::new(model.skeleton, model.meshes, Vec::new()), None).unwrap());
    count
}

#[test]
fn a_stray_weight_on_the_root_is_named_by_helpers_and_removed_by_setup() {
    let folder = Folder::new();
    let count = write_stray(&folder);
    // How far the skin lags when the hips travel a metre.
    let lag = |file: &str| {
        let model = load(&folder.path(file));
        let hips = model.skeleton.find("hips").unwrap();
        let mut pose = model.skeleton.rest_pose();
        let before = vertices(&model, &pose);
        pose[hips] = pose[hips].with_translation(pose[hips].translation() + Vec3::X);
        let lags = before.iter().zip(vertices(&model, &pose)).map(|(before, after)| 1.0 - before.distance(after));
        (100.0 * lags.fold(0.0, f32::max)).round()
    };
    assert!(count > 0);
    let report = folder.report("helpers --model stray.glb --count 0 --poses 20 -o out");
    assert_eq!((&report["root_weighted_vertices"], lag("out/model.glb")), (&count.into(), 20.0));
    folder.run("setup --model stray.glb -o me");
    assert_eq!(lag("me/model.glb"), 0.0);
}

#[test]
fn skin_with_weight_on_the_root_follows_dual_quaternions_however_far_the_body_travels_and_turns() {
    let folder = Folder::new();
    write_stray(&folder);
    let mut model = load(&folder.path("stray.glb"));
    let mut joints = model.skeleton.joints().to_vec();
    let root = model.skeleton.find("root").unwrap();
    joints[root].rest =
        joints[root].rest.with_rotation(Quat::from_rotation_y(1.0)).with_scale(Vec3::new(-2.0, 2.0, 2.0));
    model.skeleton = Skeleton::new(joints, model.skeleton.morphs().to_vec()).unwrap();
    folder.write("mirrored.glb", write_glb(&Model::new(model.skeleton, model.meshes, Vec::new()), None).unwrap());

    for file in ["stray.glb", "mirrored.glb"] {
        let report = folder.report(&format!("helpers --model {file} --count 4 --poses 40 --rounds 1 -o out"));
        assert_eq!((report["helpers"].as_array().unwrap().len(), &report["helpers"][0]["parent"]), (4, &"root".into()));
        assert_eq!(report["faulty"], serde_json::json!([]));
        let made = Helped::new(&folder, &folder.path(file));
        let hips = made.plain.skeleton.find("hips").unwrap();
        let pose = |degrees: f32, metres: f32| {
            let mut pose = made.turned("hips", Quat::from_rotation_y(degrees.to_radians()));
            pose[hips] = pose[hips].with_translation(pose[hips].translation() + Vec3::new(0.6, 0.1, 0.8) * metres);
            pose
        };
        // The audit finds spikes where a whole foot has this much weight on the root, so the helper gives up a quarter.
        for (degrees, metres) in [(30.0, 2.0), (-90.0, 5.0), (160.0, 3.0), (220.0, 40.0)] {
            let [rms, worst] = made.shares(&[pose(degrees, metres)]);
            assert!(rms < 0.3 && worst < 0.3, "{file} at {degrees}°: {rms}, {worst}");
        }
        // Dual quaternions jump by over a metre here.
        let [before, after] = [179.99, 180.01].map(|degrees| vertices(&made.helped, &made.rigged(&pose(degrees, 3.0))));
        assert!(before.iter().zip(after).all(|(before, after)| before.distance(after) < 0.01));
    }

    for flags in ["--lock-bone root", "--target delta-mush"] {
        let report =
            folder.report(&format!("helpers --model stray.glb --count 4 --poses 20 --rounds 1 -o out {flags}"));
        assert!(report["helpers"].as_array().unwrap().iter().all(|helper| helper["keys"] != 0), "{flags}");
    }
}

/// Fits 16 helpers with no clips, audits them, and gives the mean share of plain skinning's error that they leave.
fn fit_and_try_on_captures(folder: &Folder, model: &Path) -> f32 {
    let accad = ["A1_Stand", "A3_SwingArms", "A5_PickUpBox", "A7_Crouch", "A11_CrawlForward", "B3_Walk", "C03_Run"];
    let accad = accad.map(|name| format!("locomotion/accad-male1/Male1_{name}.bvh"));
    let others = ["../fbx/o3de/RunPivotTurn1.fbx", "bvh/cmu1_jumping_jacks.bvh", "bvh/fair1_dab.bvh"];
    folder.run_on("helpers --model % --count 16 --threads 2 -o out", &[model]);
    folder.run("audit out/rig.xml --model out/model.glb");
    let made = Helped::new(folder, model);
    let mut sum = 0.0;
    for name in accad.iter().map(String::as_str).chain(others) {
        let capture = load(&data(name));
        let options = RetargetOptions::default();
        let clip = retarget(&capture.clips[0], capture.character(), made.plain.character(), &options).unwrap().clip;
        let [rms, worst] = made.shares_on(&clip);
        println!("{model:?} on {name}: {rms:.2} of the error, and {worst:.2} of the worst");
        assert!(rms <= 0.6 && worst <= 1.2, "{model:?} on {name}: {rms}, {worst}");
        sum += rms;
    }
    sum / (accad.len() + others.len()) as f32
}

#[test]
#[ignore = "needs the test data"]
fn helpers_that_are_fitted_with_no_clips_pass_the_audit_and_hold_on_captures() {
    let humans = ["female", "male", "bunny", "sintel"].map(|name| format!("gltf/mesh2motion/human-{name}.glb"));
    for file in humans.iter().map(String::as_str).chain(["gltf/valid/White_M_1_Casual.glb"]) {
        let mean = fit_and_try_on_captures(&Folder::new(), &data(file));
        assert!(mean <= 0.4, "{file}: {mean}");
    }
}

/// The membrane of its wings lies between fingers that are several joints apart.
#[test]
#[ignore = "needs the test data"]
fn a_dragons_helpers_pass_the_audit_and_gain_on_the_clip_that_is_held_out() {
    let folder = Folder::new();
    let file = data("gltf/mesh2motion/dragon-animations.glb");
    folder.run_on("helpers --model % --hold-out Idle --threads 2 -o out", &[&file]);
    folder.run("audit out/rig.xml --model out/model.glb");
    let made = Helped::new(&folder, &file);
    let [rms, worst] = made.shares_on(made.plain.clip("Idle").unwrap());
    assert!(rms <= 0.85 && worst <= 1.0, "{rms}, {worst}");
}
