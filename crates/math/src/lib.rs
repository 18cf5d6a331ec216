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
mod scalar;
mod vector;
mod wide;

pub use affine::Affine;
pub use bend_roll::{BendRoll, BendRollOrder};
pub use elementary::atan2_of_squares;
pub use euler::EulerOrder;
pub use float_mode::with_standard_floats;
pub use lane::{Lane, Real};
pub use prefetch::Prefetch;
pub use quaternion::Q;
pub use random::{Random, hash, mix64};
pub use rows::{Rows, WIDTH, WideRow};
pub use vector::V3;
pub use wide::{InstructionSet, LaneTask};
