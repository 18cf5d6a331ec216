//! The naming schemes of morphs.

use glam::{Vec3, vec3};
use serde_json::Value;

use super::figure::Figure;
use super::{expanded, says};
use crate::folder::{Folder, frames, joint, load, numbers, project};

/// Within 10 s there is a blink, which closes the lids by half or more.
const BLINK: f64 = 0.49;

/// Sets a figure up, and bakes it as it says a line.
fn speaking(figure: &Figure) -> (Folder, Value) {
    let folder = Folder::new();
    folder.write("me.glb", figure.glb());
    folder.write("line.json", std::fs::read(project("graphs/lib/hello.json")).unwrap());
    folder.write("report.json", folder.report("setup --model me.glb -o me").to_string());
    folder.run("check me/rig.xml --model me/model.glb --strict");
    folder.run("run me/rig.xml --model me/model.glb --asset voice=line.json --seconds 11 --fps 30 -o bake.json");
    let bake = folder.json("bake.json");
    (folder, bake)
}

fn with_morphs(names: &str) -> Figure {
    let mut figure = Figure::human();
    figure.morphs = names.split_whitespace().map(str::to_owned).collect();
    figure
}

/// The most that a morph gets.
fn peak(bake: &Value, name: &str) -> f64 {
    frames(bake).iter().map(|frame| frame["morphs"][name].as_f64().unwrap()).fold(0.0, f64::max)
}

#[test]
fn a_scheme_that_a_template_knows_is_one_use() {
    let vroid = "MTH_A MTH_I MTH_U MTH_E MTH_O EYE_Close_L EYE_Close_R ALL_Joy ALL_Angry ALL_Sorrow ALL_Surprised";
    let vroid: String = vroid.split(' ').map(|name| format!("Face.M_F00_000_00_Fcl_{name} ")).collect();
    for (names, template, lid) in [(&*vroid, "vroid-face", 5), ("A I U E O Blink_L Blink_R Joy", "vrm-face", 5)] {
        let figure = with_morphs(names);
        let (folder, bake) = speaking(&figure);
        assert!(folder.text("me/rig.xml").contains(&format!(r#"<use template="{template}""#)), "{template}");
        assert!(peak(&bake, &figure.morphs[4]) > 0.2 && peak(&bake, &figure.morphs[lid]) > BLINK);
    }
}

#[test]
fn other_spellings_and_morphs_of_several_meshes_are_all_driven() {
    let hero = load(&project("assets/character.glb"));
    let respelt = |name: &str| format!("head.{} ", name.replace("Left", "_L").replace("Right", "_R"));
    let names: String = hero.skeleton.morphs().iter().map(|morph| respelt(&morph.name)).collect();
    let figure = with_morphs(&(names + "teeth.viseme_oh unrelated"));
    let (_, bake) = speaking(&figure);
    let peak = |name: &str| peak(&bake, name);
    assert!(peak("head.eyeBlink_L") > BLINK && peak("head.eyeBlink_R") > BLINK);
    assert!(peak("head.viseme_oh") > 0.2 && peak("teeth.viseme_oh") == peak("head.viseme_oh"));
    assert_eq!(peak("unrelated"), 0.0);
}

#[test]
fn a_jaw_opens_downwards_where_there_are_no_morphs() {
    let mut figure = Figure::human();
    figure.bone("jaw", "head", [vec3(0.0, 1.6, 0.0), vec3(0.0, 1.58, 0.08)], 0.02);
    let (folder, bake) = speaking(&figure);
    let jaw = joint(&bake, "jaw");
    let chin = |frame: &Value| {
        let rotation = numbers(&frame["local"][jaw]);
        (glam::DQuat::from_slice(&rotation[3..]).as_quat() * Vec3::Z).y
    };
    let heights = Vec::from_iter(frames(&bake).iter().map(chin));
    assert!(
        heights.iter().all(|height| (-0.25..1e-6).contains(height)) && heights.iter().any(|&height| height < -0.05)
    );
    assert!(says(&folder.json("report.json"), "left_out", "blinks"));
}

#[test]
fn the_names_of_character_creator_and_daz_speak_and_blink() {
    let creator =
        "V_Open V_Tight Eye_Blink_L Eye_Blink_R V_Explosive V_Dental_Lip V_Tight_O V_Wide V_Affricate V_Lip_Open";
    let daz = "vAA vOW EyesClosedL EyesClosedR vM vF vTH vT vK vSH vS vL vER vEH vIH vUW";
    let daz: String = daz.split(' ').map(|name| format!("Genesis8Female__eCTRL{name} ")).collect();
    for (names, turns_jaw) in [(creator, true), (&daz, false)] {
        let mut figure = with_morphs(names);
        figure.bone("jaw", "head", [vec3(0.0, 1.6, 0.0), vec3(0.0, 1.58, 0.08)], 0.02);
        let (folder, bake) = speaking(&figure);
        let peaks = [1, 2, 3].map(|index| peak(&bake, &figure.morphs[index]));
        assert!(peaks[0] > 0.2 && peaks[1] > BLINK && peaks[2] > BLINK, "{names}: {peaks:?}");
        let rig = expanded(&folder);
        assert!(rig.contains(&format!(r#"viseme="PP" morph="{}""#, figure.morphs[4])), "{rig}");
        assert_eq!(rig.contains("jaw_angle"), turns_jaw);
    }
}
