//! Tokens to postfix, by Dijkstra's shunting-yard algorithm. It does not recurse, so no nesting can overflow the stack.

use std::iter::Peekable;
use std::ops::Range;

use foldhash::HashMap;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Limits, Type, Value};

use crate::builtin::Builtin;
use crate::bytecode::Bytecode;
use crate::lexer::{Lexeme, Token};
use crate::postfix::{Action, Name, Postfix, Snippet};
use crate::{assembly, lexer};

/// An expression whose syntax is right.
#[derive(Clone, Debug)]
pub struct Parsed(pub(crate) Form);

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Source(Postfix),
    /// Verified bytecode, and the name of each of its inputs.
    Assembly(Bytecode, Postfix),
}

impl Parsed {
    /// Reads source or assembly text. `expected` settles whether `1 -2 -3` is a vector or a subtraction.
    pub fn new(snippet: Snippet<'_>, expected: Option<Type>, limits: &Limits) -> Result<Self, Diagnostic> {
        if assembly::is_assembly(snippet.text) {
            return assembly::parse(snippet, limits).map(|(bytecode, inputs)| Self(Form::Assembly(bytecode, inputs)));
        }
        // Python and spreadsheets write `True` and `TRUE`.
        if let Ok(flag) = snippet.text.trim().to_ascii_lowercase().parse() {
            let constant = Action::Constant { value: Value::Bool(flag), is_unitless: false };
            return Ok(Self(Form::Source(vec![(constant, 0..snippet.text.len())])));
        }
        let source = || {
            let mut parser = Parser::new(snippet, limits);
            let postfix = parser.body(&[])?;
            parser.tokens.next().map_or(Ok(postfix), |extra| {
                Err(snippet.error(&extra.bytes, "text follows the `;` that ends the expression"))
            })
        };
        let postfix = match expected {
            Some(Type::Vec3 | Type::Quat) => literal_list(snippet).unwrap_or_else(source),
            _ => source().or_else(|error| literal_list(snippet).unwrap_or(Err(error))),
        };
        postfix.map(|postfix| Self(Form::Source(postfix))).map_err(|error| decimal_comma(snippet).unwrap_or(error))
    }

    /// The wires and inputs that it reads, in the order of the text.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        let (Form::Source(postfix) | Form::Assembly(_, postfix)) = &self.0;
        postfix.iter().filter_map(|(action, _)| if let Action::Name(name) = action { Some(name) } else { None })
    }
}

