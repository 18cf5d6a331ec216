//! Stages, order, inputs, and the operators that remember.

use kinerig::glam::{DQuat, Vec3};
use kinerig::{BindOptions, Document, Instance, Rig, Skeleton};

use crate::arm_rig::*;
use crate::fixture::{bind, document};

#[test]
fn a_delay_closes_a_loop_of_any_type_and_skips_still_frames() {
    let mut arm = ArmRig::new(
        1,
        r#"<delay id="n" x="n + 1"/><delay id="v" x="sum"/><expr id="sum">v + vec3(1, 2, n)</expr><output name="v" value="v"/>
<delay id="q" x="s.quat"/><source-rotate id="s" joint="hand"/><target-rotate joint="hand" quat="q * euler(0.1rad, 0, 0)"/>"#,
    );
    assert_eq!([0.1, 0.0, 0.1].map(|dt| arm.step(dt)), [[1., 2., 0.], [1., 2., 0.], [2., 4., 1.]]);
    assert_same_rotation(arm.turned(HAND), DQuat::from_rotation_x(0.3));
}

#[test]
fn smoothing_and_root_motion_do_not_depend_on_the_frame_rate() {
    for rate in [2, 30, 240] {
        let mut arm = ArmRig::new(
            2,
            r#"<input name="x"/><smooth id="s" x="x" half-life="500ms"/><output name="s" value="s"/><move-root velocity="0 0 1" turn="1rad"/>"#,
        );
        arm.set("x", 1.0);
        (0..rate).for_each(|_| drop(arm.step(1.0 / rate as f32)));
        assert_near(&arm.outputs(), &[0.75], 1e-5);
        assert_same_point(arm.character.root().translation().as_dvec3(), [1. - 1f64.cos(), 0., 1f64.sin()].into());
    }
}

#[test]
fn a_stage_blends_stops_at_rest_and_resumes_without_a_kick() {
    let mut arm = ArmRig::new(
        3,
        r#"<input name="w" default="0.25"/><stage name="a" weight="w" lod="1" lod-fade="0"><source-rotate id="s" joint="hand"/>
<smooth id="lag" x="s.angle + 1rad" half-life="1s"/><target-rotate joint="helper" quat="s"/><target-morph name="bulge" value="2"/></stage><output name="lag" value="lag"/>"#,
    );
    arm.turn(HELPER, DQuat::IDENTITY);
    arm.turn(HAND, DQuat::from_rotation_y(2.0));
    assert_same_rotation(arm.turned(HELPER), DQuat::from_rotation_y(0.5));
    assert_eq!(arm.character.morphs(), [0.5]);
    for (weight, lod, lag, morph) in [(0.0, 0, 1., 0.), (7.0, 1, 3., 2.), (1.0, 2, 1., 0.)] {
        arm.character.set_lod(lod);
        assert_near(&arm.set("w", weight).step(0.01), &[lag], 1e-5);
        assert_eq!(arm.character.morphs(), [morph]);
    }
}

#[test]
fn triggers_choices_curves_and_events_reach_expressions() {
    let mut arm = ArmRig::new(
        4,
        r#"<input name="hit" type="trigger"/><input name="gait" type="choice"><option name="walk"/><option name="run"/></input>
<source-curve id="c" name="grip"/><event name="ouch" when="gait.run"/><output name="hit" value="hit ? c : -1"/>"#,
    );
    let grip = arm.character.rig().curve("grip").unwrap();
    arm.character.set_input(grip, 0.5).unwrap();
    arm.set("hit", true).set("gait", 1.0);
    assert_eq!([0.0, 0.1].map(|dt| (arm.step(dt)[0], arm.character.events().count())), [(0.5, 1), (-1., 0)]);
}

const PARTS: [&str; 5] = [
    r#"<joint name="左腕" parent="forearm" translate="0 12cm 0"/>"#,
    r#"<source-rotate id="左.1" joint="hand"/>"#,
    r#"<target-translate joint="左腕" offset="`左.1`.expmap * 1cm"/>"#,
    r#"<constraint-aim joint="helper"><from joint="左腕"/></constraint-aim>"#,
    r#"<target-rotate joint="forearm" quat="`左.1`" amount="0.3 + sin(time)"/>"#,
];

#[test]
fn order_compiling_and_running_on_its_own_output_change_nothing() {
    let arm = ArmRig::new(5, &PARTS.concat());
    let run = |rig: Rig, pose: &[_]| {
        let mut character = Instance::new(&rig);
        character.evaluate(0.0, pose).unwrap();
        character.local_pose().to_vec()
    };
    for (first, step) in (0..5).flat_map(|first| (1..5).map(move |step| (first, step))) {
        assert_eq!(
            run(bind(&(0..5).map(|i| PARTS[(first + i * step) % 5]).collect::<String>(), &arm.skeleton), &arm.pose),
            arm.result()
        );
    }
    let options = BindOptions::default();
    let compiled = document(&PARTS.concat()).compiled(&options).unwrap();
    assert_eq!(run(Rig::bind(&compiled, &arm.skeleton, &options).unwrap(), &arm.pose), arm.result());
    let again =
        run(bind(&PARTS.concat(), arm.character.rig().skeleton()), &[&arm.pose[..], &arm.result()[5..]].concat());
    assert_eq!(again.len(), 6);
    assert!(again.iter().zip(arm.result()).all(|(a, b)| a.to_affine().abs_diff_eq(b.to_affine(), 1e-5)));
}

#[test]
fn a_scaled_rig_moves_a_scaled_skeleton_alike() {
    let arm = ArmRig::new(6, &PARTS.concat());
    let grown = |local: &kinerig::Transform| local.with_translation(local.translation() * Vec3::splat(100.0));
    let mut joints = arm.skeleton.joints().to_vec();
    joints.iter_mut().for_each(|joint| joint.rest = grown(&joint.rest));
    let text =
        Document::parse("big.xml", &format!(r#"<rig version="2" scale="100">{}</rig>"#, PARTS.concat())).unwrap();
    let mut big =
        Instance::new(&Rig::bind(&text, &Skeleton::new(joints, Vec::new()).unwrap(), &BindOptions::default()).unwrap());
    big.evaluate(0.0, &arm.pose.iter().map(grown).collect::<Vec<_>>()).unwrap();
    assert!(
        big.local_pose().iter().zip(arm.result()).all(|(a, b)| a.to_affine().abs_diff_eq(grown(b).to_affine(), 1e-4))
    );
}

#[test]
fn a_random_number_follows_the_seed_alone_and_is_spread_evenly() {
    let mut arm = ArmRig::new(7, r#"<random id="r" min="2" max="4"/><output name="r" value="r"/>"#);
    let mut values: Vec<f64> = (0..1000)
        .map(|seed| {
            arm.character.set_seed(seed);
            assert_eq!(arm.step(0.1), arm.step(0.1));
            arm.outputs()[0]
        })
        .collect();
    values.sort_by(f64::total_cmp);
    assert_near(&[0, 250, 500, 750, 999].map(|rank| values[rank]), &[2., 2.5, 3., 3.5, 4.], 0.1);
}

#[test]
fn a_reader_sees_this_frames_writes() {
    let mut arm = ArmRig::new(
        8,
        r#"<source-morph id="m" name="bulge"/><output name="m" value="m"/><target-morph name="bulge" value="s.bend_angle / 120deg"/>
<source-rotate id="s" joint="forearm" aim="+y"/><target-bend-roll joint="forearm" aim="+y" bend_v="60deg"/>"#,
    );
    assert_near(&arm.step(0.0), &[0.5], 1e-6);
}
