//! The history that every operator is put through, and its results.

use kinerig::{Character, Crowd, Instance, Rig, Skeleton, Transform};

use crate::allocator::without_allocating;
use crate::fixture::Random;

/// Two full groups and part of a third.
pub const CHARACTERS: usize = 37;
pub const FRAMES: usize = 24;

/// What the host does to one character in one frame.
struct HostFrame {
    pose: Vec<Transform>,
    dt: f32,
    lod: u32,
    weight: f32,
    value: f32,
    teleports: bool,
    interval: u32,
    sleeps: bool,
    shifts: bool,
}

impl HostFrame {
    /// One in three characters gets values that no sane host sends.
    fn new(random: &mut Random, skeleton: &Skeleton, character: usize) -> Self {
        const EXTREME: [f32; 10] =
            [f32::NAN, f32::INFINITY, -f32::INFINITY, f32::MAX, -1e30, 1e19, 1e-41, -1e-20, 0.0, -0.0];
        let number = |random: &mut Random, usual: f32| {
            if character.is_multiple_of(3) && random.below(12) == 0 {
                EXTREME[random.below(EXTREME.len())]
            } else {
                usual
            }
        };
        let mut pose = match random.below(8) {
            0 => skeleton.rest_pose(),
            1 => vec![Transform([0.0; 10]); skeleton.joints().len()],
            _ => random.pose(skeleton),
        };
        pose.iter_mut().flat_map(|local| &mut local.0).for_each(|x| *x = number(random, *x));
        let [dt, weight, value] =
            [[0.0, 0.007, 1.0 / 60.0, 0.5, -1.0], [1.0, 1.0, 1.0, 0.4, 0.0], [0.1, 0.2, -3.0, 1.0, 0.0]].map(|usual| {
                let usual = usual[random.below(5)];
                number(random, usual)
            });
        Self {
            pose,
            dt,
            lod: if random.below(8) == 0 { 2 } else { 0 },
            weight,
            value,
            teleports: random.below(16) == 0,
            interval: if character % 4 == 1 { 1 + random.below(4) as u32 } else { 1 },
            sleeps: character % 5 == 2 && random.below(3) == 0,
            shifts: random.below(16) == 0,
        }
    }

    fn prepare(&self, character: &mut Character) {
        character.set_lod(self.lod);
        character.set_stage_weight(0, self.weight).unwrap();
        character.set_morphs(&[self.value]).unwrap();
        if let Some(curve) = character.rig().inputs().first().and_then(|input| character.rig().curve(&input.name)) {
            character.set_input(curve, self.value).unwrap();
        }
        character.set_update_interval(self.interval, 1);
        character.set_asleep(self.sleeps);
        if self.shifts {
            character.shift_origin(self.pose[1].translation() * 8.0);
        }
        if self.teleports {
            character.teleport(self.pose[0]);
        }
    }
}

/// All that a frame gives.
#[derive(Debug, PartialEq)]
pub struct Results {
    /// The pose, the model matrices, the root, the morph weights and the outputs.
    bits: Vec<u32>,
    pub events: Vec<String>,
    pub states: Vec<String>,
}

/// Fails unless they are finite.
pub fn results(character: &Character) -> Results {
    let mut matrices = vec![[0.0; 16]; character.local_pose().len()];
    character.model_pose(&mut matrices).unwrap();
    let roots = [character.root(), character.root_motion()];
    let mut floats: Vec<f32> = character.local_pose().iter().chain(&roots).flat_map(|local| local.0).collect();
    floats.extend(matrices.as_flattened().iter().chain(character.morphs()));
    floats.extend(character.outputs().flat_map(|value| value.floats().to_vec()));
    assert!(floats.iter().all(|x| x.is_finite()), "{:?} gave {floats:?}", character.rig().operators());
    Results {
        bits: floats.into_iter().map(f32::to_bits).collect(),
        events: character.events().map(str::to_owned).collect(),
        states: character.states().map(str::to_owned).collect(),
    }
}

impl Results {
    /// What `hashes.txt` pins.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        let sizes = std::iter::once(self.events.len()).chain(self.states.iter().map(String::len));
        self.bits.iter().copied().chain(sizes.map(|size| (size as f32).to_bits()))
    }

    /// What `name_hashes.txt` pins.
    pub fn names(&self) -> impl Iterator<Item = u32> {
        format!("{:?}{:?}", self.events, self.states).into_bytes().into_iter().map(u32::from)
    }
}

pub fn hash_line(name: &str, words: impl Iterator<Item = u32>) -> String {
    let mix = |hash: u64, word: u32| (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01b3);
    format!("{name} {:016x}\n", words.fold(0xcbf2_9ce4_8422_2325, mix))
}

/// Each character's history, run alone.
pub struct Reference {
    inputs: Vec<Vec<HostFrame>>,
    pub results: Vec<Vec<Results>>,
    pub halfway: Vec<Vec<u8>>,
}

impl Reference {
    pub fn new(rig: &Rig, skeleton: &Skeleton, random: &mut Random) -> Self {
        let mut reference = Self { inputs: Vec::new(), results: Vec::new(), halfway: Vec::new() };
        for character in 0..CHARACTERS {
            let inputs: Vec<HostFrame> = (0..FRAMES).map(|_| HostFrame::new(random, skeleton, character)).collect();
            let mut instance = Instance::new(rig);
            let mut frames = Vec::new();
            instance.set_seed(character as u64);
            for (frame, input) in inputs.iter().enumerate() {
                if frame == FRAMES / 2 {
                    reference.halfway.push(instance.snapshot());
                }
                without_allocating(|| {
                    input.prepare(&mut instance);
                    instance.evaluate(input.dt, &input.pose).unwrap();
                });
                frames.push(results(&instance));
            }
            reference.inputs.push(inputs);
            reference.results.push(frames);
        }
        reference
    }

    /// Plays the frames from `first` in a crowd, where `who` gives the character at each place.
    pub fn replay(&self, crowd: &mut Crowd, first: usize, who: impl Fn(usize) -> usize, label: &str) {
        for frame in first..FRAMES {
            let inputs = || (0..CHARACTERS).map(|place| &self.inputs[who(place)][frame]);
            let poses: Vec<Transform> = inputs().flat_map(|input| input.pose.clone()).collect();
            let time_steps: Vec<f32> = inputs().map(|input| input.dt).collect();
            without_allocating(|| {
                inputs().zip(crowd.iter_mut()).for_each(|(input, character)| input.prepare(character));
                crowd.evaluate_stages(.., &time_steps, &poses).unwrap();
            });
            for (place, character) in crowd.iter().enumerate() {
                assert_eq!(
                    results(character),
                    self.results[who(place)][frame],
                    "{label}, place {place}, frame {frame}"
                );
            }
        }
    }
}
