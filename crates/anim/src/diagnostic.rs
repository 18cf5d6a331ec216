//! Errors and warnings that name their place and cause.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

/// The result of anything that reads a user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whether a [`Diagnostic`] stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The work goes on, but probably not as meant.
    Warning,
    /// The work cannot be done.
    Error,
}

/// Where a problem is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The file's name as it was given.
    pub file: String,
    /// Counted from 1; 0 when the problem concerns the whole file.
    pub line: usize,
    /// Counted from 1, in characters; 0 when the problem concerns the whole file.
    pub column: usize,
    /// The line, shortened around the column if it is long.
    pub excerpt: String,
}

/// One problem, with its place and likely fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the work.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// Where it is.
    pub place: Option<Box<Location>>,
    /// Related facts, such as the other party to a conflict.
    pub notes: Vec<String>,
    /// The likely fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), place: None, notes: Vec::new(), help: None }
    }

    /// A warning with no place yet.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Names the file that it concerns as a whole, unless it has a place already.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        let whole = || Box::new(Location { file: file.to_string(), line: 0, column: 0, excerpt: String::new() });
        self.place.get_or_insert_with(whole);
        self
    }

    /// Adds the likely fix.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds a related fact.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Offers the candidate nearest to a misspelt `name` as "`owner` has `candidate`", or lists a few candidates.
    pub fn suggesting<'a>(self, name: &str, owner: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 16;
        let candidates: Vec<&str> = candidates.into_iter().collect();
        match nearest(name, &candidates) {
            Some(best) => self.with_help(format!("{owner} has `{best}`")),
            None if candidates.is_empty() || candidates.len() > LISTED => self,
            None => self.with_help(format!("{owner} has `{}`", candidates.join("`, `"))),
        }
    }

    #[doc(hidden)]
    pub fn at(mut self, span: &Span) -> Self {
        const USES_SHOWN: usize = 4;
        self.place = span.place().map(Box::new);
        let uses = std::iter::successors(span.using.as_deref(), |using| using.using.as_deref());
        let mut uses: Vec<&Span> = uses.collect();
        uses.drain(..uses.len().saturating_sub(USES_SHOWN));
        uses.dedup_by_key(|using| using.bytes.start);
        self.notes.extend(uses.iter().map(|using| format!("in the template used at {using}")));
        self
    }

    /// Whether it stops the work.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes a name this long.
    const LONGEST: usize = 128;
    if name.len() > LONGEST {
        return None;
    }
    let name = name.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let similarity = strsim::normalized_damerau_levenshtein(&name, &candidate);
        if name.len() > 2 && candidate.contains(&name) { 0.6 + 0.4 * similarity } else { similarity }
    };
    let scored = candidates.iter().rev().filter(|c| c.len() <= LONGEST).map(|c| (score(c), *c));
    scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", if self.is_error() { "error" } else { "warning" }, self.message)?;
        match self.place.as_deref() {
            Some(Location { file, line: 0, .. }) => write!(f, "\n  ┌─ {file}")?,
            Some(Location { file, line, column, excerpt }) => {
                write!(f, "\n  ┌─ {file}:{line}:{column}")?;
                if !excerpt.is_empty() {
                    write!(f, "\n  │  {excerpt}")?;
                }
            }
            None => {}
        }
        for note in &self.notes {
            write!(f, "\n  = note: {note}")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  = help: {help}"))
    }
}

/// Every problem found in one attempt: at least one error, and any warnings beside it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// The problems, in the order of their places.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(f, "{}{diagnostic}", if i == 0 { "" } else { "\n\n" })?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Collects problems so that all of them are reported at once.
#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    left_out: usize,
    /// Errors that were found again.
    repeats: usize,
}

impl Report {
    /// A repeated template can raise one problem without end.
    const MOST: usize = 200;

    pub fn push(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.contains(&diagnostic) {
            self.repeats += usize::from(diagnostic.is_error());
            return;
        }
        self.errors += usize::from(diagnostic.is_error());
        let rank = if diagnostic.is_error() { self.errors } else { self.diagnostics.len() + 1 };
        if rank <= Self::MOST {
            self.diagnostics.push(diagnostic);
        } else {
            self.left_out += 1;
        }
    }

