//! Chooses the keys and the bit widths of one track in one segment, for a tolerance.

use kinerig_math::{InstructionSet, Lane16, Q, V3, WIDTH, wide};

use super::placement::CHANNELS;
use super::segment::{
    CENTRE_BIAS, FIRST_STEP, MAX_FRAMES, MAX_WIDTH, PackedTrack, from_rodrigues, interpolate_rotations,
    interpolation_error,
};
use super::skin::squared_angle;

/// The largest step between levels of a track that has a key at every frame, in tolerances.
const STEP_PER_TOLERANCE: f32 = 1.6;
/// A track holds a key to the segment's end only within this share of its tolerance, since it then jumps.
const HOLD_SHARE: f32 = 0.25;

/// One float at each frame of a segment. The last frame's repeats to the end, which is one beyond the most frames.
pub(super) type Series = [f32; MAX_FRAMES + 1];
/// The floats of a joint's local transform.
pub(super) type JointSeries = [Series; 10];

#[inline(always)]
pub(super) fn load<L: Lane16>(series: &Series, first: usize) -> L {
    L::load(&bytemuck::pod_read_unaligned(bytemuck::cast_slice(&series[first..first + WIDTH])))
}

#[inline(always)]
pub(super) fn store<L: Lane16>(series: &mut Series, first: usize, value: L) {
    series[first..first + WIDTH].copy_from_slice(L::floats(&value.to_row()));
}

#[inline(always)]
pub(super) fn load_vector<L: Lane16>(series: &[Series], first: usize) -> V3<L> {
    V3::new(load(&series[0], first), load(&series[1], first), load(&series[2], first))
}

#[inline(always)]
pub(super) fn load_rotation<L: Lane16>(series: &[Series], first: usize) -> Q<L> {
    Q::new(load_vector(series, first), load(&series[3], first))
}

/// The frames of a segment.
pub(super) struct Frames {
    pub set: InstructionSet,
    pub count: usize,
    /// What fractions between keys are measured in: the frames' indices if they are even, else their times.
    pub positions: Series,
}

pub(super) struct TrackFit {
    pub joint: usize,
    /// Its index among the [`CHANNELS`].
    pub channel: usize,
    /// In radians, or in the channel's own unit, as are `errors`.
    pub tolerance: f32,
    pub packed: PackedTrack,
    /// How far the decoded track is from the exact one.
    pub errors: Series,
    /// Whether it is as near to the exact one as the format allows.
    pub is_finest: bool,
    /// The three components that are quantised.
    points: [Series; 3],
    /// The most that the value changes for a unit change of those.
    gain: f32,
}

impl TrackFit {
    pub fn new(joint: usize, channel: usize, tolerance: f32, exact: &JointSeries) -> Self {
        let values = &exact[CHANNELS[channel].clone()];
        let (points, gain) = if channel == 0 { to_rodrigues(values) } else { ([values[0], values[1], values[2]], 1.0) };
        let packed = PackedTrack::default();
        Self { joint, channel, tolerance, packed, errors: [0.0; _], is_finest: false, points, gain }
    }

    /// Packs it for its tolerance, and writes what that decodes to.
    pub fn pack(&mut self, frames: &Frames, exact: &JointSeries, decoded: &mut JointSeries) {
        let exact = &exact[CHANNELS[self.channel].clone()];
        // A tolerance only ever falls, so keys that are all needed stay so.
        if self.packed.keys.count_ones() as usize != frames.count {
            choose_keys(frames.set, frames, exact, self.tolerance, &mut self.packed.keys);
        }
        // Precision costs a track with few keys little, and leaves more of the bound to the others.
        let density = self.packed.keys.count_ones() as f32 / MAX_FRAMES as f32;
        let quantized = self.quantize(STEP_PER_TOLERANCE * self.tolerance * density.sqrt() / self.gain);

        let keys = u64::from(self.packed.keys);
        let mut pairs = KeyPairs { from: quantized, to: quantized, fractions: [0.0; _] };
        for frame in (0..=MAX_FRAMES).filter(|frame| keys >> frame & 1 == 0) {
            let from = (keys & ((1 << frame) - 1)).ilog2() as usize;
            let to = if keys >> frame == 0 { from } else { frame + (keys >> frame).trailing_zeros() as usize };
            for (axis, series) in quantized.iter().enumerate() {
                pairs.from[axis][frame] = series[from];
                pairs.to[axis][frame] = series[to];
            }
            let span = frames.positions[to] - frames.positions[from];
            if span > 0.0 {
                pairs.fractions[frame] = (frames.positions[frame] - frames.positions[from]) / span;
            }
        }
        let decoded = &mut decoded[CHANNELS[self.channel].clone()];
        interpolate_pairs(frames.set, &pairs, exact, decoded, &mut self.errors);
        for series in decoded {
            series[MAX_FRAMES] = series[MAX_FRAMES - 1];
        }
    }

