//! What a CSV file holds, with no rig to say what it should.

use std::collections::BTreeSet;
use std::path::Path;

use kinerig_anim::{CollectVec, Diagnostic, Limits, Result};
use kinerig_formats::{InputColumn, InputKind, Inputs, Table};
use serde::Serialize;

/// The shape of a table of values over time.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TableOutline {
    /// The headers, apart from `time`.
    pub columns: Vec<String>,
    /// How many rows follow the header.
    pub rows: usize,
    /// The latest time, in seconds.
    pub last_time: f64,
    /// What the reader assumed or could not use.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// Reads a table as [`Inputs::load`] does, taking each column for numbers or for words by its first cell.
pub fn outline_table(path: &Path, encoding: Option<&str>, limits: &Limits) -> Result<TableOutline> {
    // Beyond these, the reader refuses the header or the cell.
    const MAX_COLUMNS: usize = 8_192;
    const MAX_WORDS: usize = 1_024;
    let is_time = |cell: &str| cell.split([' ', '(', '[']).next().is_some_and(|word| word.eq_ignore_ascii_case("time"));
    let score = |cells: &[&str]| if cells.iter().any(|cell| is_time(cell)) { cells.len().min(2) } else { 0 };
    let (table, first) = Table::load(path, encoding, limits, score)?;
    let mut lines = table.rows().skip(first.unwrap_or(0));
    let header = lines.next();
    let names = header.as_ref().map(|header| header.cells()).unwrap_or_default();
    // `None` until a column's first cell, and empty if that is a number.
    let mut words: Vec<Option<BTreeSet<String>>> = vec![None; names.len().min(MAX_COLUMNS)];
    let mut rows = 0;
    for row in lines.filter(|row| row.cells() != names) {
        rows += 1;
        for (words, cell) in words.iter_mut().zip(row.cells()).filter(|(_, cell)| !cell.is_empty()) {
            let is_word = words.as_ref().map_or(cell.starts_with(char::is_alphabetic), |words| !words.is_empty());
            let words = words.get_or_insert_default();
            words.extend((is_word && words.len() < MAX_WORDS).then(|| cell.to_owned()));
        }
    }
    let named =
        names.iter().zip(words).filter(|(name, _)| !(name.is_empty() || name.starts_with('#') || is_time(name)));
    let kind = |words: BTreeSet<String>| match words.len() {
        0 => InputKind::Number,
        _ => InputKind::Choice(words.into_iter().collect_vec()),
    };
    let columns = named.map(|(name, words)| InputColumn::new(*name, kind(words.unwrap_or_default()))).collect_vec();
    let inputs = Inputs::load(path, &columns, encoding, limits)?;
    let columns = columns.into_iter().map(|column| column.name).collect_vec();
    Ok(TableOutline { columns, rows, last_time: inputs.last_time(), warnings: inputs.warnings().to_vec() })
}
