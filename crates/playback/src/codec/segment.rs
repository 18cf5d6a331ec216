//! A segment's data: writing it, and unpacking sixteen tracks of it at once.

use bytemuck::{Pod, Zeroable};
use kinerig_math::{Integers, Lane, Lane16, Q, V3, WIDTH, WideRow};

use crate::pose::normalize_nonzero;

pub(super) const MAX_FRAMES: usize = 32;
pub(super) const MAX_WIDTH: u32 = 24;
/// What is read for one key, and for one word of sixteen headers.
const KEY_BYTES: usize = 16;
const ROW_BYTES: usize = 4 * WIDTH;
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
        self.padded_length = self.padded_length.max(data.len() + KEY_BYTES).max(headers_end + ROW_BYTES).max(times_end);
    }

    pub fn finish(mut self) -> (Vec<Segment>, Vec<u8>) {
        self.data.resize(self.padded_length, 0);
        (self.segments, self.data)
    }
}

/// A moment in a segment, and how far its tracks have been read.
pub(super) struct Cursor<'a> {
    /// The headers, and all data after them.
    headers: &'a [u8],
    keys: &'a [u8],
    tracks: usize,
    /// The last frame that is not after the moment.
    frame: u32,
    /// The moment: in frames, or in seconds if there are `times`.
    position: f32,
    /// The frames' times, if they are uneven, and whatever follows them.
    times: Option<&'a [u8; 4 * MAX_FRAMES]>,
    /// Where the keys of the next track begin.
    bit: u32,
}

/// For each of sixteen tracks, where its key before a moment is.
pub(super) struct KeyPlaces {
    /// These are integers: the key's first byte and its first bit, and its size.
    bytes: WideRow,
    bits: WideRow,
    key_bits: WideRow,
    /// How far the moment lies from it to the next.
    pub fraction: WideRow,
}

impl<'a> Cursor<'a> {
    /// `None` if there is no segment, or if its data is cut off.
    #[inline(always)]
    pub fn new<L: Lane16>(segments: &[Segment], data: &'a [u8], tracks: usize, time: f64) -> Option<Self> {
        let next = segments.partition_point(|segment| f64::from(segment.start) <= time);
        let segment = segments.get(next.saturating_sub(1))?;
        let frames = (segment.frames as usize).clamp(2, MAX_FRAMES);
        let elapsed = time - f64::from(segment.start);
        let mut headers = data.get((segment.offset as usize).checked_mul(4)?..)?;
        let mut times = None;
        let position;
        let frame;
        if segment.rate == 0.0 {
            let bytes = headers.first_chunk::<{ 4 * MAX_FRAMES }>()?;
            position = elapsed as f32;
            let [low, high] = load_times::<L>(bytes);
            let passed = L::mask_bits(low.le(L::splat(position))) | L::mask_bits(high.le(L::splat(position))) << WIDTH;
            frame = (passed >> 1).trailing_ones();
            times = Some(bytes);
            headers = &headers[4 * frames..];
        } else {
            position = (elapsed * f64::from(segment.rate)) as f32;
            frame = position as u32;
        }
        let keys = headers.get(16 * tracks..).filter(|keys| keys.len() >= ROW_BYTES)?;
        Some(Self { headers, keys, tracks, frame: frame.min(frames as u32 - 2), position, times, bit: 0 })
    }

    /// Finds the keys before the moment, of the next sixteen tracks, which begin at `first`.
    #[inline(always)]
    pub fn locate<L: Lane16>(&mut self, first: usize) -> KeyPlaces {
        const PRESENT: [[u32; WIDTH]; 2] = [[u32::MAX; WIDTH], [0; WIDTH]];
        let absent = WIDTH.saturating_sub(self.tracks - first);
        let present = L::Integers::from_array(*PRESENT.as_flattened()[absent..].first_chunk().unwrap_or(&PRESENT[1]));
        let keys = self.header_word::<L>(0, first);
        let widths = self.header_word::<L>(2, first) & present;
        let key_bits = widths.field(16, 5) + widths.field(21, 5) + widths.field(26, 5);
        let ends = (keys.count_ones() * key_bits).running_sums() + L::Integers::splat(self.bit);
        self.bit = ends.to_array()[WIDTH - 1];
        let earlier = keys & L::Integers::splat(u32::MAX >> (31 - self.frame));
        let later = keys - earlier;
        let bits = ends - later.count_ones() * key_bits - key_bits;
        KeyPlaces {
            bytes: L::from_bits(bits.shifted_right(3)).to_row(),
            bits: L::from_bits(bits).to_row(),
            key_bits: L::from_bits(key_bits).to_row(),
            fraction: self.fraction::<L>(earlier, later).to_row(),
        }
    }

