//! Position-based dynamics on bones, for one character or a lane of them.
//!
//! The solvers work in model space, so they are as precise far from the origin as near it. At the start of a frame
//! they carry what they remember into that frame's model space, which is how they feel the character move.

pub mod oscillator;
pub mod ragdoll;
pub mod shape;
pub mod strands;
pub mod substeps;
pub mod table;
pub mod trail;

use kinerig_math::{Lane, Q, Real, V3};

/// Work on a block of rows, which its operator fills in and reads back.
pub trait Solver: Send + Sync + 'static {
    /// How many rows it takes.
    fn rows(&self) -> usize;

    /// Rows that the operator did not fill in hold anything.
    fn solve<L: Lane>(&self, rows: &mut [L::Row]);
}

/// From the last frame's model space to this one's.
#[derive(Clone, Copy)]
pub struct RootDelta<R> {
    pub turn: Q<R>,
    pub shift: V3<R>,
}

/// Whether a mask is set in any lane. Work that this skips must leave the other lanes as they are.
#[inline(always)]
fn any<L: Lane>(mask: L::Mask) -> bool {
    L::mask_bits(mask) != 0
}

#[inline(always)]
fn never<R: Real>() -> R::Mask {
    R::splat(0.0).above(0.0)
}

#[inline(always)]
fn zero<R: Real>() -> V3<R> {
    V3::splat(V3::ZERO)
}

#[inline(always)]
fn saturated<R: Real>(x: R) -> R {
    x.clamp(R::splat(0.0), R::splat(1.0))
}

/// `x`, or 0 if that is less or is no number.
#[inline(always)]
fn positive<R: Real>(x: R) -> R {
    x.max(R::splat(0.0))
}

/// A vector's direction and length. With no length it has no direction.
#[inline(always)]
fn split<R: Real>(v: V3<R>) -> (V3<R>, R) {
    let length = v.length();
    (v * (R::splat(1.0) / length.max(R::splat(1e-12))), length)
}

/// The shortest rotation between two unit vectors, or none if either is zero.
#[inline(always)]
pub fn swing<L: Lane>(from: V3<L>, to: V3<L>) -> Q<L> {
    let sum = from + to;
    let axis = from.cross(sum);
    let w = sum.dot(sum) * 0.5;
    let is_usual = w.above(1e-9);
    let arc = Q::new(axis, w).scaled(L::splat(1.0) / (axis.dot(axis) + w * w).sqrt());
    if L::all(is_usual) {
        return arc;
    }
    let half_turn = Q::select(from.dot(from).above(0.5), Q::new(from.perpendicular(), L::splat(0.0)), Q::identity());
    Q::select(is_usual, arc, half_turn)
}
