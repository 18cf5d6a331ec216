//! Vectors of eight and of sixteen lanes, for each instruction set.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Shl, Shr, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16, i32x8, i32x16, mask32x8, mask32x16, u32x8, u32x16};

use crate::elementary::elementary_functions;
use crate::instruction_set::Token;
use crate::integers::Integers;
use crate::lane::{Lane, Lane8, Lane16, Real, SIGN_BIT};
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use crate::registers::wasm;
use crate::registers::{Permute, Registers};
use crate::rows::{LANES, Row, WIDTH, WideRow};

pub(crate) trait NarrowToken: Token + Registers<Row> + Permute {}
impl<S: Token + Registers<Row> + Permute> NarrowToken for S {}

pub(crate) trait WideToken: Token + Registers<WideRow> {}
impl<S: Token + Registers<WideRow>> WideToken for S {}

/// Runs `work` as a function of its own, which has the instruction set of `S`.
#[inline(never)]
fn call<S: Token, T>(work: impl FnOnce() -> T) -> T {
    S::proof().vectorize(work)
}

/// Makes an operation a function of its own, which has the instruction set of `S`. The optimiser shrinks that to a few
/// instructions once, and then inlines it. A forced inline would copy the many layers below it into every use first,
/// and the crate would take far longer to build.
macro_rules! primitive {
    ($operation:expr) => {
        S::proof().vectorize(
            #[inline(always)]
            || $operation,
        )
    };
}

macro_rules! arithmetic {
    ($lane:ident, $token:path; $($operator:ident::$method:ident),*) => {$(
        impl<S: $token> $operator for $lane<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                primitive!(Self(self.0.$method(other.0)))
            }
        }
        impl<S: $token> $operator<f32> for $lane<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                primitive!(self.$method(Self::splat(other)))
            }
        }
    )*};
}