/// The error for a number such as `12,5cm` outside any brackets, where a comma can be nothing else.
fn decimal_comma(snippet: Snippet<'_>) -> Option<Diagnostic> {
    let is_decimal = |word: &&str| {
        let Some((whole, fraction)) = word.trim_start_matches(['-', '+']).split_once(',') else { return false };
        let digits = [whole, fraction.trim_end_matches(char::is_alphabetic)];
        digits.iter().all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let word = snippet.text.split('(').next()?.split_whitespace().find(is_decimal)?;
    let start = word.as_ptr().addr() - snippet.text.as_ptr().addr();
    let error = snippet.error(&(start..start + word.len()), format!("`{word}` has a decimal comma"));
    Some(error.with_help(format!("a decimal point is `.`: write `{}`", word.replace(',', "."))))
}

/// Three or four literals separated by spaces, as a vector or a quaternion. `None` if the text has another shape.
fn literal_list(snippet: Snippet<'_>) -> Option<Result<Postfix, Diagnostic>> {
    let words: Vec<&str> = snippet.text.split_whitespace().take(5).collect_vec();
    let builtin = *[Builtin::Vec3, Builtin::Quat].get(words.len().checked_sub(3)?)?;
    let whole = 0..snippet.text.len();
    let mut postfix = Postfix::new();
    for word in &words {
        let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
        lexer::lex(digits).next().filter(|first| first.token == Some(Token::Number) && first.text == digits)?;
        let (magnitude, has_unit) = match lexer::parse_number(digits) {
            Ok(number) => number,
            Err(cause) => return Some(Err(snippet.error(&whole, cause))),
        };
        let value = Value::Float(if word.starts_with('-') { -magnitude } else { magnitude });
        postfix.push((Action::Constant { value, is_unitless: !has_unit }, whole.clone()));
    }
    postfix.push((Action::Operator(builtin), whole));
    Some(Ok(postfix))
}

const CONDITIONAL: u8 = 1;
const NOT: u8 = 4;
const NEGATION: u8 = 8;
const POWER: u8 = 9;

/// An infix operator and its precedence. A higher precedence binds more tightly.
fn infix(text: &str) -> Option<(Builtin, u8)> {
    Some(match text {
        "or" => (Builtin::Or, 2),
        "and" => (Builtin::And, 3),
        "<" | "lt" => (Builtin::Less, 5),
        "<=" | "le" => (Builtin::LessOrEqual, 5),
        ">" | "gt" => (Builtin::Greater, 5),
        ">=" | "ge" => (Builtin::GreaterOrEqual, 5),
        "==" | "eq" => (Builtin::Equal, 5),
        "!=" | "ne" => (Builtin::NotEqual, 5),
        "+" => (Builtin::Add, 6),
        "-" => (Builtin::Subtract, 6),
        "*" => (Builtin::Multiply, 7),
        "/" => (Builtin::Divide, 7),
        "%" => (Builtin::Modulo, 7),
        "^" => (Builtin::Pow, POWER),
        _ => return None,
    })
}

/// An entry of the shunting-yard algorithm's operator stack.
enum Pending {
    Operator(Builtin, u8),
    Bracket,
    Call { function: String, arguments: usize },
    Question,
}

pub(crate) struct Parser<'a> {
    snippet: Snippet<'a>,
    limits: &'a Limits,
    pub tokens: Peekable<Box<dyn Iterator<Item = Lexeme<'a>> + 'a>>,
    locals: HashMap<String, usize>,
    operator_stack: Vec<(Pending, Range<usize>)>,
    output: Postfix,
}

impl<'a> Parser<'a> {
    pub fn new(snippet: Snippet<'a>, limits: &'a Limits) -> Self {
        let tokens: Box<dyn Iterator<Item = _>> = Box::new(lexer::lex(snippet.text));
        Self {
            snippet,
            limits,
            tokens: tokens.peekable(),
            locals: HashMap::default(),
            operator_stack: vec![],
            output: vec![],
        }
    }

    /// Any number of `let`s and then an expression, up to a `;` or the end.
    pub fn body(&mut self, parameters: &[String]) -> Result<Postfix, Diagnostic> {
        self.locals = parameters.iter().cloned().zip(0..).collect();
        let mut count = parameters.len();
        while self.accept("let") {
            let (name, bytes) = self.new_name("a name after `let`")?;
            self.expect("=")?;
            self.expression()?;
            self.output.push((Action::Let, bytes));
            self.locals.insert(name, count);
            count += 1;
        }
        self.expression()?;
        Ok(std::mem::take(&mut self.output))
    }

