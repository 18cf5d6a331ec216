//! The wanted velocity as the data can meet it, and how a search is made to get there.
//!
//! A search compares only the next second. If no clip leads from the playing motion to the wanted one, as from an idle
//! to a walking loop, playing on would win for ever. So poses that do not lead to the goal cost more the longer it has
//! been missed. Once the character is on course, poses that stay so cost less, which spares it needless jumps.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::MapEach;
use kinerig_math::{Real, V3};
use kinerig_solve::steering::{relative_to_yaw, wrap_angle};

use super::library::Pace;
use super::travel::{COURSE_STEP, Gait, MAX_COURSE_TIME, Travel};

/// A gait within this angle of the wanted direction goes that way.
const MAX_BEARING_ERROR: f32 = 0.55;
/// Where two directions are about as near as each other, the one that is more forward is taken.
const FORWARD_PREFERENCE: f32 = 0.15;
/// Within this factor of a gait's speeds, the usual adjustment of the rate is enough.
const COVERED_FACTOR: f32 = 1.1;
/// Another gait must be nearer by this factor to take over, so that a speed between two does not alternate them.
const HYSTERESIS: f32 = 1.15;
/// Below this share of the slowest gait's speed, the goal is to stand.
const MIN_SHARE: f32 = 0.2;
/// A few steps in a direction serve for these multiples of their top speed.
const BRIEF_RANGE: RangeInclusive<f32> = 0.5..=1.3;

/// The times ahead, in seconds, at which a pose may reach the goal, and the share by which it may differ then.
const HORIZONS: [f32; 3] = [0.7, 1.1, 1.5];
const REACH_TOLERANCE: f32 = 0.2;
/// The miss of a pose that stands outside an idle, once the character has had these seconds to finish its stop.
const NOT_IDLE: f32 = 0.1;
const SETTLING_TIME: f32 = 0.9;
/// What a whole miss costs at first, and how much more for each second that the goal has been missed.
const MISS_COST: f32 = 6.0;
const MISS_COST_RATE: f32 = 40.0;
const MAX_MISSED_TIME: f32 = 2.0;

/// The character is on course if its velocity is within this share of the goal's, and its facing within this angle.
const ON_COURSE_SHARE: f32 = 0.4;
const ON_COURSE_ANGLE: f32 = 0.35;
/// A clip keeps it so if its mean velocity is within this share, for these seconds or to its end.
const KEEPING_SHARE: f32 = 0.15;
const KEEPING_TIME: f32 = 0.5;
/// What a pose costs on course if its clip leaves the course at once.
const BREVITY_COST: f32 = 0.8;
/// What a jump costs right after another, and the seconds in which that falls to nothing.
const HASTE_COST: f32 = 0.25;
const HASTE_TIME: f32 = 0.3;
/// A stop with no clip for it waits for up to this many seconds.
const MAX_WAIT: f32 = 1.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Goal {
    /// The velocity to reach at rate 1, to the left of the facing and forward.
    velocity: [f32; 2],
    /// 1 if some gait has that velocity. Otherwise no pose is favoured.
    is_reachable: f32,
    /// It grows with each second in which the playing pose does not lead to the goal, and shrinks when that does.
    missed_time: f32,
    /// 1 while it is too early to stand: a clip is still stopping, or the stride has a better moment for it.
    waits: f32,
    /// 1 while the character goes as it should, and is not asked to turn.
    is_on_course: f32,
    /// 1 if the playing clip also stays so.
    holds_course: f32,
    /// The seconds since the last jump, now and at the last search.
    since_jump: f32,
    searched_since_jump: f32,
    /// For how long it has stood since it was asked to.
    standing_time: f32,
}

fn length([x, z]: [f32; 2]) -> f32 {
    V3::new(x, 0.0, z).length()
}

/// The factor, of 1 or more, between a speed and a gait's nearest.
fn speed_gap(gait: &Gait, speed: f32) -> f32 {
    (gait.speeds[0] / speed).max(speed / gait.speeds[1]).max(1.0)
}

