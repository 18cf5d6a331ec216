//! What goes into a rig and what comes out, within one frame.

use std::f32::consts::FRAC_PI_4;

use bevy::animation::{AnimatedBy, AnimationTargetId, animated_field};
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use bevy_kinerig::{KinerigSystems, RigInputs, RigStageWeights, RigStatus, Rigged};

use crate::game::{DT, Game, Posed, TWIST, mesh, rig};

/// Plays a clip that rolls the hand from `start`, by one radian a second.
fn animate_hand(game: &mut Game, character: Entity, start: f32) {
    let target = AnimationTargetId::from_name(&Name::new("hand"));
    let keys = AnimatableKeyframeCurve::new([0.0, 1.0].map(|time| (time, Quat::from_rotation_y(start + time))));
    let mut clip = AnimationClip::default();
    clip.add_curve_to_target(target, AnimatableCurve::new(animated_field!(Transform::rotation), keys.unwrap()));
    let (graph, node) = AnimationGraph::from_clip(game.world_mut().resource_mut::<Assets<AnimationClip>>().add(clip));
    let graph = game.world_mut().resource_mut::<Assets<AnimationGraph>>().add(graph);
    // Bevy plays a graph only from the frame after it has seen the asset.
    game.frames(2);
    let mut player = AnimationPlayer::default();
    player.play(node);
    game.insert(character, (player, AnimationGraphHandle(graph)));
    let hand = game.named(character, "hand");
    game.insert(hand, (target, AnimatedBy(character)));
}

#[test]
fn the_rig_reads_this_frames_animation_and_propagation_reads_the_rig() {
    let (mut game, character) = Game::running(TWIST);
    animate_hand(&mut game, character, 0.0);
    for frame in 1..=20 {
        game.update();
        game.assert_roll(character, "hand", frame as f32 * DT);
        game.assert_roll(character, "twist", frame as f32 * DT / 2.0);
    }
    let twist = game.get::<RigStatus>(character).joint("twist").unwrap();
    assert!(game.get::<GlobalTransform>(twist).translation().abs_diff_eq(Vec3::Y * 1.42, 1e-6));
}

#[test]
fn the_rest_pose_is_taken_before_animation_even_if_the_rig_comes_later() {
    let mut game = Game::new();
    let handle = game.load("rig.xml", &rig(TWIST));
    let character = game.world_mut().spawn_empty().id();
    game.arm(character);
    animate_hand(&mut game, character, 0.5);
    game.insert(character, Rigged::default());
    game.frames(3);
    game.insert(character, Rigged(handle));
    game.update();
    game.assert_roll(character, "twist", (0.5 + 4.0 * DT) / 2.0);
}

const ADD_ROLL: &str = r#"<stage name="s"><target-bend-roll joint="hand" aim="+y" roll="0.25rad" mode="add"/></stage>"#;

#[test]
fn a_driven_joint_that_nothing_animates_does_not_feed_back() {
    let (mut game, character) = Game::running(ADD_ROLL);
    game.frames(10);
    game.assert_roll(character, "hand", 0.25);
    game.edit::<RigStageWeights>(character).set("s", 0.0);
    game.update();
    game.assert_roll(character, "hand", 0.0);
}

#[test]
fn a_driven_joint_starts_from_its_clip_and_holds_when_the_clip_stops() {
    let (mut game, character) = Game::running(ADD_ROLL);
    animate_hand(&mut game, character, 0.0);
    game.frames(8);
    game.assert_roll(character, "hand", 8.0 * DT + 0.25);
    game.edit::<AnimationPlayer>(character).stop_all();
    game.frames(5);
    game.assert_roll(character, "hand", 8.0 * DT + 0.25);
}

#[test]
fn edits_before_the_rig_add_up_and_edits_after_it_last_one_frame() {
    let (mut game, character) = Game::running(ADD_ROLL);
    let hand = game.named(character, "hand");
    let turn = |angle| move |mut joints: Query<&mut Transform>| joints.get_mut(hand).unwrap().rotate_y(angle);
    game.add_systems(Update, turn(0.01));
    game.add_systems(PostUpdate, turn(0.1).after(KinerigSystems::Evaluate).before(TransformSystems::Propagate));
    game.frames(5);
    game.assert_roll(character, "hand", 5.0 * 0.01 + 0.25 + 0.1);
}

