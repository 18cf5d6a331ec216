//! The face's operators.

mod eyes;
mod shapes;
mod takes;

use kinerig::anim::Take;
use kinerig::{Joint, Morph, Skeleton, Transform};
use serde_json::{Value, json};

use crate::stand::Stand;

/// A head, and morphs of these names.
fn mask(morphs: &str) -> Skeleton {
    let joints = vec![Joint::new("chest", None, Transform::IDENTITY), Joint::new("head", Some(0), Transform::IDENTITY)];
    Skeleton::new(joints, morphs.split_whitespace().map(|name| Morph::new(name, 0.0)).collect()).unwrap()
}

/// Publishes some ports of one operator under their own names.
fn published(id: &str, ports: &str) -> String {
    ports.split(' ').map(|port| format!(r#"<output name="{port}" value="{id}.{port}"/>"#)).collect()
}

fn morph(stand: &Stand, name: &str) -> f64 {
    stand.character.morphs()[stand.skeleton.morphs().iter().position(|morph| morph.name == name).unwrap()].into()
}

/// At ten frames a second.
fn take(visemes: Value, emotion: Value) -> Take {
    Take::parse("take.json", &json!({ "fps": 10, "visemes": visemes, "emotion": emotion }).to_string()).unwrap()
}

/// Gives a take to the input `voice`.
fn say(stand: &mut Stand, take: Take) -> &mut Stand {
    let rig = stand.character.rig().clone();
    let voice = stand.character.rig().input("voice").unwrap();
    stand.character.set_asset(voice, Some(&rig.prepare_take(voice, take).unwrap())).unwrap();
    stand
}