macro_rules! lane {
    (
        $lane:ident, $mask:ident, $token:path, $row:ident, $width:ident,
        $floats:ident, $bits:ident, $integers:ident, $masks:ident
    ) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $lane<S: $token>($floats<S>);

        #[derive(Clone, Copy)]
        pub(crate) struct $mask<S: $token>($masks<S>);

        impl<S: $token> BitAnd for $mask<S> {
            type Output = Self;
            #[inline(always)]
            fn bitand(self, other: Self) -> Self {
                primitive!(Self(self.0 & other.0))
            }
        }

        impl<S: $token> BitOr for $mask<S> {
            type Output = Self;
            #[inline(always)]
            fn bitor(self, other: Self) -> Self {
                primitive!(Self(self.0 | other.0))
            }
        }

        impl<S: $token> Not for $mask<S> {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                primitive!(Self(!self.0))
            }
        }

        arithmetic!($lane, $token; Add::add, Sub::sub, Mul::mul);

        impl<S: $token> Div for $lane<S> {
            type Output = Self;
            #[inline(always)]
            fn div(self, other: Self) -> Self {
                primitive!(Self(self.0 / other.scheduling_barrier().0).scheduling_barrier())
            }
        }

        impl<S: $token> Neg for $lane<S> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                primitive!(Self(-self.0))
            }
        }

        impl<S: $token> $lane<S> {
            #[inline(always)]
            fn bits(self) -> $bits<S> {
                self.0.bitcast()
            }
        }

        impl<S: $token> Real for $lane<S> {
            type Mask = $mask<S>;

            #[inline(always)]
            fn outlined<T>(work: impl FnOnce() -> T) -> T {
                if S::OUTLINES { call::<S, T>(work) } else { work() }
            }

            #[inline(always)]
            fn phase<T>(work: impl FnOnce() -> T) -> T {
                call::<S, T>(work)
            }

            #[inline(always)]
            fn as_unit<T>(work: impl FnOnce() -> T) -> T {
                S::proof().vectorize(work)
            }

            #[inline(always)]
            fn splat(value: f32) -> Self {
                primitive!(Self($floats::splat(S::proof(), value)))
            }
            #[inline(always)]
            fn lt(self, other: Self) -> Self::Mask {
                primitive!($mask(self.0.simd_lt(other.0)))
            }
            #[inline(always)]
            fn le(self, other: Self) -> Self::Mask {
                primitive!($mask(self.0.simd_le(other.0)))
            }
            #[inline(always)]
            fn equals(self, other: Self) -> Self::Mask {
                primitive!($mask(self.0.simd_eq(other.0)))
            }
            #[inline(always)]
            fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
                primitive!(Self(mask.0.select(yes.0, no.0)))
            }
            #[inline(always)]
            fn abs(self) -> Self {
                primitive!(Self(self.0.abs()))
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                primitive!(Self(self.scheduling_barrier().0.sqrt()).scheduling_barrier())
            }
            // Here the instructions are a compare and a select, NaN included.
            #[cfg(target_arch = "x86_64")]
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                primitive!(Self(self.0.min(other.0)))
            }
            #[cfg(target_arch = "x86_64")]
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                primitive!(Self(self.0.max(other.0)))
            }
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                primitive!(Self::load(&wasm::min(self.to_row(), other.to_row())))
            }
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                primitive!(Self::load(&wasm::max(self.to_row(), other.to_row())))
            }
            elementary_functions!();
        }

        impl<S: $token> Lane for $lane<S> {
            const WIDTH: usize = $width;
            type Row = $row;
            type Quads = [[f32; 4]; $width];

            #[inline(always)]
            fn load(row: &$row) -> Self {
                primitive!(Self($floats::load_array(S::proof(), row.0)))
            }
            #[inline(always)]
            fn to_row(self) -> $row {
                primitive!($row(self.0.to_array()))
            }
            #[inline(always)]
            fn from_quads(quads: &Self::Quads) -> [Self; 4] {
                let [x, y, z, w] = S::proof().transposed(bytemuck::cast::<_, [$row; 4]>(*quads));
                [Self::load(&x), Self::load(&y), Self::load(&z), Self::load(&w)]
            }
            #[inline(always)]
            fn to_quads([x, y, z, w]: [Self; 4]) -> Self::Quads {
                bytemuck::cast(S::proof().transposed([x.to_row(), y.to_row(), z.to_row(), w.to_row()]))
            }
            #[inline(always)]
            fn mask_bits(mask: Self::Mask) -> u32 {
                primitive!(mask.0.to_bitmask() as u32)
            }
            #[inline(always)]
            fn scheduling_barrier(self) -> Self {
                primitive!(Self::load(&S::proof().scheduling_barrier(self.to_row())))
            }
            #[inline(always)]
            fn with_bits(self, keep: u32, set: u32) -> Self {
                primitive!(Self((self.bits() & keep | set).bitcast()))
            }
            #[inline(always)]
            fn shifted_left(self, bits: u32) -> Self {
                Self((self.bits() << bits).bitcast())
            }
            #[inline(always)]
            fn shifted_right(self, bits: u32) -> Self {
                Self((self.bits() >> bits).bitcast())
            }
            #[inline(always)]
            fn flipped_by(self, sign: Self) -> Self {
                primitive!(Self((self.bits() ^ sign.bits() & SIGN_BIT).bitcast()))
            }
            #[inline(always)]
            fn choose(self, if_set: Self, if_clear: Self) -> Self {
                primitive!(Self(self.0.bitcast::<$integers<S>>().simd_lt(0).select(if_set.0, if_clear.0)))
            }
        }
    };
}

lane!(Narrow, NarrowMask, NarrowToken, Row, LANES, f32x8, u32x8, i32x8, mask32x8);
lane!(Wide, WideMask, WideToken, WideRow, WIDTH, f32x16, u32x16, i32x16, mask32x16);

impl<S: WideToken> Lane16 for Wide<S> {}

impl<S: NarrowToken> Lane8 for Narrow<S> {
    type Integers = NarrowIntegers<S>;

