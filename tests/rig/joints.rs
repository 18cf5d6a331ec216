//! Sources, targets and constraints, against their formulas in double precision.

use kinerig::glam::{DQuat, DVec3, Vec3};
use kinerig::{Instance, Joint, Skeleton, Transform};

use crate::arm_rig::*;
use crate::fixture::{Random, bind};

fn about(axis: [f64; 3], degrees: f64) -> DQuat {
    DQuat::from_axis_angle(DVec3::from(axis).normalize(), degrees.to_radians())
}

const X: [f64; 3] = [1., 0., 0.];
const Y: [f64; 3] = [0., 1., 0.];
const Z: [f64; 3] = [0., 0., 1.];
const ANGLES: &str = r#"<output name="angles" value="vec3(s.bend_h, s.bend_v, s.roll) / 1deg"/>"#;

#[test]
fn bend_and_roll_have_their_worked_values() {
    let table = [
        (about(Y, 60.), [60., 0., 0.], [60., 0., 0.]),
        (about(Z, 90.) * about(X, 45.), [0., 90., 45.], [70.5288, 70.5288, 45.]),
        (about([0., 1., 1.], 90.), [70.5288, 70.5288, 0.], [70.5288, 70.5288, 0.]),
        (about([1.; 3], 120.), [0., 90., 90.], [90., 0., 90.]),
        (about(Z, 50.) * about(Y, -40.) * about(X, 30.), [-46.6037, 42.9302, 49.2651], [1.9349, 60.4804, 49.2651]),
        (about([0., 3., 4.], 170.) * about(X, -120.), [163.4078, 167.5178, -120.], [-169.9281, 107.6352, -120.]),
    ];
    for (q, first, second) in table {
        for (order, angles) in [("bend-roll", first), ("roll-bend", second)] {
            let body = format!(
                r#"<source-rotate id="s" joint="hand" aim="+x" order="{order}"/>{ANGLES}<output name="e" value="s.expmap / 1deg"/>"#
            );
            let wanted = [angles, q.to_scaled_axis().to_array().map(f64::to_degrees)].concat();
            [q, -q].into_iter().for_each(|q| assert_near(&ArmRig::new(1, &body).turn(HAND, q), &wanted, 1e-3));
        }
    }
}

