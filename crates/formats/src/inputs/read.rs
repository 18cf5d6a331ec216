//! From the cells of an inputs file to typed series.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use kinerig_anim::{CollectVec, Diagnostic, Limits, Report, Result};

use super::series::{InputColumn, InputKind, Inputs, Interpolation, Key, Series, Time};
use crate::table::{Notation, Row, Table};
use crate::text::shortened;

/// The most that Excel allows.
const MAX_COLUMNS: usize = 16_384;

/// What a column of the file holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Time,
    Value { column: usize, component: usize },
    Unnamed,
    Skipped,
}

pub(super) fn read(path: &Path, columns: &[InputColumn], encoding: Option<&str>, limits: &Limits) -> Result<Inputs> {
    let known = Headers::new(columns);
    let (table, header_index) = Table::load(path, encoding, limits, |cells| known.score(cells))?;
    let mut rows = table.rows().skip(header_index.unwrap_or(0));
    let header = rows.next().ok_or_else(|| Diagnostic::error("the file has no rows").in_file(table.name()))?;
    if header.width() > MAX_COLUMNS.max(2 * known.all.len()) {
        let problem = Diagnostic::error(format!("the header has more than {MAX_COLUMNS} columns"));
        return Err(problem.at(&table.span(&header, 0)).into());
    }
    let mut report = Report::default();
    let roles = known.roles(&table, &header, &mut report);
    let Some(time_cell) = roles.iter().position(|&role| role == Role::Time) else {
        let problem = Diagnostic::error("the file has no `time` column").at(&table.span(&header, 0));
        return Err(problem.with_help("name the columns in a row like `time,speed`, with time in seconds").into());
    };

    let mut reader = Reader {
        table: &table,
        notation: table.notation(),
        columns,
        choices: columns.iter().map(choice_index).collect_vec(),
        header: &header,
        roles,
        time_cell,
        series: columns.iter().map(|column| empty_series(&column.kind)).collect_vec(),
        last_time: None,
        all_rows_full: true,
        in_order: true,
        report,
    };
    let header_cells = header.cells();
    for row in rows.filter(|row| row.cells() != header_cells) {
        reader.read_row(&row);
        if reader.report.is_full() {
            break;
        }
    }
    reader.finish()
}

fn choice_index(column: &InputColumn) -> NameIndex {
    let InputKind::Choice(names) = &column.kind else { return NameIndex::default() };
    NameIndex::new(names.iter().map(String::as_str))
}

fn empty_series(kind: &InputKind) -> Vec<Series> {
    let (interpolation, count) = match kind {
        InputKind::Number => (Interpolation::Linear, 1),
        InputKind::Components(suffixes) => (Interpolation::Linear, suffixes.len()),
        InputKind::Bool | InputKind::Choice(_) => (Interpolation::Step, 1),
        InputKind::Trigger => (Interpolation::Pulse, 1),
    };
    vec![Series { interpolation, keys: Vec::new() }; count]
}

/// Names that are found as they are, or else in another case and spacing if only one fits.
#[derive(Default)]
struct NameIndex {
    exact: HashMap<String, usize>,
    /// `None` where several fit.
    loose: HashMap<String, Option<usize>>,
}

fn normalized(name: &str) -> String {
    name.to_lowercase().replace(|c: char| c.is_whitespace() || c == '-', "_")
}

impl NameIndex {
    fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut known = Self::default();
        for (index, name) in names.enumerate() {
            known.exact.entry(name.to_owned()).or_insert(index);
            known.loose.entry(normalized(name)).and_modify(|only| *only = None).or_insert(Some(index));
        }
        known
    }

    fn find(&self, wanted: &str) -> Option<usize> {
        self.exact.get(wanted).copied().or_else(|| *self.loose.get(&normalized(wanted))?)
    }
}

/// Every header that the file may have.
struct Headers {
    all: Vec<(String, Role)>,
    index: NameIndex,
}

impl Headers {
    fn new(columns: &[InputColumn]) -> Self {
        let mut headers = vec![("time".to_owned(), Role::Time)];
        for (column, InputColumn { name, kind }) in columns.iter().enumerate() {
            let names = match kind {
                InputKind::Components(suffixes) => {
                    suffixes.iter().map(|suffix| format!("{name}.{suffix}")).collect_vec()
                }
                _ => vec![name.clone()],
            };
            headers.extend(names.into_iter().zip((0..).map(|component| Role::Value { column, component })));
        }
        Self { index: NameIndex::new(headers.iter().map(|(name, _)| name.as_str())), all: headers }
    }