    #[inline(always)]
    fn permuted(row: &Row, lanes: &[u32; LANES]) -> Self {
        primitive!(Self::load(&S::proof().permuted(row, lanes)))
    }
    #[inline(always)]
    fn from_bits(bits: Self::Integers) -> Self {
        primitive!(Self(bits.0.bitcast()))
    }
    #[inline(always)]
    fn to_bits(self) -> Self::Integers {
        primitive!(NarrowIntegers(self.bits()))
    }
    #[inline(always)]
    fn from_signed(integers: Self::Integers) -> Self {
        primitive!(Self(integers.0.bitcast::<i32x8<S>>().to_float()))
    }
    #[inline(always)]
    #[allow(unsafe_code)]
    fn gather(bytes: &[u8], offsets: Self::Integers) -> [Self::Integers; 4] {
        let mut quads = [[0.0; 4]; LANES];
        if let Some(last) = bytes.len().checked_sub(size_of::<[f32; 4]>()) {
            let last = NarrowIntegers::<S>::splat(u32::try_from(last).unwrap_or(u32::MAX));
            let offsets = primitive!(offsets.0.min(last.0).to_array());
            for (lane, offset) in offsets.iter().enumerate() {
                // SAFETY: SIMD. It reads through a reference. Being volatile keeps it a load, which is faster than
                // taking the lane out of a register.
                let offset = unsafe { std::ptr::read_volatile(offset) } as usize;
                // SAFETY: SIMD. `offset` is at most `last`, so sixteen bytes follow it, and any bits are floats.
                quads[Self::quad_of(lane)] = unsafe { bytes.as_ptr().add(offset).cast::<[f32; 4]>().read_unaligned() };
            }
        }
        let [a, b, c, d] = Self::from_quads(&quads);
        [a.to_bits(), b.to_bits(), c.to_bits(), d.to_bits()]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct NarrowIntegers<S: NarrowToken>(u32x8<S>);

macro_rules! integer_operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: NarrowToken> $operator for NarrowIntegers<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                primitive!(Self(self.0.$method(other.0)))
            }
        }
    )*};
}

integer_operators!(Add::add, Sub::sub, Mul::mul, BitAnd::bitand, BitOr::bitor);

cfg_select! {
    all(target_arch = "wasm32", target_feature = "simd128") => {
        impl<S: NarrowToken> Shl for NarrowIntegers<S> {
            type Output = Self;
            #[inline(always)]
            fn shl(self, bits: Self) -> Self {
                primitive!(Self::from_array(wasm::shifted_left(self.to_array(), bits.to_array())))
            }
        }

        impl<S: NarrowToken> Shr for NarrowIntegers<S> {
            type Output = Self;
            #[inline(always)]
            fn shr(self, bits: Self) -> Self {
                primitive!(Self::from_array(wasm::shifted_right(self.to_array(), bits.to_array())))
            }
        }
    }
    _ => {
        integer_operators!(Shl::shl, Shr::shr);
    }
}

impl<S: NarrowToken> Integers for NarrowIntegers<S> {
    #[inline(always)]
    fn splat(value: u32) -> Self {
        primitive!(Self(u32x8::splat(S::proof(), value)))
    }
    #[inline(always)]
    fn from_array(values: [u32; LANES]) -> Self {
        primitive!(Self(u32x8::load_array(S::proof(), values)))
    }
    #[inline(always)]
    fn from_bytes(bytes: &[i8; LANES]) -> Self {
        primitive!(Self::from_array(S::proof().widened(bytes)))
    }
    #[inline(always)]
    fn to_array(self) -> [u32; LANES] {
        primitive!(self.0.to_array())
    }
    #[inline(always)]
    fn shifted_left(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }
    #[inline(always)]
    fn shifted_right(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }
    #[inline(always)]
    fn count_ones(self) -> Self {
        primitive!(Self(self.0.count_ones()))
    }
    #[inline(always)]
    fn running_sums(self) -> Self {
        primitive!({
            let sums = self.0 + self.0.shift_elements_right::<1>(0);
            let sums = sums + sums.shift_elements_right::<2>(0);
            Self(sums + sums.shift_elements_right::<4>(0))
        })
    }
}
