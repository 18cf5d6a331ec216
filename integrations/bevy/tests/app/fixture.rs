//! The history that every language replays; see `integrations/fixture`.

use std::time::Duration;

use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_kinerig::*;

use crate::game::{Game, Posed, to_rig};

fn numbers(words: &[&str]) -> Vec<f32> {
    words.iter().map(|word| word.parse().unwrap()).collect()
}

fn transform(floats: &[f32]) -> Transform {
    let translation = Vec3::from_slice(floats);
    let scale = Vec3::from_slice(&floats[7..]);
    Transform { translation, rotation: Quat::from_slice(&floats[3..]), scale }
}

/// The character and its joints.
fn spawn(game: &mut Game) -> (Entity, Vec<Entity>) {
    let handle = game.load("rig.xml", include_str!("../../../fixture/rig.xml"));
    let morphs = game.morphs(&["bulge"], &[0.0]);
    let character = game.world_mut().spawn((Rigged(handle), morphs)).id();
    let mut joints = Vec::new();
    for line in include_str!("../../../fixture/skeleton.txt").lines().filter(|line| line.starts_with("joint")) {
        let words: Vec<&str> = line.split(' ').collect();
        let parent = words[2].parse().map_or(character, |parent: usize| joints[parent]);
        let rest = transform(&numbers(&words[3..]));
        let joint = game.node(words[1], parent, rest);
        game.insert(joint, RestPose(rest));
        joints.push(joint);
    }
    (character, joints)
}

fn results(game: &Game, character: Entity) -> Vec<u8> {
    let local = |name| to_rig(game.get(game.named(character, name))).0;
    let mut floats = ["hips", "arm", "forearm", "hand", "twist", "pointer"].map(local).concat();
    floats.extend(game.get::<MorphWeights>(character).weights());
    floats.extend(game.output(character, "wrinkle"));
    let Some(RigValue::Vec3(swing)) = game.get::<RigOutputs>(character).get("swing") else { panic!("no swing") };
    floats.extend(swing.to_array());
    floats.extend([game.get(character), &game.get::<RootMotion>(character).step].map(|root| to_rig(root).0).concat());
    let events = ["leap", "creak"].into_iter().filter(|name| game.get::<RigEvents>(character).fired(name));
    floats.into_iter().flat_map(f32::to_le_bytes).chain(events.flat_map(str::bytes)).collect()
}

#[test]
fn the_shared_history_has_the_shared_hash() {
    let mut game = Game::new();
    let (character, joints) = spawn(&mut game);
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for line in include_str!("../../../fixture/history.txt").lines() {
        let frame = numbers(&line.split(' ').collect::<Vec<_>>());
        game.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(frame[0])));
        let mut inputs = game.edit::<RigInputs>(character);
        inputs.set("effort", frame[1]).set("jump", frame[2] != 0.0).set("goal", Vec3::from_slice(&frame[3..]));
        joints
            .iter()
            .zip(frame[6..].chunks(10))
            .for_each(|(&joint, local)| game.insert(joint, Posed(transform(local))));
        game.update();
        for byte in results(&game, character) {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
    assert_eq!(format!("{hash:016x}"), include_str!("../../../fixture/hash.txt").trim());
}