impl Goal {
    /// Aims at the nearest of `gaits` to a velocity, which is in the axes of the wanted facing.
    pub(super) fn aim(&mut self, wanted: [f32; 2], gaits: impl Iterator<Item = Gait> + Clone) -> Pace {
        let speed = length(wanted);
        let serves = |gait: &Gait| gait.is_steady || BRIEF_RANGE.contains(&(speed / gait.speeds[1]));
        let moving = gaits.clone().filter(|gait| !gait.is_idle() && serves(gait));
        let steady = moving.clone().filter(|gait| gait.is_steady);
        let slowest = steady.clone().map(|gait| gait.speeds[0]).reduce(f32::min);
        let last_speed = length(self.velocity);
        self.velocity = wanted;
        self.is_reachable = 0.0;
        if speed <= slowest.map_or(0.05, |slowest| MIN_SHARE * slowest) {
            self.velocity = [0.0; 2];
            self.is_reachable = gaits.into_iter().any(|gait| gait.is_idle()).into();
            return Pace::zeroed();
        }
        let bearing = Real::atan2(wanted[0], wanted[1]);
        let error = |gait: &Gait| wrap_angle(bearing - gait.bearing);
        let is_near = |gait: &Gait, turn: f32| wrap_angle(error(gait) - turn).abs() < MAX_BEARING_ERROR;
        let detour = |gait: &Gait| error(gait).abs() + FORWARD_PREFERENCE * gait.bearing.abs();
        let turn = match steady.clone().min_by(|a, b| detour(a).total_cmp(&detour(b))) {
            Some(nearest) if !moving.clone().any(|gait| is_near(&gait, 0.0)) => error(&nearest),
            _ => 0.0,
        };
        let gap = |gait: &Gait| {
            let was_chosen = speed_gap(gait, last_speed) < COVERED_FACTOR + 0.01;
            speed_gap(gait, speed) / if was_chosen { HYSTERESIS } else { 1.0 }
        };
        let near = steady.filter(|gait| is_near(gait, turn));
        // Single steps are left to the search, which strings them together as well as it can.
        let Some(gait) = near.min_by(|a, b| gap(a).total_cmp(&gap(b))) else { return Pace::zeroed() };
        let is_covered = speed_gap(&gait, speed) < COVERED_FACTOR;
        let own_speed = if is_covered { speed } else { speed.max(gait.speeds[0]).min(gait.speeds[1]) };
        self.velocity = relative_to_yaw(wanted, turn).map_each(|part| part * own_speed / speed);
        self.is_reachable = 1.0;
        Pace { excess: speed / own_speed - 1.0, turn }
    }

    pub(super) fn is_to_stand(&self) -> bool {
        self.velocity == [0.0; 2]
    }

    /// How far from the goal a pose's clip stays, within 0…1.
    fn miss(&self, travel: &Travel, pose: usize) -> f32 {
        if self.is_reachable == 0.0 {
            return 0.0;
        }
        let wanted = length(self.velocity);
        let miss_at = |seconds: f32| {
            let later = travel.later(pose, seconds);
            let velocity = travel.velocities[later];
            let speed = velocity.distance();
            if self.is_to_stand() {
                return (speed / travel.standing_speed() - 1.0).clamp(0.0, 1.0);
            }
            let along = (velocity.x * self.velocity[0] + velocity.z * self.velocity[1]) / wanted;
            let shortfall = 1.0 - along / wanted;
            let excess = 1.0 - wanted / speed.max(wanted);
            (shortfall.max(excess) - REACH_TOLERANCE).clamp(0.0, 1.0)
        };
        let least = HORIZONS.into_iter().map(miss_at).fold(1.0, f32::min);
        let must_idle = self.is_to_stand() && self.standing_time >= SETTLING_TIME;
        if must_idle && !travel.is_idle(pose) { least.max(NOT_IDLE) } else { least }
    }

    fn is_near(&self, [x, z]: [f32; 2], share: f32) -> bool {
        length([x - self.velocity[0], z - self.velocity[1]]) < share * length(self.velocity)
    }

    /// For how long a pose's clip goes on at the goal's velocity, if it has that.
    fn seconds_on_course(&self, travel: &Travel, pose: usize) -> Option<f32> {
        let course = travel.courses[pose];
        let fits = if self.is_to_stand() { travel.is_idle(pose) } else { self.is_near(course.velocity, KEEPING_SHARE) };
        fits.then_some(course.seconds)
    }

