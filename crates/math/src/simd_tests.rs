//! Holds each instruction set to plain code on one number at a time.

use std::array::from_fn;

use crate::{InstructionSet, Integers, LANES, Lane, Lane8, Lane8Task, Lane16, LaneTask, Real, Row, mix64};

const EDGES: [f32; 8] = [0.0, -0.0, 1.0, -2.5, f32::NAN, f32::INFINITY, f32::MIN, 1e-20];

fn words<const N: usize>(seed: u64) -> [u32; N] {
    from_fn(|lane| mix64(seed << 8 | lane as u64) as u32)
}

fn lanes_of<L: Lane>(float: impl Fn(usize) -> f32) -> L {
    let mut row = bytemuck::Zeroable::zeroed();
    L::floats_mut(&mut row).iter_mut().enumerate().for_each(|(lane, x)| *x = float(lane));
    L::load(&row)
}

#[track_caller]
fn assert_lanes<L: Lane>(found: L, expected: impl Fn(usize) -> f32) {
    for (lane, x) in L::floats(&found.to_row()).iter().enumerate() {
        let expected = expected(lane);
        assert!(x.to_bits() == expected.to_bits() || x.is_nan() && expected.is_nan(), "{x} is not {expected}");
    }
}

#[inline(always)]
fn check_floats<L: Lane>() {
    for shift in 0..EDGES.len() {
        let a = |lane: usize| EDGES[lane % 8];
        let b = |lane: usize| EDGES[(lane + shift + lane / 8) % 8];
        let [x, y] = [lanes_of::<L>(a), lanes_of::<L>(b)];
        assert_lanes(x.min(y), |lane| if a(lane) < b(lane) { a(lane) } else { b(lane) });
        assert_lanes(x.max(y), |lane| if a(lane) > b(lane) { a(lane) } else { b(lane) });
        assert_lanes(L::atan2(x, y), |lane| Real::atan2(a(lane), b(lane)));
        assert_eq!(L::mask_bits(x.lt(y)), (0..L::WIDTH).map(|lane| u32::from(a(lane) < b(lane)) << lane).sum());
    }
    let mut quads: L::Quads = bytemuck::Zeroable::zeroed();
    for lane in 0..L::WIDTH {
        quads.as_mut()[L::quad_of(lane)] = from_fn(|component| (4 * lane + component) as f32);
    }
    let components = L::from_quads(&quads);
    for (component, &lanes) in components.iter().enumerate() {
        assert_lanes(lanes, |lane| (4 * lane + component) as f32);
    }
    assert_eq!(L::to_quads(components).as_ref(), quads.as_ref());
}

struct Check;

impl Lane8Task for Check {
    #[inline(always)]
    fn run<L: Lane8>(self) {
        check_floats::<L>();
        for lanes in (0..32).map(words) {
            assert_lanes(L::permuted(&Row(from_fn(|lane| lane as f32)), &lanes), |i| (lanes[i] % LANES as u32) as f32);
        }
        for seed in 0..32 {
            let numbers: [u32; LANES] = words(seed);
            let bits: [u32; LANES] = from_fn(|lane| (lane as u32 + seed as u32) % 32);
            let [x, by] = [numbers, bits].map(L::Integers::from_array);
            assert_eq!((x << by).to_array(), from_fn(|i| numbers[i] << bits[i]));
            assert_eq!((x >> by).to_array(), from_fn(|i| numbers[i] >> bits[i]));
            assert_eq!(x.count_ones().to_array(), numbers.map(u32::count_ones));
            assert_eq!(by.running_sums().to_array(), from_fn(|i| bits[..=i].iter().sum()));
            assert_eq!(L::Integers::from_bytes(&numbers.map(|n| n as i8)).to_array(), numbers.map(|n| n as i8 as u32));
            assert_lanes(L::from_signed(x), |i| numbers[i] as i32 as f32);
        }
        check_gather::<L>();
    }
}

#[inline(always)]
fn check_gather<L: Lane8>() {
    let bytes: [u8; 40] = from_fn(|index| index as u8);
    let offsets = [0, 1, 7, 23, 24, 25, 1 << 31, u32::MAX];
    for (word, found) in L::gather(&bytes, L::Integers::from_array(offsets)).into_iter().enumerate() {
        let first = offsets.map(|offset| offset.min(24) as usize + 4 * word);
        assert_eq!(found.to_array(), first.map(|first| bytemuck::pod_read_unaligned::<u32>(&bytes[first..][..4])));
    }
    assert_eq!(L::gather(&bytes[..15], L::Integers::splat(0))[1].to_array(), [0; LANES]);
}

impl LaneTask for Check {
    #[inline(always)]
    fn run<L: Lane16>(self) {
        check_floats::<L>();
    }
}

#[test]
fn every_instruction_set_agrees_with_plain_code() {
    for set in InstructionSet::available() {
        set.run8(Check);
        set.run(Check);
    }
}
