//! Kernels for: Feet on the ground, and the hips over them.

use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::hips::{Hips, Lift};
use kinerig_solve::ik::{level, upward};

use super::common::Spring;
use super::leg::PaceSlots;
use super::terrain::PlaneSlots;

record! {
    pub struct HipsSlots for Hips { goal: Vec3, spring: Spring, sunk: Float }
    pub struct LiftSlots for Lift { lowest: Float, highest: Float, most: Float }
}

kernel! {
    /// Where the body is, and its speed over the ground.
    pub fn tracked(last: (Vec3, Float), centre: Vec3, pace: PaceSlots) -> (Vec3, Float) {
        let speed = level(centre - last.0 - pace.carried).length() / pace.dt * pace.has_started;
        (centre, L::select(pace.dt.above(0.0), speed, last.1))
    }
    pub fn radius(so_far: Float, hip: Vec3, centre: Vec3, size: Float) -> Float {
        so_far.max(level(hip - centre).length()).max(size * 0.5)
    }
    pub fn partly(tilt: Quat, along: Float, across: Float) -> Quat {
        Q::from_expmap(tilt.expmap().times(V3::new(along, along, across)))
    }
    /// Model space, tilted about the point of its floor that is under `centre`.
    pub fn tilted(centre: Vec3, tilt: Quat) -> Matrix { Affine::rigid(level(centre) - tilt.rotate(level(centre)), tilt) }
    /// The leg's length that the hips leave it, which is never less than the pose has.
    pub fn spared(hip: Vec3, ankle: Vec3, size: Float, softness: Float) -> Float {
        (ankle - hip).length().max(size - size * softness)
    }
    pub fn with_leg(so_far: LiftSlots, floor: PlaneSlots, ground: Vec3, hip: Vec3, ankle: Vec3, reach: Float) -> LiftSlots {
        so_far.with_leg(ground.y - floor.height_at(ground), hip, ankle, reach)
    }
    pub fn followed(last: HipsSlots, at: (PlaneSlots, Vec3, Vec3), lift: LiftSlots, half_life: Float, pace: PaceSlots) -> HipsSlots {
        let (floor, centre, slope) = at;
        last.next((V3 { y: floor.height_at(centre), ..centre }, slope), lift, half_life, pace)
    }
    /// The lift, and the same in model space.
    pub fn lifted(hips: HipsSlots, lift: LiftSlots, size: Float, root: Matrix) -> (Float, Vec3) {
        let lift = hips.lift(lift, size);
        (lift, root.inverse_vector(upward(lift)))
    }
    pub fn is_planted(share: Float) -> Bool { share.above(0.5) }
}
