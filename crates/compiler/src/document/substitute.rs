//! Fills in the `{name}` and `{n + 1}` of templates and repeats.

use std::collections::BTreeMap;
use std::sync::Arc;

use kinerig_anim::{CollectVec, Diagnostic, Span, Type, Value};
use kinerig_expr::Expression;

use super::budget::Budget;
use super::element::Text;
use super::names::words;

/// Parameters and counters by name. A repeat's counter hides those around it.
#[derive(Default)]
pub(super) struct Parameters<'a> {
    pub own: BTreeMap<&'a str, Text>,
    pub outer: Option<&'a Parameters<'a>>,
}

impl Parameters<'_> {
    /// Outside any template or repeat, where braces are plain text.
    pub fn is_empty(&self) -> bool {
        self.own.is_empty()
    }

    fn levels(&self) -> impl Iterator<Item = &BTreeMap<&str, Text>> {
        std::iter::successors(Some(self), |level| level.outer).map(|level| &level.own)
    }

    fn get(&self, name: &str) -> Option<&Text> {
        self.levels().find_map(|level| level.get(name))
    }
}

/// One use of a template, or the rig itself.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// 0 for the rig itself.
    pub index: usize,
    /// The place of the `<use>`.
    pub using: Option<Arc<Span>>,
}

impl Scope {
    /// The place of something that is copied into this scope.
    pub fn place(&self, span: &Span) -> Span {
        span.copied_for(self.using.clone())
    }
}

/// `text` with its braces filled in. Its own words see the ids of `scope`, and each parameter keeps the scope that it
/// was written in, so that a template's ids never capture a name that was passed to it.
pub(super) fn substitute(
    text: &Text,
    parameters: &Parameters<'_>,
    scope: &Scope,
    budget: &Budget,
) -> Result<Text, Diagnostic> {
    let span = scope.place(&text.span);
    budget.spend(1, text.value.len(), &span)?;
    let mut result = Text { value: String::new(), span, scopes: vec![(0, scope.index)] };
    let mut rest = text.value.as_str();
    while let Some(open) = rest.find('{').filter(|_| !parameters.is_empty()) {
        result.value += &rest[..open];
        let at = text.value.len() - rest.len() + open;
        if let Some(after) = rest[open..].strip_prefix("{{") {
            result.value.push('{');
            rest = after;
            continue;
        }
        let fail = |message: String| Diagnostic::error(message).at(&result.span.within(&text.value, at..at));
        let (inside, after) = rest[open + 1..].split_once('}').ok_or_else(|| fail("this `{` has no `}`".to_owned()))?;
        rest = after;
        if let Some(value) = parameters.get(inside.trim()) {
            budget.spend(0, value.value.len() + 16 * (value.scopes.len() + 1), &result.span)?;
            // A value that is passed straight through is blamed where it was written.
            if at == 0 && rest.is_empty() {
                return Ok(value.clone());
            }
            let start = result.value.len();
            result.scopes.extend(value.scopes.iter().map(|(at, scope)| (start + at, *scope)));
            result.value += &value.value;
            result.scopes.push((result.value.len(), scope.index));
            continue;
        }
        let mentioned = words(inside)
            .filter_map(|(_, word)| Some((word, parameters.get(word)?.value.as_str())))
            .collect_sorted_set();
        budget.spend(4 + 2 * mentioned.len(), mentioned.iter().map(|(_, value)| value.len()).sum(), &result.span)?;
        let number = computed(inside, &mentioned).map_err(|cause| {
            let names = parameters.levels().flat_map(|level| level.keys().copied());
            let error = fail(format!("`{{{inside}}}` is neither a parameter nor a number: {cause}"));
            error.suggesting(inside, "this place", names)
        })?;
        result.value += &number;
    }
    result.value += rest;
    Ok(result)
}

/// The value of an expression in parameters, which must be numbers.
fn computed(text: &str, mentioned: &[(&str, &str)]) -> Result<String, String> {
    let number = |value: &str| {
        let constant = || Some(Expression::new(value, &[]).ok().filter(|e| e.ty() == Type::Float)?.evaluate()[0]);
        value.parse::<i32>().ok().map(|whole| whole as f32).or_else(constant)
    };
    let (variables, values): (Vec<_>, Vec<_>) =
        mentioned.iter().filter_map(|(name, value)| Some(((*name, Type::Float), number(value)?))).unzip();
    let mut expression = Expression::new(text, &variables).map_err(|error| {
        let wrong = mentioned.iter().find(|(_, value)| number(value).is_none());
        wrong.map_or_else(|| error.diagnostics()[0].message.clone(), |(name, value)| format!("`{name}` is `{value}`"))
    })?;
    expression.variables_mut().copy_from_slice(&values);
    Ok(Value::from_floats(expression.ty(), expression.evaluate()).to_string())
}
