//! Operators, templates and pictures that read the body.

use std::f32::consts::PI;

use glam::{Quat, Vec3};
use kinerig::anim::{Body, Part, Side};
use kinerig::{Axis, BindOptions, Document, Instance, Limits, Recording, Rig, Skeleton, Transform};

use super::{HERO, NUMBERED, anonymous, edited, positions, turn, under, upright_tops, without};

fn document(text: &str) -> Document {
    let text = format!(
        r#"<rig version="2"><include src="kinerig:graphs/lib/all.xml"/><input name="goal" type="position"/>{text}</rig>"#
    );
    Document::parse("body.xml", &text).unwrap()
}

fn bind(text: &str, skeleton: &Skeleton) -> kinerig::Result<Rig> {
    let mut options = BindOptions::default();
    options.clips = &HERO.clips;
    Rig::bind(&document(text), skeleton, &options)
}

/// The pose after a second, from the rest pose.
fn settled(text: &str, skeleton: &Skeleton, goal: Vec3) -> Instance {
    let rig = bind(text, skeleton).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(rig.warnings(), []);
    let mut character = Instance::new(&rig);
    character.set_input(rig.input("goal").unwrap(), goal).unwrap();
    (0..30).for_each(|_| character.evaluate(1.0 / 30.0, &skeleton.rest_pose()).unwrap());
    character
}

fn in_world(character: &Instance) -> Vec<Vec3> {
    let places = positions(character.rig().skeleton(), character.local_pose());
    places.into_iter().map(|place| character.root().to_affine().transform_point3(place)).collect()
}

/// The angle between where the head faces and the line to `goal`. The body faces `forward` at rest.
fn gaze_error(character: &Instance, forward: Vec3, goal: Vec3) -> f32 {
    let skeleton = character.rig().skeleton();
    let head = character.rig().body().head.unwrap();
    let [rest, now] =
        [&skeleton.rest_pose()[..], character.local_pose()].map(|pose| skeleton.model_matrices(pose)[head]);
    (now * rest.inverse()).transform_vector3(forward).angle_between(goal - Vec3::from(now.translation))
}

