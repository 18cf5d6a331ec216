//! True lengths, local ones, and rigs of version 1.

use kinerig::glam::{Quat, Vec3};
use kinerig::io::Model;
use kinerig::{Assets, BindOptions, Collider, Document, Instance, Joint, MirrorMode, Rig, Skeleton, Transform};

use crate::fixture::{Random, arm, bind};

/// A joint 12 cm along the forearm, and a target that moves it by 3 cm, in true lengths and in the armature's units.
const TRUE: &str =
    r#"<joint name="twist" parent="fore" translate="0 12cm 0"/><target-translate joint="twist" offset="3cm 0 0"/>"#;
const LOCAL: &str =
    r#"<joint name="twist" parent="fore" translate="0 12 0"/><target-translate joint="twist" offset="3 0 0"/>"#;
const TWIST: Vec3 = Vec3::new(0.03, 0.42, 0.0);

/// An arm that goes up the y axis, with bones of 30 cm under an armature that is scaled by 0.01.
fn scaled_arm() -> Skeleton {
    Model::from_glb("arm.glb", include_bytes!("../../samples/armature_001.glb")).unwrap().skeleton
}

/// The text of any file that a rig includes.
struct Included(String);

impl Assets for Included {
    fn text(&self, _: &str) -> kinerig::Result<String> {
        Ok(self.0.clone())
    }
}

impl Included {
    fn options(&self) -> BindOptions<'_> {
        let mut options = BindOptions::default();
        options.assets = Some(self);
        options
    }
}

fn parse(attributes: &str, body: &str) -> Document {
    Document::parse("test.xml", &format!("<rig {attributes}>{body}</rig>")).unwrap()
}

fn after_a_frame(rig: &Rig) -> Instance {
    let mut character = Instance::new(rig);
    character.evaluate(0.0, &[]).unwrap();
    character
}

fn position(character: &Instance, joint: &str) -> Vec3 {
    let skeleton = character.rig().skeleton();
    skeleton.model_matrices(character.local_pose())[skeleton.find(joint).unwrap()].translation.into()
}

/// The rig, and each rewrite of it, puts these joints there on the scaled arm. Every rewrite is of version 2.
#[track_caller]
fn assert_places(rig: &Document, options: &BindOptions<'_>, places: &[(&str, Vec3)]) {
    let flipped_twice = rig.mirrored(MirrorMode::Flip, options).unwrap().mirrored(MirrorMode::Flip, options);
    let rewrites = [rig.expanded(options), rig.compiled(options), flipped_twice, Ok(rig.upgraded(options))];
    let rewrites = rewrites.map(|rewrite| Document::parse("test.xml", &rewrite.unwrap().to_string()).unwrap());
    assert!(rewrites.iter().all(|rewrite| rewrite.root().attribute("version") == Some("2")));
    for document in rewrites.iter().chain([rig]) {
        let bound = Rig::bind(document, &scaled_arm(), options).unwrap();
        assert_eq!(bound.warnings(), [], "{document}");
        for &(joint, wanted) in places {
            let found = position(&after_a_frame(&bound), joint);
            assert!(found.distance(wanted) < 1e-6, "`{joint}` is at {found} in\n{document}");
        }
    }
}

