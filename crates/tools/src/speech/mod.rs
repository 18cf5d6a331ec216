//! From a voiced line to a take.

mod acoustics;
mod align;
mod cues;
mod emotion;
mod kana;
pub(crate) mod language;
mod lattice;
mod mouth;
pub(crate) mod phonemes;
mod sounds;
mod table;
pub(crate) mod train;

use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};

use kinerig_anim::{CollectVec, Diagnostic, LOUDNESS, Result, TAKE_VERSION, TRACKS, Take};
use kinerig_formats::{LoadOptions, audio, read_bytes};
use kinerig_playback::matching::Stored;
use kinerig_voice::emotion::EmotionModel;
use kinerig_voice::features::AudioFrame;
use kinerig_voice::{RATE, next_loudness};

use acoustics::AcousticModel;
use cues::{CueKind, Cues};
use language::Language;
use lattice::Lattice;
use sounds::{Phone, Token};
use table::Visemes;

/// A text with a lower score is not what is said.
const MIN_SCORE: f32 = 0.45;
/// With no text, a phone counts only within this many seconds of a voice's pitch.
const NEAR_VOICE: f64 = 1.0;
/// The fewest tokens of a text that is aligned to audio with no voice in it.
const MIN_WHISPER_TOKENS: usize = 20;

/// What [`analyse_speech`] is told about a line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SpeechOptions {
    /// The language of its text, and of its table of visemes.
    pub language: Language,
    /// What is said. Without it, the sound alone is used.
    pub text: Option<String>,
    /// A TextGrid or Rhubarb's cues, whose times are used in place of our own.
    pub cues: Option<PathBuf>,
    /// A table whose rows replace those of the built-in visemes.
    pub visemes: Option<PathBuf>,
    /// An emotion's name, or a table of emotions over time, in place of the estimate.
    pub emotion: Option<PathBuf>,
    /// Files of [`train_speech`](crate::train_speech), in place of the embedded models.
    pub models: Vec<PathBuf>,
    /// Whether it is an error if espeak-ng or MeCab is missing or fails. By default the sound alone is then used.
    pub requires_phonemiser: bool,
    /// The limits, and the encoding of text files.
    pub load: LoadOptions,
}

/// An analysed line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Speech {
    /// Its tracks.
    pub take: Take,
    /// How well the text agrees with the audio, from 0 to 1, if a text was aligned.
    pub score: Option<f32>,
    /// Whether they disagree, so that the sound alone was used.
    pub is_flagged: bool,
    /// That, and what else was not as asked.
    pub warnings: Vec<Diagnostic>,
    phones: Vec<Phone>,
}

/// Makes a take of a WAV, FLAC, MP3, Ogg Vorbis or Opus file. With [`SpeechOptions::cues`] there need be none.
pub fn analyse_speech(audio: Option<&Path>, options: &SpeechOptions) -> Result<Speech> {
    let load = &options.load;
    let (sounds, emotions) = models(options)?;
    let cues = options.cues.as_deref().map(|path| Cues::load(path, load)).transpose()?;
    let is_rhubarb = cues.as_ref().is_some_and(|cues| cues.kind == CueKind::Shapes);
    let visemes =
        Visemes::new(if is_rhubarb { "rhubarb" } else { options.language.code() }, options.visemes.as_deref(), load)?;
    let audio_frames = audio.map(|path| audio::decode_features(path, &load.limits)).transpose()?;
    let mut speech = Speech {
        take: Take::of_frames(RATE, Vec::new()),
        score: None,
        is_flagged: false,
        warnings: Vec::new(),
        phones: Vec::new(),
    };
    let end = cues.as_ref().map_or(0.0, |cues| cues.end.max(cues.phones.last().map_or(0.0, |last| last.end + 0.1)));
    let frames = audio_frames.as_ref().map_or((end * f64::from(RATE) + 1e-6) as usize + 1, Vec::len);
    match (cues, &audio_frames) {
        (Some(cues), _) if cues.kind != CueKind::Words => {
            if let Some(last) = cues.phones.last().filter(|last| last.end * f64::from(RATE) > frames as f64 + 10.0) {
                speech
                    .warnings
                    .push(Diagnostic::warning(format!("the cues go on to {} s, past the audio's end", last.end)));
            }
            speech.warnings.extend(
                options.text.as_ref().map(|_| Diagnostic::warning("the text is not used, since there are cues")),
            );
            speech.phones = cues.phones;
        }
        (words, Some(audio_frames)) => {
            let words = words.map(|cues| cues.phones.into_iter().map(|word| word.name).collect_vec().join(" "));
            speech.find_phones(&sounds, audio_frames, options.text.as_ref().or(words.as_ref()), options)?;
        }
        (Some(_), None) => {
            let error = Diagnostic::error("the TextGrid has only words, which need their audio");
            return Err(error.in_file(options.cues.clone().unwrap_or_default().display()).into());
        }
        (None, None) => return Err(Diagnostic::error("a take needs audio or cues").into()),
    }
    let unknown = speech.phones.iter().filter(|phone| visemes.shapes(&phone.name).is_none());
    let unknown = unknown.map(|phone| format!("`{:.20}`", phone.name)).collect_sorted_set();
    if !unknown.is_empty() {
        let names = unknown.into_iter().take(10).collect_vec().join(", ");
        speech.warnings.push(
            Diagnostic::warning(format!("no viseme is known for {names}")).with_help("add rows to a table of visemes"),
        );
    }
    let shapes = mouth::shapes(&speech.phones, &visemes, frames);
    let emotion = match &options.emotion {
        Some(given) => emotion::read_track(given, frames, load, &mut speech.warnings)?,
        None => emotion::estimate_track(&emotions, audio_frames.as_deref().unwrap_or_default(), &shapes),
    };
    let mut loudness = 0.0;
    let frame = |(index, shape): (usize, &table::VisemeWeights)| {
        // With no audio, an open mouth stands for a loud one.
        let guess = || 0.05 * libm::powf(shape[10..].iter().sum(), 3.0);
        let power = audio_frames.as_ref().map_or_else(guess, |audio_frames| audio_frames[index].power);
        loudness = next_loudness(loudness, if shape[0] < 0.99 { power } else { 0.0 });
        let mut frame = [loudness; TRACKS];
        frame[..LOUDNESS].copy_from_slice(shape);
        frame[LOUDNESS + 1..].copy_from_slice(&emotion[index]);
        // Rounded down, so that the visemes' sum stays within 1.
        frame.map(|x| (x * 1e3 + 1e-3).floor().clamp(0.0, 1e3) / 1e3)
    };
    speech.take = Take::of_frames(RATE, shapes.iter().enumerate().map(frame).collect_vec());
    if let Some(file) = audio.or(options.cues.as_deref()) {
        let placed =
            |warning: Diagnostic| if warning.place.is_some() { warning } else { warning.in_file(file.display()) };
        speech.warnings = speech.warnings.into_iter().map(placed).collect_vec();
    }
    Ok(speech)
}

