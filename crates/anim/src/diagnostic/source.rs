//! The text of a file, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Snippet};
use serde::Serialize;

use crate::collect::CollectVec;

/// How much of a line an excerpt has on each side of the column.
const EXCERPT_CHARACTERS: usize = 100;
/// Carets need all of the line before them, which in a file with no line breaks is too much to copy for each problem.
const MAX_MARKED_COLUMN: usize = 1000;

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
    #[serde(skip)]
    marked: Option<MarkedLine>,
}

/// A line from its start, and the bytes of it that a problem covers.
#[derive(Clone, Debug, PartialEq, Eq)]
struct MarkedLine {
    text: String,
    carets: Range<usize>,
}

impl Location {
    pub(super) fn whole_file(file: String) -> Self {
        Self { file, line: 0, column: 0, excerpt: String::new(), marked: None }
    }

    pub(super) fn drop_excerpt(&mut self) {
        self.excerpt.clear();
        self.marked = None;
    }

    /// Its part of a rendered message.
    pub(super) fn elements(&self) -> Vec<Element<'_>> {
        let origin = Origin::path(&self.file);
        match &self.marked {
            _ if self.line == 0 => vec![origin.into()],
            Some(MarkedLine { text, carets }) => {
                let snippet = Snippet::source(text).path(&self.file).line_start(self.line);
                vec![snippet.annotation(AnnotationKind::Primary.span(carets.clone())).into()]
            }
            None if self.excerpt.is_empty() => vec![origin.line(self.line).char_column(self.column).into()],
            None => {
                let excerpt = Level::NOTE.with_name("near").message(&self.excerpt);
                vec![origin.line(self.line).char_column(self.column).into(), excerpt.into()]
            }
        }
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
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(i, _)| i + 1)).collect_vec();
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
    pub(super) bytes: Range<usize>,
    /// The `<use>` that copied this text out of a template.
    pub(super) using: Option<Arc<Span>>,
}

impl Span {
    /// The same stretch, as the `<use>` at `using` copies it.
    pub fn copied_for(&self, using: Option<Arc<Span>>) -> Span {
        Span { source: self.source.clone(), bytes: self.bytes.clone(), using: using.or_else(|| self.using.clone()) }
    }

    pub fn file(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// Its own file, and then that of each `<use>` around it.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self), |span| span.using.as_deref()).map(Span::file)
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
        std::iter::successors(Some(self), |span| span.using.as_deref()).filter_map(Span::place).collect_vec()
    }

    pub(super) fn place(&self) -> Option<Location> {
        let source = self.source.as_ref()?;
        let start = source.text.floor_char_boundary(self.bytes.start);
        let line = source.line_starts.partition_point(|&line_start| line_start <= start);
        let before = &source.text[source.line_starts[line - 1]..start];
        let column = before.chars().count() + 1;
        let rest_of_line = source.text[start..].chars().take_while(|&c| c != '\n');
        let after: String = rest_of_line.take(EXCERPT_CHARACTERS).collect();
        let near = before.char_indices().rev().nth(EXCERPT_CHARACTERS).map_or(before, |(at, _)| &before[at..]);
        let excerpt = format!("{near}{after}").replace(char::is_control, " ").trim().to_owned();
        let marked = (column <= MAX_MARKED_COLUMN).then(|| MarkedLine {
            text: format!("{before}{after}"),
            carets: before.len()..before.len() + after.floor_char_boundary(self.bytes.len()),
        });
        Some(Location { file: source.name.clone(), line, column, excerpt, marked })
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