#[test]
fn targets_undo_sources_in_every_base() {
    let mut pairs: Vec<[String; 3]> = Vec::new();
    let mut add = |source: &str, target: &str, shared: &str| pairs.push([source, target, shared].map(String::from));
    add("rotate", r#"rotate quat="s""#, "");
    add("rotate", r#"expmap expmap="s.expmap""#, "");
    for axes in [r#"aim="-z" up="+y""#, r#"aim="1 2 3" up="0 -1 1" order="roll-bend""#] {
        add("rotate", r#"bend-roll bend_h="s.bend_h" bend_v="s.bend_v" roll="s.roll""#, axes);
        add("rotate", r#"bend-roll bend="s.bend" roll="s.roll""#, axes);
    }
    for order in ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"] {
        add("euler", r#"euler angles="s""#, &format!(r#"order="{order}""#));
    }
    let bases = [("parent", Some(FOREARM), Some(ARM)), ("model", None, None), ("joint:hips", Some(0), Some(0))];
    for (seed, ([source, target, shared], (base, from, to))) in
        (0..).zip(pairs.iter().flat_map(|pair| bases.repeat(4).into_iter().map(move |base| (pair, base))))
    {
        let arm = ArmRig::new(
            seed,
            &format!(
                r#"<source-{source} id="s" joint="hand" base="{base}" {shared}/><target-{target} joint="helper" base="{base}" {shared}/>"#
            ),
        );
        let in_base = |pose: &[Transform], base: Option<usize>, joint| {
            arm.model(pose, base).1.inverse() * arm.model(pose, joint).1
        };
        let turn = |base, joint| in_base(&arm.rest, base, joint).inverse() * in_base(arm.result(), base, joint);
        assert_same_rotation(turn(to, HELPER), turn(from, HAND));
    }
}

#[test]
fn offsets_scales_and_neutrals_follow_their_definitions() {
    let arm = ArmRig::new(
        2,
        r#"<source-translate id="p" lengths="local" joint="hand" base="joint:arm" neutral-translate="1cm 0 0" neutral-rotate="euler(10deg, 20deg, 0)"/>
<source-scale id="s" joint="hand"/><output name="p" value="p"/><output name="log" value="s.log"/>
<target-translate joint="helper" offset="p" base="model" lengths="local"/><target-scale joint="helper" log="s.log"/>"#,
    );
    let position = arm.model(&arm.pose, ARM).0.inverse().transform_point3(arm.model(&arm.pose, HAND).0.translation);
    let offset = (about(Y, 20.) * about(X, 10.)).inverse() * (position - DVec3::X * 0.01);
    let ratio = (arm.pose[HAND].scale() / arm.rest[HAND].scale()).as_dvec3();
    assert_near(&arm.outputs(), &[offset.to_array(), ratio.to_array().map(f64::ln)].concat(), 1e-5);
    let (rest, axes) = arm.model(&arm.rest, HELPER);
    assert_same_point(arm.model(arm.result(), HELPER).0.translation, rest.translation + axes * offset);
    assert_same_point((arm.result()[HELPER].scale() / arm.rest[HELPER].scale()).as_dvec3(), ratio);
}

#[test]
fn at_rest_nothing_moves() {
    let targets = ["rotate", "bend-roll", "expmap", "euler", "translate", "scale"].into_iter().flat_map(|kind| {
        ["parent", "model", "joint:hand"].map(|base| format!(r#"<target-{kind} joint="helper" base="{base}"/>"#))
    });
    let constraints = ["position", "orientation", "parent", "surface", "aim"].map(|kind| format!(
r#"<constraint-{kind} joint="helper" keep-offset="true"><from joint="hand" weight="3"/><from joint="hips" weight="-1"/></constraint-{kind}>"#));
    for body in targets.chain(constraints) {
        let mut arm = ArmRig::new(3, &body);
        arm.character.evaluate(0.0, &[]).unwrap();
        assert!(arm.model(arm.result(), HELPER).0.abs_diff_eq(arm.model(&arm.rest, HELPER).0, 1e-5), "{body}");
    }
}

#[test]
fn layers_stack_with_weights_of_any_sign_and_sources_choose_their_pose() {
    let mut arm = ArmRig::new(
        4,
        r#"<constraint-limit joint="hand" aim="+x" max-roll="50deg"/>
<target-bend-roll joint="hand" aim="+x" roll="20deg" mode="add" weight="-0.5" layer="1"/><target-bend-roll joint="hand" aim="+x" roll="100deg" weight="0.25"/>
<source-rotate id="s" joint="hand" aim="+x"/><source-rotate id="i" joint="hand" aim="+x" read="input"/>
<output name="final" value="s.roll / 1deg"/><output name="input" value="i.roll / 1deg"/>"#,
    );
    assert_near(&arm.turn(HAND, about(X, 20.)), &[30., 20.], 1e-3);
    assert_near(&arm.turn(HAND, about(X, 80.)), &[50., 80.], 1e-3);
}

#[test]
fn blended_sources_ignore_order_and_sign() {
    let from =
        [r#"<from joint="arm"/>"#, r#"<from joint="hand" weight="3"/>"#, r#"<from joint="forearm" weight="4"/>"#];
    let results = [[0, 1, 2], [2, 0, 1], [1, 0, 2]].map(|order| {
        let mut arm = ArmRig::new(
            5,
            &format!(r#"<source-rotate id="s" aim="+x">{}</source-rotate>{ANGLES}"#, order.map(|i| from[i]).concat()),
        );
        arm.turn(ARM, about(X, 80.));
        arm.turn(HAND, -about(X, -40.));
        arm.turn(FOREARM, about(X, 60.))
    });
    assert_near(&results[0], &[0., 0., 25.], 1e-3);
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn roll_jumps_at_its_seam_unless_it_unwraps() {
    for (option, last) in [("", -110.), (r#"roll-seam="270deg""#, 250.), (r#"unwrap="true""#, 610.)] {
        let mut arm = ArmRig::new(6, &format!(r#"<source-rotate id="s" joint="hand" aim="+x" {option}/>{ANGLES}"#));
        arm.turn(HAND, DQuat::IDENTITY);
        arm.character.reset();
        (0..=10).for_each(|step| drop(arm.turn(HAND, about(X, 61. * f64::from(step)))));
        assert_near(&arm.outputs(), &[0., 0., last], 1e-3);
    }
}

#[test]
fn the_default_aim_follows_its_rules_in_turn() {
    let joint = |name, parent, at: Vec3| Joint::new(name, parent, Transform::IDENTITY.with_translation(at));
    let joints = vec![
        joint("a", None, Vec3::Y),
        joint("b", Some(0), Vec3::NEG_Z),
        joint("c", Some(0), Vec3::Y * 0.5),
        joint("d", Some(0), Vec3::ZERO),
        joint("e", None, Vec3::Y),
    ];
    let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
    let pose = Random(7).pose(&skeleton);
    for (name, aim, up) in [("a", "-z", "+x"), ("c", "+y", "+z"), ("d", "-z", "+x"), ("e", "+x", "+y")] {
        let [inferred, stated] = [String::new(), format!(r#"aim="{aim}" up="{up}""#)].map(|axes| {
let body = format!(r#"<joint name="far" parent="{name}" translate="9 0 0"/><source-rotate id="s" joint="{name}" {axes}/>{ANGLES}"#);
let mut character = Instance::new(&bind(&body, &skeleton));
character.evaluate(0.0, &pose).unwrap();
character.outputs().collect::<Vec<_>>() });
        assert_eq!(inferred, stated, "{name}");
    }
}

#[test]
fn a_compensated_scale_moves_children_without_stretching_them() {
    let arm = ArmRig::new(8, r#"<target-scale joint="hips" scale="2 1 1" compensate="true"/>"#);
    let mut matrices = [[0.0; 16]; 5];
    arm.character.model_pose(&mut matrices).unwrap();
    let found = kinerig::glam::Mat4::from_cols_array(&matrices[ARM]).as_dmat4();
    let (plain, turn) = arm.model(arm.result(), ARM);
    assert_same_point(found.w_axis.truncate(), plain.translation);
    assert_same_point(found.transform_vector3(DVec3::ONE), turn * arm.pose[ARM].scale().as_dvec3());
}

#[test]
fn constraints_reach_their_goals() {
    for seed in 0..20 {
        let run = |kind: &str, options: &str| {
            ArmRig::new(
                seed,
                &format!(r#"<constraint-{kind} joint="helper" {options}><from joint="hand"/></constraint-{kind}>"#),
            )
        };
        let helper = |arm: ArmRig| arm.model(arm.result(), HELPER);
        let arm = run("parent", "");
        let hand = arm.model(&arm.pose, HAND);
        let hand_at_rest = arm.model(&arm.rest, HAND);
        let rest = arm.model(&arm.rest, HELPER);
        for (matrix, turn) in [run("parent", ""), run("surface", "")].map(helper) {
            assert_same_point(matrix.translation, (hand.0 * hand_at_rest.0.inverse() * rest.0).translation);
            assert_same_rotation(turn, hand.1 * hand_at_rest.1.inverse() * rest.1);
        }
        let start = arm.model(&arm.pose, HELPER).0.translation;
        assert_same_point(
            helper(run("position", r#"keep-offset="false" weight="-0.5""#)).0.translation,
            start.lerp(hand.0.translation, -0.5),
        );
        assert_same_rotation(
            helper(run("orientation", r#"keep-offset="false" offset="euler(0, 30deg, 0)""#)).1,
            hand.1 * about(Y, 30.),
        );
        assert_eq!(
            run("position", r#"axes="y" lengths="local""#).result()[HELPER].translation().x,
            arm.pose[HELPER].translation().x
        );
        assert_eq!(
            run("parent", r#"weight="0" lengths="local""#).result()[HELPER].translation(),
            arm.pose[HELPER].translation()
        );
        for (up, goal) in
            [(r#"up-joint="hips""#, arm.model(&arm.pose, 0).0.translation - start), (r#"up-vector="0 1 0""#, DVec3::Y)]
        {
            let aimed = helper(run("aim", &format!(r#"aim="-y" up="+z" {up}"#))).0.matrix3;
            assert_same_point(-aimed.y_axis.normalize(), (hand.0.translation - start).normalize());
            let own = aimed.inverse() * goal;
            assert!(own.x.abs() < 1e-4 && own.z > 0.0, "{own}");
        }
    }
}

#[test]
fn a_masked_negative_weight_counters_one_axis() {
    let mut arm = ArmRig::new(
        9,
        r#"<constraint-orientation joint="helper" space="local" axes="x" weight="-0.5"><from joint="arm"/></constraint-orientation>"#,
    );
    arm.turn(HELPER, DQuat::IDENTITY);
    arm.turn(ARM, about(X, 80.));
    assert_same_rotation(arm.turned(HELPER), about(X, -40.));
    arm.turn(ARM, about(Z, 80.));
    assert_same_rotation(arm.turned(HELPER), DQuat::IDENTITY);
}

#[test]
fn a_world_target_is_seen_through_the_root_and_a_cone_holds() {
    let mut arm = ArmRig::new(
        10,
        r#"<input name="goal" type="position" default="1 2 3"/><constraint-aim joint="helper" aim="+x" target="goal"/>
<constraint-limit joint="hand" aim="+x" max-bend="30deg"/>"#,
    );
    let root = Transform::new(Vec3::X, about(Y, 70.).as_quat(), Vec3::splat(2.0));
    arm.character.set_root(root);
    arm.turn(HAND, about([0., 3., 4.], 100.) * about(X, 20.));
    let world = root.to_affine().as_daffine3() * arm.model(arm.result(), HELPER).0;
    assert_same_point(world.matrix3.x_axis.normalize(), (DVec3::new(1., 2., 3.) - world.translation).normalize());
    assert_same_rotation(arm.turned(HAND), about([0., 3., 4.], 30.) * about(X, 20.));
}

#[test]
fn euler_angles_act_in_the_order_of_their_letters() {
    for order in ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"] {
        let angles = [20., -50., 70.];
        let axes = order.bytes().map(|letter| usize::from(letter - b'x'));
        let q = axes.fold(DQuat::IDENTITY, |q, axis| about([X, Y, Z][axis], angles[axis]) * q);
        let body =
            format!(r#"<source-euler id="s" joint="hand" order="{order}"/><output name="angles" value="s / 1deg"/>"#);
        assert_near(&ArmRig::new(11, &body).turn(HAND, q), &angles, 1e-3);
    }
}

#[test]
fn a_half_turn_bend_has_no_roll_and_keeps_its_direction() {
    let body = r#"<source-rotate id="s" joint="hand" aim="+x" neutral-rotate="0 0 0 1"/><output name="angles" value="vec3(s.bend_angle, s.roll, 0) / 1deg"/>
<target-bend-roll joint="helper" aim="+x" bend="s.bend" roll="s.roll"/>"#;
    let mut arm = ArmRig::new(12, body);
    let half_turn = DQuat::from_xyzw(0., 0.6, 0.8, 0.);
    arm.pose[HAND] = arm.pose[HAND].with_rotation(half_turn.as_quat());
    assert_near(&arm.step(0.0), &[180., 0., 0.], 1e-3);
    assert_same_rotation(arm.turned(HELPER), half_turn);
}

#[test]
fn a_surface_point_and_its_normal_follow_the_skin() {
    let arm = ArmRig::new(
        13,
        r#"<constraint-surface joint="helper" point="0.1 0.2 0.3" normal="0 0 1"><from joint="arm" weight="0.7"/><from joint="hand" weight="0.3"/></constraint-surface>"#,
    );
    let [a, b] = [ARM, HAND].map(|joint| arm.model(&arm.pose, joint).0 * arm.model(&arm.rest, joint).0.inverse());
    let skinned = |p: DVec3| a.transform_point3(p) * 0.7 + b.transform_point3(p) * 0.3;
    let point = DVec3::new(0.1, 0.2, 0.3);
    let (matrix, turn) = arm.model(arm.result(), HELPER);
    assert_same_point(matrix.translation, skinned(point));
    let [x, y] = [DVec3::X, DVec3::Y].map(|tangent| skinned(point + tangent) - skinned(point));
    assert_same_point(turn * arm.model(&arm.rest, HELPER).1.inverse() * DVec3::Z, x.cross(y).normalize());
}

#[test]
fn sources_whose_weights_cancel_do_nothing() {
    let from = r#"<from joint="arm"/><from joint="hand" weight="-1"/>"#;
    let arm = ArmRig::new(
        14,
        &format!(
            r#"<source-rotate id="s">{from}</source-rotate>{ANGLES}<constraint-parent joint="helper">{from}</constraint-parent>"#
        ),
    );
    assert_near(&arm.outputs(), &[0.; 3], 1e-4);
    assert!(arm.result()[HELPER].to_affine().abs_diff_eq(arm.pose[HELPER].to_affine(), 1e-6));
}

#[test]
fn limits_bound_offsets_scales_and_euler_angles() {
    let mut arm = ArmRig::new(
        15,
        r#"<constraint-limit joint="hand" lengths="local" min-offset="0 0 0" max-offset="1cm 1cm 1cm" max-scale="1 1 1" max-angles="10deg 90deg 90deg"/>"#,
    );
    arm.turn(HAND, about(Y, 30.) * about(X, 40.));
    assert_same_rotation(arm.turned(HAND), about(Y, 30.) * about(X, 10.));
    let offset = |pose: &[Transform]| {
        rotation(&arm.rest, HAND).inverse() * (pose[HAND].translation() - arm.rest[HAND].translation()).as_dvec3()
    };
    assert_same_point(offset(arm.result()), offset(&arm.pose).clamp(DVec3::ZERO, DVec3::splat(0.01)));
    assert_same_point(
        arm.result()[HAND].scale().as_dvec3(),
        arm.pose[HAND].scale().min(arm.rest[HAND].scale()).as_dvec3(),
    );
}