    /// Chooses ranges and levels with steps of at most `max_step`, and gives what the keys decode to.
    fn quantize(&mut self, max_step: f32) -> [Series; 3] {
        let packed = &mut self.packed;
        let keys = packed.keys;
        let key_frames = || (0..MAX_FRAMES).filter(move |frame| keys >> frame & 1 == 1);
        let mut ranges = [(f32::MAX, f32::MIN); 3];
        let mut largest = 1e-18f32;
        for (range, points) in ranges.iter_mut().zip(&self.points) {
            for frame in key_frames() {
                *range = (range.0.min(points[frame]), range.1.max(points[frame]));
            }
            largest = largest.max(-range.0).max(range.1);
        }
        packed.exponent = (largest.to_bits() >> 23) + 1;
        let scale = f32::from_bits(packed.exponent << 23);
        // Below this a level is lost in the rounding of a float.
        let finest_step = scale / (1 << MAX_WIDTH) as f32;
        self.is_finest = max_step <= 0.25 * finest_step;
        let max_step = max_step.max(finest_step) / scale;

        let mut quantized = [[0.0; _]; 3];
        for (axis, (low, high)) in ranges.into_iter().enumerate() {
            let middle =
                ((low + high) / scale * (0.5 * CENTRE_BIAS)).round().clamp(1.0 - CENTRE_BIAS, CENTRE_BIAS - 1.0);
            let centre = middle / CENTRE_BIAS;
            let extent = 2.0 * (high / scale - centre).max(centre - low / scale);
            let width = (0..MAX_WIDTH).find(|width| extent <= max_step * (1 << width) as f32).unwrap_or(MAX_WIDTH);
            let step_bits = (extent / (1 << width) as f32).to_bits().saturating_sub(FIRST_STEP);
            packed.centres[axis] = (middle + CENTRE_BIAS) as u32;
            packed.widths[axis] = width;
            packed.steps[axis] = step_bits.div_ceil(1 << 20).min(255);

            let step = f32::from_bits(FIRST_STEP + (packed.steps[axis] << 20));
            let last_level = (1 << width) - 1;
            let middle_level = last_level as f32 * 0.5;
            let levels_per_unit = 1.0 / f64::from(step);
            for frame in key_frames() {
                let offset = f64::from(self.points[axis][frame] / scale) - f64::from(centre);
                let level = ((offset * levels_per_unit + f64::from(middle_level) + 0.5) as u32).min(last_level);
                packed.levels[frame][axis] = level;
                quantized[axis][frame] = (centre + (level as f32 - middle_level) * step) * scale;
            }
        }
        quantized
    }
}

/// The modified Rodrigues parameters of rotations, and the most radians that a unit change of them turns by.
fn to_rodrigues(rotations: &[Series]) -> ([Series; 3], f32) {
    let at = |frame: usize| Q::from_array([0, 1, 2, 3].map(|float| rotations[float][frame]));
    let mut aligned = [at(0); MAX_FRAMES + 1];
    let mut lowest = aligned[0].w;
    let mut highest = lowest;
    for frame in 1..aligned.len() {
        aligned[frame] = at(frame).scaled(1f32.copysign(at(frame).dot(aligned[frame - 1])));
        lowest = lowest.min(aligned[frame].w);
        highest = highest.max(aligned[frame].w);
    }
    // A continuous path has the smallest range, unless it nears a whole turn, where the parameters are infinite.
    let sign = 1f32.copysign(lowest + highest);
    let is_continuous = (lowest * sign).min(highest * sign) > -0.5;
    let mut points = [[0.0; _]; 3];
    let mut gain = 0f32;
    for (frame, rotation) in aligned.into_iter().enumerate() {
        let q = rotation.scaled(if is_continuous { sign } else { 1f32.copysign(rotation.w) });
        let parameters = q.vector() * (1.0 / (1.0 + q.w));
        [points[0][frame], points[1][frame], points[2][frame]] = parameters.to_array();
        gain = gain.max(2.0 * (1.0 + q.w));
    }
    (points, gain)
}

