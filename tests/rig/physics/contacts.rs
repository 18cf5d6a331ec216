//! Colliders.

use kinerig::Collider;
use kinerig::glam::{DQuat, DVec3, Vec3};

use super::{FREE, along, base_and_prop, chain, chain_text, distance, joints, points, started, tip};
use crate::fixture::Random;
use crate::scene::{DT, Scene, assert_below};

const DOWN: Vec3 = Vec3::new(0.0, -0.1, 0.0);

#[test]
fn links_stay_on_the_right_side_of_every_shape() {
    let centre = DVec3::new(0.03, -0.3, 0.0);
    let capsule = move |p: DVec3| {
        let balls = along([centre - DVec3::Z * 0.2, centre + DVec3::Z * 0.2]).zip(0..);
        balls.map(|(ball, index)| p.distance(ball) - 0.05 - 0.002 * f64::from(index)).fold(f64::MAX, f64::min)
    };
    let in_box = move |p: DVec3, half: DVec3| {
        let over = (DQuat::from_rotation_z(-0.5) * (p - centre)).abs() - half;
        over.max(DVec3::ZERO).length() + over.max_element().min(0.0)
    };
    let at = r#"joint="prop" offset="3cm -30cm 0""#;
    let turned = r#"rotation="euler(0, 0, 0.5rad)""#;
    let shapes: [(String, &dyn Fn(DVec3) -> f64); 7] = [
        (format!(r#"<sphere {at} radius="4cm"/>"#), &|p| p.distance(centre) - 0.04),
        (r#"<capsule joint="prop" offset="3cm -30cm -20cm" to-offset="3cm -30cm 20cm" radius="5cm" to-radius="13cm"/>"#.to_owned(), &capsule),
        (format!(r#"<box {at} {turned} size="20cm 6cm 50cm"/>"#), &|p| in_box(p, DVec3::new(0.1, 0.03, 0.25))),
        (format!(r#"<plane {at} normal="1 2 0"/>"#), &|p| (p - centre).dot(DVec3::new(1.0, 2.0, 0.0).normalize())),
        (r#"<sphere joint="prop" radius="40cm" inside="true"/>"#.to_owned(), &|p| 0.4 - p.length()),
        (r#"<capsule joint="prop" to-offset="0 -1 0" radius="8cm" inside="true"/>"#.to_owned(), &|p| 0.08 - distance(p, [DVec3::ZERO, DVec3::NEG_Y])),
        (format!(r#"<box {at} {turned} size="50cm 70cm 12cm" inside="true"/>"#), &|p| -in_box(p, DVec3::new(0.25, 0.35, 0.06))),
    ];
    for (shape, gap) in shapes {
        let mut scene = chain(DOWN * 1.25, 4, [r#"gravity="goal""#, r#"stiffness="0" damping="2""#, &shape]);
        let mut random = Random(5);
        let mut least = f64::MAX;
        for frame in 0..400 {
            for link in points(&scene).windows(2) {
                least = along([link[0], link[1]]).map(gap).fold(least, f64::min);
                assert_below(link[0].distance(link[1]) - 0.125, 1e-6);
            }
            if frame % 20 == 0 {
                scene.set("goal", random.vector() * 15.0 + DOWN * 100.0);
            }
            scene.step(DT);
        }
        assert!((least - 0.01).abs() < 1e-3, "{least} from {shape}");
    }
}

#[test]
fn a_chain_lies_still_on_a_ball() {
    let ball = r#"<sphere offset="15cm -20cm 0" radius="15cm" friction="0.5"/>"#;
    let mut scene = chain(Vec3::X * 0.08, 8, ["", r#"stiffness="0""#, ball]);
    let before = points(scene.play(6.0));
    assert_below(crate::scene::max_distance(&before, &points(scene.step(DT))) * 60.0, 1e-3);
    assert!(tip(&scene).x > 0.3 && tip(&scene).y < -0.3, "{}", tip(&scene));
}

#[test]
fn a_fast_collider_pushes_a_chain_aside() {
    let shapes = [
        r#"<sphere offset="goal" radius="3cm"/>"#,
        r#"<capsule offset="goal - vec3(0, 0, 0.3)" to-offset="goal + vec3(0, 0, 0.3)" radius="1cm"/>"#,
        r#"<box offset="goal" size="1cm 10cm 40cm"/>"#,
    ];
    for (shape, speed, dt) in shapes.into_iter().flat_map(|shape| [(shape, 20.0, DT), (shape, 50.0, 2.0 * DT)]) {
        for phase in [0.13, 0.4, 0.77] {
            let mut scene = Scene::new(&base_and_prop(), &chain_text(DOWN, 5, ["", "", shape]));
            let pass = |frame: usize| {
                // No frame or substep has it anywhere near the chain.
                let x = (frame as f32 - 2.0 + phase) * speed * dt;
                tip(scene.set("goal", Vec3::new(x, -0.35, 0.0)).step(dt)).x
            };
            let furthest = (0..20).map(pass).fold(0.0, f64::max);
            assert!(furthest > 0.1, "{shape} at {speed} m/s and {phase} moved it by {furthest}");
        }
    }
}

#[test]
fn friction_holds_on_a_slope_below_its_angle() {
    // The weight lies on a table that is tilted by 0.3, and swings about an axis along the table's normal.
    let slid = |friction: f32| {
        let table = format!(r#"<plane offset="0 -1cm 0" friction="{friction}"/>"#);
        tip(chain(Vec3::Z, 1, [r#"gravity="3 -10 0""#, FREE, &table]).play(0.5)).x
    };
    assert_below(slid(0.0) - 0.5 * 3.0 * 0.25, 0.015);
    assert_below(slid(0.2) - 0.5 * 1.0 * 0.25, 0.015);
    assert_below(slid(0.4), 0.003);
}

#[test]
fn chains_meet_their_groups_while_those_are_enabled() {
    let chains = [
        ("a", "", r#"<meets group="left"/>"#),
        ("b", "", r#"<meets group="right"/>"#),
        ("c", r#"collide="none""#, ""),
        ("d", "", ""),
    ];
    let (joints, chains): (String, String) = chains
        .iter()
        .map(|(name, how, inside)| {
            (joints(name, Vec3::ZERO, DOWN * 5.0, 1), format!(r#"<chain root="{name}0" {how}>{inside}</chain>"#))
        })
        .unzip();
    let walls = r#"<plane normal="1 0 0" offset="5cm 0 0" group="left"/><plane normal="0 0 1" offset="0 0 5cm" group="right" enabled="on"/>"#;
    let mut scene = started(&format!(r#"<input name="on" type="bool"/>{joints}<dynamics>{chains}{walls}</dynamics>"#));
    for (is_on, z) in [(false, 0.0), (true, 0.06)] {
        scene.set("on", is_on).play(2.0);
        for (name, x, z) in [("a1", 0.06, 0.0), ("b1", 0.0, z), ("c1", 0.0, 0.0), ("d1", 0.06, z)] {
            assert_below(scene.at(name).with_y(0.0).distance(DVec3::new(x, 0.0, z)), 1e-3);
        }
        assert_eq!(scene.character.colliders().count(), 1 + usize::from(is_on));
    }
}

#[test]
fn a_chain_rests_on_the_hosts_ground_and_colliders_can_be_read() {
    let mut scene = chain(
        Vec3::new(0.1, -0.02, 0.0),
        5,
        ["", r#"stiffness="0""#, r#"<ground/><sphere offset="1 2 3" radius="0.5"/>"#],
    );
    let ground =
        |rays: &mut [kinerig::GroundRay]| rays.iter_mut().for_each(|ray| ray.hit = Some((ray.origin.y - 0.8, Vec3::Y)));
    scene.character.teleport(kinerig::Transform::IDENTITY.with_translation(Vec3::Y));
    (0..240).for_each(|_| _ = scene.step_on(Some(&ground), DT));
    assert_below(tip(&scene).y - 0.81, 1e-3);
    let [Collider::Plane { point, normal }, ball] = scene.character.colliders().collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert!(point.abs_diff_eq(Vec3::Y * -0.2, 1e-6) && normal == Vec3::Y);
    assert_eq!(ball, Collider::Capsule { ends: [Vec3::new(1.0, 1.0, 3.0); 2], radii: [0.5; 2] });
}
