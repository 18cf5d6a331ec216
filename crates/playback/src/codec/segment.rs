//! A segment's data: writing it, and unpacking eight tracks of it at once.

use bytemuck::{Pod, Zeroable};
use kinerig_math::{Integers, LANES, Lane, Lane8, Q, Row, V3};

use super::cache::{GROUPS, KeyPairs};
use crate::pose::normalize_nonzero;

pub(super) const MAX_FRAMES: usize = 32;
pub(super) const MAX_WIDTH: u32 = 24;
/// What may be read for one key, and after the last header.
const KEY_BYTES: usize = 16;
const HEADER_PADDING: usize = 64;
/// Two keys of at most this many bits fit in what is read for the first.
const MAX_PAIRED_BITS: f32 = 60.0;
/// The bits of the smallest step, 2⁻³⁰.
pub(super) const FIRST_STEP: u32 = 97 << 23;
/// A larger scale counts as this, so that no bytes give a value that is not finite.
pub(super) const MAX_SCALE: f32 = (1u64 << 63) as f32;
pub(super) const CENTRE_BIAS: f32 = 32768.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Segment {
    pub start: f32,
    /// Frames a second, or 0 if the data lists their times.
    pub rate: f32,
    /// Of its data, in units of four bytes.
    pub offset: u32,
    pub frames: u32,
}

/// One track in one segment.
#[derive(Clone, Default)]
pub(super) struct PackedTrack {
    /// A bit for each frame that is a key.
    pub keys: u32,
    pub centres: [u32; 3],
    pub widths: [u32; 3],
    pub steps: [u32; 3],
    pub exponent: u32,
    /// For each frame. Only those of keys are stored.
    pub levels: [[u32; 3]; MAX_FRAMES],
}

impl PackedTrack {
    fn header(&self) -> [u32; 4] {
        let Self { keys, centres, widths, steps, exponent, .. } = *self;
        [
            keys,
            centres[0] | centres[1] << 16,
            centres[2] | widths[0] << 16 | widths[1] << 21 | widths[2] << 26,
            steps[0] | steps[1] << 8 | steps[2] << 16 | exponent << 24,
        ]
    }
}

/// Collects the segments of a clip.
#[derive(Default)]
pub(super) struct SegmentWriter {
    segments: Vec<Segment>,
    data: Vec<u8>,
    padded_length: usize,
}

impl SegmentWriter {
    /// `positions` are the frames' times less `start`. They are stored if `rate` is 0.
    pub fn push(&mut self, start: f32, rate: f32, positions: &[f32], tracks: &[&PackedTrack]) {
        let data = &mut self.data;
        self.segments.push(Segment { start, rate, offset: (data.len() / 4) as u32, frames: positions.len() as u32 });
        let times_end = data.len() + if rate == 0.0 { 4 * MAX_FRAMES } else { 0 };
        if rate == 0.0 {
            data.extend_from_slice(bytemuck::cast_slice(positions));
        }
        for word in 0..4 {
            for track in tracks {
                data.extend_from_slice(&track.header()[word].to_le_bytes());
            }
        }
        let headers_end = data.len();
        let mut pending = 0u64;
        let mut pending_bits = 0;
        for track in tracks {
            for frame in (0..MAX_FRAMES).filter(|frame| track.keys >> frame & 1 == 1) {
                for axis in 0..3 {
                    pending |= u64::from(track.levels[frame][axis]) << pending_bits;
                    pending_bits += track.widths[axis];
                    if pending_bits >= 32 {
                        data.extend_from_slice(&(pending as u32).to_le_bytes());
                        pending >>= 32;
                        pending_bits -= 32;
                    }
                }
            }
        }
        if pending_bits > 0 {
            data.extend_from_slice(&(pending as u32).to_le_bytes());
        }
        let readable = (data.len() + KEY_BYTES).max(headers_end + HEADER_PADDING).max(times_end);
        self.padded_length = self.padded_length.max(readable);
    }

    pub fn finish(mut self) -> (Vec<Segment>, Vec<u8>) {
        self.data.resize(self.padded_length, 0);
        (self.segments, self.data)
    }
}