/// For each frame, the keys before and after it and how far it lies between them.
struct KeyPairs {
    from: [Series; 3],
    to: [Series; 3],
    fractions: Series,
}

/// A bit for each frame at which the line from key `from` to key `to` is further than `tolerance` from the track.
#[inline(always)]
fn frames_beyond<L: Lane16>(
    frames: &Frames,
    exact: &[Series],
    [from, to]: [usize; 2],
    rows: [usize; 2],
    tolerance: f32,
) -> u32 {
    let start = frames.positions[from];
    let per_position = if from == to { 0.0 } else { 1.0 / (frames.positions[to] - start) };
    let [a, b] = [splat_vector::<L>(exact, from), splat_vector::<L>(exact, to)];
    if exact.len() == 4 {
        // The frames need not show how far interpolation strays on a wide arc.
        let cosine: f32 = exact.iter().map(|series| series[from] * series[to]).sum();
        if interpolation_error(cosine) > 0.05 * tolerance {
            return u32::MAX;
        }
    }
    let mut beyond = 0;
    for row in rows[0]..=rows[1] {
        let first = row * WIDTH;
        let fraction =
            ((load::<L>(&frames.positions, first) - start) * per_position).clamp(L::splat(0.0), L::splat(1.0));
        let squared_error = if let Some(w) = exact.get(3) {
            let line = interpolate_rotations(Q::new(a, L::splat(w[from])), Q::new(b, L::splat(w[to])), fraction);
            squared_angle(line, load_rotation(exact, first))
        } else {
            let difference = a.mix(b, fraction) - load_vector(exact, first);
            difference.dot(difference)
        };
        beyond |= L::mask_bits(squared_error.above(tolerance * tolerance)) << first;
    }
    beyond
}

#[inline(always)]
fn splat_vector<L: Lane16>(series: &[Series], frame: usize) -> V3<L> {
    V3::new(L::splat(series[0][frame]), L::splat(series[1][frame]), L::splat(series[2][frame]))
}

wide! {
    /// From each key, takes the farthest next one that leaves the frames between them within `tolerance`.
    fn choose_keys(frames: &'a Frames, exact: &'a [Series], tolerance: f32, keys: &'a mut u32) {
        *keys = 1;
        let last = frames.count - 1;
        let mut from = 0;
        // A line to the key itself stands for holding it.
        let mut to = 0;
        while from < last {
            let is_hold = to == from;
            let end = if is_hold { last } else { to - 1 };
            let between = u32::MAX >> (31 - end) & u32::MAX << from << 1;
            let rows = [(from + 1) / WIDTH, end / WIDTH];
            let limit = if is_hold { HOLD_SHARE * tolerance } else { tolerance };
            let fits = frames_beyond::<L>(frames, exact, [from, to], rows, limit) & between == 0;
            if is_hold && fits {
                return;
            }
            if !is_hold && !fits {
                from = to - 1;
                *keys |= 1 << from;
            }
            to = if is_hold || !fits { from + 2 } else { to + 1 };
            if to > last {
                *keys |= 1 << last;
                return;
            }
        }
    }

    fn interpolate_pairs(pairs: &'a KeyPairs, exact: &'a [Series], decoded: &'a mut [Series], errors: &'a mut Series) {
        for first in [0, WIDTH] {
            let from = load_vector::<L>(&pairs.from, first);
            let to = load_vector::<L>(&pairs.to, first);
            let fraction = load::<L>(&pairs.fractions, first);
            let (vector, squared_error) = if exact.len() == 4 {
                let rotation = interpolate_rotations(from_rodrigues(from), from_rodrigues(to), fraction);
                store(&mut decoded[3], first, rotation.w);
                (rotation.vector(), squared_angle(rotation, load_rotation(exact, first)))
            } else {
                let vector = from.mix(to, fraction);
                let difference = vector - load_vector(exact, first);
                (vector, difference.dot(difference))
            };
            store(&mut decoded[0], first, vector.x);
            store(&mut decoded[1], first, vector.y);
            store(&mut decoded[2], first, vector.z);
            store(errors, first, squared_error.sqrt());
        }
    }
}