    /// The keys before and after the moment. Lanes beyond the last track hold any finite values.
    #[inline(always)]
    pub fn unpack<L: Lane16>(&self, first: usize, places: &KeyPlaces) -> [V3<L>; 2] {
        let centres = self.header_word::<L>(1, first);
        let widths = self.header_word::<L>(2, first);
        let steps = self.header_word::<L>(3, first);
        let width = [widths.field(16, 5), widths.field(21, 5), widths.field(26, 5)];
        let bits = L::load(&places.bits).to_bits();
        let key_bits = L::load(&places.key_bits).to_bits();

        let words = self.gather::<L>(bytemuck::cast_ref(&places.bytes));
        let from_levels = split_levels([words[0], words[1], words[2]], bits.field(0, 3), width);
        let (to_words, to_shift) = if L::mask_bits(L::from_signed(key_bits).above(MAX_PAIRED_BITS)) == 0 {
            skip_words::<L>(words, bits.field(0, 3) + key_bits)
        } else {
            let bits = bits + key_bits;
            let words = kinerig_math::phase!(L, self.gather::<L>(&bits.shifted_right(3).to_array()));
            ([words[0], words[1], words[2]], bits.field(0, 3))
        };
        let to_levels = split_levels(to_words, to_shift, width);

        let one = L::Integers::splat(1);
        let scale = L::from_bits(steps.shifted_right(24).shifted_left(23)).min(L::splat(MAX_SCALE));
        let centre_scale = scale * (1.0 / CENTRE_BIAS);
        let centre = [centres.field(0, 16), centres.field(16, 16), widths.field(0, 16)];
        let mut from = [scale; 3];
        let mut to = [scale; 3];
        for axis in 0..3 {
            let mask = (one << width[axis]) - one;
            let middle = L::from_signed(mask) * 0.5;
            let centre = (L::from_signed(centre[axis]) - CENTRE_BIAS) * centre_scale;
            let code = steps.field(8 * axis as u32, 8);
            let step = L::from_bits(code.shifted_left(20) + L::Integers::splat(FIRST_STEP)) * scale;
            from[axis] = centre + (L::from_signed(from_levels[axis] & mask) - middle) * step;
            to[axis] = centre + (L::from_signed(to_levels[axis] & mask) - middle) * step;
        }
        [V3::from_array(from), V3::from_array(to)]
    }

    #[inline(always)]
    fn header_word<L: Lane16>(&self, word: usize, first: usize) -> L::Integers {
        let row = &self.headers[4 * (word * self.tracks + first)..][..ROW_BYTES];
        L::Integers::from_array(bytemuck::pod_read_unaligned(row))
    }

    /// For each lane, four words from a byte of the keys.
    #[inline(always)]
    fn gather<L: Lane16>(&self, bytes: &[u32; WIDTH]) -> [L::Integers; 4] {
        // Loading the offsets from memory is faster than taking them out of a register.
        let bytes = std::hint::black_box(bytes);
        let quads = [self.quads(bytes, 0), self.quads(bytes, 1), self.quads(bytes, 2), self.quads(bytes, 3)];
        let quads = bytemuck::cast(quads);
        let [a, b, c, d] = L::from_quads(&quads);
        [a.to_bits(), b.to_bits(), c.to_bits(), d.to_bits()]
    }