#[test]
fn look_at_needs_no_joints_and_no_axes() {
    for top in super::all_tops() {
        let skeleton = under(&anonymous(&HERO.skeleton), top);
        let goal = top.to_affine().transform_point3(Vec3::new(1.0, 1.2, 2.0));
        let character = settled(r#"<look-at target="goal"/>"#, &skeleton, goal);
        let error = gaze_error(&character, top.to_affine().transform_vector3(Vec3::Z), goal);
        assert!(error < 0.01, "{top:?}: {error}");
    }
}

const FULL_IK: &str =
    r#"<use template="humanoid-ik" id="body" look="goal" looks="true" crouch="15cm" left-goal="goal" left-reach="1""#;

#[test]
fn humanoid_ik_needs_no_names_and_no_neck_chest_or_toes() {
    let lacks: [&[&str]; 4] =
        [&[], &["neck"], &["chest", "upper_chest"], &["neck", "chest", "upper_chest", "toe.L", "toe.R"]];
    for (names, yaw) in lacks.into_iter().flat_map(|names| [(names, 0.0), (names, PI)]) {
        let facing = Quat::from_rotation_y(yaw);
        let skeleton = under(&anonymous(&without(&HERO.skeleton, names)), turn(facing));
        // Knees show the front of a body that has neither names nor toes.
        let goal = facing * Vec3::new(0.2, 1.2, 0.35);
        let character = settled(&format!("{FULL_IK}/>"), &skeleton, goal);
        let body = character.rig().body();
        let [rest, now] = [positions(&skeleton, &skeleton.rest_pose()), in_world(&character)];
        assert!(gaze_error(&character, facing * Vec3::Z, goal) < 0.02, "{names:?} {yaw}");
        assert!(now[body.arms[0].end].distance(goal) < 1e-3, "{names:?} {yaw}");
        assert!((rest[body.hips.unwrap()].y - now[body.hips.unwrap()].y - 0.15).abs() < 0.01, "{names:?} {yaw}");
        for leg in &body.legs {
            assert!(now[leg.end].distance(rest[leg.end]) < 2e-3, "{names:?} {yaw}");
            assert!((now[leg.lower] - rest[leg.lower]).dot(facing * Vec3::Z) > 0.1, "{names:?} {yaw}");
        }
    }
}

#[test]
fn humanoid_ik_takes_names_too_and_reports_wrong_ones() {
    let goal = Vec3::new(0.2, 1.2, 0.35);
    let pose = |names: &str| settled(&format!("{FULL_IK} {names}/>"), &HERO.skeleton, goal).local_pose().to_vec();
    assert_eq!(pose(r#"hips="hips" chest="upper_chest" left-end=".L" right-foot="foot.R""#), pose(""));
    let neck = HERO.skeleton.find("neck").unwrap();
    assert!(pose(r#"neck="""#)[neck].rotation().abs_diff_eq(HERO.skeleton.joints()[neck].rest.rotation(), 1e-6));
    for (names, wrong) in [(r#"neck="nekc""#, "`nekc`"), (r#"toe="ball""#, "`ball.L`")] {
        let error = bind(&format!("{FULL_IK} {names}/>"), &HERO.skeleton).unwrap_err().to_string();
        assert!(error.contains(&format!("no joint named {wrong}")), "{error}");
    }
}

#[test]
fn templates_and_root_motion_turn_with_the_body() {
    let rigs = [
        r#"<clip id="walk" clip="walk" loop="true" root-motion="true"/><set-pose pose="walk"/>"#,
        r#"<use template="skirt" id="skirt" waist="0 6cm 2cm" depth="9cm"/>"#,
        r#"<use template="face-motion" id="face" head="@head" chest="@chest" loudness="1" target="goal"/>"#,
        r#"<mirror><two-bone-ik tip="@left-hand" target-joint="@head" target="20cm 0 20cm"/></mirror>"#,
        r#"<use template="humanoid-ragdoll" id="fall" when="time gt 0.85 and time lt 0.88" wound="goal" impulse="goal" stagger="0"/>"#,
    ];
    let goal = Vec3::new(0.1, 1.3, 0.5);
    for text in rigs {
        let wanted = in_world(&settled(text, &under(&HERO.skeleton, Transform::IDENTITY), goal));
        for top in upright_tops().iter().filter(|top| top.scale().x.abs() == 1.0) {
            let found = in_world(&settled(
                text,
                &under(&anonymous(&HERO.skeleton), *top),
                top.to_affine().transform_point3(goal),
            ));
            let errors = found
                .iter()
                .zip(&wanted)
                .map(|(found, &wanted)| found.distance(top.to_affine().transform_point3(wanted)));
            let error = errors.fold(0.0, f32::max);
            assert!(error < 2e-3, "{text} {top:?}: {error} m");
        }
    }
}

#[test]
fn twins_whose_names_differ_by_more_than_a_side_are_mirrored() {
    let numbered = edited(&HERO.skeleton, |index, joint| joint.name += &format!("_{index}"));
    let text = r#"<mirror><target-translate joint="@left-hand" offset="1cm 2cm 3cm"/></mirror>"#;
    let [found, wanted] = [&numbered, &HERO.skeleton].map(|skeleton| in_world(&settled(text, skeleton, Vec3::ZERO)));
    assert_eq!(found, wanted);
}

#[test]
fn the_ragdoll_does_without_a_neck_a_chest_and_toes() {
    let skeleton = without(&HERO.skeleton, &["neck", "chest", "upper_chest", "toe.L", "toe.R"]);
    let text =
        r#"<use template="humanoid-ragdoll" id="fall" when="time lt 0.05" wound="goal" impulse="0 0 -4" stagger="0"/>"#;
    let character = settled(text, &skeleton, Vec3::new(0.0, 1.3, 0.1));
    let head = in_world(&character)[character.rig().body().head.unwrap()];
    assert!((0.0..0.7).contains(&head.y), "{head}");
}

#[test]
fn a_rig_overrides_parts_and_axes() {
    let text = r#"<anatomy forward="-z"><part name="head" joint="ponytail1"/><part name="left-toes"/>
        <part name="left-upper-arm" joint="shoulder.L"/></anatomy><source-rotate joint="@head"/>"#;
    let rig = bind(text, &HERO.skeleton).unwrap();
    let body = rig.body();
    assert_eq!((body.forward, body.left, body.is_mirrored), (Vec3::NEG_Z, Vec3::X, true));
    assert_eq!(
        (body.head, Some(body.arms[0].upper)),
        (HERO.skeleton.find("ponytail1"), HERO.skeleton.find("shoulder.L"))
    );
    assert_eq!(body.legs.iter().map(|leg| leg.toes.is_some()).collect::<Vec<_>>(), [false, true]);
    assert_eq!(rig.operators()[0].reads, ["ponytail1"]);

    // Hands and feet are enough for a skeleton that shows nothing.
    let flat = edited(&anonymous(&HERO.skeleton), |_, joint| joint.rest = Transform::IDENTITY);
    let named = Body::of(&HERO.skeleton);
    let ends = [Part::Hand, Part::Foot].into_iter().flat_map(|part| [Side::Left, Side::Right].map(part));
    let parts =
        String::from_iter(ends.map(|part| format!(r#"<part name="{part}" joint="n{}"/>"#, named.joint(part).unwrap())));
    let rig = bind(&format!("<anatomy>{parts}</anatomy>"), &flat).unwrap();
    assert_eq!((&rig.body().arms, &rig.body().legs), (&named.arms, &named.legs));
}

#[test]
fn faults_in_parts_name_their_cause() {
    let cases = [
        (r#"<source-rotate joint="@haed"/>"#, "has `head`"),
        (r#"<source-rotate joint="@tail"/>"#, "the model's body has no `tail`"),
        (r#"<anatomy><part name="head" joint="haed"/></anatomy>"#, "no joint named `haed`"),
        (r#"<anatomy><part name="left-toes" joint="hand.L"/></anatomy>"#, "`hand.L` cannot be the body's `left-toes`"),
        (r#"<anatomy><part name="left-foot"/></anatomy>"#, "cannot be without its `left-foot`"),
        (r#"<anatomy><part name="neck"/><part name="neck"/></anatomy>"#, "stated twice"),
        (r#"<two-bone-ik tip="@head" target="goal"/>"#, "`head` is no hand or foot"),
        (r#"<anatomy forward="y" up="-y"/>"#, "`up` lies along `forward`"),
    ];
    for (text, cause) in cases {
        let error = bind(text, &HERO.skeleton).unwrap_err();
        assert!(error.to_string().contains(cause) && error.diagnostics().len() == 1, "{error}");
    }
}

#[test]
fn a_host_gets_the_body_in_its_own_conventions() {
    // Unreal's: centimetres, Z up, X forward and left-handed, so Y is to the right.
    let to_host = |v: Vec3| Vec3::new(v.z, -v.x, v.y);
    let skeleton = edited(&anonymous(&HERO.skeleton), |_, joint| {
        let rotation = Quat::from_vec4((-to_host(joint.rest.rotation().xyz())).extend(joint.rest.rotation().w));
        joint.rest = Transform::new(to_host(joint.rest.translation()) * 100.0, rotation, Vec3::ONE);
    });
    let mut options = BindOptions::default();
    options.conventions.unit = 0.01;
    options.conventions.up = Axis::Z;
    options.conventions.forward = Axis::X;
    options.conventions.left_handed = true;
    let rig = Rig::bind(&document(""), &skeleton, &options).unwrap();
    let [found, wanted] = [rig.body(), &Body::of(&HERO.skeleton)];
    assert_eq!(([found.left, found.up, found.forward], &found.legs), (Vec3::AXES.map(to_host), &wanted.legs));
    assert!(!found.is_mirrored && (found.height - 100.0 * wanted.height).abs() < 0.01);
}

#[test]
fn a_recording_keeps_the_table() {
    let mut options = BindOptions::default();
    options.recordable = true;
    let rig = Rig::bind(&document(r#"<source-rotate joint="@left-eye"/>"#), &NUMBERED.skeleton, &options).unwrap();
    let mut character = Instance::new(&rig);
    character.record(1 << 20).unwrap();
    character.evaluate(0.1, &NUMBERED.skeleton.rest_pose()).unwrap();
    let recording = Recording::parse("eye.krec", &character.recording().unwrap().to_bytes()).unwrap();
    let again =
        Rig::bind(&recording.document(&Limits::default()).unwrap(), recording.skeleton(), &recording.bind_options());
    assert_eq!(again.unwrap().body(), rig.body());
}
