//! Training small networks, with the same bits on every machine.

mod matrix;
mod net;

pub(super) use matrix::Matrix;
pub(super) use net::{Gradients, Net, Ready};
