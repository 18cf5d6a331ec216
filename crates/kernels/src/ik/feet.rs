//! The body's part of `foot-ik`: its speed, its tilt on a slope, and the height of the hips.

use kinerig_math::{Affine, Q, V3};
use kinerig_runtime::executor::{Bool, Float, Matrix, Quat, Vec3, kernel, record};
use kinerig_solve::ik::hips::{Hips, Lift};
use kinerig_solve::ik::{horizontal_part, upward};

use super::common::Spring;
use super::leg::{LegFrameSlots, LegPoseSlots};
use super::terrain::PlaneSlots;

record! {
    pub struct HipsSlots for Hips { goal: Vec3, spring: Spring, sunk: Float }
    pub struct LiftSlots for Lift { lowest: Float, highest: Float, coming: Float, most: Float }
}

kernel! {
    /// How far a point has moved over the ground in this frame.
    pub fn step_over_ground(from: Vec3, to: Vec3, frame: LegFrameSlots) -> Vec3 { frame.step(from, to) }
    /// Widens a radius around `centre` to include one more hip, and at least half of its leg's length.
    pub fn grow_stance_radius(so_far: Float, hip: Vec3, centre: Vec3, size: Float) -> Float {
        so_far.max(horizontal_part(hip - centre).length()).max(size * 0.5)
    }
    /// Scales a tilt by one share along the body, which faces `forward`, and by another across it.
    pub fn scale_tilt(tilt: Quat, forward: Vec3, shares: (Float, Float)) -> Quat {
        let (along, across) = shares;
        let turn = tilt.expmap();
        let roll = forward * turn.dot(forward);
        Q::from_expmap((turn - roll) * along + roll * across)
    }
    /// The matrix that tilts model space about the point of its floor that is under `centre`.
    pub fn tilt_matrix(centre: Vec3, tilt: Quat) -> Matrix {
        Affine::rigid(horizontal_part(centre) - tilt.rotate(horizontal_part(centre)), tilt)
    }
    /// Updates the bounds on the hips' lift with one more leg, whose hip is moved by `hip_offset` and whose ankle goes
    /// to `ankle`, over the point `ground`. The hips anticipate its `descent`.
    pub fn add_leg_to_lift(
        so_far: LiftSlots, floor: PlaneSlots, leg: LegPoseSlots, hip_offset: Vec3, foot: (Vec3, Vec3, Float),
        softness: Float
    ) -> LiftSlots {
        let (ground, ankle, descent) = foot;
        let risen = ground.y - floor.height_at(ground);
        so_far.with_leg((risen, descent), leg.hip + hip_offset, ankle, leg.usable_length(softness))
    }
    /// Advances the spring by which the hips follow the height of the ground.
    pub fn update_hips(
        last: HipsSlots, ground: (PlaneSlots, Vec3, Vec3), lift: LiftSlots, half_life: Float, frame: LegFrameSlots
    ) -> HipsSlots {
        let (floor, centre, slope) = ground;
        last.next((V3 { y: floor.height_at(centre), ..centre }, slope), lift, half_life, frame)
    }
    /// How far the hips rise: as a height in the world, and as an offset in model space. `last` and the third result
    /// are how far the feet hold them down.
    pub fn hip_lift(
        last: Float, hips: HipsSlots, lift: LiftSlots, root: Matrix, frame: LegFrameSlots
    ) -> (Float, Vec3, Float) {
        let (lift, held) = hips.lift(lift, last, frame);
        (lift, root.inverse_vector(upward(lift)), held)
    }
    pub fn is_planted(contact: Float) -> Bool { contact.above(0.5) }
}
