//! A shift of the world's origin does not show.

use kinerig::glam::{Quat, Vec3};
use kinerig::{Axis, BindOptions, Character, Instance, Registry, Rig, Transform};

use super::{HERO, Plane, furthest, joints_in_model, set, walker};
use crate::examples::bind_example;
use crate::fixture::{Random, arm, bind, document};
use crate::scene::{DT, Scene};

fn outputs(character: &Character) -> Vec<f32> {
    character.outputs().flat_map(|value| value.floats().to_vec()).collect()
}

/// The root's places and the shift have few enough digits that moving them rounds nothing.
#[test]
fn no_operators_example_shows_a_shift() {
    let shift = Vec3::new(16.0, -8.0, 32.0);
    for descriptor in Registry::default().descriptors() {
        let mut random = Random(7);
        let skeleton = arm(&mut random);
        let rig = bind_example(descriptor, &skeleton);
        let [mut still, mut shifted] = [(); 2].map(|()| Instance::new(&rig));
        let [from, to] = [(); 2].map(|()| random.pose(&skeleton));
        let mut origin = Vec3::ZERO;
        for frame in 0..40 {
            if frame == 20 {
                origin = shift;
                shifted.shift_origin(shift);
                assert!(shifted.root().translation().abs_diff_eq(still.root().translation() - shift, 1e-5));
            }
            let turned = |(from, to): (&Transform, &Transform)| {
                from.with_rotation(from.rotation().slerp(to.rotation(), frame as f32 / 40.0))
            };
            let pose = Vec::from_iter(from.iter().zip(&to).map(turned));
            let place = Vec3::new(1.0, 0.0, 2.0) * (frame as f32 / 128.0);
            for (character, place) in [(&mut still, place), (&mut shifted, place - origin)] {
                character.set_root(Transform::new(place, Quat::from_rotation_y(0.02 * frame as f32), Vec3::ONE));
                character.evaluate(DT, &pose).unwrap();
            }
            let gap = furthest(&joints_in_model(&still), &joints_in_model(&shifted));
            let turns = still.local_pose().iter().zip(shifted.local_pose());
            let turn = turns.map(|(a, b)| (a.rotation() - b.rotation()).length()).fold(0.0, f32::max);
            assert!(gap < 1e-4 && turn < 5e-4, "{}, frame {frame}: {gap} m, {turn}", descriptor.name);
            for ((output, a), b) in rig.outputs().iter().zip(still.outputs()).zip(shifted.outputs()) {
                let is_point = descriptor.name == "knock-down" && ["position", "wound"].contains(&output.name.as_str());
                for ((a, b), origin) in a.floats().iter().zip(b.floats()).zip(origin.extend(0.0).to_array()) {
                    let gap = a - b - if is_point { origin } else { 0.0 };
                    assert!(gap.abs() < 1e-3, "{}.{}, frame {frame}: {gap}", descriptor.name, output.name);
                }
            }
        }
    }
}

#[test]
fn the_hero_walks_on_through_a_shift_of_512_m() {
    for (shift, interval) in [(Vec3::X * 512.0, 1), (Vec3::new(-512.0, 64.0, 512.0), 1), (Vec3::Z * 512.0, 3)] {
        let [mut still, mut shifted] = [walker(), walker()];
        for hero in [&mut still, &mut shifted] {
            hero.set_update_interval(interval, 0);
            set(hero, "reach", 0.5);
            (0..100).for_each(|_| Plane::SLOPE.step(hero));
        }
        let look = HERO.input("look").unwrap();
        shifted.shift_origin(shift);
        assert_eq!(shifted.input(look), Ok((Vec3::new(3.0, 4.0, 30.0) - shift).into()));
        for frame in 0..60 {
            Plane::SLOPE.step(&mut still);
            Plane { point: -shift, ..Plane::SLOPE }.step(&mut shifted);
            let gap = furthest(&joints_in_model(&still), &joints_in_model(&shifted));
            assert!(gap < 0.002, "{gap} m in frame {frame} after {shift}");
        }
        assert!(shifted.root().translation().abs_diff_eq(still.root().translation() - shift, 0.002));
    }
}

