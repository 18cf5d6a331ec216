//! Smooth skinning decomposition (Le and Deng, 2012): the two steps that `decompose` and `helpers` alternate.
//!
//! Each vertex's weights are solved exactly from a Gram matrix. The same pass sums the moments from which bones are
//! then fitted without touching a vertex. A SIMD lane is a frame, and lengths are in radii of the rest mesh.

mod error;
pub mod helper;
mod pass;
pub mod rigid;
mod samples;
mod simplex;
mod vertex;
mod weights;

pub use error::{SkinError, measure_error};
pub use pass::{BoneSearch, Moments, WeightPass};
pub use samples::{Bones, Samples, Sphere, Welding};
pub use vertex::WeightPrior;
pub use weights::{MAX_INFLUENCES, Weights};
