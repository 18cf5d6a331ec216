//! The weights that twist and volume joints get.

use std::path::Path;

use kinerig::anim::Body;
use kinerig::glam::{Affine3A, Quat, Vec3};
use kinerig::io::Model;
use kinerig::tools::paint_weights;
use kinerig::{BindOptions, Document, Instance, Rig};

use crate::common::data;
use crate::folder::{Folder, load};

const SKIN: &str = r#"<include src="kinerig:graphs/lib/skin.xml"/><use template="humanoid-skin" id="skin"/>"#;
const CHAIN: &str = r#"<include src="kinerig:graphs/lib/twist.xml"/>
    <use template="twist-chain" id="twist" bone="@left-lower-arm" child="@left-hand"/>"#;
const BY_HAND: &str = r#"<joint name="twist.L" parent="@left-lower-arm" toward="@left-hand"/>
    <source-rotate id="wrist" joint="@left-hand"/>
    <target-bend-roll joint="twist.L" roll="wrist.roll * 0.5"/>"#;

fn bind(text: &str, model: &Model) -> Rig {
    let mut options = BindOptions::default();
    options.conventions.unit = model.unit;
    Rig::bind(&Document::parse("rig.xml", text).unwrap(), &model.skeleton, &options).unwrap()
}

fn rig_of(body: &str) -> String {
    format!(r#"<rig version="2">{body}</rig>"#)
}

/// The model-space matrices with one joint turned about a direction of model space.
fn turned(rig: &Rig, joint: usize, turn: Quat) -> Vec<Affine3A> {
    let mut pose = rig.skeleton().rest_pose()[..rig.host_joints()].to_vec();
    let own = rig.skeleton().model_rotations(&rig.skeleton().rest_pose())[joint];
    pose[joint] = pose[joint].with_rotation(pose[joint].rotation() * own.inverse() * turn * own);
    let mut character = Instance::new(rig);
    character.evaluate(0.0, &pose).unwrap();
    rig.skeleton().model_matrices(character.local_pose())
}

fn vertices(model: &Model, matrices: &[Affine3A]) -> Vec<Vec3> {
    model.meshes.iter().flat_map(|mesh| mesh.deform(matrices, &[]).0).collect()
}

/// With the left hand rolled by 110° either way, the least share of its distance from the forearm's line that a vertex
/// of the forearm or the wrist keeps.
fn wrist_radius(model: &Model, rig: &str) -> f32 {
    let rig = bind(rig, model);
    let arm = rig.body().arms[0];
    let rest = turned(&rig, arm.end, Quat::IDENTITY);
    let [elbow, wrist] = [arm.lower, arm.end].map(|joint| Vec3::from(rest[joint].translation));
    let axis = (wrist - elbow).normalize();
    let radius = |point: Vec3| (point - elbow).reject_from(axis).length() / elbow.distance(wrist);
    let place = |point: Vec3| (point - elbow).dot(axis) / elbow.distance(wrist);
    let mut shares = Vec::new();
    for degrees in [-110f32, 110.0] {
        let rolled = vertices(model, &turned(&rig, arm.end, Quat::from_axis_angle(axis, degrees.to_radians())));
        let pairs = vertices(model, &rest).into_iter().zip(rolled);
        let on_arm = pairs.filter(|(at, _)| (0.0..1.3).contains(&place(*at)) && (0.02..1.0).contains(&radius(*at)));
        shares.extend(on_arm.map(|(before, after)| radius(after) / radius(before)));
    }
    shares.into_iter().reduce(f32::min).unwrap()
}

/// Paints the model, and checks what holds for any model and rig.
fn painted(model: &Model, rig: &str) -> Model {
    let new = paint_weights(model, &bind(rig, model)).unwrap().model;
    let [before, after] =
        [model, &new].map(|own| vertices(own, &own.skeleton.model_matrices(&own.skeleton.rest_pose())));
    let size = Body::of(&model.skeleton).height;
    assert!(before.iter().zip(after).all(|(a, b)| a.distance(b) < 1e-3 * size));
    for mesh in &new.meshes {
        let Some(skin) = &mesh.skin else { continue };
        assert!(skin.influences_per_vertex <= 4 && skin.influences.iter().all(|own| own.weight >= 0.0));
        let sum = |vertex: usize| skin.vertex(vertex).iter().map(|own| own.weight).sum::<f32>();
        assert!((0..mesh.positions.len()).all(|vertex| (sum(vertex) - 1.0).abs() < 1e-5));
    }
    assert_eq!(paint_weights(&new, &bind(rig, &new)).unwrap().painted, [""; 0]);
    new
}

fn check_wrists(path: &Path) {
    let model = load(path);
    for body in [SKIN, CHAIN] {
        let rig = rig_of(body);
        let kept = wrist_radius(&painted(&model, &rig), &rig);
        println!("{}: {:.3} plain, {kept:.3} painted", path.display(), wrist_radius(&model, &rig));
        assert!(kept >= 0.85, "{}: {kept}", path.display());
    }
}

#[test]
fn twist_joints_take_over_from_the_models_own_that_nothing_drives() {
    let folder = Folder::new();
    assert!(wrist_radius(&load(&folder.path("hero.glb")), &rig_of(SKIN)) < 0.7);
    check_wrists(&folder.path("hero.glb"));
}

#[test]
fn the_command_paints_a_twist_joint_that_is_written_by_hand() {
    let folder = Folder::new();
    folder.write_rig("twist.xml", BY_HAND);
    let report = folder.report("helpers --model hero.glb --rig twist.xml --count 0 --poses 20 -o out");
    assert_eq!(report["weighted"], serde_json::json!(["twist.L"]));
    // Half of the roll lies between the joint and each of its neighbours.
    let kept = wrist_radius(&load(&folder.path("out/model.glb")), &folder.text("out/rig.xml"));
    assert!((kept - 27.5f32.to_radians().cos()).abs() < 0.02, "{kept}");
}

#[test]
fn a_joint_that_would_swing_the_skin_off_its_bone_is_not_painted() {
    let folder = Folder::new();
    let model = load(&folder.path("hero.glb"));
    let rig = rig_of(&BY_HAND.replace(r#"toward="@left-hand""#, r#"translate="12cm 0 0""#));
    assert_eq!(paint_weights(&model, &bind(&rig, &model)).unwrap().painted, [""; 0]);
}

#[test]
#[ignore = "needs the test data"]
fn every_human_keeps_its_wrists_and_passes_the_audit() {
    let folder = Folder::new();
    folder.write_rig("skin.xml", SKIN);
    for file in [
        "gltf/mesh2motion/human-female.glb",
        "gltf/mesh2motion/human-male.glb",
        "gltf/mesh2motion/human-bunny.glb",
        "gltf/mesh2motion/human-sintel.glb",
        "gltf/valid/White_M_1_Casual.glb",
        "gltf/kaykit/Knight.glb",
        "gltf/quaternius/AnimationLibrary_Godot_Standard.gltf",
        "gltf/khronos/CesiumMan.glb",
        "gltf/khronos/RiggedFigure.glb",
        "vrm/godette/Godette_vrm_v4.vrm",
    ] {
        check_wrists(&data(file));
        folder.run_on("helpers --model % --rig skin.xml --count 0 --poses 2 -o out", &[&data(file)]);
        let audit = folder.output("audit skin.xml --model out/model.glb", &[]);
        assert!(audit.status.success(), "{file}: {}", String::from_utf8_lossy(&audit.stdout));
    }
}