#[test]
fn filters_move_their_points_and_leave_their_directions() {
    let body = r#"<input name="a" type="position"/><input name="b" type="position"/><input name="near" type="bool"/>
        <stage name="first"><expr id="middle">lerp(a, b, 0.25) + vec3(0, 1, 0)</expr></stage>
        <smooth id="point" x="middle" half-life="1s"/><delay id="before" x="near ? point : b"/>
        <smooth id="way" x="a - b" half-life="1s"/><smooth id="height" x="a.y" half-life="1s"/>
        <smooth id="range" x="length(a - b)" half-life="1s"/>
        <delay id="p" x="place" type="vec3"/><delay id="v" x="speed" type="vec3"/>
        <expr id="speed">v * 0.9 + (a - p) * dt</expr><expr id="place">p + speed * dt</expr>
        <output name="before" value="before"/><output name="height" value="height"/><output name="place" value="place"/>
        <output name="way" value="way"/><output name="range" value="range"/><output name="speed" value="speed"/>"#;
    let skeleton = arm(&mut Random(1));
    let mut options = BindOptions::default();
    let host = &mut options.conventions;
    (host.unit, host.up, host.forward, host.left_handed) = (0.01, Axis::Z, Axis::X, true);
    let in_centimetres = Rig::bind(&document(body), &skeleton, &options).unwrap();
    for (rig, shift) in
        [(bind(body, &skeleton), Vec3::new(3.0, 5.0, 7.0)), (in_centimetres, Vec3::new(700.0, -300.0, 500.0))]
    {
        let [mut still, mut shifted] = [(); 2].map(|()| Instance::new(&rig));
        for character in [&mut still, &mut shifted] {
            for frame in 0..5 {
                set(character, "a", Vec3::new(1.0, 2.0, 3.0) * frame as f32);
                character.evaluate(0.1, &[]).unwrap();
            }
        }
        shifted.shift_origin(shift);
        // Outputs move at once, and stay moved in the frames that follow.
        for _ in 0..3 {
            let moved = [3.0, 5.0, 7.0, 5.0, 3.0, 5.0, 7.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
            for (index, ((a, b), moved)) in outputs(&still).iter().zip(outputs(&shifted)).zip(moved).enumerate() {
                assert!((a - b - moved).abs() < 1e-4, "float {index} went from {a} to {b}");
            }
            still.evaluate(0.1, &[]).unwrap();
            shifted.evaluate(0.1, &[]).unwrap();
        }
    }
}

#[test]
fn a_shift_that_is_not_finite_is_counted_and_ignored() {
    let mut hero = walker();
    hero.shift_origin(Vec3::NAN);
    assert_eq!((hero.root(), hero.non_finite_inputs()), (Transform::IDENTITY, 1));
}

#[test]
fn a_ragdoll_falls_on_through_a_shift_on_to_the_ground_that_stands_in() {
    let body = r#"<include src="kinerig:graphs/lib/ragdoll.xml"/><input name="hit" type="trigger"/>
        <use template="humanoid-ragdoll" id="body" when="hit" wound="goal" impulse="0 0 -2"/>
        <smooth id="camera" x="body.fall.position" half-life="1s"/><output name="height" value="camera.y"/>"#;
    let [mut still, mut shifted] = [(); 2].map(|()| Scene::hero(body));
    for scene in [&mut still, &mut shifted] {
        scene.set("goal", Vec3::new(0.0, 1.3, 0.1)).set("hit", true).play(1.2);
    }
    shifted.character.shift_origin(Vec3::new(512.0, 32.0, -512.0));
    for scene in [&mut still, &mut shifted] {
        scene.play(0.5);
    }
    let gap = furthest(&joints_in_model(&still.character), &joints_in_model(&shifted.character));
    assert!(gap < 0.002 && still.at("hips").y < 0.5, "{gap} m, with the hips at {}", still.at("hips"));
    assert!((still.output("height") - shifted.output("height") - 32.0).abs() < 0.002);
}
