//! Playing takes, and hearing a voice live.

use kinerig::anim::Take;
use kinerig::{BindOptions, Crowd, Listener, Rig};
use serde_json::json;

use super::{face_skeleton, morph, output_elements, set_take, take};
use crate::allocator::without_allocating;
use crate::fixture::{Random, document};
use crate::scene::{DT, Scene, assert_below};

fn text(attributes: &str, shapes: &str) -> String {
    let inputs = r#"<input name="voice" type="asset"/><input name="go" type="trigger"/><input name="x" type="float"/>"#;
    let outputs = output_elements("mouth", &(Take::VISEMES.join(" ") + " joy time speaking finished"));
    format!(r#"{inputs}<lip-sync id="mouth" asset="voice" {attributes}>{shapes}</lip-sync>{outputs}"#)
}

fn speaker(attributes: &str) -> Scene {
    Scene::new(&face_skeleton(""), &text(attributes, ""))
}

fn shape(scene: &Scene) -> [f64; 15] {
    Take::VISEMES.map(|name| scene.output(name))
}

/// A take of 0.8 s that opens and shuts the mouth. Its viseme and its peak depend on `number`.
fn numbered_take(number: usize) -> Take {
    let track = [0.0, 0.5, 1.0, 1.0, 1.0, 1.0, 0.5, 0.0, 0.0].map(|x| x * (0.5 + number as f64 / 200.0));
    take(json!({ Take::VISEMES[1 + number % 14]: track }), json!({}))
}

#[test]
fn one_instance_speaks_a_hundred_takes_and_one_is_interrupted() {
    let mut scene = speaker("");
    let mut finished = 0.0;
    let mut last = [0.0; 15];
    assert_eq!(scene.step(0.0).output("sil"), 1.0);
    for number in 0..100 {
        set_take(&mut scene, numbered_take(number));
        for frame in 0..if number == 41 { 20 } else { 60 } {
            let now = shape(scene.step(DT));
            assert_below(now.iter().sum::<f64>() - 1.0, 1e-5);
            assert!(
                number == 0 || now.iter().zip(last).all(|(now, last)| (now - last).abs() < 0.16),
                "take {number} jumps"
            );
            if frame == 18 {
                assert_below(now[1 + number % 14] - (0.5 + number as f64 / 200.0), 1e-6);
            }
            finished += scene.output("finished");
            last = now;
        }
    }
    assert_eq!((finished, scene.output("sil"), scene.output("speaking")), (99.0, 1.0, 0.0));
}

#[test]
fn a_take_that_ends_or_is_stopped_with_the_mouth_open_rests_within_the_release() {
    for (attributes, seconds) in [("", 1.0), (r#"stop="go""#, 0.5)] {
        let mut scene = speaker(attributes);
        set_take(&mut scene, take(json!({ "aa": vec![1; 11] }), json!({}))).step(0.0).play(seconds).set("go", true);
        let sil: Vec<f64> = (0..9).map(|_| scene.step(DT).output("sil")).collect();
        assert!(sil[0] < 0.1 && sil.is_sorted() && sil[8] == 1.0, "{sil:?}");
    }
}

#[test]
fn play_starts_it_again_and_the_hosts_clock_or_a_speed_can_drive_it() {
    let ramp = || take(json!({ "aa": (0..=10).map(|k| f64::from(k) / 10.0).collect::<Vec<_>>() }), json!({}));
    assert_below(set_take(&mut speaker(r#"speed="0.5""#), ramp()).step(0.0).play(1.0).output("aa") - 0.5, 1e-5);
    assert_below(set_take(&mut speaker(r#"time="x""#), ramp()).set("x", 0.73).step(DT).output("aa") - 0.73, 1e-5);
    let mut scene = speaker(r#"play="go""#);
    assert_below(set_take(&mut scene, ramp()).play(2.0).set("go", true).step(DT).play(0.25).output("aa") - 0.25, 1e-5);
}

#[test]
fn half_an_hour_stays_with_its_audio() {
    let mut scene = speaker("");
    set_take(&mut scene, take(json!({ "aa": vec![0; 20_000] }), json!({}))).step(0.0);
    (0..1800 * 144).for_each(|_| _ = scene.step(1.0 / 144.0));
    assert_below(scene.output("time") - 1800.0, 1e-3);
}

#[test]
fn each_of_a_crowd_speaks_its_own_take_and_a_snapshot_resumes_it() {
    let rig = Rig::bind(&document(&text("", "")), &face_skeleton(""), &BindOptions::default()).unwrap();
    let mut crowd = Crowd::new(&rig, 20);
    let voice = rig.input("voice").unwrap();
    for (number, character) in crowd.iter_mut().enumerate() {
        character.set_asset(voice, Some(&rig.prepare_take(voice, numbered_take(number)).unwrap())).unwrap();
    }
    (0..19).for_each(|_| without_allocating(|| crowd.evaluate(DT, &[]).unwrap()));
    for (number, character) in crowd.iter().enumerate() {
        let mut alone = kinerig::Instance::new(&rig);
        alone.restore(&character.snapshot()).unwrap();
        alone.evaluate(DT, &[]).unwrap();
        for own in [character, &*alone] {
            let open = own.output(rig.output(Take::VISEMES[1 + number % 14]).unwrap()).unwrap().floats()[0];
            assert_below(f64::from(open) - (0.5 + number as f64 / 200.0), 1e-6);
        }
    }
}

#[test]
fn an_emotion_brings_its_own_shapes() {
    let shapes = r#"<shape viseme="aa" morph="open"/><shape viseme="oh" morph="open" value="0.5"/>
        <shape viseme="aa" morph="grin" emotion="joy" value="0.8"/>"#;
    let mut scene = Scene::new(&face_skeleton("open grin"), &text("", shapes));
    set_take(&mut scene, take(json!({ "aa": [0.6], "oh": [0.4] }), json!({ "joy": [0.25], "anger": [0.5] }))).step(0.0);
    assert_below(morph(&scene, "open") - (0.6 * 0.75 + 0.4 * 0.5), 1e-6);
    assert_below(morph(&scene, "grin") - 0.6 * 0.25 * 0.8, 1e-6);
}

#[test]
fn a_faulty_take_is_refused_with_the_cause() {
    let faults = [
        (r#"{"fps": 30, "visemes": {"AA": [0]}}"#, "`aa`"),
        (r#"{"fps": 30, "loudness": [0], "visemes": {"aa": [0, 1]}}"#, "2 values"),
        (r#"{"fps": 30, "visemes": {"aa": [0, 7]}}"#, "frame 1"),
        (r#"{"fps": 0, "visemes": {"aa": [0]}}"#, "`fps`"),
        (r#"{"version": 2, "fps": 30, "visemes": {}}"#, "newer"),
        ("{\"fps\": 30,\r\n \"visemes\": {\"aa\": [0, null]}}", "line.json:2"),
    ];
    for (json, cause) in faults {
        let said = Take::parse("line.json", json).unwrap_err().to_string();
        assert!(said.contains("line.json") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_listener_hears_a_level_however_the_samples_come_and_rests_after() {
    // A sine of this height is 30 dB below full scale.
    let tone = (0..44_100).flat_map(|index| [0.044_72 * (index as f32 * 0.05).sin(); 2]).collect::<Vec<_>>();
    let mut whole = Listener::new(44_100, 2).unwrap();
    let mut cut = Listener::new(44_100, 2).unwrap();
    let mut random = Random(1);
    without_allocating(|| (0..4).for_each(|_| whole.hear(&tone)));
    (0..4).for_each(|_| tone.chunks(1 + random.below(999)).for_each(|part| cut.hear(part)));
    assert_below(f64::from(whole.loudness()) - 0.5, 0.01);
    assert_eq!((whole.loudness(), whole.emotion()), (cut.loudness(), cut.emotion()));
    assert!(whole.emotion()[3] > 0.99, "a hum has no emotion");
    whole.hear(&[f32::NAN; 44_100]);
    assert_eq!(whole.loudness(), 0.0);
    assert!(Listener::new(0, 1).is_err() && Listener::new(48_000, 0).is_err());
}
