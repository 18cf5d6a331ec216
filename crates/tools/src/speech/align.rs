//! Phones with their times, from the sound alone or with its text, and how well the two agree.

use kinerig_anim::{CollectVec, MapEach};
use kinerig_math::Random;
use kinerig_voice::RATE;

use super::acoustics::LogLikelihoods;
use super::language::Language;
use super::lattice::{Lattice, Path, Step};
use super::sounds::{Phone, PhoneClass, Token};

/// The made-up texts that a line is scored against.
const DECOYS: usize = 3;
/// A pause with at least this many frames of speech in it holds words that the text lacks.
const MIN_AD_LIB_FRAMES: usize = 15;

/// A text as steps, each with the number of its token.
pub(super) struct Transcript<'a> {
    tokens: &'a [Token],
    steps: Vec<Step>,
    owners: Vec<usize>,
}

impl<'a> Transcript<'a> {
    /// It allows for how people really speak: weak sounds drop out, and a nasal takes its neighbour's place.
    pub fn new(tokens: &'a [Token], language: Language) -> Self {
        let mut letters = vec![(usize::MAX, ' ')];
        for (index, token) in tokens.iter().enumerate() {
            match token {
                Token::Phone(name) => {
                    letters.extend(name.chars().filter(|&c| PhoneClass::of(c).is_some()).map(|c| (index, c)))
                }
                _ if letters.last().is_some_and(|last| last.1 == ' ') => {
                    letters.last_mut().into_iter().for_each(|last| last.0 = index)
                }
                _ => letters.push((index, ' ')),
            }
        }
        letters.extend(letters.last().filter(|last| last.1 != ' ').map(|_| (usize::MAX, ' ')));
        let step = |(place, &(owner, letter)): (usize, &(usize, char))| {
            let Some(sound) = PhoneClass::of(letter) else {
                let cost =
                    if tokens.get(owner) == Some(&Token::WordEnd) && place + 1 < letters.len() { 6.0 } else { 0.0 };
                return Step { variants: vec![(PhoneClass::SILENCE, cost)], skip_cost: 0.0 };
            };
            let before = letters[..place].iter().rev().map(|letter| letter.1).take(3).find(|c| !"ə ".contains(*c));
            let after = letters[place + 1..].iter().map(|letter| letter.1).take(2).find(|&c| c != ' ');
            let is = |neighbour: Option<char>, any: &str| neighbour.is_some_and(|letter| any.contains(letter));
            let is_german = language == Language::German;
            let others = match letter {
                'n' if is(after, "pbm") || is_german && is(before, "pbm") => "m",
                'n' if is(after, "kɡ") || is_german && is(before, "kɡ") => "ŋ",
                'ɴ' => "ŋ",
                'ɾ' => "l",
                'ɯ' => "u",
                'ɐ' if is_german => "aʁ",
                'ɸ' => "h",
                _ => "",
            };
            let is_weak = "əɐʔhʁ".contains(letter)
                || letters[place - 1].0 == owner
                || is(after, &letter.to_string())
                || "td".contains(letter) && after.and_then(PhoneClass::of).is_some_and(|next| !next.is_vowel())
                || language == Language::Japanese && "iɯ".contains(letter) && is(before, "ksɕçɸtp");
            let others = others.chars().filter_map(PhoneClass::of).map(|other| (other, 1.0));
            Step {
                variants: [(sound, 0.0)].into_iter().chain(others).collect_vec(),
                skip_cost: if is_weak { 3.0 } else { 12.0 },
            }
        };
        let steps = letters.iter().enumerate().map(step).collect_vec();
        Self { tokens, steps, owners: letters.iter().map(|letter| letter.0).collect_vec() }
    }

    pub fn align(&self, log_likelihoods: &[LogLikelihoods]) -> Path {
        Lattice::of(&self.steps).best_path(log_likelihoods)
    }

    /// 0 if the text fits no better than random phones with its rhythm, and 1 if it fits as well as any phones could.
    /// So the score hardly depends on how clear the recording is.
    pub fn score(&self, log_likelihoods: &[LogLikelihoods], aligned: &Path, free: &Path) -> f32 {
        let mut random = Random(0);
        let mut decoy = || {
            let mut steps = self.steps.clone();
            for variant in
                steps.iter_mut().flat_map(|step| &mut step.variants).filter(|variant| variant.0 != PhoneClass::SILENCE)
            {
                let common =
                    Vec::from_iter(if variant.0.is_vowel() { "aaɛeiɪəəɔou" } else { "pbmfvttddnnlkɡssʃz" }.chars());
                variant.0 = PhoneClass::of(common[random.below(common.len())]).unwrap_or(variant.0);
            }
            Lattice::of(&steps).best_path(log_likelihoods).log_likelihood
        };
        let nonsense = (0..DECOYS).map(|_| decoy()).sum::<f64>() / DECOYS as f64;
        ((aligned.log_likelihood - nonsense) / (free.log_likelihood - nonsense).max(1.0)).clamp(0.0, 1.0) as f32
    }

    /// The aligned phones. Speech within the text's pauses is taken from `free`, the path that ignores the text.
    pub fn phones(&self, aligned: &Path, free: &Path) -> Vec<Phone> {
        let mut phones = Vec::new();
        let mut start = 0;
        for run in aligned.frames.chunk_by(|a, b| self.owners[a.0] == self.owners[b.0]) {
            let (step, state) = run[0];
            let frames = start..start + run.len();
            let sound = PhoneClass::of_state(state);
            let unwritten = &free.frames[frames.clone()];
            match self.tokens.get(self.owners[step]) {
                Some(Token::Phone(_)) if sound != self.steps[step].variants[0].0 && !sound.is_vowel() => {
                    phones.push(timed_phone(sound.letter().into(), frames));
                }
                Some(Token::Phone(name)) => phones.push(timed_phone(name.clone(), frames)),
                _ if unwritten.iter().filter(|frame| frame.1 > 0).count() >= MIN_AD_LIB_FRAMES => {
                    phones.extend(recognised_phones(unwritten, start))
                }
                _ => {}
            }
            start += run.len();
        }
        phones
    }
}

/// A frame lasts from half a step before its time.
fn timed_phone(name: String, frames: std::ops::Range<usize>) -> Phone {
    let [start, end] = [frames.start, frames.end].map_each(|frame| (frame as f64 - 0.5).max(0.0) / f64::from(RATE));
    Phone { name, start, end }
}

/// The phones of part of a free path, which starts at the frame `first`. Noises with no vowel are left out.
pub(super) fn recognised_phones(frames: &[(usize, usize)], mut first: usize) -> Vec<Phone> {
    let mut phones = Vec::new();
    for stretch in frames.chunk_by(|a, b| (a.1 == 0) == (b.1 == 0)) {
        let is_speech = stretch.iter().any(|frame| PhoneClass::of_state(frame.1).is_vowel());
        for run in stretch.chunk_by(|a, b| a.0 == b.0) {
            phones.extend(
                is_speech
                    .then(|| timed_phone(PhoneClass::of_state(run[0].1).letter().into(), first..first + run.len())),
            );
            first += run.len();
        }
    }
    phones
}
