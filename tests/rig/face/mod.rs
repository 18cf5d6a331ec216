//! The face's operators.

mod eyes;
mod shapes;
mod takes;

use kinerig::anim::Take;
use kinerig::{Joint, Morph, Skeleton, Transform};
use serde_json::{Value, json};

use crate::scene::Scene;

/// A head, and morphs of these names.
fn face_skeleton(morphs: &str) -> Skeleton {
    let joints = vec![Joint::new("chest", None, Transform::IDENTITY), Joint::new("head", Some(0), Transform::IDENTITY)];
    Skeleton::new(joints, morphs.split_whitespace().map(|name| Morph::new(name, 0.0)).collect()).unwrap()
}

/// Publishes some ports of one operator under their own names.
fn output_elements(id: &str, ports: &str) -> String {
    ports.split(' ').map(|port| format!(r#"<output name="{port}" value="{id}.{port}"/>"#)).collect()
}

fn morph(scene: &Scene, name: &str) -> f64 {
    scene.character.morphs()[scene.skeleton.morphs().iter().position(|morph| morph.name == name).unwrap()].into()
}

/// A take with these tracks, at ten frames a second.
fn take(visemes: Value, emotion: Value) -> Take {
    Take::parse("take.json", &json!({ "fps": 10, "visemes": visemes, "emotion": emotion }).to_string()).unwrap()
}

/// Gives a take to the input `voice`.
fn set_take(scene: &mut Scene, take: Take) -> &mut Scene {
    let rig = scene.character.rig().clone();
    let voice = scene.character.rig().input("voice").unwrap();
    scene.character.set_asset(voice, Some(&rig.prepare_take(voice, take).unwrap())).unwrap();
    scene
}
