//! A tokenizer for BVH files, which tracks positions for messages.

use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Source};

use crate::text::shortened;

/// A cursor over words, braces and colons. Comments from `#` or `//` to the end of the line are skipped.
#[derive(Clone)]
pub(super) struct Tokenizer<'a> {
    source: &'a Arc<Source>,
    /// Where the latest word starts, in bytes.
    start: usize,
    end: usize,
}

/// DOS editors end a file with Ctrl-Z, and some exporters pad it with zeros.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\0' || c == '\x1a'
}

impl<'a> Tokenizer<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, start: 0, end: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.source.text[self.end..]
    }

    /// Skips to the next word, and tells whether it is on a later line.
    pub fn skip_blanks(&mut self) -> bool {
        let before = self.rest();
        let mut rest = before.trim_start_matches(is_blank);
        while rest.starts_with('#') || rest.starts_with("//") {
            rest = rest[rest.find('\n').unwrap_or(rest.len())..].trim_start_matches(is_blank);
        }
        let skipped = &before[..before.len() - rest.len()];
        self.end += skipped.len();
        skipped.contains('\n')
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// The next word; empty at the end of the file.
    pub fn next(&mut self) -> &'a str {
        let previous_end = self.end;
        self.skip_blanks();
        let rest = self.rest();
        let length = match rest.find(|c| is_blank(c) || matches!(c, '{' | '}' | ':')) {
            Some(0) => 1,
            length => length.unwrap_or(rest.len()),
        };
        self.start = if length == 0 { previous_end } else { self.end };
        self.end += length;
        &rest[..length]
    }

    /// Takes the next word if it is `keyword` in any case.
    pub fn take(&mut self, keyword: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next().eq_ignore_ascii_case(keyword);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, keyword: &str) -> Result<(), Diagnostic> {
        let word = self.next();
        if word.eq_ignore_ascii_case(keyword) { Ok(()) } else { Err(self.unexpected(word, &format!("`{keyword}`"))) }
    }

    /// Reads the first word. A file that starts with another is not quoted.
    pub fn expect_header(&mut self) -> Result<(), Diagnostic> {
        let cause = match self.next() {
            word if word.eq_ignore_ascii_case("HIERARCHY") => return Ok(()),
            "" => "the file is empty",
            _ => "the file is no BVH: it does not start with `HIERARCHY`",
        };
        Err(Diagnostic::error(cause).in_file(&self.source.name))
    }

    /// The text up to the end of the line or an opening brace, with each run of blanks as one space.
    pub fn name(&mut self) -> String {
        let rest = self.rest().trim_start();
        let opens_block = |after: &str| {
            after.starts_with(|c| is_blank(c) || c == '{')
                || after.get(..6).is_none_or(|word| word.eq_ignore_ascii_case("OFFSET"))
        };
        let mut stops = rest.match_indices(['\n', '{']);
        let stop = stops.find(|&(at, stop)| stop == "\n" || at == 0 || opens_block(&rest[at + 1..]));
        let length = stop.map_or(rest.len(), |(at, _)| at);
        self.end = self.source.text.len() - rest.len() + length;
        rest[..length].split_whitespace().collect_vec().join(" ")
    }

    /// The next word as a number that is finite in `f32` too.
    pub fn number(&mut self, what: &str) -> Result<f64, Diagnostic> {
        let word = self.next();
        match word.parse::<f64>() {
            Ok(number) if (number as f32).is_finite() => Ok(number),
            Ok(_) => Err(self.error(format!("`{}` is not a finite number", shortened(word)))),
            Err(_) if word.replacen(',', ".", 1).parse::<f64>().is_ok() => Err(self
                .error(format!("`{}` has a comma, but BVH numbers have a decimal point", shortened(word)))
                .with_help("export in a locale that writes `0.5`, or replace each decimal comma with a point")),
            Err(_) => Err(self.unexpected(word, what)),
        }
    }

    /// The error for finding `word`, the latest word, in place of what is `expected`.
    pub fn unexpected(&self, word: &str, expected: &str) -> Diagnostic {
        match word {
            "" => self.error(format!("the file is cut off: it ends where {expected} should follow")),
            _ => self.error(format!("expected {expected}, found `{}`", shortened(word))),
        }
    }

    fn error(&self, message: String) -> Diagnostic {
        self.locate(Diagnostic::error(message))
    }

    /// Places a diagnostic at the latest word.
    pub fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at(&self.source.span(self.start..self.end))
    }
}