    fn role(&self, cell: &str) -> Option<Role> {
        let with_unit = || ["time_(s)", "time(s)", "time_[s]"].contains(&&*normalized(cell)).then_some(Role::Time);
        self.index.find(cell).map(|index| self.all[index].1).or_else(with_unit)
    }

    /// How much a row looks like the header.
    fn score(&self, cells: &[&str]) -> usize {
        let weight = |role| if role == Role::Time { 2 } else { 1 };
        cells.iter().take(2 * self.all.len() + 16).filter_map(|cell| self.role(cell)).map(weight).sum()
    }

    /// An error if the column seems meant as an input that the file lacks, or if it has no input at all.
    fn unknown(&self, cell: &str, missing: &[&str]) -> Diagnostic {
        let name = shortened(cell);
        let lower = name.to_lowercase();
        let resembles = |known: &str| {
            let stem = known.split('.').next().unwrap_or(known);
            lower.starts_with(stem) || strsim::normalized_damerau_levenshtein(&lower, known) >= 0.55
        };
        let missing = missing.iter().copied();
        if missing.len() + 1 < self.all.len() && !missing.clone().any(|known| resembles(&known.to_lowercase())) {
            return Diagnostic::warning(format!("column `{name}` is no input, and is skipped"));
        }
        Diagnostic::error(format!("column `{name}` is no input"))
            .with_note("a column whose name starts with `#` is skipped")
            .suggesting(cell, "the list of inputs", missing)
    }

    fn roles(&self, table: &Table, header: &Row, report: &mut Report) -> Vec<Role> {
        /// Past this many comparisons of names, a column that is no input is not taken for a misspelt one.
        const MAX_COMPARISONS: usize = 1_000_000;
        /// No report shows more.
        const MAX_WARNINGS: usize = 100;
        let mut roles = Vec::new();
        let mut unknown = 0;
        let mut unclaimed: HashSet<Role> = header.cells().into_iter().filter_map(|cell| self.role(cell)).collect();
        let missing = self.all.iter().filter(|(_, role)| !unclaimed.contains(role));
        let missing: Vec<&str> = missing.map(|(name, _)| name.as_str()).collect_vec();
        for (index, cell) in header.cells().into_iter().enumerate() {
            if report.is_full() {
                break;
            }
            let mut skip = |problem: Diagnostic| {
                report.push(problem.at(&table.span(header, index)));
                Role::Skipped
            };
            roles.push(match self.role(cell) {
                Some(role) if !unclaimed.remove(&role) => {
                    skip(Diagnostic::error(format!("two columns are named `{cell}`")))
                }
                Some(role) => role,
                None if cell.is_empty() => Role::Unnamed,
                None if cell.starts_with('#') => Role::Skipped,
                None => {
                    unknown += 1;
                    let problem = (unknown * missing.len() <= MAX_COMPARISONS).then(|| self.unknown(cell, &missing));
                    problem.filter(|problem| problem.is_error() || unknown <= MAX_WARNINGS).map_or(Role::Skipped, skip)
                }
            });
        }
        roles
    }
}

struct Reader<'a> {
    table: &'a Table,
    notation: Notation,
    columns: &'a [InputColumn],
    /// For each column.
    choices: Vec<NameIndex>,
    header: &'a Row,
    roles: Vec<Role>,
    time_cell: usize,
    series: Vec<Vec<Series>>,
    last_time: Option<f64>,
    all_rows_full: bool,
    in_order: bool,
    report: Report,
}

