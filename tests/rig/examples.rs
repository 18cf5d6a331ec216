//! Each operator's example. The promises and the benchmarks run it, so it must put its operator to work.

use kinerig::{Descriptor, Document, Element, Instance, Registry, Rig, Skeleton};

use crate::fixture::{Random, arm, clips, document};
use crate::matching::{ALL_CLIPS, MotionDatabases};
use crate::motion::try_bind;
use crate::pinned::example_rig::{element_of, example_rig, published_ports};

fn bind(rig: &Document, skeleton: &Skeleton) -> kinerig::Result<Rig> {
    let clips = || clips(&mut Random(3), skeleton);
    let has = |kind: &str| rig.to_string().contains(&format!("<{kind} "));
    match has("motion-matching") {
        true => MotionDatabases::of(skeleton, clips()).with("moves", "", ALL_CLIPS).bind(rig),
        false => try_bind(rig, skeleton, &if has("clip") { clips() } else { Vec::new() }),
    }
}

/// Binds the [`example_rig`], which must draw no warning.
pub fn bind_example(descriptor: &Descriptor, skeleton: &Skeleton) -> Rig {
    let rig = bind(&example_rig(descriptor), skeleton).unwrap();
    assert_eq!(rig.warnings(), [], "{}", descriptor.name);
    rig
}

/// What `read` gives after each frame of three characters, who get four seconds of random poses.
fn history(rig: &Rig, skeleton: &Skeleton, read: fn(&Instance) -> Vec<f32>) -> Vec<Vec<f32>> {
    let mut random = Random(11);
    let mut frames = Vec::new();
    for seed in 0..3 {
        let mut character = Instance::new(rig);
        character.set_seed(seed);
        for _ in 0..120 {
            let weight = random.signed().abs();
            character.set_morphs(&[weight]).unwrap();
            if let Some(curve) = rig.inputs().first().and_then(|input| rig.curve(&input.name)) {
                character.set_input(curve, weight).unwrap();
            }
            character.evaluate(1.0 / 30.0, &random.pose(skeleton)).unwrap();
            frames.push(read(&character));
        }
    }
    frames
}

fn outputs(character: &Instance) -> Vec<f32> {
    character.outputs().flat_map(|value| value.floats().to_vec()).collect()
}

fn all_results(character: &Instance) -> Vec<f32> {
    let root = character.root();
    // A matrix is the same for a quaternion and its negative.
    let mut matrices = vec![[0.0; 16]; character.local_pose().len()];
    character.model_pose(&mut matrices).unwrap();
    let events = [character.events().count() as f32];
    [matrices.as_flattened(), &root.0, character.morphs(), &events, &outputs(character)].concat()
}

/// By more than rounding.
fn differ(a: &[f32], b: &[f32]) -> bool {
    a.len() != b.len() || a.iter().zip(b).any(|(a, b)| (a - b).abs() > 1e-3)
}

/// The example without the operator. What played its pose gets the first pose that it took, or else another clip.
fn bypassed(example: &Document, operator: &Element, gives_pose: bool) -> Document {
    let mut rest = example.clone();
    let root = rest.root_mut();
    root.retain(|element| element.name() != operator.name() || element.attribute("id") != operator.attribute("id"));
    if gives_pose {
        let taken = std::iter::once(operator).chain(operator.children()).find_map(|element| element.attribute("pose"));
        root.push(document(r#"<clip id="other" clip="idle" loop="true"/>"#).root().children().next().unwrap().clone());
        root.walk_mut(&mut |element| {
            if element.attribute("pose") == operator.attribute("id") {
                element.set_attribute("pose", taken.unwrap_or("other"));
            }
        });
    }
    rest
}

/// An operator that only gives values must give varying ones. Any other must change the character.
fn has_effect(descriptor: &Descriptor, text: &str) -> bool {
    let skeleton = arm(&mut Random(7));
    let example = document(text);
    let rig = bind(&example, &skeleton).unwrap();
    let gives_pose = descriptor.gives_pose();
    let writes = rig.operators().iter().any(|operator| operator.kind == descriptor.name && !operator.writes.is_empty());
    let ports = published_ports(descriptor, text);
    if !ports.is_empty() && !writes && !gives_pose {
        let frames = history(&bind(&document(&format!("{text}{ports}")), &skeleton).unwrap(), &skeleton, outputs);
        return frames.iter().any(|frame| differ(frame, &frames[0]));
    }
    let without = bind(&bypassed(&example, &element_of(descriptor, &example), gives_pose), &skeleton);
    if descriptor.name == "cache-pose" {
        // It changes no pose. Its job is to let two operators take one.
        return without.is_err_and(|error| error.to_string().contains("has a consumer already"));
    }
    let [with, without] = [rig, without.unwrap()].map(|rig| history(&rig, &skeleton, all_results));
    with.iter().zip(&without).any(|(with, without)| differ(with, without))
}

#[test]
fn every_example_has_an_effect() {
    let registry = Registry::default();
    let idle = registry.descriptors().filter(|descriptor| !has_effect(descriptor, descriptor.example));
    assert_eq!(Vec::from_iter(idle.map(|descriptor| descriptor.name)), [""; 0], "these examples do nothing");
}

#[test]
fn an_example_that_does_nothing_is_found_out() {
    let idle = [
        ("two-bone-ik", r#"<two-bone-ik id="reach" root="arm" tip="hand" target="0.1 0.2 0.3" weight="0"/>"#),
        ("curve", r#"<curve id="flat" x="time"><key x="0" y="2"/><key x="9" y="2"/></curve>"#),
        ("event", r#"<event name="never" when="time lt 0"/>"#),
        (
            "layer",
            r#"<clip id="walk" clip="walk"/><clip id="wave" clip="wave"/>
               <layer id="both" pose="walk" over="wave" weight="0"/><set-pose pose="both"/>"#,
        ),
    ];
    for (name, example) in idle {
        assert!(!has_effect(Registry::default().describe(name).unwrap(), example), "{name}");
    }
}
