//! Faults that spring bones are known for.

use kinerig::glam::{DVec3, Quat, Vec3};
use kinerig::{BindOptions, Crowd, Document, Instance, Joint, Rig, Skeleton, Transform};

use super::{along, base_and_prop, chain, chain_text, distance, joints, points, started, tip};
use crate::allocator::without_allocating;
use crate::fixture::bind;
use crate::scene::{DT, Scene, assert_below, max_distance};

const DOWN: Vec3 = Vec3::new(0.0, -0.1, 0.0);
const BALL: &str = r#"<sphere joint="prop" offset="12cm -30cm 0" radius="10cm"/>"#;

fn path(time: f32) -> Vec3 {
    Vec3::new(0.3 * (5.0 * time).sin(), 0.05 * (9.0 * time).sin(), 0.25 * (1.0 - (3.0 * time).cos()))
}

/// The tip at every sixth of a second. `steps` are the lengths of the frames within one of those.
fn tips(mut scene: Scene, steps: &[f32]) -> Vec<DVec3> {
    let shared = |sixth: usize| {
        let mut time = sixth as f32 / 6.0;
        for &dt in steps {
            time += dt;
            scene.place(path(time), (2.0 * time).sin()).step(dt);
        }
        tip(&scene)
    };
    (0..24).map(shared).collect()
}

