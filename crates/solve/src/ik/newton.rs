//! Damped least squares for the last of a chain's error, with each limited joint kept within its limits.

use kinerig_math::{Affine, Lane, Q, Rows, V3};

use super::chain::{Chain, DOF_ROWS, Link, base};
use super::ramp;

/// How often the degrees of freedom that are near a limit are weighted again.
const ROUNDS: usize = 4;
/// The damping for each joint and each unit of error.
const DAMPING: f32 = 0.05;

/// `matrix + weight · v · vᵀ`
#[inline(always)]
fn plus_outer<L: Lane>(matrix: Affine<L>, v: V3<L>, weight: L) -> Affine<L> {
    let w = v * weight;
    Affine { x: matrix.x + w * v.x, y: matrix.y + w * v.y, z: matrix.z + w * v.z, ..matrix }
}

#[inline(always)]
fn plus_diagonal<L: Lane>(mut matrix: Affine<L>, x: L) -> Affine<L> {
    matrix.x.x = matrix.x.x + x;
    matrix.y.y = matrix.y.y + x;
    matrix.z.z = matrix.z.z + x;
    matrix
}

impl Chain {
    /// Iterates each lane that `is_active` until its tip is within `tolerance`, or, with `stops_on_stall`, until its error no
    /// longer falls.
    #[inline(always)]
    pub(super) fn refine<L: Lane>(
        &self,
        rows: &mut Rows<'_, L>,
        (target, tolerance): (V3<L>, L),
        mut is_active: L::Mask,
        stops_on_stall: bool,
    ) {
        let rounds = if self.bounds.iter().any(Option::is_some) { ROUNDS } else { 1 };
        let mut last = L::splat(f32::MAX);
        let mut damping_scale = L::splat(1.0);
        for _ in 0..self.iterations {
            let error = target - self.tip(rows);
            let size = error.length();
            let error_ratio = error.length() / last;
            is_active =
                is_active & tolerance.lt(size) & error_ratio.below(if stops_on_stall { 0.997 } else { f32::MAX });
            if L::all(!is_active) {
                break;
            }
            // Damping in proportion to the error fades as the tip arrives. It grows while little is gained, or a chain
            // that cannot arrive would swing about its nearest pose.
            damping_scale = (damping_scale * (ramp(error_ratio, L::splat(0.85), L::splat(1.0)) * 1.8 + 0.7))
                .clamp(L::splat(1.0), L::splat(if stops_on_stall { 1.0 } else { 8.0 }));
            last = size;
            let zero = V3::splat(V3::ZERO);
            let damping = size * damping_scale * (DAMPING * (self.bounds.len() + 1) as f32);
            let damping = plus_diagonal(Affine { x: zero, y: zero, z: zero, origin: zero }, damping + 1e-7);
            let free = self.build_jacobian(rows, damping);
            let mut pull = error;
            for _ in 0..rounds {
                pull = self.add_limited_joints(rows, free, pull).inverse_vector(error);
            }
            self.apply_step(rows, pull, is_active);
        }
    }

    /// Stores the Jacobian and the free range of each limited joint, and adds `J·Jᵀ` of the other joints to `matrix`.
    #[inline(always)]
    fn build_jacobian<L: Lane>(&self, rows: &mut Rows<'_, L>, mut matrix: Affine<L>) -> Affine<L> {
        let tip = self.tip(rows);
        let mut parent = Q::identity();
        for (index, bounds) in self.bounds.iter().enumerate() {
            let link = self.link(index);
            let arm = tip - self.start_of(rows, index);
            let chain_rotation = link.rotation(rows, Link::CHAIN_ROTATION);
            if let Some(bounds) = bounds {
                let tangents = bounds.measure(link.rotation(rows, Link::LOCAL));
                let [_, first, second] = bounds.directions(tangents);
                let bend = V3 { x: L::splat(0.0), ..tangents };
                let neutral = parent * Q::splat(bounds.neutral);
                let rate = L::splat(1.0) / first.length();
                let axes = [
                    chain_rotation.rotate(V3::splat(bounds.frame.rotate(V3::new(1.0, 0.0, 0.0)))),
                    neutral.rotate((first + bend.cross(first)) * rate),
                    neutral.rotate((second + bend.cross(second)) * rate),
                ];
                let [back, forth] = bounds.free_angles(tangents, [V3::splat(bounds.low), V3::splat(bounds.high)]);
                let back = back.to_array();
                let forth = forth.to_array();
                for dof in 0..3 {
                    let field = Link::SCRATCH + DOF_ROWS * dof as u32;
                    link.set_vector(rows, field, axes[dof].cross(arm));
                    link.set_vector(rows, field + 3, V3::new(back[dof], forth[dof], L::splat(0.0)));
                }
            } else {
                matrix = plus_outer(plus_diagonal(matrix, arm.dot(arm)), arm, L::splat(-1.0));
            }
            parent = chain_rotation;
        }
        matrix
    }

    /// Adds each limited degree of freedom to `matrix`, weighted by the fraction of its response to `pull` that its
    /// limits allow.
    #[inline(always)]
    fn add_limited_joints<L: Lane>(&self, rows: &Rows<'_, L>, mut matrix: Affine<L>, pull: V3<L>) -> Affine<L> {
        for index in (0..self.bounds.len()).filter(|&index| self.bounds[index].is_some()) {
            for dof in 0..3 {
                let (effect, wanted, allowed) = dof_response(rows, self.link(index), dof, pull);
                let weight = L::select(wanted.abs().above(1e-20), allowed / wanted, L::splat(0.0));
                matrix = plus_outer(matrix, effect, weight);
            }
        }
        matrix
    }

    #[inline(always)]
    fn apply_step<L: Lane>(&self, rows: &mut Rows<'_, L>, pull: V3<L>, is_active: L::Mask) {
        let tip = self.tip(rows);
        let mut above = base();
        let mut start = V3::splat(V3::ZERO);
        for (index, bounds) in self.bounds.iter().enumerate() {
            let link = self.link(index);
            let local = link.rotation(rows, Link::LOCAL);
            let next = if let Some(bounds) = bounds {
                let mut tangents = bounds.measure(local);
                let directions = bounds.directions(tangents);
                for (dof, change) in directions.into_iter().enumerate() {
                    tangents = tangents + change * dof_response(rows, link, dof, pull).2;
                }
                bounds.rotation(bounds.clamp(tangents))
            } else {
                let turn = link.rotation(rows, Link::CHAIN_ROTATION).conjugate().rotate((tip - start).cross(pull));
                (local * Q::new(turn, L::splat(2.0))).normalized()
            };
            start = link.vector(rows, Link::END);
            above = link.set_local(rows, above, Q::select(is_active, next, local));
        }
    }
}

/// A degree of freedom's effect on the tip, the radians that `pull` asks of it, and those that its limits allow.
#[inline(always)]
fn dof_response<L: Lane>(rows: &Rows<'_, L>, link: Link, dof: usize, pull: V3<L>) -> (V3<L>, L, L) {
    let field = Link::SCRATCH + DOF_ROWS * dof as u32;
    let effect = link.vector(rows, field);
    let free_range = link.vector(rows, field + 3);
    let wanted = effect.dot(pull);
    (effect, wanted, wanted.clamp(free_range.x, free_range.y))
}
