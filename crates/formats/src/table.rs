//! CSV files as spreadsheets and people save them.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Limits, Result, Source, Span};

use crate::file::read_bytes;
use crate::text::{decode_source, shortened};

/// The text of a CSV file, and the delimiter of its cells.
pub struct Table {
    source: Arc<Source>,
    delimiter: u8,
}

/// A row with something in it.
pub struct Row {
    record: csv::StringRecord,
    /// Where it starts in the text, in bytes.
    start: usize,
}

impl Row {
    /// The cells without their padding, up to the last that is not empty.
    pub fn cells(&self) -> Vec<&str> {
        // The parser sees quotes only directly after a delimiter.
        fn unquoted(cell: &str) -> &str {
            let cell = cell.trim();
            cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
        }
        let mut cells: Vec<&str> = self.record.iter().map(unquoted).collect_vec();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        cells
    }

    /// The number of cells, empty ones included.
    pub fn width(&self) -> usize {
        self.record.len()
    }
}

impl Table {
    /// Reads the file, and finds the delimiter and the index of the early row that `score` rates highest.
    /// There is no such row if it rates all of them 0.
    pub fn load(
        path: &Path,
        encoding: Option<&str>,
        limits: &Limits,
        score: impl Fn(&[&str]) -> usize,
    ) -> Result<(Self, Option<usize>)> {
        const HEADER_SEARCH_ROWS: usize = 50;
        let source = decode_source(&read_bytes(path, limits)?, &path.display().to_string(), encoding)?;
        if source.text.trim().is_empty() {
            return Err(Diagnostic::error("the file is empty").in_file(&source.name).into());
        }
        let delimiters = stated_delimiter(&source.text).map_or(b",;\t| ".to_vec(), |stated| vec![stated]);
        let mut best = (delimiters[0], None);
        let mut best_score = 0;
        for delimiter in delimiters {
            let table = Self { source: Arc::clone(&source), delimiter };
            for (index, row) in table.rows().take(HEADER_SEARCH_ROWS).enumerate() {
                let row_score = score(&row.cells());
                if row_score > best_score {
                    best = (delimiter, Some(index));
                    best_score = row_score;
                }
            }
            // Names and titles hold spaces, so these separate cells only if nothing else does.
            if delimiter == b'|' && best_score > 0 {
                break;
            }
        }
        Ok((Self { source, delimiter: best.0 }, best.1))
    }

    /// The rows, without empty ones, `#` comments and a `sep=` line.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        let text = &self.source.text;
        let skipped = stated_delimiter(text).map_or(0, |_| text.find('\n').unwrap_or(text.len()));
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter);
        // Valid text in memory, with rows of any width, leaves the parser no way to fail.
        let records = builder.from_reader(&text.as_bytes()[skipped..]).into_records().map_while(Result::ok);
        let rows = records.map(move |mut record| {
            let after_previous = skipped + record.position().map_or(0, |position| position.byte() as usize);
            let start = after_previous + text.bytes().skip(after_previous).take_while(|&byte| byte == b'\n').count();
            if self.delimiter == b' ' {
                record = record.iter().filter(|cell| !cell.is_empty()).collect();
            }
            Row { record, start }
        });
        rows.filter(|row| !is_blank_or_comment(&row.cells()))
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn has_commas_between_cells(&self) -> bool {
        self.delimiter == b','
    }

    /// Whether the file stops in `row`, with no line ending.
    pub fn ends_within(&self, row: &Row) -> bool {
        !self.source.text.as_bytes()[row.start..].contains(&b'\n')
    }

    /// Where a cell starts.
    pub fn span(&self, row: &Row, cell: usize) -> Span {
        let mut at = row.start;
        let mut passed = 0;
        let mut quoted = false;
        for byte in self.source.text.bytes().skip(row.start) {
            if passed == cell || (byte == b'\n' && !quoted) {
                break;
            }
            quoted ^= byte == b'"';
            passed += usize::from(byte == self.delimiter && !quoted);
            at += 1;
        }
        self.source.span(at..at)
    }

    /// What the file's own numbers show about its decimal mark.
    pub fn notation(&self) -> Notation {
        let mut point = false;
        let mut comma = false;
        for row in self.rows() {
            for cell in row.cells().into_iter().filter(|cell| !could_be_grouped(cell)) {
                let is_decimal = |mark: char| cell.contains(mark) && cell.replace(mark, ".").parse::<f64>().is_ok();
                point = point || is_decimal('.');
                comma = comma || is_decimal(',');
            }
        }
        // Spreadsheets use semicolons where the comma is the decimal mark.
        let comma_is_decimal = !point && (comma || self.delimiter == b';');
        Notation { point_is_decimal: !comma, comma_is_decimal }
    }
}

/// A row of values that starts with a spreadsheet's `#N/A` or `#####` is no comment.
fn is_blank_or_comment(cells: &[&str]) -> bool {
    cells.first().is_none_or(|first| {
        let opens_comment = |rest: &str| !rest.starts_with(|c: char| c.is_alphabetic() || c == '#');
        first.strip_prefix('#').is_some_and(|rest| cells.len() == 1 || opens_comment(rest))
    })
}

/// Excel's first line `sep=;`.
fn stated_delimiter(text: &str) -> Option<u8> {
    let (key, rest) = text.trim_start_matches('"').split_at_checked(4)?;
    rest.bytes().next().filter(|&byte| key.eq_ignore_ascii_case("sep=") && byte.is_ascii() && byte != b'\n')
}

/// Whether the only mark in a number like `1,234` could be a thousands separator.
fn could_be_grouped(cell: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    cell.trim_start_matches(['-', '+']).split_once(['.', ',']).is_some_and(|(whole, part)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && part.len() == 3 && digits(whole) && digits(part)
    })
}

/// How to read `1.234` and `1,234`.
#[derive(Clone, Copy)]
pub struct Notation {
    point_is_decimal: bool,
    comma_is_decimal: bool,
}

impl Notation {
    /// The number in a cell, finite in `f32` too. The caller adds the location to an error.
    pub fn number(self, cell: &str) -> Result<f64, Diagnostic> {
        let refuse = |cause: &str| Diagnostic::error(format!("`{}` {cause}", shortened(cell)));
        let plain = if cell.contains('−') { Cow::Owned(cell.replace('−', "-")) } else { Cow::Borrowed(cell) };
        let is_decimal = if plain.contains(',') { self.comma_is_decimal } else { self.point_is_decimal };
        if could_be_grouped(&plain) && !is_decimal {
            return Err(refuse("is ambiguous: its mark could be decimal or separate thousands")
                .with_help("use one decimal mark in the whole file, and no thousands separators"));
        }
        let is_separator = |c: char| c.is_whitespace() || ".,'’".contains(c);
        match plain.replacen(',', ".", 1).parse::<f64>() {
            Ok(number) if (number as f32).is_finite() => Ok(number),
            Ok(_) => Err(refuse("is not a finite number")),
            Err(_) if plain.replace(is_separator, "").parse::<f64>().is_ok() => {
                Err(refuse("is not one plain number")
                    .with_help("write one number a cell, with no thousands separators"))
            }
            Err(_) => Err(refuse("is not a number").with_help("write a bare number, with no unit or other text")),
        }
    }
}
