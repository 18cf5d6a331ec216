//! Whole rigs on the Quaternius character, in all of its clips.

use std::path::{Path, PathBuf};

use kinerig::glam::{Affine3A, Vec3};
use kinerig::io::{LoadOptions, Model};
use kinerig::{BindOptions, Document, Instance, Rig, Transform};

use crate::common::data;
use crate::common::gltf::{assert_valid, largest_gaps};
use crate::folder::Folder;

fn quaternius() -> (PathBuf, Model) {
    let path = data("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf");
    let model = Model::load(&path, &LoadOptions::default()).unwrap();
    assert_eq!(model.clips.len(), 46);
    (path, model)
}

fn instance(text: &str, model: &Model) -> Instance {
    let document = Document::parse("rig.xml", text).unwrap();
    Instance::new(&Rig::bind(&document, &model.skeleton, &BindOptions::default()).unwrap())
}

/// Ten poses a second of every clip.
fn poses(model: &Model) -> impl Iterator<Item = Vec<Transform>> {
    model.clips.iter().flat_map(move |clip| {
        (0..=(clip.duration() * 10.0) as usize).map(move |frame| {
            let mut pose = model.skeleton.rest_pose();
            clip.sample(frame as f32 / 10.0, &mut pose, &mut []);
            pose
        })
    })
}

fn matrices(character: &mut Instance, pose: &[Transform]) -> Vec<Affine3A> {
    character.evaluate(0.0, pose).unwrap();
    character.rig().skeleton().model_matrices(character.local_pose())
}

#[test]
#[ignore = "needs the test data, three.js and the Khronos validator"]
fn the_example_arm_is_valid_in_every_clip_and_three_js_reads_our_positions() {
    let folder = Folder::new();
    let (path, model) = quaternius();
    let rig = data("../examples/arm.xml");
    let bake = |name: &str, format: &str| {
        folder.run_on(&format!("run % --model % --clip % -o {name}.{format}"), &[&rig, &path, Path::new(name)]);
        folder.path(&format!("{name}.{format}"))
    };
    let bakes: Vec<_> = model.clips.iter().map(|clip| (bake(&clip.name, "glb"), bake(&clip.name, "json"))).collect();
    assert_valid(&bakes.iter().map(|(glb, _)| glb).collect::<Vec<_>>());
    let worst = bakes.chunks(8).flat_map(largest_gaps).fold(0.0, f64::max);
    println!("three.js is within {:.5} mm", worst * 1000.0);
    assert!(worst < 1e-5);
}

#[test]
#[ignore = "needs the test data"]
fn a_joint_stuck_to_the_shoulder_stays_on_its_skinned_point() {
    let folder = Folder::new();
    let (path, model) = quaternius();
    let mesh = model.meshes.iter().max_by_key(|mesh| mesh.positions.len()).unwrap();
    let rest = model.skeleton.model_matrices(&model.skeleton.rest_pose());
    let shoulder = Vec3::from(rest[model.skeleton.find("DEF-upper_arm.L").unwrap()].translation);
    let centre = |skin: &[Vec3], triangle: &[u32; 3]| triangle.iter().map(|&v| skin[v as usize]).sum::<Vec3>() / 3.0;
    let at_rest = mesh.deform(&rest, &[]).0;
    let distance = |triangle| centre(&at_rest, triangle).distance(shoulder + Vec3::Y * 0.1);
    let triangle = mesh.triangles.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
    let point = kinerig::Value::Vec3(centre(&at_rest, triangle));
    let body = format!(r#"<joint name="pin" parent="DEF-hips"/><constraint-surface joint="pin" point="{point}"/>"#);
    folder.write_rig("pin.xml", &body);
    let fitted = folder.run_on("convert pin.xml --model %", &[&path]);
    assert!(fitted.matches("<from").count() > 1, "{fitted}");

    let mut character = instance(&fitted, &model);
    let gaps = poses(&model).map(|pose| {
        let matrices = matrices(&mut character, &pose);
        centre(&mesh.deform(&matrices, &[]).0, triangle).distance(matrices.last().unwrap().translation.into())
    });
    let worst = gaps.fold(0.0, f32::max);
    println!("within {:.5} mm", worst * 1000.0);
    assert!(worst < 1e-4);
}
