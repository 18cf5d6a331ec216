//! The offset that holds a planted foot still in the world.
//!
//! The lock has a weight, and is not a switch: it cancels that fraction of the foot's motion, and the offset springs
//! back for the rest of the time step. So no single frame decides anything, and the frame rate hardly matters.
//!
//! It never lowers the hips. Where the leg cannot reach, a foot in a gait lifts early, and a standing one takes a step.

use kinerig_math::{Real, V3};

use super::clamp_length;
use super::leg_reach::LegPose;
use crate::spring::{CriticallyDampedSpring, stiffness};

/// A body stands once all its feet have been planted for this many seconds, which is longer than in any gait.
const STANDING_TIME: f32 = 0.25;
/// A step lasts this many half-lives of the release.
const STEP_HALF_LIVES: f32 = 6.6;
/// A foot catches up more gently in a step, which starts from rest, than in a swing.
const STEP_PACE: f32 = 0.6;
/// How high a foot is lifted in a step, in legs.
const STEP_HEIGHT: f32 = 0.06;

#[derive(Clone, Copy)]
pub struct LockSettings<R> {
    /// The offset at which a standing foot takes a step, and the greatest that any foot has.
    pub step_distance: R,
    pub max_distance: R,
    /// The middle of the body.
    pub centre: V3<R>,
    /// That of the spring on which a foot that is let go catches up.
    pub half_life: R,
}

/// What the legs of one body share, so that they step only while it stands, and one at a time.
#[derive(Clone, Copy)]
pub struct Stance<R> {
    /// For how many seconds all feet have been planted.
    pub time: R,
    /// Above 0 while a foot takes a step.
    pub stepping: R,
}

impl<R: Real> Stance<R> {
    /// The stance `dt` later, before any leg is counted.
    #[inline(always)]
    pub fn advanced(self, dt: R) -> Self {
        Self { time: (self.time + dt).min(R::splat(1.0)), stepping: R::splat(0.0) }
    }

    #[inline(always)]
    pub fn with_leg(self, planted: R, step_phase: R) -> Self {
        Self { time: R::select(planted.above(0.5), self.time, R::splat(0.0)), stepping: self.stepping.max(step_phase) }
    }
}

#[derive(Clone, Copy)]
pub struct Lock<R> {
    /// From where the pose puts the foot to where it is shown.
    pub spring: CriticallyDampedSpring<R>,
    /// How much of a step has passed, within 0…1; 0 if it takes none.
    pub step_phase: R,
    /// The share of the foot's motion that it cancelled in the last frame, and the velocity of that motion.
    pub hold: R,
    pub toe_velocity: V3<R>,
}

impl<R: Real> Lock<R> {
    /// Cancels the share `planted` of the toe's `step` over the ground, as far as the posed `leg` can follow.
    #[inline(always)]
    pub fn next(
        self,
        (step, planted): (V3<R>, R),
        leg: LegPose<R>,
        stance: Stance<R>,
        settings: LockSettings<R>,
        dt: R,
    ) -> Self {
        let zero = R::splat(0.0);
        let one = R::splat(1.0);
        let time_advances = dt.above(0.0);
        let held = self.spring.offset - step;
        let overreach = leg.overreach(held);

        // The foot on the side that the body goes to steps first, so that the legs do not cross.
        let trails = held.dot(leg.hip - settings.centre).above(0.0);
        let step_distance = R::select(trails, settings.step_distance * 1.1, settings.step_distance);
        let is_left_behind = overreach.above(0.0) | step_distance.min(settings.max_distance).lt(held.length());
        let may_step = stance.time.above(STANDING_TIME) & !stance.stepping.above(0.0) & planted.above(0.5);
        let progress = dt / (settings.half_life * STEP_HALF_LIVES).max(R::splat(0.1));
        let step_phase =
            R::select(self.step_phase.above(0.0) | (is_left_behind & may_step), self.step_phase + progress, zero);
        let step_phase = R::select(step_phase.below(1.0), step_phase, zero);
        let hold = planted * (one - step_arch(step_phase)) * (one - leg.letting_go(overreach));
        let hold = R::select(time_advances, hold, self.hold);

        // What is let go starts from rest in the world, so that the foot's velocity does not jump.
        let let_go = (self.hold - hold).max(zero);
        let kept = ((one - hold) / (one - self.hold).max(R::splat(1e-3))).min(one);
        let velocity = self.spring.velocity * kept - self.toe_velocity * let_go;
        let held = CriticallyDampedSpring { offset: self.spring.offset - step * hold, velocity };
        let pace = R::select(step_phase.above(0.0), R::splat(STEP_PACE), one);
        let spring = held.next(V3::splat(V3::ZERO), stiffness(settings.half_life), (dt - dt * hold) * pace);
        let offset = V3::select(hold.above(0.9999), held.offset, spring.offset);
        let max_speed = leg.size * 50.0;
        Self {
            spring: CriticallyDampedSpring {
                offset: clamp_length(offset, settings.max_distance),
                velocity: clamp_length(spring.velocity, max_speed),
            },
            step_phase,
            hold,
            toe_velocity: clamp_length(V3::select(time_advances, step * (one / dt), self.toe_velocity), max_speed),
        }
    }
}

/// How far a foot is off the ground at this phase of a step, within 0…1.
#[inline(always)]
fn step_arch<R: Real>(phase: R) -> R {
    let parabola = phase * (R::splat(1.0) - phase) * 4.0;
    // A straight knee bends by the square root of the lift, and with the cube even that starts from rest.
    parabola * parabola * parabola
}

/// How far a foot is lifted at this phase of a step. `size` is the leg's length.
#[inline(always)]
pub fn step_height<R: Real>(phase: R, size: R, step_distance: R) -> R {
    step_arch(phase) * (size * STEP_HEIGHT).min(step_distance * 0.4).max(R::splat(0.0))
}
