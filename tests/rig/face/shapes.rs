//! Expressions, layers, limits and the templates that join them.

use std::collections::BTreeSet;

use kinerig::glam::DVec3;
use kinerig::{BindOptions, Rig};
use serde_json::json;

use super::{face_skeleton, morph, output_elements, set_take, take};
use crate::fixture::document;
use crate::scene::{DT, Scene, assert_below};

#[test]
fn a_blink_takes_the_lid_from_a_smile_and_a_mouth_override_leaves_the_eyes_alone() {
    let body = r#"<input name="blink" type="float"/><input name="gag" type="float"/>
        <emotion joy="1"><expression name="joy"><shape morph="squint" value="0.7"/><shape morph="grin"/></expression></emotion>
        <target-morph name="shut" value="blink"/>
        <face-layer weight="gag"><shape morph="grin" value="0.1"/></face-layer>
        <morph-limit><shape morph="squint"/><shape morph="shut" priority="1"/></morph-limit>"#;
    let mut scene = Scene::new(&face_skeleton("squint shut grin"), body);
    for (blink, gag, wanted) in [
        (0.0, 0.0, [0.7, 0.0, 1.0]),
        (1.0, 0.0, [0.0, 1.0, 1.0]),
        (0.5, 1.0, [0.5, 0.5, 0.1]),
        (0.0, 1.0, [0.7, 0.0, 0.1]),
    ] {
        scene.set("blink", blink).set("gag", gag).step(DT);
        ["squint", "shut", "grin"]
            .into_iter()
            .zip(wanted)
            .for_each(|(name, wanted)| assert_below(morph(&scene, name) - wanted, 1e-5));
    }
}

#[test]
fn equals_shrink_together_and_a_cutscene_takes_over_only_its_morphs() {
    let body = r#"<target-morph name="brow.a" value="0.9"/><target-morph name="brow.b" value="0.6"/><target-morph name="jaw" value="0.4"/>
        <input name="cutscene" type="float"/><face-layer matching="brow*" weight="cutscene"/>
        <morph-limit><shape morph="brow.a"/><shape morph="brow.b"/></morph-limit>"#;
    let mut scene = Scene::new(&face_skeleton("brow.a brow.b jaw"), body);
    scene.character.set_morphs(&[0.2, 0.3, 1.0]).unwrap();
    for (cutscene, wanted) in [(0.0, [0.6, 0.4, 0.4]), (1.0, [0.2, 0.3, 0.4])] {
        let found = scene.set("cutscene", cutscene).step(DT).character.morphs();
        found.iter().zip(wanted).for_each(|(&found, wanted)| assert_below(f64::from(found) - wanted, 1e-6));
    }
}

