//! Maths written once, for one float or a SIMD vector of them.
//!
//! Everything generic here is `#[inline(always)]` and avoids closures: only code inlined into
//! [`InstructionSet::run`] is compiled with that instruction set, and one call left out makes a kernel scalar again.

mod affine;
mod bend_roll;
mod elementary;
mod euler;
mod float_mode;
mod instruction_set;
mod integers;
mod lane;
mod prefetch;
mod quaternion;
mod random;
mod registers;
mod rows;
mod scalar;
mod simd;
#[cfg(test)]
mod simd_tests;
mod vector;

pub use affine::Affine;
pub use bend_roll::{BendRoll, BendRollOrder};
pub use elementary::atan2_of_squares;
pub use euler::EulerOrder;
pub use float_mode::with_standard_floats;
pub use instruction_set::{InstructionSet, Lane8Task, LaneTask};
pub use integers::Integers;
pub use lane::{Lane, Lane8, Lane16, Real};
pub use prefetch::{Prefetch, PrefetchRange};
pub use quaternion::Q;
pub use random::{Random, hash, mix64};
pub use rows::{LANES, Row, Rows, WIDTH, WideRow};
pub use vector::V3;
