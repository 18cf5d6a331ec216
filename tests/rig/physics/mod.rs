//! Bone physics, against mechanics.

mod body;
mod cases;
mod chains;
mod contacts;
mod falls;
mod lanes;
mod messages;
mod patterns;
mod ragdoll;
mod real;
mod rest_shape;
mod theory;
mod vrm;

use kinerig::glam::{DVec3, Vec3};
use kinerig::{Joint, Skeleton, Transform};

use crate::scene::Scene;

const G: f64 = 9.81;
/// The attributes of a chain that only gravity acts on.
const FREE: &str = r#"stiffness="0" damping="0" mass="1""#;

/// Two top joints at the origin: `base`, and `prop` for colliders.
fn base_and_prop() -> Skeleton {
    let joints = ["base", "prop"].map(|name| Joint::new(name, None, Transform::IDENTITY));
    Skeleton::new(joints.to_vec(), Vec::new()).unwrap()
}

/// The joints `NAME0` at `start` under `base`, and `links` more, each a `step` on.
fn joints(name: &str, start: Vec3, step: Vec3, links: usize) -> String {
    let joint = |index: usize| {
        let (parent, at) = if index == 0 { ("base".to_owned(), start) } else { (format!("{name}{}", index - 1), step) };
        format!(r#"<joint name="{name}{index}" parent="{parent}" translate="vec3({}, {}, {})"/>"#, at.x, at.y, at.z)
    };
    (0..=links).map(joint).collect()
}

/// The chain `c0` …, with these attributes on the `<dynamics>` and on the chain, and `more` elements beside it.
fn chain_text(step: Vec3, links: usize, [dynamics, chain, more]: [&str; 3]) -> String {
    let joints = joints("c", Vec3::ZERO, step, links);
    format!(r#"<input name="on" type="bool"/>{joints}<dynamics {dynamics}><chain root="c0" {chain}/>{more}</dynamics>"#)
}

/// A scene with this rig, after its first frame.
fn started(body: &str) -> Scene {
    let mut scene = Scene::new(&base_and_prop(), body);
    scene.step(0.0);
    scene
}

fn chain(step: Vec3, links: usize, parts: [&str; 3]) -> Scene {
    started(&chain_text(step, links, parts))
}

/// The joints of the chain `c`.
fn points(scene: &Scene) -> Vec<DVec3> {
    scene.joints()[2..].to_vec()
}

fn tip(scene: &Scene) -> DVec3 {
    *scene.joints().last().unwrap()
}

/// From a point to a segment.
fn distance(point: DVec3, [a, b]: [DVec3; 2]) -> f64 {
    point.distance(a.lerp(b, ((point - a).dot(b - a) / a.distance_squared(b).max(1e-30)).clamp(0.0, 1.0)))
}

/// Points all along a segment.
fn along([a, b]: [DVec3; 2]) -> impl Iterator<Item = DVec3> {
    (0..=40).map(move |share| a.lerp(b, f64::from(share) / 40.0))
}

/// The mean time between the rises of a signal through zero.
fn period(signal: &[f64], dt: f32) -> f64 {
    let rises = signal.windows(2).enumerate().filter(|(_, pair)| pair[0] < 0.0 && pair[1] >= 0.0);
    let times: Vec<f64> = rises.map(|(frame, pair)| frame as f64 + pair[0] / (pair[0] - pair[1])).collect();
    assert!(times.len() > 2, "it does not swing");
    (times[times.len() - 1] - times[0]) / (times.len() - 1) as f64 * f64::from(dt)
}
