//! Bytecode as text. Reading it back checks every register and type, so no edit can reach the VM unverified.
//!
//! ```text
//! asm 1; x1 = float wrist.roll; r1 = mul x1 0.5; ret r1
//! ```

use std::fmt;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits, Type, Value};

use crate::builtin::Builtin;
use crate::bytecode::{Bytecode, Operand};
use crate::lexer;
use crate::lexer::{Lexeme, Token};
use crate::postfix::{Action, Name, Postfix, Snippet};

const VERSION: &str = "1";

/// One statement a line; the alternate form (`{:#}`) is a single line, for an attribute.
impl fmt::Display for Bytecode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if f.alternate() { "; " } else { ";\n" };
        write!(f, "asm {VERSION}{end}")?;
        for (index, (name, ty)) in self.inputs.iter().enumerate() {
            write!(f, "{} = {ty} {name}{end}", Operand::Input(index))?;
        }
        for (index, instruction) in self.instructions.iter().enumerate() {
            write!(f, "{} = {}", Operand::Result(index), instruction.builtin.mnemonic())?;
            instruction.operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
            f.write_str(end)?;
        }
        write!(f, "ret {}", self.result)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(index) => write!(f, "x{}", index + 1),
            Self::Result(index) => write!(f, "r{}", index + 1),
            Self::Constant(value) if value.ty().width() == 1 => write!(f, "{value}"),
            Self::Constant(value) => write!(f, "({value})"),
        }
    }
}

/// Whether the text starts with `asm` and a version. No source expression starts with a word and then a number.
pub(crate) fn is_assembly(text: &str) -> bool {
    let mut tokens = lexer::lex(text);
    tokens.next().is_some_and(|first| first.text == "asm")
        && tokens.next().is_some_and(|second| second.token == Some(Token::Number))
}

/// The bytecode, and the name of each of its inputs.
pub(crate) fn parse(snippet: Snippet<'_>, limits: &Limits) -> Result<(Bytecode, Postfix), Diagnostic> {
    let mut reader = Reader { snippet, tokens: lexer::lex(snippet.text).skip(1).peekable(), results: Vec::new() };
    let mut bytecode = Bytecode::new();
    let mut inputs = Postfix::new();
    reader.expect(VERSION).map_err(|error| error.with_help("a newer release compiled it; compile its source again"))?;
    loop {
        reader.expect(";")?;
        let head = reader.next("a register or `ret`")?;
        if inputs.len() + reader.results.len() > 2 * limits.expression_size {
            return Err(exceeded("the assembly's size", "expression_size", limits.expression_size).at(snippet.span));
        }
        if head.text == "ret" {
            bytecode.result = reader.operand(&bytecode)?;
            break;
        }
        let input = Operand::Input(inputs.len());
        let result = Operand::Result(reader.results.len());
        if head.text == input.to_string() {
            inputs.push(reader.input(&mut bytecode, limits)?);
        } else if head.text == result.to_string() {
            reader.instruction(&mut bytecode)?;
        } else {
            return Err(reader.unexpected(&head, &format!("`{input}`, `{result}` or `ret`")));
        }
    }
    reader.accept(";");
    match reader.tokens.next() {
        Some(extra) => Err(reader.unexpected(&extra, "nothing after `ret`")),
        None => Ok((bytecode, inputs)),
    }
}

struct Reader<'a, I: Iterator<Item = Lexeme<'a>>> {
    snippet: Snippet<'a>,
    tokens: std::iter::Peekable<I>,
    /// What `r1`, `r2`, … stand for: a hand-written instruction may fold to a constant.
    results: Vec<Operand>,
}

