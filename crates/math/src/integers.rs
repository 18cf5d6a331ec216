//! Lanes of integers, for unpacking bits.

use std::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use crate::lane::Lane;
use crate::rows::{WIDTH, WideRow};

/// Sixteen `u32`, whose arithmetic wraps. A shift by 32 or more has a result that depends on the instruction set.
pub trait Integers:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
{
    fn splat(value: u32) -> Self;
    fn from_array(values: [u32; WIDTH]) -> Self;
    /// Extends the sign of each byte.
    fn from_bytes(bytes: &[i8; WIDTH]) -> Self;
    fn to_array(self) -> [u32; WIDTH];
    /// Shifts every lane alike, which is faster than the operator where there is no AVX2.
    fn shifted_left(self, bits: u32) -> Self;
    fn shifted_right(self, bits: u32) -> Self;
    fn count_ones(self) -> Self;
    /// In each lane, the sum of that lane and all before it.
    fn running_sums(self) -> Self;

    /// The `count` bits from bit `first` up.
    #[inline(always)]
    fn field(self, first: u32, count: u32) -> Self {
        self.shifted_right(first) & Self::splat(u32::MAX >> (32 - count))
    }
}

/// The lane type of a loop over many joints, poses or frames.
pub trait Lane16: Lane<Row = WideRow, Quads = [[f32; 4]; WIDTH]> {
    type Integers: Integers;
    /// Whether [`Lane16::permuted`] takes a few instructions, and not a few for each lane.
    const PERMUTES_FAST: bool;

    fn from_bits(bits: Self::Integers) -> Self;
    fn to_bits(self) -> Self::Integers;
    /// The nearest floats to the integers, taken as `i32`.
    fn from_signed(integers: Self::Integers) -> Self;
    /// Lane `i` of the result is lane `lanes[i] % 16` of `self`.
    fn permuted(self, lanes: Self::Integers) -> Self;
}
