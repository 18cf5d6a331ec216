//! Holds every operator in the registry to the runtime's promises: the same bits everywhere; no allocation, panic or
//! NaN in a frame; and state that is plain data.

use kinerig::{Character, Crowd, Instance, InstructionSet, Registry, Rig, Skeleton, Transform};

use crate::allocator::{allocations_on_all_threads, without_allocating};
use crate::examples::bind_example;
use crate::fixture::{Random, arm};
use crate::recordings::replay_of;

/// Two full groups and part of a third.
const CHARACTERS: usize = 37;
const FRAMES: usize = 24;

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
    events: Vec<String>,
    states: Vec<String>,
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
    fn numbers(&self) -> impl Iterator<Item = u32> {
        let sizes = std::iter::once(self.events.len()).chain(self.states.iter().map(String::len));
        self.bits.iter().copied().chain(sizes.map(|size| (size as f32).to_bits()))
    }

    /// What `name_hashes.txt` pins.
    fn names(&self) -> impl Iterator<Item = u32> {
        format!("{:?}{:?}", self.events, self.states).into_bytes().into_iter().map(u32::from)
    }
}

fn hash_line(name: &str, words: impl Iterator<Item = u32>) -> String {
    let mix = |hash: u64, word: u32| (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01b3);
    format!("{name} {:016x}\n", words.fold(0xcbf2_9ce4_8422_2325, mix))
}

/// Each character's history, run alone.
struct Reference {
    inputs: Vec<Vec<HostFrame>>,
    results: Vec<Vec<Results>>,
    halfway: Vec<Vec<u8>>,
}

impl Reference {
    fn new(rig: &Rig, skeleton: &Skeleton, random: &mut Random) -> Self {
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

    /// Records some of a crowd, and replays each backwards from its file, in a rig that is inspected and timed.
    fn record_and_replay(&self, rig: &Rig, label: &str) {
        let mut crowd = Crowd::new(rig, CHARACTERS);
        let recorded = [0, 17, 36];
        crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
        recorded.into_iter().for_each(|place| crowd[place].record(4 << 20).unwrap());
        self.replay(&mut crowd, 0, |place| place, label);
        for place in recorded {
            let mut replay = replay_of(&crowd[place]);
            replay.set_timed(true);
            for frame in (0..FRAMES).rev() {
                replay.seek(frame as u64).unwrap();
                assert_eq!(results(&replay), self.results[place][frame], "{label}, replay of {place}, frame {frame}");
            }
            assert_eq!(replay.first_difference(), None, "{label}");
        }
    }

    /// Plays the frames from `first` in a crowd, where `who` gives the character at each place.
    fn replay(&self, crowd: &mut Crowd, first: usize, who: impl Fn(usize) -> usize, label: &str) {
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

#[test]
fn every_operator_keeps_the_promises() {
    let mut hashes = String::new();
    let mut name_hashes = String::new();
    for descriptor in Registry::default().descriptors() {
        let mut random = Random(7);
        let skeleton = arm(&mut random);
        let rig = bind_example(descriptor, &skeleton);
        let reference = Reference::new(&rig, &skeleton, &mut random);

        for (set, threads) in InstructionSet::available().into_iter().flat_map(|set| [(set, 1), (set, 3)]) {
            let label = format!("{} on {} with {threads} threads", descriptor.name, set.name());
            let mut crowd = Crowd::new(&rig, CHARACTERS);
            crowd.set_instruction_set(set);
            crowd.set_threads(threads);
            crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
            reference.replay(&mut crowd, 0, |place| place, &label);

            let shuffled = |place: usize| (place * 11 + 5) % CHARACTERS;
            for (place, character) in crowd.iter_mut().enumerate() {
                without_allocating(|| character.restore(&reference.halfway[shuffled(place)]).unwrap());
            }
            reference.replay(&mut crowd, FRAMES / 2, shuffled, &format!("{label}, restored"));
        }
        reference.record_and_replay(&rig, descriptor.name);
        let frames = || reference.results.iter().flatten();
        hashes += &hash_line(descriptor.name, frames().flat_map(Results::numbers));
        if frames().any(|frame| !frame.events.is_empty() || !frame.states.is_empty()) {
            name_hashes += &hash_line(descriptor.name, frames().flat_map(Results::names));
        }
    }
    assert!(hashes == include_str!("hashes.txt"), "results have changed; hashes.txt would now be:\n{hashes}");
    assert!(name_hashes == include_str!("name_hashes.txt"), "name_hashes.txt would now be:\n{name_hashes}");
}

#[test]
fn worker_threads_do_not_allocate() {
    // Other tests allocate on their own threads, so this one needs a process to itself.
    if std::env::var_os("KINERIG_TEST_ALONE").is_none() {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        let alone =
            command.args(["--exact", "promises::worker_threads_do_not_allocate"]).env("KINERIG_TEST_ALONE", "1");
        let output = alone.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    }
    let skeleton = arm(&mut Random(1));
    let mut crowd = Crowd::new(&bind_example(Registry::default().describe("rbf").unwrap(), &skeleton), 200);
    crowd.set_threads(3);
    crowd.evaluate(0.0, &[]).unwrap();
    let before = allocations_on_all_threads();
    (0..300).for_each(|_| crowd.evaluate(0.01, &[]).unwrap());
    assert_eq!(allocations_on_all_threads(), before);
}
