//! Maths written once, for one character or a SIMD vector of them.
//!
//! Everything generic here is `#[inline(always)]` and avoids closures: only code inlined into
//! [`InstructionSet::run`] is compiled with that instruction set, and one call left out makes a kernel scalar again.

mod affine;
mod bend_roll;
mod elementary;
mod euler;
mod float_mode;
mod lane;
mod prefetch;
mod quaternion;
mod random;
mod registers;
mod rows;
mod vector;
mod wide;

pub(crate) use affine::Affine;
pub(crate) use bend_roll::{BendRoll, BendRollOrder};
pub(crate) use elementary::angle_of_squares;
pub(crate) use euler::EulerOrder;
pub(crate) use float_mode::with_standard_floats;
pub(crate) use lane::{Lane, Real};
pub(crate) use prefetch::Prefetch;
pub(crate) use quaternion::Q;
#[cfg(any(test, feature = "tools"))]
pub(crate) use random::Random;
pub(crate) use random::{hash, scrambled};
pub(crate) use rows::Rows;
pub(crate) use vector::V3;
pub use wide::InstructionSet;
pub(crate) use wide::{LaneTask, WIDTH, WideRow, wide};
