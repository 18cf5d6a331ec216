//! Feet, balance and lean follow the character's up.

use kinerig::glam::{Quat, Vec3};
use kinerig::io::{LoadOptions, Terrain};
use kinerig::{Ground, GroundRay, Instance, Transform};

use super::{Plane, furthest, joints_in_model, set, walker};
use crate::scene::{DT, Scene};

/// Gravity does not turn with the root, so the hair and the skirt are left out.
fn tilted_walker(tilt: Quat, place: Vec3) -> Instance {
    let mut hero = walker();
    hero.set_lod(1);
    hero.set_root(Transform::new(place, tilt, Vec3::ONE));
    set(&mut hero, "velocity", tilt * Vec3::Z * 1.3);
    set(&mut hero, "ground_velocity", tilt * Vec3::X * 0.1);
    set(&mut hero, "look", place + tilt * Vec3::new(3.0, 4.0, 30.0));
    hero
}

#[test]
fn on_a_wall_or_a_ceiling_the_hero_walks_up_a_slope_as_on_the_floor() {
    let place = Vec3::new(3.0, 20.0, -7.0);
    let tilts = [
        Quat::from_rotation_z(90f32.to_radians()),
        Quat::from_rotation_x(-1.5),
        Quat::from_xyzw(1.0, 0.0, 0.0, 0.0),
        Quat::from_scaled_axis(Vec3::new(0.3, 2.0, 1.0)),
    ];
    for tilt in tilts {
        let mut level = tilted_walker(Quat::IDENTITY, Vec3::ZERO);
        let mut tilted = tilted_walker(tilt, place);
        let wall = Plane { point: place, normal: tilt * Plane::SLOPE.normal };
        for frame in 0..150 {
            Plane::SLOPE.step(&mut level);
            wall.step(&mut tilted);
            let gap = furthest(&joints_in_model(&level), &joints_in_model(&tilted));
            assert!(gap < 0.002, "{gap} m in frame {frame} at {tilt}");
        }
        let down = tilt * Vec3::NEG_Y;
        let ground = |rays: &mut [GroundRay]| assert!(rays.iter().all(|ray| ray.direction.abs_diff_eq(down, 1e-4)));
        tilted.evaluate_on(Some(&ground), .., DT, &[]).unwrap();
    }
}

#[test]
fn feet_stay_on_a_small_planet_all_the_way_round() {
    const RADIUS: f32 = 2.0;
    let planet = |rays: &mut [GroundRay]| {
        for ray in rays {
            let along = -ray.origin.dot(ray.direction);
            let distance = along - (along * along - ray.origin.length_squared() + RADIUS * RADIUS).sqrt();
            ray.hit = Some((distance, ray.origin + ray.direction * distance));
        }
    };
    let walker = || {
        Scene::hero(
            r#"<stage name="motion"><clip id="walk" clip="walk" loop="true" root-motion="true"/><set-pose pose="walk"/></stage><foot-ik id="feet"/><output name="left" value="feet.left"/>"#,
        )
    };
    let [mut scene, mut flat] = [walker(), walker()];
    scene.place(Vec3::Y * RADIUS, 0.0);
    let mut planted = 0;
    let mut lowest = RADIUS;
    for _ in 0..700 {
        let root = scene.character.root();
        let up = root.translation().normalize();
        let rotation = (Quat::from_rotation_arc(root.rotation() * Vec3::Y, up) * root.rotation()).normalize();
        scene.character.set_root(Transform::new(up * RADIUS, rotation, Vec3::ONE));
        scene.step_on(Some(&planet), DT);
        flat.step(DT);
        lowest = lowest.min(root.translation().y);
        if scene.output("left") == 1.0 {
            let height = scene.at("toe.L").length() - f64::from(RADIUS) - flat.at("toe.L").y;
            assert!(height.abs() < 0.01, "{height} m at {up}");
            planted += 1;
        }
    }
    assert!(planted > 250 && lowest < -1.9, "{planted} {lowest}");
}

#[test]
fn with_a_leaning_root_every_source_of_ground_agrees() {
    let lean = Transform::new(Vec3::new(5.0, 0.0, 3.0), Quat::from_rotation_z(0.2), Vec3::ONE);
    let level = Terrain::load("slope:0", &LoadOptions::default()).unwrap();
    let stairs = Terrain::load("stairs:15cm,30cm,9m", &LoadOptions::default()).unwrap();
    let grounds: [&dyn Ground; 3] =
        [&Plane { point: Vec3::ZERO, normal: Vec3::Y }, &level.ground(1.0), &stairs.ground(1.0)];
    let cases = grounds.map(|ground| ("", Some(ground))).into_iter().chain([("", None), (r#"height="0""#, None)]);
    for (height, ground) in cases {
        let legs = ["L", "R"].map(|side| format!(r#"<leg foot="foot.{side}" toe="toe.{side}" {height}/>"#)).concat();
        let mut scene = Scene::hero(&format!(
            r#"<foot-ik id="feet">{legs}</foot-ik><output name="normal" value="feet.normal.y"/>"#
        ));
        let rest_height = scene.at("toe.L").y;
        scene.character.set_root(lean);
        (0..30).for_each(|_| _ = scene.step_on(ground, DT));
        for toe in ["toe.L", "toe.R"] {
            assert!((scene.at(toe).y - rest_height).abs() < 1e-3, "{} with `{height}`", scene.at(toe));
        }
        assert!(scene.output("normal") > 0.9999);
    }
}

#[test]
fn a_terrain_answers_slanted_rays() {
    let folder = tempfile::tempdir().unwrap();
    let wall = folder.path().join("wall.obj");
    std::fs::write(&wall, "v -1 0 2\nv 1 0 2\nv 1 3 2\nv -1 3 2\nf 1 2 3 4\n").unwrap();
    let diagonal = Vec3::new(0.0, -0.6, 0.8);
    let cases = [
        ("stairs:20cm,30cm,1m", Vec3::new(0.0, 0.5, 0.0), Vec3::Z, Some((1.6, Vec3::Z))),
        ("stairs:20cm,30cm,1m", Vec3::new(0.0, 1.0, 0.7), diagonal, Some((1.0, Vec3::Y))),
        ("slope:45", Vec3::Y, Vec3::Z, Some((1.0, Vec3::new(0.0, 1.0, -1.0).normalize()))),
        (wall.to_str().unwrap(), Vec3::new(0.0, 3.0, 0.0), diagonal, Some((2.5, Vec3::Z))),
        (wall.to_str().unwrap(), Vec3::new(0.0, 1.0, 0.0), diagonal, None),
    ];
    for (text, origin, direction, wanted) in cases {
        let mut rays = [GroundRay::default()];
        (rays[0].origin, rays[0].direction, rays[0].length) = (origin * 100.0, direction, 500.0);
        Terrain::load(text, &LoadOptions::default()).unwrap().ground(0.01).cast(&mut rays);
        assert_eq!(rays[0].hit.is_some(), wanted.is_some(), "{text}");
        if let Some(((distance, normal), (metres, wanted))) = rays[0].hit.zip(wanted) {
            assert!(
                (distance - 100.0 * metres).abs() < 0.01 && normal.dot(wanted).abs() > 0.9999,
                "{text}: {distance}"
            );
        }
    }
}