#[test]
fn morphs_are_driven_by_name_on_every_mesh_and_others_stay_the_games() {
    let mut game = Game::new();
    let body = r#"<stage name="face"><target-morph name="smile" value="1"/></stage>"#;
    let handle = game.load("rig.xml", &rig(body));
    let character = game.character(&handle);
    let [head, teeth] = ["head", "teeth"].map(|name| game.node(name, character, Transform::IDENTITY));
    let weights = game.morphs(&["blink", "smile"], &[0.25, 0.5]);
    game.insert(head, weights);
    let late = game.world().resource::<Assets<Mesh>>().reserve_handle();
    game.insert(teeth, MorphWeights::new(vec![0.0], Some(late.clone())).unwrap());
    game.edit::<RigStageWeights>(character).set("face", 0.5);
    game.frames(3);
    assert!(game.get::<RigStatus>(character).rig().is_none(), "it waits for the names of the teeth's morphs");

    game.world_mut().resource_mut::<Assets<Mesh>>().insert(&late, mesh(&["smile"])).unwrap();
    game.add_systems(Update, move |mut meshes: Query<&mut MorphWeights>| {
        meshes.get_mut(head).unwrap().weights_mut()[0] += 0.125;
    });
    game.frames(4);
    assert_eq!(game.get::<MorphWeights>(head).weights(), [0.75, 0.75]);
    assert_eq!(game.get::<MorphWeights>(teeth).weights(), [0.5]);
}

const SWELL: &str = r#"
    <input name="size" type="vec3" default="2 1 1"/>
    <joint name="added" parent="forearm" translate="10cm 0 0" rotate="euler(0, 0, 45deg)"/>
    <target-scale joint="forearm" scale="size" compensate="true"/>"#;

#[test]
fn compensation_scales_a_childs_offset_and_not_its_axes() {
    let (mut game, character) = Game::running(SWELL);
    let hand = game.named(character, "hand");
    let turned = Quat::from_rotation_z(FRAC_PI_4);
    game.insert(hand, Posed(Transform::from_xyz(0.1, 0.25, 0.0).with_rotation(turned)));
    let finger = game.node("finger", hand, Transform::from_xyz(0.0, 0.1, 0.0));
    for size in [Vec3::new(2.0, 1.0, 1.0), Vec3::new(0.5, 3.0, -1.0), Vec3::ONE] {
        game.edit::<RigInputs>(character).set("size", size);
        game.frames(2);
        let expected = |offset: Vec3| Mat4::from_rotation_translation(turned, Vec3::Y * 1.3 + size * offset);
        let found = |entity| game.get::<GlobalTransform>(entity).to_matrix();
        assert!(found(game.named(character, "added")).abs_diff_eq(expected(Vec3::X * 0.1), 1e-5));
        let hand_matrix = expected(Vec3::new(0.1, 0.25, 0.0));
        assert!(found(hand).abs_diff_eq(hand_matrix, 1e-5));
        assert!(found(finger).abs_diff_eq(hand_matrix * Mat4::from_translation(Vec3::Y * 0.1), 1e-5));
    }
    game.edit::<RigInputs>(character).set("size", Vec3::new(0.0, 1.0, 1.0));
    game.update();
    assert!(game.get::<GlobalTransform>(finger).affine().is_finite());
}

#[test]
fn a_joints_own_geometry_takes_its_scale() {
    let mut game = Game::new();
    let handle = game.load("rig.xml", &rig(SWELL));
    let character = game.character(&handle);
    let forearm = game.named(character, "forearm");
    let primitive = game.node("forearm", forearm, Transform::IDENTITY);
    game.insert(primitive, Mesh3d::default());
    game.update();
    assert_eq!(game.get::<GlobalTransform>(primitive).scale(), Vec3::new(2.0, 1.0, 1.0));
}

#[test]
fn removing_the_rig_gives_the_scene_back() {
    let mut game = Game::new();
    let handle = game.load("rig.xml", &rig(SWELL));
    let character = game.character(&handle);
    let [forearm, hand] = ["forearm", "hand"].map(|name| game.named(character, name));
    let others = ["a", "b"].map(|name| game.node(name, forearm, Transform::IDENTITY));
    game.frames(3);
    assert_ne!(game.get::<ChildOf>(hand).parent(), forearm);

    game.world_mut().entity_mut(character).remove::<Rigged>();
    game.update();
    assert_eq!(game.get::<Children>(forearm)[..], [hand, others[0], others[1]]);
    assert_eq!(*game.get::<Transform>(hand), Transform::from_xyz(0.0, 0.25, 0.0));
    assert_eq!(game.get::<Transform>(forearm).scale, Vec3::ONE);
    assert_eq!(game.world_mut().query::<&Transform>().iter(game.world()).count(), 6);
    assert!(game.crowd_sizes().is_empty());
}
