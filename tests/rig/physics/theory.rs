//! Motions that have a closed form.

use std::f64::consts::TAU;

use kinerig::glam::{DVec3, Vec3};

use super::{FREE, G, chain, joints, period, points, started, tip};
use crate::scene::{DT, Scene, assert_below};

fn sway(scene: &mut Scene, frames: usize, dt: f32) -> Vec<f64> {
    (0..frames).map(|_| tip(scene.step(dt)).x).collect()
}

fn hanging(angle: f32, length: f32) -> Vec3 {
    Vec3::new(angle.sin(), -angle.cos(), 0.0) * length
}

#[test]
fn a_free_pendulum_has_its_period() {
    for (length, angle, fps) in [(0.1, 0.1, 60.0), (0.5, 0.2, 60.0), (2.0, 0.1, 30.0), (0.5, 0.5, 144.0)] {
        let mut scene = chain(hanging(angle, length), 1, ["", r#"preset="hair" stiffness="0" damping="0""#, ""]);
        let xs = sway(&mut scene, 10 * fps as usize, 1.0 / fps);
        let angle = f64::from(angle);
        // The period depends on the amplitude, and that falls.
        let squared = 2.0 * xs.iter().map(|x| (x / f64::from(length)).asin().powi(2)).sum::<f64>() / xs.len() as f64;
        let theory = TAU * (f64::from(length) / G).sqrt() * (1.0 + squared / 16.0);
        assert_below(period(&xs, 1.0 / fps) / theory - 1.0, 0.005);
        // Implicit steps damp a swing at ω²h / 2.
        let (frame, late) = xs.iter().enumerate().skip(xs.len() * 7 / 10).max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
        let rate = -(late / f64::from(length) / angle.sin()).ln() * f64::from(fps) / frame as f64;
        assert_below(rate / (G / f64::from(length) / 240.0) - 1.0, 0.1);
    }
}

#[test]
fn a_double_pendulum_has_its_slow_mode() {
    let [upper, lower] = [0.05, 0.05 * 2f32.sqrt()].map(|angle| hanging(angle, 0.4));
    let last = format!(r#"<joint name="c2" parent="c1" translate="{} {} 0"/>"#, lower.x, lower.y);
    let body = format!(r#"{}{last}<dynamics><chain root="c0" {FREE}/></dynamics>"#, joints("c", Vec3::ZERO, upper, 1));
    let theory = TAU / (G / 0.4 * (2.0 - 2f64.sqrt())).sqrt();
    assert_below(period(&sway(&mut started(&body), 600, DT), DT) / theory - 1.0, 0.005);
}

#[test]
fn a_chain_pinned_at_both_ends_hangs_as_a_catenary() {
    for (links, span) in [(20, 0.7), (10, 0.5), (16, 0.93), (40, 0.98)] {
        let pin = format!(r#"<pin joint="c{links}" target="{span} 0 0"/>"#);
        let mut scene = chain(Vec3::X / links as f32, links, ["", r#"stiffness="0" mass="1" damping="4""#, &pin]);
        // The parameter for which the arc over the span is 1 m long.
        let halve = |(low, high): (f64, f64), _| {
            let a: f64 = 0.5 * (low + high);
            if 2.0 * a * (span / (2.0 * a)).sinh() > 1.0 { (a, high) } else { (low, a) }
        };
        let a = (0..60).fold((0.01, 10.0), halve).0;
        for (index, point) in points(scene.play(10.0)).into_iter().enumerate() {
            let x = a * ((index as f64 / links as f64 - 0.5) / a).asinh();
            let theory = DVec3::new(x + span / 2.0, a * ((x / a).cosh() - (span / (2.0 * a)).cosh()), 0.0);
            assert_below(point.distance(theory), if links < 16 { 0.006 } else { 0.002 });
        }
        assert_below(tip(&scene).distance(DVec3::X * span), 2e-4);
    }
}

#[test]
fn stiffness_and_bending_are_frequencies_and_damping_is_a_rate() {
    for spring in [r#"stiffness="2""#, r#"stiffness="0" bending="2""#] {
        let mut scene =
            chain(Vec3::NEG_Y, 1, [r#"gravity="0 0 0" rate="2000""#, &format!(r#"{spring} damping="1""#), ""]);
        scene.place(Vec3::X * 0.01, 0.0).step(DT);
        let xs: Vec<f64> = sway(&mut scene, 240, DT).iter().map(|x| x - 0.01).collect();
        assert_below(period(&xs, DT) / 0.5 - 1.0, 0.005);
        // The swing falls at half of the rate, and the implicit spring adds ω²h to that.
        let rate = 1.0 + (TAU * 2.0).powi(2) / 2000.0;
        assert_below(xs[149] / xs[29] / (-rate).exp() - 1.0, 0.03);
    }
}

#[test]
fn a_pendulum_leans_with_wind_and_with_acceleration() {
    let lean = |scene: &Scene| (tip(scene) - points(scene)[0]).x / -tip(scene).y;
    let dragged = r#"stiffness="0" damping="4" drag="0.5""#;
    assert_below(
        lean(chain(Vec3::NEG_Y, 1, [r#"wind="3 0 0" gusts="0""#, dragged, ""]).play(6.0)) - 4.0 * 0.5 * 3.0 / G,
        2e-3,
    );

    let cases = [("", 3.0), (r#"inertia="0.5""#, 1.5), (r#"space="model""#, 0.0), (r#"max-speed="1""#, 0.0)];
    for (attributes, felt) in cases {
        let mut scene = chain(Vec3::NEG_Y, 1, [attributes, r#"stiffness="0" damping="4" drag="0""#, ""]);
        for time in (1..=240).map(|frame| frame as f32 * DT) {
            scene.place(Vec3::X * 1.5 * time * time, 0.7).step(DT);
        }
        assert_below(lean(&scene) + felt / G, 4e-3);
    }
}

#[test]
fn a_turning_character_flings_a_pendulum_out() {
    let spun = |attributes: &str| {
        let chain = r#"<chain root="c0" stiffness="0" damping="5" drag="0"/>"#;
        let mut scene = started(&format!(
            "{}<dynamics {attributes}>{chain}</dynamics>",
            joints("c", Vec3::X, Vec3::NEG_Y * 0.05, 1)
        ));
        (1..=300).for_each(|frame| _ = scene.place(Vec3::ZERO, 2.0 * frame as f32 * DT).step(DT));
        let radius = tip(&scene).with_y(0.0).length();
        ((radius - 1.0) / -tip(&scene).y, radius)
    };
    let (tangent, radius) = spun("");
    assert_below(tangent - 4.0 * radius / G, 0.015);
    assert_below(spun(r#"turn-inertia="0""#).0, 1e-3);
    assert_below(spun(r#"center="c0" inertia="0""#).0, 1e-3);
}

#[test]
fn a_long_chain_gains_no_energy_and_hangs_still() {
    let mut scene = chain(Vec3::X * 0.02, 50, ["", FREE, ""]);
    let mut last = points(&scene);
    for _ in 0..600 {
        let now = points(scene.step(DT));
        let energy =
            |(now, last): (&DVec3, &DVec3)| 0.5 * (now.distance(*last) * 60.0).powi(2) + G * 0.5 * (now.y + last.y);
        assert!(now.iter().zip(&last).map(energy).sum::<f64>() < 0.5);
        now.windows(2).for_each(|link| assert_below(link[0].distance(link[1]) - 0.02, 1e-6));
        last = now;
    }
    let mut scene = chain(Vec3::X * 0.02, 50, ["", r#"stiffness="0""#, ""]);
    for (index, point) in points(scene.play(15.0)).into_iter().enumerate() {
        assert_below(point.distance(DVec3::NEG_Y * 0.02 * index as f64), 1e-4);
    }
}
