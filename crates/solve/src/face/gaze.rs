//! Where the eyes point. Angles are vectors of yaw, pitch and zero, about a head that faces +z.
//!
//! The gaze keeps its direction in the world while the head turns, and follows its goal only in steps.

use kinerig_math::{Real, V3};

use super::{floats, next_event, random_unit, smoothstep};
use crate::ik::clamp_length;
use crate::ik::gaze::angles_of;
use crate::spring::lag_fraction;

/// The error in radians at which a shift begins, and that at which it ends.
const SHIFT: [f32; 2] = [0.03, 0.003];
/// The seconds that a step takes.
const STEP: f32 = 0.03;
/// The least and most seconds of a stroke of drift, and of a glance.
const STROKE: [f32; 2] = [0.3, 0.7];
const GLANCE: [f32; 2] = [0.5, 1.2];

type Triple = [f32; 3];

floats! {
    pub struct Inputs {
        dt: f32,
        seed: f32,
        has_started: f32,
        /// The head's left, up and forward in the world.
        axes: [Triple; 3],
        target: Triple,
        /// How the head is turned on the body.
        turned: Triple,
        attention: f32,
        lead: f32,
        limits: [f32; 2],
        rates: [f32; 2],
        max_step: f32,
        drift: f32,
        glance: f32,
        glance_intervals: [f32; 2],
        reflex: f32,
    }
    /// Things that happen at random times: how many have, and the seconds since the last.
    pub struct EventTimer { count: f32, age: f32 }
    pub struct Gaze {
        axes: [Triple; 3],
        /// The ends of the last step.
        from: Triple,
        to: Triple,
        is_shifting: f32,
        /// The head's speed and the goal, both lagging.
        speed: Triple,
        old_goal: Triple,
        steps: EventTimer,
        strokes: EventTimer,
        glances: EventTimer,
    }
}

impl EventTimer {
    /// Whether another is due, which then begins. It has its exact time, whatever the frame rate.
    fn is_due(&mut self, period: f32) -> bool {
        let is_due = self.age >= period;
        if is_due {
            self.count = next_event(self.count);
            self.age -= period;
        }
        is_due
    }
}

impl Gaze {
    /// Gives the yaw and pitch, those over their limits, and whether the goal has leapt, a step has begun and a
    /// glance is on.
    pub fn advance(&mut self, inputs: &Inputs) -> [f32; 7] {
        let dt = inputs.dt.min(1.0);
        let random = |count: f32, purpose: u64| random_unit(inputs.seed, count, purpose);
        let axes = [0, 1, 2].map(|axis| V3::from_array(inputs.axes[axis]).normalized_or(V3::axis(axis)));
        let old = if inputs.has_started > 0.0 { self.axes.map(V3::from_array) } else { axes };
        let is_still = self.axes == axes.map(V3::to_array);
        let to_current_axes = |[yaw, pitch, _]: Triple| {
            if is_still {
                return V3::new(yaw, pitch, 0.0);
            }
            let (x, z) = Real::sin_cos(yaw);
            let (y, level) = Real::sin_cos(pitch);
            let world = old[0] * (x * level) + old[1] * y + old[2] * (z * level);
            angles_of(V3::from_array(axes.map(|axis| axis.dot(world))))
        };
        let limits = V3::new(inputs.limits[0].clamp(0.0, 1.5), inputs.limits[1].clamp(0.0, 1.5), 0.0);
        let clamp_to_limits = |angles: V3<f32>| angles.clamp(-limits, limits);

        // With nothing to look at, the eyes lead the head, and go further than it does.
        let speed =
            V3::from_array(self.speed).mix(to_current_axes([0.0; 3]) * (-1.0 / dt.max(1e-4)), lag_fraction(dt, 0.03));
        let own = clamp_length(speed * inputs.lead, 1.0) + V3::from_array(inputs.turned) * 0.25;
        let goal = own.mix(V3::from_array(inputs.target), inputs.attention.clamp(0.0, 1.0));
        let [mut from, mut to, old_goal] = match inputs.has_started > 0.0 {
            true => [
                clamp_to_limits(to_current_axes(self.from)),
                clamp_to_limits(to_current_axes(self.to)),
                to_current_axes(self.old_goal),
            ],
            false => [clamp_to_limits(goal), clamp_to_limits(goal), goal],
        };
        let leap = goal - old_goal;
        let leap = leap - V3::axis(0) * (std::f32::consts::TAU * Real::round_ties_even(leap.x / std::f32::consts::TAU));

        [&mut self.steps, &mut self.strokes, &mut self.glances]
            .into_iter()
            .for_each(|timer| timer.age = (timer.age + dt).min(1e3));
        let [soonest, latest] = inputs.glance_intervals;
        while self.glances.is_due(soonest.mix(latest, random(self.glances.count, 0)).max(GLANCE[1])) {}
        let EventTimer { count, age } = self.glances;
        let is_glancing = count > 0.0 && inputs.glance > 0.0 && age < GLANCE[0].mix(GLANCE[1], random(count, 1));
        let aside =
            V3::new((0.6 + 0.4 * random(count, 2)).copysign(random(count, 3) - 0.5), 0.7 * random(count, 4) - 0.5, 0.0);
        let wanted = clamp_to_limits(clamp_to_limits(goal) + aside * (inputs.glance * f32::from(is_glancing)));

        let mut has_stepped = false;
        while self
            .steps
            .is_due(1.0 / inputs.rates[0].mix(inputs.rates[1], random(self.steps.count, 5)).clamp(0.5, 1.0 / STEP))
        {
            self.is_shifting = f32::from((wanted - to).length() > SHIFT[usize::from(self.is_shifting > 0.0)]);
            from = to;
            to = to + clamp_length(wanted - to, inputs.max_step.max(0.0)) * self.is_shifting;
            has_stepped |= self.is_shifting > 0.0;
        }

        let period = |count: f32| STROKE[0].mix(STROKE[1], random(count, 6));
        while self.strokes.is_due(period(self.strokes.count)) {}
        let drift_target =
            |count: f32| V3::new(random(count, 7) - 0.5, random(count, 8) - 0.5, 0.0) * (1.41 * f32::from(count > 0.0));
        let EventTimer { count, age } = self.strokes;
        let drift = drift_target(count).mix(drift_target(next_event(count)), age / period(count)) * inputs.drift;

        let output = clamp_to_limits(from.mix(to, smoothstep(self.steps.age / STEP)) + drift);
        self.axes = axes.map(V3::to_array);
        self.speed = speed.to_array();
        self.from = from.to_array();
        self.to = to.to_array();
        self.old_goal = (goal - leap * (1.0 - lag_fraction(dt, 0.08))).to_array();
        let [x, y] = [(output.x, limits.x), (output.y, limits.y)].map(|(angle, limit)| angle / limit.max(1e-6));
        [
            output.x,
            output.y,
            x,
            y,
            f32::from(leap.length() > inputs.reflex),
            f32::from(has_stepped),
            f32::from(is_glancing),
        ]
    }
}
