//! Two clips sampled, blended and taken to model space, by Kinerig and by `bevy_animation`, in turns on one thread.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bevy::animation::{AnimatedBy, AnimationTargetId, animated_field};
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use kinerig::anim::{Clip, Interpolation, Track, TrackTarget};
use kinerig::{BindOptions, Crowd, Document, Joint, Rig, Skeleton};

const JOINTS: usize = 65;
/// Enough that Bevy's cost for a frame does not count.
const CHARACTERS: usize = 100;
const KEYS: usize = 41;
const DT: f32 = 1.0 / 64.0;
const RIG: &str = r#"<rig version="2">
  <clip id="a" clip="0" loop="true"/><clip id="b" clip="1" loop="true"/>
  <blend id="both"><sample pose="a"/><sample pose="b"/></blend><set-pose pose="both"/>
</rig>"#;

/// Chains of four, as limbs and fingers are.
fn parent(joint: usize) -> Option<usize> {
    joint.checked_sub(1).map(|before| if before % 4 == 0 { before / 3 } else { before })
}

fn time(key: usize) -> f32 {
    key as f32 / 30.0
}

/// Every joint turns, and the top one moves too.
fn local(clip: usize, joint: usize, key: usize) -> Transform {
    let phase = std::f32::consts::TAU * (key % (KEYS - 1)) as f32 / (KEYS - 1) as f32 + (joint + 7 * clip) as f32;
    let wave = Vec3::new(phase.sin(), (2.0 * phase).sin(), phase.cos());
    let translation = Vec3::Y * 0.1 + wave * if joint == 0 { 0.05 } else { 0.0 };
    Transform { translation, rotation: Quat::from_scaled_axis(wave * 0.4), scale: Vec3::ONE }
}

/// With `is_full` every channel has a track, as exporters write them; else only those that change.
fn ours(is_full: bool) -> Crowd {
    let rest = kinerig::Transform::IDENTITY.with_translation(kinerig::glam::Vec3::Y * 0.1);
    let joints = (0..JOINTS).map(|joint| Joint::new(joint.to_string(), parent(joint), rest)).collect();
    let clips = [0, 1].map(|clip| {
        let mut tracks = Vec::new();
        for joint in 0..JOINTS {
            let mut add = |target, value: &dyn Fn(Transform) -> Vec<f32>| {
                let values = (0..KEYS).flat_map(|key| value(local(clip, joint, key))).collect();
                tracks.push(Track::new(target, Interpolation::Linear, (0..KEYS).map(time).collect(), values).unwrap());
            };
            add(TrackTarget::Rotation(joint), &|local| local.rotation.to_array().into());
            if is_full || joint == 0 {
                add(TrackTarget::Translation(joint), &|local| local.translation.to_array().into());
            }
            if is_full {
                add(TrackTarget::Scale(joint), &|local| local.scale.to_array().into());
            }
        }
        Clip::new(clip.to_string(), tracks)
    });
    let mut options = BindOptions::default();
    let skeleton = Skeleton::new(joints, Vec::new()).unwrap();
    options.clips = &clips;
    Crowd::new(&Rig::bind(&Document::parse("blend.xml", RIG).unwrap(), &skeleton, &options).unwrap(), CHARACTERS)
}

/// Also gives the last character's joints.
fn theirs(is_full: bool) -> (App, Vec<Entity>) {
    let mut app = App::new();
    let pools = TaskPoolPlugin { task_pool_options: TaskPoolOptions::with_num_threads(1) };
    app.add_plugins((MinimalPlugins.set(pools), AssetPlugin::default(), TransformPlugin, AnimationPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(DT)))
        .edit_schedule(PostUpdate, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
    app.finish();
    let target = |joint: usize| AnimationTargetId::from_name(&Name::new(joint.to_string()));
    let clips = [0, 1].map(|clip| {
        let mut curves = AnimationClip::default();
        for joint in 0..JOINTS {
            macro_rules! add {
                ($field:ident) => {{
                    let keys =
                        AnimatableKeyframeCurve::new((0..KEYS).map(|key| (time(key), local(clip, joint, key).$field)));
                    curves.add_curve_to_target(
                        target(joint),
                        AnimatableCurve::new(animated_field!(Transform::$field), keys.unwrap()),
                    );
                }};
            }
            add!(rotation);
            if is_full || joint == 0 {
                add!(translation);
            }
            if is_full {
                add!(scale);
            }
        }
        app.world_mut().resource_mut::<Assets<AnimationClip>>().add(curves)
    });
    let (graph, nodes) = AnimationGraph::from_clips(clips);
    let graph = app.world_mut().resource_mut::<Assets<AnimationGraph>>().add(graph);
    // Bevy plays a graph only from the frame after it has seen the asset.
    (0..3).for_each(|_| app.update());
    let mut joints = Vec::new();
    for _ in 0..CHARACTERS {
        let mut player = AnimationPlayer::default();
        nodes.iter().for_each(|&node| _ = player.play(node).repeat());
        let top = app.world_mut().spawn((Transform::IDENTITY, player, AnimationGraphHandle(graph.clone()))).id();
        joints.clear();
        for joint in 0..JOINTS {
            let above = ChildOf(parent(joint).map_or(top, |parent| joints[parent]));
            joints.push(app.world_mut().spawn((local(0, joint, 0), target(joint), AnimatedBy(top), above)).id());
        }
    }
    (app, joints)
}

fn main() {
    for (is_full, name) in [(true, "every channel keyed"), (false, "changing channels keyed")] {
        let mut crowd = ours(is_full);
        let (mut app, joints) = theirs(is_full);
        let mut matrices = [[0.0; 16]; JOINTS];
        let mut samples = Vec::new();
        for _ in 0..200 {
            let start = Instant::now();
            for _ in 0..10 {
                crowd.evaluate(DT, &[]).unwrap();
                crowd.iter().for_each(|character| character.model_pose(black_box(&mut matrices)).unwrap());
            }
            let middle = Instant::now();
            (0..10).for_each(|_| app.update());
            let [ours, theirs] =
                [middle - start, middle.elapsed()].map(|time| time.as_secs_f64() * 1e8 / (JOINTS * CHARACTERS) as f64);
            samples.push([ours, theirs, theirs / ours]);
        }
        for (entity, matrix) in joints.iter().zip(&matrices) {
            let position = app.world().get::<GlobalTransform>(*entity).unwrap().translation();
            assert!(position.distance(Vec3::from_slice(&matrix[12..])) < 2e-3, "the two sides do different work");
        }
        let [ours, theirs, ratio] = [0, 1, 2].map(|column| {
            samples.sort_by(|a, b| a[column].total_cmp(&b[column]));
            samples[samples.len() / 2][column]
        });
        println!("ratio {name}: {ours:.1} ns a joint against {theirs:.1} ns, {ratio:.1}× the speed");
    }
}
