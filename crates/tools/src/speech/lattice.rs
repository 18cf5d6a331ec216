//! The best path through a hidden Markov model, by Viterbi's algorithm within a beam.

use kinerig_anim::CollectVec;

use super::acoustics::{LogLikelihoods, MIN_LOG_LIKELIHOOD};
use super::sounds::PhoneClass;

/// The most states that are followed at once, and how far behind the best one may be.
const MAX_ACTIVE_STATES: usize = 512;
const BEAM: f32 = 400.0;
/// The most steps that are left out in a row.
const MAX_SKIPS: usize = 3;
/// What a pause pays for each frame of speech that the text does not have.
const UNSCRIPTED_COST: f32 = 4.5;
/// What each sound costs when there is no text.
const PHONE_COST: f32 = 5.0;
/// How much less one that closes the lips costs then. The eye forgives a closure too many, but not one that is missing.
const CLOSURE_BONUS: f32 = 4.0;

/// One place in a text.
#[derive(Clone)]
pub(super) struct Step {
    /// The ways to say it, with their costs. The first is as written.
    pub variants: Vec<(PhoneClass, f32)>,
    /// What it costs to leave it out.
    pub skip_cost: f32,
}

struct State {
    output: usize,
    step: usize,
    /// The other states that lead here, with their costs.
    sources: Vec<(usize, f32)>,
    /// What it costs to start and to end here.
    ends: [f32; 2],
}

pub(super) struct Lattice {
    states: Vec<State>,
    /// The most by which a transition goes ahead.
    max_jump: usize,
    /// The lowest log-likelihood that silence is given.
    floor: f32,
}

pub(super) struct Path {
    /// For each frame, its step and its state of a sound.
    pub frames: Vec<(usize, usize)>,
    pub log_likelihood: f64,
}

impl Lattice {
    /// Any sound may follow any other. Each is a step.
    pub fn phone_loop() -> Self {
        let state = |sound: PhoneClass, output: usize| {
            let cost = if "pbm".contains(sound.letter()) { PHONE_COST - CLOSURE_BONUS } else { PHONE_COST };
            let others = PhoneClass::all().filter(|other| *other != sound).map(|other| (other.states().end - 1, cost));
            let sources = if output == sound.states().start { others.collect_vec() } else { vec![(output - 1, 0.0)] };
            State { output, step: sound.0.into(), sources, ends: [if output == 0 { 0.0 } else { PHONE_COST }; 2] }
        };
        let states: Vec<State> =
            PhoneClass::all().flat_map(|sound| sound.states().map(move |output| state(sound, output))).collect_vec();
        Self { max_jump: states.len(), states, floor: MIN_LOG_LIKELIHOOD }
    }

    /// The model of a text. `steps` must not be empty.
    pub fn of(steps: &[Step]) -> Self {
        let mut states = Vec::<State>::new();
        let mut exits = Vec::<Vec<usize>>::new();
        let mut max_jump = 1;
        let mut before = 0.0;
        let mut after = steps.iter().map(|step| f64::from(step.skip_cost)).sum::<f64>();
        for (index, step) in steps.iter().enumerate() {
            let mut entries = Vec::new();
            let mut omitted = 0.0;
            for earlier in (0..index).rev().take(MAX_SKIPS + 1) {
                entries.extend(exits[earlier].iter().map(|&exit| (exit, omitted)));
                omitted += steps[earlier].skip_cost;
            }
            after -= f64::from(step.skip_cost);
            let mut own = Vec::new();
            for &(sound, cost) in &step.variants {
                for output in sound.states() {
                    let entries = entries.iter().map(|&(exit, omitted)| (exit, omitted + cost));
                    let is_first = output == sound.states().start;
                    let sources: Vec<_> = if is_first { entries.collect_vec() } else { vec![(states.len() - 1, 0.0)] };
                    max_jump = sources.iter().map(|source| states.len() - source.0).fold(max_jump, usize::max);
                    let start = if is_first && index <= MAX_SKIPS { before + cost } else { f32::INFINITY };
                    states.push(State { output, step: index, sources, ends: [start, after as f32] });
                }
                own.push(states.len() - 1);
            }
            exits.push(own);
            before += step.skip_cost;
        }
        Self { states, max_jump, floor: -UNSCRIPTED_COST }
    }

