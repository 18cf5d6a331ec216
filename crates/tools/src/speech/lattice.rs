//! The best path through a hidden Markov model, by Viterbi's algorithm within a beam.

use super::acoustics::{Fits, WORST};
use super::sounds::PhoneClass;

/// The most states that are followed at once, and how far behind the best one may be.
const BAND: usize = 512;
const BEAM: f32 = 400.0;
/// The most steps that are left out in a row.
const SKIPS: usize = 3;
/// What a pause pays for each moment of speech that the text does not have.
const UNWRITTEN: f32 = 4.5;
/// What each sound costs when there is no text.
const CHANGE: f32 = 5.0;
/// How much less one that closes the lips costs then. The eye forgives a closure too many, but not one that is missing.
const CLOSURE: f32 = 4.0;

/// One place in a text.
#[derive(Clone)]
pub(super) struct Step {
    /// The ways to say it, with their costs. The first is as written.
    pub ways: Vec<(PhoneClass, f32)>,
    /// What it costs to leave it out.
    pub omission: f32,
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
    leap: usize,
    /// The least that silence fits.
    floor: f32,
}

pub(super) struct Path {
    /// For each moment, its step and its state of a sound.
    pub moments: Vec<(usize, usize)>,
    pub fit: f64,
}

impl Lattice {
    /// Any sound may follow any other. Each is a step.
    pub fn free() -> Self {
        let state = |sound: PhoneClass, output: usize| {
            let cost = if "pbm".contains(sound.letter()) { CHANGE - CLOSURE } else { CHANGE };
            let others = PhoneClass::all().filter(|other| *other != sound).map(|other| (other.states().end - 1, cost));
            let sources = if output == sound.states().start { others.collect() } else { vec![(output - 1, 0.0)] };
            State { output, step: sound.0.into(), sources, ends: [if output == 0 { 0.0 } else { CHANGE }; 2] }
        };
        let states: Vec<State> =
            PhoneClass::all().flat_map(|sound| sound.states().map(move |output| state(sound, output))).collect();
        Self { leap: states.len(), states, floor: WORST }
    }

    /// There must be a step.
    pub fn of(steps: &[Step]) -> Self {
        let mut states = Vec::<State>::new();
        let mut exits = Vec::<Vec<usize>>::new();
        let mut leap = 1;
        let mut before = 0.0;
        let mut after = steps.iter().map(|step| f64::from(step.omission)).sum::<f64>();
        for (index, step) in steps.iter().enumerate() {
            let mut entries = Vec::new();
            let mut omitted = 0.0;
            for earlier in (0..index).rev().take(SKIPS + 1) {
                entries.extend(exits[earlier].iter().map(|&exit| (exit, omitted)));
                omitted += steps[earlier].omission;
            }
            after -= f64::from(step.omission);
            let mut own = Vec::new();
            for &(sound, cost) in &step.ways {
                for output in sound.states() {
                    let entries = entries.iter().map(|&(exit, omitted)| (exit, omitted + cost));
                    let is_first = output == sound.states().start;
                    let sources: Vec<_> = if is_first { entries.collect() } else { vec![(states.len() - 1, 0.0)] };
                    leap = sources.iter().map(|source| states.len() - source.0).fold(leap, usize::max);
                    let start = if is_first && index <= SKIPS { before + cost } else { f32::INFINITY };
                    states.push(State { output, step: index, sources, ends: [start, after as f32] });
                }
                own.push(states.len() - 1);
            }
            exits.push(own);
            before += step.omission;
        }
        Self { states, leap, floor: -UNWRITTEN }
    }

    /// A text that is longer than the audio pays for what is left over. There must be a moment.
    pub fn best(&self, fits: &[Fits]) -> Path {
        // For each moment: its first state, and where its choices start. A choice is 0 to stay, or a source plus 1.
        let mut bands = Vec::with_capacity(fits.len());
        let mut choices = Vec::<u8>::new();
        let mut first = 0;
        let mut scores = Vec::<f32>::new();
        let mut next = Vec::new();
        let mut fit = 0.0;
        for (moment, fits) in fits.iter().enumerate() {
            let end = (first + scores.len() + self.leap * if moment == 0 { 2 } else { 1 }).min(self.states.len());
            let score = |state: usize| scores.get(state.wrapping_sub(first)).copied().unwrap_or(f32::NEG_INFINITY);
            next.clear();
            for (index, state) in self.states.iter().enumerate().take(end).skip(first) {
                let mut best = (if moment == 0 { -state.ends[0] } else { score(index) }, 0);
                for (choice, &(source, cost)) in (1..).zip(&state.sources) {
                    best = if score(source) - cost > best.0 { (score(source) - cost, choice) } else { best };
                }
                next.push((
                    best.0 + if state.output == 0 { fits[0].max(self.floor) } else { fits[state.output] },
                    best.1,
                ));
            }
            let top = (0..next.len()).fold(0, |top, index| if next[index].0 > next[top].0 { index } else { top });
            let best = next[top].0;
            let mut kept = 0..next.len();
            if self.states.len() > BAND {
                let is_alive = |index: &usize| next[*index].0 > best - BEAM && index.abs_diff(top) < BAND / 2;
                kept = kept.clone().find(is_alive).unwrap_or(top)..kept.rfind(is_alive).unwrap_or(top) + 1;
            }
            first = first + kept.start;
            fit = fit + f64::from(best);
            bands.push((first, choices.len()));
            choices.extend(next[kept.clone()].iter().map(|entry| entry.1));
            scores.clear();
            scores.extend(next[kept].iter().map(|entry| entry.0 - best));
        }
        let finals = (first..).zip(&scores).map(|(state, score)| (state, score - self.states[state].ends[1]));
        let (mut state, last) = finals.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let mut moments = vec![(0, 0); fits.len()];
        for (moment, &(first, start)) in bands.iter().enumerate().rev() {
            let State { output, step, sources, .. } = &self.states[state];
            moments[moment] = (*step, *output);
            state =
                usize::from(choices[start + state - first]).checked_sub(1).map_or(state, |choice| sources[choice].0);
        }
        Path { moments, fit: fit + f64::from(last) }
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
        let mut fits = Vec::new();
        for step in 0..2000 {
            let sound = PhoneClass(1 + (step * 7 % 36) as u8);
            steps.push(Step { ways: vec![(sound, 0.0)], omission: 6.0 });
            for output in sound.states().filter(|_| step % 50 != 20) {
                for _ in 0..1 + random.below(4) {
                    truth.push((step, output));
                    fits.push(std::array::from_fn::<_, STATES, _>(|state| {
                        if state == output { 0.0 } else { random.normal() - 5.0 }
                    }));
                }
            }
        }
        assert!(Lattice::of(&steps).best(&fits).moments == truth);
        let heard = Lattice::free().best(&fits).moments;
        assert!(heard.iter().zip(&truth).filter(|(heard, truth)| heard.1 != truth.1).count() * 200 < truth.len());
    }
}
