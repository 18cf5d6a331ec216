//! Single floats over time, each with its own keys: morph weights, curves, the root's path and foot contacts.

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, Interpolation, Track};

use crate::storage::{Reader, SharedArray, Writer};

/// The bits of a header's `flags`. A curve with neither of the first two is linear.
const IS_STEP: u32 = 1;
/// Each key has three values: its in-tangent, its value and its out-tangent, with tangents per second.
const IS_CUBIC: u32 = 2;
/// The keys lie evenly from `start` to `end`, and their times are not stored.
const IS_EVEN: u32 = 4;
/// The values are `u16`, which go from `low` to `high`. Otherwise they are `f32`.
const IS_QUANTIZED: u32 = 8;

/// A curve with no more keys than this keeps its values as they are.
const MAX_EXACT_KEYS: usize = 16;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// What it animates, which is up to its owner.
    target: u32,
    flags: u32,
    keys: u32,
    /// The word at which its data begins: the keys' times as `f32`, and then their values.
    offset: u32,
    start: f32,
    end: f32,
    low: f32,
    high: f32,
    /// What its owner subtracts for each second played, so that a loop ends as it starts.
    drift: f32,
}

/// A curve before it is compressed.
pub(crate) struct CurveSource<'a> {
    pub target: usize,
    pub interpolation: Interpolation,
    /// At least one.
    pub times: &'a [f32],
    pub values: &'a [f32],
    /// How far it may be changed. A cubic curve never is.
    pub tolerance: f32,
    pub drift: f32,
}

impl<'a> CurveSource<'a> {
    pub fn linear(times: &'a [f32], values: &'a [f32], tolerance: f32) -> Self {
        Self { target: 0, interpolation: Interpolation::Linear, times, values, tolerance, drift: 0.0 }
    }

    /// The keys of a track of single floats that shape it from `start` to `end`, to be kept exactly.
    pub fn of_track(track: &'a Track, start: f32, end: f32) -> Self {
        let times = track.times();
        let first = times.partition_point(|&time| time <= start).saturating_sub(1);
        let last = times.partition_point(|&time| time <= end).min(times.len() - 1);
        let width = track.values().len() / times.len();
        let values = &track.values()[first * width..(last + 1) * width];
        Self { interpolation: track.interpolation(), ..Self::linear(&times[first..=last], values, 0.0) }
    }

    /// The indices of the keys that are needed to stay within `tolerance`.
    fn needed_keys(&self, tolerance: f32) -> Vec<usize> {
        let Self { times, values, .. } = *self;
        let last = times.len() - 1;
        if self.interpolation == Interpolation::Cubic {
            return (0..=last).collect_vec();
        }
        if values.iter().all(|value| (value - values[0]).abs() <= tolerance) {
            return vec![0];
        }
        if self.interpolation == Interpolation::Step {
            return (0..=last).filter(|&key| key == 0 || values[key] != values[key - 1]).collect_vec();
        }
        let mut needed = vec![0];
        // The slopes from the last needed key that pass near enough to each key since.
        let mut slopes = f64::MIN..=f64::MAX;
        for key in 1..last {
            let from = needed[needed.len() - 1];
            let slope = |key: usize, shift: f32| {
                (f64::from(values[key]) + f64::from(shift) - f64::from(values[from]))
                    / (f64::from(times[key]) - f64::from(times[from]))
            };
            slopes = slopes.start().max(slope(key, -tolerance))..=slopes.end().min(slope(key, tolerance));
            if times[key] == times[from] || !slopes.contains(&slope(key + 1, 0.0)) {
                needed.push(key);
                slopes = f64::MIN..=f64::MAX;
            }
        }
        needed.push(last);
        needed
    }

    /// The header and the data of some of its keys.
    fn pack(&self, keys: &[usize]) -> (Header, Vec<u32>) {
        let width = self.values.len() / self.times.len();
        let times = keys.iter().map(|&key| self.times[key]).collect_vec();
        let values = keys.iter().flat_map(|&key| &self.values[key * width..][..width]).copied().collect_vec();
        let start = times[0];
        let end = times[times.len() - 1];
        let low = values.iter().copied().fold(f32::MAX, f32::min);
        let high = values.iter().copied().fold(f32::MIN, f32::max);
        let interval = (f64::from(end) - f64::from(start)) / (times.len() - 1) as f64;
        let rounding = f64::from(2.0 * f32::EPSILON * start.abs().max(end.abs()));
        let is_on_time = |(key, &time): (usize, &f32)| {
            (f64::from(start) + key as f64 * interval - f64::from(time)).abs() <= rounding
        };
        let is_linear = self.interpolation == Interpolation::Linear;
        let is_even = is_linear && interval > 8.0 * rounding && times.iter().enumerate().all(is_on_time);
        let level_size = (f64::from(high) - f64::from(low)) / f64::from(u16::MAX);
        let is_quantized = is_linear && keys.len() > MAX_EXACT_KEYS && level_size <= f64::from(self.tolerance);

        let mut data = Vec::new();
        if !is_even {
            data.extend_from_slice(bytemuck::cast_slice(&times));
        }
        if is_quantized {
            let level = |value: &f32| ((f64::from(*value) - f64::from(low)) / level_size + 0.5) as u32;
            data.extend(values.chunks(2).map(|pair| level(&pair[0]) | pair.get(1).map_or(0, level) << 16));
        } else {
            data.extend_from_slice(bytemuck::cast_slice(&values));
        }
        let flags = (IS_STEP * u32::from(self.interpolation == Interpolation::Step))
            | (IS_CUBIC * u32::from(self.interpolation == Interpolation::Cubic))
            | (IS_EVEN * u32::from(is_even))
            | (IS_QUANTIZED * u32::from(is_quantized));
        let target = self.target as u32;
        (Header { target, flags, keys: keys.len() as u32, offset: 0, start, end, low, high, drift: self.drift }, data)
    }
}