#[test]
fn expressions_share_the_circumplex_by_angle_along_their_curve() {
    let places = [("east", 1, 0), ("north", 0, 1), ("west", -1, 0)];
    let expressions: String =
        places.map(|(name, x, y)| format!(r#"<expression name="{name}" valence="{x}" arousal="{y}"/>"#)).concat();
    let smooth = |x: f64| x * x * (3.0 - 2.0 * x);
    let straight = r#"<key x="0" y="0" interpolation="linear"/><key x="1" y="1"/>"#;
    for (keys, curve) in [("", &smooth as &dyn Fn(f64) -> f64), (straight, &|x| x)] {
        let emotion = format!(
            r#"<emotion id="mood" valence="goal.x" arousal="goal.y" half-life="0">{expressions}{keys}</emotion>"#
        );
        let mut scene = Scene::new(&face_skeleton(""), &(emotion + &output_elements("mood", "east north west")));
        let mut at = |degrees: f64, distance: f64| {
            scene.aim(DVec3::new(degrees.to_radians().cos(), degrees.to_radians().sin(), 0.0) * distance).step(DT);
            DVec3::from(places.map(|place| scene.output(place.0)))
        };
        assert_below(at(30.0, 0.6).distance(DVec3::new(curve(2.0 / 3.0), curve(1.0 / 3.0), 0.0) * curve(0.6)), 1e-5);
        assert_below(at(90.0, 1.0).distance(DVec3::Y) + at(270.0, 1.0).length() + at(0.0, 0.0).length(), 1e-5);
        (0..720).for_each(|step| {
            assert_below(at(f64::from(step) * 0.5, 0.9).distance(at(f64::from(step + 1) * 0.5, 0.9)), 0.013)
        });
    }
}

#[test]
fn the_voice_raises_the_brows_and_each_phrase_has_another_motion() {
    let bones = r#"<bone joint="upper_chest"/><bone joint="head" share="3"/>"#;
    let motions = r#"<motion pitch="-8deg"/><motion yaw="8deg"/><motion roll="8deg"/>"#;
    let body = format!(r#"<speech-motion id="stress" loudness="goal.x">{bones}{motions}</speech-motion>"#);
    let mut scene = Scene::hero(&(body + &output_elements("stress", "brows motion")));
    let mut chosen = Vec::new();
    for _ in 0..12 {
        assert_below(scene.aim(DVec3::X).play(2.0).output("brows") - 1.0, 1e-3);
        chosen.push(scene.output("motion") as usize);
        let turn = DVec3::AXES[chosen[chosen.len() - 1]] * 8f64.to_radians();
        assert_below(scene.turned("head").to_scaled_axis().distance(turn), 1e-3);
        assert_below(scene.turned("upper_chest").to_scaled_axis().distance(turn / 4.0), 1e-3);
        assert_below(
            scene.aim(DVec3::ZERO).play(2.0).turned("head").to_scaled_axis().length() + scene.output("brows"),
            1e-3,
        );
    }
    assert!(chosen.windows(2).all(|pair| pair[0] != pair[1]) && BTreeSet::from_iter(&chosen).len() == 3, "{chosen:?}");
}

#[test]
fn each_template_speaks_smiles_and_blinks_within_bounds() {
    let sided = "eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp eyeSquint eyeWide mouthSmile mouthFrown mouthDimple \
        mouthStretch mouthPress mouthLowerDown mouthUpperUp browDown browOuterUp cheekSquint noseSneer jaw mouth";
    let arkit = sided.split(' ').map(|name| format!("{name}Left {name}Right ")).collect::<String>()
        + "jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower mouthRollUpper mouthShrugLower \
           mouthShrugUpper browInnerUp cheekPuff tongueOut ";
    let oculus = arkit.clone() + &kinerig::anim::Take::VISEMES.map(|name| format!("viseme_{name} ")).concat();
    let vroid = "MTH_A MTH_I MTH_U MTH_E MTH_O EYE_Close_L EYE_Close_R ALL_Joy ALL_Angry ALL_Sorrow ALL_Surprised";
    let vroid: String = vroid.split(' ').map(|name| format!("Fcl_{name} ")).collect();
    let faces = [
        ("arkit", &*arkit, ["jawOpen", "mouthSmileLeft", "eyeBlinkRight"]),
        ("oculus", &oculus, ["viseme_aa", "mouthSmileRight", "eyeBlinkLeft"]),
        ("vrm", "aa ih ou ee oh blinkLeft blinkRight happy angry sad surprised", ["aa", "happy", "blinkLeft"]),
        ("vroid", &vroid, ["Fcl_MTH_A", "Fcl_ALL_Joy", "Fcl_EYE_Close_R"]),
    ];
    for (name, morphs, moving) in faces {
        let body = format!(
            r#"<include src="kinerig:graphs/lib/face.xml"/><input name="voice" type="asset"/>
            <use template="{name}-face" id="face" head="head" chest="chest" asset="voice" target="goal"/>"#
        );
        let mut scene = Scene::new(&face_skeleton(morphs), &body);
        let mut most = [0f64; 3];
        set_take(&mut scene, take(json!({ "aa": ([0, 1].repeat(50)) }), json!({ "joy": vec![1; 100] })));
        for frame in 0..660 {
            scene.aim(DVec3::new(f64::from(frame / 100 % 2), -0.3, 1.0)).step(DT);
            assert!(scene.character.morphs().iter().all(|weight| (0.0..=1.0 + 1e-6).contains(weight)), "{name}");
            most.iter_mut().zip(moving).for_each(|(most, name)| *most = most.max(morph(&scene, name)));
        }
        assert!(most.iter().all(|&most| most > 0.5), "{name}: {most:?}");
    }
}

#[test]
fn mistakes_are_named() {
    let faults = [
        ("<lip-sync/>", "nothing to play"),
        (r#"<input name="x" type="float"/><lip-sync asset="x"/>"#, "no input of type `asset`"),
        (r#"<lip-sync take="line.json"/>"#, "cannot use `line.json`"),
        (r#"<emotion><expression name="smug"/></emotion>"#, "needs a `valence`"),
        (
            r#"<emotion><expression name="joy"/><expression name="glee" valence="0.45" arousal="0.2"/></emotion>"#,
            "same direction",
        ),
        (r#"<face-layer matching="lip*"/>"#, "no morph matches"),
        (r#"<morph-limit><shape morph="jaw"/><shape morph="jaw" priority="1"/></morph-limit>"#, "listed twice"),
        (r#"<eyes head="head"><eye joint="head"/></eyes>"#, "listed twice"),
    ];
    for (body, cause) in faults {
        let said =
            Rig::bind(&document(body), &face_skeleton("jaw"), &BindOptions::default()).expect_err(body).to_string();
        assert!(said.contains(cause), "{said}");
    }
}
