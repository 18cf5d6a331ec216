//! Blinks.

use kinerig_math::Real;

use super::{floats, next_event, random_unit, smoothstep};

/// The shares of a blink in which the lids close, and stay closed. That is a whole frame at 30 Hz.
const PHASES: [f32; 2] = [0.28, 0.16];
/// The seconds after a blink's end in which no reflex starts another.
const REFRACTORY: f32 = 0.25;

floats! {
    pub struct Inputs { dt: f32, seed: f32, intervals: [f32; 2], closures: [f32; 2], duration: f32, reflex: f32 }
    pub struct Blink {
        count: f32,
        /// Seconds since the last one began.
        age: f32,
        closure: f32,
        reflex: f32,
    }
}

impl Blink {
    /// Gives the closure, and whether a blink has begun.
    pub fn advance(&mut self, inputs: &Inputs) -> [f32; 2] {
        let duration = inputs.duration.max(0.01);
        let count = self.count;
        self.age += inputs.dt;
        for _ in 0..8 {
            let interval =
                inputs.intervals[0].mix(inputs.intervals[1], random_unit(inputs.seed, self.count, 0)).max(duration);
            if self.age >= interval {
                self.age -= interval;
                self.count = next_event(self.count);
                self.closure = inputs.closures[0].mix(inputs.closures[1], random_unit(inputs.seed, self.count, 1));
            }
        }
        if inputs.reflex > self.reflex && (self.count == 0.0 || self.age > duration + REFRACTORY) {
            self.age = 0.0;
            self.count = next_event(self.count);
            self.closure = inputs.closures[1];
        }
        self.reflex = inputs.reflex;
        self.age = self.age.min(3600.0);
        let [closing, closed] = PHASES;
        let phase = self.age / duration;
        let shape = smoothstep(phase / closing) * smoothstep((1.0 - phase) / (1.0 - closing - closed));
        [shape * self.closure.clamp(0.0, 1.0), f32::from(self.count != count)]
    }
}
