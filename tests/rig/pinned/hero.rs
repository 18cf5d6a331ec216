//! A history for the character of `graphs/hero.xml`.

use kinerig::anim::Take;
use kinerig::glam::{Quat, Vec3};
use kinerig::{Asset, BindOptions, Character, Cooked, Document, GroundRay, InputId, Instance, Limits, Rig, Transform};

use super::reference::{hash_line, results};
use crate::fixture::Random;

pub const HERO_HASH: &str = include_str!("hero_hash.txt");

/// A host that does everything at random, and now and then what no sane host would.
pub struct RandomHost {
    random: Random,
    inputs: [InputId; 9],
    line: Asset,
}

impl RandomHost {
    pub fn new(rig: &Rig, seed: u64) -> Self {
        let names = ["velocity", "look", "grip", "reach", "effort", "looks", "wave", "speak", "voice"];
        let inputs = names.map(|name| rig.input(name).unwrap());
        let take = Take::parse("line", r#"{"fps": 4, "loudness": [0, 1, 0], "visemes": {"aa": [0, 1, 0]}}"#).unwrap();
        Self { random: Random(seed), inputs, line: rig.prepare_take(inputs[8], take).unwrap() }
    }

    fn number(&mut self, usual: f32) -> f32 {
        const WILD: [f32; 9] = [f32::NAN, f32::INFINITY, -f32::INFINITY, f32::MAX, -1e30, 1e19, 1e6, 1e-41, 0.0];
        if self.random.below(100) == 0 { WILD[self.random.below(WILD.len())] } else { usual }
    }

    fn vector(&mut self, around: Vec3, size: f32) -> Vec3 {
        Vec3::from((around + self.random.vector() * size).to_array().map(|x| self.number(x)))
    }

    /// Gives the frame's time step.
    pub fn drive(&mut self, character: &mut Character) -> f32 {
        let [velocity, look, grip, reach, effort, looks, wave, speak, voice] = self.inputs;
        let chest = character.root().translation() + Vec3::Y * 1.3;
        let share = self.random.signed();
        match self.random.below(200) {
            0..5 => character.set_input(velocity, self.vector(Vec3::ZERO, 3.0)),
            5..8 => character.set_input(look, self.vector(chest, 3.0)),
            8..11 => character.set_input(grip, self.vector(chest, 0.6)),
            11..14 => character.set_input(reach, self.number(share)),
            14 => character.set_input(effort, self.number(share)),
            15 => character.set_input(looks, share > 0.0),
            16 => character.set_input(wave, true),
            17 => character.set_input(speak, true),
            18 => character.set_asset(voice, Some(&self.line).filter(|_| share > 0.0)),
            19 => character.set_stage_weight(self.random.below(8), self.number(2.0 * share + 1.5)),
            other => {
                let root = Transform::new(
                    self.vector(Vec3::ZERO, 30.0) * Vec3::new(1.0, 0.0, 1.0),
                    Quat::from_xyzw(0.0, share, 0.0, (1.0 - share * share).sqrt()),
                    Vec3::ONE,
                );
                match other {
                    20 => character.teleport(root),
                    21 if share > 0.5 => character.set_root(root),
                    22..25 => character.set_lod([0, 0, 0, 1, 2, u32::MAX][self.random.below(6)]),
                    25 => character.set_update_interval([1, 1, 1, 2, 3, 7][self.random.below(6)], self.random.below(9)),
                    26 => character.set_asleep(true),
                    27 => character.shift_origin(root.translation()),
                    28..50 => character.set_asleep(false),
                    _ => {}
                }
                Ok(())
            }
        }
        .unwrap();
        let usual = [0.0, 1.0 / 144.0, 1.0 / 60.0, 1.0 / 60.0, 1.0 / 30.0][self.random.below(5)];
        self.number(usual)
    }
}

pub fn hills(rays: &mut [GroundRay]) {
    for ray in rays {
        let height = 0.05 * (ray.origin.x.rem_euclid(2.0) - 1.0).abs();
        let slope = Vec3::new(0.05, 1.0, 0.0);
        ray.hit = Some((ray.origin.y - height, slope));
    }
}

/// The hash of a cooked hero's results under a [`RandomHost`].
pub fn hash_of_cooked(bytes: Vec<u8>) -> String {
    let cooked = Cooked::parse("hero.krig", bytes).unwrap();
    let document = Document::from_cooked(&cooked, &Limits::default()).unwrap();
    let rig = Rig::bind(&document, cooked.skeleton(), &BindOptions::default()).unwrap();
    let mut words = Vec::new();
    for seed in 0..3 {
        let mut host = RandomHost::new(&rig, seed);
        let mut character = Instance::new(&rig);
        for _ in 0..200 {
            let dt = host.drive(&mut character);
            character.evaluate_on(Some(&hills), .., dt, &[]).unwrap();
            words.extend(results(&character).numbers());
        }
    }
    hash_line("hero", words.into_iter())
}
