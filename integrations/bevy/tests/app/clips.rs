//! Rigs that play clips of their own.

use bevy::animation::{AnimationTargetId, animated_field};
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use bevy_kinerig::{RigAsset, RigClips, RigEvents, RigInputs, RigStates, RigStatus, Rigged};
use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::io::{Files, Model};
use kinerig::{BindOptions, Document, Instance, Joint, Rig, Skeleton};

use crate::game::{DT, Game, bits, rig, to_rig};

const MACHINE: &str = r#"<input name="back" type="bool"/><input name="style" type="asset"/>
    <clip id="forth" clip="forth" set="style"><event name="step" time="236ms"/><event name="step" time="245ms"/></clip>
    <clip id="back_again" clip="back"/>
    <state-machine id="machine"><state name="forth" pose="forth"/><state name="back" pose="back_again"/>
      <transition from="forth" to="back" when="back" duration="0"/></state-machine><set-pose pose="machine"/>"#;

fn load(game: &mut Game, path: &str, bytes: Vec<u8>) -> Handle<RigAsset> {
    game.save(path, bytes);
    let handle = game.server().load(path.to_owned());
    game.until(|game| game.server().is_loaded(&handle));
    handle
}

/// The hand rolls by one radian a second, forth and then back.
fn assert_plays_the_machine(game: &mut Game, character: Entity) {
    game.frames(16);
    assert_eq!(game.error(character), None);
    let roll = |game: &Game| game.get::<Transform>(game.named(character, "hand")).rotation.to_scaled_axis().y;
    assert!((roll(game) - 16.0 * DT).abs() < 2e-3, "{}", roll(game));
    let steps = Vec::from_iter(game.get::<RigEvents>(character).timed());
    assert!(steps.len() == 2 && steps[1].0 == "step" && (steps[1].1 - (0.245 - 15.0 * DT)).abs() < 1e-5, "{steps:?}");
    assert!(game.get::<RigStates>(character).iter().eq(["forth"]));
    game.edit::<RigInputs>(character).set("back", true);
    game.frames(8);
    assert!((roll(game) + 8.0 * DT).abs() < DT + 2e-3, "{}", roll(game));
    assert!(game.get::<RigStates>(character).is_active("back"));
}

#[test]
fn a_rig_plays_bevys_clips_through_its_state_machine() {
    let mut game = Game::new();
    let target = AnimationTargetId::from_name(&Name::new("hand"));
    let clips = [("forth", 1.0), ("back", -1.0)].map(|(name, rate)| {
        let keys = AnimatableKeyframeCurve::new([0.0, 1.0].map(|time| (time, Quat::from_rotation_y(rate * time))));
        let mut clip = AnimationClip::default();
        clip.add_curve_to_target(target, AnimatableCurve::new(animated_field!(Transform::rotation), keys.unwrap()));
        let weights = bevy::animation::gltf_curves::WideLinearKeyframeCurve::new([0.0, 1.0], [0.0, rate]).unwrap();
        clip.add_curve_to_target(target, WeightsCurve(weights));
        (name.to_owned(), game.world_mut().resource_mut::<Assets<AnimationClip>>().add(clip))
    });
    let handle = game.load("rig.xml", &rig(MACHINE));
    let character = game.character(&handle);
    let hand = game.named(character, "hand");
    let morphs = game.morphs(&["grip"], &[0.0]);
    game.insert(hand, (target, morphs));
    game.update();
    assert!(game.error(character).unwrap().contains("no clip named `back`"));
    game.insert(character, RigClips(clips.into()));
    assert_plays_the_machine(&mut game, character);
    assert!((game.get::<MorphWeights>(hand).weights()[0] + 8.0 * DT).abs() < DT + 2e-3);
}

fn rolling(name: &str, rate: f32) -> Clip {
    let keys = [0.0, rate].map(|angle| Quat::from_rotation_y(angle).to_array()).concat();
    Clip::new(name, vec![Track::new(TrackTarget::Rotation(0), Interpolation::Linear, vec![0.0, 1.0], keys).unwrap()])
}

