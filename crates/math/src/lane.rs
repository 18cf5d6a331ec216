//! The number types that kernels are generic over.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::integers::Integers;
use crate::rows::{LANES, Row, WIDTH, WideRow};

/// Adding this to a number below 2²² in size leaves the nearest integer in the low bits of the sum.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// From here on every float is an integer.
pub(crate) const TWO_TO_23: f32 = 8_388_608.0;

/// A number with no branches: choices are made by mask, so that every lane takes the same path.
///
/// Each operation rounds as IEEE 754 says and nothing is fused, so all implementations give the same bits.
///
/// On a plain `f32`, method syntax finds the standard library's function of the same name. Its `sin_cos`, `atan2`, `exp`
/// and `ln` differ between platforms, and its `min`, `max` and `clamp` treat NaN otherwise, so write `Real::exp(x)`.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
    + Neg<Output = Self>
{
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    /// Runs `work` as a function of its own on SSE2, and inline elsewhere. An SSE2 vector takes several of the
    /// sixteen registers, so values pass through memory either way, and inlining only makes code that is large and slow
    /// to compile. Call it through [`outlined!`].
    #[inline(always)]
    fn outlined<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// Runs `work` as a function of its own, with the lane type's instruction set. Call it through [`phase!`].
    #[inline(always)]
    fn phase<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// Runs `work`, which is a few instructions, as a function that the optimiser simplifies once and then inlines.
    /// Forced inlining would copy all the layers below it into every use first. Call it through `as_unit!`.
    #[inline(always)]
    fn as_unit<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    fn splat(value: f32) -> Self;
    fn lt(self, other: Self) -> Self::Mask;
    fn le(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn sin_cos(self) -> (Self, Self);
    /// The angle of the point (`x`, `y`) in −π…π, or 0 at the origin.
    fn atan2(y: Self, x: Self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;

    /// `other` if either is NaN.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::select(self.lt(other), self, other)
    }

    /// `other` if either is NaN.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::select(other.lt(self), self, other)
    }

    #[inline(always)]
    fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    #[inline(always)]
    fn below(self, bound: f32) -> Self::Mask {
        self.lt(Self::splat(bound))
    }

    #[inline(always)]
    fn above(self, bound: f32) -> Self::Mask {
        Self::splat(bound).lt(self)
    }

    #[inline(always)]
    fn is_finite(self) -> Self::Mask {
        self.abs().below(f32::INFINITY)
    }

    /// +0 if it is smaller than 10⁻¹⁸ in size. What a character keeps from one frame to the next goes through this, so
    /// a decaying value ends at zero before it, or its square, is denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        Self::select(self.abs().below(1e-18), Self::splat(0.0), self)
    }

    #[inline(always)]
    fn negated_if(self, mask: Self::Mask) -> Self {
        Self::select(mask, -self, self)
    }

    /// Negated where `other` is below zero.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        self.negated_if(other.below(0.0))
    }

    /// 1 where the mask is set, else 0.
    #[inline(always)]
    fn from_mask(mask: Self::Mask) -> Self {
        Self::select(mask, Self::splat(1.0), Self::splat(0.0))
    }

    /// `1 / self`, or `fallback` where `self` is too near zero to divide by.
    #[inline(always)]
    fn reciprocal_or(self, fallback: f32) -> Self {
        Self::select(self.abs().above(1e-12), Self::splat(1.0) / self, Self::splat(fallback))
    }

    /// Ties go to the even integer.
    #[inline(always)]
    fn round_ties_even(self) -> Self {
        let size = self.abs();
        Self::select(size.below(TWO_TO_23), (size + TWO_TO_23 - TWO_TO_23).negated_if(self.below(0.0)), self)
    }

    #[inline(always)]
    fn floor(self) -> Self {
        let nearest = self.round_ties_even();
        Self::select(self.lt(nearest), nearest - 1.0, nearest)
    }

    #[inline(always)]
    fn mix(self, other: Self, t: Self) -> Self {
        self + (other - self) * t
    }
}

