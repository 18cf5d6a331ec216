//! What swings, what must not, and the colliders.

use std::collections::BTreeSet;
use std::f32::consts::TAU;

use glam::{Vec3, vec3};
use kinerig::anim::Collider;
use kinerig::io::Files;
use kinerig::{BindOptions, Instance, Rig};

use super::figure::Figure;
use super::{expanded, says};
use crate::folder::{Folder, load};

fn bound(folder: &Folder) -> Rig {
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    let document = files.document(&folder.path("me/rig.xml")).unwrap();
    Rig::bind(&document, &load(&folder.path("me/model.glb")).skeleton, &options).unwrap()
}

/// The names of the joints that a `dynamics` moves, without their numbers.
fn simulated(folder: &Folder, id: &str) -> Vec<String> {
    let rig = bound(folder);
    let writes = rig.driven().iter().filter(|write| rig.operators()[write.operator].id.as_deref() == Some(id));
    let joints = writes.filter_map(|write| write.joint);
    let names = joints.map(|joint| rig.skeleton().joints()[joint].name.trim_end_matches(char::is_numeric));
    BTreeSet::from_iter(names.map(str::to_owned)).into_iter().collect()
}

fn count_of(folder: &Folder, element: &str) -> usize {
    expanded(folder).matches(&format!("<{element} ")).count()
}

/// Hair, a tail, a cape and a skirt of six panels, whose names say nothing.
fn dressed() -> Figure {
    let mut figure = Figure::human();
    figure.strand("a", "head", vec3(0.0, 1.7, -0.11), vec3(0.0, -0.09, -0.025), 4);
    figure.strand("b", "pelvis", vec3(0.0, 1.0, -0.15), vec3(0.0, 0.01, -0.1), 4);
    figure.strand("c", "spine_02", vec3(0.1, 1.45, -0.15), vec3(0.0, -0.12, -0.01), 4);
    for panel in 0..6 {
        let (sine, cosine) = (TAU * panel as f32 / 6.0).sin_cos();
        let out = vec3(sine, 0.0, cosine);
        figure.strand(&format!("d{panel}"), "pelvis", 0.17 * out + Vec3::Y, 0.03 * out - 0.12 * Vec3::Y, 3);
    }
    figure
}

#[test]
fn nameless_chains_are_told_apart_by_their_place_in_a_file_in_centimetres() {
    let folder = Folder::new();
    folder.write("me.glb", dressed().scaled_glb(100.0));
    let report = folder.report("setup --model me.glb -o me");
    assert_eq!(["hair", "tail", "cape", "skirt"].map(|id| simulated(&folder, id).concat()), ["a", "b", "c", "d"]);
    assert!(says(&report, "found", "a humanoid, 1.75 m tall") && says(&report, "found", "skirt: 6 chains"));
    assert!(says(&report, "assumed", "scale=\"100\""));
    folder.run("audit me/rig.xml --model me/model.glb --clip hero.glb --take run_left");
}

#[test]
fn fingers_twist_face_targets_and_props_never_swing() {
    let mut figure = Figure::human();
    figure.strand("a", "hand_l", vec3(0.82, 1.42, 0.0), Vec3::X * 0.04, 3);
    figure.strand("b", "lowerarm_l", vec3(0.5, 1.42, 0.0), Vec3::X * 0.07, 3);
    figure.strand("c", "head", vec3(0.0, 1.6, -0.01), Vec3::Z * 0.035, 3);
    figure.strand("ik_hand_gun", "root", vec3(0.5, 1.0, 0.3), Vec3::NEG_Y * 0.1, 3);
    figure.strand("sword", "pelvis", vec3(0.2, 1.0, 0.0), Vec3::NEG_Y * 0.2, 3);
    figure.strand("tail_ctrl", "pelvis", vec3(0.0, 1.0, -0.2), Vec3::NEG_Z * 0.1, 3);
    figure.bone("box", "spine_02", [vec3(0.0, 1.4, -0.22), vec3(0.0, 1.1, -0.22)], 0.08);
    let folder = Folder::new();
    folder.write("me.glb", figure.glb());
    let report = folder.report("setup --model me.glb -o me");
    assert_eq!(count_of(&folder, "dynamics"), 0, "{}", folder.text("me/rig.xml"));
    assert!(says(&report, "left_out", "physics for `box`:"), "{report:#}");

    // The colliders are there for a chain that the user adds.
    let own = r#"<dynamics><chain root="sword1"/><use template="colliders" id="fitted"/></dynamics></rig>"#;
    folder.write("me/rig.xml", folder.text("me/rig.xml").replace("</rig>", own));
    folder.run("check me/rig.xml --model me/model.glb --strict");
    assert!(count_of(&folder, "capsule") > 4);
}