impl Reader<'_> {
    fn read_row(&mut self, row: &Row) {
        let cells = row.cells();
        if let Err((cell, problem)) = self.check_width(row, &cells) {
            return self.report.push(problem.at(&self.table.span(row, cell)));
        }
        let time = match self.time(cells.get(self.time_cell).copied().unwrap_or("")) {
            Ok(time) => time,
            Err(problem) => return self.report_cell(row, self.time_cell, problem),
        };
        let latest = *self.last_time.insert(self.last_time.map_or(time.seconds, |last| last.max(time.seconds)));
        if time.seconds < latest && std::mem::take(&mut self.in_order) {
            let message = format!("time goes back from {latest} to {}; rows are used in order of time", time.seconds);
            self.report.push(Diagnostic::warning(message).at(&self.table.span(row, self.time_cell)));
        }
        for (index, cell) in cells.into_iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            match self.roles[index] {
                Role::Value { column, component } => match self.value(column, cell) {
                    Ok(value) => self.series[column][component].keys.push(Key { time, value }),
                    Err(problem) => self.report_cell(row, index, problem),
                },
                Role::Unnamed if !self.report.is_full() => {
                    // Data frames write their row numbers in an unnamed first column.
                    let problem = match index {
                        0 => Diagnostic::warning("the first column has no name and is skipped"),
                        _ => Diagnostic::error(format!("column {} has values but no name", index + 1)),
                    };
                    self.report.push(problem.at(&self.table.span(self.header, index)));
                    self.roles[index] = Role::Skipped;
                }
                _ => {}
            }
        }
    }

    /// Rows may omit trailing empty cells, but if only the last row is short, the file was cut off.
    fn check_width(&mut self, row: &Row, cells: &[&str]) -> Result<(), (usize, Diagnostic)> {
        let found = row.width();
        let expected = self.roles.len();
        if cells.len() > expected {
            let mut problem = Diagnostic::error(format!("this row has {} cells for {expected} columns", cells.len()));
            if self.table.has_commas_between_cells() {
                problem = problem.with_help("commas separate the cells here, so write `0.5` rather than `0,5`");
            }
            return Err((expected, problem));
        }
        if found < expected && self.all_rows_full && self.table.ends_within(row) {
            let message = format!("the file is cut off: its last row has {found} of {expected} cells");
            return Err((found, Diagnostic::error(message).with_help("if the row is whole, end it with a line break")));
        }
        self.all_rows_full &= found >= expected;
        Ok(())
    }

    fn report_cell(&mut self, row: &Row, cell: usize, problem: Diagnostic) {
        let note = format!("in column `{}`", self.header.cells()[cell]);
        self.report.push(problem.at(&self.table.span(row, cell)).with_note(note));
    }

    fn time(&self, cell: &str) -> Result<Time, Diagnostic> {
        if cell.is_empty() {
            return Err(Diagnostic::error("this row has values but no time"));
        }
        let seconds = self.notation.number(cell)?;
        // Trailing zeros are formatting, and a time of one or two decimals is meant as it stands.
        let decimals = seconds.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let last_digit = if (3..12).contains(&decimals) { 0.5 / 10u64.pow(decimals as u32) as f64 } else { 0.0 };
        Ok(Time { seconds, rounding: last_digit + seconds.abs() * f64::from(f32::EPSILON) })
    }

    fn value(&self, column: usize, cell: &str) -> Result<f32, Diagnostic> {
        match &self.columns[column].kind {
            InputKind::Number | InputKind::Components(_) => Ok(self.notation.number(cell)? as f32),
            InputKind::Bool | InputKind::Trigger => match (cell.to_lowercase().as_str(), self.notation.number(cell)) {
                ("true" | "yes" | "on" | "y" | "t" | "x" | "wahr" | "vrai", _) | (_, Ok(1.0)) => Ok(1.0),
                ("false" | "no" | "off" | "n" | "f" | "falsch" | "faux", _) | (_, Ok(0.0)) => Ok(0.0),
                _ => Err(Diagnostic::error(format!("`{}` is neither true nor false", shortened(cell)))
                    .with_help("write `true`, `yes` or `1`, or `false`, `no` or `0`")),
            },
            InputKind::Choice(names) => {
                let names = names.iter().map(String::as_str);
                self.choices[column].find(cell).map(|index| index as f32).ok_or_else(|| {
                    let problem = Diagnostic::error(format!("`{}` is not one of the choices", shortened(cell)));
                    problem.suggesting(cell, "the input", names)
                })
            }
        }
    }

    fn finish(mut self) -> Result<Inputs> {
        if self.last_time.is_none() && !self.report.has_errors() {
            let problem = Diagnostic::error("the file has no rows after its header");
            self.report.push(problem.at(&self.table.span(self.header, 0)));
        }
        for series in self.series.iter_mut().flatten() {
            tiny_sort::stable::sort_by(&mut series.keys, |a, b| a.time.seconds.total_cmp(&b.time.seconds));
        }
        let last_time = self.last_time.unwrap_or(0.0).max(0.0);
        Ok(Inputs { series: self.series, last_time, warnings: self.report.finish()? })
    }
}