/// Compressed curves. A clone shares their data.
#[derive(Clone, Default)]
pub(crate) struct Curves {
    headers: SharedArray<Header>,
    data: SharedArray<u32>,
}

impl Curves {
    pub fn new(sources: &[CurveSource<'_>]) -> Self {
        let mut headers = Vec::new();
        let mut data = Vec::new();
        for source in sources {
            // All the keys take less than most of them, if only then they need no times.
            let sparse = source.pack(&source.needed_keys(0.5 * source.tolerance));
            let dense = source.pack(&(0..source.times.len()).collect_vec());
            let (header, words) = if dense.1.len() < sparse.1.len() { dense } else { sparse };
            headers.push(Header { offset: data.len() as u32, ..header });
            data.extend(words);
        }
        Self { headers: SharedArray::new(&headers), data: SharedArray::new(&data) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.headers.len()
    }

    #[inline]
    pub fn target(&self, curve: usize) -> usize {
        self.headers[curve].target as usize
    }

    #[inline]
    pub fn drift(&self, curve: usize) -> f32 {
        self.headers[curve].drift
    }

    /// A curve's value, which is within the range of an `f32`. Outside its keys it gives the first or last.
    #[inline]
    pub fn sample(&self, curve: usize, time: f64) -> f64 {
        let value = self.headers[curve].sample(&self.data, time);
        if value.abs() <= f64::from(f32::MAX) { value } else { 0.0 }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.headers) + size_of_val(&*self.data)
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.array(&self.headers);
        writer.array(&self.data);
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        let curves = Self { headers: reader.array()?, data: reader.array()? };
        let is_valid = |header: &Header| {
            header.keys > 0 && header.drift.is_finite() && header.end_of_data() <= curves.data.len() as u64
        };
        curves.headers.iter().all(is_valid).then_some(curves)
    }
}

impl Header {
    #[inline]
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn end_of_data(&self) -> u64 {
        let keys = u64::from(self.keys);
        let values = if self.has(IS_CUBIC) { 3 * keys } else { keys };
        let time_words = if self.has(IS_EVEN) { 0 } else { keys };
        u64::from(self.offset) + time_words + if self.has(IS_QUANTIZED) { values.div_ceil(2) } else { values }
    }

    #[inline]
    fn sample(&self, data: &[u32], time: f64) -> f64 {
        let last = self.keys as usize - 1;
        let mut data = &data[self.offset as usize..];
        let from;
        let mut fraction = 0.0;
        let mut span = 0.0;
        if self.has(IS_EVEN) {
            let position =
                (time - f64::from(self.start)) * (last as f64 / (f64::from(self.end) - f64::from(self.start)));
            from = (position as u32 as usize).min(last);
            fraction = (position - from as f64).max(0.0);
        } else {
            let times: &[f32] = bytemuck::cast_slice(&data[..=last]);
            data = &data[last + 1..];
            let next = times.partition_point(|&key| f64::from(key) <= time);
            from = next.saturating_sub(1);
            if (1..=last).contains(&next) {
                span = f64::from(times[next]) - f64::from(times[from]);
                fraction = (time - f64::from(times[from])) / span;
            }
        }
        let to = last.min(from + 1);
        let value = |index: usize| match self.has(IS_QUANTIZED) {
            true => {
                let level = f64::from(data[index / 2] >> (index % 2 * 16) & 0xffff);
                f64::from(self.low) + (f64::from(self.high) - f64::from(self.low)) * (level * (1.0 / 65535.0))
            }
            false => f64::from(f32::from_bits(data[index])),
        };
        if self.has(IS_CUBIC) {
            let ease = fraction * fraction * (3.0 - 2.0 * fraction);
            let tangents = value(3 * from + 2) * (1.0 - fraction) - value(3 * to) * fraction;
            value(3 * from + 1) * (1.0 - ease)
                + value(3 * to + 1) * ease
                + tangents * span * fraction * (1.0 - fraction)
        } else if self.has(IS_STEP) {
            value(from)
        } else {
            value(from) + (value(to) - value(from)) * fraction
        }
    }
}
