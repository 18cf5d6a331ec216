//! Playing one take after another.

use kinerig_anim::{REST, Sample, TRACKS, Take};
use kinerig_math::Real;

use super::{floats, smoothstep};

floats! {
    pub struct Inputs { dt: f32, speed: f32, play: f32, stop: f32, release: f32, time: f32, id: [f32; 2] }
    pub struct Player {
        has_begun: f32,
        id: [f32; 2],
        play: f32,
        is_playing: f32,
        /// With what rounding has lost of it, or a long take would drift from its audio.
        time: [f32; 2],
        was_speaking: f32,
        /// The seconds that are left of a fade, and its length.
        fade: [f32; 2],
        /// What the fade began with, and the last result.
        from: Sample,
        output: Sample,
    }
}

/// How a player is driven.
#[derive(Clone, Copy)]
pub struct PlayMode {
    pub starts_at_once: bool,
    pub is_timed: bool,
}

fn mix_samples(from: &Sample, to: &Sample, share: f32) -> Sample {
    if share >= 1.0 { *to } else { std::array::from_fn(|track| from[track].mix(to[track], share)) }
}

impl Player {
    /// Gives the tracks, the time, and whether it is speaking and has just finished.
    pub fn advance(&mut self, inputs: &Inputs, take: Option<&Take>, mode: PlayMode) -> [f32; TRACKS + 3] {
        let is_first = self.has_begun == 0.0;
        let release = inputs.release.max(1e-6);
        let starts = inputs.id != self.id || inputs.play > self.play || is_first && mode.starts_at_once;
        let stops = inputs.stop > 0.0 && (self.is_playing > 0.0 || starts);
        self.fade[0] = (self.fade[0] - inputs.dt).max(0.0);
        if starts || stops {
            // A mouth at rest has nothing to let go of, and the new take shows from its first frame.
            let length = if is_first { 0.0 } else { release * (4.0 * (1.0 - self.output[0])).clamp(0.0, 1.0) };
            self.from = self.output;
            self.fade = [length; 2];
            self.time = [0.0; 2];
            self.is_playing = f32::from(!stops);
        } else if self.is_playing > 0.0 {
            let step = inputs.dt * inputs.speed.max(0.0) + self.time[1];
            let time = (self.time[0] + step).min(1e6);
            self.time = [time, (step - (time - self.time[0])).clamp(-1.0, 1.0)];
        }
        let time = if mode.is_timed { inputs.time } else { self.time[0] };
        let take = take.filter(|_| self.is_playing > 0.0);
        let beyond = take.map_or(f32::MAX, |take| (time - take.duration()).max(-time));
        let own = take.map_or(REST, |take| mix_samples(&take.sample(time), &REST, smoothstep(beyond / release)));
        self.output = mix_samples(&self.from, &own, smoothstep(1.0 - self.fade[0] / self.fade[1].max(1e-6)));
        let has_finished = self.was_speaking > 0.0 && beyond > 0.0 && take.is_some() && time > 0.0;
        self.has_begun = 1.0;
        self.id = inputs.id;
        self.play = inputs.play;
        self.was_speaking = f32::from(beyond <= 0.0);
        let rest =
            [take.map_or(0.0, |take| time.clamp(0.0, take.duration())), self.was_speaking, f32::from(has_finished)];
        std::array::from_fn(|index| self.output.get(index).copied().unwrap_or_else(|| rest[index - TRACKS]))
    }
}
