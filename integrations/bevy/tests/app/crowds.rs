//! Characters that share a rig.

use bevy::prelude::*;
use bevy_kinerig::{Crowds, RigInputs, RigLod, RigSeed};
use kinerig::Instance;

use crate::game::{DT, Game, TWIST, bits, rig, to_rig};

const LAGGING: &str = r#"
    <input name="effort" type="float"/>
    <joint name="twist" parent="forearm" translate="0 12cm 0"/>
    <stage name="helpers" lod="1">
      <source-rotate id="wrist" joint="hand" aim="+y"/>
      <smooth id="lag" x="wrist.roll * effort" half-life="50ms"/>
      <target-bend-roll joint="twist" aim="+y" roll="lag"/>
    </stage>"#;

#[test]
fn each_member_has_the_bits_of_an_instance_while_others_come_and_go() {
    let mut game = Game::new();
    let handle = game.load("rig.xml", &rig(LAGGING));
    let mut members: Vec<(Entity, u32, Instance)> = Vec::new();
    for frame in 0..30 {
        let new = [2 * frame, 2 * frame + 1].map(|number| (game.character(&handle), number));
        new.iter().for_each(|&(entity, number)| game.insert(entity, RigSeed(number.into())));
        if frame % 3 == 2 {
            game.world_mut().despawn(members.remove(frame as usize % members.len()).0);
        }
        let steering = |number: u32| ((number + frame / 4) % 3, (number + frame) as f32 / 50.0);
        for &(entity, number, _) in &members {
            let (lod, effort) = steering(number);
            game.edit::<RigLod>(entity).0 = lod;
            game.edit::<RigInputs>(entity).set("effort", effort);
            game.roll(entity, "hand", effort.sin());
        }
        game.update();

        let crowds = game.world().resource::<Crowds>();
        for (_, number, instance) in &mut members {
            let (lod, effort) = steering(*number);
            let input = instance.rig().input("effort").unwrap();
            instance.set_lod(lod);
            instance.set_input(input, effort).unwrap();
        }
        for (entity, number) in new {
            let mut instance = Instance::new(crowds.character(entity).unwrap().rig());
            instance.set_seed(number.into());
            members.push((entity, number, instance));
        }
        for (entity, _, instance) in &mut members {
            let local = |name| to_rig(game.get(game.named(*entity, name)));
            instance.evaluate(DT, &["arm", "forearm", "hand"].map(local)).unwrap();
            assert_eq!(bits(&local("twist")), bits(&instance.local_pose()[3]));
            // This holds the seed, the level of detail and the clock too.
            assert_eq!(crowds.character(*entity).unwrap().snapshot(), instance.snapshot());
        }
        assert_eq!(game.crowd_sizes(), [members.len()]);
    }
}

#[test]
fn crowds_divide_by_rig_and_by_skeleton() {
    let mut game = Game::new();
    let first = game.load("a.xml", &rig(TWIST));
    let second = game.load("b.xml", &rig(LAGGING));
    let characters = [&first, &first, &first, &first, &second, &second].map(|rig| game.character(rig));
    let hand = game.named(characters[0], "hand");
    game.edit::<Transform>(hand).translation.y = 0.5;
    game.edit::<Transform>(characters[1]).translation.x = 7.0;
    game.update();
    assert_eq!(game.crowd_sizes(), [1, 2, 3]);

    game.world_mut().despawn(characters[0]);
    game.roll(characters[3], "hand", 1.0);
    game.update();
    assert_eq!(game.crowd_sizes(), [2, 3]);
    game.assert_roll(characters[2], "twist", 0.0);
    game.assert_roll(characters[3], "twist", 0.5);
}

#[test]
fn a_member_of_a_crowd_records_frames_that_replay_to_its_bits() {
    let mut game = Game::new();
    let lagging = game.load("a.xml", &rig(LAGGING));
    let [_, entity] = [(); 2].map(|()| game.character(&lagging));
    game.update();
    game.world_mut().resource_mut::<Crowds>().record(entity, 1 << 20).unwrap();
    for frame in 0..20 {
        game.roll(entity, "hand", 0.1 * frame as f32);
        game.update();
    }
    let character = game.world().resource::<Crowds>().character(entity).unwrap();
    let recording = kinerig::Recording::parse("bug.krec", &character.recording().unwrap().to_bytes()).unwrap();
    let document = recording.document(&kinerig::Limits::default()).unwrap();
    let rig = kinerig::Rig::bind(&document, recording.skeleton(), &recording.bind_options()).unwrap();
    let mut replay = kinerig::Replay::new(&recording, &rig).unwrap();
    replay.seek(19).unwrap();
    assert_eq!((replay.local_pose(), replay.first_difference()), (character.local_pose(), None));
}