    /// The words of every fourth lane, which is how [`Lane::from_quads`] takes them.
    #[inline(always)]
    fn quads(&self, bytes: &[u32; WIDTH], lane: usize) -> [[u8; KEY_BYTES]; 4] {
        [self.key(bytes[lane]), self.key(bytes[lane + 4]), self.key(bytes[lane + 8]), self.key(bytes[lane + 12])]
    }

    #[inline(always)]
    fn key(&self, byte: u32) -> [u8; KEY_BYTES] {
        let Some(last) = self.keys.len().checked_sub(KEY_BYTES) else { return [0; KEY_BYTES] };
        *self.keys[(byte as usize).min(last)..].first_chunk().unwrap_or(&[0; KEY_BYTES])
    }

    /// How far the moment lies from the last of the `earlier` keys to the first of the `later`; 0 if there is none.
    #[inline(always)]
    fn fraction<L: Lane16>(&self, earlier: L::Integers, later: L::Integers) -> L {
        // Clearing each bit that is next below another keeps the conversion to a float from rounding up.
        let from = highest_bit::<L>(earlier - (earlier & earlier.shifted_right(1)));
        let lowest = later & (L::Integers::splat(0) - later);
        let to = highest_bit::<L>(lowest);
        let (from, to) = match self.times {
            Some(times) => (time_of::<L>(times, from), time_of::<L>(times, to)),
            None => (L::from_signed(from), L::from_signed(to)),
        };
        let fraction = ((L::splat(self.position) - from) / (to - from)).clamp(L::splat(0.0), L::splat(1.0));
        L::select(L::from_signed(lowest).equals(L::splat(0.0)), L::splat(0.0), fraction)
    }
}

#[inline(always)]
fn load_times<L: Lane16>(times: &[u8; 4 * MAX_FRAMES]) -> [L; 2] {
    let [low, high] = bytemuck::pod_read_unaligned(times);
    [L::load(&low), L::load(&high)]
}

#[inline(always)]
fn time_of<L: Lane16>(times: &[u8; 4 * MAX_FRAMES], frames: L::Integers) -> L {
    let [low, high] = load_times::<L>(times);
    L::from_bits(frames.shifted_left(27)).choose(high.permuted(frames), low.permuted(frames))
}

/// The three words from the one that holds a `bit` below 96, and that bit's place in the first.
#[inline(always)]
fn skip_words<L: Lane16>(words: [L::Integers; 4], bit: L::Integers) -> ([L::Integers; 3], L::Integers) {
    let skips_one = L::from_bits(bit.shifted_left(26));
    let skips_two = L::from_bits(bit.shifted_left(25));
    let [a, b, c, d] = [L::from_bits(words[0]), L::from_bits(words[1]), L::from_bits(words[2]), L::from_bits(words[3])];
    let first = skips_two.choose(c, skips_one.choose(b, a));
    let second = skips_two.choose(d, skips_one.choose(c, b));
    ([first.to_bits(), second.to_bits(), skips_one.choose(d, c).to_bits()], bit.field(0, 5))
}

/// The exponent of each integer as a float.
#[inline(always)]
fn highest_bit<L: Lane16>(bits: L::Integers) -> L::Integers {
    L::from_signed(bits).to_bits().field(23, 8) - L::Integers::splat(127)
}

/// The 32 bits from bit `shift` of two words.
#[inline(always)]
fn funnel_shift<I: Integers>(low: I, high: I, shift: I) -> I {
    low >> shift | high.shifted_left(1) << (I::splat(31) - shift)
}

/// The three levels of a key that begins at bit `shift` of `words`, each with other bits above it.
#[inline(always)]
fn split_levels<I: Integers>(words: [I; 3], shift: I, width: [I; 3]) -> [I; 3] {
    let x = funnel_shift(words[0], words[1], shift);
    let after_x = funnel_shift(words[1], words[2], shift);
    let y = funnel_shift(x, after_x, width[0]);
    let after_y = funnel_shift(after_x, words[2] >> shift, width[0]);
    [x, y, funnel_shift(y, after_y, width[1])]
}

/// The rotation that has these modified Rodrigues parameters.
#[inline(always)]
pub(super) fn from_rodrigues<L: Lane16>(parameters: V3<L>) -> Q<L> {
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
