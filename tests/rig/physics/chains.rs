//! The settings of chains and of `dynamics`.

use kinerig::glam::{DVec3, Vec3};

use super::{FREE, base_and_prop, chain, chain_text, joints, points, started, tip};
use crate::scene::{DT, Scene, assert_below, max_distance};

const OUT: Vec3 = Vec3::new(0.1, 0.0, 0.0);

#[test]
fn a_limit_holds_at_every_joint_and_varies_along_the_chain() {
    let mut scene = chain(OUT, 3, ["", r#"stiffness="0" max-angle="30deg" tip-max-angle="10deg""#, ""]);
    let bends =
        |scene: &Scene| [2, 3, 4].map(|joint| scene.character.local_pose()[joint].rotation().to_scaled_axis().length());
    for frame in 0..400 {
        let shake = if frame < 120 { (frame as f32 * 0.4).sin() * 0.3 } else { 0.0 };
        let angles = bends(scene.place(Vec3::new(0.0, shake, shake * shake), 0.0).step(0.007));
        assert!(
            angles.iter().zip([30.0, 20.0, 10.0]).all(|(angle, most)| angle.to_degrees() < most + 0.01),
            "{angles:?}"
        );
    }
    bends(scene.play(1.0))
        .iter()
        .zip([30.0, 20.0, 10.0])
        .for_each(|(angle, most)| assert_below((angle.to_degrees() - most).into(), 0.05));
}

#[test]
fn every_branch_swings_and_keeps_its_length() {
    let twig =
        r#"<joint name="t0" parent="c1" translate="0 0 20cm"/><joint name="t1" parent="t0" translate="0 0 10cm"/>"#;
    let body = |chain: &str| {
        format!(
            r#"{}{twig}<dynamics><chain root="c0" stiffness="0" {chain}/></dynamics>"#,
            joints("c", Vec3::ZERO, OUT, 2)
        )
    };
    let mut scene = started(&body(""));
    scene.play(8.0);
    for (name, depth) in [("c2", 0.2), ("t0", 0.3), ("t1", 0.4)] {
        assert_below(scene.at(name).distance(DVec3::NEG_Y * depth), 1e-3);
    }
    let mut scene = started(&body(r#"tip="c2""#));
    assert_below(scene.play(8.0).at("t1").z - 0.3, 1e-3);
}

#[test]
fn a_guide_takes_the_place_of_the_pose() {
    let own = joints("c", Vec3::ZERO, OUT, 3);
    let guide = joints("g", Vec3::Y, Vec3::Z * 0.3, 3);
    let bend = r#"<target-expmap joint="g1" expmap="-90deg 0 0"/>"#;
    let mut scene =
        started(&format!(r#"{own}{guide}{bend}<dynamics gravity="0 0 0"><chain root="c0" guide="g0"/></dynamics>"#));
    assert_below(scene.play(1.0).at("c3").distance(DVec3::new(0.0, 0.2, 0.1)), 1e-5);
}

#[test]
fn soft_tissue_stretches_as_its_spring_says_up_to_a_limit() {
    let sag = |scale: f32| {
        -tip(chain(Vec3::NEG_Y * 0.1, 1, ["", &format!(r#"preset="soft-tissue" sag="1" gravity-scale="{scale}""#), ""])
            .play(3.0))
        .y
    };
    assert_below(sag(0.5) - 0.1 - 0.5 * super::G / (4.0 * std::f64::consts::TAU).powi(2), 1e-5);
    assert_below(sag(9.0) - 0.12, 1e-5);
}

#[test]
fn presets_stack_under_a_chains_own_values_and_those_of_its_bones() {
    let run = |presets: &str, chain: &str| {
        let joints = joints("c", Vec3::ZERO, OUT, 2);
        points(started(&format!(r#"{presets}{joints}<dynamics gravity="3 -9 4">{chain}</dynamics>"#)).play(0.4))
    };
    let presets = r#"<preset name="silk" base="wool" damping="2"/><preset name="wool" base="cape" damping="9" stiffness="3" tip-stiffness="1"/>"#;
    let silk = run(presets, r#"<chain root="c0" preset="silk" drag="0"/>"#);
    let plain = r#"<chain root="c0" preset="cape" damping="2" drag="0" stiffness="3""#;
    assert_eq!(silk, run("", &format!(r#"{plain} tip-stiffness="1"/>"#)));
    assert_eq!(silk, run("", &format!(r#"{plain}><bone joint="c1" stiffness="1"/></chain>"#)));
    assert_ne!(silk, run("", &format!("{plain}/>")));
    assert_eq!(
        run(r#"<preset name="hair" damping="1"/>"#, r#"<chain root="c0"/>"#),
        run("", r#"<chain root="c0" damping="1"/>"#)
    );
}

#[test]
fn speed_weight_reset_and_warm_up_do_as_they_say() {
    let make = |attributes: &str| chain(OUT, 1, [attributes, r#"stiffness="0""#, ""]);
    let fallen = tip(make("").play(0.1));
    assert_below(tip(make(r#"speed="0.25""#).play(0.4)).distance(fallen), 1e-5);
    assert_below(tip(make(r#"speed="0""#).play(0.4)).distance(OUT.into()), 1e-7);
    assert_below(tip(make(r#"weight="0.5""#).play(0.1)).distance((fallen + OUT.as_dvec3()).normalize() * 0.1), 1e-5);
    assert_below(tip(make(r#"reset="on""#).play(0.5).set("on", true).step(DT)).distance(OUT.into()), 1e-7);
    assert_below(tip(&make(r#"warm-up="2s""#)).distance(DVec3::NEG_Y * 0.1), 1e-4);
}

#[test]
fn gusts_follow_the_seed() {
    let run = |seed: u64| {
        let mut scene = Scene::new(
            &base_and_prop(),
            &chain_text(Vec3::NEG_Y * 0.1, 4, [r#"wind="4 0 0""#, r#"preset="cape""#, ""]),
        );
        scene.character.set_seed(seed);
        (0..40).map(|_| tip(scene.play(0.5))).collect::<Vec<_>>()
    };
    let tips = run(1);
    assert!(tips == run(1) && max_distance(&tips, &run(2)) > 0.05 && tips[2..].iter().all(|tip| tip.x > 0.0));
    assert!(max_distance(&tips[2..], &tips[3..]) > 0.05);
}

#[test]
fn links_keep_two_chains_within_their_range_and_a_pin_can_let_go() {
    let both = joints("a", Vec3::ZERO, Vec3::NEG_Y * 0.2, 2) + &joints("b", OUT, Vec3::NEG_Y * 0.2, 2);
    let rest = r#"<link from="a0" to="b0" stretch="0.2"/><pin joint="b2" target="35cm -25cm 0" weight="on ? 1 : 0"/>"#;
    let chains =
        format!(r#"<chain root="a0" {FREE}/><chain root="b0" {FREE}/>"#).replace(r#"damping="0""#, r#"damping="9""#);
    let mut scene = started(&format!(r#"<input name="on" type="bool"/>{both}<dynamics>{chains}{rest}</dynamics>"#));
    scene.set("on", true).play(3.0);
    assert_below(scene.at("b2").distance(DVec3::new(0.35, -0.25, 0.0)), 1e-3);
    assert_below(scene.at("a2").distance(scene.at("b2")) - 0.12, 2e-3);
    assert_below(scene.set("on", false).play(5.0).at("b2").distance(DVec3::new(0.1, -0.4, 0.0)), 1e-3);
}
