//! The rigs in `graphs/`, on the embedded character in each space.

use std::path::Path;

use kinerig::glam::{Quat, Vec3};
use kinerig::io::{Files, Model};
use kinerig::{Assets, BindOptions, Document, InputKind, Instance, Rig, Value};

use super::variant::{Variant, Worst};
use crate::fixture::document;
use crate::matching::{ALL_CLIPS, MotionDatabases};
use crate::motion::character;

const DT: f32 = 1.0 / 30.0;

fn graph(name: &str) -> Document {
    Files::default().document(&Path::new(env!("CARGO_MANIFEST_DIR")).join("graphs").join(name)).unwrap()
}

/// A rig's database is built from the variant's own clips.
fn started(variant: &Variant, rig: &Document, model: &Model) -> Instance {
    const MOVES: [&str; 5] = ["idle", "start", "walk", "walk_left", "walk_corner"];
    let skeleton = variant.skeleton(&model.skeleton);
    let clips = variant.clips(&model.skeleton, &model.clips);
    let databases = rig.to_string().contains("<motion-matching").then(|| {
        let moves = clips.iter().filter(|clip| MOVES.contains(&&*clip.name)).cloned().collect();
        MotionDatabases::of(&skeleton, moves).with("moves", "", ALL_CLIPS)
    });
    let files = Files::default();
    let mut options = BindOptions::default();
    options.assets = Some(databases.as_ref().map_or(&files as &dyn Assets, |databases| databases));
    options.clips = &clips;
    let rig = Rig::bind(rig, &skeleton, &options).unwrap();
    assert_eq!(rig.warnings(), [], "{}", variant.name);
    let mut character = Instance::new(&rig);
    character.set_root(variant.root(Vec3::ZERO, Quat::from_rotation_y(0.3)));
    character
}

/// Sets the inputs as the plain character has them. Those in the world go to the variant's.
fn set_inputs(variant: &Variant, character: &mut Instance, inputs: &[(&str, Value)]) {
    let rig = character.rig().clone();
    for &(name, value) in inputs {
        let kind = rig.inputs().iter().find(|input| input.name == name).unwrap().kind;
        let value = match (kind, value) {
            // An impulse is given as for a character of plain size.
            (InputKind::Direction, Value::Vec3(v)) if name == "push" => (v * variant.world().signum()).into(),
            (InputKind::Position | InputKind::Direction, Value::Vec3(v)) => (v * variant.world()).into(),
            _ => value,
        };
        character.set_input(rig.input(name).unwrap(), value).unwrap();
    }
}

/// Plays a rig on a slope in each space, with the `inputs` of each frame, and holds its joints to the plain ones.
#[track_caller]
fn assert_same_everywhere(
    rig: &Document,
    frames: usize,
    tolerance: f32,
    inputs: fn(usize) -> Vec<(&'static str, Value)>,
) {
    let model = character();
    let plain = started(&Variant::PLAIN, rig, &model);
    let failure = |variant: Variant| {
        let mut characters = [(variant, started(&variant, rig, &model)), (Variant::PLAIN, plain.clone())];
        let mut worst = Worst::default();
        for frame in 0..frames {
            for (variant, character) in &mut characters {
                set_inputs(variant, character, &inputs(frame));
                character.evaluate_on(Some(&variant.ground()), .., DT, &[]).unwrap();
            }
            worst.compare(&variant, [&characters[0].1, &characters[1].1], frame);
        }
        let Worst { error, place } = worst;
        (error.is_nan() || error > tolerance).then(|| format!("{}: {error} at {place}", variant.name))
    };
    let all = Vec::from_iter(Variant::all().into_iter().filter_map(failure));
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn a_walk_on_a_slope() {
    assert_same_everywhere(&graph("hike.xml"), 45, 2e-3, |_| vec![("goal", Vec3::new(3.0, 2.0, 6.0).into())]);
}

#[test]
fn a_turn_with_root_motion_and_its_mirrored_clip() {
    for mirrored in [false, true] {
        let rig = document(&format!(
            r#"<stage name="motion">
                 <clip id="turn" clip="walk_left" loop="true" root-motion="true" mirrored="{mirrored}"/>
                 <set-pose pose="turn"/>
               </stage>
               <lean><bone joint="spine"/><bone joint="chest"/></lean>"#
        ));
        assert_same_everywhere(&rig, 60, 1e-3, |_| Vec::new());
    }
}

#[test]
fn the_hero_who_turns_looks_and_reaches() {
    let text = include_str!("../../../graphs/hero.xml").replace("../assets/", "");
    let text = text.replace("demo.xml", concat!(env!("CARGO_MANIFEST_DIR"), "/graphs/demo.xml"));
    let hero = Document::parse("hero.xml", &text).unwrap();
    assert_same_everywhere(&hero, 60, 2e-3, |frame| {
        let velocity = if frame < 25 { Vec3::new(0.3, 0.0, 1.2) } else { Vec3::new(1.2, 0.0, 0.2) };
        vec![
            ("velocity", velocity.into()),
            ("look", Vec3::new(2.0, 1.8, 4.0).into()),
            ("grip", Vec3::new(0.5, 1.3, 0.8).into()),
            ("reach", 0.5.into()),
            ("speak", (frame == 5).into()),
        ]
    });
}

#[test]
fn a_flinch_and_a_knock_down() {
    assert_same_everywhere(&graph("knock-down.xml"), 20, 2e-3, |frame| {
        vec![
            ("wound", Vec3::new(0.1, 1.15, 0.2).into()),
            ("push", Vec3::new(1.0, 0.0, -3.0).into()),
            ("jab", (frame == 2).into()),
            ("shot", (frame == 10).into()),
        ]
    });
}

#[test]
fn the_library_templates() {
    let rig = document(
        r#"<include src="kinerig:graphs/lib/all.xml"/>
           <stage name="motion"><clip id="run" clip="run" loop="true"/><set-pose pose="run"/></stage>
           <stage name="helpers">
             <mirror>
               <use template="twist-chain" id="twist.L" bone="forearm.L" child="hand.L"/>
               <use template="counter-twist" id="counter.L" bone="upper_arm.L" child="forearm.L"/>
               <use template="volume-keeper" id="knee.L" joint="shin.L" child="foot.L"/>
               <use template="muscle" id="bulk.L" origin="upper_arm.L" insertion="forearm.L" end="hand.L"/>
               <use template="skirt-lift" id="panel.L" hips="hips" thigh="thigh.L" knee="shin.L" heading="30deg" offset="1cm 2cm 5cm"/>
               <use template="corrective" id="fold.L" driver="shin.L" translate="1cm 2cm 3cm">
                 <key pose="euler(90deg, 0, 0)" offset="2cm 1cm 3cm"/>
               </use>
             </mirror>
           </stage>
           <use template="skirt" id="coat" hips="hips" waist="1cm 6cm 2cm" chains="5"/>"#,
    );
    assert_same_everywhere(&rig, 20, 1e-3, |_| Vec::new());
}
