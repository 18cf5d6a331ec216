//! Holds every operator in the registry to the runtime's promises: the same bits everywhere; no allocation, panic or
//! NaN in a frame; and state that is plain data.

use kinerig::{Character, Crowd, Descriptor, Instance, InstructionSet, Registry, Rig, Skeleton, Transform};

use crate::allocator::{allocations_on_all_threads, without_allocating};
use crate::fixture::{Random, arm, clips, document};
use crate::matching::{Studio, WHOLE};
use crate::motion::try_bind;
use crate::recordings::replay_of;

/// Two full groups and part of a third.
const CHARACTERS: usize = 37;
const FRAMES: usize = 24;

/// The operator's example, in a stage that the host can fade, with every output port published.
fn rig_for(descriptor: &Descriptor, skeleton: &Skeleton) -> Rig {
    let example = document(descriptor.example);
    let element = example.root().children().find(|element| element.name() == descriptor.name).expect("an example");
    let listed = descriptor.outputs.iter().map(|output| output.name).filter(|name| *name != "NAME");
    let named =
        element.children().filter(|c| c.name() != "in").filter_map(|c| c.attribute("name").or(c.attribute("id")));
    let id = element.attribute("id").unwrap_or_default();
    let outputs: String =
        listed.chain(named).map(|port| format!(r#"<output name="{port}" value="{id}.{port}"/>"#)).collect();
    let body = document(&format!(r#"<stage name="main" lod="1">{}</stage>{outputs}"#, descriptor.example));
    let clips = || clips(&mut Random(3), skeleton);
    let rig = match descriptor.example {
        example if example.contains("moves.kmdb") => Studio::of(skeleton, clips()).with("moves", "", WHOLE).bind(&body),
        example => try_bind(&body, skeleton, &if example.contains("<clip") { clips() } else { Vec::new() }),
    };
    let rig = rig.unwrap();
    assert_eq!(rig.warnings(), [], "{}", descriptor.name);
    rig
}

/// What the host does to one character in one frame.
struct Turn {
    pose: Vec<Transform>,
    dt: f32,
    lod: u32,
    weight: f32,
    value: f32,
    teleports: bool,
}

impl Turn {
    /// One in three characters gets values that no sane host sends.
    fn new(random: &mut Random, skeleton: &Skeleton, character: usize) -> Self {
        const WILD: [f32; 10] =
            [f32::NAN, f32::INFINITY, -f32::INFINITY, f32::MAX, -1e30, 1e19, 1e-41, -1e-20, 0.0, -0.0];
        let number = |random: &mut Random, usual: f32| {
            if character.is_multiple_of(3) && random.below(12) == 0 { WILD[random.below(WILD.len())] } else { usual }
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
        }
    }

    fn prepare(&self, character: &mut Character) {
        character.set_lod(self.lod);
        character.set_stage_weight(0, self.weight).unwrap();
        character.set_morphs(&[self.value]).unwrap();
        if let Some(curve) = character.rig().inputs().first().and_then(|input| character.rig().curve(&input.name)) {
            character.set_input(curve, self.value).unwrap();
        }
        if self.teleports {
            character.teleport(self.pose[0]);
        }
    }
}

/// All that a frame gives, which must be finite.
pub fn results(character: &Character) -> Vec<u32> {
    let mut matrices = vec![[0.0; 16]; character.local_pose().len()];
    character.model_pose(&mut matrices).unwrap();
    let roots = [character.root(), character.root_motion()];
    let mut floats: Vec<f32> = character.local_pose().iter().chain(&roots).flat_map(|local| local.0).collect();
    floats.extend(matrices.as_flattened().iter().chain(character.morphs()));
    floats.extend(character.outputs().flat_map(|value| value.floats().to_vec()));
    floats.push(character.events().count() as f32);
    floats.extend(character.states().map(|state| state.len() as f32));
    assert!(floats.iter().all(|x| x.is_finite()), "{:?} gave {floats:?}", character.rig().operators());
    floats.into_iter().map(f32::to_bits).collect()
}

/// Each character's history, run alone.
struct Reference {
    turns: Vec<Vec<Turn>>,
    results: Vec<Vec<Vec<u32>>>,
    halfway: Vec<Vec<u8>>,
}

impl Reference {
    fn new(rig: &Rig, skeleton: &Skeleton, random: &mut Random) -> Self {
        let mut reference = Self { turns: Vec::new(), results: Vec::new(), halfway: Vec::new() };
        for character in 0..CHARACTERS {
            let turns: Vec<Turn> = (0..FRAMES).map(|_| Turn::new(random, skeleton, character)).collect();
            let mut instance = Instance::new(rig);
            let mut frames = Vec::new();
            instance.set_seed(character as u64);
            for (frame, turn) in turns.iter().enumerate() {
                if frame == FRAMES / 2 {
                    reference.halfway.push(instance.snapshot());
                }
                without_allocating(|| {
                    turn.prepare(&mut instance);
                    instance.evaluate(turn.dt, &turn.pose).unwrap();
                });
                frames.push(results(&instance));
            }
            reference.turns.push(turns);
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
            let turns = || (0..CHARACTERS).map(|place| &self.turns[who(place)][frame]);
            let poses: Vec<Transform> = turns().flat_map(|turn| turn.pose.clone()).collect();
            let time_steps: Vec<f32> = turns().map(|turn| turn.dt).collect();
            without_allocating(|| {
                turns().zip(crowd.iter_mut()).for_each(|(turn, character)| turn.prepare(character));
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
    for descriptor in Registry::default().descriptors() {
        let mut random = Random(7);
        let skeleton = arm(&mut random);
        let rig = rig_for(descriptor, &skeleton);
        let reference = Reference::new(&rig, &skeleton, &mut random);
        let has_effect = rig.steps() > 0 || !rig.outputs().is_empty() || descriptor.example.contains("<set-pose");
        assert!(has_effect, "the example of {} does nothing", descriptor.name);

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
        let bits = reference.results.iter().flatten().flatten();
        let hash = bits
            .fold(0xcbf2_9ce4_8422_2325, |hash: u64, &bits| (hash ^ u64::from(bits)).wrapping_mul(0x0100_0000_01b3));
        hashes += &format!("{} {hash:016x}\n", descriptor.name);
    }
    assert!(hashes == include_str!("hashes.txt"), "results have changed; hashes.txt would now be:\n{hashes}");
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
    let mut crowd = Crowd::new(&rig_for(Registry::default().describe("rbf").unwrap(), &skeleton), 200);
    crowd.set_threads(3);
    crowd.evaluate(0.0, &[]).unwrap();
    let before = allocations_on_all_threads();
    (0..300).for_each(|_| crowd.evaluate(0.01, &[]).unwrap());
    assert_eq!(allocations_on_all_threads(), before);
}
