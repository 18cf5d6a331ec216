//! Hair and a skirt on the Quaternius mannequin, through its clips.

use kinerig::anim::Clip;
use kinerig::glam::{DVec3, Vec3};
use kinerig::io::{LoadOptions, Model};
use kinerig::{BindOptions, Document, Instance, Rig};

use super::along;
use crate::common::data;
use crate::scene::{DT, Scene, assert_below};

fn mannequin_with(rig: &str) -> (Model, Scene) {
    let file = data("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf");
    let model = Model::load(file, &LoadOptions::default()).unwrap();
    let rig = Rig::bind(&Document::parse("rig.xml", rig).unwrap(), &model.skeleton, &BindOptions::default()).unwrap();
    let skeleton = model.skeleton.clone();
    let pose = model.skeleton.rest_pose();
    (model, Scene { skeleton, pose, character: Instance::new(&rig) })
}

/// Plays a clip from a fresh start, `loops` times, and then holds its last pose. Measures each frame.
fn play<T>(scene: &mut Scene, clip: &Clip, (loops, held): (f32, f32), measure: impl Fn(&Scene) -> T) -> Vec<T> {
    scene.character.reset();
    let frame = |frame: usize| {
        let time = (frame as f32 * DT).min(loops * clip.duration() - 1e-4);
        clip.sample(time % clip.duration(), &mut scene.pose, &mut []);
        measure(scene.step(DT * frame.min(1) as f32))
    };
    (0..=((loops * clip.duration() + held) / DT) as usize).map(frame).collect()
}

/// How deep the deepest point of a link is in the hull of two balls.
fn depth(link: [DVec3; 2], ends: [DVec3; 2], [first, second]: [f64; 2]) -> f64 {
    let balls = || along(ends).zip(0..).map(|(centre, i)| (centre, first + (second - first) * f64::from(i) / 40.0));
    along(link)
        .flat_map(|point| balls().map(move |(centre, radius)| radius - point.distance(centre)))
        .fold(0.0, f64::max)
}

#[test]
#[ignore = "needs the test data"]
fn the_ponytail_keeps_its_length_and_stays_out_of_the_body_in_every_clip() {
    let (model, mut scene) = mannequin_with(&std::fs::read_to_string(data("../examples/ponytail.xml")).unwrap());
    let head = |scene: &Scene| scene.world(scene.character.local_pose(), Some(scene.joint("DEF-head"))).0;
    let hair = |scene: &Scene| [0, 1, 2, 3, 4].map(|index| scene.at(&format!("hair.{index}")));
    let lengths = [Vec3::new(0.0, 0.08, 0.04).length(), Vec3::new(0.0, 0.1, 0.02).length(), 0.1, 0.1];
    let deepest = |scene: &Scene| {
        let ball = head(scene).transform_point3(DVec3::Y * 0.1);
        let back = ["DEF-spine.002", "DEF-neck"].map(|j| scene.at(j));
        let hair = hair(scene);
        let links = hair.windows(2).zip(lengths).map(|(link, length)| {
            assert_below(link[0].distance(link[1]) / f64::from(length) - 1.0, 1e-4);
            depth([link[0], link[1]], [ball; 2], [0.115; 2]).max(depth([link[0], link[1]], back, [0.165; 2]))
        });
        links.fold(0.0, f64::max)
    };
    assert_eq!(model.clips.len(), 46);
    let worst = model.clips.iter().flat_map(|clip| play(&mut scene, clip, (1.0, 0.0), deepest)).fold(0.0, f64::max);

    let in_head = |scene: &Scene| head(scene).inverse().transform_point3(scene.at("hair.4"));
    let tips = play(&mut scene, model.clip("Jog_Fwd_Loop").unwrap(), (4.0, 0.0), in_head).split_off(90);
    let swing = tips.iter().flat_map(|a| tips.iter().map(|b| a.distance(*b))).fold(0.0, f64::max);
    scene.pose = model.skeleton.rest_pose();
    scene.character.reset();
    let speed = scene.play(3.0).at("hair.4").distance(scene.step(DT).at("hair.4")) * 60.0;
    println!("{:.2} mm deep, swings {:.0} mm, rests at {:.3} mm/s", worst * 1e3, swing * 1e3, speed * 1e3);
    assert!(worst < 0.002 && swing > 0.03 && speed < 0.001);
}

#[test]
#[ignore = "needs the test data"]
fn the_skirt_stays_out_of_the_legs_and_recovers_from_a_roll() {
    let (model, mut scene) = mannequin_with(include_str!("../../../graphs/quaternius-skirt.xml"));
    // The links along and across the chains, without their own thickness.
    let deepest = |scene: &Scene| {
        let joints = scene.joints();
        let mut most = 0.0;
        let at = |chain: usize, row: usize| joints[scene.joint(&format!("skirt.{}.{row}", chain % 12))];
        for (side, (from, to, radii)) in ["L", "R"].into_iter().flat_map(|side| {
            [("thigh", "shin", [0.085, 0.065]), ("shin", "foot", [0.065, 0.045])].map(|bone| (side, bone))
        }) {
            let ends = [from, to].map(|name| scene.at(&format!("DEF-{name}.{side}")));
            for (chain, row) in (0..12).flat_map(|chain| (1..=5).map(move |row| (chain, row))) {
                let links = [at(chain, row - 1), at(chain + 1, row)].map(|other| [at(chain, row), other]);
                let near = links.into_iter().filter(|link| super::distance(link[0], ends) < 0.3);
                most = near.map(|link| depth(link, ends, radii)).fold(most, f64::max);
            }
        }
        // A ring that a leg has got out of no longer goes round it.
        let winding = |side: &str| {
            let hip = scene.at(&format!("DEF-thigh.{side}"));
            let knee = scene.at(&format!("DEF-shin.{side}"));
            let axis = (knee - hip).normalize();
            let seen = |chain: usize| at(chain, 3) - hip;
            let turn = |a: DVec3, b: DVec3| a.cross(b).dot(axis).atan2(a.reject_from(axis).dot(b));
            (0..12).map(|chain| turn(seen(chain), seen(chain + 1))).sum::<f64>().abs()
        };
        (most, winding("L").min(winding("R")) > 6.0)
    };
    for name in ["Sprint_Loop", "Crouch_Idle_Loop", "Crouch_Fwd_Loop"] {
        let frames = play(&mut scene, model.clip(name).unwrap(), (2.0, 0.0), deepest);
        let worst = frames.iter().map(|frame| frame.0).fold(0.0, f64::max);
        println!("{name}: {:.1} mm deep", worst * 1e3);
        assert_below(worst, 0.005);
    }
    for name in ["Roll", "Roll_RM"] {
        let frames = play(&mut scene, model.clip(name).unwrap(), (1.0, 1.0), deepest);
        let wrong = frames.iter().rposition(|&(depth, is_round)| depth > 0.005 || !is_round).unwrap_or(0);
        let late = (wrong as f32 + 61.0 - frames.len() as f32) * DT;
        let worst = frames.iter().map(|frame| frame.0).fold(0.0, f64::max);
        println!("{name}: {:.1} mm deep, and right again {late:.2} s after its end", worst * 1e3);
        assert!(late < 0.5);
    }
}
