//! Damaged files, from a fixed seed.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::readers::READERS;

/// Numbers at the edges, as text, as floats and as postcard writes them.
const EDGES: [&[u8]; 14] = [
    b"-1",
    b"0",
    b"1e38",
    b"1e-40",
    b"4294967296",
    b"NaN",
    b"\"",
    b"\xc3\xa9",
    &f32::MAX.to_le_bytes(),
    &f32::MIN.to_le_bytes(),
    &f32::NAN.to_le_bytes(),
    &1e7f32.to_le_bytes(),
    &[0; 4],
    &[0xff, 0xff, 0xff, 0xff, 0x0f],
];

fn damage(bytes: &mut Vec<u8>, (kind, place, other, byte): (u8, Index, Index, u8)) {
    if bytes.is_empty() {
        return;
    }
    let (at, from, edge) = (place.index(bytes.len()), other.index(bytes.len()), EDGES[usize::from(byte) % EDGES.len()]);
    let [here, there] = [at, from].map(|start| start..(start + usize::from(byte % 16)).min(bytes.len()));
    let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
    match kind {
        0 => bytes[at] = byte,
        1 => drop(bytes.drain(here)),
        2 => drop(bytes.splice(at..at, Vec::from(&bytes[there]))),
        3 => drop(bytes.splice(digit..=digit, edge.iter().copied())),
        _ => bytes[at..].iter_mut().zip(edge).for_each(|(old, new)| *old = *new),
    }
}

#[test]
fn no_reader_is_upset_by_damage() {
    for reader in READERS {
        let seeds = (reader.seeds)();
        assert!(seeds.iter().all(|seed| (reader.read)(seed).is_some()), "{} refuses a seed", reader.name);
        // `PROPTEST_CASES` asks for more.
        let cases =
            Config::default().cases / if matches!(reader.name, "learned" | "speech" | "audio") { 8 } else { 1 } * 2;
        let config = Config { cases, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() };
        let harms = prop::collection::vec((0..6u8, any::<Index>(), any::<Index>(), any::<u8>()), 1..4);
        let outcome = TestRunner::new(config).run(&(any::<Index>(), harms), |(seed, harms)| {
            let mut bytes = seed.get(&seeds).clone();
            harms.into_iter().for_each(|harm| damage(&mut bytes, harm));
            (reader.read)(&bytes);
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:?}", reader.name);
    }
}
