//! Errors and warnings that name their place and cause.

mod source;

use std::fmt;

use annotate_snippets::{Group, Level, Renderer};
use serde::Serialize;

use crate::collect::CollectVec;

pub use source::{Location, Source, Span};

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
        self.place.get_or_insert_with(|| Box::new(Location::whole_file(file.to_string())));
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
        let candidates: Vec<&str> = candidates.into_iter().collect_vec();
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
        let mut uses: Vec<&Span> = uses.collect_vec();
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

/// The message, the line with carets under the problem, the notes and the likely fix.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(place) = &self.place {
            group = group.elements(place.elements());
        }
        // The renderer makes control characters harmless in titles and in source text, but not in these.
        let printable = |text: &str| text.replace(|c: char| c.is_control() && c != '\n', " ");
        let notes = self.notes.iter().map(|note| Level::NOTE.message(printable(note)));
        let help = self.help.iter().map(|help| Level::HELP.message(printable(help)));
        f.write_str(&Renderer::plain().render(&[group.elements(notes.chain(help))]))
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

    /// The same problems at the same lines, with no text of the file.
    #[doc(hidden)]
    pub fn without_excerpts(mut self) -> Self {
        self.diagnostics
            .iter_mut()
            .filter_map(|diagnostic| diagnostic.place.as_mut())
            .for_each(|place| place.drop_excerpt());
        self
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
    const MAX_PROBLEMS: usize = 200;

    pub fn push(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.contains(&diagnostic) {
            self.repeats += usize::from(diagnostic.is_error());
            return;
        }
        self.errors += usize::from(diagnostic.is_error());
        let rank = if diagnostic.is_error() { self.errors } else { self.diagnostics.len() + 1 };
        if rank <= Self::MAX_PROBLEMS {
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
        self.errors >= Self::MAX_PROBLEMS || self.repeats >= 10 * Self::MAX_PROBLEMS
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
        fn place(diagnostic: &Diagnostic) -> Option<impl Ord> {
            diagnostic.place.as_ref().map(|place| (&place.file, place.line, place.column))
        }
        tiny_sort::stable::sort_by(&mut self.diagnostics, |a, b| place(a).cmp(&place(b)));
        if self.left_out > 0 {
            self.diagnostics.push(Diagnostic::warning(format!("{} more problems are not shown", self.left_out)));
        }
        self.diagnostics
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &str, problem: &str) -> String {
        let start = text.find(problem).unwrap();
        let span = Source::new("rig.xml", text).span(start..start + problem.len());
        Diagnostic::error("there is no such joint").at(&span).with_help("check its name").to_string()
    }

    /// The line above the carets, and the carets' own.
    fn marked_lines(rendered: &str) -> [&str; 2] {
        let lines: Vec<&str> = rendered.lines().collect();
        let carets = lines.iter().position(|line| line.contains('^')).unwrap();
        [lines[carets - 1], lines[carets]]
    }

    #[test]
    fn carets_stand_under_the_problem() {
        let rendered = rendered("<rig>\n  <aim joint=\"hnad\"/>\n</rig>", "hnad");
        let [line, carets] = marked_lines(&rendered);
        assert!(rendered.contains("rig.xml:2:15") && rendered.ends_with("help: check its name"), "{rendered}");
        assert_eq!((line.find("hnad"), carets.matches('^').count()), (carets.find('^'), 4), "{rendered}");
    }

    #[test]
    fn carets_allow_for_wide_characters_and_end_with_the_line() {
        let rendered = rendered("<a 名前=\"左手\n右手\"/>", "左手\n右手");
        let [line, carets] = marked_lines(&rendered);
        assert!(rendered.contains("rig.xml:1:8"), "{rendered}");
        // Each of these characters fills two cells of a terminal.
        let before = line.find('名').unwrap() + 2 * 2 + "=\"".len();
        assert_eq!((carets.find('^'), carets.matches('^').count()), (Some(before), 4), "{rendered}");
    }

    #[test]
    fn a_problem_far_into_a_long_line_keeps_its_column_and_a_short_message() {
        for before in [150, 5000, 1_000_000] {
            let rendered = rendered(&format!("{}hnad{}", "x".repeat(before), "y".repeat(100_000)), "hnad");
            assert!(rendered.contains(&format!("rig.xml:1:{}", before + 1)), "{rendered}");
            assert!(rendered.contains("xhnady") && rendered.len() < 600, "{rendered}");
        }
    }

    #[test]
    fn a_file_cannot_send_escapes_to_the_terminal() {
        let span = Source::new("rig.xml", "a\u{1b}[2Jb").span(0..6);
        let text = "\u{1b}[2J";
        assert!(!Diagnostic::error(text).at(&span).with_note(text).with_help(text).to_string().contains('\u{1b}'));
    }
}
