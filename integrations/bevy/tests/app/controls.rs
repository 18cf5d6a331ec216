//! The components that steer a rig and report on it.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_kinerig::*;

use crate::game::{DT, Game, TWIST};

const ECHO: &str = r#"
    <input name="jump" type="trigger"/>
    <input name="gait" type="choice"><option name="walk"/><option name="run"/></input>
    <input name="offset" type="vec3"/>
    <input name="turn" type="quat"/>
    <output name="jumped" value="jump"/>
    <output name="runs" value="gait.run"/>
    <output name="doubled" value="offset * 2"/>
    <output name="turned" value="turn"/>"#;

#[test]
fn inputs_of_each_type_reach_outputs_and_a_trigger_fires_once() {
    let (mut game, character) = Game::running(ECHO);
    let half_turn = Quat::from_xyzw(0.0, 1.0, 0.0, 0.0);
    game.edit::<RigInputs>(character).set("jump", true).choose("gait", "run").set("turn", half_turn);
    for (jumped, offset) in [(true, Vec3::new(1.0, 2.0, 3.0)), (false, Vec3::X)] {
        game.edit::<RigInputs>(character).set("offset", offset);
        game.update();
        let found: Vec<_> = game.get::<RigOutputs>(character).iter().map(|(_, value)| value).collect();
        assert_eq!(found, [jumped.into(), true.into(), (offset * 2.0).into(), half_turn.into()]);
    }
    assert_eq!(game.get::<RigEvents>(character).iter().count(), 0);
    assert_eq!(game.get::<RigStatus>(character).warnings(), []);
}

#[test]
fn settings_that_the_rig_does_not_take_are_reported_once() {
    let (mut game, character) = Game::running(ECHO);
    for _ in 0..3 {
        game.edit::<RigInputs>(character).set("ofset", 1.0).set("turn", 2.0).choose("gait", "runn");
        game.edit::<RigStageWeights>(character).set("face", 0.0);
        game.update();
    }
    let warnings: Vec<_> = game.get::<RigStatus>(character).warnings().iter().map(ToString::to_string).collect();
    let expected = ["the rig has `offset`", "`turn` is a quat", "the choice has `run`", "no stage named `face`"];
    assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
    warnings.iter().zip(expected).for_each(|(found, part)| assert!(found.contains(part), "{found}"));
}

#[test]
fn lod_and_weight_turn_a_stage_down() {
    let body = r#"<stage name="s" lod="1"><target-bend-roll joint="hand" aim="+y" roll="1rad"/></stage>"#;
    let (mut game, character) = Game::running(body);
    for (lod, weight, roll) in [(1, 1.0, 1.0), (2, 1.0, 0.0), (0, 0.5, 0.5)] {
        game.edit::<RigLod>(character).0 = lod;
        game.edit::<RigStageWeights>(character).set("s", weight);
        // A change of level fades.
        game.frames(20);
        game.assert_roll(character, "hand", roll);
    }
    game.insert(character, RigStageWeights::default());
    game.update();
    game.assert_roll(character, "hand", 1.0);
}

#[test]
fn a_teleport_restarts_what_follows_over_time() {
    let body = r#"
        <input name="goal" type="float"/>
        <smooth id="lag" x="goal" half-life="1s"/>
        <output name="lag" value="lag"/>"#;
    let (mut game, character) = Game::running(body);
    game.edit::<RigInputs>(character).set("goal", 1.0);
    game.update();
    assert!(game.output(character, "lag").unwrap() < 0.1);
    game.insert(character, RigTeleport);
    game.update();
    assert_eq!(game.output(character, "lag"), Some(1.0));
    assert!(!game.world().entity(character).contains::<RigTeleport>());
}

#[test]
fn root_motion_moves_the_character_or_is_only_reported() {
    let (mut game, character) = Game::running(r#"<move-root velocity="0 0 2"/>"#);
    game.frames(31);
    assert_eq!(game.get::<GlobalTransform>(character).translation(), Vec3::Z);

    let placed = Transform::from_xyz(0.0, 5.0, 0.0).with_rotation(Quat::from_rotation_y(FRAC_PI_2));
    let platform = game.world_mut().spawn(placed).id();
    game.insert(character, ChildOf(platform));
    game.frames(32);
    let expected = Vec3::new(2.0, 5.0, 0.0);
    assert!(game.get::<GlobalTransform>(character).translation().abs_diff_eq(expected, 1e-5));
    let root = game.world().resource::<Crowds>().character(character).unwrap().root();
    assert!(Vec3::from_slice(&root.0).abs_diff_eq(expected, 1e-5));

    game.insert(character, RootMotion::REPORT_ONLY);
    game.frames(3);
    assert_eq!(game.get::<Transform>(character).translation, Vec3::Z * 2.0);
    assert_eq!(game.get::<RootMotion>(character).step.translation, Vec3::Z * 2.0 * DT);
}

#[test]
fn a_disabled_character_stands_still() {
    let (mut game, character) = Game::running(&format!(r#"{TWIST}<output name="clock" value="time"/>"#));
    game.insert(character, Disabled);
    game.frames(5);
    game.world_mut().entity_mut(character).remove::<Disabled>();
    game.update();
    assert_eq!(game.output(character, "clock"), Some(2.0 * DT));
}

#[test]
fn a_rig_asks_the_games_ground() {
    let body = r#"<balance id="lean" pitch="1" abs-pitch="0" half-life="0"><bone joint="forearm"/></balance>
                  <output name="forward" value="lean.forward"/>"#;
    let (mut game, character) = Game::running(body);
    game.insert_resource(RigGround::new(move |asker, ray, _| {
        assert_eq!((asker, ray.direction), (character, Dir3::NEG_Y));
        Some((ray.origin.y - 0.25 * ray.origin.z, Vec3::new(0.0, 1.0, -0.25)))
    }));
    game.frames(2);
    assert!((game.output(character, "forward").unwrap() - 0.25f32.atan()).abs() < 1e-4);
}
