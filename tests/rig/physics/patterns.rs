//! Patterns, twins and keys give what the same chains give when they are written out.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Joint, Skeleton, Transform};

use super::{joints, started};
use crate::scene::{DT, Scene, assert_below, max_distance};

fn shaken(scene: &mut Scene, direction: Vec3) -> &Scene {
    for frame in 1..40 {
        scene.place(direction * 0.2 * (frame as f32 * 0.2).sin(), 0.0).step(DT);
    }
    scene
}

fn assert_same(added: &str, [short, long]: [&str; 2]) {
    let [short, long] = [short, long].map(|rig| shaken(&mut started(&format!("{added}{rig}")), Vec3::ONE).joints());
    assert_below(max_distance(&short, &long), 1e-5);
}

#[test]
fn a_pattern_starts_a_chain_at_each_topmost_match() {
    let names = ["hair_a", "hair_b", "hairpin", "mohair_a"];
    let added = names.map(|name| joints(name, Vec3::X, Vec3::new(0.05, -0.05, 0.0), 3)).concat();
    let chains = |roots: &[&str]| {
        let chains = String::from_iter(roots.iter().map(|root| format!(r#"<chain root="{root}"/>"#)));
        format!("<dynamics>{chains}</dynamics>")
    };
    assert_same(&added, [&chains(&["hair_*"]), &chains(&["hair_a0", "hair_b0"])]);
    assert_same(&added, [&chains(&["*hair*a1"]), &chains(&["hair_a1", "mohair_a1"])]);
}

#[test]
fn values_run_evenly_between_keys() {
    let added = joints("c", Vec3::ZERO, Vec3::NEG_Y * 0.1, 5);
    let bones = [2.0, 4.0, 6.0, 3.5, 1.0].iter().enumerate();
    let bones = String::from_iter(bones.map(|(bone, hertz)| format!(r#"<bone joint="c{bone}" stiffness="{hertz}"/>"#)));
    let long = format!(r#"<dynamics><chain root="c0">{bones}</chain></dynamics>"#);
    let keyed = r#"stiffness="2" tip-stiffness="1"><key at="0.5" stiffness="6"/>"#;
    assert_same(&added, [&format!(r#"<dynamics><chain root="c0" {keyed}</chain></dynamics>"#), &long]);
    let with_preset = |own: &str| {
        format!(r#"<preset name="p" {keyed}</preset><dynamics><chain root="c0" preset="p" {own}/></dynamics>"#)
    };
    assert_same(&added, [&with_preset(""), &long]);
    assert_same(&added, [&with_preset(r#"stiffness="3""#), r#"<dynamics><chain root="c0" stiffness="3"/></dynamics>"#]);
}

/// Two ears that mirror each other in their places, but whose joints have unrelated axes.
fn ears() -> Skeleton {
    let mut joints = vec![Joint::new("head", None, Transform::IDENTITY)];
    for (side, sign, twist) in [("L", 1.0, 0.0), ("R", -1.0, 1.3)] {
        let mut above = (0, Vec3::ZERO, Quat::IDENTITY);
        for (name, at) in [("cheek", [0.1, 0.0, 0.0]), ("ear0", [0.1, 0.1, 0.0]), ("ear1", [0.2, 0.12, 0.02])] {
            let at = Vec3::from(at) * Vec3::new(sign, 1.0, 1.0);
            let rotation = Quat::from_scaled_axis(Vec3::new(at.y * 9.0, 1.0, -0.5) * twist);
            let into_parent = above.2.conjugate();
            let rest = Transform::IDENTITY
                .with_translation(into_parent * (at - above.1))
                .with_rotation(into_parent * rotation);
            joints.push(Joint::new(format!("{name}.{side}"), Some(above.0), rest));
            above = (joints.len() - 1, at, rotation);
        }
    }
    Skeleton::new(joints, Vec::new()).unwrap()
}

#[test]
fn twins_move_as_mirror_images() {
    let others = [
        "",
        r#"<sphere joint="cheek.L" offset="12cm 8cm 4cm" radius="4cm" mirror="true"/>"#,
        r#"<capsule joint="head" offset="20cm 11cm 5cm" to="cheek.L" to-offset="0 0 9cm" radius="4cm" mirror="true"/>"#,
        r#"<box joint="cheek.L" offset="12cm 9cm 4cm" size="9cm 3cm 5cm" rotation="euler(17deg, 23deg, 29deg)" mirror="true"/>"#,
        r#"<plane joint="cheek.L" offset="0 11cm 0" normal="-0.1 1 0.2" mirror="true"/>"#,
        r#"<pin joint="ear1.L" target-joint="cheek.L" target="8cm 5cm 3cm" mirror="true"/>"#,
    ];
    let mut results = Vec::new();
    for other in others {
        let chain = r#"<chain root="ear0.L" end="6cm -3cm 2cm" mirror="true"><bone joint="ear1.L" hinge-axis="1 2 3"/></chain>"#;
        let mut scene = Scene::new(&ears(), &format!("<dynamics>{chain}{other}</dynamics>"));
        shaken(scene.step(0.0), Vec3::new(0.0, 1.0, 1.0));
        let [left, right] = ["ear1.L", "ear1.R"].map(|name| scene.turned(name));
        assert_below(left.angle_between(kinerig::glam::dquat(right.x, -right.y, -right.z, right.w)), 2e-3);
        assert!(results.iter().all(|&earlier| left.angle_between(earlier) > 0.01), "{other} does nothing");
        results.push(left);
    }
}
