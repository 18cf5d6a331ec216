//! The kernels of Kinerig's operators: the code that a frame runs, compiled once for each instruction set.
//!
//! They have a crate of their own because they are slow to build, and the compiler above them changes more often. A
//! module here has the path of the operator that uses it in `kinerig_compiler::operators`.

pub mod algebra;
pub mod blender;
pub mod face;
pub mod host_call;
pub mod ik;
pub mod matrices;
pub mod motion;
pub mod physics;
pub mod pose;
pub mod rig;

pub use host_call::{Operator, OperatorFrame};
