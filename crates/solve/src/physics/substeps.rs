//! Cuts frames into substeps of a fixed length.

use kinerig_math::{Lane, Real};

use super::{non_negative, saturate};

/// A frame simulates no more than this many seconds, so that a hitch does not cause the next.
pub const LONGEST_FRAME: f32 = 0.25;
/// The minimum and maximum substep rate, in hertz.
const RATES: [f32; 2] = [10.0, 2000.0];
/// A frame that ends within this fraction of a substep from a substep's end is treated as ending exactly there. For a
/// frame shorter than a substep it is a fraction of the frame, so that slow motion loses no time.
const SNAP: f32 = 2e-3;

#[derive(Clone, Copy)]
pub(super) struct Substeps<R> {
    /// The length of a substep, in seconds.
    pub h: R,
    pub rate: R,
    /// The number of substeps that end within the frame.
    pub whole_steps: R,
    /// The fraction of the following substep that lies within the frame.
    pub remainder: R,
}

impl<R: Real> Substeps<R> {
    /// Divides a frame of `dt` seconds. `last_remainder` is the last frame's `remainder`.
    #[inline(always)]
    pub fn new(last_remainder: R, dt: R, rate: R) -> Self {
        let rate = rate.clamp(R::splat(RATES[0]), R::splat(RATES[1]));
        let advance = non_negative(dt).min(R::splat(LONGEST_FRAME)) * rate;
        let snap = saturate(advance) * SNAP;
        let count = saturate(last_remainder) + advance;
        let whole_steps = (count + snap).floor();
        let remainder = R::select(snap.lt(count - whole_steps), count - whole_steps, R::splat(0.0));
        Self { h: R::splat(1.0) / rate, rate, whole_steps, remainder }
    }
}

/// The maximum over all lanes, which must hold whole numbers.
#[inline(always)]
pub(super) fn horizontal_max<L: Lane>(counts: L) -> usize {
    L::floats(&counts.to_row()).iter().fold(0, |largest, &count| largest.max(count as usize))
}
