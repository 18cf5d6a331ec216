//! The cost of a frame through the C functions, over that of the same frame through Rust.
//!
//! The two take turns on the same objects, so that both see the same memory and the same noise.

mod host;

use std::hint::black_box;
use std::time::Instant;

use host::{Host, JOINTS};
use kinerig::{Character, OutputId, Transform};

const CHARACTERS: usize = 64;

fn read(character: &Character, roll: OutputId, local_pose: &mut [Transform]) {
    black_box(local_pose).copy_from_slice(character.local_pose());
    black_box(character.output(roll).unwrap());
}

fn instance_frame(host: &mut Host) {
    host.instance.set_input(host.share, 0.5).unwrap();
    host.instance.evaluate(0.01, &host.poses[..JOINTS]).unwrap();
    read(&host.instance, host.roll, &mut host.local_pose);
}

fn crowd_frame(host: &mut Host) {
    host.crowd.iter_mut().for_each(|character| character.set_input(host.share, 0.5).unwrap());
    host.crowd.evaluate(0.01, &host.poses).unwrap();
    host.crowd.iter().for_each(|character| read(character, host.roll, &mut host.local_pose));
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn compare(name: &str, characters: usize, [rust, c]: [fn(&mut Host); 2]) {
    let mut host = Host::new(CHARACTERS);
    let mut nanoseconds = |frame: fn(&mut Host)| {
        let start = Instant::now();
        (0..CHARACTERS / characters).for_each(|_| frame(black_box(&mut host)));
        start.elapsed().as_secs_f64() * 1e9 / CHARACTERS as f64
    };
    let rounds: Vec<_> = (0..4000).map(|_| [rust, c, c, rust].map(&mut nanoseconds)).collect();
    let rust = median(rounds.iter().map(|[rust, ..]| *rust).collect());
    let ratio = median(rounds.iter().map(|round| (round[1] + round[2]) / (round[0] + round[3])).collect());
    println!("{name}: {rust:.0} ns a character through Rust; C / Rust = {ratio:.3}");
}

fn main() {
    compare("instance", 1, [instance_frame, Host::instance_frame]);
    compare("crowd", CHARACTERS, [crowd_frame, Host::crowd_frame]);
}
