//! Driven-key curves: step, linear and Bézier segments, with the ends that DCC tools offer.

use bytemuck::Zeroable;
use kinerig_math::Lane;

/// How a curve leaves a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Step,
    Linear,
    Bezier,
}

/// What a curve does beyond its first or last key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Constant,
    Linear,
    Cycle,
    /// Each cycle starts where the last ended.
    CycleOffset,
    Oscillate,
}

/// One side of a key.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    /// `None` takes a smooth slope that never overshoots.
    pub slope: Option<f32>,
    /// The handle's length along x, as a fraction of the segment, in 0…1.
    pub weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub x: f32,
    pub y: f32,
    pub interpolation: Interpolation,
    pub arriving: Handle,
    pub leaving: Handle,
}

/// A handle of this weight makes x linear in the Bézier parameter.
pub const EVEN_WEIGHT: f32 = 1.0 / 3.0;

#[derive(Clone, Debug)]
pub struct Curve {
    /// Each key's x.
    starts: Box<[f32]>,
    /// For each key: x, the reciprocal of its segment's width, and the weights of that segment's two handles.
    spans: Box<[[f32; 4]]>,
    /// For each key, its segment's cubic in the Bézier parameter, lowest power first.
    cubics: Box<[[f32; 4]]>,
    is_weighted: bool,
    /// What happens before and after the keys, and the slope there.
    ends: [(End, f32); 2],
}

impl Curve {
    /// There must be a key, and x must rise.
    pub fn new(keys: &[Key], before: End, after: End) -> Self {
        let last = keys.len() - 1;
        let chord = |i: usize| (keys[i + 1].y - keys[i].y) / (keys[i + 1].x - keys[i].x);
        let smooth_slope = |i: usize| {
            if i == 0 || i == last || chord(i - 1) * chord(i) <= 0.0 {
                return 0.0;
            }
            // Fritsch and Carlson: within three times each chord, a segment stays monotone.
            let max_slope = 3.0 * chord(i - 1).abs().min(chord(i).abs());
            ((keys[i + 1].y - keys[i - 1].y) / (keys[i + 1].x - keys[i - 1].x)).max(-max_slope).min(max_slope)
        };
        let slopes = |i: usize| match keys[i].interpolation {
            Interpolation::Step => (0.0, 0.0),
            Interpolation::Linear => (chord(i), chord(i)),
            Interpolation::Bezier => (
                keys[i].leaving.slope.unwrap_or_else(|| smooth_slope(i)),
                keys[i + 1].arriving.slope.unwrap_or_else(|| smooth_slope(i + 1)),
            ),
        };
        let segment = |i: usize| {
            let (key, Some(next)) = (keys[i], keys.get(i + 1)) else {
                return ([keys[i].x, 0.0, EVEN_WEIGHT, EVEN_WEIGHT], [keys[i].y, 0.0, 0.0, 0.0]);
            };
            let width = next.x - key.x;
            let rise = next.y - key.y;
            let even = [key.x, 1.0 / width, EVEN_WEIGHT, EVEN_WEIGHT];
            match key.interpolation {
                Interpolation::Step => (even, [key.y, 0.0, 0.0, 0.0]),
                Interpolation::Linear => (even, [key.y, rise, 0.0, 0.0]),
                Interpolation::Bezier => {
                    let weights = (key.leaving.weight, next.arriving.weight);
                    let slopes = slopes(i);
                    let a = 3.0 * slopes.0 * weights.0 * width;
                    let b = 3.0 * slopes.1 * weights.1 * width;
                    (
                        [key.x, 1.0 / width, weights.0, weights.1],
                        [key.y, a, 3.0 * rise - 2.0 * a - b, a + b - 2.0 * rise],
                    )
                }
            }
        };
        let (spans, cubics): (Vec<_>, Vec<_>) = (0..=last).map(segment).unzip();
        let first_slope = keys[0].arriving.slope.unwrap_or_else(|| if last > 0 { slopes(0).0 } else { 0.0 });
        let last_slope = keys[last].leaving.slope.unwrap_or_else(|| if last > 0 { slopes(last - 1).1 } else { 0.0 });
        let end = |end: End| if last == 0 && end != End::Linear { End::Constant } else { end };
        Self {
            starts: keys.iter().map(|key| key.x).collect(),
            is_weighted: spans.iter().any(|span| span[2..] != [EVEN_WEIGHT; 2]),
            spans: spans.into(),
            cubics: cubics.into(),
            ends: [(end(before), first_slope), (end(after), last_slope)],
        }
    }

    /// The same curve in its fast form, if it has one.
    pub fn to_short(&self) -> Option<ShortCurve> {
        let count = self.starts.len();
        let is_plain = !self.is_weighted && self.ends.iter().all(|(end, _)| *end == End::Constant);
        let segment = |(&[start, inverse_width, ..], &[a, b, c, d]): (&[f32; 4], &[f32; 4])| {
            // Without −0, the last key's value has the same bits whether it is computed or copied.
            [start, inverse_width, a + 0.0, b, c, d]
        };
        (is_plain && count <= MAX_SHORT_KEYS).then(|| ShortCurve {
            segments: self.spans.iter().zip(&self.cubics).map(segment).collect(),
            is_straight: self.cubics.iter().all(|cubic| cubic[2..] == [0.0; 2]),
        })
    }

