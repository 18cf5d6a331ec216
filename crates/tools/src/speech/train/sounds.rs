//! The model of sounds learns from the labelled lines first. It then aligns the others to their text, and learns from
//! all.

use std::f32::consts::PI;

use kinerig_anim::{CollectVec, Diagnostic, MapEach, Result};
use kinerig_fitting::neural::{Matrix, Net};
use kinerig_fitting::parallel::Workers;
use kinerig_math::{InstructionSet, Random, Real};
use kinerig_voice::RATE;
use kinerig_voice::emotion::softmax;
use kinerig_voice::features::{AudioFrame, BANDS};

use super::augment::{augment, noise};
use super::corpus::{Line, SpeechTraining};
use crate::speech::acoustics::{AcousticModel, Bands, INPUTS, gather_context, normalise};
use crate::speech::align::Transcript;
use crate::speech::cues::{CueKind, Cues};
use crate::speech::phonemes::phonemise;
use crate::speech::sounds::{PhoneClass, STATES, Token};

const WIDTHS: [usize; 5] = [INPUTS, 256, 256, 192, STATES];
/// The examples in each half of a batch.
const SHARD: usize = 256;
/// How many times a pass takes each labelled line.
const REPEATS: usize = 3;
/// Until a sound has been met, another stands in for it.
const STAND_INS: [(char, char); 8] =
    [('θ', 'f'), ('ð', 'v'), ('ɹ', 'ə'), ('w', 'u'), ('æ', 'ɛ'), ('ç', 'ʃ'), ('y', 'u'), ('ø', 'ə')];

/// An utterance's audio frames, and the state of each.
type TrainingExample<'a> = (&'a [AudioFrame], Vec<usize>);

pub(super) fn train(lines: &[Line], options: &SpeechTraining<'_>, workers: &Workers) -> Result<AcousticModel> {
    let mut random = Random(options.seed);
    let mut labelled = Vec::<TrainingExample<'_>>::new();
    let mut transcribed = Vec::<(&Line, Vec<Token>)>::new();
    for line in lines {
        match &line.labels {
            Some(path) => {
                labelled
                    .extend(vec![(&line.audio_frames[..], states(&Cues::load(path, &options.load)?, line)?); REPEATS])
            }
            None if line.text.is_empty() => {
                return Err(Diagnostic::error("a line needs `phone_labels` or a `transcript`").at(&line.span).into());
            }
            None => transcribed.push((line, phonemise(&line.text, line.language, &mut Vec::new())?)),
        }
    }
    if labelled.is_empty() {
        return Err(Diagnostic::error("no line has `phone_labels`, from which training starts").into());
    }
    let noises: Vec<Vec<AudioFrame>> = (0..80).map(|_| noise(&mut random)).collect_vec();
    labelled.extend(noises.iter().map(|noise| (&noise[..], vec![0; noise.len()])));
    let mut trainer = Trainer { net: Net::new(&WIDTHS, &mut random), steps: 0, random, noises: &noises, workers };
    let mut utterances = labelled.clone();
    let epochs = options.epochs.max(1);
    let rounds = if transcribed.is_empty() {
        vec![epochs]
    } else {
        vec![epochs.div_ceil(5), epochs.div_ceil(10), epochs.div_ceil(10), epochs]
    };
    for (round, &epochs) in rounds.iter().enumerate() {
        if round > 0 {
            let model = trainer.model(&utterances);
            let aligned = workers.map(&transcribed, |(line, tokens)| {
                let path = Transcript::new(tokens, line.language).align(&model.log_likelihoods(&line.audio_frames));
                (&line.audio_frames[..], path.frames.iter().map(|frame| frame.1).collect_vec())
            });
            utterances = labelled.iter().cloned().chain(aligned).collect_vec();
        }
        for epoch in 0..epochs {
            trainer.train_epoch(&utterances, [epoch, epoch + 1].map_each(|epoch| epoch as f32 / epochs as f32));
            (options.progress)(
                (rounds[..round].iter().sum::<usize>() + epoch + 1) as f32 / rounds.iter().sum::<usize>() as f32,
            );
        }
    }
    Ok(trainer.model(&utterances))
}

/// Each phone is shared evenly among its sounds and their states.
fn states(cues: &Cues, line: &Line) -> Result<Vec<usize>, Diagnostic> {
    if cues.kind != CueKind::Phones {
        return Err(Diagnostic::error("the line's labels are no phones").at(&line.span));
    }
    let mut states = vec![0; line.audio_frames.len()];
    for phone in &cues.phones {
        let own: Vec<usize> = phone
            .name
            .chars()
            .filter(|&letter| letter != 'ʔ')
            .filter_map(PhoneClass::of)
            .flat_map(PhoneClass::states)
            .collect_vec();
        let [start, end] =
            [phone.start, phone.end].map_each(|time| ((time * f64::from(RATE)).ceil() as usize).min(states.len()));
        for (frame, state) in states[start..end].iter_mut().enumerate() {
            *state = own.get((2 * frame + 1) * own.len() / (2 * (end - start))).copied().unwrap_or(0);
        }
    }
    Ok(states)
}

