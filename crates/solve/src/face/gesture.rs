//! The brows and the head, moved by the voice.

use super::{floats, next_event, random_unit};
use crate::spring::{advance, stiffness};

/// A phrase begins after this many seconds of quiet, or at the first quiet once it has lasted this long.
const PHRASE: [f32; 2] = [0.25, 2.5];
/// The half-lives of the brows and of the head, in seconds.
const LAG: [f32; 2] = [0.06, 0.14];

floats! {
    pub struct Inputs { dt: f32, seed: f32, loudness: f32, threshold: f32 }
    pub struct Gesture {
        phrases: f32,
        age: f32,
        quiet: f32,
        choice: f32,
        /// The brows, the yaw, the pitch and the roll, each with its speed.
        springs: [[f32; 2]; 4],
    }
}

impl Gesture {
    /// `motions` are the yaw, pitch and roll of each at full voice. Gives the brows, those angles, and the motion's
    /// number.
    pub fn advance(&mut self, inputs: &Inputs, motions: &[[f32; 3]]) -> [f32; 5] {
        let threshold = inputs.threshold.clamp(0.0, 0.99);
        let stress = ((inputs.loudness - threshold) / (1.0 - threshold)).clamp(0.0, 1.0);
        if stress > 0.0 && (self.phrases == 0.0 || self.quiet > PHRASE[0] || self.quiet > 0.0 && self.age > PHRASE[1]) {
            // Never the same one twice running.
            let others = motions.len() - usize::from(self.phrases > 0.0);
            let skipped = (random_unit(inputs.seed, self.phrases, 0) * others as f32) as usize;
            self.choice = (((self.choice as u16) as usize + 1 + skipped) % motions.len()) as f32;
            self.phrases = next_event(self.phrases);
            self.age = 0.0;
        }
        self.age = (self.age + inputs.dt).min(60.0);
        self.quiet = if stress > 0.0 { 0.0 } else { (self.quiet + inputs.dt).min(60.0) };
        let [yaw, pitch, roll] = motions[self.choice as usize % motions.len()].map(|angle| angle * stress);
        for (index, (spring, goal)) in self.springs.iter_mut().zip([stress * stress, yaw, pitch, roll]).enumerate() {
            if inputs.dt > 0.0 {
                let (offset, speed) =
                    advance((spring[0] - goal, spring[1]), stiffness(LAG[index.min(1)]), inputs.dt.min(10.0));
                *spring = [goal + offset, speed];
            }
        }
        let [brows, yaw, pitch, roll] = self.springs.map(|spring| spring[0]);
        [brows.clamp(0.0, 1.0), yaw, pitch, roll, self.choice]
    }
}
