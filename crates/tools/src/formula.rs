//! Values as people type them on a command line.

use kinerig_anim::{CollectVec, Diagnostic, Error, Limits, Result, Type, Value};
use kinerig_expr::Expression;

/// The value of an expression without variables, or of a list such as `0 1cm 0` or `1,2,3`: three components make a
/// vector and four a quaternion.
pub fn parse_value(text: &str, limits: &Limits) -> Result<Value> {
    Ok(Formula::new(text, limits)?.at(0.0))
}

/// Such a value, which may also depend on `time`.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    expression: Expression,
    pub reads_time: bool,
}

impl Formula {
    pub fn new(text: &str, limits: &Limits) -> Result<Self> {
        let source = match components(text.trim()).as_slice() {
            [_, _] => {
                return Err(Error::from(
                    Diagnostic::error(format!("`{text}` has two components"))
                        .with_help("a vector has three, a quaternion four, and a decimal is written `0.5`"),
                ));
            }
            parts @ [_, _, _] => format!("vec3({})", parts.join(", ")),
            parts @ [_, _, _, _] => format!("quat({})", parts.join(", ")),
            _ => text.to_owned(),
        };
        let expression = Expression::with_functions(&source, &[("time", Type::Float)], &[], limits)?;
        Ok(Self { expression, reads_time: source.split(|c: char| !c.is_alphanumeric()).any(|word| word == "time") })
    }

    pub fn ty(&self) -> Type {
        self.expression.ty()
    }

    pub fn at(&mut self, time: f32) -> Value {
        self.expression.variables_mut()[0] = time;
        Value::from_floats(self.expression.ty(), self.expression.evaluate())
    }
}

/// The parts of a list, or nothing if `text` is no list.
fn components(text: &str) -> Vec<&str> {
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close).filter(|rest| !rest.contains(['(', ')']));
    let text = inside('[', ']').or_else(|| inside('(', ')')).unwrap_or(text);
    let mut depth = 0_i64;
    let is_separator = |c: char| {
        depth += i64::from(c == '(') - i64::from(c == ')');
        c == ',' && depth == 0
    };
    let parts: Vec<&str> = text.split(is_separator).collect_vec();
    if parts.len() > 1 {
        return parts;
    }
    let is_literal =
        |word: &&str| word.strip_prefix(['+', '-']).unwrap_or(word).starts_with(|c| matches!(c, '0'..='9' | '.'));
    let words: Vec<&str> = text.split_whitespace().collect_vec();
    // `1 -2` is a difference, as in a rig file.
    if words.len() > 2 && words.iter().all(is_literal) { words } else { Vec::new() }
}
