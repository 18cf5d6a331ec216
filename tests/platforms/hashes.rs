//! Holds a platform to the hashes of `tests/rig`. It reads the files that `command.rs` has made.

// It uses only a part of what it shares with `tests/rig`.
#![allow(dead_code)]

#[path = "../rig/allocator.rs"]
mod allocator;
#[path = "../rig/fixture.rs"]
mod fixture;
#[path = "../rig/pinned/mod.rs"]
mod pinned;
mod system;

use kinerig::{Assets, BindOptions, Crowd, Descriptor, Instance, InstructionSet, Limits, Recording, Registry, Rig};

use fixture::{Random, arm, clips};
use pinned::example_rig::example_rig;
use pinned::hero::{HERO_HASH, hash_of_cooked};
use pinned::history::{DECAY_HASH, DECAY_RIG, HASH, RETARGET_HASH, RIG, hash_of_rig, hash_without_poses};
use pinned::reference::{CHARACTERS, FRAMES, Reference, Results, hash_line};

struct MadeFiles;

impl Assets for MadeFiles {
    fn text(&self, path: &str) -> kinerig::Result<String> {
        Ok(String::from_utf8(system::read(path)).unwrap())
    }

    fn bytes(&self, path: &str) -> kinerig::Result<Vec<u8>> {
        Ok(system::read(path))
    }
}

/// The operator's line of `hashes.txt`. A crowd must give the same results.
fn hash_of_operator(descriptor: &Descriptor) -> String {
    let mut random = Random(7);
    let skeleton = arm(&mut random);
    let clips = if descriptor.example.contains("<clip ") { clips(&mut Random(3), &skeleton) } else { Vec::new() };
    let mut options = BindOptions::default();
    options.clips = &clips;
    options.assets = Some(&MadeFiles);
    let rig = Rig::bind(&example_rig(descriptor), &skeleton, &options).unwrap();
    let reference = Reference::new(&rig, &skeleton, &mut random);

    let mut crowd = Crowd::new(&rig, CHARACTERS);
    for (character, snapshot) in crowd.iter_mut().zip(&reference.halfway) {
        character.restore(snapshot).unwrap();
    }
    reference.replay(&mut crowd, FRAMES / 2, |place| place, descriptor.name);
    hash_line(descriptor.name, reference.results.iter().flatten().flat_map(Results::numbers))
}

/// A recording holds the clip as it was read, so binding retargets it here.
fn hash_of_retargeting() -> String {
    let recording = Recording::parse("retarget.krec", &system::read("retarget.krec")).unwrap();
    let document = recording.document(&Limits::default()).unwrap();
    let rig = Rig::bind(&document, recording.skeleton(), &recording.bind_options()).unwrap();
    hash_without_poses(&mut Instance::new(&rig))
}

fn main() {
    std::panic::set_hook(Box::new(|panic| system::print(&panic.to_string())));
    let set = InstructionSet::best().name();
    assert_ne!(set, "portable", "the kernels are scalar");

    let mut results = vec![
        (hash_of_rig(RIG), HASH),
        (hash_of_rig(DECAY_RIG), DECAY_HASH),
        (hash_of_retargeting(), RETARGET_HASH),
        (hash_of_cooked(system::read("hero.krig")), HERO_HASH),
    ];
    let mut pinned = include_str!("../rig/hashes.txt").split_inclusive('\n');
    // Windows has the kernels of x86-64 Linux, and its build is not optimised, so they would take a minute there.
    for descriptor in Registry::default().descriptors().filter(|_| !cfg!(windows)) {
        results.push((hash_of_operator(descriptor), pinned.next().unwrap_or_default()));
    }
    let wrong = Vec::from_iter(results.iter().filter(|(found, pinned)| found != pinned));
    assert!(wrong.is_empty(), "on {set}, these differ from what is pinned: {wrong:#?}");
    system::print(&format!("{} hashes hold on {set}", results.len()));
}
