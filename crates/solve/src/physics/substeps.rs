//! Cuts frames into substeps of a fixed length.

use kinerig_math::{Lane, Real};

use super::{positive, saturated};

/// A frame simulates no more than this many seconds, so that a hitch does not cause the next.
pub const LONGEST_FRAME: f32 = 0.25;
/// The bounds of a rate of substeps, in hertz.
const RATES: [f32; 2] = [10.0, 2000.0];
/// A frame that ends within this share of a substep from its end is taken to end with it.
const SNAP: f32 = 2e-3;

#[derive(Clone, Copy)]
pub(super) struct Substeps<R> {
    /// The length of one, in seconds.
    pub h: R,
    pub rate: R,
    /// How many end within the frame.
    pub whole: R,
    /// The share of the next that lies within it.
    pub part: R,
}

impl<R: Real> Substeps<R> {
    /// `behind` is the last frame's `part`.
    #[inline(always)]
    pub fn new(behind: R, dt: R, rate: R) -> Self {
        let rate = rate.clamp(R::splat(RATES[0]), R::splat(RATES[1]));
        let count = saturated(behind) + positive(dt).min(R::splat(LONGEST_FRAME)) * rate;
        let whole = (count + SNAP).floor();
        let part = R::select((count - whole).above(SNAP), count - whole, R::splat(0.0));
        Self { h: R::splat(1.0) / rate, rate, whole, part }
    }
}

/// The largest of some whole numbers.
#[inline(always)]
pub(super) fn horizontal_max<L: Lane>(counts: L) -> usize {
    L::floats(&counts.to_row()).iter().fold(0, |most, &count| most.max(count as usize))
}