/// A moment in a segment.
pub(super) struct Cursor<'a> {
    /// The headers, and all data after them.
    headers: &'a [u8],
    keys: &'a [u8],
    tracks: usize,
    segment: usize,
    /// The last frame that is not after the moment.
    frame: u32,
    /// The moment: in frames, or in seconds if there are `times`.
    pub position: f32,
    /// The frames' times, if they are uneven, and whatever follows them.
    times: Option<&'a [u8; 4 * MAX_FRAMES]>,
}

/// No [`Cursor::frame_index`] reaches this.
pub(super) fn frame_count(segments: &[Segment]) -> u64 {
    let Some((last, earlier)) = segments.split_last() else { return 0 };
    (earlier.len() * MAX_FRAMES + last.frames()) as u64
}

impl Segment {
    #[inline(always)]
    fn frames(&self) -> usize {
        (self.frames as usize).clamp(2, MAX_FRAMES)
    }
}

impl<'a> Cursor<'a> {
    /// `None` if there is no segment, or if its data is cut off.
    #[inline(always)]
    pub fn new<L: Lane8>(segments: &[Segment], data: &'a [u8], tracks: usize, time: f64) -> Option<Self> {
        let index = segments.partition_point(|segment| f64::from(segment.start) <= time).saturating_sub(1);
        let segment = segments.get(index)?;
        let frames = segment.frames();
        let elapsed = time - f64::from(segment.start);
        let mut headers = data.get((segment.offset as usize).checked_mul(4)?..)?;
        let mut times = None;
        let position;
        let frame;
        if segment.rate == 0.0 {
            let bytes = headers.first_chunk::<{ 4 * MAX_FRAMES }>()?;
            position = elapsed as f32;
            let mut passed = 0;
            for (index, row) in load_times(bytes).iter().enumerate() {
                passed |= L::mask_bits(L::load(row).le(L::splat(position))) << (LANES * index);
            }
            frame = (passed >> 1).trailing_ones();
            times = Some(bytes);
            headers = &headers[4 * frames..];
        } else {
            position = (elapsed * f64::from(segment.rate)) as f32;
            frame = position as u32;
        }
        let keys = headers.get(16 * tracks..).filter(|keys| keys.len() >= HEADER_PADDING)?;
        Some(Self { headers, keys, tracks, segment: index, frame: frame.min(frames as u32 - 2), position, times })
    }

    /// Tells its frame from the others of all segments.
    #[inline(always)]
    pub fn frame_index(&self) -> u64 {
        (self.segment * MAX_FRAMES) as u64 + u64::from(self.frame)
    }

    /// Unpacks the keys around the moment, of the tracks from `first` on, whose keys begin at `bit`. Gives the bit at
    /// which those of further tracks begin. Lanes beyond the last track get zeros.
    #[inline(always)]
    pub fn unpack<L: Lane8>(&self, first: usize, mut bit: u32, groups: &mut [KeyPairs; GROUPS]) -> u32 {
        let count = (self.tracks - first).div_ceil(LANES).min(GROUPS);
        let words = |word: usize| &self.headers[4 * (word * self.tracks + first)..].as_chunks().0[..count];
        let headers = [words(0), words(1), words(2), words(3)];
        // Finding keys is a long chain of latencies, so it is done for all groups first, and the processor overlaps them.
        let mut places = [[L::Integers::splat(0); 3]; GROUPS];
        for group in 0..count {
            const PRESENT: [[u32; LANES]; 2] = [[u32::MAX; LANES], [0; LANES]];
            let absent = LANES.saturating_sub(self.tracks - first - group * LANES);
            let present =
                L::Integers::from_array(*PRESENT.as_flattened()[absent..].first_chunk().unwrap_or(&PRESENT[1]));
            let keys = load_words::<L>(&headers[0][group]);
            let widths = load_words::<L>(&headers[2][group]) & present;
            let key_bits = widths.field(16, 5) + widths.field(21, 5) + widths.field(26, 5);
            let ends = (keys.count_ones() * key_bits).running_sums() + L::Integers::splat(bit);
            bit = ends.to_array()[LANES - 1];
            let earlier = keys & L::Integers::splat(u32::MAX >> (31 - self.frame));
            let later = keys - earlier;
            let steps = load_words::<L>(&headers[3][group]) & present;
            places[group] = [ends - later.count_ones() * key_bits - key_bits, key_bits, steps];
            self.find_times::<L>(earlier, later, &mut groups[group]);
        }
        for group in 0..count {
            let [bits, key_bits, steps] = places[group];
            let widths = load_words::<L>(&headers[2][group]);
            let levels = self.read_levels::<L>(bits, key_bits, widths);
            dequantize::<L>(levels, [load_words::<L>(&headers[1][group]), widths, steps], &mut groups[group]);
        }
        bit
    }

