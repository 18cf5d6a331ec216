//! `kinerig speech` and `kinerig speech-train`.

use std::path::{Path, PathBuf};

use kinerig_anim::{Result, Take};
use kinerig_formats::write_whole;
use kinerig_tools::{Language, SpeechModel, SpeechOptions, SpeechTraining, analyse_speech, corpus_files, train_speech};
use serde_json::json;

use crate::flags;
use crate::flags::{Compute, Parsed, extension};
use crate::session::{Report, Session};

/// The endings of files that are cues, and not audio.
const CUES: [&str; 5] = ["textgrid", "tsv", "txt", "json", "xml"];

fn language(code: &str) -> Parsed<Language> {
    code.parse().map_err(|_| "expected en, ja, fr or de".to_owned())
}

/// Make a take of a voiced line: lip sync, loudness and emotion
///
/// With its text, phonemes are aligned to the audio and the line is scored. If the two disagree, or there is no text,
/// the sound alone is used.
#[derive(clap::Args)]
pub struct Args {
    /// WAV, FLAC, MP3, Ogg Vorbis or Opus; or cues with no audio
    #[arg(value_name = "AUDIO")]
    audio: PathBuf,
    /// What is said
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// A file of what is said
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    text_file: Option<PathBuf>,
    /// The language: en, ja, fr or de
    #[arg(long, default_value = "en", value_parser = language)]
    lang: Language,
    /// The take to write
    #[arg(short, long, value_name = "TAKE.json", value_parser = flags::path_ending(&["json"]))]
    output: PathBuf,
    /// Take the times from a TextGrid, or from Rhubarb's TSV, JSON or XML
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "text_file"])]
    cues: Option<PathBuf>,
    /// A table whose rows replace those of the built-in visemes
    #[arg(long, value_name = "FILE.csv")]
    visemes: Option<PathBuf>,
    /// Your own emotion: one for the whole line, or a table with a `time` column and one for any emotion
    #[arg(long, value_name = "NAME|FILE.csv")]
    emotion: Option<String>,
    /// A model of `speech-train`, in place of the embedded one of its kind; may be repeated
    #[arg(long, value_name = "FILE")]
    model: Vec<PathBuf>,
    /// Fail if the text and the audio disagree
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut options = SpeechOptions::default();
        let is_cues = self.cues.is_none() && CUES.contains(&&*extension(&self.audio));
        let file_text = self.text_file.as_deref().map(|file| session.read_text(file)).transpose()?;
        options.language = self.lang;
        options.text = self.text.or(file_text);
        options.load = session.load_options();
        options.cues = if is_cues { Some(self.audio.clone()) } else { self.cues };
        options.visemes = self.visemes;
        options.emotion = self.emotion.map(PathBuf::from);
        options.models = self.model;
        options.requires_phonemiser = session.is_job;
        let emotion = options.emotion.iter().filter(|file| file.is_file());
        let files = [&self.audio]
            .into_iter()
            .chain(&options.cues)
            .chain(&options.visemes)
            .chain(emotion)
            .chain(&options.models);
        files.for_each(|file| _ = session.input(file));
        let path = session.output(&self.output)?;
        let speech = analyse_speech((!is_cues).then_some(&self.audio), &options)?;
        session.warn(&speech.warnings);
        write_whole(&path, |file| speech.write_json(file))?;
        if self.strict && speech.is_flagged {
            session.fail();
        }
        let mut report = summary(&speech.take);
        let score = speech.score.map(|score| format!(", score {score:.2}"));
        report.text = format!("wrote {}: {}{}\n", self.output.display(), report.text, score.unwrap_or_default());
        report.json["score"] = json!(speech.score);
        report.json["flagged"] = json!(speech.is_flagged);
        report.json["output"] = json!(self.output.to_string_lossy());
        Ok(report)
    }
}

/// A take's length and main emotion. The text has no newline, so that callers can build a line around it.
fn summary(take: &Take) -> Report {
    let mean = |name: &str| {
        take.track(name).map_or(0.0, |track| track.len().max(1) as f32).recip()
            * take.track(name).into_iter().flatten().sum::<f32>()
    };
    let emotion_name = Take::EMOTIONS[..4].iter().max_by(|a, b| mean(a).total_cmp(&mean(b))).unwrap_or(&"calm");
    let text = format!("{:.2} s, mostly {emotion_name}", take.duration());
    Report { text, json: json!({ "seconds": take.duration(), "fps": take.fps(), "emotion": emotion_name }) }
}

/// What `inspect` says of a take, of audio or of cues, if the file's ending is one of theirs.
pub fn inspect(path: &Path, session: &Session) -> Result<Option<Report>> {
    let mut options = SpeechOptions::default();
    options.load = session.load_options();
    options.cues = (extension(path) == "textgrid").then(|| path.to_owned());
    let (kind, take) = match extension(path).as_str() {
        "json" => match session.read_text(path) {
            Ok(text) if text.contains("\"visemes\"") => ("take", Take::parse(&path.to_string_lossy(), &text)?),
            _ => return Ok(None),
        },
        "textgrid" => ("cues", analyse_speech(None, &options)?.take),
        "wav" | "flac" | "mp3" | "ogg" | "opus" | "rf64" => ("audio", analyse_speech(Some(path), &options)?.take),
        _ => return Ok(None),
    };
    let mut report = summary(&take);
    report.text = format!("{kind} of {}\n", report.text);
    report.json["kind"] = json!(kind);
    Ok(Some(report))
}

/// Train a model for `speech` on your own recordings
///
/// A table has a row for each line, with the columns `file`, `speaker`, `lang`, `transcript`, `phone_labels` and
/// `emotion`. Only `file` is always needed.
#[derive(clap::Args)]
pub struct TrainArgs {
    /// Which model
    #[arg(value_parser = ["sounds", "emotion"])]
    kind: String,
    /// Tables of recordings
    #[arg(value_name = "TABLE", required = true)]
    tables: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Speakers not to train on
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    leave_out: Vec<String>,
    /// The language of lines that state none
    #[arg(long, default_value = "en", value_parser = language)]
    lang: Language,
    /// Passes over the lines, for `sounds`
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    epochs: u16,
    #[command(flatten)]
    compute: Compute,
}

impl TrainArgs {
    pub fn run(self, session: &Session) -> Result<Report> {
        let progress = |share| session.progress(share);
        let mut options = SpeechTraining::default();
        options.left_out = self.leave_out;
        options.language = self.lang;
        options.epochs = self.epochs.into();
        options.threads = self.compute.threads.into();
        options.seed = self.compute.seed;
        options.load = session.load_options();
        options.progress = &progress;
        self.tables.iter().chain(&corpus_files(&self.tables, &options)?).for_each(|file| _ = session.input(file));
        let path = session.output(&self.output)?;
        let kind = if self.kind == "sounds" { SpeechModel::Sounds } else { SpeechModel::Emotion };
        let bytes = train_speech(kind, &self.tables, &options)?;
        write_whole(&path, |file| file.write_all(&bytes))?;
        let text = format!("wrote {}: {} bytes\n", self.output.display(), bytes.len());
        Ok(Report { text, json: json!({ "output": self.output.to_string_lossy(), "bytes": bytes.len() }) })
    }
}
