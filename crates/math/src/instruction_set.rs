//! Runs code that is generic over the lane type, on an instruction set chosen at run time.

use fearless_simd::prelude::*;

use crate::lane::{Lane8, Lane16};
use crate::simd::{Narrow, NarrowToken, Wide, WideToken};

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

/// Work on eight lanes. AVX-512 runs it as AVX2 does.
pub trait Lane8Task {
    fn run<L: Lane8>(self);
}

/// Work on sixteen lanes.
pub trait LaneTask {
    fn run<L: Lane16>(self);
}

/// Defines functions whose body is generic over the wide lane `L`, for SIMD across joints or features. Each takes an
/// [`InstructionSet`] before its own arguments, whose references have the lifetime `'a`.
#[macro_export]
macro_rules! wide {
    ($($functions:tt)*) => { $crate::lane_functions!(run LaneTask Lane16 $($functions)*); };
}

/// Like [`wide!`], on eight lanes. It suits work with many values at once: on AVX2, sixteen lanes halve the registers.
#[macro_export]
macro_rules! narrow {
    ($($functions:tt)*) => { $crate::lane_functions!(run8 Lane8Task Lane8 $($functions)*); };
}

#[doc(hidden)]
#[macro_export]
macro_rules! lane_functions {
    (
        $run:ident $task:ident $lane:ident
        $($(#[$meta:meta])* $visibility:vis fn $name:ident($($argument:ident: $ty:ty),*) $body:block)*
    ) => {$(
        $(#[$meta])*
        #[allow(clippy::needless_lifetimes)]
        $visibility fn $name<'a>(set: $crate::InstructionSet, $($argument: $ty),*) {
            // Named after the function, so that profiles tell them apart.
            #[allow(non_camel_case_types)]
            struct $name<'a> { $($argument: $ty),* }
            impl $crate::$task for $name<'_> {
                #[inline(always)]
                fn run<L: $crate::$lane>(self) {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            set.$run($name { $($argument),* });
        }
    )*};
}

impl InstructionSet {
    #[doc(hidden)]
    pub const BASELINE: Self = Self(Level::Baseline);

    /// Those that this processor has, slowest first.
    pub fn available() -> Vec<Self> {
        Self::detected().collect()
    }

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::detected().last().unwrap_or(Self::BASELINE)
    }

    fn detected() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let found = fearless_simd::Level::new();
        let levels = [
            Some(Level::Baseline),
            #[cfg(target_arch = "x86_64")]
            found.as_avx2().map(|_| Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            found.as_avx512().map(|_| Level::Avx512),
        ];
        levels.into_iter().flatten().map(Self)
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

    #[inline]
    #[doc(hidden)]
    pub fn run8(self, task: impl Lane8Task) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => run8_on::<fearless_simd::Avx2>(task),
            _ => run8_on_baseline(task),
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

/// Inlined, its prologue would be paid on the way to the other instruction sets too.
#[inline(never)]
fn run8_on_baseline(task: impl Lane8Task) {
    run8_on::<Baseline>(task);
}

#[inline]
fn run8_on<S: NarrowToken>(task: impl Lane8Task) {
    S::proof().vectorize(
        #[inline(always)]
        || task.run::<Narrow<S>>(),
    );
}

#[inline]
fn run_on<S: WideToken>(task: impl LaneTask) {
    S::proof().vectorize(
        #[inline(always)]
        || task.run::<Wide<S>>(),
    );
}

/// An instruction set whose proof of support can be had anywhere, so that `splat` needs no argument for it.
pub(crate) trait Token: Simd {
    const NAME: &str;
    /// Whether [`Real::outlined`](crate::Real::outlined) makes a call.
    const OUTLINES: bool;
    fn proof() -> Self;
}

#[allow(unused_macros)]
macro_rules! token {
    ($simd:ident, $name:literal, outlines = $outlines:literal) => {
        impl Token for fearless_simd::$simd {
            const NAME: &str = $name;
            const OUTLINES: bool = $outlines;

            #[inline(always)]
            #[allow(unsafe_code)]
            fn proof() -> Self {
                // SAFETY: SIMD. Only `InstructionSet` chooses a `Token` for a lane type, and an `InstructionSet`
                // exists only for the target's baseline or a level that was detected. AVX-512 includes AVX2.
                unsafe { Self::assume_supported() }
            }
        }
    };
}

cfg_select! {
    target_arch = "x86_64" => {
        pub(crate) type Baseline = fearless_simd::Sse2;
        token!(Sse2, "sse2", outlines = true);
        token!(Avx2, "avx2", outlines = false);
        token!(Avx512, "avx512", outlines = false);
    }
    target_arch = "aarch64" => {
        pub(crate) type Baseline = fearless_simd::Neon;
        token!(Neon, "neon", outlines = false);
    }
    all(target_arch = "wasm32", target_feature = "simd128") => {
        pub(crate) type Baseline = fearless_simd::WasmSimd128;

        impl Token for Baseline {
            const NAME: &str = "simd128";
            // A call passes its vectors through memory. Inlining makes a frame a fifth faster, and the module 4% larger.
            const OUTLINES: bool = false;

            #[inline(always)]
            fn proof() -> Self {
                Self::assume_supported()
            }
        }
    }
    _ => {
        pub(crate) type Baseline = fearless_simd::Fallback;

        impl Token for Baseline {
            const NAME: &str = "portable";
            const OUTLINES: bool = true;

            fn proof() -> Self {
                Self::new()
            }
        }
    }
}