#[test]
fn a_cooked_rig_plays_its_own_clips_and_a_cooked_set() {
    let joints = [("hand", Some(1), 0.25), ("forearm", Some(2), 0.3), ("arm", None, 1.0)];
    let joints = joints.map(|(name, parent, y)| Joint::new(name, parent, to_rig(&Transform::from_xyz(0.0, y, 0.0))));
    let skeleton = Skeleton::new(joints.into(), Vec::new()).unwrap();
    let clips = [rolling("forth", 1.0), rolling("back", -1.0)];
    let mut options = BindOptions::default();
    options.clips = &clips;
    let document = Document::parse("rig.xml", &rig(MACHINE)).unwrap();
    let source = Rig::bind(&document, &skeleton, &options).unwrap();
    let style = source.input("style").unwrap();

    let mut game = Game::new();
    let handle = load(&mut game, "rig.krig", kinerig::tools::cook(&document, &skeleton, &options).unwrap().0);
    let set =
        load(&mut game, "set.krig", kinerig::tools::cook_clips(&source, style, &[rolling("forth", 0.5)]).unwrap());
    let character = game.character(&handle);
    assert_plays_the_machine(&mut game, character);

    let styled = game.character(&handle);
    let set = game.world().resource::<Assets<RigAsset>>().get(&set).unwrap().cooked().unwrap();
    let asset = game.get::<RigStatus>(character).rig().unwrap().prepare_cooked(style, set).unwrap();
    game.edit::<RigInputs>(styled).set_asset("style", Some(asset));
    game.frames(48);
    let roll = game.get::<Transform>(game.named(styled, "hand")).rotation.to_scaled_axis().y;
    assert!((roll - 24.0 * DT).abs() < 2e-3, "{roll}");

    game.save("rig.krig", b"KINECOOK".to_vec());
    game.until(|game| {
        game.error(character).is_some_and(|error| error.contains("rig.krig") && error.contains("cut off"))
    });
}

#[test]
fn the_cooked_hero_walks_as_it_does_outside_bevy() {
    let project = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let model = Model::load(project.join("assets/character.glb"), &default()).unwrap();
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(&files);
    options.clips = &model.clips;
    let document = files.document(&project.join("graphs/hero.xml")).unwrap();
    let source = Rig::bind(&document, &model.skeleton, &options).unwrap();

    let mut game = Game::new();
    let handle = load(&mut game, "hero.krig", kinerig::tools::cook(&document, &model.skeleton, &options).unwrap().0);
    let morphs = game.morphs(
        &Vec::from_iter(model.skeleton.morphs().iter().map(|own| own.name.as_str())),
        &model.skeleton.rest_morphs(),
    );
    let character = game.world_mut().spawn((Rigged(handle), morphs)).id();
    let mut entities = vec![character; model.skeleton.joints().len()];
    for &index in model.skeleton.order() {
        let Joint { name, parent, rest, .. } = &model.skeleton.joints()[index];
        let [translation, scale] = [rest.translation(), rest.scale()].map(|vector| Vec3::from(vector.to_array()));
        let rest = Transform { translation, rotation: Quat::from_array(rest.rotation().to_array()), scale };
        entities[index] = game.node(name, parent.map_or(character, |parent| entities[parent]), rest);
    }
    game.edit::<RigInputs>(character).set("velocity", Vec3::Z).set("wave", true);
    let mut outside = Instance::new(&source);
    outside.set_input(source.input("velocity").unwrap(), kinerig::glam::Vec3::Z).unwrap();
    outside.set_input(source.input("wave").unwrap(), true).unwrap();
    for _ in 0..128 {
        game.update();
        outside.evaluate(DT, &[]).unwrap();
    }
    assert!(outside.root().translation().z > 1.0);
    assert_eq!(bits(&to_rig(game.get(character))), bits(&outside.root()));
    for name in ["shin.L", "forearm.R", "head"] {
        let found = to_rig(game.get(game.named(character, name))).rotation();
        assert!(found.abs_diff_eq(outside.local_pose()[model.skeleton.find(name).unwrap()].rotation(), 1e-4), "{name}");
    }
}