#[test]
fn colliders_have_the_radius_of_the_skin_and_leave_chains_where_they_were_modelled() {
    let folder = Folder::new();
    folder.write("me.glb", dressed().glb());
    folder.run("setup --model me.glb -o me");
    let rig = bound(&folder);
    let rest = load(&folder.path("me/model.glb")).skeleton.rest_pose();
    let mut character = Instance::new(&rig);
    (0..120).for_each(|_| character.evaluate(1.0 / 60.0, &rest).unwrap());
    let [modelled, settled] = [&rest[..], character.local_pose()].map(|pose| rig.skeleton().model_matrices(pose));
    assert!(modelled.iter().zip(&settled).all(|(a, b)| a.translation.distance(b.translation) < 0.002));

    let forearms = [1.0, -1.0].map(|side| (vec3(0.72 * side, 1.42, 0.0), 0.035));
    for (place, radius) in forearms.into_iter().chain([
        (vec3(0.085, 0.5, 0.01), 0.07),
        (vec3(-0.085, 0.5, 0.01), 0.07),
        (Vec3::Y * 1.56, 0.05),
    ]) {
        let fits = |collider: Collider| matches!(collider, Collider::Capsule { ends, radii } if ends[1].distance(place) < 0.01 && (radii[1] - radius).abs() < 0.005);
        assert!(character.colliders().any(fits), "{place}: {}", folder.text("me/rig.xml"));
    }
}

#[test]
fn strands_with_one_stem_are_one_line_and_odd_names_stay_text() {
    let mut figure = Figure::human();
    for (index, x) in [-0.06, -0.02, 0.02, 0.06].into_iter().enumerate() {
        figure.strand(&format!("hair_{index}_"), "head", vec3(x, 1.72, -0.11), vec3(0.0, -0.06, -0.005), 3);
    }
    figure.strand("<b>tail--\"&", "pelvis", vec3(0.0, 1.0, -0.15), Vec3::NEG_Z * 0.1, 3);
    let folder = Folder::new();
    folder.write("a--b.glb", figure.glb());
    folder.run("setup --model a--b.glb -o me");
    assert_eq!(count_of(&folder, "chain"), 2);
    assert!(folder.text("me/rig.xml").contains(r#"<chain root="hair_*""#));
    assert_eq!(simulated(&folder, "hair"), ["hair_0_", "hair_1_", "hair_2_", "hair_3_"]);
    assert_eq!(simulated(&folder, "tail"), ["<b>tail--\"&"]);
    assert!(!folder.text("me/report.html").contains("<b>"));
}

#[test]
fn a_body_with_no_legs_gets_what_applies() {
    let figure = Figure::fish();
    let folder = Folder::new();
    folder.write("me.glb", figure.glb());
    let report = folder.report("setup --model me.glb --clips hero.glb -o me");
    assert_eq!(simulated(&folder, "tail"), ["tail"]);
    assert!(
        says(&report, "left_out", "the body has no legs") && says(&report, "left_out", "no humanoid"),
        "{report:#}"
    );
    assert!(!folder.path("me/moves.kmdb").exists());
    folder.run("audit me/rig.xml --model me/model.glb");
}
