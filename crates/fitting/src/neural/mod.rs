//! Training small networks, with the same bits on every machine.

mod matrix;
mod net;

pub use matrix::Matrix;
pub use net::{Gradients, Net, PreparedNet};
