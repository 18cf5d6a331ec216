//! The playback rate and the turn of the root that make up for what the data lacks.

use kinerig_anim::MapEach;
use kinerig_math::Real;
use kinerig_playback::RootMotionDelta;
use kinerig_solve::spring::lag_fraction;
use kinerig_solve::steering::{SimulationState, wrap_angle};

use super::library::Outlook;
use super::trajectory::Trajectory;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;

/// The rates that a viewer does not notice, and those that are used for a speed which no clip has.
const USUAL_RATES: [f32; 2] = [0.85, 1.15];
const UTMOST_RATES: [f32; 2] = [0.25, 3.0];
/// The rate follows slowly, to keep the shape of a start or a turn. It is quicker to cancel the drift of a steady stride.
const RATE_HALF_LIFE: f32 = 0.25;
const DRIFT_HALF_LIFE: f32 = 0.085;
/// In metres a second.
pub(super) const MIN_STRIDE_SPEED: f32 = 0.3;
/// The fraction of its facing error by which the root turns in a second.
const TURN_GAIN: f32 = 4.0;
/// The turn in a metre, and in a second, that a viewer does not notice.
const USUAL_TURN: f32 = 30.0 * std::f32::consts::PI / 180.0;
const USUAL_TURN_RATE: f32 = 1.5;
/// If the playing clip falls short of the wanted facing by more than this angle, the root makes the turn, at up to this
/// rate.
const MAX_TURN_SHORTFALL: f32 = 0.35;
const UTMOST_TURN_RATE: f32 = 3.0;

/// The limits that the rig sets. Where it sets none, they follow from what the data covers.
pub(super) struct Adjustment {
    rates: [Option<f32>; 2],
    turn: Option<f32>,
}

impl Adjustment {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>) -> Self {
        let optional = |name| item.has(name).then(|| non_negative(cx, item, name));
        let rates = ["min-rate", "max-rate"].map_each(optional);
        let is_within =
            |rate: Option<f32>, least: f32, most: f32| rate.is_none_or(|rate| least <= rate && rate <= most);
        if !(is_within(rates[0], 0.1, 1.0) && is_within(rates[1], 1.0, 10.0)) {
            cx.read.report(item.element.error("`min-rate` must lie within 0.1…1, and `max-rate` within 1…10"));
        }
        Self { rates, turn: optional("turn-adjust") }
    }

    /// The least and the greatest rate for a goal that is `stretch` times as fast as its clips.
    fn rates(&self, stretch: f32) -> [f32; 2] {
        let least = (USUAL_RATES[0] * stretch.min(1.0)).max(UTMOST_RATES[0]);
        let most = (USUAL_RATES[1] * stretch.max(1.0)).min(UTMOST_RATES[1]);
        [self.rates[0].unwrap_or(least).min(1.0), self.rates[1].unwrap_or(most).max(1.0)]
    }

    /// The rate at which a clip of this speed meets the simulated one.
    fn wanted_rate(&self, speed: f32, trajectory: &Trajectory, simulation: SimulationState) -> f32 {
        let stretch = trajectory.pace.stretch();
        let [least, most] = self.rates(stretch);
        let wanted = simulation.speed();
        let ratio = (wanted / speed.max(1e-3)).max(least).min(most);
        // Near a standstill the ratio of the speeds is meaningless, so the rate goes back to 1.
        let goal = trajectory.speed();
        let slow = if goal > 0.1 { goal.min(1.0) } else { 1.0 };
        1f32.mix(ratio, (2.0 * (speed * stretch).min(wanted) / slow - 0.4).clamp(0.0, 1.0))
    }

    /// The rate, `elapsed` seconds after it was `rate`.
    pub fn next_rate(
        &self,
        rate: f32,
        own: RootMotionDelta,
        outlook: Option<Outlook>,
        trajectory: &Trajectory,
        simulation: SimulationState,
        elapsed: f32,
    ) -> f32 {
        let (speed, half_life) = match outlook.and_then(|outlook| outlook.drifting_speed) {
            Some(speed) => (speed, DRIFT_HALF_LIFE),
            None => (own.distance(), RATE_HALF_LIFE),
        };
        rate.mix(self.wanted_rate(speed, trajectory, simulation), lag_fraction(elapsed, half_life))
    }

    /// The rate after a jump from a clip of one speed to a clip of another.
    pub fn rate_after_jump(
        &self,
        rate: f32,
        [before, speed]: [f32; 2],
        trajectory: &Trajectory,
        simulation: SimulationState,
    ) -> f32 {
        // A blend from standing into a stride sets off as gently as it may.
        if speed > MIN_STRIDE_SPEED && before < 0.2 * speed {
            let [least, most] = self.rates(trajectory.pace.stretch());
            return (simulation.speed() / speed).max(least).min(most);
        }
        // An unusual rate suits only the gait that it was meant for.
        let is_usual =
            trajectory.pace.stretch() == 1.0 && (USUAL_RATES[0] - 0.01..USUAL_RATES[1] + 0.01).contains(&rate);
        if is_usual { rate } else { self.wanted_rate(speed, trajectory, simulation) }
    }

    /// The radians a second that are added to the clip's turn for the next `elapsed` seconds, after they were `turn`.
    pub fn next_turn(
        &self,
        turn: f32,
        own: RootMotionDelta,
        outlook: Option<Outlook>,
        trajectory: &Trajectory,
        simulation: SimulationState,
        elapsed: f32,
    ) -> f32 {
        let speed = own.distance() * trajectory.pace.stretch().max(1.0);
        // An actor seldom faces exactly along the direction of travel, and that direction is what was asked for.
        let skew = Real::atan2(own.x, own.z);
        let is_skewed = trajectory.faces_travel && trajectory.pace.turn == 0.0 && speed > 0.5 && skew.abs() < 0.35;
        let error = wrap_angle(simulation.yaw[0] - if is_skewed { skew } else { 0.0 });
        // A character that stands still, because no clip sets off in the wanted direction, is turned faster.
        let per_metre = self.turn.unwrap_or(USUAL_TURN);
        let usual = per_metre * speed.max(2.0 * (simulation.speed() - speed));
        let mut most = (usual + 0.5 * own.yaw.abs() * f32::from(per_metre > 0.0)).min(USUAL_TURN_RATE);
        if let Some(Outlook { turns: [right, left], .. }) = outlook.filter(|_| self.turn.is_none()) {
            // On the spot nothing else would finish a turn that has begun.
            let must_finish = trajectory.speed() == 0.0 && turn.abs() > 0.1;
            let allowance = if must_finish { 0.0 } else { MAX_TURN_SHORTFALL };
            let goal = wrap_angle(trajectory.desired_motion().yaw);
            let shortfall = (goal - left).max(right - goal) - allowance;
            most = (most + TURN_GAIN * shortfall.max(0.0)).min(UTMOST_TURN_RATE);
        }
        (error * TURN_GAIN.min(1.0 / elapsed)).max(-most).min(most)
    }
}