struct Trainer<'a> {
    net: Net,
    steps: usize,
    random: Random,
    noises: &'a [Vec<AudioFrame>],
    workers: &'a Workers,
}

impl Trainer<'_> {
    /// Trains for one epoch, which covers this `span` of its round. The learning rate falls through a round.
    fn train_epoch(&mut self, utterances: &[TrainingExample<'_>], span: [f32; 2]) {
        let set = InstructionSet::best();
        let random = &mut self.random;
        let noises = self.noises;
        let augmented = self.workers.map(
            utterances.iter().map(|utterance| (utterance.0, Random(random.bits()))),
            |(audio_frames, mut random)| {
                let mut bands = augment(audio_frames, &noises[random.below(noises.len())], &mut random);
                normalise(&mut bands);
                bands
            },
        );
        // Silence is plentiful, and every frame is much like the next.
        let examples = utterances.iter().enumerate().flat_map(|(utterance, (_, states))| {
            states.iter().enumerate().map(move |(frame, &state)| (utterance, frame, state))
        });
        let mut examples: Vec<_> =
            examples.filter(|example| random.below(if example.2 == 0 { 4 } else { 2 }) == 0).collect_vec();
        (1..examples.len()).rev().for_each(|index| examples.swap(index, random.below(index + 1)));
        let batches = examples.chunks_exact(2 * SHARD);
        for (index, batch) in batches.clone().enumerate() {
            let prepared = self.net.prepare(set);
            let shards = batch.chunks(SHARD).map(|shard| (shard, Random(random.bits())));
            let gradients = self.workers.map(shards, |(shard, mut random)| {
                let (inputs, mut gradient) = prepared.forward(inputs(shard, &augmented, &mut random));
                for (row, example) in shard.iter().enumerate() {
                    let (gradient, padding) = gradient.row_mut(row).split_at_mut(STATES);
                    softmax(gradient);
                    // Label smoothing.
                    gradient.iter_mut().for_each(|x| *x -= 0.02 / STATES as f32);
                    gradient[example.2] -= 0.98;
                    padding.fill(0.0);
                }
                prepared.backward(&inputs, gradient).0
            });
            self.steps += 1;
            let rate = 1.0 + Real::sin_cos(PI * span[0].mix(span[1], index as f32 / batches.len() as f32)).1;
            self.net.adam_step(set, [&gradients[0], &gradients[1]], 1e-3 * rate + 1e-5, self.steps);
        }
    }

    /// The finished model. Most of each state's prior is divided out, which turns posteriors into likelihoods.
    fn model(&self, utterances: &[TrainingExample<'_>]) -> AcousticModel {
        let mut counts = [100f32; STATES];
        utterances
            .iter()
            .flat_map(|utterance| &utterance.1)
            .for_each(|&state| counts[state] += if state == 0 { 0.1 } else { 1.0 });
        let mut layers = self.net.quantize(INPUTS, 1.0, &counts.map(|count| [1.0, -0.7 * Real::ln(count)]));
        let pairs = STAND_INS.iter().filter_map(|&(own, other)| PhoneClass::of(own).zip(PhoneClass::of(other)));
        let pairs = pairs
            .filter(|(own, _)| counts[own.states().start] < 130.0)
            .flat_map(|(own, other)| own.states().zip(other.states()));
        if let Some(last) = layers.last_mut() {
            for (own, other) in pairs {
                last.weights.chunks_mut(STATES).for_each(|row| row[own] = row[other]);
                last.scales[own] = last.scales[other];
                last.biases[own] = last.biases[other] - 0.1;
            }
        }
        AcousticModel(layers)
    }
}

/// The network's inputs for a batch, each with a random speaking rate and a few bands masked.
fn inputs(examples: &[(usize, usize, usize)], augmented: &[Vec<Bands>], random: &mut Random) -> Matrix {
    let mut inputs = Matrix::zeros(examples.len(), INPUTS);
    for (row, &(utterance, frame, _)) in examples.iter().enumerate() {
        let input = &mut inputs.row_mut(row)[..INPUTS];
        let hidden = random.below(6);
        gather_context(&augmented[utterance], frame, 0.8 + 0.45 * random.uniform(), input);
        let first = random.below(BANDS - hidden + 1);
        input.chunks_mut(BANDS).for_each(|bands| bands[first..first + hidden].fill(0.0));
    }
    inputs
}