/// A [`Real`] that holds one float for each of [`Lane::WIDTH`] lanes.
pub trait Lane: Real {
    const WIDTH: usize;
    /// How it is stored.
    type Row: bytemuck::Pod;
    /// Four floats for each lane, at [`Lane::quad_of`] it.
    type Quads: bytemuck::Pod + AsRef<[[f32; 4]]> + AsMut<[[f32; 4]]>;

    fn load(row: &Self::Row) -> Self;
    fn to_row(self) -> Self::Row;
    /// Transposes each lane's four floats into four lanes.
    fn from_quads(quads: &Self::Quads) -> [Self; 4];
    fn to_quads(lanes: [Self; 4]) -> Self::Quads;
    #[inline(always)]
    fn quad_of(lane: usize) -> usize {
        lane % 4 * (Self::WIDTH / 4) + lane / 4
    }
    /// Bit `i` is lane `i`'s.
    fn mask_bits(mask: Self::Mask) -> u32;

    /// The same number. Where it takes several registers, the work on each gets this far before any goes on; left
    /// alone, the compiler finishes one register's chain of latencies before it starts the next.
    #[inline(always)]
    fn scheduling_barrier(self) -> Self {
        self
    }

    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        Self::mask_bits(mask) == (1 << Self::WIDTH) - 1
    }

    /// Keeps the bits of `keep`, then sets those of `set`.
    fn with_bits(self, keep: u32, set: u32) -> Self;
    fn shifted_left(self, bits: u32) -> Self;
    fn shifted_right(self, bits: u32) -> Self;
    /// Negated where the sign bit of `sign` is set.
    fn flipped_by(self, sign: Self) -> Self;
    /// Chooses by the sign bit of `self`.
    fn choose(self, if_set: Self, if_clear: Self) -> Self;

    /// The floats of a stored row, one for each lane.
    #[inline(always)]
    fn floats(row: &Self::Row) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(row))
    }

    #[inline(always)]
    fn floats_mut(row: &mut Self::Row) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(row))
    }
}

/// The lane type of a step.
pub trait Lane8: Lane<Row = Row, Quads = [[f32; 4]; LANES]> {
    type Integers: Integers;

    /// Lane `i` of the result is lane `lanes[i] % 8` of `row`.
    fn permuted(row: &Row, lanes: &[u32; LANES]) -> Self;
    fn from_bits(bits: Self::Integers) -> Self;
    fn to_bits(self) -> Self::Integers;
    /// The nearest floats to the integers, taken as `i32`.
    fn from_signed(integers: Self::Integers) -> Self;
    /// The four words at each lane's offset into `bytes`. An offset that is too large counts as the largest that fits,
    /// and if none fits, the words are 0.
    fn gather(bytes: &[u8], offsets: Self::Integers) -> [Self::Integers; 4];
}

/// The lane type of a loop over many joints, poses or frames.
pub trait Lane16: Lane<Row = WideRow, Quads = [[f32; 4]; WIDTH]> {}

/// Makes a phase of a solver a function of its own, which is compiled once for each instruction set.
#[macro_export]
macro_rules! phase {
    ($lane:ty, $work:expr) => {
        <$lane as $crate::Real>::phase(
            #[inline(always)]
            || $work,
        )
    };
}

/// Evaluates an expression through [`Real::outlined`] of a lane type.
#[macro_export]
macro_rules! outlined {
    ($lane:ty, $work:expr) => {
        <$lane as $crate::Real>::outlined(
            #[inline(always)]
            || $work,
        )
    };
}

/// Evaluates an expression through [`Real::as_unit`] of a lane type.
macro_rules! as_unit {
    ($lane:ty, $work:expr) => {
        <$lane as Real>::as_unit(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use as_unit;

pub(crate) const SIGN_BIT: u32 = 1 << 31;
