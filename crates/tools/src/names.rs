//! The names in an expression's text, for tools that rewire it.

use std::ops::Range;

use kinerig_anim::{CollectVec, Limits, Span};
use kinerig_expr::{Name, Parsed, Snippet};

/// The bytes and the dotted parts of each name that an expression reads, or `None` if its syntax is wrong. The longest
/// run of leading parts that is an id or an input's name is the source, and the next part may be its port.
pub fn names_in(expression: &str) -> Option<Vec<(Range<usize>, Vec<String>)>> {
    let parsed = Parsed::new(Snippet { text: expression, span: &Span::default() }, None, &Limits::default()).ok()?;
    Some(parsed.names().map(|name| (name.bytes.clone(), name.parts.clone())).collect_vec())
}

/// The text that names an id and then these parts, with backticks where they are needed.
pub fn spell_name(id: &str, parts: &[String]) -> String {
    Name::spell(id, parts)
}
