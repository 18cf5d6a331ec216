//! Every operator in the registry, in each space.

use kinerig::glam::{Quat, Vec3};
use kinerig::{
    Assets, BindOptions, Descriptor, Document, Element, Instance, Registry, Rig, Skeleton, Transform, Value,
};

use super::variant::{Variant, Worst};
use crate::fixture::{Random, arm, clips, document};
use crate::matching::{ALL_CLIPS, MotionDatabases};
use crate::pinned::example_rig::example_rig;

const FRAMES: usize = 60;
const DT: f32 = 1.0 / 30.0;
/// In metres, and for outputs in their own units.
const TOLERANCE: f32 = 1e-3;

/// The factor on each component of a vector that an attribute gives in the world's axes, or in those of model space.
/// Anything else is in a joint's own axes or in the body's, and stays as it is written.
fn factors(variant: &Variant, element: &str, attribute: &str) -> Option<Vec3> {
    match (element, attribute) {
        // These are given as for a character of plain size.
        (_, "wind" | "impulse" | "acceleration") | ("balance", "normal") => Some(variant.world().signum()),
        ("motion-matching", "velocity") | ("orientation-warp", "direction") | ("motion-warp", "facing") => {
            Some(variant.world())
        }
        ("constraint-surface", "point" | "normal") | ("body", "front") | ("move-root", "velocity") => {
            Some(variant.model())
        }
        ("look-at" | "aim", "eye") | ("constraint-aim", "up-vector") => Some(variant.model()),
        (_, "world-target") => Some(variant.world()),
        _ => None,
    }
}

/// A vector attribute's text as an expression.
fn as_expression(text: &str) -> String {
    match text {
        "+x" => "vec3(1, 0, 0)".to_owned(),
        _ if text.contains('(') => text.to_owned(),
        _ => format!("vec3({})", text.replace(' ', ", ")),
    }
}

fn restate(variant: &Variant, element: &mut Element) {
    let name = element.name().to_owned();
    let attributes = Vec::from_iter(element.attributes().map(|(name, text)| (name.to_owned(), text.to_owned())));
    for (attribute, text) in attributes {
        let is_in_world =
            matches!(&*attribute, "target" | "pole") && element.attribute(&format!("{attribute}-joint")).is_none();
        if let Some(Vec3 { x, y, z }) = factors(variant, &name, if is_in_world { "world-target" } else { &attribute }) {
            element.set_attribute(&attribute, format!("{} * vec3({x}, {y}, {z})", as_expression(&text)));
        } else if (&*name, &*attribute) == ("move-root", "turn") {
            element.set_attribute(&attribute, format!("{text} * {}", variant.model().element_product()));
        } else if (&*name, &*attribute) == ("speed-control", "speed") {
            element.set_attribute(&attribute, format!("{text} * {}", variant.world().y));
        } else if attribute == "target-rotation" {
            let turned = format!("euler(0, 180deg, 0) * {text}");
            let mirrored = format!("let q = {text}; quat(q.x, -q.y, -q.z, q.w)");
            match variant.world().to_array().map(f32::is_sign_negative) {
                [true, _, true] => element.set_attribute(&attribute, turned),
                [true, _, false] => element.set_attribute(&attribute, mirrored),
                _ => {}
            }
        }
    }
}

