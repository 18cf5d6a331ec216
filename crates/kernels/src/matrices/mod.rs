//! Model and skinning matrices from local poses.
//!
//! A crowd has a character in each lane. One character has a joint in each lane for its local matrices, and then
//! multiplies two columns at a time. Both take the same products and sums in the same order.

mod crowd;
mod one;

use kinerig_anim::Transform;
use kinerig_math::{Affine, LANES, Lane8, Q, V3};

pub use crowd::matrices_of_crowd;
pub use one::{matrices_of_one, skin};

/// How a matrix lies in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// 4×4, column by column.
    Columns,
    /// 3×4, row by row.
    Rows,
}

impl Layout {
    fn floats(self) -> usize {
        if self == Self::Columns { 16 } else { 12 }
    }
}

/// Each lane's `T · R · S`. A rotation can have any length, and one whose length is of no use counts as none.
#[inline(always)]
fn local_matrices<L: Lane8>(locals: [&Transform; LANES]) -> Affine<L> {
    let [x, y, z, _] = gather::<L>(locals, 0);
    Affine::from_scaled_rotation(V3::new(x, y, z), Q::from_array(gather::<L>(locals, 3))).scaled(scales(locals))
}

#[inline(always)]
fn scales<L: Lane8>(locals: [&Transform; LANES]) -> V3<L> {
    let [_, x, y, z] = gather::<L>(locals, 6);
    V3::new(x, y, z)
}

#[inline(always)]
fn gather<L: Lane8>(locals: [&Transform; LANES], first: usize) -> [L; 4] {
    let mut quads = [[0.0; 4]; LANES];
    for (lane, local) in locals.into_iter().enumerate() {
        quads[L::quad_of(lane)].copy_from_slice(&local.0[first..first + 4]);
    }
    L::from_quads(&quads)
}