    /// A first search has no pose to go on from, so only poses that lead to the goal will do.
    pub(super) fn begin(&mut self) {
        *self = Self {
            velocity: self.velocity,
            is_reachable: self.is_reachable,
            missed_time: 0.5,
            standing_time: SETTLING_TIME,
            ..Self::zeroed()
        };
    }

    /// Takes stock before a search, after a pose's clip has played for `elapsed` more seconds. `spreads` says for each
    /// pose how far its feet are from where they stand, and `yaw` is the turn that is still to make.
    pub(super) fn follow(&mut self, travel: &Travel, pose: usize, spreads: &[f32], yaw: f32, elapsed: f32) {
        self.searched_since_jump = self.since_jump;
        self.standing_time = match self.is_to_stand() {
            true => (self.standing_time + elapsed * f32::from(travel.stands(pose))).min(SETTLING_TIME),
            false => 0.0,
        };
        let miss = self.miss(travel, pose);
        let is_stopping = self.is_to_stand() && miss <= NOT_IDLE && !travel.stands(pose);
        if !is_stopping {
            let change = if miss > 0.0 { elapsed } else { -elapsed };
            self.missed_time = (self.missed_time + change).clamp(0.0, MAX_MISSED_TIME);
        }

        let velocity = travel.velocities[pose];
        let has_velocity = match self.is_to_stand() {
            true => travel.is_idle(pose),
            false => self.is_near([velocity.x, velocity.z], ON_COURSE_SHARE),
        };
        let is_on_course = self.is_reachable != 0.0 && has_velocity && yaw.abs() < ON_COURSE_ANGLE;
        let needed = travel.remaining(pose).min(KEEPING_TIME) - 1.01 * COURSE_STEP;
        let keeps = self.seconds_on_course(travel, pose).is_some_and(|seconds| seconds >= needed);
        self.is_on_course = is_on_course.into();
        self.holds_course = (is_on_course && keeps).into();

        // A stop with no clip for it looks like a last step if it starts just before the feet pass each other.
        let least_within = |thirtieths: usize| {
            (0..=thirtieths).map(|step| spreads[travel.later(pose, step as f32 / 30.0)]).fold(f32::MAX, f32::min)
        };
        let may_wait = velocity.distance() > 2.0 * travel.standing_speed() && self.missed_time < MAX_WAIT;
        let is_mid_step = may_wait && least_within(5) > least_within(18) + 0.03 * travel.size;
        self.waits = (is_stopping || is_mid_step).into();
    }

    pub(super) fn is_on_course(&self) -> bool {
        self.is_on_course != 0.0
    }

    pub(super) fn holds_course(&self) -> bool {
        self.holds_course != 0.0
    }

    pub(super) fn note_jump(&mut self) {
        self.since_jump = 0.0;
    }

    pub(super) fn advance(&mut self, dt: f32) {
        self.since_jump = (self.since_jump + dt).min(HASTE_TIME);
    }

    /// Whether a pose stands, and it is not yet the moment to stop.
    pub(super) fn bars(&self, travel: &Travel, pose: usize) -> bool {
        self.waits != 0.0 && self.is_to_stand() && travel.stands(pose)
    }

    /// What a pose costs for not leading to the goal, or for soon leaving it. It is never negative.
    pub(super) fn bias(&self, travel: &Travel, pose: usize) -> f32 {
        let missing = (MISS_COST + MISS_COST_RATE * self.missed_time.max(0.0)) * self.miss(travel, pose);
        let arrives = self.is_to_stand() && travel.is_idle(pose);
        if !self.is_on_course() && !arrives {
            return missing;
        }
        let seconds = self.seconds_on_course(travel, pose).unwrap_or(0.0);
        missing + BREVITY_COST * (1.0 - seconds / MAX_COURSE_TIME).max(0.0)
    }

    /// What any jump costs while the last one has hardly begun to blend.
    pub(super) fn haste_bias(&self) -> f32 {
        HASTE_COST * (1.0 - self.searched_since_jump / HASTE_TIME).clamp(0.0, 1.0)
    }
}