    /// The levels of the key at each of `bits`, and of the next, each with other bits above it.
    #[inline(always)]
    fn read_levels<L: Lane8>(
        &self,
        bits: L::Integers,
        key_bits: L::Integers,
        widths: L::Integers,
    ) -> [[L::Integers; 3]; 2] {
        let width = [widths.field(16, 5), widths.field(21, 5)];
        let words = L::gather(self.keys, bits.shifted_right(3));
        let from = split_levels([words[0], words[1], words[2]], bits.field(0, 3), width);
        let (words, shift) = if L::mask_bits(L::from_signed(key_bits).above(MAX_PAIRED_BITS)) == 0 {
            skip_words::<L>(words, bits.field(0, 3) + key_bits)
        } else {
            let bits = bits + key_bits;
            let words = L::gather(self.keys, bits.shifted_right(3));
            ([words[0], words[1], words[2]], bits.field(0, 3))
        };
        [from, split_levels(words, shift, width)]
    }

    /// Stores the times of the last of the `earlier` keys and the first of the `later`.
    #[inline(always)]
    fn find_times<L: Lane8>(&self, earlier: L::Integers, later: L::Integers, pairs: &mut KeyPairs) {
        // Clearing each bit that is next below another keeps the conversion to a float from rounding up.
        let from = highest_bit::<L>(earlier - (earlier & earlier.shifted_right(1)));
        let lowest = later & (L::Integers::splat(0) - later);
        let to = highest_bit::<L>(lowest);
        let (from, to) = match self.times {
            Some(times) => (time_of::<L>(times, from), time_of::<L>(times, to)),
            None => (L::from_signed(from), L::from_signed(to)),
        };
        let is_last = L::from_signed(lowest).equals(L::splat(0.0));
        pairs.start = from.to_row();
        pairs.duration = L::select(is_last, L::splat(f32::INFINITY), to - from).to_row();
    }
}

#[inline(always)]
fn load_words<L: Lane8>(bytes: &[u8; size_of::<Row>()]) -> L::Integers {
    L::Integers::from_array(bytemuck::cast(*bytes))
}

/// Stores the components of two keys, from their levels and the last three words of their headers.
#[inline(always)]
fn dequantize<L: Lane8>(
    [from, to]: [[L::Integers; 3]; 2],
    [centres, widths, steps]: [L::Integers; 3],
    pairs: &mut KeyPairs,
) {
    let one = L::Integers::splat(1);
    let scale = L::from_bits(steps.shifted_right(24).shifted_left(23)).min(L::splat(MAX_SCALE));
    let centre_scale = scale * (1.0 / CENTRE_BIAS);
    let centre = [centres.field(0, 16), centres.field(16, 16), widths.field(0, 16)];
    for axis in 0..3 {
        let mask = (one << widths.field(16 + 5 * axis as u32, 5)) - one;
        let middle = L::from_signed(mask) * 0.5;
        let centre = (L::from_signed(centre[axis]) - CENTRE_BIAS) * centre_scale;
        let code = steps.field(8 * axis as u32, 8);
        let step = L::from_bits(code.shifted_left(20) + L::Integers::splat(FIRST_STEP)) * scale;
        pairs.from[axis] = (centre + (L::from_signed(from[axis] & mask) - middle) * step).to_row();
        pairs.to[axis] = (centre + (L::from_signed(to[axis] & mask) - middle) * step).to_row();
    }
}

