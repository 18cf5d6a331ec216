//! An expression in postfix order, as the parser and the assembly reader give it.

use std::ops::Range;

use kinerig_anim::{Diagnostic, Span, Value};

use crate::builtin::Builtin;
use crate::lexer::quote_name;

/// Expression text with the place that it came from.
#[derive(Clone, Copy)]
pub struct Snippet<'a> {
    pub text: &'a str,
    pub span: &'a Span,
}

impl Snippet<'_> {
    pub fn part(&self, bytes: &Range<usize>) -> Span {
        self.span.within(self.text, bytes.clone())
    }

    pub fn error(&self, bytes: &Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.part(bytes))
    }
}

/// Words joined by dots: an id, then perhaps a port, then perhaps a component.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub parts: Vec<String>,
    pub bytes: Range<usize>,
}

impl Name {
    /// The longest run of leading parts that `find` knows as one dotted id, with the parts left over.
    pub fn split<T>(&self, mut find: impl FnMut(&str) -> Option<T>) -> Option<(T, &[String])> {
        (1..=self.parts.len()).rev().find_map(|n| Some((find(&self.parts[..n].join("."))?, &self.parts[n..])))
    }

    /// The text that names `id` followed by `rest`.
    pub fn spell(id: &str, rest: &[String]) -> String {
        rest.iter().fold(quote_name(id).into_owned(), |text, part| text + "." + &quote_name(part))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// `is_unitless` marks a number that was written with no unit.
    Constant {
        value: Value,
        is_unitless: bool,
    },
    Time,
    Dt,
    /// A wire or an input.
    Name(Name),
    /// The value of the parameter or `let` with this index.
    Local(usize),
    /// Moves the top value into the next local.
    Let,
    Operator(Builtin),
    Call {
        function: String,
        arguments: usize,
    },
}

pub(crate) type Postfix = Vec<(Action, Range<usize>)>;