    #[inline(always)]
    pub fn value<L: Lane>(&self, x: L) -> L {
        let last = self.starts.len() - 1;
        let low = L::splat(self.starts[0]);
        let high = L::splat(self.starts[last]);
        let mut inside = x;
        let mut beyond = L::splat(0.0);
        for side in 0..2 {
            let (end, slope) = self.ends[side];
            let (is_outside, edge) = if side == 0 { (x.lt(low), low) } else { (high.lt(x), high) };
            match end {
                End::Constant => {}
                End::Linear => beyond = L::select(is_outside, (x - edge) * slope, beyond),
                End::Cycle | End::CycleOffset | End::Oscillate => {
                    let cycles = ((x - low) / (high - low)).floor();
                    let mut along = (x - low) - cycles * (high - low);
                    if end == End::Oscillate {
                        along = L::select((cycles * 0.5).floor().lt(cycles * 0.5), (high - low) - along, along);
                    } else if end == End::CycleOffset {
                        beyond = L::select(is_outside, cycles * (self.cubics[last][0] - self.cubics[0][0]), beyond);
                    }
                    inside = L::select(is_outside, low + along, inside);
                }
            }
        }
        self.value_in_range(inside.clamp(low, high)) + beyond
    }

    #[inline(always)]
    fn value_in_range<L: Lane>(&self, x: L) -> L {
        let row = x.to_row();
        let mut spans = L::Quads::zeroed();
        let mut cubics = L::Quads::zeroed();
        for (lane, x) in L::floats(&row).iter().enumerate() {
            let segment = self.starts[1..].partition_point(|start| start <= x);
            let quad = L::quad_of(lane);
            spans.as_mut()[quad] = self.spans[segment];
            cubics.as_mut()[quad] = self.cubics[segment];
        }
        let [start, inverse_width, leaving, arriving] = L::from_quads(&spans);
        let c = L::from_quads(&cubics);
        let mut t = (x - start) * inverse_width;
        if self.is_weighted {
            t = bezier_parameter(t, leaving * 3.0, arriving * 3.0);
        }
        ((c[3] * t + c[2]) * t + c[1]) * t + c[0]
    }
}

const MAX_SHORT_KEYS: usize = 6;

/// A curve of a few keys, with even handles and constant ends, as most are.
pub struct ShortCurve {
    /// For each key: x, the reciprocal of its segment's width, and that segment's cubic.
    pub segments: Vec<[f32; ShortCurve::FIELDS]>,
    pub is_straight: bool,
}

impl ShortCurve {
    pub const FIELDS: usize = 6;

    /// The value of each lane's own curve. Lanes choose their segment by mask.
    #[inline(always)]
    pub fn value<L: Lane>(segments: &[[L::Row; Self::FIELDS]], is_straight: bool, x: L) -> L {
        let (Some(first), Some((last, others))) = (segments.first(), segments.split_last()) else { return x };
        let x = x.clamp(L::load(&first[0]), L::load(&last[0]));
        let mut y = Self::segment_value(first, is_straight, x);
        for segment in others.iter().skip(1) {
            y = L::select(x.lt(L::load(&segment[0])), y, Self::segment_value(segment, is_straight, x));
        }
        L::select(x.lt(L::load(&last[0])), y, L::load(&last[2]))
    }

    #[inline(always)]
    fn segment_value<L: Lane>(segment: &[L::Row; Self::FIELDS], is_straight: bool, x: L) -> L {
        let [start, inverse_width, a, b, c, d] = segment;
        let t = (x - L::load(start)) * L::load(inverse_width);
        let slope = if is_straight { L::load(b) } else { (t * L::load(d) + L::load(c)) * t + L::load(b) };
        slope * t + L::load(a)
    }
}

/// Where a Bézier from 0 to 1 with end derivatives `a` and `b` reaches `x`. Bisection is sure at vertical tangents,
/// where Newton's method is not.
#[inline(always)]
fn bezier_parameter<L: Lane>(x: L, a: L, b: L) -> L {
    let square = L::splat(3.0) - a * 2.0 - b;
    let cube = a + b - 2.0;
    let mut t = L::splat(0.0);
    let mut width = 1.0;
    let mut at_low = L::splat(0.0);
    let mut at_high = L::splat(1.0);
    for _ in 0..14 {
        width *= 0.5;
        let middle = t + width;
        let reached = ((cube * middle + square) * middle + a) * middle;
        let is_short = reached.lt(x);
        t = L::select(is_short, middle, t);
        at_low = L::select(is_short, reached, at_low);
        at_high = L::select(is_short, at_high, reached);
    }
    t + ((x - at_low) * (at_high - at_low).reciprocal_or(0.0)).clamp(L::splat(0.0), L::splat(1.0)) * width
}