#[test]
fn lengths_are_true_unless_the_rig_is_of_version_1_or_says_otherwise() {
    let on_elements = LOCAL.replace("/>", r#" lengths="local"/>"#);
    let overridden = TRUE.replace("/>", r#" lengths="model"/>"#);
    let rigs = [
        (r#"version="2""#, TRUE),
        (r#"version="1""#, LOCAL),
        (r#"version="2" lengths="local""#, LOCAL),
        (r#"version="2""#, &on_elements),
        (r#"version="2" lengths="local""#, &overridden),
    ];
    for (attributes, body) in rigs {
        assert_places(&parse(attributes, body), &BindOptions::default(), &[("twist", TWIST)]);
    }
}

#[test]
fn the_two_versions_include_each_other() {
    for [(own_version, own), (other_version, other)] in [[(1, LOCAL), (2, TRUE)], [(2, TRUE), (1, LOCAL)]] {
        let file = Included(format!(r#"<rig version="{other_version}">{}</rig>"#, other.replace("twist", "other")));
        let rig = parse(&format!(r#"version="{own_version}""#), &format!(r#"<include src="other.xml"/>{own}"#));
        assert_places(&rig, &file.options(), &[("twist", TWIST), ("other", TWIST)]);
    }
}

#[test]
fn a_template_has_local_lengths_if_version_1_wrote_it_or_uses_it() {
    let library = Included(format!(r#"<rig version="1"><template name="old">{LOCAL}</template></rig>"#));
    let rig = parse(r#"version="2""#, r#"<include src="old.xml"/><use template="old" id="a"/>"#);
    assert_places(&rig, &library.options(), &[("twist", TWIST)]);

    for (version, translate) in [(1, "3 12 0"), (2, "3cm 12cm 0")] {
        let body = format!(
            r#"<include src="kinerig:graphs/lib/corrective.xml"/>
               <use template="corrective" id="twist" driver="fore" translate="{translate}">
                 <key pose="euler(1rad, 0, 0)" offset="0 0 0"/>
               </use>"#
        );
        assert_places(&parse(&format!(r#"version="{version}""#), &body), &BindOptions::default(), &[("twist", TWIST)]);
    }
}

#[test]
fn an_unpacked_use_keeps_its_lengths_in_a_rig_of_the_other_version() {
    for (own_version, other_version, body) in [(2, 1, LOCAL), (1, 2, LOCAL), (2, 2, TRUE)] {
        let library = Included(format!(r#"<rig version="{other_version}"><template name="t">{body}</template></rig>"#));
        let rig = parse(&format!(r#"version="{own_version}""#), r#"<include src="t.xml"/><use template="t" id="a"/>"#);
        assert_places(&rig.unpacked("a", &library.options()).unwrap(), &library.options(), &[("twist", TWIST)]);
    }
}

#[test]
fn a_collider_has_its_true_size() {
    let hair = r#"<dynamics><chain root="fore" end="0 20cm 0"/><sphere joint="upper" offset="25cm 50cm 0" radius="15cm"/></dynamics>"#;
    for (version, size) in [(2, 1.0), (1, 0.01)] {
        let rig = Rig::bind(&parse(&format!(r#"version="{version}""#), hair), &scaled_arm(), &BindOptions::default());
        let character = after_a_frame(&rig.unwrap());
        let Some(Collider::Capsule { ends, radii }) = character.colliders().next() else { panic!("no ball") };
        assert!(ends[0].distance(Vec3::new(0.25, 0.5, 0.0) * size) < 1e-6 && (radii[0] - 0.15 * size).abs() < 1e-6);
    }
}

#[test]
fn under_an_uneven_scale_lengths_are_true_along_each_axis() {
    let scale = Vec3::new(0.01, 0.04, 0.02);
    let top = Joint::new("top", None, Transform::IDENTITY.with_scale(scale));
    let skeleton = Skeleton::new(vec![top], Vec::new()).unwrap();
    let body = r#"<joint name="placed" parent="top" translate="1cm 2cm 3cm"/>
                  <joint name="moved" parent="top"/><target-translate joint="moved" offset="1cm 2cm 3cm"/>
                  <source-translate id="read" joint="placed"/><output name="at" value="read.position"/>"#;
    let character =
        after_a_frame(&Rig::bind(&parse(r#"version="2""#, body), &skeleton, &BindOptions::default()).unwrap());
    let read = Vec3::from_slice(character.outputs().next().unwrap().floats());
    for found in [position(&character, "placed"), position(&character, "moved"), read] {
        assert!(found.distance(Vec3::new(0.01, 0.02, 0.03)) < 1e-7, "{found}");
    }
}

#[test]
fn an_exporters_rounding_of_a_scale_costs_no_step() {
    let plain = arm(&mut Random(7));
    let mut joints = plain.joints().to_vec();
    joints.iter_mut().for_each(|joint| joint.rest = joint.rest.with_scale(Vec3::new(1.000_001, 0.999_999, 1.000_002)));
    let rounded = Skeleton::new(joints, Vec::new()).unwrap();
    let body = r#"<two-bone-ik root="arm" tip="hand" target-joint="hips" target="10cm 20cm 30cm"/>"#;
    assert_eq!(bind(body, &rounded).steps(), bind(body, &plain).steps());
}

#[test]
fn messages_name_the_version_and_the_likely_unit() {
    let message = |attributes: &str, body: &str| {
        let bound = Rig::bind(&parse(attributes, body), &scaled_arm(), &BindOptions::default());
        bound.map_or_else(
            |error| error.to_string(),
            |rig| rig.warnings().iter().map(|warning| warning.to_string()).collect(),
        )
    };
    let cases = [
        ("", TRUE, "needs the attribute `version`"),
        (r#"version="3""#, TRUE, "update Kinerig"),
        (r#"version="2" lengths="true""#, TRUE, "one of `model`, `local`"),
        (r#"version="1""#, TRUE, r#"for true lengths, write `version="2"`"#),
        (r#"version="2""#, LOCAL, "write `12cm`"),
    ];
    for (attributes, body, wanted) in cases {
        let found = message(attributes, body);
        assert!(found.contains(wanted), "{attributes}: {found}");
    }
}

/// An arm on each side, of which the right one is the left one under a negative scale.
fn arms_by_negative_scale() -> Skeleton {
    let random = &mut Random(2);
    let left =
        [0.2, 0.3, 0.25].map(|x| Transform::new(Vec3::X * x + random.vector() * 0.05, random.rotation(), Vec3::ONE));
    let flip = Vec3::new(-1.0, 1.0, 1.0);
    let turn = left[0].rotation();
    let mut right = left;
    right[0] = Transform::new(left[0].translation() * flip, Quat::from_xyzw(turn.x, -turn.y, -turn.z, turn.w), flip);
    let mut joints = vec![Joint::new("hips", None, Transform::IDENTITY)];
    for (side, rests) in [("L", left), ("R", right)] {
        for (index, (name, rest)) in ["arm", "forearm", "hand"].into_iter().zip(rests).enumerate() {
            joints.push(Joint::new(
                format!("{name}.{side}"),
                Some(if index == 0 { 0 } else { joints.len() - 1 }),
                rest,
            ));
        }
    }
    Skeleton::new(joints, Vec::new()).unwrap()
}

#[test]
fn a_limb_that_a_negative_scale_makes_from_the_other_mirrors_it() {
    let operators = [
        r#"<two-bone-ik root="arm.L" tip="hand.L" target-joint="hips" target="30cm 20cm 10cm" swivel="20deg" orient="1"/>"#,
        r#"<fabrik root="arm.L" tip="hand.L" target-joint="hips" target="30cm 20cm 10cm"><bone joint="arm.L" max-bend="20deg"/></fabrik>"#,
        r#"<constraint-aim joint="arm.L" up-joint="hips" up-vector="0 1 0"><from joint="hips"/></constraint-aim>"#,
        r#"<target-euler joint="arm.L" angles="10deg 20deg 30deg"/><target-translate joint="hand.L" base="model" offset="1cm 2cm 3cm"/>"#,
        r#"<joint name="pad.L" parent="forearm.L" translate="1cm 2cm 3cm" space="model"/><target-translate joint="pad.L" offset="3cm 1cm 2cm"/>"#,
        r#"<look-at target="0 1 2"><bone joint="arm.L"/><bone joint="forearm.L"/></look-at>"#,
        r#"<dynamics warm-up="200ms"><chain root="arm.L" end="5cm 5cm 0"/></dynamics>"#,
    ];
    for text in operators {
        let character = after_a_frame(&bind(&format!("<mirror>{text}</mirror>"), &arms_by_negative_scale()));
        let skeleton = character.rig().skeleton();
        let matrices = skeleton.model_matrices(character.local_pose());
        for (joint, left) in skeleton.joints().iter().zip(&matrices).filter(|(joint, _)| joint.name.ends_with(".L")) {
            let right = matrices[skeleton.find(&joint.name.replace(".L", ".R")).unwrap()];
            let mirrored = kinerig::glam::Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)) * *left;
            assert!(mirrored.abs_diff_eq(right, 1e-4), "`{}` in {text}:\n{mirrored}\n{right}", joint.name);
        }
    }
}