    pub fn accept(&mut self, text: &str) -> bool {
        self.tokens.next_if(|next| next.text == text).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// Drops what was read of a faulty expression, and the tokens before the next `text`.
    pub fn skip_to(&mut self, text: &str) {
        self.operator_stack.clear();
        self.output.clear();
        while self.tokens.next_if(|next| next.text != text).is_some() {}
    }

    /// Consumes the name of a local, function or parameter that is being defined.
    pub fn new_name(&mut self, wanted: &str) -> Result<(String, Range<usize>), Diagnostic> {
        let next = self.tokens.next_if(|next| next.name().is_some() && !lexer::is_keyword(next.text));
        next.and_then(|next| Some((next.name()?.into_owned(), next.bytes))).ok_or_else(|| self.unexpected(wanted))
    }

    fn unexpected(&mut self, wanted: &str) -> Diagnostic {
        let Some(found) = self.tokens.peek() else {
            let end = self.snippet.text.trim_end().len();
            return self.snippet.error(&(end..end), format!("expected {wanted}, but the expression ends"));
        };
        let error = self.snippet.error(&found.bytes, format!("expected {wanted}, found `{}`", found.text));
        match found.text {
            "&" | "|" | "!" => error.with_help("logic is spelt `and`, `or` and `not`"),
            "=" => error.with_help("equality is spelt `==`"),
            "*" => error.with_help("a power is spelt `^`"),
            "," => error.with_help("a decimal point is `.`, and a vector is written `1 2 3` or `vec3(1, 2, 3)`"),
            "{" => error.with_help("`{name}` has a meaning only inside a `<template>` or a `<repeat>`"),
            "mm" | "cm" | "m" | "deg" | "rad" | "ms" | "s"
                if !self.snippet.text[found.bytes.end..].starts_with('.') =>
            {
                error.with_help("a unit follows its number with no space")
            }
            text if found.token.is_none() && !text.bytes().all(|byte| byte.is_ascii_graphic()) => error
                .with_help(format!("that is `{}`, which may be invisible or look like another", text.escape_unicode())),
            _ if wanted == "an operator" && found.token.is_some_and(|token| token != Token::Symbol) => {
                error.with_help("spaces separate only the plain numbers of a vector; else write `vec3(x, y, z)`")
            }
            _ => error,
        }
    }

    fn expression(&mut self) -> Result<(), Diagnostic> {
        loop {
            while !self.operand()? {}
            if !self.operator()? {
                break;
            }
        }
        self.pop_operators(0);
        match self.operator_stack.pop() {
            None => Ok(()),
            Some((Pending::Question, bytes)) => Err(self.snippet.error(&bytes, "this `?` has no `:`")),
            Some((_, bytes)) => Err(self.snippet.error(&bytes, "this bracket is never closed")),
        }
    }

    /// Consumes a value and returns true, or consumes a prefix that a value must follow, such as `-` or `(`, and
    /// returns false.
    fn operand(&mut self) -> Result<bool, Diagnostic> {
        let starts_value =
            |l: &Lexeme<'_>| matches!(l.text, "(" | "-" | "+") || l.token.is_some_and(|token| token != Token::Symbol);
        let Some(first) = self.tokens.next_if(|l| starts_value(l) && !matches!(l.text, "let" | "fn")) else {
            return Err(self.unexpected("a value"));
        };
        let bytes = first.bytes.clone();
        let action = match (first.text, first.name()) {
            ("+", _) => return Ok(false),
            ("(", _) => return self.push_pending(Pending::Bracket, bytes),
            ("-", _) => return self.push_pending(Pending::Operator(Builtin::Negate, NEGATION), bytes),
            ("not", _) => return self.push_pending(Pending::Operator(Builtin::Not, NOT), bytes),
            ("true" | "false", _) => Action::Constant { value: Value::Bool(first.text == "true"), is_unitless: false },
            ("pi", _) => Action::Constant { value: Value::Float(std::f32::consts::PI), is_unitless: false },
            ("time", _) => Action::Time,
            ("dt", _) => Action::Dt,
            (_, Some(name)) if self.accept("(") => {
                let function = name.into_owned();
                if !self.accept(")") {
                    return self.push_pending(Pending::Call { function, arguments: 1 }, bytes);
                }
                Action::Call { function, arguments: 0 }
            }
            (_, Some(name)) => match self.locals.get(name.as_ref()) {
                Some(&local) => Action::Local(local),
                None => Action::Name(self.dotted_name(name.into_owned(), bytes.clone())?),
            },
            (text, None) => {
                let (value, has_unit) = lexer::parse_number(text).map_err(|cause| self.snippet.error(&bytes, cause))?;
                Action::Constant { value: Value::Float(value), is_unitless: !has_unit }
            }
        };
        self.output.push((action, bytes));
        Ok(true)
    }

    fn dotted_name(&mut self, first: String, bytes: Range<usize>) -> Result<Name, Diagnostic> {
        let mut name = Name { parts: vec![first], bytes };
        while self.accept(".") {
            let part = self.tokens.next_if(|next| next.name().is_some());
            let part = part.ok_or_else(|| self.unexpected("a port or a component after `.`"))?;
            name.parts.extend(part.name().map(String::from));
            name.bytes.end = part.bytes.end;
            self.check_depth(name.parts.len(), &part.bytes)?;
        }
        Ok(name)
    }

    /// Consumes what follows a value, up to where the next value starts. Returns false at the end of the expression.
    fn operator(&mut self) -> Result<bool, Diagnostic> {
        loop {
            let Some(Lexeme { text, bytes, .. }) = self.tokens.peek().cloned() else { return Ok(false) };
            if self.output.len() > 4 * self.limits.expression_size {
                let limit = exceeded("the expression's length", "expression_size", self.limits.expression_size);
                return Err(limit.at(&self.snippet.part(&bytes)));
            }
            if matches!(text, ")" | "," | ":") {
                self.pop_operators(0);
            }
            match (text, self.operator_stack.last_mut()) {
                (";", _) => return Ok(self.tokens.next().is_none()),
                (".", _) => {
                    self.tokens.next();
                    let component = self.tokens.peek().and_then(|next| Builtin::component(next.text));
                    let component = component.ok_or_else(|| self.unexpected("`x`, `y`, `z` or `w` after `.`"))?;
                    self.output.push((Action::Operator(component), bytes));
                }
                (")", Some((Pending::Bracket | Pending::Call { .. }, _))) => {
                    if let Some((Pending::Call { function, arguments }, bytes)) = self.operator_stack.pop() {
                        self.output.push((Action::Call { function, arguments }, bytes));
                    }
                }
                (")" | ",", Some((Pending::Question, _))) => return Err(self.unexpected("`:`")),
                (",", Some((Pending::Call { arguments, .. }, _))) => *arguments += 1,
                (":", Some((question @ Pending::Question, _))) => {
                    *question = Pending::Operator(Builtin::Select, CONDITIONAL);
                }
                ("?", _) => {
                    self.pop_operators(CONDITIONAL + 1);
                    self.push_pending(Pending::Question, bytes)?;
                }
                _ => {
                    let (operator, precedence) = infix(text).ok_or_else(|| self.unexpected("an operator"))?;
                    self.pop_operators(precedence + u8::from(precedence == POWER));
                    self.push_pending(Pending::Operator(operator, precedence), bytes)?;
                }
            }
            self.tokens.next();
            if !matches!(text, "." | ")") {
                return Ok(true);
            }
        }
    }

    /// Moves the pending operators that bind at least this tightly to the output.
    fn pop_operators(&mut self, precedence: u8) {
        let binds = |(pending, _): &mut (Pending, _)| matches!(pending, Pending::Operator(_, p) if *p >= precedence);
        while let Some((Pending::Operator(operator, _), bytes)) = self.operator_stack.pop_if(binds) {
            self.output.push((Action::Operator(operator), bytes));
        }
    }

    /// Pushes on to the operator stack. Returns false, for [`Parser::operand`] to pass on: a value must still follow.
    fn push_pending(&mut self, pending: Pending, bytes: Range<usize>) -> Result<bool, Diagnostic> {
        self.check_depth(self.operator_stack.len() + 1, &bytes)?;
        self.operator_stack.push((pending, bytes));
        Ok(false)
    }

    pub fn check_depth(&self, depth: usize, bytes: &Range<usize>) -> Result<(), Diagnostic> {
        let limit = self.limits.expression_depth;
        if depth > limit {
            return Err(exceeded("the expression's nesting", "expression_depth", limit).at(&self.snippet.part(bytes)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