#[inline(always)]
fn load_times(times: &[u8; 4 * MAX_FRAMES]) -> [Row; MAX_FRAMES / LANES] {
    bytemuck::pod_read_unaligned(times)
}

#[inline(always)]
fn time_of<L: Lane8>(times: &[u8; 4 * MAX_FRAMES], frames: L::Integers) -> L {
    let [a, b, c, d] = &load_times(times);
    let lanes = &frames.to_array();
    let is_odd_row = L::from_bits(frames.shifted_left(28));
    let early = is_odd_row.choose(L::permuted(b, lanes), L::permuted(a, lanes));
    let late = is_odd_row.choose(L::permuted(d, lanes), L::permuted(c, lanes));
    L::from_bits(frames.shifted_left(27)).choose(late, early)
}

/// The three words from the one that holds a `bit` below 96, and that bit's place in the first.
#[inline(always)]
fn skip_words<L: Lane8>(words: [L::Integers; 4], bit: L::Integers) -> ([L::Integers; 3], L::Integers) {
    let skips_one = L::from_bits(bit.shifted_left(26));
    let skips_two = L::from_bits(bit.shifted_left(25));
    let [a, b, c, d] = [L::from_bits(words[0]), L::from_bits(words[1]), L::from_bits(words[2]), L::from_bits(words[3])];
    let first = skips_two.choose(c, skips_one.choose(b, a));
    let second = skips_two.choose(d, skips_one.choose(c, b));
    ([first.to_bits(), second.to_bits(), skips_one.choose(d, c).to_bits()], bit.field(0, 5))
}

/// The exponent of each integer as a float.
#[inline(always)]
fn highest_bit<L: Lane8>(bits: L::Integers) -> L::Integers {
    L::from_signed(bits).to_bits().field(23, 8) - L::Integers::splat(127)
}

/// The 32 bits from bit `shift` of two words.
#[inline(always)]
fn funnel_shift<I: Integers>(low: I, high: I, shift: I) -> I {
    low >> shift | high.shifted_left(1) << (I::splat(31) - shift)
}

/// The three levels of a key that begins at bit `shift` of `words`, each with other bits above it.
#[inline(always)]
fn split_levels<I: Integers>(words: [I; 3], shift: I, width: [I; 2]) -> [I; 3] {
    let x = funnel_shift(words[0], words[1], shift);
    let after_x = funnel_shift(words[1], words[2], shift);
    let y = funnel_shift(x, after_x, width[0]);
    let after_y = funnel_shift(after_x, words[2] >> shift, width[0]);
    [x, y, funnel_shift(y, after_y, width[1])]
}

/// The rotation that has these modified Rodrigues parameters.
#[inline(always)]
pub(super) fn from_rodrigues<L: Lane>(parameters: V3<L>) -> Q<L> {
    let factor = L::splat(2.0) / (parameters.dot(parameters) + 1.0);
    Q::new(parameters * factor, factor - 1.0)
}

/// Spherical interpolation along the shorter arc. It is a normalised lerp whose fraction is corrected by a series in
/// `1 − cos`, which leaves 10⁻⁵ radians at a quarter turn between the keys.
#[inline(always)]
pub(super) fn interpolate_rotations<L: Lane>(from: Q<L>, to: Q<L>, fraction: L) -> Q<L> {
    let one = L::splat(1.0);
    let cosine = from.dot(to);
    let gap = one - cosine.abs();
    let centred = fraction + fraction - 1.0;
    let square = centred * centred;
    let third = (square * (17.0 / 2520.0) + 31.0 / 2520.0) * square + 24.0 / 2520.0;
    let series = (third * gap + (square + 1.0) * (1.0 / 30.0)) * gap + 1.0 / 6.0;
    let corrected = centred - centred * (one - square) * gap * series;
    normalize_nonzero(from.scaled(one - corrected).plus(to.scaled((one + corrected).flipped_by(cosine))))
}

/// The most radians by which [`interpolate_rotations`] strays, between quaternions whose dot product is `cosine`.
#[inline(always)]
pub(super) fn interpolation_error(cosine: f32) -> f32 {
    let gap = 1.0 - cosine.abs();
    0.008 * (gap * gap) * (gap * gap)
}
