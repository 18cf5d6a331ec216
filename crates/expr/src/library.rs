//! Functions that users define.

use std::collections::BTreeMap;

use kinerig_anim::{Diagnostic, Limits, Report, Span};

use crate::builtin::Builtin;
use crate::parser::Parser;
use crate::postfix::{Action, Postfix, Snippet};

pub(crate) struct Function {
    pub parameters: usize,
    pub body: Postfix,
    /// The index of the text that holds it.
    pub text: usize,
    span: Span,
}

/// Functions by name. They are inlined where they are called, and typed by their arguments there.
#[derive(Default)]
pub struct Library {
    texts: Vec<(String, Span)>,
    pub(crate) functions: BTreeMap<String, Function>,
}

impl Library {
    /// Reads a text of `fn name(a, b) = …;` definitions.
    pub fn add(&mut self, snippet: Snippet<'_>, limits: &Limits, report: &mut Report) {
        self.texts.push((snippet.text.to_owned(), snippet.span.clone()));
        let mut parser = Parser::new(snippet, limits);
        while parser.tokens.peek().is_some() && !report.is_full() {
            if let Err(error) = self.define(&mut parser, snippet, report) {
                report.push(error);
                parser.skip_to("fn");
            }
        }
    }

    fn define(&mut self, parser: &mut Parser<'_>, snippet: Snippet<'_>, report: &mut Report) -> Result<(), Diagnostic> {
        parser.expect("fn")?;
        let (name, bytes) = parser.new_name("the function's name")?;
        let span = snippet.part(&bytes);
        parser.expect("(")?;
        let mut parameters = Vec::new();
        while !parser.accept(")") {
            if !parameters.is_empty() {
                parser.expect(",")?;
            }
            let (parameter, bytes) = parser.new_name("a parameter's name")?;
            if parameters.contains(&parameter) {
                return Err(snippet.error(&bytes, format!("`{name}` has two parameters named `{parameter}`")));
            }
            parameters.push(parameter);
            parser.check_depth(parameters.len(), &bytes)?;
        }
        parser.expect("=")?;
        let body = parser.body(&parameters)?;

        for (action, bytes) in &body {
            if let Action::Name(unknown) = action {
                let error = snippet.error(bytes, format!("`{name}` has no parameter named `{}`", unknown.parts[0]));
                return Err(error.with_help("a function sees no wires or inputs; pass the value as an argument"));
            }
        }
        if let Some(first) = self.functions.get(&name) {
            let error = Diagnostic::error(format!("the function `{name}` is defined twice")).at(&span);
            return Err(error.with_note(format!("the other is at {}", first.span)));
        }
        // Allowed, so that a new built-in never breaks a library that had the name first.
        if Builtin::function(&name).is_some() {
            report.push(Diagnostic::warning(format!("`{name}` hides the built-in function of that name")).at(&span));
        }
        self.functions.insert(name, Function { parameters: parameters.len(), body, text: self.texts.len() - 1, span });
        Ok(())
    }

    pub(crate) fn snippet(&self, function: &Function) -> Snippet<'_> {
        let (text, span) = &self.texts[function.text];
        Snippet { text, span }
    }
}
