//! Sixteen characters at once, on an instruction set chosen at run time.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};

use crate::elementary::elementary_functions;
use crate::lane::{Lane, Real, SIGN_BIT};
use crate::rows::{WIDTH, WideRow};

/// The SIMD instructions that a [`Crowd`](crate::Crowd) runs on. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Level);

/// Private, so that holding an [`InstructionSet`] proves that this processor has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Work that is generic over the lane type.
pub trait LaneTask {
    fn run<L: Lane<Row = WideRow>>(self);
}

/// Defines functions whose body is generic over the wide lane `L`, for SIMD across joints or features. Each takes an
/// [`InstructionSet`] before its own arguments, whose references have the lifetime `'a`.
#[macro_export]
macro_rules! wide {
    ($($(#[$meta:meta])* $visibility:vis fn $name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        $(#[$meta])*
        #[allow(clippy::needless_lifetimes)]
        $visibility fn $name<'a>(set: $crate::InstructionSet, $($argument: $ty),*) {
            // Named after the function, so that profiles tell them apart.
            #[allow(non_camel_case_types)]
            struct $name<'a> { $($argument: $ty),* }
            impl $crate::LaneTask for $name<'_> {
                #[inline(always)]
                fn run<L: $crate::Lane<Row = $crate::WideRow>>(self) {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            set.run($name { $($argument),* });
        }
    )*};
}

impl InstructionSet {
    #[doc(hidden)]
    pub const BASELINE: Self = Self(Level::Baseline);

    /// Those that this processor has, slowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Level::Baseline),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(|_| Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(|_| Level::Avx512),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Baseline))
    }

    /// Its usual name, such as `avx2`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline => Baseline::NAME,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => fearless_simd::Avx2::NAME,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => fearless_simd::Avx512::NAME,
        }
    }

    /// Runs work on one character. It has no use for wide lanes, but AVX also spares it copies and branches.
    #[inline(always)]
    #[doc(hidden)]
    pub fn run_scalar<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => fearless_simd::Avx2::proof().vectorize(work),
            _ => work(),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn run(self, task: impl LaneTask) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => run_on::<fearless_simd::Avx2>(task),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => run_on::<fearless_simd::Avx512>(task),
            _ => run_on::<Baseline>(task),
        }
    }
}

#[inline]
fn run_on<S: Token>(task: impl LaneTask) {
    S::proof().vectorize(
        #[inline(always)]
        || task.run::<Wide<S>>(),
    );
}

/// An instruction set whose proof of support can be had anywhere, so that `splat` needs no argument for it.
trait Token: Simd {
    const NAME: &str;
    /// Whether [`Real::outlined`] makes a call.
    const OUTLINES: bool;
    fn proof() -> Self;

    #[inline(always)]
    fn transposed(rows: [WideRow; 4]) -> [WideRow; 4] {
        crate::registers::transposed(rows)
    }

    #[inline(always)]
    fn scheduling_barrier(row: WideRow) -> WideRow {
        row
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! token {
    ($simd:ident, $name:literal, outlines = $outlines:literal $(, $module:ident)?) => {
        impl Token for fearless_simd::$simd {
            const NAME: &str = $name;
            const OUTLINES: bool = $outlines;

            #[inline(always)]
            #[allow(unsafe_code)]
            fn proof() -> Self {
                // SAFETY: SIMD. `Token` and `Wide` are private to this file, where only `InstructionSet` names
                // them, and an `InstructionSet` exists only for the target's baseline or a level that was detected.
                // AVX-512 includes AVX2.
                unsafe { Self::assume_supported() }
            }

            $(#[inline(always)]
            fn transposed(rows: [WideRow; 4]) -> [WideRow; 4] {
                crate::registers::$module::transposed(Self::proof(), rows)
            }

            #[inline(always)]
            fn scheduling_barrier(row: WideRow) -> WideRow {
                crate::registers::$module::scheduling_barrier(Self::proof(), row)
            })?
        }
    };
}

#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(target_arch = "x86_64")]
token!(Sse2, "sse2", outlines = true, sse2);
#[cfg(target_arch = "x86_64")]
token!(Avx2, "avx2", outlines = false, avx2);
#[cfg(target_arch = "x86_64")]
token!(Avx512, "avx512", outlines = false, avx512);

#[cfg(target_arch = "aarch64")]
type Baseline = fearless_simd::Neon;
#[cfg(target_arch = "aarch64")]
token!(Neon, "neon", outlines = false);

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Baseline = fearless_simd::Fallback;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl Token for Baseline {
    const NAME: &str = "portable";
    const OUTLINES: bool = true;

    fn proof() -> Self {
        Self::new()
    }
}

#[derive(Clone, Copy)]
struct Wide<S: Token>(f32x16<S>);

#[derive(Clone, Copy)]
struct Mask<S: Token>(mask32x16<S>);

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

impl<S: Token> BitAnd for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        primitive!(Self(self.0 & other.0))
    }
}

