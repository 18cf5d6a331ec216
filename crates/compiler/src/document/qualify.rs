//! Makes each name in an expanded expression mean what it meant where it was written.

use foldhash::HashSet;
use kinerig_anim::{CollectVec, Diagnostic};
use kinerig_expr::Name;

use super::budget::Budget;
use super::element::{Element, Node, Text};
use super::names::{id_of, rename, words};
use crate::settings::Settings;

/// Gives each name that was written inside a template, and means one of its ids, the prefix that the id got.
pub(super) fn qualify_names(
    root: &mut Element,
    prefixes: &[String],
    settings: &Settings<'_>,
    budget: &Budget,
) -> Result<(), Diagnostic> {
    if prefixes.len() == 1 {
        return Ok(());
    }
    let mut ids = HashSet::default();
    root.walk_mut(&mut |element| ids.extend(id_of(element).map(str::to_owned)));
    let respell = |name: &Name, text: &Text| {
        let prefix = Some(&prefixes[scope_at(text, name.bytes.start)]).filter(|prefix| !prefix.is_empty())?;
        budget.spend(0, prefix.len() * name.parts.len(), &Default::default()).ok()?;
        let (id, rest) = name.split(|id| ids.get(&format!("{prefix}{id}")))?;
        Some(Name::spell(id, rest))
    };
    root.walk_mut(&mut |element| {
        element.attributes.iter_mut().for_each(|attribute| separate_locals(&mut attribute.value));
        if let [Node::Text(text)] = &mut element.nodes[..] {
            separate_locals(text);
        }
    });
    root.walk_mut(&mut |element| {
        if let Some(descriptor) = settings.describe(&element.name) {
            rename(element, descriptor, settings.limits, &respell);
        }
    });
    budget.spend(0, 0, &root.span)
}

fn scope_at(text: &Text, byte: usize) -> usize {
    text.scopes[..text.scopes.partition_point(|(start, _)| *start <= byte)].last().map_or(0, |(_, scope)| *scope)
}

/// Renames each `let` that would capture a name which was written elsewhere and passed in.
fn separate_locals(text: &mut Text) {
    if text.scopes.len() < 2 || !text.value.contains("let") {
        return;
    }
    let is_variable = |&(at, word): &(usize, &str)| {
        !text.value[..at].ends_with('.') && !text.value[at + word.len()..].trim_start().starts_with('(')
    };
    let all = words(&text.value).filter(is_variable).map(|(at, word)| (at, (word, scope_at(text, at)))).collect_vec();
    let locals: HashSet<_> = all.windows(2).filter(|pair| pair[0].1.0 == "let").map(|pair| pair[1].1).collect();
    let foreign: HashSet<&str> =
        all.iter().filter(|(_, word)| !locals.contains(word)).map(|(_, (word, _))| *word).collect();

    let mut value = String::new();
    let mut scopes = Vec::new();
    let mut copied = 0;
    for &(at, (word, scope)) in &all {
        value += &text.value[copied..at];
        scopes.push((value.len() - usize::from(value.ends_with('`')), scope));
        value += word;
        if foreign.contains(word) && locals.contains(&(word, scope)) {
            value += &format!("__{scope}");
        }
        copied = at + word.len();
    }
    if value.len() > copied {
        value += &text.value[copied..];
        text.value = value;
        text.scopes = scopes;
    }
}
