//! Training the two models of speech, from tables of recordings.

mod disguise;
mod emotion;
mod sounds;

use std::path::{Path, PathBuf};

use super::Language;
use crate::anim::matching::Stored;
use crate::diagnostic::Span;
use crate::io::table::Table;
use crate::io::{LoadOptions, audio};
use crate::solve::voice::ear::Moment;
use crate::tools::parallel;
use crate::{Diagnostic, Result};

const COLUMNS: [&str; 6] = ["file", "speaker", "lang", "transcript", "phone_labels", "emotion"];

/// Which model to train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpeechModel {
    /// The one that hears phones.
    Sounds,
    /// The one that hears emotion.
    Emotion,
}

/// How [`train_speech`] trains.
#[derive(Clone)]
#[non_exhaustive]
pub struct SpeechTraining<'a> {
    /// Speakers whose lines are not used.
    pub left_out: Vec<String>,
    /// The language of lines that state none.
    pub language: Language,
    /// Passes over the lines, for the model of sounds. Default 20.
    pub epochs: usize,
    /// The result does not depend on it. Default 1.
    pub threads: usize,
    /// What all randomness follows from.
    pub seed: u64,
    /// The limits, and the encoding of the tables.
    pub load: LoadOptions,
    /// Is told the share that is done.
    pub progress: &'a dyn Fn(f32),
}

impl Default for SpeechTraining<'_> {
    fn default() -> Self {
        let (left_out, language, load) = (Vec::new(), Language::default(), LoadOptions::default());
        Self { left_out, language, epochs: 20, threads: 1, seed: 0, load, progress: &|_| {} }
    }
}

struct Line {
    audio: PathBuf,
    speaker: String,
    language: Language,
    text: String,
    labels: Option<PathBuf>,
    emotion: String,
    span: Span,
    moments: Vec<Moment>,
}

/// The bytes of a model, trained on the lines that some tables list.
pub fn train_speech(model: SpeechModel, tables: &[PathBuf], options: &SpeechTraining<'_>) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    tables.iter().try_for_each(|table| read(table, options, &mut lines))?;
    if let Some(name) = options.left_out.iter().find(|name| lines.iter().all(|line| line.speaker != **name)) {
        let speakers = std::collections::BTreeSet::from_iter(lines.iter().map(|line| line.speaker.as_str()));
        return Err(Diagnostic::error(format!("no speaker named `{name}`"))
            .suggesting(name, "the table", speakers)
            .into());
    }
    lines.retain(|line| {
        !options.left_out.contains(&line.speaker) && (model == SpeechModel::Sounds || !line.emotion.is_empty())
    });
    let limits = &options.load.limits;
    let heard =
        parallel::map(options.threads, lines, |line| Ok(Line { moments: audio::hear(&line.audio, limits)?, ..line }));
    let lines: Vec<Line> = heard.into_iter().collect::<Result<_>>()?;
    match model {
        SpeechModel::Sounds => Ok(sounds::train(&lines, options)?.encode()),
        SpeechModel::Emotion => Ok(emotion::train(&lines, options.seed)?.encode()),
    }
}

fn read(path: &Path, options: &SpeechTraining<'_>, lines: &mut Vec<Line>) -> Result<()> {
    let known = |cells: &[&str]| {
        cells.iter().filter(|cell| COLUMNS.contains(cell)).count() * usize::from(cells.contains(&"file"))
    };
    let (table, header) = Table::load(path, options.load.encoding.as_deref(), &options.load.limits, known)?;
    let mut rows = table.rows().skip(header.unwrap_or(usize::MAX));
    let header = rows
        .next()
        .ok_or_else(|| Diagnostic::error("no row is a header with a column `file`").in_file(table.name()))?;
    let (columns, folder) =
        (COLUMNS.map(|name| header.cells().iter().position(|cell| *cell == name)), path.parent().unwrap_or(path));
    for row in rows {
        let [file, speaker, language, text, labels, emotion] = columns.map(|column| {
            column.and_then(|column| row.cells().get(column).map(|cell| (*cell).to_owned())).unwrap_or_default()
        });
        let span = table.span(&row, 0);
        let language = if language.is_empty() {
            options.language
        } else {
            language.parse().map_err(|error: Diagnostic| error.at(&span))?
        };
        let labels = (!labels.is_empty()).then(|| folder.join(labels));
        lines.push(Line {
            audio: folder.join(file),
            speaker,
            language,
            text,
            labels,
            emotion,
            span,
            moments: Vec::new(),
        });
    }
    Ok(())
}
