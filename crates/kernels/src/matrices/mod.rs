//! Model and skinning matrices from local poses.
//!
//! A crowd has a character in each lane. One character has a joint in each lane for its local matrices, and then
//! multiplies two columns at a time. Both take the same products and sums in the same order.

mod crowd;
mod one;

use kinerig_anim::Transform;
use kinerig_math::{Affine, LANES, Lane8, Q, Row, V3};
use kinerig_runtime::palette::Factor;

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

#[inline(always)]
fn load_factor<L: Lane8>([a, b, c, d, e, f]: &Factor) -> [L; 6] {
    [L::load(a), L::load(b), L::load(c), L::load(d), L::load(e), L::load(f)]
}

/// The first two columns of a product, and the last two. Its left side is four floats of each column: those of one
/// matrix, or one element of four.
#[inline(always)]
fn product_of_halves<L: Lane8>([x, y, z, origin]: [&[f32; 4]; 4], [a, b, c, d, e, f]: [L; 6]) -> [L; 2] {
    let x = L::load(&bytemuck::cast::<_, Row>([*x, *x]));
    let y = L::load(&bytemuck::cast::<_, Row>([*y, *y]));
    let z = L::load(&bytemuck::cast::<_, Row>([*z, *z]));
    // Adding −0 changes no bit.
    let origin = L::load(&bytemuck::cast::<_, Row>([[-0.0; 4], *origin]));
    [x * a + y * b + z * c, x * d + y * e + z * f + origin]
}
