//! Lanes of integers, for unpacking bits.

use std::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use crate::rows::LANES;

/// Eight `u32`, whose arithmetic wraps. A shift by 32 or more has a result that depends on the instruction set.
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
    fn from_array(values: [u32; LANES]) -> Self;
    /// Extends the sign of each byte.
    fn from_bytes(bytes: &[i8; LANES]) -> Self;
    fn to_array(self) -> [u32; LANES];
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