impl<S: Token> BitOr for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        primitive!(Self(self.0 | other.0))
    }
}

impl<S: Token> Not for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        primitive!(Self(!self.0))
    }
}

macro_rules! arithmetic {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: Token> $operator for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                primitive!(Self(self.0.$method(other.0)))
            }
        }
        impl<S: Token> $operator<f32> for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                primitive!(self.$method(Self::splat(other)))
            }
        }
    )*};
}
arithmetic!(Add::add, Sub::sub, Mul::mul);

impl<S: Token> Div for Wide<S> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        primitive!(Self(self.0 / other.scheduling_barrier().0).scheduling_barrier())
    }
}

impl<S: Token> Neg for Wide<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        primitive!(Self(-self.0))
    }
}

impl<S: Token> Wide<S> {
    #[inline(always)]
    fn bits(self) -> u32x16<S> {
        self.0.bitcast()
    }
}

impl<S: Token> Real for Wide<S> {
    type Mask = Mask<S>;

    #[inline(always)]
    fn outlined<T>(work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        fn call<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if S::OUTLINES { call(work) } else { work() }
    }

    #[inline(always)]
    fn as_unit<T>(work: impl FnOnce() -> T) -> T {
        S::proof().vectorize(work)
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        primitive!(Self(f32x16::splat(S::proof(), value)))
    }
    #[inline(always)]
    fn lt(self, other: Self) -> Self::Mask {
        primitive!(Mask(self.0.simd_lt(other.0)))
    }
    #[inline(always)]
    fn le(self, other: Self) -> Self::Mask {
        primitive!(Mask(self.0.simd_le(other.0)))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> Self::Mask {
        primitive!(Mask(self.0.simd_eq(other.0)))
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
    elementary_functions!();
}

impl<S: Token> Lane for Wide<S> {
    const WIDTH: usize = WIDTH;
    type Row = WideRow;
    type Quads = [[f32; 4]; WIDTH];

    #[inline(always)]
    fn load(row: &WideRow) -> Self {
        primitive!(Self(f32x16::load_array(S::proof(), row.0)))
    }
    #[inline(always)]
    fn to_row(self) -> WideRow {
        primitive!(WideRow(self.0.to_array()))
    }
    #[inline(always)]
    fn from_quads(quads: &Self::Quads) -> [Self; 4] {
        let [x, y, z, w] = S::transposed(bytemuck::cast(*quads));
        [Self::load(&x), Self::load(&y), Self::load(&z), Self::load(&w)]
    }
    #[inline(always)]
    fn to_quads([x, y, z, w]: [Self; 4]) -> Self::Quads {
        bytemuck::cast(S::transposed([x.to_row(), y.to_row(), z.to_row(), w.to_row()]))
    }
    #[inline(always)]
    fn mask_bits(mask: Self::Mask) -> u32 {
        primitive!(mask.0.to_bitmask() as u32)
    }
    #[inline(always)]
    fn scheduling_barrier(self) -> Self {
        primitive!(Self::load(&S::scheduling_barrier(self.to_row())))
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
        primitive!(Self(self.0.bitcast::<i32x16<S>>().simd_lt(0).select(if_set.0, if_clear.0)))
    }
}