/// The rig for a variant. The arm has nothing to tell its hips and its facing by, so the rig says them.
fn restated(variant: &Variant, rig: &Document) -> Document {
    let mut rig = rig.clone();
    rig.root_mut().walk_mut(&mut |element| restate(variant, element));
    let forward = if variant.model().z < 0.0 { "-z" } else { "+z" };
    let anatomy = document(&format!(r#"<anatomy forward="{forward}"><part name="hips" joint="hips"/></anatomy>"#));
    anatomy.root().children().for_each(|element| rig.root_mut().push(element.clone()));
    rig
}

/// An output of a variant as the plain character would give it.
fn plain_output(variant: &Variant, operator: &str, name: &str, value: Value) -> Vec<f32> {
    match (operator, name, value) {
        ("knock-down", "position" | "wound", Value::Vec3(point)) => (point / variant.world()).to_array().into(),
        ("foot-ik", "normal", Value::Vec3(normal)) => (normal * variant.world().signum()).to_array().into(),
        ("foot-ik", "lift", Value::Float(x))
        | ("motion-warp", "gap", Value::Float(x))
        | ("speed-control", "speed", Value::Float(x)) => {
            vec![x / variant.world().y]
        }
        _ => value.floats().to_vec(),
    }
}

/// Poses that move smoothly from one random pose to the next.
fn poses(skeleton: &Skeleton) -> Vec<Vec<Transform>> {
    const FRAMES_BETWEEN_KEYS: usize = 20;
    let random = &mut Random(5);
    let keys = Vec::from_iter((0..=FRAMES / FRAMES_BETWEEN_KEYS).map(|_| random.pose(skeleton)));
    let at = |frame: usize| {
        let key = frame / FRAMES_BETWEEN_KEYS;
        let t = (frame % FRAMES_BETWEEN_KEYS) as f32 / FRAMES_BETWEEN_KEYS as f32;
        let mix = |(a, b): (&Transform, &Transform)| {
            let translation = a.translation().lerp(b.translation(), t);
            Transform::new(translation, a.rotation().slerp(b.rotation(), t), a.scale().lerp(b.scale(), t))
        };
        keys[key].iter().zip(&keys[key + 1]).map(mix).collect()
    };
    (0..FRAMES).map(at).collect()
}

/// A database is the plain character's, wherever that fits.
fn bound(variant: &Variant, rig: &Document, plain: &Skeleton) -> Rig {
    let clips_of = |variant: &Variant| variant.clips(plain, &clips(&mut Random(3), plain));
    let databases = rig.to_string().contains("<motion-matching").then(|| {
        let source = if variant.has_own_units() { variant } else { &Variant::PLAIN };
        MotionDatabases::of(&source.skeleton(plain), clips_of(source)).with("moves", r#"hips="hips""#, ALL_CLIPS)
    });
    let clips = clips_of(variant);
    let mut options = BindOptions::default();
    options.assets = databases.as_ref().map(|databases| databases as &dyn Assets);
    options.clips = &clips;
    Rig::bind(rig, &variant.skeleton(plain), &options).unwrap()
}

/// The character after each frame, while it moves along a curve on a slope.
fn history(variant: &Variant, rig: &Document, plain: &Skeleton) -> Vec<Instance> {
    let rig = bound(variant, &restated(variant, rig), plain);
    assert_eq!(rig.warnings(), [], "{}", variant.name);
    let ground = variant.ground();
    let mut character = Instance::new(&rig);
    // Chains that these poses drive into colliders are chaotic, so they start afresh before rounding has grown.
    let is_chaotic = rig.operators().iter().any(|operator| operator.kind == "dynamics");
    character.set_root(variant.root(Vec3::new(0.2, 0.0, -0.1), Quat::from_rotation_y(0.4)));
    let play = |(frame, pose): (usize, &Vec<Transform>)| {
        let root = character.root();
        if is_chaotic && frame.is_multiple_of(10) {
            character.teleport(root);
        }
        let step = variant.root(Vec3::new(0.02, 0.0, 0.03) * (frame as f32 * 0.2).sin(), Quat::from_rotation_y(0.02));
        let moved = root.with_translation(root.translation() + step.translation());
        character.set_root(moved.with_rotation(root.rotation() * step.rotation()));
        character.evaluate_on(Some(&ground), .., DT, &variant.pose(plain, pose)).unwrap();
        character.clone()
    };
    poses(plain).iter().enumerate().map(play).collect()
}

/// A line for each variant in which a rig does something else than on the plain skeleton.
fn failures(operator: &str, rig: &Document, skeleton: &Skeleton) -> Vec<String> {
    let plain = history(&Variant::PLAIN, rig, skeleton);
    let failure = |variant: Variant| {
        let mut worst = Worst::default();
        for (frame, (own, plain)) in history(&variant, rig, skeleton).iter().zip(&plain).enumerate() {
            worst.compare(&variant, [own, plain], frame);
            for ((found, wanted), output) in own.outputs().zip(plain.outputs()).zip(plain.rig().outputs()) {
                let found = plain_output(&variant, operator, &output.name, found);
                for (a, b) in found.iter().zip(wanted.floats()) {
                    worst.keep((a - b).abs() / b.abs().max(1.0), &output.name, frame);
                }
            }
        }
        let Worst { error, place } = worst;
        (error.is_nan() || error > TOLERANCE).then(|| format!("{operator}, {}: {error} at {place}", variant.name))
    };
    Variant::all().into_iter().filter_map(failure).collect()
}

#[test]
fn every_operator_does_the_same_in_every_space() {
    let skeleton = arm(&mut Random(7));
    let of_example = |descriptor: &Descriptor| failures(descriptor.name, &example_rig(descriptor), &skeleton);
    let all = Vec::from_iter(Registry::default().descriptors().flat_map(of_example));
    assert!(all.is_empty(), "{}", all.join("\n"));
}

/// The attributes that the examples leave out, and that have a length or a direction.
const OPTIONS: &[&str] = &[
    r#"<source-translate id="s" joint="hand" base="model"/><output name="offset" value="s.offset"/>"#,
    r#"<source-rotate id="s" joint="hand" base="model"/><output name="quat" value="s.quat"/>"#,
    r#"<source-translate id="s" joint="hand" neutral-translate="0 20cm 0"/><output name="at" value="s.position + s.offset"/>"#,
    r#"<source-scale id="s" joint="hand" neutral-scale="1 2 1"/><output name="scale" value="s.scale"/>"#,
    r#"<target-translate joint="helper" base="model" offset="1cm 2cm 3cm"/>"#,
    r#"<target-translate joint="helper" base="joint:hand" offset="1cm 2cm 3cm" mode="add"/>"#,
    r#"<target-euler joint="helper" base="model" angles="0.1rad 0.2rad 0.3rad"/>"#,
    r#"<joint name="a" parent="hand" translate="1cm 2cm 3cm" scale="2 2 2"/><joint name="b" parent="a" toward="arm" translate="4cm 0 0"/>"#,
    r#"<constraint-position joint="helper" offset="1cm 2cm 3cm"><from joint="hand"/></constraint-position>"#,
    r#"<constraint-parent joint="helper" offset-translate="1cm 2cm 3cm"><from joint="hand"/></constraint-parent>"#,
    r#"<constraint-aim joint="helper" target="1 2 3" up-vector="1 1 0"/>"#,
    r#"<constraint-aim joint="helper" up-joint="forearm" up-vector="vec3(0, 1, 0)"><from joint="hand"/></constraint-aim>"#,
    r#"<two-bone-ik root="arm" tip="hand" target="0.3 0.6 0.2" pole="1 0 1" target-rotation="euler(1rad, 0.5rad, 0.2rad)" swivel="20deg" stretch="0.1"/>"#,
    r#"<fabrik root="hips" tip="hand" target="0.3 0.6 0.2" target-rotation="euler(1rad, 0.5rad, 0.2rad)"/>"#,
    r#"<full-body-ik><effector joint="hand" target="0.3 0.6 0.2" target-rotation="euler(1rad, 0.5rad, 0.2rad)"/></full-body-ik>"#,
    r#"<look-at target="1 2 3" eye="2cm 5cm 9cm"><bone joint="forearm"/><bone joint="hand"/></look-at>"#,
    r#"<balance id="b"><bone joint="arm"/></balance><output name="left" value="b.left"/>"#,
    r#"<lean id="l"><bone joint="arm"/></lean><output name="left" value="l.left"/>"#,
];

#[test]
fn so_do_the_options_that_the_examples_leave_out() {
    let skeleton = arm(&mut Random(7));
    let all = Vec::from_iter(OPTIONS.iter().flat_map(|text| failures(text, &document(text), &skeleton)));
    assert!(all.is_empty(), "{}", all.join("\n"));
}