fn models(options: &SpeechOptions) -> Result<(AcousticModel, EmotionModel)> {
    let mut sounds = None;
    let mut emotions = None;
    for path in &options.models {
        let bytes = read_bytes(path, &options.load.limits)?;
        let placed = |error: Diagnostic| error.in_file(path.display());
        match EmotionModel::is_one(&bytes) {
            true => emotions = Some(EmotionModel::decode(&bytes).map_err(placed)?),
            false => sounds = Some(AcousticModel::decode(&bytes).map_err(placed)?),
        }
    }
    Ok((sounds.unwrap_or_else(AcousticModel::embedded), emotions.unwrap_or_else(EmotionModel::embedded)))
}

impl Speech {
    /// Finds the phones.
    fn find_phones(
        &mut self,
        model: &AcousticModel,
        audio_frames: &[AudioFrame],
        text: Option<&String>,
        options: &SpeechOptions,
    ) -> Result<()> {
        let language = options.language;
        let log_likelihoods = model.log_likelihoods(audio_frames);
        let free = Lattice::phone_loop().best_path(&log_likelihoods);
        self.phones = align::recognised_phones(&free.frames, 0);
        let voice = acoustics::voiced_times(audio_frames);
        self.phones.retain(|phone| {
            let next = voice.get(voice.partition_point(|&time| time < phone.start - NEAR_VOICE));
            next.is_some_and(|&time| time < phone.end + NEAR_VOICE)
        });
        let fallback_warning =
            |cause: &str| Diagnostic::warning(format!("{cause}, so the lips follow the sound alone"));
        match text.map(|text| phonemes::phonemise(text, language, &mut self.warnings)) {
            None if self.phones.is_empty() => {
                self.warnings.push(Diagnostic::warning("no speech is heard, so the face rests"))
            }
            None => {}
            Some(Err(error)) if options.requires_phonemiser => return Err(error.into()),
            Some(Err(error)) => {
                let mut diagnostic = fallback_warning(&error.message);
                diagnostic.help = error.help;
                diagnostic.notes = error.notes;
                self.warnings.push(diagnostic);
            }
            Some(Ok(tokens)) if !tokens.iter().any(|token| matches!(token, Token::Phone(_))) => {
                self.warnings.push(fallback_warning("the text has nothing to pronounce"));
            }
            Some(Ok(tokens)) => {
                let transcript = align::Transcript::new(&tokens, language);
                let aligned = transcript.align(&log_likelihoods);
                // A whisper has no voice, but only a few words could fit a noise by chance.
                let is_noise = self.phones.is_empty() && tokens.len() < MIN_WHISPER_TOKENS;
                let score = if is_noise { 0.0 } else { transcript.score(&log_likelihoods, &aligned, &free) };
                self.score = Some(score);
                self.is_flagged = score < MIN_SCORE;
                match self.is_flagged {
                    true => self.warnings.push(fallback_warning(&format!(
                        "the text and the audio disagree, with a score of {score:.2}"
                    ))),
                    false => self.phones = transcript.phones(&aligned, &free),
                }
            }
        }
        Ok(())
    }

    /// Writes the take, with its score and its phones.
    pub fn write_json(&self, file: &mut dyn Write) -> io::Result<()> {
        write!(file, "{{\n\"version\": {TAKE_VERSION},\n\"fps\": {},\n", self.take.fps())?;
        if let Some(score) = self.score {
            write!(file, "\"score\": {score:.3},\n\"flagged\": {},\n", self.is_flagged)?;
        }
        let track = |file: &mut dyn Write, name: &str| {
            write!(file, "\"{name}\": [")?;
            let mut values = self.take.track(name).into_iter().flatten().enumerate();
            values.try_for_each(|(frame, x)| write!(file, "{}{x}", if frame == 0 { "" } else { "," }))?;
            write!(file, "]")
        };
        track(file, "loudness")?;
        for (group, names) in [("visemes", &Take::VISEMES[..]), ("emotion", &Take::EMOTIONS)] {
            write!(file, ",\n\"{group}\": {{")?;
            for (index, name) in names.iter().enumerate() {
                write!(file, "{}\n  ", if index == 0 { "" } else { "," })?;
                track(file, name)?;
            }
            write!(file, "\n}}")?;
        }
        write!(file, ",\n\"phones\": [")?;
        for (index, phone) in self.phones.iter().enumerate() {
            write!(file, "{}\n  {}", if index == 0 { "" } else { "," }, serde_json::to_string(phone)?)?;
        }
        writeln!(file, "\n]\n}}")
    }
}
