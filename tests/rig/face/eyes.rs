//! Blinks and saccades, measured from the outputs and the joints as an eye tracker would.

use kinerig::glam::{DVec3, Quat, Vec3};

use super::{face_skeleton, output_elements};
use crate::scene::{DT, Scene, assert_below};

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn range(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)))
}

/// The start and the deepest closure of each blink in an hour.
fn blinks(fps: usize, seed: u64) -> Vec<(f64, f64)> {
    let mut scene = Scene::new(&face_skeleton(""), r#"<blink id="lids"/><output name="closure" value="lids"/>"#);
    scene.character.set_seed(seed);
    let mut blinks = Vec::<(f64, f64)>::new();
    let mut last = 0.0;
    for frame in 1..3600 * fps {
        let closure = scene.step(1.0 / fps as f32).output("closure");
        blinks.extend((last == 0.0 && closure > 0.0).then_some((frame as f64 / fps as f64, 0.0)));
        blinks.last_mut().into_iter().for_each(|blink| blink.1 = blink.1.max(closure));
        last = closure;
    }
    blinks
}

#[test]
fn an_hour_of_blinks_is_spread_evenly_at_any_frame_rate() {
    let [slow, fast] = [30, 144].map(|fps| {
        let blinks = blinks(fps, 7);
        let intervals: Vec<f64> = blinks.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        let closures: Vec<f64> = blinks.iter().map(|blink| blink.1).collect();
        let (soonest, latest) = range(&intervals);
        let (least, most) = range(&closures);
        let frame = 1.0 / fps as f64;
        println!(
            "{fps} Hz: {} blinks, {soonest:.2} to {latest:.2} s apart, closing {least:.3} to {most:.3}",
            blinks.len()
        );
        assert!((2.0 - frame..2.1).contains(&soonest) && (9.9..10.0 + frame).contains(&latest));
        assert!((0.5..0.51).contains(&least) && (0.99..=1.0).contains(&most));
        // Within three standard errors of a uniform distribution.
        assert_below(mean(&intervals) - 6.0, 0.29);
        assert_below(mean(&closures) - 0.75, 0.018);
        blinks
    });
    assert!(slow.iter().zip(&fast).all(|(a, b)| (a.0 - b.0).abs() < 0.1 && (a.1 - b.1).abs() < 1e-6));
    assert_ne!(blinks(30, 8)[0], slow[0]);
}

fn watcher(attributes: &str) -> Scene {
    let eyes =
        format!(r#"<eyes id="gaze" head="head" {attributes}/><blink id="lids" reflex="gaze.leap" min-interval="9s"/>"#);
    Scene::new(
        &face_skeleton(""),
        &(eyes + &output_elements("gaze", "yaw pitch saccade glancing") + &output_elements("lids", "value")),
    )
}

fn gaze(scene: &Scene) -> DVec3 {
    DVec3::new(scene.output("yaw"), scene.output("pitch"), 0.0) * 1f64.to_degrees()
}

fn toward(degrees: f32) -> Vec3 {
    Quat::from_rotation_y(degrees.to_radians()) * Vec3::Z * 3.0
}

#[test]
fn an_hour_of_shifts_goes_in_limited_steps_and_of_holds_drifts() {
    for fps in [30, 144] {
        let mut scene = watcher(r#"target="goal" glance="0" max-step="5deg""#);
        let dt = 1.0 / fps as f64;
        let mut gaps = Vec::new();
        let mut rates = Vec::new();
        let mut held = Vec::new();
        let mut last = DVec3::ZERO;
        scene.set("goal", toward(-30.0)).step(0.0);
        for shift in 0..1200 {
            let goal = if shift % 2 == 0 { 30.0 } else { -30.0 };
            let mut steps = Vec::new();
            scene.set("goal", toward(goal));
            for frame in 0..3 * fps {
                let now = gaze(scene.step(dt as f32));
                steps.extend((scene.output("saccade") == 1.0).then_some(frame as f64 * dt));
                assert!(shift == 0 || now.distance(last) < 5.2, "a step of {}°", now.distance(last));
                held.extend(
                    (frame > 3 * fps / 2).then(|| (now.distance(DVec3::X * f64::from(goal)), now.distance(last) / dt)),
                );
                last = now;
            }
            assert_eq!(steps.len(), 12, "60° in steps of 5°");
            gaps.extend(steps.windows(2).map(|pair| pair[1] - pair[0]));
            rates.push(11.0 / (steps[11] - steps[0]));
        }
        let (shortest, longest) = range(&gaps);
        let (errors, speeds): (Vec<f64>, Vec<f64>) = held.into_iter().unzip();
        println!(
            "{fps} Hz: steps at {:.3} Hz, drift of {:.2}° at {:.1}°/s",
            mean(&rates),
            range(&errors).1,
            mean(&speeds)
        );
        assert!(
            shortest > 1.0 / 17.5 - dt && longest < 1.0 / 12.5 + dt && range(&rates).0 > 12.5 && range(&rates).1 < 17.5
        );
        // The harmonic mean of rates that are spread evenly. Frames blur the time of the first step.
        assert_below(1.0 / mean(&gaps) - 5.0 / (17.5f64 / 12.5).ln(), 0.1);
        assert!(
            (0.3..0.61).contains(&range(&errors).1) && (0.3..2.0).contains(&mean(&speeds)) && range(&speeds).1 < 4.0
        );
    }
}

#[test]
fn a_large_shift_brings_a_blink_and_a_small_one_does_not() {
    for (degrees, closure) in [(20.0, 0.0), (50.0, 1.0)] {
        let mut scene = watcher(r#"target="goal""#);
        scene.set("goal", toward(0.0)).play(1.0).set("goal", toward(degrees));
        assert_eq!((0..30).map(|_| scene.step(DT).output("value")).fold(0.0, f64::max), closure);
    }
}

#[test]
fn it_glances_away_and_comes_back() {
    let mut scene = watcher(r#"target="0 0 3""#);
    let away: Vec<bool> = (0..36_000).map(|_| gaze(scene.step(DT)).length() > 4.0).collect();
    let glances: Vec<f64> = away.chunk_by(bool::eq).filter(|run| run[0]).map(|run| run.len() as f64 / 60.0).collect();
    assert!((65..85).contains(&glances.len()) && range(&glances).1 < 1.4, "{glances:?}");
}

#[test]
fn with_no_target_the_gaze_keeps_its_place_as_the_head_sways_and_leads_a_turn() {
    let mut scene = watcher(r#"glance="0" drift="0""#);
    for frame in 0..240 {
        let sway = 0.01 * (frame as f32 * DT * 3.0).sin();
        assert_below(scene.place(Vec3::ZERO, sway).step(DT).output("yaw") + f64::from(sway), 1e-4);
    }
    let yaws: Vec<f64> =
        (0..120).map(|frame| scene.place(Vec3::ZERO, 1.5 * frame as f32 * DT).step(DT).output("yaw")).collect();
    // It is ahead by the lead, less what the head gains between two steps.
    assert_below(mean(&yaws[60..]) - 1.5 * (0.15 - 0.048), 0.025);
    assert_below(scene.play(1.0).output("yaw"), 0.031);
}

#[test]
fn both_eyes_meet_on_a_near_target_and_a_lid_follows_in_the_same_frame() {
    let mut scene = Scene::hero(
        r#"<joint name="lid" parent="head"/><output name="pitch" value="gaze.pitch"/>
        <eyes id="gaze" head="head" target="goal" drift="0" glance="0"><eye joint="eye.L"/><eye joint="eye.R"/><lid joint="lid" yaw="0"/></eyes>"#,
    );
    let head = scene.joint("head");
    let goal = DVec3::new(0.3, 1.7, 0.4);
    scene.pose[head] = scene.pose[head].with_rotation(Quat::from_rotation_y(0.3));
    scene.place(Vec3::X * 0.1, -0.1).aim(goal).step(0.0);
    for eye in ["eye.L", "eye.R"] {
        assert_below((scene.turned(eye) * DVec3::Z).angle_between(goal - scene.at(eye)), 1e-3);
    }
    let lid = scene.character.local_pose()[scene.joint("lid")].rotation();
    assert_below(f64::from(lid.angle_between(Quat::from_rotation_x(-0.5 * scene.output("pitch") as f32))), 1e-3);
    assert!(scene.output("pitch") > 0.2);
}