    /// Finds the best path. A text that is longer than the audio pays for its unspoken steps. There must be at least
    /// one frame.
    pub fn best_path(&self, log_likelihoods: &[LogLikelihoods]) -> Path {
        // For each frame: its first state, and where its choices start. A choice is 0 to stay, or a source plus 1.
        let mut bands = Vec::with_capacity(log_likelihoods.len());
        let mut choices = Vec::<u8>::new();
        let mut first = 0;
        let mut scores = Vec::<f32>::new();
        let mut next = Vec::new();
        let mut log_likelihood = 0.0;
        for (frame, log_likelihoods) in log_likelihoods.iter().enumerate() {
            let end = (first + scores.len() + self.max_jump * if frame == 0 { 2 } else { 1 }).min(self.states.len());
            let score = |state: usize| scores.get(state.wrapping_sub(first)).copied().unwrap_or(f32::NEG_INFINITY);
            next.clear();
            for (index, state) in self.states.iter().enumerate().take(end).skip(first) {
                let mut best = (if frame == 0 { -state.ends[0] } else { score(index) }, 0);
                for (choice, &(source, cost)) in (1..).zip(&state.sources) {
                    best = if score(source) - cost > best.0 { (score(source) - cost, choice) } else { best };
                }
                next.push((
                    best.0
                        + if state.output == 0 {
                            log_likelihoods[0].max(self.floor)
                        } else {
                            log_likelihoods[state.output]
                        },
                    best.1,
                ));
            }
            let top = (0..next.len()).fold(0, |top, index| if next[index].0 > next[top].0 { index } else { top });
            let best = next[top].0;
            let mut kept = 0..next.len();
            if self.states.len() > MAX_ACTIVE_STATES {
                let is_alive =
                    |index: &usize| next[*index].0 > best - BEAM && index.abs_diff(top) < MAX_ACTIVE_STATES / 2;
                kept = kept.clone().find(is_alive).unwrap_or(top)..kept.rfind(is_alive).unwrap_or(top) + 1;
            }
            first += kept.start;
            log_likelihood += f64::from(best);
            bands.push((first, choices.len()));
            choices.extend(next[kept.clone()].iter().map(|entry| entry.1));
            scores.clear();
            scores.extend(next[kept].iter().map(|entry| entry.0 - best));
        }
        let finals = (first..).zip(&scores).map(|(state, score)| (state, score - self.states[state].ends[1]));
        let (mut state, last) = finals.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let mut frames = vec![(0, 0); log_likelihoods.len()];
        for (frame, &(first, start)) in bands.iter().enumerate().rev() {
            let State { output, step, sources, .. } = &self.states[state];
            frames[frame] = (*step, *output);
            state =
                usize::from(choices[start + state - first]).checked_sub(1).map_or(state, |choice| sources[choice].0);
        }
        Path { frames, log_likelihood: log_likelihood + f64::from(last) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::sounds::STATES;
    use super::*;
    use kinerig_math::Random;

    #[test]
    fn a_long_text_finds_the_times_that_made_its_noisy_fits() {
        let mut random = Random(1);
        let mut steps = Vec::new();
        let mut truth = Vec::new();
        let mut log_likelihoods = Vec::new();
        for step in 0..2000 {
            let sound = PhoneClass(1 + (step * 7 % 36) as u8);
            steps.push(Step { variants: vec![(sound, 0.0)], skip_cost: 6.0 });
            for output in sound.states().filter(|_| step % 50 != 20) {
                for _ in 0..1 + random.below(4) {
                    truth.push((step, output));
                    log_likelihoods.push(std::array::from_fn::<_, STATES, _>(|state| {
                        if state == output { 0.0 } else { random.normal() - 5.0 }
                    }));
                }
            }
        }
        assert!(Lattice::of(&steps).best_path(&log_likelihoods).frames == truth);
        let heard = Lattice::phone_loop().best_path(&log_likelihoods).frames;
        assert!(heard.iter().zip(&truth).filter(|(heard, truth)| heard.1 != truth.1).count() * 200 < truth.len());
    }
}
