//! Text to tokens.

use std::borrow::Cow;
use std::ops::Range;

use logos::{Lexer, Logos};
use unicode_ident::{is_xid_continue, is_xid_start};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
pub(crate) enum Token {
    /// A number with any letters that follow it, which must be a unit.
    #[regex(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?([a-zA-Z_°][a-zA-Z0-9_]*)?")]
    Number,
    #[regex(r"[a-zA-Z_[^\x00-\x7f\s]]", finish_word)]
    Word,
    #[regex(r"`([^`\n]|``)+`")]
    Quoted,
    #[regex(r"[-+*/%^<>=?:;,.()]|<=|>=|==|!=")]
    Symbol,
}

/// Takes the rest of a Unicode identifier after its first character. As a pattern that would be hundreds of states,
/// which take longer to compile than the rest of the crate.
fn finish_word(lexer: &mut Lexer<'_, Token>) -> bool {
    let is_word = lexer.slice().starts_with(|first: char| first == '_' || is_xid_start(first));
    if is_word {
        let rest = lexer.remainder();
        lexer.bump(rest.find(|c: char| !is_xid_continue(c)).unwrap_or(rest.len()));
    }
    is_word
}

/// A token, or `None` for a character that starts none.
#[derive(Clone, Debug)]
pub(crate) struct Lexeme<'a> {
    pub token: Option<Token>,
    pub text: &'a str,
    pub bytes: Range<usize>,
}

impl<'a> Lexeme<'a> {
    /// The name that a word or a quoted name spells.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        match self.token? {
            Token::Word => Some(self.text.into()),
            Token::Quoted => Some(self.text[1..self.text.len() - 1].replace("``", "`").into()),
            _ => None,
        }
    }
}

pub(crate) fn lex(text: &str) -> impl Iterator<Item = Lexeme<'_>> {
    Token::lexer(text).spanned().map(|(token, bytes)| {
        let bytes = text.floor_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end);
        Lexeme { token: token.ok(), text: &text[bytes.clone()], bytes }
    })
}

/// A number's value in metres, radians or seconds, and whether it has a unit.
pub(crate) fn parse_number(text: &str) -> Result<(f32, bool), String> {
    const UNITS: [(&str, f64); 7] = [
        ("mm", 1e-3),
        ("cm", 1e-2),
        ("m", 1.0),
        ("deg", std::f64::consts::PI / 180.0),
        ("rad", 1.0),
        ("ms", 1e-3),
        ("s", 1.0),
    ];
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit() && c != '.');
    let unit = &text[digits.len()..];
    // A bare number is read directly, since rounding twice could miss the float that printed it.
    let value = match UNITS.iter().find(|(name, _)| *name == unit) {
        Some((_, factor)) => digits.parse::<f64>().map(|value| (value * factor) as f32),
        None if unit.is_empty() => digits.parse(),
        None => return Err(format!("unknown unit `{unit}`; the units are mm, cm, m, deg, rad, ms and s")),
    };
    match value {
        Ok(value) if value.is_finite() => Ok((if value.is_normal() { value } else { 0.0 }, !unit.is_empty())),
        Ok(_) => Err(format!("`{text}` is too large for a 32-bit float")),
        Err(_) => Err(format!("`{text}` is not a number")),
    }
}

/// Whether the language gives this word a meaning where a name could stand.
pub fn is_keyword(word: &str) -> bool {
    ["let", "fn", "not", "true", "false", "pi", "time", "dt"].contains(&word)
}

/// The name as an expression must spell it: in backticks, unless it is words joined by dots.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    let is_word = |part: &str| lex(part).next().is_some_and(|l| l.token == Some(Token::Word) && l.text == part);
    let plain = name.split('.').all(is_word) && !name.split('.').next().is_some_and(is_keyword);
    if plain { name.into() } else { format!("`{}`", name.replace('`', "``")).into() }
}

#[cfg(test)]
mod tests;
