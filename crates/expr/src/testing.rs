//! What the crate's tests share.

use kinerig_anim::{Diagnostic, Limits, Source, Type};

use crate::{Expression, Parsed, Snippet};

/// The variables that every test expression can read. The floats come first, so they are rows 0 to 3.
const VARIABLES: [(&str, Type); 7] = [
    ("a", Type::Float),
    ("b", Type::Float),
    ("c", Type::Float),
    ("d", Type::Float),
    ("on", Type::Bool),
    ("v", Type::Vec3),
    ("q", Type::Quat),
];

pub fn parse(text: &str, expected: Option<Type>, limits: &Limits) -> Result<Parsed, Diagnostic> {
    let source = Source::new("test", text);
    Parsed::new(Snippet { text, span: &source.span(0..text.len()) }, expected, limits)
}

/// Compiles `text` with the functions of `library`, or gives an error: the library's, if it has one.
pub fn compile_with(text: &str, library: &str, limits: &Limits) -> Result<Expression, Diagnostic> {
    let compile = |text| Expression::with_functions(text, &VARIABLES, &[("library", library)], limits);
    compile("0").and_then(|_| compile(text)).map_err(|error| error.diagnostics()[0].clone())
}

pub fn compile(text: &str) -> Expression {
    compile_with(text, "", &Limits::default()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// The value of a float expression whose first variables are `inputs`.
pub fn evaluate(expression: &mut Expression, inputs: &[f32]) -> f32 {
    expression.variables_mut()[..inputs.len()].copy_from_slice(inputs);
    expression.evaluate()[0]
}

/// Checks that a text is refused with `message`, at the place where a `§` is put into it.
#[track_caller]
pub fn assert_refused(marked: &str, message: &str) {
    let (before, after) = marked.split_once('§').expect("a `§` marks the error");
    let error = compile_with(&format!("{before}{after}"), "", &Limits::default()).expect_err(marked);
    assert!(error.message.contains(message), "{marked}\n{error}");
    let line = 1 + before.matches('\n').count();
    let column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
    assert_eq!(error.place.map(|place| (place.line, place.column)), Some((line, column)), "{marked}");
}
