//! Smooth skinning decomposition (Le and Deng, 2012): the two steps that `decompose` and `helpers` alternate.
//!
//! Each vertex's weights are solved exactly from a Gram matrix. The same pass sums the moments from which bones are
//! then fitted without touching a vertex. A SIMD lane is a frame, and lengths are in radii of the rest mesh.

mod error;
mod pass;
pub mod rigid;
mod samples;
mod simplex;
mod vertex;
mod weights;

pub use error::{SkinError, measure};
pub use pass::{Moments, Pass, Search};
pub use samples::{Bones, Samples, Sphere, Welding};
pub use vertex::Guide;
pub use weights::{MOST_INFLUENCES, Weights};
