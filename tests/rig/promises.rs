//! Holds every operator in the registry to the runtime's promises: the same bits everywhere; no allocation, panic or
//! NaN in a frame; and state that is plain data.

use kinerig::{Crowd, InstructionSet, Registry, Rig};

use crate::allocator::{allocations_on_all_threads, without_allocating};
use crate::examples::bind_example;
use crate::fixture::{Random, arm};
use crate::pinned::reference::{CHARACTERS, FRAMES, Reference, Results, hash_line, results};
use crate::recordings::replay_of;

/// Records some of a crowd, and replays each backwards from its file, in a rig that is inspected and timed.
fn record_and_replay(reference: &Reference, rig: &Rig, label: &str) {
    let mut crowd = Crowd::new(rig, CHARACTERS);
    let recorded = [0, 17, 36];
    crowd.iter_mut().zip(0..).for_each(|(character, seed)| character.set_seed(seed));
    recorded.into_iter().for_each(|place| crowd[place].record(4 << 20).unwrap());
    reference.replay(&mut crowd, 0, |place| place, label);
    for place in recorded {
        let mut replay = replay_of(&crowd[place]);
        replay.set_timed(true);
        for frame in (0..FRAMES).rev() {
            replay.seek(frame as u64).unwrap();
            assert_eq!(results(&replay), reference.results[place][frame], "{label}, replay of {place}, frame {frame}");
        }
        assert_eq!(replay.first_difference(), None, "{label}");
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
        record_and_replay(&reference, &rig, descriptor.name);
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