    pub fn extend(&mut self, error: Error) {
        error.diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would be left out, so that costly help is not worth working out.
    pub fn is_full(&self) -> bool {
        self.errors >= Self::MOST || self.repeats >= 10 * Self::MOST
    }

    /// The warnings, or everything if there is an error.
    pub fn finish(self) -> Result<Vec<Diagnostic>> {
        if self.has_errors() { Err(self.fail(None)) } else { Ok(self.sorted()) }
    }

    /// Everything, with `last` added, when the work cannot go on.
    pub fn fail(mut self, last: Option<Diagnostic>) -> Error {
        last.into_iter().for_each(|last| self.push(last));
        Error { diagnostics: self.sorted() }
    }

    fn sorted(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_cached_key(|d| d.place.as_ref().map(|p| (p.file.clone(), p.line, p.column)));
        if self.left_out > 0 {
            self.diagnostics.push(Diagnostic::warning(format!("{} more problems are not shown", self.left_out)));
        }
        self.diagnostics
    }
}

/// The text of one file.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// Without a byte-order mark, and with every line ending turned into `\n`.
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(i, _)| i + 1)).collect();
        Arc::new(Self { name: name.into(), text, line_starts })
    }

    pub fn span(self: &Arc<Self>, bytes: Range<usize>) -> Span {
        Span { source: Some(Arc::clone(self)), bytes, using: None }
    }
}

/// A stretch of a [`Source`]. The default is nowhere, for text that no file holds.
#[derive(Clone, Default)]
pub struct Span {
    source: Option<Arc<Source>>,
    bytes: Range<usize>,
    /// The `<use>` that copied this text out of a template.
    using: Option<Arc<Span>>,
}

impl Span {
    /// The same stretch, as the `<use>` at `using` copies it.
    pub fn copied_for(&self, using: Option<Arc<Span>>) -> Span {
        Span { source: self.source.clone(), bytes: self.bytes.clone(), using: using.or_else(|| self.using.clone()) }
    }

    pub fn file(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// The file in which `text` was written: this one if it spells the text, else that of the outermost `<use>`, whose
    /// parameter it was.
    pub fn file_of(&self, text: &str) -> &str {
        let is_spelt = self.source.as_ref().is_some_and(|source| source.text.get(self.bytes.clone()) == Some(text));
        let uses = std::iter::successors(self.using.as_deref(), |using| using.using.as_deref());
        uses.last().filter(|_| !is_spelt).unwrap_or(self).file()
    }

    /// The part `bytes` of `text`, if this span spells `text`; else the whole span.
    pub fn within(&self, text: &str, bytes: Range<usize>) -> Span {
        match &self.source {
            Some(source) if source.text.get(self.bytes.clone()) == Some(text) => {
                Span { bytes: self.bytes.start + bytes.start..self.bytes.start + bytes.end, ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    /// Its own, and then that of each `<use>` around it.
    pub fn places(&self) -> Vec<Location> {
        std::iter::successors(Some(self), |span| span.using.as_deref()).filter_map(Span::place).collect()
    }

    fn place(&self) -> Option<Location> {
        const CONTEXT: usize = 100;
        let source = self.source.as_ref()?;
        let at = source.text.floor_char_boundary(self.bytes.start);
        let line = source.line_starts.partition_point(|&start| start <= at);
        let before = &source.text[source.line_starts[line - 1]..at];
        let after = source.text[at..].chars().take_while(|&c| c != '\n');
        let column = before.chars().count() + 1;
        let shown = before.char_indices().rev().nth(CONTEXT).map_or(before, |(i, _)| &before[i..]);
        let excerpt: String =
            shown.chars().chain(after.take(CONTEXT)).map(|c| if c.is_control() { ' ' } else { c }).collect();
        Some(Location { file: source.name.clone(), line, column, excerpt: excerpt.trim().to_owned() })
    }
}

/// `file:line`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(source) = &self.source else { return f.write_str("an edit") };
        write!(f, "{}:{}", source.name, source.line_starts.partition_point(|&start| start <= self.bytes.start))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