impl<'a, I: Iterator<Item = Lexeme<'a>>> Reader<'a, I> {
    fn next(&mut self, wanted: &str) -> Result<Lexeme<'a>, Diagnostic> {
        let end = self.snippet.text.trim_end().len();
        self.tokens.next().ok_or_else(|| self.snippet.error(&(end..end), format!("the assembly ends before {wanted}")))
    }

    fn accept(&mut self, text: &str) -> bool {
        self.tokens.next_if(|next| next.text == text).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        let wanted = format!("`{text}`");
        let found = self.next(&wanted)?;
        if found.text == text { Ok(()) } else { Err(self.unexpected(&found, &wanted)) }
    }

    fn unexpected(&self, found: &Lexeme<'_>, wanted: &str) -> Diagnostic {
        self.snippet.error(&found.bytes, format!("expected {wanted} in the assembly, found `{}`", found.text))
    }

    fn input(
        &mut self,
        bytecode: &mut Bytecode,
        limits: &Limits,
    ) -> Result<(Action, std::ops::Range<usize>), Diagnostic> {
        self.expect("=")?;
        let word = self.next("a type")?;
        let ty = Type::from_name(word.text).ok_or_else(|| self.unexpected(&word, "a type"))?;
        let mut name = Name { parts: Vec::new(), bytes: 0..0 };
        while name.parts.is_empty() || (name.parts.len() < limits.expression_depth && self.accept(".")) {
            let part = self.next("a name")?;
            name.bytes = if name.parts.is_empty() { part.bytes.start } else { name.bytes.start }..part.bytes.end;
            name.parts.push(part.name().ok_or_else(|| self.unexpected(&part, "a name"))?.into_owned());
        }
        let bytes = name.bytes.clone();
        let text = &self.snippet.text[name.bytes.clone()];
        bytecode.inputs.push((text.to_owned(), ty));
        let action = match text {
            "time" => Action::Time,
            "dt" => Action::Dt,
            _ => Action::Name(name),
        };
        Ok((action, bytes))
    }

    fn instruction(&mut self, bytecode: &mut Bytecode) -> Result<(), Diagnostic> {
        self.expect("=")?;
        let word = self.next("an instruction")?;
        let builtin = Builtin::ALL.iter().find(|builtin| builtin.mnemonic() == word.text);
        let builtin = *builtin.ok_or_else(|| self.unexpected(&word, "an instruction"))?;
        let operands = (0..builtin.arity()).map(|_| self.operand(bytecode)).collect::<Result<_, _>>()?;
        self.results.push(bytecode.push(builtin, operands).map_err(|cause| self.snippet.error(&word.bytes, cause))?);
        Ok(())
    }

    fn operand(&mut self, bytecode: &Bytecode) -> Result<Operand, Diagnostic> {
        let first = self.next("an operand")?;
        let index = |prefix| first.text.strip_prefix(prefix)?.parse::<usize>().ok()?.checked_sub(1);
        let undefined = || self.snippet.error(&first.bytes, format!("`{}` is used before it is set", first.text));
        if let Some(index) = index('x') {
            return if index < bytecode.inputs.len() { Ok(Operand::Input(index)) } else { Err(undefined()) };
        }
        if let Some(index) = index('r') {
            return self.results.get(index).copied().ok_or_else(undefined);
        }
        let value = match first.text {
            "true" | "false" => Value::Bool(first.text == "true"),
            "(" => {
                let mut floats = Vec::new();
                while floats.len() < 3 || (floats.len() == 3 && self.tokens.peek().is_some_and(|l| l.text != ")")) {
                    let start = self.next("a number")?;
                    floats.push(self.float(start)?);
                }
                self.expect(")")?;
                Value::from_floats(if floats.len() == 3 { Type::Vec3 } else { Type::Quat }, &floats)
            }
            _ => Value::Float(self.float(first)?),
        };
        Ok(Operand::Constant(value))
    }

    fn float(&mut self, first: Lexeme<'a>) -> Result<f32, Diagnostic> {
        let negative = first.text == "-";
        let digits = if negative { self.next("a number")? } else { first };
        let magnitude = match (digits.token, digits.text) {
            (_, "inf") => f32::INFINITY,
            (_, "NaN") => f32::NAN,
            (Some(Token::Number), text) => {
                lexer::parse_number(text).map_err(|why| self.snippet.error(&digits.bytes, why))?.0
            }
            _ => return Err(self.unexpected(&digits, "an operand")),
        };
        Ok(if negative { -magnitude } else { magnitude })
    }
}

#[cfg(test)]
mod tests;
