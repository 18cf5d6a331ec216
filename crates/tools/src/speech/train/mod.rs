//! Training the two models of speech, from tables of recordings.

mod augment;
pub(crate) mod corpus;
mod emotion;
mod sounds;

use std::path::{Path, PathBuf};

use kinerig_anim::{CollectVec, Diagnostic, Result};
use kinerig_fitting::parallel::Workers;
use kinerig_formats::{Table, audio};
use kinerig_playback::matching::Stored;

use corpus::{Line, SpeechModel, SpeechTraining};

const COLUMNS: [&str; 6] = ["file", "speaker", "lang", "transcript", "phone_labels", "emotion"];

/// The bytes of a model, trained on the lines that some tables list.
pub fn train_speech(model: SpeechModel, tables: &[PathBuf], options: &SpeechTraining<'_>) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    tables.iter().try_for_each(|table| read(table, options, &mut lines))?;
    if let Some(name) = options.left_out.iter().find(|name| lines.iter().all(|line| line.speaker != **name)) {
        let speakers = lines.iter().map(|line| line.speaker.as_str()).collect_sorted_set();
        return Err(Diagnostic::error(format!("no speaker named `{name}`"))
            .suggesting(name, "the table", speakers)
            .into());
    }
    lines.retain(|line| {
        !options.left_out.contains(&line.speaker) && (model == SpeechModel::Sounds || !line.emotion.is_empty())
    });
    let limits = &options.load.limits;
    let workers = Workers::new(options.threads);
    let decoded =
        workers.map(lines, |line| Ok(Line { audio_frames: audio::decode_features(&line.audio, limits)?, ..line }));
    let lines: Vec<Line> = decoded.into_iter().collect::<Result<_>>()?;
    match model {
        SpeechModel::Sounds => Ok(sounds::train(&lines, options, &workers)?.encode()),
        SpeechModel::Emotion => Ok(emotion::train(&lines, options.seed)?.encode()),
    }
}

/// The recordings and labels that some tables list.
pub fn corpus_files(tables: &[PathBuf], options: &SpeechTraining<'_>) -> Result<Vec<PathBuf>> {
    let mut lines = Vec::new();
    tables.iter().try_for_each(|table| read(table, options, &mut lines))?;
    Ok(lines.into_iter().flat_map(|line| line.labels.into_iter().chain([line.audio])).collect_vec())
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
    let columns = COLUMNS.map(|name| header.cells().iter().position(|cell| *cell == name));
    let folder = path.parent().unwrap_or(path);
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
            audio_frames: Vec::new(),
        });
    }
    Ok(())
}
