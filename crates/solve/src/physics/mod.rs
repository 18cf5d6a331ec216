//! Position-based dynamics on bones, with a lane for each character, or for each chain of one.
//!
//! The solvers work in model space, so they are as precise far from the origin as near it. At the start of a frame they
//! transform their stored state into that frame's model space by the root delta. This is how the character's motion
//! causes inertia.

pub mod collider;
pub mod oscillator;
pub mod ragdoll;
pub mod shape;
pub mod strands;
pub mod substeps;
pub mod table;
pub mod trail;

use kinerig_math::{Lane, Lane8, Q, Real, Row, V3};

/// A simulation that runs on a block of rows. Its operator writes the inputs there and reads the results back.
pub trait Solver: Sized + Send + Sync + 'static {
    /// Whether [`Solver::spread`] gives anything.
    const CAN_SPREAD: bool = false;

    /// The number of rows in the solver's block.
    fn rows(&self) -> usize;

    /// Simulates one frame. Rows that the operator did not write may hold any value on entry.
    fn solve<L: Lane8>(&self, rows: &mut [Row]);

    /// The same simulation of one character, with its parts in the lanes.
    fn spread(&self) -> Option<SpreadSolver<Self>> {
        None
    }
}

pub struct SpreadSolver<S> {
    pub solver: S,
    /// For each input and result row of the original, its new row and a bit for each lane that must be given it. The
    /// lowest of those lanes has the result.
    pub places: Vec<Option<(u32, u8)>>,
}

/// The rigid transform from the last frame's model space to this frame's.
#[derive(Clone, Copy)]
pub struct RootDelta<R> {
    pub rotation: Q<R>,
    pub translation: V3<R>,
}

/// Whether a mask is set in any lane. Work that is skipped when this is false must, when it does run, change nothing in
/// the lanes outside the mask.
#[inline(always)]
fn any<L: Lane>(mask: L::Mask) -> bool {
    L::mask_bits(mask) != 0
}

#[inline(always)]
fn no_lanes<R: Real>() -> R::Mask {
    R::splat(0.0).above(0.0)
}

#[inline(always)]
fn zero<R: Real>() -> V3<R> {
    V3::splat(V3::ZERO)
}

#[inline(always)]
fn saturate<R: Real>(x: R) -> R {
    x.clamp(R::splat(0.0), R::splat(1.0))
}

/// `x`, or 0 if `x` is negative or NaN.
#[inline(always)]
fn non_negative<R: Real>(x: R) -> R {
    x.max(R::splat(0.0))
}

/// A vector's unit direction and its length. A zero vector gives a zero direction.
#[inline(always)]
fn direction_and_length<R: Real>(v: V3<R>) -> (V3<R>, R) {
    let length = v.length();
    (v * (R::splat(1.0) / length.max(R::splat(1e-12))), length)
}

/// The shortest rotation between two unit vectors, or the identity if either is zero.
#[inline(always)]
pub fn swing<L: Lane>(from: V3<L>, to: V3<L>) -> Q<L> {
    let sum = from + to;
    let axis = from.cross(sum);
    let w = sum.dot(sum) * 0.5;
    let is_well_defined = w.above(1e-9);
    let arc = Q::new(axis, w).scaled(L::splat(1.0) / (axis.dot(axis) + w * w).sqrt());
    if L::all(is_well_defined) {
        return arc;
    }
    let half_turn = Q::select(from.dot(from).above(0.5), Q::new(from.perpendicular(), L::splat(0.0)), Q::identity());
    Q::select(is_well_defined, arc, half_turn)
}

/// An origin for a simulation around a point, which keeps its numbers small and so precise.
#[inline(always)]
fn origin_near<R: Real>(point: V3<R>) -> V3<R> {
    V3::new(nearest_on_grid(point.x), nearest_on_grid(point.y), nearest_on_grid(point.z))
}

/// It is never −0, so subtracting it changes no bit near the model's origin.
#[inline(always)]
fn nearest_on_grid<R: Real>(x: R) -> R {
    /// In metres. It is a power of two, so moving between origins is exact.
    const GRID: f32 = 16.0;
    R::select(x.abs().below(1e9), (x * (1.0 / GRID)).round_ties_even() * GRID + 0.0, R::splat(0.0))
}
