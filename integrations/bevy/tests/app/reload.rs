//! Loading, and files that change while their rigs run.

use bevy::prelude::*;
use bevy_kinerig::{Crowds, RigAsset, RigInputs, RigStatus, Rigged};
use kinerig::Document;

use crate::game::{DT, Game, TWIST, rig};

fn says(game: &Game, character: Entity, part: &str) -> bool {
    game.error(character).is_some_and(|error| error.contains(part))
}

#[test]
fn a_reload_keeps_inputs_state_and_added_joints() {
    let body = |more: &str| {
        let lag = r#"<input name="goal" type="float"/><smooth id="lag" x="goal" half-life="1000s"/>"#;
        format!(r#"{lag}<output name="lag" value="lag"/><output name="clock" value="time"/>{more}"#)
    };
    let (mut game, character) = Game::running(&body(&format!(r#"{TWIST}<joint name="old" parent="arm"/>"#)));
    let [twist, old] = ["twist", "old"].map(|name| game.named(character, name));
    let watch = game.node("watch", old, Transform::IDENTITY);
    game.roll(character, "hand", 1.0);
    game.edit::<RigInputs>(character).set("goal", 1.0);
    game.frames(64);

    game.save("rig.xml", rig(&body(&(TWIST.replace("0.5", "0.25") + r#"<output name="goal" value="goal"/>"#))));
    game.until(|game| game.output(character, "goal").is_some());
    game.assert_roll(character, "twist", 0.25);
    assert_eq!(game.output(character, "goal"), Some(1.0));
    assert!(game.output(character, "lag").unwrap() < 0.5, "started afresh, it would be at its goal");
    assert!(game.output(character, "clock").unwrap() > 65.0 * DT);
    assert_eq!(game.named(character, "twist"), twist);
    assert!(game.world().get_entity(old).is_err());
    assert_eq!(game.get::<ChildOf>(watch).parent(), game.named(character, "arm"));
}

#[test]
fn reloads_neither_pile_up_nodes_nor_take_a_driven_pose_for_the_rest_pose() {
    let body = |size: f32| {
        let scale = r#"<target-scale joint="forearm" scale="vec3(SIZE, 1, 1)" compensate="true"/>"#;
        format!(r#"{TWIST}{scale}<output name="size" value="SIZE"/>"#).replace("SIZE", &size.to_string())
    };
    let (mut game, character) = Game::running(&body(2.0));
    for size in [3.0, 4.0] {
        game.save("rig.xml", rig(&body(size)));
        game.until(|game| game.output(character, "size") == Some(size));
        let global = |name| game.get::<GlobalTransform>(game.named(character, name)).compute_transform();
        assert_eq!(global("forearm").scale, Vec3::new(size, 1.0, 1.0));
        assert!(global("hand").scale.abs_diff_eq(Vec3::ONE, 1e-6));
        assert!(global("hand").translation.abs_diff_eq(Vec3::Y * 1.55, 1e-6));
        // The character, four joints and two compensating nodes.
        assert_eq!(game.world_mut().query::<&Transform>().iter(game.world()).count(), 7);
    }
}

#[test]
fn a_failed_reload_keeps_the_old_rig_running_and_says_why() {
    let (mut game, character) = Game::running(TWIST);
    let mistakes = [
        (b"<rig version=\"2\">\n\n<joint</rig>".to_vec(), "rig.xml:3"),
        (rig(&TWIST.replace("hand", "hnad")).into(), "the skeleton has `hand`"),
        (rig(r#"<include src="absent.xml"/>"#).into(), "cannot include `absent.xml`"),
        (rig(r#"<include src="../up.xml"/>"#).into(), "outside the asset folder"),
        (b"<rig>\xff</rig>".to_vec(), "not UTF-8"),
    ];
    for (number, (contents, cause)) in mistakes.into_iter().enumerate() {
        game.save("rig.xml", contents);
        game.until(|game| says(game, character, cause));
        game.roll(character, "hand", number as f32 * 0.2);
        game.update();
        game.assert_roll(character, "twist", number as f32 * 0.1);
    }
    game.delete("rig.xml");
    game.server().reload("rig.xml");
    game.until(|game| says(game, character, "cannot load the rig"));
    game.assert_roll(character, "twist", 0.4);

    game.save("rig.xml", rig(&TWIST.replace("0.5", "1")));
    game.until(|game| game.error(character).is_none());
    game.assert_roll(character, "twist", 0.8);
}

#[test]
fn a_rig_that_is_missing_at_first_is_reported_and_runs_once_it_exists() {
    let mut game = Game::new();
    let handle = game.server().load("late.xml");
    let character = game.character(&handle);
    game.until(|game| says(game, character, "late.xml"));
    assert!(game.get::<RigStatus>(character).rig().is_none());
    game.save("late.xml", rig(TWIST));
    game.until(|game| game.get::<RigStatus>(character).rig().is_some());
    assert_eq!(game.error(character), None);
}

#[test]
fn a_change_to_an_include_at_any_depth_reloads_the_rig() {
    let mut game = Game::new();
    let middle = r#"<include src="../exprs/./gain.expr"/><include src="kinerig:exprs/muscle.expr"/>"#;
    game.save("lib/middle.xml", rig(middle));
    let top = rig(r#"<include src="../lib/middle.xml"/><output name="y" value="gain(2)"/>"#);
    let handle = game.load("rigs/top.xml", &top);
    let character = game.character(&handle);
    game.until(|game| says(game, character, "gain.expr"));

    for (gain, expected) in [("x * 3", 6.0), ("x * 5", 10.0)] {
        game.save("exprs/gain.expr", format!("fn gain(x) = {gain};"));
        game.until(|game| game.output(character, "y") == Some(expected));
        assert_eq!(game.error(character), None);
    }
    game.until(|game| game.server().is_loaded_with_dependencies(&handle));

    game.save("lib/middle.xml", "<rig");
    game.until(|game| says(game, character, "middle.xml:1"));
    assert_eq!(game.output(character, "y"), Some(10.0));
    game.save("lib/middle.xml", rig(&format!(r#"{middle}<output name="z" value="1"/>"#)));
    game.until(|game| game.output(character, "z").is_some());
}

#[test]
fn rigs_that_include_each_other_are_an_error_that_either_can_mend() {
    let mut game = Game::new();
    let a = rig(r#"<include src="b.xml"/>"#);
    let b = rig(r#"<include src="a.xml"/>"#);
    game.save("b.xml", b.clone());
    let handles = [game.load("a.xml", &a), game.load("b.xml", &b)];
    let characters = handles.map(|handle| game.character(&handle));
    game.until(|game| characters.iter().all(|&character| says(game, character, "cycle")));
    game.save("b.xml", rig(TWIST));
    game.until(|game| game.crowd_sizes() == [1, 1]);
}

#[test]
fn a_rig_made_in_code_can_replace_a_loaded_one() {
    let (mut game, character) = Game::running(TWIST);
    let document = Document::parse("made", &rig(r#"<output name="one" value="1"/>"#)).unwrap();
    let handle = game.world_mut().resource_mut::<Assets<RigAsset>>().add(document);
    game.insert(character, Rigged(handle));
    game.update();
    assert_eq!(game.output(character, "one"), Some(1.0));
    assert_eq!(game.all_named(character, "twist"), []);
    assert_eq!(game.world().resource::<Crowds>().iter().count(), 1);
}

#[test]
fn a_motion_database_is_an_asset_that_is_watched() {
    let mut game = Game::new();
    let rig =
        game.load("rigs/walk.rig.xml", &rig(r#"<motion-matching id="m" database="moves.kmdb"/><set-pose pose="m"/>"#));
    let character = game.character(&rig);
    game.until(|game| says(game, character, "rigs/moves.kmdb"));
    game.save("rigs/moves.kmdb", *b"KINEMODB\x09\0\0\0\xff");
    game.until(|game| says(game, character, "the motion database has version 9"));
}