#[test]
fn the_frame_rate_does_not_change_the_motion() {
    let uneven = [3.0, 21.0, 0.0, 9.0, 33.0, 1.0, 14.0, 17.0, 2.0].map(|share| share / 600.0);
    let rates = [30, 60, 144, 240].map(|fps| vec![1.0 / fps as f32; fps / 6]);
    for preset in ["hair", "skirt", "cape", "tail", "accessory", "soft-tissue"] {
        let make = || chain(DOWN, 5, [r#"wind="1 0 0""#, &format!(r#"preset="{preset}""#), ""]);
        let reference = tips(make(), &rates[3]);
        let worst = rates[..3].iter().map(|steps| max_distance(&tips(make(), steps), &reference)).fold(0.0, f64::max);
        println!(
            "{preset}: {:.1} mm, uneven {:.1} mm",
            worst * 1e3,
            max_distance(&tips(make(), &uneven), &reference) * 1e3
        );
        assert_below(worst, 0.005);
        assert_below(max_distance(&tips(make(), &uneven), &reference), if preset == "hair" { 0.005 } else { 0.008 });
    }
}

#[test]
fn no_time_changes_nothing_and_a_hitch_stays_finite() {
    for dt in [DT, 1.0 / 144.0] {
        let [mut plain, mut paused] = [(); 2].map(|_| chain(DOWN, 5, [r#"wind="2 0 0""#, "", BALL]));
        for frame in 1..90 {
            plain.place(path(frame as f32 * dt), 0.3).step(dt);
            paused.place(path(frame as f32 * dt), 0.3).step(dt).step(0.0).step(-1.0);
            assert_eq!(plain.character.local_pose(), paused.character.local_pose(), "frame {frame}");
        }
        for link in points(plain.place(Vec3::X * 2.0, 1.0).step(5.0)).windows(2) {
            assert_below(link[0].distance(link[1]) - 0.1, 1e-5);
        }
    }
}

#[test]
fn nothing_kicks_at_a_spawn_or_after_a_teleport() {
    let mut scene = Scene::new(&base_and_prop(), &chain_text(Vec3::X * 0.1, 5, [r#"gravity="0 0 0""#, "", ""]));
    let is_still = |scene: &mut Scene| {
        for _ in 0..5 {
            let bent = scene.step(DT).character.local_pose().iter().map(|local| local.rotation().xyz().length());
            assert_below(bent.fold(0.0, f32::max).into(), 1e-6);
        }
    };
    is_still(scene.place(Vec3::new(1000.0, 0.0, 1000.0), 1.0));
    (1..30).for_each(|frame| _ = scene.place(Vec3::new(1000.0, 0.0, 1000.0) + path(frame as f32 * DT), 1.0).step(DT));
    scene.character.teleport(Transform::new(Vec3::new(-400.0, 7.0, 90.0), Quat::from_rotation_y(2.5), Vec3::ONE));
    is_still(&mut scene);
    // A leap that the host does not announce.
    is_still(scene.place(Vec3::ZERO, 0.0));
}

#[test]
fn a_stage_that_resumes_at_a_run_gives_no_kick() {
    let mut scene = chain(DOWN, 5, ["", r#"drag="0""#, ""]);
    for frame in 1..60 {
        scene.character.set_stage_weight(0, f32::from(frame > 20)).unwrap();
        let root = Vec3::X * 5.0 * frame as f32 * DT;
        assert_below(tip(scene.place(root, 0.0).step(DT)).x - f64::from(root.x), 1e-4);
    }
}

#[test]
fn a_reset_character_replays_as_a_new_one() {
    let ports = r#"gravity="goal" wind="other" stiffness-scale="on ? 3 : 1" damping-scale="on ? 0.5 : 1""#;
    let [mut used, mut new] = [(); 2].map(|_| chain(DOWN, 5, [ports, "", BALL]));
    let run = |scene: &mut Scene| {
        scene.set("goal", Vec3::new(1.0, -5.0, 0.0)).set("other", Vec3::Z * 3.0).set("on", true);
        (0..100).map(|frame| scene.place(path(frame as f32 * DT), 0.0).step(DT).joints()).collect::<Vec<_>>()
    };
    run(used.set("goal", Vec3::X).play(0.5));
    used.character.reset();
    new.character = Instance::new(new.character.rig());
    assert_eq!(run(&mut used), run(&mut new));
}

/// The fastest that any joint goes in the next frames.
fn fastest(scene: &mut Scene, frames: usize) -> f64 {
    (0..frames).map(|_| max_distance(&scene.joints(), &scene.step(DT).joints()) * 60.0).fold(0.0, f64::max)
}

#[test]
fn a_tip_and_a_collider_can_be_dropped_and_restored() {
    // A host drops a bone by scaling it to nothing.
    let bone = |index: usize| {
        Joint::new(format!("c{index}"), index.checked_sub(1), Transform::new(DOWN, Quat::IDENTITY, Vec3::ONE))
    };
    let skeleton =
        Skeleton::new((0..6).map(bone).chain([Joint::new("prop", None, Transform::IDENTITY)]).collect(), vec![])
            .unwrap();
    let ball = r#"<sphere joint="prop" offset="10cm -40cm 0" radius="10cm"/>"#;
    let mut scene = Scene::new(&skeleton, &format!(r#"<dynamics><chain root="c0"/>{ball}</dynamics>"#));
    scene.play(3.0);
    let settled = scene.joints();
    for scale in [0.0, 1.0] {
        [4, 6].into_iter().for_each(|joint| scene.pose[joint] = scene.pose[joint].with_scale(Vec3::splat(scale)));
        assert_below(fastest(scene.step(DT), 180), 0.15);
    }
    assert_below(max_distance(&scene.joints(), &settled), 0.002);

    // Or it loads a rig without them.
    let mut scene = chain(DOWN, 5, ["", "", BALL]);
    let whole = scene.character.rig().clone();
    let settled = scene.play(3.0).joints();
    for rig in [bind(&chain_text(DOWN, 4, [""; 3]), &base_and_prop()), whole] {
        scene.character.reload(&rig);
        assert_below(fastest(scene.step(DT), 180), 0.15);
    }
    assert_below(max_distance(&scene.joints(), &settled), 0.002);
}

#[test]
fn a_thigh_that_rises_between_two_chains_meets_their_links() {
    let ring = (0..8).map(|chain| {
        let out = Quat::from_rotation_y((chain as f32 + 0.5) * std::f32::consts::TAU / 8.0) * Vec3::Z;
        (joints(&format!("r{chain}_"), out * 0.2 + Vec3::Y * 0.12, out * 0.03 + DOWN, 4), (chain + 1) % 8, chain)
    });
    let (joints, chains): (String, String) = ring
        .map(|(joints, next, own)| {
            (
                joints,
                format!(r#"<chain root="r{own}_0" preset="skirt" radius="0"/><link from="r{own}_0" to="r{next}_0"/>"#),
            )
        })
        .unzip();
    let thigh = r#"<capsule joint="prop" to-offset="0 -42cm 0" radius="6cm"/>"#;
    for seconds in [1.0, 0.15] {
        let mut scene = started(&format!("{joints}<dynamics>{chains}{thigh}</dynamics>"));
        let mut nearest = f64::MAX;
        for frame in 0..120 {
            let raised = Quat::from_rotation_x(-1.5 * (frame as f32 * DT / seconds).min(1.0));
            scene.pose[1] = scene.pose[1].with_rotation(raised);
            scene.step(DT);
            for (chain, row) in (0..8).flat_map(|chain| (1..=4).map(move |row| (chain, row))) {
                let edge = [chain, (chain + 1) % 8].map(|chain| scene.at(&format!("r{chain}_{row}")));
                let gaps =
                    along(edge).map(|point| distance(point, [DVec3::ZERO, (raised * Vec3::NEG_Y * 0.42).as_dvec3()]));
                nearest = gaps.fold(nearest, f64::min);
            }
        }
        assert_below(nearest - 0.06, 0.002);
        // At the front, each ring of links still passes above the thigh, or beyond the knee.
        for row in 1..=4 {
            let links = (0..8).map(|chain| [chain, (chain + 1) % 8].map(|chain| scene.at(&format!("r{chain}_{row}"))));
            let crossings = links.filter(|[a, b]| a.x * b.x < 0.0).map(|[a, b]| a.lerp(b, a.x / (a.x - b.x)));
            let front = crossings.max_by(|a, b| a.z.total_cmp(&b.z)).unwrap();
            assert!(front.z > 0.0 && (front.y > 0.0 || front.z > 0.42), "the thigh went through: {front}");
        }
    }
}

#[test]
fn a_lower_rate_still_gives_smooth_motion_and_a_crowd_allocates_nothing() {
    let jerk = |attributes: &str, lod: u32| {
        let mut scene = chain(DOWN, 5, [attributes, "", ""]);
        scene.character.set_lod(lod);
        let tips: Vec<DVec3> = (0..240).map(|frame| tip(scene.place(path(frame as f32 * DT), 0.0).step(DT))).collect();
        (tips[60..].windows(3).map(|w| (w[0] - 2.0 * w[1] + w[2]).length()).fold(0.0, f64::max), tips)
    };
    let (full, _) = jerk("", 0);
    let (half, tips) = jerk(r#"rate="30""#, 0);
    // Linear interpolation puts two frames' acceleration into one.
    assert!(half < 2.2 * full && tips.windows(2).all(|pair| pair[0] != pair[1]), "{half} against {full}");
    assert_eq!(jerk(r#"min-rate="30""#, 2).1, tips);
    assert_eq!(jerk("", 5).1, jerk(r#"rate="60""#, 0).1);

    let mut crowd = Crowd::new(&bind(&chain_text(DOWN * 0.1, 60, ["", "", BALL]), &base_and_prop()), 100);
    without_allocating(|| (0..3).for_each(|_| crowd.evaluate(DT, &[]).unwrap()));
}

#[test]
fn the_motion_is_the_same_at_any_scale_and_far_from_the_origin() {
    let text =
        chain_text(DOWN, 5, [r#"wind="0 0 2""#, "", r#"<sphere joint="prop" offset="0 -30cm -16cm" radius="10cm"/>"#]);
    // The scale goes to the root, to the top joints, or to the rig.
    let run = |[root, top, rig]: [f32; 3], origin: Vec3| {
        let document = Document::parse("test.xml", &format!(r#"<rig version="2" scale="{rig}">{text}</rig>"#)).unwrap();
        let mut character = Instance::new(&Rig::bind(&document, &base_and_prop(), &BindOptions::default()).unwrap());
        let mut frame = |frame: usize| {
            let time = frame as f32 * DT;
            let scale = root * top * rig;
            character.set_root(Transform::new(
                origin + path(time) * scale,
                Quat::from_rotation_y(time),
                Vec3::splat(root),
            ));
            character.evaluate(DT.min(time), &[Transform::IDENTITY.with_scale(Vec3::splat(top)); 2]).unwrap();
            let matrices = character.rig().skeleton().model_matrices(character.local_pose());
            matrices[7].translation.as_dvec3() / f64::from(top * rig)
        };
        (0..180).map(&mut frame).collect::<Vec<_>>()
    };
    let plain = run([1.0; 3], Vec3::ZERO);
    for scales in [0.05, 3.0].into_iter().flat_map(|s| [[s, 1.0, 1.0], [1.0, s, 1.0], [1.0, 1.0, s]]) {
        assert_below(max_distance(&run(scales, Vec3::ZERO), &plain), 2e-4);
    }
    // A float tells positions 0.5 mm apart there.
    assert_below(max_distance(&run([1.0; 3], Vec3::new(5000.0, 100.0, -5000.0)), &plain), 1e-3);
}

/// Relative to `base`, the joints at each sixth of a second, while the pose sways it around a point.
fn swayed_around(centre: Vec3, time_scale: f32) -> Vec<DVec3> {
    let mut scene = Scene::new(&base_and_prop(), &chain_text(DOWN, 5, ["", "", BALL]));
    let frames = (10.0 / time_scale).round() as usize;
    let mut samples = Vec::new();
    for frame in 0..=frames * if time_scale < 1.0 { 3 } else { 18 } {
        let time = (frame as f64 / (6 * frames) as f64) as f32;
        scene.pose[0] = Transform::IDENTITY.with_translation(centre + path(time));
        scene.pose[1] = Transform::IDENTITY.with_translation(centre + Vec3::X * 0.2);
        scene.step(if frame == 0 { 0.0 } else { DT * time_scale });
        if frame % frames == 0 {
            samples.extend(points(&scene).iter().map(|&point| point - scene.at("base")));
        }
    }
    samples
}

#[test]
fn a_pose_far_from_the_models_origin_swings_as_one_at_it() {
    let near = swayed_around(Vec3::ZERO, 1.0);
    // The second sways across the place at which the simulation moves its origin.
    for centre in [Vec3::new(600.0, 0.0, -800.0), Vec3::new(1000.0, 8.0, 0.0)] {
        assert_below(max_distance(&swayed_around(centre, 1.0), &near), 0.001);
    }
}

#[test]
fn slow_motion_takes_the_same_path() {
    assert_below(max_distance(&swayed_around(Vec3::ZERO, 0.001), &swayed_around(Vec3::ZERO, 0.1)), 0.001);
}

#[test]
fn a_body_far_from_the_models_origin_falls_as_one_at_it() {
    let rig = r#"<include src="kinerig:graphs/lib/ragdoll.xml"/><input name="hit" type="trigger"/>
        <use template="humanoid-ragdoll" id="body" hips="hips" spine="spine" chest="upper_chest" neck="neck" head="head"
             when="hit" wound="goal" impulse="other"/>
        <output name="settled" value="body.fall.settled ? 1 : 0"/>"#;
    let [near, far] = [Vec3::ZERO, Vec3::new(600.0, 0.0, -800.0)].map(|offset| {
        let mut scene = Scene::hero(rig);
        for (local, _) in scene.pose.iter_mut().zip(scene.skeleton.joints()).filter(|(_, it)| it.parent.is_none()) {
            *local = local.with_translation(local.translation() + offset);
        }
        scene.step(DT).set("goal", offset + Vec3::new(0.05, 1.3, 0.1)).set("other", Vec3::Z * -2.0).set("hit", true);
        let early = Vec::from_iter(scene.play(0.5).joints().iter().map(|&at| at - offset.as_dvec3()));
        assert_eq!(scene.play(7.0).output("settled"), 1.0);
        early
    });
    assert_below(max_distance(&near, &far), 0.002);
}
